"""The pull requests below and above one in a stack, whether ghstack made it or a person did."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile

from bot.core.ci.ghstack import neighbours
from bot.core.ci.pulls import Candidate, Pull
from bot.core.ci.stack import Stack
from bot.core.events import Look
from bot.core.review.below import MAX_PULLS_BELOW
from bot.flows.context import Context, Project
from bot.flows.review.commit_runs import watched_runs
from bot.github import files, pulls, runs
from bot.store.inbox import Arrival

# Further down a stack, one listing of the open pull requests costs less than a request for each.
ASKED_ONE_BY_ONE = 2


class NoBottom(Exception):
    """The pull requests are based on each other in a circle, so each could blame the next."""


def stack_of(project: Project, pull: Candidate) -> Stack:
    """Follows the base branches down to the pull request's trunk."""
    native = pull.stack_base if isinstance(pull, Pull) else ""
    chain: list[Candidate] = [pull]
    below: list[Pull] = []
    while not _is_bottom(project, chain[-1], native):
        found = _pull_from(project, chain[-1].base, may_list=len(below) >= ASKED_ONE_BY_ONE)
        if found is None:
            break
        if any(found.branch == each.branch for each in chain):
            return Stack(pull.base, project.default_branch, tuple(below), is_circle=True)
        chain.append(found)
        below.append(found)
    if not native:
        trunks = _trunks_among(project, [each.branch for each in below])
        below = list(takewhile(lambda each: each.branch not in trunks, below))
    bottom = chain[len(below)]
    trunk = project.default_branch if project.config.is_stacked_branch(bottom.branch) else bottom.base
    return Stack(pull.base, native or trunk, tuple(below), is_native=bool(native))


def _is_bottom(project: Project, pull: Candidate, native: str) -> bool:
    if native:
        return pull.base == native
    return _is_named_trunk(project, pull.base) or project.config.is_stacked_branch(pull.branch)


def _is_named_trunk(project: Project, branch: str) -> bool:
    return branch == project.default_branch or project.config.is_trunk_branch(branch)


def _trunks_among(project: Project, branches: Sequence[str]) -> set[str]:
    """The branches that are trunks though they have a pull request: they take merges and have own runs."""
    repo = project.repo

    def has_own_runs(branch: str) -> bool:
        listed = runs.latest(repo, None, 100, branch=branch, event="push")
        return any(run.is_on(repo.name, branch) and project.config.watches(run.workflow) for run in listed)

    is_trunk: dict[str, bool] = project.lately("trunks", dict)
    if missing := [branch for branch in branches if branch not in is_trunk]:
        merged_into = pulls.merged_into(repo, missing)
        is_trunk |= {branch: branch in merged_into and has_own_runs(branch) for branch in missing}
    return {branch for branch in branches if is_trunk[branch]}


def open_pulls(context: Context) -> list[Pull]:
    """The open pull requests that were updated last. A large repository has more."""
    return context.lately("open pulls", lambda: pulls.recently_updated(context.repo))


def pull_of(context: Context, number: int) -> Pull | None:
    """The pull request, as read since the event."""
    return context.lately(("pull", number), lambda: pulls.get(context.repo, number))


def pulls_at(context: Context, head: str) -> set[int]:
    """The open pull requests that have this head. `pull_of` then needs no request for them."""
    found = [pull for pull in open_pulls(context) if pull.head == head]
    for pull in found:
        context.lately(("pull", pull.number), partial(replace, pull))
    return {pull.number for pull in found}


def _pull_from(project: Project, branch: str, *, may_list: bool) -> Pull | None:
    repo = project.repo

    def ask() -> Pull | None:
        listed = open_pulls(project) if may_list else []
        found = [each for each in listed if (each.head_repo, each.branch) == (repo.name, branch)]
        found = found or pulls.from_branch(repo, repo.name, branch)
        return max(found, key=lambda each: each.number, default=None)

    return project.lately(("pull from", branch), ask)


def pulls_below(project: Project, pull: Pull) -> Iterator[Pull]:
    """The open pull requests under this one, nearest first. Each is looked up when it is asked for."""
    seen = {pull.number}
    while len(seen) <= MAX_PULLS_BELOW and (below := _next_below(project, pull)):
        if below.number in seen:
            raise NoBottom
        yield below
        seen.add(below.number)
        pull = below


def _next_below(project: Project, pull: Pull) -> Pull | None:
    if pull.base == project.default_branch or not _is_followed(project, pull):
        return None
    stack = stack_of(project, pull)
    if stack.is_circle:
        raise NoBottom
    if stack.below:
        return stack.below[0]
    number = neighbours(pull.body, pull.number).below
    listed = pull_of(project, number) if number else None
    return (
        listed
        if listed and listed.is_open and stack.is_stacked and _builds_on(project, pull, listed)
        else None
    )


def _is_followed(project: Project, pull: Pull) -> bool:
    """Whether the pull request is judged again when its stack changes. If not, it gets no excuse from below.

    Such an excuse could never be withdrawn. A workflow cannot judge a fork's pull request again.
    """
    return pull.head_repo == project.repo.name


def _builds_on(project: Project, pull: Pull, listed: Pull) -> bool:
    """Whether `pull` is directly above `listed` in a ghstack stack: its base branch has the same files."""
    return project.remember(
        ("builds on", pull.head, pull.base, listed.head),
        lambda: files.have_same_tree(project.repo, f"refs/heads/{pull.base}", listed.head),
        bool,
    )


def look_above(project: Project, pull: Pull, cause: Look | None, *, may_ask: bool) -> None:
    """Queues a look at each pull request right above this one. `may_ask` allows a request to find them.

    Those looks go on up the stack, unless a run below is going: its end will send a look all the way up.
    """
    if cause and not cause.goes_on_up:
        return
    # Edited bodies or bases can make a stack circular, so skip the pull requests that led to this look.
    path = (*(cause.prompted_by if cause else ()), pull.number)
    after_run = bool(cause and cause.run_sha)
    numbers = _numbers_above(project, pull, may_ask=may_ask, after_run=after_run).difference(path)
    goes_on_up = not (numbers and pull.is_open and _is_going_below(project, pull))
    for number in sorted(numbers):
        look = Look(
            repo=project.repo.address, number=number, can_wait=True, prompted_by=path, goes_on_up=goes_on_up
        )
        delivery = f"{look.key} above {pull.number} {project.store.clock()}"
        project.store.inbox.add([Arrival(delivery, look)], project.since)


def _is_going_below(project: Project, pull: Pull) -> bool:
    with suppress(NoBottom):
        if below := _next_below(project, pull):
            return any(not run.conclusion for run in watched_runs(project, below.head, is_below=True))
    return False


def _numbers_above(project: Project, pull: Pull, *, may_ask: bool, after_run: bool) -> set[int]:
    repo = project.repo
    if not _is_followed(project, pull) or pull.branch == project.default_branch:
        return set()
    listed = neighbours(pull.body, pull.number).above
    numbers = {listed} if listed else set()
    if project.install.remembers:
        return numbers.union(project.store.reports.stacked_on(repo.key, pull.branch))
    # A job has already listed the open pull requests, to find that of its run.
    found = pulls.into_branch(repo, pull.branch) if may_ask else open_pulls(project) if after_run else []
    on_branch = [each.number for each in found if each.base == pull.branch]
    if on_branch and not (_is_named_trunk(project, pull.branch) or _trunks_among(project, [pull.branch])):
        numbers.update(on_branch)
    return numbers
