"""Starts the repeats that a review needs, and ends those that it no longer does."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

from bot.core.ci.tested import Unproven
from bot.core.events import RunMoved
from bot.core.repeats.known import with_lost_artifacts
from bot.core.repeats.ledger import Ledger, asked, next_attempt, this_attempt
from bot.core.repeats.needs import requests_for
from bot.core.repeats.plan import (
    Plan,
    Repeat,
    RunState,
    Start,
    Status,
    has_moved,
    plan_repeats,
    run_to_repeat,
)
from bot.core.repeats.requests import Need, Request
from bot.core.review.reruns import jobs_to_repeat
from bot.core.review.review import Review
from bot.flows.context import Project
from bot.flows.repeats import ledger, past_commits
from bot.flows.repeats.states import states_of, with_rivals
from bot.flows.results.collect import jobs_of
from bot.github import runs
from bot.github.errors import Refused, Unavailable
from bot.github.login import JOB_USER
from bot.store.inbox import Arrival

# Time for this report to be written, and so to note which runs it waits for.
REPORT_SECONDS = 10


class Repeater:
    """The repeats of one review. It sends no request for a review that has nothing to repeat."""

    def __init__(self, project: Project, review: Review, asked_at: datetime | None = None) -> None:
        """`asked_at` is the time of the `rerun` command that is being answered, if one is."""
        self.project, self.review, self._asked_at = project, review, asked_at
        self._ledger: Ledger | None = None
        self._dispatches: dict[tuple[int, str], list[Repeat]] = defaultdict(list)  # By workflow and commit.
        results = review.judgement.results if project.config.repeat.times else ()
        self.plan = replace(
            self._make_plan(),
            hears_own=project.user != JOB_USER,
            # The bot's workflow starts no job for a run of trunk.
            hears_trunk=project.install.can_wait,
            lost_artifacts=with_lost_artifacts(results),
        )

    @property
    def ledger(self) -> Ledger:
        if self._ledger is None:
            self._ledger = ledger.read(self.project)
        return self._ledger

    def _requests(self) -> list[Request]:
        project, review, is_on = self.project, self.review, self.project.config.repeat.times > 0
        requests = [r for r in project.compute(requests_for, review) if is_on or r.why is not Need.BASE]
        if not project.install.can_wait and any(request.why is Need.BASE for request in requests):
            # Nothing would start the repeats when trunk's run has ended, so they do not wait for it.
            alone = replace(review, trunk=replace(review.trunk, runs_of_bases=()))
            requests += [r for r in project.compute(requests_for, alone) if r.why is not Need.BASE]
        on_demand = jobs_to_repeat(review.judgement)
        requests += [Request(job, Need.ASKED) for jobs in on_demand.values() for job in jobs]
        # A re-run tests the same merge again, which proves nothing once the base has been changed.
        outdated = {run for run, tested in review.code.items() if tested.unproven is Unproven.FORMER_BASE}
        return [request for request in requests if request.job.run not in outdated]

    def _make_plan(self) -> Plan:
        project, review, settings = self.project, self.review, self.project.config.repeat
        requests = self._requests()
        states = states_of(project, review, requests)
        self._store_unheard_runs(requests, states)
        # While only first attempts are going nothing can start, so the ledger is not read.
        has_ended = any(state.run.conclusion or state.run.attempt > 1 for state in states.values())
        known = self.ledger if has_ended else Ledger()
        asked_at = self._asked_at or known.asked_at(review.runs)
        plan, checked = plan_repeats(requests, states, settings, known, asked_at), set[int]()
        # Rivals cost requests, so they are read only for the runs that would start.
        while unchecked := {start.run.id for start in plan.starts} - checked:
            states |= {number: with_rivals(project, states[number]) for number in unchecked}
            checked |= unchecked
            plan = plan_repeats(requests, states, settings, known, asked_at)
        lacking = (
            r for r in plan.repeats if r.is_of_trunk and r.status in (Status.NO_RUN, Status.WOULD_CANCEL)
        )
        return plan.changed(map(self._by_dispatch, lacking)) if settings.at_commit else plan

    def _store_unheard_runs(self, requests: Sequence[Request], states: Mapping[int, RunState]) -> None:
        """Queues the end of each trunk run that the review has not seen, in case its webhook was lost."""
        seen = (run for request in requests if request.why is Need.BASE and (run := run_to_repeat(request)))
        for then in seen if self.project.install.remembers else ():
            now = states[then.id].run if then.id in states else then
            if now.conclusion and has_moved(now, then):
                event = RunMoved(
                    repo=self.project.repo.address, run_id=now.id, sha=now.sha, workflow=now.workflow, run=now
                )
                self.project.store.inbox.add(
                    [Arrival(f"end of {now.id}/{now.attempt}", event, REPORT_SECONDS)]
                )

    def _by_dispatch(self, repeat: Repeat) -> Repeat:
        """Plans a new run of trunk's commit. It gets one, and further needs repeat that run."""
        run = repeat.job.run
        assert run is not None
        project, sha = self.project, repeat.commit
        earlier = [each for each in past_commits.dispatched(project, run.workflow_id) if each.sha == sha]
        # The review's listing of trunk's runs is cached, and may be older than the commit's own run.
        own = runs.latest(project.repo, run.workflow_id, 10, head_sha=sha, branch=project.default_branch)
        if not all(each.conclusion for each in (*earlier, *(r for r in own if r.event == "push"))):
            return replace(repeat, status=Status.RUNNING)
        if earlier:
            return repeat
        self._dispatches[run.workflow_id, repeat.commit].append(repeat)
        return replace(repeat, status=Status.WAITING)

    def start(self) -> None:
        """Starts what the plan says, and brings `plan` and `review` up to date."""
        for start in self.plan.starts:
            self._try(start.repeats, partial(self._rerun, start))
        for repeats in self._dispatches.values():
            self._try(repeats, partial(self._dispatch, repeats[0]))

    def _try(self, repeats: Sequence[Repeat], start: Callable[[], Status]) -> None:
        detail, permission = "", None
        try:
            status = start()
        except ledger.BudgetSpent:
            status = Status.BUDGET_SPENT
        except Refused as error:
            status, detail, permission = Status.REFUSED, error.reason, error.permission
        except Unavailable as error:
            if not self.project.is_last_try:
                raise
            status, detail = Status.REFUSED, str(error)  # The report matters more.
        self.plan = self.plan.changed(
            replace(repeat, status=status, detail=detail, permission=permission) for repeat in repeats
        )

    def _dispatch(self, repeat: Repeat) -> Status:
        run = repeat.job.run
        assert run is not None
        jobs = sum(job.conclusion != "skipped" for job in jobs_of(self.project, run))
        # A run that broke early has few jobs, but the new one may get as far as this pull request's.
        jobs = max(jobs, sum(job.workflow == run.workflow for job in self.review.jobs))
        return past_commits.run_at(self.project, self.ledger, run, repeat.commit, jobs=jobs)

    def _rerun(self, start: Start) -> Status:
        project, run = self.project, start.run
        with (
            ledger.paid(project, self.ledger, next_attempt(run), start.cost) if start.cost else nullcontext()
        ):
            if not self._send(start):
                return Status.WAITING
        again = replace(run, attempt=run.attempt + 1, conclusion=None, restarted_by=project.user)
        listed = {sha: [again if r == run else r for r in each] for sha, each in self.review.runs.items()}
        self.review = replace(self.review, runs=listed)
        return Status.RUNNING

    def _send(self, start: Start) -> bool:
        """Returns False if someone has started the run again since it was read."""

        def was_restarted() -> bool:
            now = runs.get(self.project.repo, start.run.id)
            return now is not None and has_moved(now, start.run)

        # GitHub refuses an earlier attempt's job, but takes "all failed jobs" at any time.
        if start.job is None and was_restarted():
            return False
        try:
            if start.job:
                runs.rerun_job(self.project.repo, start.job)
            else:
                runs.rerun_failed_jobs(self.project.repo, start.run)
        except Refused:
            if was_restarted():
                return False
            raise
        return True

    def remember_ask(self) -> None:
        """Notes the `rerun` command in the ledger if some of its jobs must wait for a later look."""
        starting = {repeat.job for start in self.plan.starts for repeat in start.repeats}
        waiting = [r for r in self.plan.repeats if r.is_asked and r.status is Status.WAITING]
        if self._asked_at and any(repeat.job not in starting for repeat in waiting):
            subject = asked(self.review.head, self._asked_at)
            if not self.ledger.find(subject):
                ledger.add(self.project, self.ledger, subject)

    def end_needless(self) -> None:
        """Cancels the unasked repeats of earlier commits that nothing needs now, as after an update.

        Those of the head go on, since a cancelled job would leave a red mark on it.
        """
        if self.review.judgement.blocks:
            return  # They may be needed again once that is mended, and a cancelled run is not repeated.
        needed = {repeat.job.run.id for repeat in self.plan.repeats if repeat.job.run}
        earlier = (run for sha, each in self.review.runs.items() if sha != self.review.head for run in each)
        for run in earlier:
            is_open = run.conclusion is None and run.restarted_by == self.project.user
            if is_open and run.id not in needed and self.ledger.find(this_attempt(run)):
                with suppress(Refused):  # It has just ended.
                    runs.cancel(self.project.repo, run)
