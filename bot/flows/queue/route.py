"""Finds what a run's event affects: pull requests, a merge group, or trunk's history."""

from collections.abc import Sequence

from bot.core.ci.merge_queue import group_of
from bot.core.ci.runs import Run, RunSeen
from bot.core.config.project import Config
from bot.core.events import Event, Look, RefreshAsked, RunMoved, SweepDue
from bot.flows.configs import concerns, read_config
from bot.flows.context import Context, Project
from bot.flows.repeats import past_commits
from bot.flows.review.stack import pulls_at
from bot.flows.trunk import bisections, history
from bot.github import pulls, runs
from bot.store.reports import ANY_TRUNK_RUN

PULL_NUMBERS = range(1, 2**31)  # A tag's name can contain any number, but the store's column is 32-bit.


def route(context: Context, event: RunMoved) -> Sequence[Event]:
    """Returns a `Look` for each report that the event may change. Also stores a finished trunk run."""
    setup = read_config(context)
    if setup is None and event.run and event.run.conclusion:
        # The push event that adds a config can be lost or late, so check again, at most once a minute.
        setup = read_config(context, context.store.clock() - 60)
    if not concerns(setup, event):
        return []
    config = setup if isinstance(setup, Config) else None
    numbers = set(context.store.reports.with_head(context.repo.key, event.sha))
    run = event.run
    if run is None and not numbers:
        run = context.remember(("run", event.run_id), lambda: runs.get(context.repo, event.run_id))
    if config and run and (past := past_commits.at_commit(context.under(config), run)):
        return _after_past_commit(context.under(config), event, past) if event.run else []
    if run and run.is_on(context.repo.name, context.default_branch):
        waiting = _record(context.under(config), run) if config and event.run else []
        # The default branch can also be a pull request's head, as when it is merged into `develop`.
        return [*looks_at(event, numbers), *_looks_after_trunk_run(event, sorted(set(waiting) - numbers))]
    if run and (group := group_of(context.repo.name, run)):
        # Nobody reads a group's check while it runs, so job events do not update it.
        looks = looks_at(event, {group.number}) if event.run else []
        return [look.model_copy(update={"group": group}) for look in looks]
    if run:
        numbers |= set(run.pulls) | _pulls_of(context, config, run, known=bool(numbers))
    # Any branch can be the base of pull requests, and those may be waiting for this run's results.
    has_ended = run and run.conclusion and run.is_on(context.repo.name, run.branch)
    waiting = context.store.reports.awaiting(context.repo.key, event.sha) if has_ended else []
    return [*looks_at(event, numbers), *_looks_after_trunk_run(event, sorted(set(waiting) - numbers))]


def looks_at(event: RunMoved, numbers: set[int]) -> list[Look]:
    """A look at each of these pull requests, prompted by the event's run."""
    seen = event.run.seen if event.run else RunSeen(event.run_id, event.sha)
    return [
        Look(repo=event.repo, number=n, run_sha=event.sha, runs=(seen,), can_wait=event.job is not None)
        for n in sorted(numbers)
    ]


def refreshes(context: Context, event: RefreshAsked) -> list[Look]:
    """A look that ignores cached data, for each pull request whose head is the event's commit."""
    numbers = {*event.numbers, *context.store.reports.with_head(context.repo.key, event.sha)}
    return [Look(repo=event.repo, number=number, afresh=True) for number in sorted(numbers)]


def _looks_after_trunk_run(event: RunMoved, numbers: list[int]) -> list[Look]:
    return [Look(repo=event.repo, number=number, can_wait=True) for number in numbers]


def _after_past_commit(project: Project, event: RunMoved, run: Run) -> list[Event]:
    """The looks that wait for this run of a past commit, and the sweep that takes a bisection further."""
    looks = _looks_after_trunk_run(event, _record(project, run))
    goes_on = run.conclusion and bisections.has_bisections(project)
    return [*looks, SweepDue(repo=event.repo)] if goes_on else list(looks)


def _pulls_of(context: Context, config: Config | None, run: Run, *, known: bool) -> set[int]:
    """The pull requests that the run may belong to.

    A wrong guess only costs requests, because a look reads the pull request's own runs.
    """
    repo = context.repo
    tagged = config.tagged_pull(run.branch) if config and run.head_repo == repo.name else None

    def search() -> set[int]:
        # No stored report has this head. If it is also the head in another fork, only a scan finds that.
        found = set() if known else pulls_at(context, run.sha)
        if context.install.remembers and (known or found):
            return found
        # Closed pull requests count too: without a server, nothing else would end a check in progress.
        if run.head_repo != repo.name:
            listed = pulls.from_branch(repo, run.head_repo, run.branch, "all" if run.conclusion else "open")
            return found | {pull.number for pull in listed if pull.is_open or pull.head == run.sha}
        return found | {pull.number for pull in pulls.with_commit(repo, run.sha) if pull.head == run.sha}

    named = {tagged} if tagged and tagged in PULL_NUMBERS else set()
    return context.remember(("pulls of", run.id, run.conclusion), search) | named


def _record(project: Project, run: Run) -> list[int]:
    """Stores a trunk run, and returns the pull requests whose findings it may excuse."""
    store, repo = project.store, project.repo
    stored = next(
        (r for r in store.history.at_commits(repo.key, run.branch, [run.sha]) if r.run.id == run.id), None
    )
    if not history.is_current(project, stored, run):
        if not history.is_trunk_run(project, run, project.default_branch):
            return []
        history.record(project, run, stored)
    return store.reports.awaiting(repo.key, run.sha, ANY_TRUNK_RUN)
