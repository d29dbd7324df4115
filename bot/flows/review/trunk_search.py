"""Finds trunk's runs around the commit that CI built on, and reads their jobs and results."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice

from bot.core.ci.evidence import newest_results
from bot.core.ci.results import Result
from bot.core.ci.runs import Run
from bot.core.config.feeds import Feed
from bot.core.review.on_trunk import EVIDENCE_LASTS, MAX_FETCHED_RUNS
from bot.flows.context import Project
from bot.flows.repeats import past_commits
from bot.flows.results.collect import jobs_of
from bot.flows.review.ancestry import Ancestry
from bot.flows.review.tested import tested_by
from bot.flows.trunk import history
from bot.flows.trunk.own_runs import trunk_runs
from bot.github import commits, runs
from bot.store.history import StoredRun

MAX_ANCESTOR_PAGES = 10
MAX_LISTED_RUNS = 200

CommitRuns = Sequence[Run]  # One workflow's finished runs of one commit, newest first.


@dataclass(eq=False)
class TrunkSearch:
    """Searches trunk's runs before and after one commit."""

    project: Project
    branch: str
    sha: str
    until: datetime  # When the pull request's run began.
    stored: dict[int, StoredRun] = field(default_factory=dict)
    _distances: dict[str, int] = field(default_factory=dict)
    _dispatched: dict[int, list[Run]] = field(default_factory=dict)

    def add_dispatched(self, workflow: int) -> None:
        """Makes the search see runs that were dispatched for past commits. A server has stored those."""
        if not self.project.install.remembers and self.branch == self.project.default_branch:
            self._dispatched[workflow] = past_commits.dispatched(self.project, workflow)

    def nearest(self, workflows: Collection[int], only: str = "") -> Iterator[CommitRuns]:
        """Runs at and before the commit, nearest first.

        These are the runs of `workflows` and all stored runs. `only` limits them to one workflow's name.
        """
        found = (each for each in self._at_ancestors(workflows) if only in ("", each[0].workflow))
        return self._within_download_limit(found)

    def later(self, workflow: Run) -> Iterator[CommitRuns]:
        """The runs of the next few commits, for the workflow that this run belongs to."""
        found = islice(self._after(workflow), MAX_FETCHED_RUNS)
        return self._within_download_limit(each for each in found if self._follows(each[0]))

    def awaited(self, workflow: int, evidence: Collection[str | None]) -> set[str]:
        """The commits to wait for: this one, and running ancestors that are nearer than `evidence`."""
        ancestors = [sha for sha, _ in self._ancestors(1)]
        reach = max(ancestors.index(sha) if sha in ancestors else len(ancestors) for sha in evidence)
        running = {run.sha for run in self._listed(workflow) if not run.conclusion}
        return {self.sha} | running.intersection(ancestors[:reach])

    def behind(self, sha: str) -> int:
        """How many commits before this one a commit from `nearest` is. It is -1 for one from `later`."""
        return self._distances.get(sha, -1)

    def runs_of_base(self, workflow: int) -> list[Run]:
        """The workflow's runs of this very commit, each as it was last seen."""
        known = [*self._listed(workflow), *(record.run for record in self.stored.values())]
        own = (
            run for run in known if (run.sha, run.workflow_id) == (self.sha, workflow) and not run.never_ran
        )
        return list({run.id: run for run in sorted(own, key=lambda run: run.seen)}.values())

    def has_stored(self, of_commit: Iterable[Run]) -> bool:
        """Whether the runs' results need no download."""
        return all(map(self._is_stored, of_commit))

    def benchmark_jobs(self, of_commit: Iterable[Run]) -> set[str]:
        """The names of the runs' benchmark jobs. This downloads nothing."""
        names = set()
        for run in of_commit:
            if self._is_stored(run):
                names |= {source.job for source, _ in self.stored[run.id].actuals}
            else:
                names |= {job.name for job in jobs_of(self.project, run) if job.conclusion != "skipped"}
        return {name for name in names if self.project.feeds(name)}

    def feeds(self, of_commit: Iterable[Run]) -> list[Feed]:
        """What those jobs feed."""
        return [feed for name in self.benchmark_jobs(of_commit) for feed in self.project.feeds(name)]

    def results(self, of_commit: Iterable[Run], paths: Collection[str]) -> dict[str, Sequence[Result]]:
        """The results that count for these baselines. Only runs that feed one of them are downloaded."""
        feeding = (run for run in of_commit if any(feed.baseline in paths for feed in self.feeds([run])))
        records = list(filter(None, map(self._record, feeding)))
        attempts: dict[str, list[Sequence[Result]]] = defaultdict(list)
        for each in reversed(history.executions_of(self.project, records, paths.__contains__)):
            for path, results in each.results.items():
                attempts[path].append(results)
        return {path: newest_results(newest_first) for path, newest_first in attempts.items()}

    @property
    def _date(self) -> datetime:
        return self._ancestors(1)[0][1]

    def _cached(self, key: Hashable, ask: Callable[[], list[Run]]) -> list[Run]:
        """A listing of runs. The default branch's later runs are stored as they end, so its listing lasts."""
        lasts = self.branch == self.project.default_branch
        return (self.project.remember if lasts else self.project.lately)((key, self.branch, self.sha), ask)

    def _ancestors(self, page: int) -> list[tuple[str, datetime]]:
        def ask() -> list[tuple[str, datetime]]:
            return [
                (commit.sha, commit.date) for commit in commits.history(self.project.repo, self.sha, page)
            ]

        return self.project.remember(("ancestors", self.sha, page), ask)

    def _listed(self, workflow: int) -> list[Run]:
        repo, date = self.project.repo, self._date

        def ask() -> list[Run]:
            # On a busy trunk the runs of later commits would crowd out the ones that matter.
            end = date + timedelta(days=1)
            span = runs.between(date - EVIDENCE_LASTS, end)
            found = runs.latest(repo, workflow, MAX_LISTED_RUNS, branch=self.branch, created=span)
            if self.until > end:
                found += runs.latest(repo, workflow, 10, branch=self.branch, head_sha=self.sha)
            return trunk_runs(self.project, found, self.branch)

        listed = self._cached(("trunk runs", workflow), ask)
        return [*listed, *self._dispatched.get(workflow, ())]

    def _at_ancestors(self, workflows: Collection[int]) -> Iterator[CommitRuns]:
        project, oldest = self.project, self._date - EVIDENCE_LASTS
        listed = [run for workflow in workflows for run in self._listed(workflow)]
        for page in range(1, MAX_ANCESTOR_PAGES + 1):
            ancestors = self._ancestors(page)
            distance = {sha: index for index, (sha, _) in enumerate(ancestors, (page - 1) * commits.PAGE)}
            self._distances |= distance
            stored = self._keep(project.store.history.at_commits(project.repo.key, self.branch, distance))
            known = [run for run in (*stored, *listed) if run.sha in distance and run.created_at >= oldest]
            yield from sorted(self._by_commit(known), key=lambda each: distance[each[0].sha])
            if len(ancestors) < commits.PAGE or ancestors[-1][1] < oldest:
                return

    def _after(self, workflow: Run) -> Iterator[CommitRuns]:
        """Runs of later commits, oldest first. Known runs come before a listing of the next week."""
        project, number, date = self.project, workflow.workflow_id, self._date
        seen = {sha for sha, _ in self._ancestors(1)}

        def unseen(known: Iterable[Run]) -> list[CommitRuns]:
            found = self._by_commit(run for run in known if run.sha not in seen and run.created_at >= date)
            seen.update(each[0].sha for each in found)
            return found[::-1]

        def ask() -> list[Run]:
            span = runs.between(date, date + EVIDENCE_LASTS)
            found = runs.latest(project.repo, number, MAX_LISTED_RUNS, branch=self.branch, created=span)
            return trunk_runs(project, found, self.branch)

        records = project.store.history.since(
            project.repo.key, self.branch, workflow.workflow, date, 2 * MAX_FETCHED_RUNS
        )
        yield from unseen([*self._keep(records), *self._listed(number)])
        yield from unseen(self._cached(("later trunk runs", number), ask))

    def _follows(self, run: Run) -> bool:
        """Whether the run's commit is on trunk and descends from this one. A date cannot show that."""

        def ask() -> bool:
            compared = commits.compare(self.project.repo, run.sha, self.sha)
            holds_it = compared is not None and compared.ahead_by == 0
            return holds_it and (
                run.id in self.stored or history.is_trunk_run(self.project, run, self.branch)
            )

        return self.project.remember(("follows", self.sha, run.sha), ask)

    def _keep(self, records: Sequence[StoredRun]) -> list[Run]:
        self.stored |= {record.run.id: record for record in records}
        return [record.run for record in records]

    def _by_commit(self, known: Iterable[Run]) -> list[CommitRuns]:
        """The finished runs of watched workflows, each in its last ended attempt, newest first."""
        ran = (run.as_last_ended for run in known if not run.never_ran)
        finished = [run for run in ran if run.conclusion]
        last_attempts = {run.id: run for run in sorted(finished, key=lambda run: run.attempt)}
        groups: dict[tuple[str, str], list[Run]] = defaultdict(list)
        for run in sorted(last_attempts.values(), key=lambda run: (run.created_at, run.id), reverse=True):
            if self.project.config.watches(run.workflow):
                groups[run.sha, run.workflow].append(run)
        return list(groups.values())

    def _within_download_limit(self, found: Iterable[CommitRuns]) -> Iterator[CommitRuns]:
        """Limits the downloads: yields all stored runs, but only the first few others of each workflow."""
        fetched: Counter[str] = Counter()
        for of_commit in found:
            reachable = []
            for run in of_commit:
                fetched[run.workflow] += not self._is_stored(run)
                if self._is_stored(run) or fetched[run.workflow] <= MAX_FETCHED_RUNS:
                    reachable.append(run)
            if reachable:
                yield reachable

    def _is_stored(self, run: Run) -> bool:
        return history.is_current(self.project, self.stored.get(run.id), run)

    def _record(self, run: Run) -> StoredRun | None:
        if self._is_stored(run):
            return self.stored[run.id]
        if date := dict(self._ancestors(1)).get(run.sha):
            history.note_date(self.project, run.sha, date)
        record = history.record(self.project, run, self.stored.get(run.id))
        self._keep([record] if record else [])
        return record


@dataclass
class TrunkSearches:
    """One search for each commit of trunk that a pull request's runs were built on."""

    project: Project
    ancestry: Ancestry
    _by_sha: dict[str, TrunkSearch] = field(default_factory=dict)

    @property
    def is_asked(self) -> bool:
        """A commit of trunk itself has nobody else to blame."""
        return self.ancestry.is_fork_point_known and not self.ancestry.is_on_trunk

    def under(self, run: Run) -> TrunkSearch | None:
        """Trunk at the commit that this run was built on. None if that commit is unknown."""
        sha = tested_by(self.project, self.ancestry, run).trunk if self.is_asked else None
        return None if sha is None else self._at(sha, run.created_at)

    def at_newest_base(self, tests: Iterable[Run]) -> TrunkSearch:
        """Trunk under the newest of these runs, or else at the fork point."""
        known = filter(None, map(self.under, sorted(tests, key=lambda run: run.id, reverse=True)))
        return next(known, None) or self._at(self.ancestry.fork_point.sha, self.ancestry.commits[0].date)

    def _at(self, sha: str, until: datetime) -> TrunkSearch:
        search = self._by_sha.setdefault(sha, TrunkSearch(self.project, self.ancestry.trunk, sha, until))
        search.until = max(search.until, until)
        return search
