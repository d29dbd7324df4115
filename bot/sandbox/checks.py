"""Check runs, the Apps that own them, and commit statuses."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class App:
    id: int
    slug: str

    @property
    def login(self) -> str:
        return f"{self.slug}[bot]"


@dataclass
class Check:
    id: int
    app: App
    name: str
    head_sha: str
    started_at: datetime
    status: str = "queued"
    conclusion: str | None = None
    completed_at: datetime | None = None
    external_id: str = ""
    details_url: str | None = None
    title: str | None = None
    summary: str | None = None
    text: str | None = None


@dataclass(frozen=True)
class Status:
    id: int
    sha: str
    state: str
    context: str
    description: str | None
    target_url: str | None
    creator: str
    created_at: datetime

    def as_check(self) -> Check:
        ended = self.state != "pending"
        return Check(
            self.id,
            App(0, self.creator.removesuffix("[bot]")),
            self.context,
            self.sha,
            self.created_at,
            status="completed" if ended else "in_progress",
            conclusion=self.state if ended else None,
            details_url=self.target_url,
            title=self.description,
        )
