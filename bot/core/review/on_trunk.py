"""Which findings a pull request shares with trunk, and so did not cause."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from bot.core.ci.results import Gap, Result, Why
from bot.core.errors import BadInput
from bot.core.flaky.lists import FlakyList
from bot.core.tables.reader import Key
from bot.core.verdicts.baselines import Baseline, Files, load_baseline
from bot.core.verdicts.comparable import why_incomparable
from bot.core.verdicts.findings import Finding, Trunk
from bot.core.verdicts.judge_baseline import judge
from bot.core.verdicts.judge_commit import Judgement
from bot.core.verdicts.rules import WRITABLE, Verdict

_MOVED = (Verdict.FAIL, Verdict.IMPROVED)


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
    for finding in judgement.findings:
        if finding.changed:
            changed[finding.baseline].append(finding)
    blamed = [finding for finding in judgement.findings if not finding.changed]
    for path, findings in changed.items():
        blamed += _blame_baseline(findings, trunk.evidence.get(path), head, fork_point)
    gaps = [replace(gap, on_trunk=_is_shared(gap, trunk)) for gap in judgement.gaps]
    return replace(judgement, findings=blamed, gaps=gaps)


def _is_shared(gap: Gap, trunk: TrunkEvidence) -> bool:
    if gap.cause.why is Why.RUN_BROKE:
        return trunk.fed.get(gap.job.workflow) == frozenset()
    return (gap.job.workflow, gap.baseline) in trunk.gaps


def _blame_baseline(
    findings: list[Finding], evidence: BaselineEvidence | None, head: Files, fork_point: Files
) -> list[Finding]:
    unknown = [replace(finding, trunk=Trunk.UNKNOWN) for finding in findings]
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
    return [_compare(f, theirs[f.key, f.metric], edited=_is_edited(f, mine, before)) for f in findings]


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
    if not _equal(ours, ours.expected, theirs.expected) or ours.unit != theirs.unit:
        return False
    if ours.rule.tolerance and ours.verdict in _MOVED and theirs.verdict in (ours.verdict, Verdict.PASS):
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


def _equal(finding: Finding, one: str | None, other: str | None) -> bool:
    if one is None or other is None or finding.rule.is_status:
        return one == other
    return finding.rule.exact.agree([one, other])
