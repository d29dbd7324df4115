"""Things to look at. They wait in the inbox as JSON, so a field may be added but never renamed."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated, Literal, NewType

from pydantic import BaseModel, Field, TypeAdapter

from bot.core.ci.merge_queue import MergeGroup
from bot.core.ci.runs import Run, RunSeen

# The key for a repository's stored data: the name that it had when the bot first saw it.
RepoKey = NewType("RepoKey", str)


class Address(BaseModel, frozen=True):
    """A repository, and how to log in to it."""

    name: str
    default_branch: str
    installation: int | None = None
    id: int | None = None
    stored_as: str = ""  # Empty until the store has looked up the id.

    @property
    def key(self) -> RepoKey:
        return RepoKey(self.stored_as or self.name)

    def is_at(self, other: "Address") -> bool:
        """Whether both have the same name, default branch and installation."""
        mine = (self.name, self.default_branch, self.installation)
        return mine == (other.name, other.default_branch, other.installation)


class RunMoved(BaseModel, frozen=True):
    """A run began or ended, or one of its jobs ended."""

    kind: Literal["run"] = "run"
    repo: Address
    run_id: int
    sha: str
    workflow: str
    job: str | None = None
    run: Run | None = None  # A job's event does not describe its run.

    @property
    def key(self) -> str:
        return f"{self.repo.key}@{self.sha}"


class Look(BaseModel, frozen=True):
    """Bring a pull request's report up to date, or the check of its group in the merge queue."""

    kind: Literal["look"] = "look"
    repo: Address
    number: int
    run_sha: str = ""  # The commit of the run that caused this event, if a run did.
    runs: tuple[RunSeen, ...] = ()  # The runs that caused it. They count even before GitHub lists them.
    can_wait: bool = False  # Only one of many jobs has ended, so it may be batched with later events.
    afresh: bool = False  # A user asked for it, so cached data is not used.
    group: MergeGroup | None = None
    is_reminder: bool = False  # Scheduled by an earlier event for the same merge group.
    prompted_by: tuple[int, ...] = ()  # The pull requests lower in its stack whose events caused this one.
    goes_on_up: bool = True  # Whether those higher in its stack are looked at next.

    @property
    def key(self) -> str:
        pull = f"{self.repo.key}#{self.number}"
        return f"{pull} group {self.group.head}" if self.group else pull


class RefreshAsked(BaseModel, frozen=True):
    """Someone pressed "Re-run all checks" on a commit."""

    kind: Literal["refresh"] = "refresh"
    repo: Address
    sha: str
    numbers: tuple[int, ...] = ()  # Its pull requests. GitHub names none for a fork's commit.

    @property
    def key(self) -> str:
        return f"{self.repo.key}@{self.sha}"


class Commented(BaseModel, frozen=True):
    """Someone commented on an issue or a pull request."""

    kind: Literal["comment"] = "comment"
    repo: Address
    number: int
    on_pull: bool
    id: int
    author: str
    body: str
    created_at: datetime
    url: str
    sweeps: bool = False  # A copy for the comment's `sweep` command, queued with the other sweeps.

    @property
    def key(self) -> str:
        return SweepDue(repo=self.repo).key if self.sweeps else f"{self.repo.key}#{self.number}"


class ConfigChanged(BaseModel, frozen=True):
    kind: Literal["config"] = "config"
    repo: Address

    @property
    def key(self) -> str:
        return f"{self.repo.key} config"


class SweepDue(BaseModel, frozen=True):
    kind: Literal["sweep"] = "sweep"
    repo: Address

    @property
    def key(self) -> str:
        return f"{self.repo.key} sweep"


class Chore(BaseModel, frozen=True):
    """Work for the App as a whole: find its repositories, or ask GitHub to resend missed webhooks."""

    kind: Literal["discover", "catch_up"]

    @property
    def key(self) -> str:
        return self.kind


Event = RunMoved | Look | RefreshAsked | Commented | ConfigChanged | SweepDue | Chore

EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])


def readdressed(event: Event, address: Address) -> Event:
    """The event with the repository's new address, as after a rename or a new default branch."""
    if isinstance(event, Chore):
        return event
    changes: dict[str, object] = {"repo": address}
    if isinstance(event, RunMoved) and event.run and event.run.head_repo == event.repo.name:
        on_trunk = event.run.branch == event.repo.default_branch
        branch = address.default_branch if on_trunk else event.run.branch
        changes["run"] = replace(event.run, head_repo=address.name, branch=branch)
    return event.model_copy(update=changes)
