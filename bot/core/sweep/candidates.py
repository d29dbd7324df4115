"""Orders the commits that may have caused a regression, while no run has narrowed their range."""

import re
from collections import Counter
from collections.abc import Sequence
from math import log

from bot.core.ci.pulls import Commit
from bot.core.config.project import Config
from bot.core.verdicts.findings import Finding

MAX_CANDIDATES = 10
# A word of a row's name says this many times as much as one of its metric, platform or baseline.
NAME_WEIGHT = 3

_PROSE = (".md", ".rst", ".png", ".svg")


def likeliest_first(commits: Sequence[Commit], findings: Sequence[Finding], config: Config) -> list[Commit]:
    """First those whose title or files name what regressed, and last those that change no code.

    A word counts for less the more commits have it. Equal commits keep their order.
    """
    weights = {word: 1 for f in findings for word in _words(f.metric, f.baseline, *f.platforms)}
    weights |= {word: NAME_WEIGHT for finding in findings for word in _words(*finding.key)}
    shared = {c: weights.keys() & _words(c.message.partition("\n")[0], *(c.paths or ())) for c in commits}
    counts = Counter(word for words in shared.values() for word in words)

    def rank(commit: Commit) -> tuple[bool, float]:
        is_code = (not (path.endswith(_PROSE) or config.is_writable(path)) for path in commit.paths or ())
        score = sum(weights[word] * log(len(commits) / counts[word]) for word in sorted(shared[commit]))
        return commit.paths is not None and not any(is_code), -score

    return sorted(commits, key=rank)


def _words(*texts: str) -> set[str]:
    """Without bare numbers, which are sizes in a row's name and pull requests in a title."""
    return {
        word for text in texts for word in re.findall(r"[^\W_]{2,}", text.casefold()) if not word.isdigit()
    }
