"""Which of the requested jobs start now, which wait, and which cannot be started and why."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, auto

from bot.core.ci.runs import BROKEN, Job, Run
from bot.core.config.project import RepeatSettings
from bot.core.repeats.ledger import Ledger, next_attempt
from bot.core.repeats.requests import Need, Request
from bot.core.verdicts.findings import Finding


class Status(Enum):
    RUNNING = auto()
    WAITING = auto()  # For a run to end: GitHub takes one re-run at a time.
    OFF = auto()
    TIMES_USED = auto()
    BUDGET_SPENT = auto()
    CANCELLED = auto()  # Someone stopped the run, so the bot does not start it unasked.
    NEEDS_APPROVAL = auto()  # A re-run would release it without one.
    WOULD_CANCEL = auto()  # Another run may be in its concurrency group.
    DEPLOYS = auto()  # It could deploy an old commit of trunk.
    NO_RUN = auto()
    NO_TITLE = auto()  # The run's title would not show which commit an input made it test.
    REFUSED = auto()


@dataclass(frozen=True)
class Repeat:
    """One job that is to be measured again, and how far that has come."""

    job: Job
    requests: tuple[Request, ...]
    status: Status = Status.WAITING
    is_asked: bool = False  # By `rerun`. No limit applies.
    detail: str = ""  # GitHub's reason, for REFUSED.
    permission: str | None = None  # The one that the bot lacks, for REFUSED.

    @property
    def needs(self) -> list[Need]:
        return list(dict.fromkeys(request.why for request in self.requests))

    @property
    def findings(self) -> list[Finding]:
        return list({finding.cell: finding for each in self.requests for finding in each.findings}.values())

    @property
    def commit(self) -> str:
        """The commit that it measures."""
        return self.requests[0].commit or (self.job.run.sha if self.job.run else "")

    @property
    def is_of_trunk(self) -> bool:
        return Need.BASE in self.needs

    @property
    def is_first_run(self) -> bool:
        """Whether it only waits for a run that trunk started by itself."""
        return self.is_of_trunk and self.job.conclusion is None

    @property
    def is_coming(self) -> bool:
        return self.status in (Status.RUNNING, Status.WAITING)


@dataclass(frozen=True)
class RunState:
    """A run as GitHub shows it now."""

    run: Run
    jobs: Sequence[Job] = ()  # Only once it has ended.
    rivals: Sequence[Run] = ()  # Unfinished runs that starting it could cancel.
    deploys: bool = False


@dataclass(frozen=True)
class Start:
    """One request to GitHub."""

    run: Run
    job: Job | None  # None for all failed jobs.
    repeats: tuple[Repeat, ...]
    cost: int  # In jobs that count toward `repeat.daily`.


@dataclass(frozen=True)
class Plan:
    repeats: Sequence[Repeat] = ()
    starts: Sequence[Start] = ()
    is_on: bool = False  # Whether the config lets the bot start jobs unasked.
    # Whether an event is sure to reach the bot when a repeat ends: of these runs, and of trunk's.
    hears_own: bool = False
    hears_trunk: bool = False
    lost_artifacts: Sequence[Job] = ()  # As in `with_lost_artifacts`.

    @property
    def coming(self) -> list[Repeat]:
        return [repeat for repeat in self.repeats if repeat.is_coming]

    def is_heard(self, repeat: Repeat) -> bool:
        return self.hears_trunk if repeat.is_of_trunk else self.hears_own

    def changed(self, new: Iterable[Repeat]) -> "Plan":
        """The plan with these in place of the repeats for the same jobs."""
        by_job = {_key(repeat.requests[0]): repeat for repeat in new}
        return replace(self, repeats=[by_job.get(_key(each.requests[0]), each) for each in self.repeats])


NO_REPEATS = Plan()


def _key(request: Request) -> tuple[Job, str]:
    return request.job, request.commit


def run_to_repeat(request: Request) -> Run | None:
    """None if the commit to measure has no run."""
    run = request.job.run
    return run if run and request.commit in ("", run.sha) else None


def plan_repeats(
    requests: Iterable[Request],
    states: Mapping[int, RunState],
    settings: RepeatSettings,
    ledger: Ledger,
    asked_at: datetime | None = None,
) -> Plan:
    """`requests` has the most useful first. `states` is by run. `asked_at` is when `rerun` was last given."""
    by_job: dict[tuple[Job, str], list[Request]] = defaultdict(list)
    for request in requests:
        by_job[_key(request)].append(request)
    repeats, ready = [], defaultdict(list)
    for (job, _), own in by_job.items():
        repeat, run = Repeat(job, tuple(own)), run_to_repeat(own[0])
        if run is None or run.id not in states:
            if repeat.needs != [Need.ASKED]:
                repeats.append(replace(repeat, status=Status.NO_RUN if settings.times else Status.OFF))
            continue
        state = states[run.id]
        repeat = replace(repeat, is_asked=not repeat.is_of_trunk and _is_asked(job, state, asked_at))
        status = _obstacle(repeat, state, settings)
        if repeat.needs == [Need.ASKED] and not repeat.is_asked:
            continue
        repeats.append(replace(repeat, status=status or Status.WAITING))
        if status is None:
            ready[run.id].append(repeats[-1])

    plan, starts = Plan(repeats, is_on=settings.times > 0), list[Start]()
    for run_id, of_run in ready.items():
        state = states[run_id]
        # An entry that an earlier try left for this very start is not paid again.
        left = settings.daily - ledger.spent(next_attempt(state.run)) - sum(start.cost for start in starts)
        affordable = [repeat for repeat in of_run if _cost([repeat], state) <= max(left, 0)]
        plan = plan.changed(replace(r, status=Status.BUDGET_SPENT) for r in of_run if r not in affordable)
        if affordable:
            starts.append(_start(affordable, state, max(left, 0)))
    return replace(plan, starts=starts)


def _newest(job: Job, state: RunState) -> Job | None:
    """The job as the run lists it now. One from trunk's stored history is known only by its name."""
    named = [each for each in state.jobs if each.name == job.name]
    return next((each for each in named if each.id == job.id), named[0] if named else None)


def _is_asked(job: Job, state: RunState, asked_at: datetime | None) -> bool:
    """Whether a `rerun` covers the job, and has not started it yet."""
    if asked_at is None or state.run.created_at > asked_at:
        return False
    if not job.listed_id:
        return not restarted_since(state.run, asked_at)
    newest = _newest(job, state) or job
    return newest.attempt == 1 or (newest.started_at or asked_at) < asked_at


def restarted_since(run: Run, time: datetime) -> bool:
    """Whether a new attempt of the run has started at or after this time."""
    return run.attempt > 1 and run.started_at is not None and run.started_at >= time


def _times_repeated(job: Job, state: RunState) -> int:
    """In this run, and in the commit's other runs unless cancelled, as a newer run often does to them."""
    run = state.run
    here = (e for e in (_newest(job, state) or job).earlier if e.run and e.run.id == run.id)
    others = (e for e in job.earlier if e.run and e.run.sha == run.sha and e.run.id != run.id)
    return sum(each.conclusion != "skipped" for each in here) + sum(
        each.ran_to_its_end and each.attempt > each.first_attempt for each in others
    )


def has_moved(now: Run, then: Run) -> bool:
    """Whether the run has ended or started again since."""
    return (now.attempt, bool(now.conclusion)) > (then.attempt, bool(then.conclusion))


def _obstacle(repeat: Repeat, state: RunState, settings: RepeatSettings) -> Status | None:
    """Why the job does not start now, apart from the budget."""
    job, run = repeat.job, state.run
    if run.conclusion is None and job.repeated_at:
        return Status.RUNNING
    if not repeat.is_asked:
        if not settings.times:
            return Status.OFF
        if run.conclusion == "cancelled":
            return Status.CANCELLED
    if run.conclusion == "action_required":
        return Status.NEEDS_APPROVAL
    if repeat.is_of_trunk and job.run and (run.conclusion is None or has_moved(run, job.run)):
        return Status.WAITING  # Trunk has a measurement that the review has not seen yet.
    if not repeat.is_asked and _times_repeated(job, state) >= settings.times:
        return Status.TIMES_USED
    if run.conclusion is None:
        return Status.WAITING
    if not repeat.is_asked and _newest(job, state) is None:
        return Status.NO_RUN  # The run broke as a whole, and nothing tells how many jobs it would start.
    if repeat.is_of_trunk and state.deploys:
        return Status.DEPLOYS
    if state.rivals:
        # Only the end of a run on its own branch makes the bot look at a pull request again.
        are_own = all((each.head_repo, each.branch) == (run.head_repo, run.branch) for each in state.rivals)
        return Status.WAITING if are_own and not repeat.is_of_trunk else Status.WOULD_CANCEL
    return None


def _cost(repeats: Sequence[Repeat], state: RunState) -> int:
    """The jobs that count toward the budget. A failed job takes the skipped ones along, as a build does."""
    unasked = [_newest(repeat.job, state) or repeat.job for repeat in repeats if not repeat.is_asked]
    ends = [job.finished_at for job in unasked if job.conclusion in BROKEN and job.finished_at]
    skips = [job.started_at for job in state.jobs if job.conclusion == "skipped" and job.started_at]
    return len(unasked) + sum(any(end <= skip for end in ends) for skip in skips)


def _start(repeats: Sequence[Repeat], state: RunState, budget: int) -> Start:
    """As many of the jobs as one request can start: all of the run's failed jobs, or else one job."""
    if any(_newest(repeat.job, state) is None for repeat in repeats):
        return Start(state.run, None, tuple(repeats), _cost(repeats, state))  # The run itself is what broke.
    failed = {job.name for job in state.jobs if job.conclusion in BROKEN}
    together = tuple(repeat for repeat in repeats if repeat.job.name in failed)
    if len(together) > 1 and failed <= {r.job.name for r in together} and _cost(together, state) <= budget:
        return Start(state.run, None, together, _cost(together, state))
    # A job that keeps failing must not hold up the others.
    first = min(repeats, key=lambda repeat: (not repeat.is_asked, _times_repeated(repeat.job, state)))
    return Start(state.run, _newest(first.job, state), (first,), _cost([first], state))
