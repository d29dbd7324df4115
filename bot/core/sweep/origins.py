"""Where trunk's lasting regressions came from: the commits that may have caused each, or the one that did."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from urllib.parse import urlsplit

from bot.core.ci.pulls import Commit
from bot.core.ci.runs import Run
from bot.core.config.project import Config
from bot.core.review.loosenings import Edit, Kind
from bot.core.sweep.classify import LastingChange
from bot.core.sweep.health import TrunkHealth
from bot.core.tables.numbers import parse_number
from bot.core.update.plan import machine_trouble
from bot.core.verdicts.findings import worst_first
from bot.core.verdicts.rules import Verdict


@dataclass(frozen=True)
class Regression:
    """A lasting change for the worse, between two runs."""

    change: LastingChange
    good: Run
    was: str  # The value in that run.

    @property
    def bad(self) -> Run:
        """The first run that showed it."""
        return self.change.runs[0]


class FoundBy(Enum):
    ALONE = auto()  # No other pull request landed between the two runs.
    SAME_EDIT = auto()  # It recorded the same change in another baseline.


@dataclass(frozen=True)
class Source:
    """The one merged pull request that caused a regression."""

    pull: int
    found_by: FoundBy
    edited: str = ""  # With SAME_EDIT: that other baseline.


@dataclass(frozen=True)
class Origin:
    """Regressions that came from the same commits."""

    regressions: Sequence[Regression]
    candidates: Sequence[Commit]  # Oldest first. Empty if both runs tested one commit.
    commits: int  # More than the candidates, if GitHub did not list them all.
    source: Source | None = None


def regressions_by_range(found: TrunkHealth, config: Config) -> list[list[Regression]]:
    """The regressions whose start is known, grouped by their last good and first bad commit. Newest first."""
    troubled = machine_trouble((change.finding for change in found.changes), config.update)
    ranges: dict[tuple[str, str], list[Regression]] = defaultdict(list)
    for change in sorted(found.changes, key=lambda change: worst_first(change.finding)):
        finding = change.finding
        if (finding.baseline, finding.key) not in troubled and (regression := _regression(found, change)):
            ranges[regression.good.sha, regression.bad.sha].append(regression)
    return sorted(ranges.values(), key=lambda each: each[0].bad.created_at, reverse=True)


def _regression(found: TrunkHealth, change: LastingChange) -> Regression | None:
    """The change as a regression, if the value got worse in one step between the two runs."""
    finding = change.finding
    if finding.verdict is not Verdict.FAIL or finding.flaky or change.before is None:
        return None
    observations = found.history.timelines[finding.baseline].observations(
        (finding.key, finding.metric), partial=True
    )
    findings = {seen.run: seen.finding for seen in observations}
    good, bad = findings.get(change.before), findings.get(change.runs[0])
    if not (good and bad and good.actual and bad.actual) or good.verdict is Verdict.NO_RESULT:
        return None
    rule = finding.rule if finding.rule.tolerance else finding.rule.exact
    # One that is still getting worse has more than one cause.
    is_a_step = change.is_settled and rule.compare(good.actual, bad.actual) is Verdict.FAIL
    return Regression(change, change.before, good.actual) if is_a_step else None


def same_edit(regression: Regression, edits: Iterable[Edit]) -> Edit | None:
    """An edit that records the same regression in another baseline."""
    finding = regression.change.finding
    for edit in edits:
        is_sibling = (edit.key, edit.metric) == (
            finding.key,
            finding.metric,
        ) and edit.file != finding.baseline
        if is_sibling and edit.kind is Kind.WORSENED and _moves_alike(regression, edit):
            return edit
    return None


def _moves_alike(regression: Regression, edit: Edit) -> bool:
    rule, actual = regression.change.finding.rule, regression.change.finding.actual or ""
    if rule.is_status:
        return rule.agree([regression.was, edit.old or ""]) and rule.agree([actual, edit.new or ""])
    old, new = parse_number(edit.old or ""), parse_number(edit.new or "")
    if not rule.tolerance:
        return (old, new) == (Decimal(regression.was), Decimal(actual))
    # Another device has other times, so a measurement must have moved by the same factor.
    return bool(old and new and rule.agree([actual, f"{Decimal(regression.was) * new / old:f}"]))


def resolved_pull(commit: Commit, repo_url: str) -> int | None:
    """The pull request that a merge bot names in the commit's message, as PyTorch's bot does."""
    path = re.escape(urlsplit(repo_url).path)
    line = rf"(?im)^Pull[ -]Request(?: resolved)?: https?://[^/\s]+{path}/pull/(\d{{1,9}})\s*$"
    # The message starts with the author's own text, and the merge bot's line comes after it.
    return next((int(number) for number in reversed(re.findall(line, commit.message))), None)


def first_parents(commits: Sequence[Commit], tip: str) -> list[Commit]:
    """The branch's own commits up to `tip`, oldest first, without those that a merge commit brought in."""
    by_sha, chain = {commit.sha: commit for commit in commits}, []
    while commit := by_sha.pop(tip, None):
        chain.append(commit)
        tip = commit.parents[0] if commit.parents else ""
    return chain[::-1]
