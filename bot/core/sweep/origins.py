"""Where trunk's lasting regressions came from: the commits that may have caused each, or the one that did."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum, auto
from urllib.parse import urlsplit

from bot.core.ci.pulls import Commit
from bot.core.ci.runs import Run
from bot.core.config.project import Config
from bot.core.noise.series import with_value
from bot.core.review.loosenings import Edit, Kind
from bot.core.sweep.classify import LastingChange
from bot.core.sweep.health import TrunkHealth
from bot.core.tables.numbers import parse_number
from bot.core.update.plan import machine_trouble
from bot.core.verdicts.findings import worst_first
from bot.core.verdicts.rules import MEASURED, Verdict


@dataclass(frozen=True)
class Regression:
    """One step for the worse, between two runs. A cell that got worse twice has two."""

    change: LastingChange  # With the value that this step led to.
    good: Run
    bad: Run
    was: str  # The value in the good run.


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
    likeliest: Sequence[Commit] = ()  # The first of the candidates, as `likeliest_first` orders them.


def regressions_by_range(found: TrunkHealth, config: Config) -> list[list[Regression]]:
    """The regressions whose start is known, grouped by their last good and first bad commit. Newest first."""
    troubled = machine_trouble((change.finding for change in found.changes), config.update)
    ranges: dict[tuple[str, str], list[Regression]] = defaultdict(list)
    for change in sorted(found.changes, key=lambda change: worst_first(change.finding)):
        finding = change.finding
        if (finding.baseline, finding.key) not in troubled and not finding.flaky:
            for regression in _regressions(change):
                ranges[regression.good.sha, regression.bad.sha].append(regression)
    return sorted(ranges.values(), key=lambda each: each[0].bad.created_at, reverse=True)


def _regressions(change: LastingChange) -> Iterator[Regression]:
    """The change's steps in which the value got worse from one run to the next."""
    rule = change.finding.rule if change.finding.rule.tolerance else change.finding.rule.exact
    for step in change.steps:
        good, bad = step.good.finding, step.bad.finding
        if not (good and bad and good.actual and bad.actual and step.after):
            continue
        if good.verdict is not Verdict.NO_RESULT and rule.compare(good.actual, bad.actual) is Verdict.FAIL:
            own = (
                change
                if step is change.steps[-1]
                else replace(change, finding=with_value(change.finding, step.after))
            )
            yield Regression(own, step.good.run, step.bad.run, good.actual)


def was_on_trunk(found: TrunkHealth, edit: Edit, regression: Regression, commits: Collection[str]) -> bool:
    """Whether trunk had the edited cell's worse value already: by the good run, or at one of these commits.

    Such an edit only records what another pull request caused.
    """
    timeline = found.history.timelines.get(edit.file)
    every = timeline.observations((edit.key, edit.metric), partial=True) if timeline else []
    good = regression.good
    earlier = [s for s in every if s.run.sha in {good.sha, *commits} or s.run.created_at <= good.created_at]
    last = next(
        (
            s.finding
            for s in reversed(earlier)
            if s.finding and s.finding.verdict in MEASURED | {Verdict.XFAIL}
        ),
        None,
    )
    return bool(last and last.rule.compare(edit.old or "", last.actual or "") is Verdict.FAIL)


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
