"""Which findings a pull request shares with trunk, and so did not cause."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from bot.core.ci.results import Gap, Result, Why
from bot.core.errors import BadInput
from bot.core.flaky.lists import FlakyList
from bot.core.tables.reader import Key
from bot.core.verdicts.baselines import Baseline, Cell, Files, load_baseline
from bot.core.verdicts.comparable import why_incomparable
from bot.core.verdicts.findings import Finding, Trunk
from bot.core.verdicts.judge_baseline import judge
from bot.core.verdicts.judge_commit import Judgement
from bot.core.verdicts.rules import MEASURED, OUTSIDE, WRITABLE, Verdict
from bot.core.verdicts.unsure import with_unsure


@dataclass(frozen=True)
class BaselineEvidence:
    """Trunk's nearest whole result for one baseline, and the files of the commit that it is for."""

    sha: str
    files: Files
    results: Sequence[Result]
    older: Sequence[Result] = ()  # Other workflows', from earlier commits. They only show a conflict.

    def joined(self, other: "BaselineEvidence") -> "BaselineEvidence":
        """Two workflows that feed one baseline can be judged together if it was the same for both."""
        feed = self.results[0].feed
        if any(result.set_id == other.results[0].set_id for result in (*self.results, *self.older)):
            return self
        if self.sha == other.sha:
            return replace(self, results=[*self.results, *other.results])
        far, near = sorted((self, other), key=lambda each: each.created_at)
        is_alike = all(
            far.files.get(path) == near.files.get(path) for path in (feed.baseline, feed.fallback or "")
        )
        return replace(near, older=[*near.older, *far.results]) if is_alike else near

    @property
    def created_at(self) -> float:
        return max((r.job.run.created_at.timestamp() for r in self.results if r.job.run), default=0)


@dataclass(frozen=True)
class TrunkEvidence:
    evidence: Mapping[str, BaselineEvidence] = field(default_factory=dict)
    # By workflow, from its nearest run: the baselines that it feeds, and those left with a gap.
    fed: Mapping[str, frozenset[str]] = field(default_factory=dict)
    gaps: frozenset[tuple[str, str]] = frozenset()
    awaited: frozenset[str] = frozenset()  # Commits whose runs, once they end, could change the blame.


def blame(judgement: Judgement, trunk: TrunkEvidence, head: Files, fork_point: Files) -> Judgement:
    changed: dict[str, list[Finding]] = defaultdict(list)
    unchanged: dict[str, list[Finding]] = defaultdict(list)
    for finding in judgement.findings:
        (changed if finding.changed else unchanged)[finding.baseline].append(finding)
    blamed = [finding for path in unchanged if path not in changed for finding in unchanged[path]]
    for path, findings in changed.items():
        compared, outside = _blame_baseline(findings, trunk.evidence.get(path), head, fork_point)
        # Rows that trunk has slowed must not make noise in the rest of their group look like a change.
        blamed += with_unsure([*unchanged[path], *compared], outside)
    gaps = [replace(gap, on_trunk=_is_shared(gap, trunk)) for gap in judgement.gaps]
    return replace(judgement, findings=blamed, gaps=gaps)


def _is_shared(gap: Gap, trunk: TrunkEvidence) -> bool:
    if gap.cause.why is Why.RUN_BROKE:
        return trunk.fed.get(gap.job.workflow) == frozenset()
    return (gap.job.workflow, gap.baseline) in trunk.gaps


def _blame_baseline(
    findings: list[Finding], evidence: BaselineEvidence | None, head: Files, fork_point: Files
) -> tuple[list[Finding], dict[Cell, str]]:
    """The findings compared with trunk's, and trunk's values of those that it has outside tolerance too."""
    unknown: tuple[list[Finding], dict[Cell, str]] = [replace(f, trunk=Trunk.UNKNOWN) for f in findings], {}
    if evidence is None:
        return unknown
    feeds = [result.feed for result in evidence.results]
    try:
        expected, mine, before = (load_baseline(feeds, files) for files in (evidence.files, head, fork_point))
    except BadInput:
        return unknown
    if any(why_incomparable(expected, result) for result in evidence.results):
        return unknown
    theirs: dict[tuple[Key, str], list[Finding]] = defaultdict(list)
    for finding in judge(expected, evidence.results, FlakyList())[0]:
        theirs[finding.key, finding.metric].append(finding)
    for finding in (
        judge(expected, [*evidence.results, *evidence.older], FlakyList())[0] if evidence.older else ()
    ):
        if finding.verdict is Verdict.CONFLICT:
            theirs[finding.key, finding.metric].append(finding)
    compared = [_compare(f, theirs[f.key, f.metric], edited=_is_edited(f, mine, before)) for f in findings]
    outside = {
        (ours.key, ours.metric): other.actual or ""
        for ours in findings
        for other in theirs[ours.key, ours.metric]
        if other.verdict in OUTSIDE and _expect_alike(ours, other) and not _is_edited(ours, mine, before)
    }
    return compared, outside


def _is_edited(finding: Finding, mine: Baseline, before: Baseline) -> bool:
    return mine.cell(finding.key, finding.metric) != before.cell(finding.key, finding.metric)


def _compare(finding: Finding, theirs: list[Finding], *, edited: bool) -> Finding:
    match = next((other for other in theirs if _is_same(finding, other)), None)
    shown = match or next((other for other in theirs if other.actual), theirs[0] if theirs else None)
    value = shown and (shown.actual or " / ".join(dict.fromkeys(r.value for r in shown.readings if r.value)))
    return replace(
        finding, trunk=Trunk.SAME if match and not edited else Trunk.DIFFERS, trunk_actual=value or None
    )


def _is_same(ours: Finding, theirs: Finding) -> bool:
    if theirs.verdict is Verdict.CONFLICT and ours.verdict in WRITABLE:
        # Only some of trunk's twins have spoken here, so each is held against its own.
        own = {reading.result.feed.set_name for reading in ours.readings}
        matches = [reading for reading in theirs.readings if reading.result.feed.set_name in own]
        alone = (replace(theirs, verdict=r.verdict, actual=r.value, readings=(r,)) for r in matches)
        return bool(matches) and all(_is_same(ours, match) for match in alone)
    if not _expect_alike(ours, theirs):
        return False
    if ours.rule.tolerance and ours.verdict in MEASURED and theirs.verdict in MEASURED:
        return ours.rule.is_close_to_trunk(ours.expected or "", theirs.actual or "", ours.actual or "")
    if ours.verdict is not theirs.verdict:
        return False
    if ours.verdict is Verdict.NO_RESULT:
        # A row that trunk loses on one twin does not excuse losing it on all of them.
        return ours.absent == theirs.absent and len(ours.readings) <= len(theirs.readings)
    if ours.verdict is Verdict.CONFLICT:
        mine, other = ({reading.value or "" for reading in f.readings} for f in (ours, theirs))
        return all(any(ours.rule.agree([a, b]) for b in other) for a in mine - other)
    if ours.rule.floor is not None:
        # With no tolerance to go by, only a value that is no worse than trunk's is trunk's.
        return ours.rule.compare(theirs.actual or "", ours.actual or "") is Verdict.PASS
    return ours.rule.agree([ours.actual or "", theirs.actual or ""])


def _expect_alike(ours: Finding, theirs: Finding) -> bool:
    return _equal(ours, ours.expected, theirs.expected) and ours.unit == theirs.unit


def _equal(finding: Finding, one: str | None, other: str | None) -> bool:
    if one is None or other is None or finding.rule.is_status:
        return one == other
    return finding.rule.exact.agree([one, other])
