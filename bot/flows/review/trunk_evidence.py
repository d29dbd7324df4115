"""Trunk's results for the baselines in which a pull request has findings or gaps."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from bot.core.ci.results import Gap, Result, Why
from bot.core.ci.runs import BROKEN, Run
from bot.core.config.feeds import is_extra
from bot.core.review.on_trunk import (
    MORE_COMMITS,
    RECENT_RESULTS,
    TrunkEvidence,
    TrunkResult,
    has_values,
    job_sets_of,
    needs_next_result,
    results_needed,
    trunk_baseline,
    trunk_results,
)
from bot.core.verdicts.baselines import Baseline
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_commit import Judgement
from bot.core.verdicts.stopped_jobs import Stops
from bot.flows.review.trunk_search import CommitRuns, TrunkSearch, TrunkSearches
from bot.flows.snapshots import snapshot
from bot.flows.trunk import history

Wanted = dict[str, list[Finding]]  # By baseline.
Found = dict[str, list[TrunkResult]]


def trunk_evidence(searches: TrunkSearches, judgement: Judgement, stops: Stops) -> TrunkEvidence:
    """Everything from trunk that can excuse these findings, or show that it has the same gaps."""
    findings = judgement.changed + [f for found in stops.values() for f in found]
    results: dict[str, Found] = defaultdict(lambda: defaultdict(list))
    awaited: set[str] = set()
    runs_of_bases: list[Run] = []
    for (search, workflow, name), wanted in _wanted(searches, findings).items():
        search.add_dispatched(workflow)
        found = _around(search, search.nearest([workflow], name), wanted)
        for path, of_path in found.items():
            known = {(each.sha, each.shard.set_id) for each in results[path][search.sha]}
            results[path][search.sha] += [r for r in of_path if (r.sha, r.shard.set_id) not in known]
        awaited |= search.awaited(workflow, {found[p][0].sha if p in found else None for p in wanted})
        runs_of_bases += search.runs_of_base(workflow)

    # A job that seems renamed here may have been renamed on trunk, whose run has not ended yet.
    renamed = (gap.job.run for gap in judgement.gaps if gap.cause.why is Why.UNMATCHED)
    awaited |= {under.sha for run in renamed if run and (under := searches.under(run))}

    return TrunkEvidence(
        results,
        gaps=frozenset(_shared_gaps(searches, judgement.gaps)),
        awaited=frozenset(awaited),
        of_stopped_jobs=list(_of_stopped_jobs(searches, results, judgement.gaps)),
        runs_of_bases=runs_of_bases,
    )


def _wanted(
    searches: TrunkSearches, findings: Iterable[Finding]
) -> dict[tuple[TrunkSearch, int, str], Wanted]:
    """The findings by the base that their jobs tested, and by their workflow's id and name."""
    wanted: dict[tuple[TrunkSearch, int, str], Wanted] = defaultdict(lambda: defaultdict(list))
    under = cache(searches.under)
    for finding in findings:
        for run in filter(None, {each.result.job.run for each in finding.evidence.here if each.changed}):
            if search := under(run):
                wanted[search, run.workflow_id, run.workflow][finding.baseline].append(finding)
    return wanted


def _around(search: TrunkSearch, commits: Iterable[CommitRuns], wanted: Wanted) -> Found:
    """Trunk's recent results up to the base, nearest first; and its next one if that may matter."""
    baselines: dict[str, Baseline] = {}
    found = _walk(search, commits, wanted, RECENT_RESULTS, baselines)
    if lacking := {path: findings for path, findings in wanted.items() if path not in found}:
        # Pull requests and trunk may be tested by different workflows.
        workflows = history.watched_workflows(search.project).keys()
        found |= _walk(search, search.nearest(workflows), lacking, RECENT_RESULTS, baselines)
    for path, results in found.items():
        if needs_next_result(results, wanted[path]) and (run := results[0].shard.job.run):
            results += _walk(search, search.later(run), {path: wanted[path]}, 1, baselines).get(path, ())
    return found


def _walk(
    search: TrunkSearch,
    commits: Iterable[CommitRuns],
    wanted: Wanted,
    most: int,
    baselines: dict[str, Baseline],
) -> Found:
    """Up to `most` results of each wanted job set, or else of any set. Only needed ones are downloaded.

    A set's nearest result is held against its own commit's baseline. The others reuse that, to save requests.
    """
    project = search.project
    found: Found = defaultdict(list)
    needed = {path: min(most, results_needed(findings)) for path, findings in wanted.items()}
    stems = {path: job_sets_of(findings) for path, findings in wanted.items()}
    have: Counter[tuple[str, str]] = Counter()
    patience = MORE_COMMITS
    for of_commit in commits:
        sha, is_stored = of_commit[0].sha, search.has_stored(of_commit)
        enough = dict.fromkeys(wanted, most) if is_stored else needed
        lacking = {(path, stem) for path in wanted for stem in stems[path] if have[path, stem] < enough[path]}
        if not lacking or patience < 0:
            break
        feeds = (feed for feed in search.feeds(of_commit) if feed.baseline in wanted)
        paths = {f.baseline for f in feeds if f.baseline not in found or (f.baseline, f.set_stem) in lacking}
        for path, results in search.results(of_commit, paths).items():
            keys = {finding.key for finding in wanted[path]}
            behind = search.behind(sha)
            if behind >= 0 and not all(have[path, r.feed.set_stem] for r in results):
                own = project.compute(trunk_baseline, results, snapshot(project, sha))
                if own is None:
                    continue
                baselines[path] = own
            for result in project.compute(trunk_results, sha, behind, baselines[path], results, keys):
                feed = result.shard.feed
                if feed.set_stem in stems[path] or not is_extra(project.config, feed):
                    found[path].append(result)
                    have[path, feed.set_stem] += has_values(result, wanted[path])
        patience -= len(found) == len(wanted)
        if all(have[path, stem] >= most for path in wanted for stem in stems[path]):
            break
    return dict(found)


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
                yield from ((run.workflow, p) for p in results if any(r.cause for r in results[p]))
                break
            # A run that went well without a benchmark, as for a change to the docs, tells nothing.
            if any(other.conclusion in BROKEN for other in finished):
                yield run.workflow, ""
                break


def _of_stopped_jobs(
    searches: TrunkSearches, results: Mapping[str, Found], gaps: Iterable[Gap]
) -> Iterator[Result]:
    """What trunk has for each file that was not reached here, in the runs that may excuse the stop."""
    stops = {(g.job.run, g.cause.detail, g.baseline): None for g in gaps if g.cause.why is Why.NOT_REACHED}
    for run, stopped_at, path in stops:
        search = searches.under(run) if run else None
        if search and (found := results.get(stopped_at, {}).get(search.sha)):
            nearest = (each.shard.job.run for each in found if each.sha == found[0].sha)
            yield from search.results(dict.fromkeys(filter(None, nearest)), [path]).get(path, ())
