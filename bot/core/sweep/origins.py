"""Where trunk's lasting regressions came from: the commits that may have caused each, or the one that did."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from urllib.parse import urlsplit

from bot.core.ci.pulls import Commit
from bot.core.config.project import Config
from bot.core.review.loosenings import Edit, Kind
from bot.core.sweep.health import TrunkHealth
from bot.core.sweep.items import Regression
from bot.core.tables.numbers import parse_number
from bot.core.update.plan import machine_trouble
from bot.core.verdicts.findings import worst_first
from bot.core.verdicts.rules import MEASURED, Verdict


@dataclass(frozen=True)
class Source:
    """The one merged pull request that caused a regression."""

    pull: int
    # Another baseline in which it recorded the same change. Empty if it is alone between the two runs.
    edited: str = ""


@dataclass(frozen=True)
class Origin:
    """Regressions that came from the same commits."""

    regressions: Sequence[Regression]
    candidates: Sequence[Commit]  # Oldest first. Empty if both runs tested one commit.
    commits: int  # More than the candidates, if GitHub did not list them all.
    source: Source | None = None
    likeliest: Sequence[Commit] = ()  # The first of the candidates, as `likeliest_first` orders them.

    @property
    def may_be_outside(self) -> bool:
        """Whether a change outside the repository, such as a new driver, would look the same."""
        has_edit = self.source is not None and self.source.edited
        return not (has_edit or all(each.is_rechecked for each in self.regressions))


def regressions_by_range(found: TrunkHealth, config: Config) -> list[list[Regression]]:
    """The regressions whose start is known, grouped by their last good and first bad commit. Newest first."""
    troubled = machine_trouble((change.finding for change in found.changes), config.update)
    ranges: dict[tuple[str, str], list[Regression]] = defaultdict(list)
    for change in sorted(found.changes, key=lambda change: worst_first(change.finding)):
        finding = change.finding
        if (finding.baseline, finding.key) not in troubled and not finding.flaky:
            for regression in change.regressions:
                ranges[regression.good.sha, regression.bad.sha].append(regression)
    return sorted(ranges.values(), key=lambda each: each[0].bad.created_at, reverse=True)


def was_on_trunk(found: TrunkHealth, edit: Edit, regression: Regression, commits: Collection[str]) -> bool:
    """Whether trunk had the edited cell's worse value already: by the good run, or at one of these commits.

    Such an edit only records what another pull request caused.
    """
    timeline = found.history.timelines.get(edit.file)
    every = timeline.observations((edit.key, edit.metric), partial=True) if timeline else []
    good = regression.good
    earlier = [s for s in every if s.run.sha in {good.sha, *commits} or s.run.created_at <= good.created_at]
    measured = [s.finding for s in earlier if s.finding and s.finding.verdict in MEASURED | {Verdict.XFAIL}]
    return any(last.rule.compare(edit.old or "", last.actual or "") is Verdict.FAIL for last in measured[-1:])


def same_edit(regression: Regression, edits: Iterable[Edit]) -> Edit | None:
    """An edit that records the same regression in another baseline."""
    path, key, metric = regression.finding.cell
    siblings = (edit for edit in edits if (edit.key, edit.metric) == (key, metric) and edit.file != path)
    return next((e for e in siblings if e.kind is Kind.WORSENED and _moves_alike(regression, e)), None)


def _moves_alike(regression: Regression, edit: Edit) -> bool:
    rule, actual = regression.finding.rule, regression.finding.actual or ""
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
