"""What trunk looked like where a pull request was built: its nearest runs, and their results."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from itertools import islice

from bot.core.ci.evidence import WorkflowState
from bot.core.ci.results import Result
from bot.core.ci.runs import BROKEN, Run
from bot.core.review.on_trunk import BaselineEvidence, TrunkEvidence
from bot.core.verdicts.judge_commit import Judgement
from bot.flows.context import Project
from bot.flows.results.collect import jobs_of
from bot.flows.review.ancestry import Ancestry, built_on
from bot.flows.snapshots import snapshot
from bot.flows.trunk import history
from bot.github import commits, runs
from bot.store.history import StoredRun

WEEK = timedelta(days=7)
MAX_ANCESTOR_PAGES = 10
MAX_LISTED_RUNS = 200
# Of each workflow, how many runs that were never stored one report may read.
MAX_FETCHED_RUNS = 5
RUNS_FOR_STARTERS = 3


@dataclass
class TrunkSearch:
    """Trunk at and before one commit."""

    project: Project
    branch: str
    sha: str
    until: datetime  # When the pull request's run began.
    stored: dict[int, StoredRun] = field(default_factory=dict)

    def _ancestors(self, page: int) -> list[tuple[str, datetime]]:
        return self.project.remember(
            ("ancestors", self.sha, page),
            lambda: [
                (commit.sha, commit.date) for commit in commits.history(self.project.repo, self.sha, page)
            ],
        )

    def _listed(self, workflow: int) -> list[Run]:
        repo, date = self.project.repo, self._ancestors(1)[0][1]

        def ask() -> list[Run]:
            # On a busy trunk the runs of later commits would crowd out the ones that matter.
            end = date + timedelta(days=1)
            span = runs.between(date - WEEK, end)
            found = runs.latest(repo, workflow, MAX_LISTED_RUNS, branch=self.branch, created=span)
            if self.until > end:
                found += runs.latest(repo, workflow, 10, branch=self.branch, head_sha=self.sha)
            return [run for run in found if run.is_on(repo.name, self.branch)]

        # The default branch's runs announce their end. Elsewhere a listing that waits for one is asked again.
        hears = self.branch == self.project.default_branch
        key = ("trunk runs", self.branch, self.sha, workflow)
        return self.project.remember(key, ask, lambda found: hears or all(run.conclusion for run in found))

    def nearest(self, workflows: Collection[int]) -> Iterator[Run]:
        """Finished runs, nearest first: these workflows' from GitHub, and any workflow's from the store."""
        project, oldest = self.project, self._ancestors(1)[0][1] - WEEK
        listed = [run for workflow in workflows for run in self._listed(workflow)]
        for page in range(1, MAX_ANCESTOR_PAGES + 1):
            ancestors = self._ancestors(page)
            distance = {sha: index for index, (sha, _) in enumerate(ancestors)}
            records = project.store.history.at_commits(project.repo.key, self.branch, distance)
            self.stored |= {record.run.id: record for record in records}
            known = [*(record.run for record in records), *(run for run in listed if run.sha in distance)]
            finished = [r for r in known if r.conclusion and not r.never_ran]
            newest = {run.id: run for run in sorted(finished, key=lambda run: run.attempt)}.values()
            usable = [r for r in newest if r.created_at >= oldest and project.config.watches(r.workflow)]
            yield from sorted(usable, key=lambda run: (distance[run.sha], -run.created_at.timestamp()))
            if len(ancestors) < commits.PAGE or ancestors[-1][1] < oldest:
                return

    def awaited(self, workflow: int, evidence: Collection[str | None]) -> set[str]:
        """The commits whose runs may yet bring nearer evidence than that of these commits."""
        ancestors = [sha for sha, _ in self._ancestors(1)]
        reach = max(ancestors.index(sha) if sha in ancestors else len(ancestors) for sha in evidence)
        going = {run.sha for run in self._listed(workflow) if not run.conclusion}
        return {self.sha} | going.intersection(ancestors[:reach])

    def is_stored(self, run: Run) -> bool:
        return history.is_current(self.project, self.stored.get(run.id), run)

    def within_reach(self, runs: Iterable[Run]) -> Iterator[Run]:
        """Those that are stored, and the first few others of each workflow."""
        fetched: Counter[str] = Counter()
        for run in runs:
            fetched[run.workflow] += not self.is_stored(run)
            if self.is_stored(run) or fetched[run.workflow] <= MAX_FETCHED_RUNS:
                yield run

    def baselines(self, run: Run) -> frozenset[str]:
        """What the run feeds. Its jobs' names tell, so this downloads nothing."""
        if self.is_stored(run):
            return frozenset(history.parts_of(self.project, self.stored[run.id]))
        return baselines_fed(self.project, run)

    def results(self, run: Run, paths: Collection[str]) -> Mapping[str, Sequence[Result]]:
        if not self.is_stored(run):
            record = history.record(self.project, run, self.stored.get(run.id))
            if record is None:
                return {}
            self.stored[run.id] = record
        return history.results_of(self.project, [self.stored[run.id]], paths.__contains__)[0].results


def baselines_fed(project: Project, run: Run) -> frozenset[str]:
    jobs = (job for job in jobs_of(project, run) if job.conclusion != "skipped")
    return frozenset(
        feed.baseline for job in jobs for feed in project.feeds(job.name) if not feed.misdirected
    )


def search_under(project: Project, ancestry: Ancestry, state: WorkflowState) -> TrunkSearch:
    """Trunk at the commit that this workflow's run was built on."""
    run = state.run
    past = TrunkSearch(project, ancestry.trunk, built_on(project, ancestry, run), run.created_at)
    if not (state.running or ancestry.is_on_trunk):
        next(_own_runs(past, run), None)  # Every report on an ended run needs these listings.
    return past


def trunk_evidence(pasts: Sequence[tuple[WorkflowState, TrunkSearch]], judgement: Judgement) -> TrunkEvidence:
    evidence: dict[str, BaselineEvidence] = {}
    fed: dict[str, frozenset[str]] = {}
    gaps: set[tuple[str, str]] = set()
    awaited: set[str] = set()
    for state, past in pasts:
        run = state.run
        if not state.running and (covered := _coverage(past, state)) is not None:
            fed[run.workflow] = covered
        if lost := {gap.baseline for gap in judgement.gaps if gap.job.workflow == run.workflow}:
            gaps |= {(run.workflow, path) for path in _gaps(past, run, lost)}
        changed = {
            finding.baseline
            for finding in judgement.findings
            if finding.changed and any(r.result.job.workflow == run.workflow for r in finding.readings)
        }
        for path, found in _evidence(past, run, changed).items():
            evidence[path] = evidence[path].joined(found) if path in evidence else found
        if sources := {evidence[path].sha if path in evidence else None for path in changed}:
            awaited |= past.awaited(run.workflow_id, sources)
    return TrunkEvidence(evidence, fed, frozenset(gaps), frozenset(awaited))


def _own_runs(past: TrunkSearch, run: Run) -> Iterator[Run]:
    """One that went well without a benchmark, as for a change to the docs, tells nothing."""
    same = (
        r
        for r in past.nearest([run.workflow_id])
        if r.workflow == run.workflow and r.conclusion != "cancelled"
    )
    return (other for other in past.within_reach(same) if past.baselines(other) or other.conclusion in BROKEN)


def _coverage(past: TrunkSearch, state: WorkflowState) -> frozenset[str] | None:
    """The baselines that the workflow feeds on trunk. A broken run there may have missed some."""
    covered = None
    for run in _own_runs(past, state.run):
        covered = (covered or frozenset()) | past.baselines(run)
        if run.conclusion not in BROKEN or state.failed_before_benchmarks or not state.went_wrong:
            break
    return covered


def _gaps(past: TrunkSearch, run: Run, paths: Collection[str]) -> set[str]:
    nearest = next(_own_runs(past, run), None)
    results = past.results(nearest, paths) if nearest else {}
    return {path for path, of_path in results.items() if any(result.actual.cause for result in of_path)}


def _evidence(past: TrunkSearch, own: Run, paths: Collection[str]) -> dict[str, BaselineEvidence]:
    found = _search(past, [own.workflow_id], paths, own.workflow) if paths else {}
    if lacking := set(paths) - found.keys():
        # Pull requests and trunk may be tested by different workflows.
        found |= _search(past, history.watched_workflows(past.project).keys(), lacking)
    return found


def _search(
    past: TrunkSearch, workflows: Collection[int], paths: Collection[str], only: str = ""
) -> dict[str, BaselineEvidence]:
    found: dict[str, BaselineEvidence] = {}
    for run in past.within_reach(r for r in past.nearest(workflows) if only in ("", r.workflow)):
        wanted = past.baselines(run) & (set(paths) - found.keys())
        for path, results in past.results(run, wanted).items() if wanted else ():
            if not any(result.actual.cause for result in results):
                found[path] = BaselineEvidence(run.sha, snapshot(past.project, run.sha), results)
        if len(found) == len(paths):
            break
    return found


def starters(project: Project, branch: str, paths: Collection[str]) -> dict[str, str]:
    """For each of these baselines that it can, the `run` name of a workflow that feeds it on trunk."""
    found: dict[str, str] = {}
    for name in project.config.run if paths else ():
        for path in project.remember(
            ("feeds", name, project.settings_digest), partial(_fed_by, project, branch, name)
        ):
            found.setdefault(path, name)
    return {path: name for path, name in found.items() if path in paths}


def _fed_by(project: Project, branch: str, workflow: str) -> frozenset[str]:
    records = project.store.history.newest(project.repo.key, branch, workflow, RUNS_FOR_STARTERS)
    if stored := frozenset(path for record in records for path in history.parts_of(project, record)):
        return stored
    numbers = [number for number, name in history.watched_workflows(project).items() if name == workflow]
    listed = (r for n in numbers for r in runs.latest(project.repo, n, 10, branch=branch, status="completed"))
    on_trunk = islice((run for run in listed if run.is_on(project.repo.name, branch)), RUNS_FOR_STARTERS)
    return next(filter(None, (baselines_fed(project, run) for run in on_trunk)), frozenset())
