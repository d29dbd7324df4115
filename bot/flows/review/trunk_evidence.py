"""Trunk's results for the baselines in which a pull request has findings or gaps."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import dropwhile, islice

from bot.core.ci.results import Gap, Result, Why
from bot.core.ci.runs import BROKEN, Run
from bot.core.config.feeds import is_extra
from bot.core.review.on_trunk import (
    EARLIER_RESULTS,
    BaselineEvidence,
    TrunkEvidence,
    blame,
    needs_neighbours,
    whole_sets,
)
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_commit import Checkout, Judgement
from bot.core.verdicts.stopped_jobs import Stops
from bot.flows.review.trunk_search import CommitRuns, TrunkSearch, TrunkSearches
from bot.flows.snapshots import snapshot
from bot.flows.trunk import history
from bot.store.reports import ANY_TRUNK_RUN

# Once each baseline has some evidence, how many more commits are searched for its other job sets.
COMMITS_FOR_OTHER_SETS = 5
COMMITS_FOR_NEIGHBOURS = 10

Wanted = Mapping[str, Collection[str]]  # By baseline, the stems of the job sets that evidence is needed for.


def trunk_evidence(
    searches: TrunkSearches, judgement: Judgement, stops: Stops, checkout: Checkout
) -> TrunkEvidence:
    """Everything from trunk that can excuse these findings, or show that it has the same gaps."""
    findings = [f for f in judgement.findings if f.changed] + [f for found in stops.values() for f in found]
    evidence: dict[str, BaselineEvidence] = {}
    search_of: dict[str, TrunkSearch] = {}
    awaited: set[str] = set()
    for run, wanted in _wanted_by_run(findings).items():
        if not (search := searches.under(run)):
            continue
        for path, found in _nearest(search, run, wanted).items():
            evidence[path] = evidence[path].joined(found) if path in evidence else found
            search_of.setdefault(path, search)
        sources = {evidence[path].sha if path in evidence else None for path in wanted}
        awaited |= search.awaited(run.workflow_id, sources)

    for path, found in evidence.items():
        if needs_neighbours([finding for finding in findings if finding.baseline == path], found):
            following, earlier = _neighbours(search_of[path], path, found)
            evidence[path] = replace(found, neighbours=[*following, *earlier])
            awaited |= set() if following else {ANY_TRUNK_RUN}

    # Evidence from before the commit that CI built on may be out of date. Trunk's next result tells.
    older = {path: found for path, found in evidence.items() if _older_than(found, search_of[path].sha)}
    suspects = Judgement(findings=[finding for finding in findings if finding.baseline in older])
    blamed = blame(suspects, TrunkEvidence(older), checkout.fork_point, checkout.fork_point)
    for path in sorted({finding.baseline for finding in blamed.findings if finding.on_trunk}):
        later, is_whole = _next_results(search_of[path], path, _older_than(older[path], search_of[path].sha))
        evidence[path] = replace(older[path], later=later)
        awaited |= set() if is_whole else {ANY_TRUNK_RUN}

    # A job that seems renamed here may have been renamed on trunk, whose run has not ended yet.
    renamed = (gap.job.run for gap in judgement.gaps if gap.cause.why is Why.UNMATCHED)
    awaited |= {under.sha for run in renamed if run and (under := searches.under(run))}

    return TrunkEvidence(
        evidence,
        gaps=frozenset(_shared_gaps(searches, judgement.gaps)),
        awaited=frozenset(awaited),
        of_stopped_jobs=list(_of_stopped_jobs(search_of, evidence, judgement.gaps)),
    )


def _wanted_by_run(findings: Iterable[Finding]) -> dict[Run, dict[str, set[str]]]:
    wanted: dict[Run, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for finding in findings:
        for result in (reading.result for reading in finding.readings):
            if result.job.run:
                wanted[result.job.run][finding.baseline].add(result.feed.set_stem)
    return wanted


def _nearest(search: TrunkSearch, own: Run, wanted: Wanted) -> dict[str, BaselineEvidence]:
    found = _first_whole(search, search.nearest([own.workflow_id], own.workflow), wanted)
    if lacking := {path: stems for path, stems in wanted.items() if path not in found}:
        # Pull requests and trunk may be tested by different workflows.
        workflows = history.watched_workflows(search.project).keys()
        found |= _first_whole(search, search.nearest(workflows), lacking)
    return found


def _first_whole(
    search: TrunkSearch, commits: Iterable[CommitRuns], wanted: Wanted
) -> dict[str, BaselineEvidence]:
    """For each baseline, the first result without a gap of each wanted job set, or else of any set."""
    project = search.project
    found: dict[str, BaselineEvidence] = {}
    lacking = {(path, stem) for path, stems in wanted.items() for stem in stems}
    patience = COMMITS_FOR_OTHER_SETS
    for of_commit in commits:
        sha = of_commit[0].sha
        feeds = [feed for name in search.benchmark_jobs(of_commit) for feed in project.feeds(name)]
        without_any = wanted.keys() - found.keys()
        paths = {
            f.baseline for f in feeds if f.baseline in without_any or (f.baseline, f.set_stem) in lacking
        }
        for path, results in search.results(of_commit, paths).items():
            for members in whole_sets(results):
                held = {(path, result.feed.set_stem) for result in members}
                stands_in = path not in found or found[path].sha == sha
                if held & lacking or (stands_in and not is_extra(project.config, members[0].feed)):
                    new = BaselineEvidence(sha, snapshot(project, sha), members)
                    found[path] = found[path].joined(new) if path in found else new
                    lacking -= held
        patience -= len(found) == len(wanted)
        if not lacking or patience < 0:
            break
    return found


def _neighbours(
    search: TrunkSearch, path: str, nearest: BaselineEvidence
) -> tuple[list[BaselineEvidence], list[BaselineEvidence]]:
    """The same job sets' next result without a gap, if there is one yet; and their earlier ones."""
    run = nearest.results[0].job.run
    if run is None:
        return [], []
    stems = {result.feed.set_stem for result in nearest.results}

    def whole(commits: Iterable[CommitRuns]) -> Iterator[BaselineEvidence]:
        for of_commit in islice(commits, COMMITS_FOR_NEIGHBOURS):
            sha, sets = of_commit[0].sha, whole_sets(search.results(of_commit, [path]).get(path, ()))
            if results := [each for members in sets for each in members if each.feed.set_stem in stems]:
                yield BaselineEvidence(sha, snapshot(search.project, sha), results)

    back = dropwhile(lambda each: each[0].sha != run.sha, search.nearest([run.workflow_id], run.workflow))
    return list(islice(whole(search.later(run)), 1)), list(
        islice(whole(islice(back, 1, None)), EARLIER_RESULTS)
    )


def _older_than(evidence: BaselineEvidence, sha: str) -> list[Result]:
    return [r for r in (*evidence.results, *evidence.older) if r.job.run and r.job.run.sha != sha]


def _next_results(search: TrunkSearch, path: str, older: Sequence[Result]) -> tuple[list[Result], bool]:
    """The next result without a gap of each of these job sets, and whether every set has one."""
    later: list[Result] = []
    is_whole = True
    for run in {r.job.workflow: r.job.run for r in older if r.job.run}.values():
        lacking = {result.feed.set_stem for result in older if result.job.workflow == run.workflow}
        for of_commit in search.later(run):
            for members in whole_sets(search.results(of_commit, [path]).get(path, ())):
                if held := lacking & {result.feed.set_stem for result in members}:
                    later += members
                    lacking -= held
            if not lacking:
                break
        is_whole &= not lacking
    return later, is_whole


def _shared_gaps(searches: TrunkSearches, gaps: Iterable[Gap]) -> Iterator[tuple[str, str]]:
    """Workflow and baseline of each gap that trunk's nearest commit has too; no baseline for a whole run."""
    paths: dict[Run, set[str]] = defaultdict(set)
    for gap in gaps:
        if gap.job.run and gap.cause.why not in (Why.NOT_FED, Why.UNMATCHED):
            paths[gap.job.run].add(gap.baseline)
    for run, lost in paths.items():
        if not (search := searches.under(run)):
            continue
        for of_commit in search.nearest([run.workflow_id], run.workflow):
            finished = [other for other in of_commit if other.conclusion != "cancelled"]
            if search.benchmark_jobs(finished):
                results = search.results(finished, lost)
                yield from ((run.workflow, p) for p in results if any(r.actual.cause for r in results[p]))
                break
            # A run that went well without a benchmark, as for a change to the docs, tells nothing.
            if any(other.conclusion in BROKEN for other in finished):
                yield run.workflow, ""
                break


def _of_stopped_jobs(
    search_of: Mapping[str, TrunkSearch], evidence: Mapping[str, BaselineEvidence], gaps: Iterable[Gap]
) -> Iterator[Result]:
    """What trunk has for each file that was not reached here, in the runs that may excuse the stop."""
    stops = {(gap.cause.detail, gap.baseline) for gap in gaps if gap.cause.why is Why.NOT_REACHED}
    for stopped_at, path in sorted(stops):
        if found := evidence.get(stopped_at):
            of_commit = dict.fromkeys(result.job.run for result in found.results if result.job.run)
            yield from search_of[stopped_at].results(of_commit, [path]).get(path, ())
