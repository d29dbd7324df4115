"""What a job leaves on GitHub: artifacts, its log and its annotations."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from bot.core.ci.runs import Job, Run
from bot.github.downloads import Absent, Link, Storage
from bot.github.errors import Refused
from bot.github.repo import Repo

LOG_TAIL_BYTES = 256 * 2**10


@dataclass(frozen=True)
class Artifact:
    id: int
    name: str
    size: int
    created_at: datetime
    expired: bool
    sha256: str = ""  # Empty for old uploads.


def of_run(repo: Repo, run: Run) -> list[Artifact]:
    """Lists a run's artifacts: the newest of each name, since every attempt can upload one."""
    return newest_of_each_name(of_all_attempts(repo, run))


def of_all_attempts(repo: Repo, run: Run) -> list[Artifact]:
    """Lists all of a run's artifacts. Several can have one name."""
    return [
        Artifact(
            a["id"],
            a["name"],
            a["size_in_bytes"],
            datetime.fromisoformat(a["created_at"]),
            a["expired"],
            (a.get("digest") or "").partition("sha256:")[2],
        )
        for a in repo.pages(f"actions/runs/{run.id}/artifacts", "artifacts")
    ]


def newest_of_each_name(listed: Iterable[Artifact]) -> list[Artifact]:
    """Goes by time, because ids are not given out in order."""
    return list({a.name: a for a in sorted(listed, key=lambda a: (a.created_at, a.id))}.values())


def link_to(repo: Repo, storage: Storage, artifact: Artifact) -> Link | None:
    """Gets an artifact's download link, or None if it has expired or was deleted."""
    url = None if artifact.expired else _signed_url(repo, f"actions/artifacts/{artifact.id}/zip")
    return storage.signed(artifact.name, url, artifact.size, artifact.sha256) if url else None


def log_tail(repo: Repo, storage: Storage, job: Job, length: int = LOG_TAIL_BYTES) -> list[str]:
    """The end of a job's log. Empty if it has none, as when its runner was lost."""
    url = _signed_url(repo, f"actions/jobs/{job.id}/logs")
    if url is None:
        return []
    try:
        with storage.signed(f"the log of {job.name}", url) as link:
            return link.tail(length).decode(errors="replace").splitlines()
    except Absent:  # GitHub gives out a link even to a log that was never stored.
        return []


def annotations(repo: Repo, job: Job) -> list[str]:
    """Reads GitHub's notes on a job. They are the only sign of a lost runner, which writes no log."""
    try:
        return [note["message"] or "" for note in repo.get(f"check-runs/{job.id}/annotations", per_page=100)]
    except Refused:
        return []


def _signed_url(repo: Repo, path: str) -> str | None:
    try:
        return repo.client.get(repo.url(path)).headers.get("location")
    except Refused as error:
        if error.status in (404, 410):
            return None
        raise
