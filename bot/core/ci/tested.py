"""Which code a run tested.

A `pull_request` run tests the head merged into the base branch. GitHub records neither that branch nor its
commit, so both are worked out from what was true when the run was created. A re-run keeps the same merge.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from bot.core.ci.runs import Run


class Unproven(Enum):
    """Why a run does not show that a pull request works on its base. It can still fail the check."""

    FORMER_BASE = auto()  # The pull request has got another base since.
    SHARED_BRANCH = auto()  # The run may be that of the branch's pull request to another base.
    UNKNOWN_COMMIT = auto()  # GitHub does not tell where the base branch was at the time.


class Merge(NamedTuple):
    """A commit that CI merged with the head, and the newest commit that the two have in common."""

    base: str
    common: str


@dataclass(frozen=True)
class Tested:
    """What a run tested, apart from its own commit."""

    trunk: str | None  # The newest commit of trunk in that code. If unknown, trunk excuses nothing.
    merges: tuple[Merge, ...] = ()  # The nearest base first. Empty if the commit was tested alone.
    unproven: Unproven | None = None


class Target(NamedTuple):
    """The branch that a run's commit was merged into."""

    branch: str
    unproven: Unproven | None = None


class Change(NamedTuple):
    """A branch moved, or a pull request got another base or title."""

    at: datetime
    before: str
    after: str


@dataclass(frozen=True)
class PullHistory:
    number: int
    opened_at: datetime
    closed_at: datetime | None
    base: str
    title: str
    base_changes: Sequence[Change] = ()  # Oldest first, like the title's.
    title_changes: Sequence[Change] = ()

    def was_open(self, time: datetime) -> bool:
        return self.opened_at <= time <= (self.closed_at or time)

    def base_at(self, time: datetime) -> str:
        return next((change.before for change in self.base_changes if change.at > time), self.base)

    def title_at(self, time: datetime) -> str:
        return next((change.before for change in self.title_changes if change.at > time), self.title)


def target_of(
    run: Run, of_branch: Iterable[PullHistory], number: int, bases: Collection[str]
) -> Target | None:
    """The branch that the run merged into. None if it is another pull request's run, for none of `bases`.

    `of_branch` are the pull requests from the run's branch, and `number` is the one being judged. A run does
    not name its pull request, but has its title unless the workflow sets `run-name:`.
    """
    time = run.created_at
    possible = [pull for pull in of_branch if pull.was_open(time)]
    possible = [pull for pull in possible if pull.title_at(time) == run.title] or possible
    branches = {pull.number: pull.base_at(time) for pull in possible}
    if fitting := [branch for branch in bases if branch in branches.values() or not branches]:
        is_sure = len(set(branches.values())) <= 1
        return Target(fitting[0], None if is_sure else Unproven.SHARED_BRANCH)
    return Target(branches[number], Unproven.FORMER_BASE) if number in branches else None


def runs_that_count(targets: Mapping[Run, Target | None]) -> list[Run]:
    """The runs for this base. A run for a former base counts until its workflow tests the present one.

    Otherwise a change of base would be a way out of a failure.
    """
    own = {run: target for run, target in targets.items() if target}
    former = {run for run, target in own.items() if target.unproven is Unproven.FORMER_BASE}
    tested_again = {run.workflow for run in own.keys() - former if run.event == "pull_request"}
    return [run for run in own if not (run in former and run.workflow in tested_again)]


def tip_at(moves: Iterable[Change], time: datetime, contained: str) -> str | None:
    """A branch's commit at that time, from its moves, newest first. None if they do not reach back so far.

    A commit's own date does not tell: a merge queue makes a commit long before it lands. If the branch only
    reached `contained` later, that commit is returned, since the earlier tip adds nothing to it.
    """
    earliest = None
    for move in moves:
        if move.at <= time or move.after == contained:
            return move.after or None
        earliest = move.before
    return earliest or None
