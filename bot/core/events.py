"""Things to look at. They wait in the inbox as JSON, so a field may be added but never renamed."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from bot.core.ci.runs import Run


class Address(BaseModel, frozen=True):
    """A repository, and how to log in to it."""

    name: str
    default_branch: str
    installation: int | None = None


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
        return f"{self.repo.name}@{self.sha}"


class Look(BaseModel, frozen=True):
    """Bring a pull request's report up to date."""

    kind: Literal["look"] = "look"
    repo: Address
    number: int
    run_sha: str = ""  # The commit of the run that prompted it, if one did.
    can_wait: bool = False  # One job among many: it may be batched with the next ones.

    @property
    def key(self) -> str:
        return f"{self.repo.name}#{self.number}"


class Commented(BaseModel, frozen=True):
    kind: Literal["comment"] = "comment"
    repo: Address
    number: int
    on_pull: bool
    id: int
    author: str
    body: str
    created_at: datetime
    url: str

    @property
    def key(self) -> str:
        return f"{self.repo.name}#{self.number}"


class ConfigChanged(BaseModel, frozen=True):
    kind: Literal["config"] = "config"
    repo: Address

    @property
    def key(self) -> str:
        return f"{self.repo.name} config"


class SweepDue(BaseModel, frozen=True):
    kind: Literal["sweep"] = "sweep"
    repo: Address

    @property
    def key(self) -> str:
        return f"{self.repo.name} sweep"


class Chore(BaseModel, frozen=True):
    """Work for the App as a whole: find its repositories, or ask again for missed deliveries."""

    kind: Literal["discover", "catch_up"]

    @property
    def key(self) -> str:
        return self.kind


Event = RunMoved | Look | Commented | ConfigChanged | SweepDue | Chore

EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])
