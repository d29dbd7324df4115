"""Adds trunk's results to a pull request's evidence, and weighs its changed cells again."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from bot.core.ci.results import Result
from bot.core.ci.runs import Run
from bot.core.flaky.lists import FlakyList, load_flaky
from bot.core.tables.reader import Key
from bot.core.verdicts.baselines import Baseline, Cell, Files, readable
from bot.core.verdicts.cells import Measured, job_sets, measure
from bot.core.verdicts.evidence import Evidence
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_baseline import with_other_cells
from bot.core.verdicts.judge_commit import Judgement
from bot.core.verdicts.trunk import LEVEL_RESULTS, Point
from bot.core.verdicts.weigh import weigh

# A result from longer before the base than this says too little about the base.
EVIDENCE_LASTS = timedelta(days=7)
# How many of trunk's results are recent: they show which values flake, and fill the report's charts.
RECENT_RESULTS = 20
# Once each baseline has a result, how many more commits are searched.
MORE_COMMITS = RECENT_RESULTS
# For this long after its jobs, a report is written again when a run of trunk that it needs ends.
AWAITS_TRUNK_SECONDS = 3 * 86_400
# Of each workflow, how many runs that were never stored one search may read.
MAX_FETCHED_RUNS = 5


@dataclass(frozen=True)
class TrunkResult:
    """What one job set measured for one baseline at one commit of trunk."""

    sha: str
    behind: int  # As in `Point`.
    shard: Result
    measured: Measured
    is_whole: bool  # If not, a shard has a gap or the jobs run only some models, so absence means nothing.

    def point(self, cell: Cell) -> Point | None:
        """None if this result says nothing about the cell."""
        is_known = self.is_whole or cell in self.measured
        return Point(self.sha, self.behind, self.shard, self.measured.get(cell, ())) if is_known else None


@dataclass(frozen=True)
class TrunkEvidence:
    """Trunk's results and gaps that a pull request's findings are compared with."""

    # By baseline, and by the base that the pull request's jobs tested.
    results: Mapping[str, Mapping[str, Sequence[TrunkResult]]] = field(default_factory=dict)
    # The workflows and baselines that trunk has a gap for. The baseline is empty where a whole run broke.
    gaps: frozenset[tuple[str, str]] = frozenset()
    awaited: frozenset[str] = frozenset()  # Commits whose runs, once they end, could change the blame.
    of_stopped_jobs: Sequence[Result] = ()  # Trunk's results for the files that were not reached here.
    runs_of_bases: Sequence[Run] = ()  # Trunk's own runs of those bases, going or ended.


def trunk_baseline(results: Sequence[Result], files: Files) -> Baseline | None:
    """The baseline of trunk's results in these files. None if it cannot be read."""
    return readable([result.feed for result in results], files)


def trunk_results(
    sha: str, behind: int, baseline: Baseline, results: Sequence[Result], only: Container[Key] | None = None
) -> list[TrunkResult]:
    """One commit's results for one baseline, by job set. `only` limits the rows."""
    read = [
        (shards[0], *measure(lambda _: baseline, shards, only)) for shards in job_sets(map(_whole, results))
    ]
    return [
        TrunkResult(sha, behind, shard, measured, not (gaps or shard.feed.benchmark.partial))
        for shard, measured, gaps in read
        if measured or not gaps
    ]


def _whole(result: Result) -> Result:
    """A job's executions that left results, if it has any. A lost re-run takes no excuse away."""
    whole = [each for each in result.executions if each.is_whole]
    return (
        replace(whole[0], feed=result.feed, earlier=tuple(whole[1:])) if whole and result.earlier else result
    )


def results_needed(findings: Iterable[Finding]) -> int:
    """How many of trunk's results, each with values for these cells, can change their verdicts."""

    def needed(finding: Finding) -> int:
        if finding.flaky and len(finding.deviating) > 1:
            return RECENT_RESULTS  # It stays excused if any of them has its value.
        return LEVEL_RESULTS if finding.is_suspect and finding.rule.tolerance else 1

    return max(map(needed, findings))


def needs_next_result(results: Sequence[TrunkResult], findings: Collection[Finding]) -> bool:
    """Whether trunk's first result after the base could change a verdict, given those up to the base."""
    at_base = {r.shard.feed.set_stem for r in results if not r.behind and has_values(r, findings)}
    only_older = job_sets_of(findings).intersection(r.shard.feed.set_stem for r in results) - at_base
    return bool(only_older) or not at_base or results_needed(findings) > 1


def job_sets_of(findings: Iterable[Finding]) -> set[str]:
    """The job sets that show these findings, by their names without the runner."""
    return {each.result.feed.set_stem for finding in findings for each in finding.deciding}


def has_values(result: TrunkResult, findings: Collection[Finding]) -> bool:
    """Whether trunk's result has a value wherever these findings have one."""
    points = ((finding, result.point((finding.key, finding.metric))) for finding in findings)
    return all(point and not (finding.first.has_value and point.lost_it) for finding, point in points)


def blame(judgement: Judgement, trunk: TrunkEvidence, head: Files, fork_point: Files) -> Judgement:
    """Marks the findings and gaps that trunk has too. `head` and `fork_point` show what was edited."""
    by_path: dict[str, list[Finding]] = defaultdict(list)
    for finding in judgement.findings:
        by_path[finding.baseline].append(finding)
    listed, before = (load_flaky(judgement.flaky_files, files)[0].entries for files in (head, fork_point))
    newly_listed = FlakyList(set(listed).difference(before))
    findings: list[Finding] = []
    for path, own in by_path.items():
        cells = {(f.key, f.metric): f.evidence for f in own if f.changed}
        if not cells:
            findings += own
            continue
        edited = _edited_cells(cells, head, fork_point)
        bases = trunk.results.get(path, {}) if edited is not None else {}
        weighed = [finding for finding in own if (finding.key, finding.metric) not in cells]
        for cell, evidence in cells.items():
            series = {base: _series(results, cell) for base, results in bases.items()}
            is_edited = cell in (edited or ())
            weighed += weigh(
                replace(
                    evidence,
                    trunk=series,
                    edits_cell=is_edited,
                    edits_flaky_list=newly_listed.lists(evidence.key),
                )
            )
        findings += with_other_cells(weighed)
    gaps = [replace(gap, on_trunk=(gap.job.workflow, gap.baseline) in trunk.gaps) for gap in judgement.gaps]
    return replace(judgement, findings=findings, gaps=gaps)


def _series(results: Iterable[TrunkResult], cell: Cell) -> list[Point]:
    return sorted(filter(None, (each.point(cell) for each in results)), key=lambda point: point.behind)


def _edited_cells(cells: Mapping[Cell, Evidence], head: Files, fork_point: Files) -> set[Cell] | None:
    """Those that the pull request edited. None if that cannot be told."""
    feeds = [next(iter(cells.values())).here[0].result.feed]
    if all(head.get(path) == fork_point.get(path) for path in (feeds[0].baseline, feeds[0].fallback or "")):
        return set()
    mine, before = readable(feeds, head), readable(feeds, fork_point)
    return {cell for cell in cells if mine.cell(*cell) != before.cell(*cell)} if mine and before else None
