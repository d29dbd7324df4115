"""The pull requests below and above one in a stack, whether ghstack made it or a person did."""

from collections.abc import Iterator, Sequence

from bot.core.ci.ghstack import neighbours
from bot.core.ci.pulls import Pull
from bot.core.events import Look
from bot.flows.context import Project
from bot.flows.review.ancestry import is_a_trunk
from bot.github import files, pulls
from bot.store.inbox import Arrival

MAX_PULLS_BELOW = 10


class NoBottom(Exception):
    """The pull requests are based on each other in a circle, so each could blame the next."""


def pulls_below(project: Project, pull: Pull) -> Iterator[Pull]:
    """The open pull requests under this one, nearest first. Each is looked up when it is asked for."""
    seen = {pull.number}
    while len(seen) <= MAX_PULLS_BELOW:
        below = _next_below(project, pull)
        if below is None:
            return
        if below.number in seen:
            raise NoBottom
        yield below
        seen.add(below.number)
        pull = below


def _next_below(project: Project, pull: Pull) -> Pull | None:
    repo = project.repo
    if pull.base == project.default_branch or not _is_followed(project, pull):
        return None
    if number := neighbours(pull.body, pull.number).below:
        listed = pulls.get(repo, number)
        if listed and listed.is_open and (listed.branch == pull.base or _builds_on(project, pull, listed)):
            return listed
    found = next(iter(pulls.from_branch(repo, repo.name, pull.base)), None)
    return found if found and not is_a_trunk(project, found.branch) else None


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


def look_above(project: Project, pull: Pull, prompted_by: Sequence[int], *, may_ask: bool) -> None:
    """Queues a look at each pull request right above this one. `may_ask` allows a request to find them."""
    # Edited bodies or bases can make a stack circular, so skip the pull requests that led to this look.
    path = (*prompted_by, pull.number)
    for number in sorted(_numbers_above(project, pull, may_ask=may_ask).difference(path)):
        look = Look(repo=project.repo.address, number=number, can_wait=True, prompted_by=path)
        project.store.inbox.add([Arrival(f"{look.key} above {pull.number} {project.store.clock()}", look)])


def _numbers_above(project: Project, pull: Pull, *, may_ask: bool) -> set[int]:
    repo = project.repo
    if not _is_followed(project, pull) or pull.branch == project.default_branch:
        return set()
    listed = neighbours(pull.body, pull.number).above
    numbers = {listed} if listed else set()
    if project.install.remembers:
        return numbers.union(project.store.reports.stacked_on(repo.key, pull.branch))
    on_branch = pulls.into_branch(repo, pull.branch) if may_ask else []
    if on_branch and not is_a_trunk(project, pull.branch):
        numbers.update(each.number for each in on_branch)
    return numbers
