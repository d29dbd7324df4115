"""Which findings a pull request shares with trunk, and so did not cause."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from statistics import median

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

# How many of trunk's results before the nearest are read, if that one is not enough to decide.
EARLIER_RESULTS = 4

_ByCell = dict[Cell, list[Finding]]


@dataclass(frozen=True)
class BaselineEvidence:
    """Trunk's nearest whole result for one baseline, and the files of the commit that it is for."""

    sha: str
    files: Files
    results: Sequence[Result]
    older: Sequence[Result] = ()  # Other job sets' results from earlier commits, only to find conflicts.
    later: Sequence[Result] = ()  # The next results of the sets that predate the commit that CI built on.
    # For cells where this result is not enough: trunk's next result if it has one, then earlier ones.
    neighbours: Sequence["BaselineEvidence"] = ()

    @property
    def updated(self) -> "BaselineEvidence":
        """The same evidence, with each job set's next result in place of its older one."""
        stems = {(result.job.workflow, result.feed.set_stem) for result in self.later}

        def update(results: Sequence[Result]) -> list[Result]:
            own = {(result.job.workflow, result.feed.set_stem) for result in results}
            kept = (r for r in results if (r.job.workflow, r.feed.set_stem) not in stems)
            return [*kept, *(r for r in self.later if (r.job.workflow, r.feed.set_stem) in own)]

        return replace(self, results=update(self.results), older=update(self.older), later=())

    def joined(self, other: "BaselineEvidence") -> "BaselineEvidence":
        """Adds another job set's evidence. If the baseline changed between them, only one is kept."""
        feed = self.results[0].feed
        if any(result.set_id == other.results[0].set_id for result in (*self.results, *self.older)):
            return self
        if self.sha == other.sha:
            return replace(self, results=[*self.results, *other.results])
        far, near = sorted((self, other), key=lambda each: (each.has_every_row, each.created_at))
        is_alike = all(
            far.files.get(path) == near.files.get(path) for path in (feed.baseline, feed.fallback or "")
        )
        return replace(near, older=[*near.older, *far.results]) if is_alike else near

    @property
    def has_every_row(self) -> bool:
        """False if its jobs run only some of the models."""
        return not all(result.feed.benchmark.partial for result in self.results)

    @property
    def created_at(self) -> float:
        return max((r.job.run.created_at.timestamp() for r in self.results if r.job.run), default=0)


@dataclass(frozen=True)
class TrunkEvidence:
    """Trunk's results and gaps that a pull request's findings are compared with."""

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
            compared = list(map(_unless_trunk_moved, compared, afterwards))
        # Rows that trunk has slowed must not make noise in the rest of their group look like a change.
        blamed += with_unsure([*unchanged[path], *compared], outside)
    gaps = [replace(gap, on_trunk=(gap.job.workflow, gap.baseline) in trunk.gaps) for gap in judgement.gaps]
    return replace(judgement, findings=blamed, gaps=gaps)


def _unless_trunk_moved(before: Finding, after: Finding) -> Finding:
    """Removes the "on trunk" excuse if trunk's next result no longer has the change."""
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
    theirs = _judged(evidence)
    if theirs is None:
        return unknown
    feeds = [result.feed for result in evidence.results]
    try:
        mine, before = (load_baseline(feeds, files) for files in (head, fork_point))
    except BadInput:
        return unknown
    others = list(filter(None, map(_judged, evidence.neighbours)))
    compared = []
    for finding in findings:
        cell = finding.key, finding.metric
        counterparts = _counterparts(finding, theirs[cell], [each[cell] for each in others])
        compared.append(_compare(finding, counterparts, edited=_is_edited(finding, mine, before)))
    levels = _slowed_levels([finding for of_cell in theirs.values() for finding in of_cell])
    outside = {
        cell: levels[cell]
        for ours in findings
        if (cell := (ours.key, ours.metric)) in levels and not _is_edited(ours, mine, before)
        if any(_expect_alike(ours, other) for other in theirs[cell])
    }
    return compared, outside


def _slowed_levels(theirs: Sequence[Finding]) -> dict[Cell, str]:
    """Trunk's values of the cells that it has made worse.

    Under `auto`, a noisy row that still passes has moved too if most of its group has, and by as much.
    """
    levels = {(f.key, f.metric): f.actual or "" for f in theirs if f.verdict in OUTSIDE}
    groups: dict[tuple[Key, str], list[Finding]] = defaultdict(list)
    for finding in theirs:
        if finding.rule.is_auto and finding.verdict in MEASURED and Decimal(finding.expected or 0) > 0:
            groups[finding.group, finding.metric].append(finding)
    for rows in groups.values():
        if 2 * sum(row.verdict in OUTSIDE for row in rows) > len(rows):
            factor = median(Decimal(row.actual or 0) / Decimal(row.expected or 0) for row in rows)
            for row in rows:
                levels.setdefault((row.key, row.metric), f"{Decimal(row.expected or 0) * factor:f}")
    return levels


def _judged(evidence: BaselineEvidence) -> _ByCell | None:
    """Trunk's findings against its own baseline. None if they cannot be compared."""
    try:
        expected = load_baseline([result.feed for result in evidence.results], evidence.files)
    except BadInput:
        return None
    if any(why_incomparable(expected, result) for result in evidence.results):
        return None
    findings = judge(expected, evidence.results, FlakyList())[0]
    if evidence.older:
        together = judge(expected, [*evidence.results, *evidence.older], FlakyList())[0]
        findings += [finding for finding in together if finding.verdict is Verdict.CONFLICT]
    by_cell: _ByCell = defaultdict(list)
    for finding in findings:
        by_cell[finding.key, finding.metric].append(finding)
    return by_cell


def needs_neighbours(findings: Sequence[Finding], evidence: BaselineEvidence) -> bool:
    """Whether trunk's other results could excuse one of a baseline's findings that its nearest does not."""
    blocking = [finding for finding in findings if finding.blocks]
    theirs = _judged(evidence) if blocking else None
    return theirs is not None and any(_is_unsettled(f, theirs[f.key, f.metric]) for f in blocking)


def _is_unsettled(ours: Finding, nearest: Sequence[Finding]) -> bool:
    if ours.verdict not in WRITABLE or any(is_same_change(ours, other) for other in nearest):
        return False
    return _lacks_value(nearest) or any(_is_within_noise(ours, other) for other in nearest)


def _lacks_value(findings: Sequence[Finding]) -> bool:
    return bool(findings) and all(f.verdict in (Verdict.NO_RESULT, Verdict.SKIPPED) for f in findings)


def _is_within_noise(one: Finding, other: Finding) -> bool:
    """Whether two measurements of one baseline's cell differ only by noise.

    A learnt tolerance is the row's noise, so under `auto` one of them may pass and the other fail.
    """
    rule, verdicts = one.rule, {one.verdict, other.verdict}
    if not rule.tolerance or not verdicts <= MEASURED or (len(verdicts) > 1 and not rule.is_auto):
        return False
    return _expect_alike(one, other) and rule.agree([one.actual or "", other.actual or ""])


def _counterparts(ours: Finding, nearest: list[Finding], others: Sequence[list[Finding]]) -> list[Finding]:
    """What trunk has for this cell: its nearest result, unless that lost the cell or may be off by noise."""
    if not (others and _is_unsettled(ours, nearest)):
        return nearest
    if _lacks_value(nearest):
        return next((findings for findings in others if not _lacks_value(findings)), nearest)
    near = next(other for other in nearest if _is_within_noise(ours, other))
    alike = [near, *(other for findings in others for other in findings if _is_within_noise(near, other))]
    return [replace(near, actual=f"{median(Decimal(each.actual or 0) for each in alike):f}")]


def _is_edited(finding: Finding, mine: Baseline, before: Baseline) -> bool:
    return mine.cell(finding.key, finding.metric) != before.cell(finding.key, finding.metric)


def _compare(finding: Finding, theirs: list[Finding], *, edited: bool) -> Finding:
    match = next((other for other in theirs if is_same_change(finding, other)), None)
    shown = match or next((other for other in theirs if other.actual), theirs[0] if theirs else None)
    value = shown and (shown.actual or " / ".join(dict.fromkeys(r.value for r in shown.readings if r.value)))
    return replace(
        finding, trunk=Trunk.SAME if match and not edited else Trunk.DIFFERS, trunk_actual=value or None
    )


def is_same_change(ours: Finding, theirs: Finding) -> bool:
    """Whether another commit's finding for this cell explains ours."""
    if theirs.verdict is Verdict.CONFLICT and ours.verdict in WRITABLE:
        # Trunk's job sets disagree: compare each one here with the same set on trunk.
        own = {reading.result.feed.set_name for reading in ours.readings}
        matches = [reading for reading in theirs.readings if reading.result.feed.set_name in own]
        alone = (replace(theirs, verdict=r.verdict, actual=r.value, readings=(r,)) for r in matches)
        return bool(matches) and all(is_same_change(ours, match) for match in alone)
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
        # A floor has no tolerance, so the value is excused only if it is no worse than trunk's.
        return ours.rule.compare(theirs.actual or "", ours.actual or "") is Verdict.PASS
    return ours.rule.agree([ours.actual or "", theirs.actual or ""])


def _expect_alike(ours: Finding, theirs: Finding) -> bool:
    return _equal(ours, ours.expected, theirs.expected) and ours.unit == theirs.unit


def _equal(finding: Finding, one: str | None, other: str | None) -> bool:
    if one is None or other is None:
        return one == other
    return finding.rule.exact.agree([one, other])
