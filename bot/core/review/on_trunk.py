"""Which findings a pull request shares with trunk, and so did not cause."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from bot.core.ci.results import Result
from bot.core.errors import BadInput
from bot.core.flaky.lists import FlakyList
from bot.core.tables.reader import Key
from bot.core.verdicts.baselines import Baseline, Cell, Files, load_baseline
from bot.core.verdicts.comparable import why_incomparable
from bot.core.verdicts.findings import Finding, Trunk
from bot.core.verdicts.judge_baseline import judge
from bot.core.verdicts.judge_commit import Judgement
from bot.core.verdicts.rules import MEASURED, OUTSIDE, QUIET, WRITABLE, Verdict
from bot.core.verdicts.unsure import with_unsure


@dataclass(frozen=True)
class BaselineEvidence:
    """Trunk's nearest whole result for one baseline, and the files of the commit that it is for."""

    sha: str
    files: Files
    results: Sequence[Result]
    older: Sequence[Result] = ()  # Other job sets', from earlier commits. They only show a conflict.
    later: Sequence[Result] = ()  # The next results of the sets that predate the commit that CI built on.

    @property
    def updated(self) -> "BaselineEvidence":
        """The same evidence, with each job set's next result in place of its older one."""
        stems = {(result.job.workflow, result.feed.set_stem) for result in self.later}

        def update(results: Sequence[Result]) -> list[Result]:
            own = {(result.job.workflow, result.feed.set_stem) for result in results}
            kept = (r for r in results if (r.job.workflow, r.feed.set_stem) not in stems)
            return [*kept, *(r for r in self.later if (r.job.workflow, r.feed.set_stem) in own)]

        return BaselineEvidence(self.sha, self.files, update(self.results), update(self.older))

    def joined(self, other: "BaselineEvidence") -> "BaselineEvidence":
        """Two job sets that feed one baseline can be judged together if it was the same for both."""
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
    # The workflows and baselines that trunk has a gap for. The baseline is empty where a whole run broke.
    gaps: frozenset[tuple[str, str]] = frozenset()
    awaited: frozenset[str] = frozenset()  # Commits whose runs, once they end, could change the blame.
    of_stopped_jobs: Sequence[Result] = ()  # Trunk's results for the files that were not reached here.


def whole_sets(results: Sequence[Result]) -> list[list[Result]]:
    """One baseline's results by job set, without the sets that have a gap."""
    sets: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in results:
        sets[result.set_id].append(result)
    return [members for members in sets.values() if not any(result.actual.cause for result in members)]


def blame(judgement: Judgement, trunk: TrunkEvidence, head: Files, fork_point: Files) -> Judgement:
    """Marks the findings and gaps that trunk has too."""
    changed: dict[str, list[Finding]] = defaultdict(list)
    unchanged: dict[str, list[Finding]] = defaultdict(list)
    for finding in judgement.findings:
        (changed if finding.changed else unchanged)[finding.baseline].append(finding)
    blamed = [finding for path in unchanged if path not in changed for finding in unchanged[path]]
    for path, findings in changed.items():
        evidence = trunk.evidence.get(path)
        compared, outside = _blame_baseline(findings, evidence, head, fork_point)
        if evidence and evidence.later:
            afterwards, _ = _blame_baseline(findings, evidence.updated, head, fork_point)
            compared = list(map(_bounded, compared, afterwards))
        # Rows that trunk has slowed must not make noise in the rest of their group look like a change.
        blamed += with_unsure([*unchanged[path], *compared], outside)
    gaps = [replace(gap, on_trunk=(gap.job.workflow, gap.baseline) in trunk.gaps) for gap in judgement.gaps]
    return replace(judgement, findings=blamed, gaps=gaps)


def _bounded(before: Finding, after: Finding) -> Finding:
    """What trunk showed before the commit that CI built on excuses nothing once its next result differs."""
    if not (before.on_trunk and after.trunk is Trunk.DIFFERS):
        return before
    expected, now = after.expected, after.trunk_actual
    has_recovered = after.rule.compare(expected, now) in QUIET if expected and now else expected == now
    return replace(after, trunk=Trunk.RECOVERED) if has_recovered else after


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
        # Trunk's job sets disagree: compare each one here with the same set on trunk.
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
        # A row that trunk loses in one job set does not excuse losing it on all of them.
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
