"""The `baselines` check run, and the commit status of the same name."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bot.github.errors import Refused
from bot.github.repo import Repo

NAME = "baselines"
TITLE_CHARACTERS = 255
STATUS_CHARACTERS = 140

# A status has fewer states than a check run has conclusions.
_AS_STATUS = {"neutral": "success", "cancelled": "error", "action_required": "failure"}


@dataclass(frozen=True)
class Check:
    conclusion: str | None  # None while in progress.
    title: str
    summary: str = ""
    id: int | None = None  # Of a check run that exists.
    text: str = ""


def as_status(check: Check) -> Check:
    """What a commit status can show of a check."""
    title = check.title
    if len(title) > STATUS_CHARACTERS:
        # The end says what was not tested or not counted, so the middle goes.
        half = STATUS_CHARACTERS // 2
        title = f"{title[: half - 1]}…{title[-half:]}"
    return Check(_AS_STATUS.get(check.conclusion or "", check.conclusion), title)


def _listed(repo: Repo, path: str, key: str | None = None, **query: object) -> Iterator[Any]:
    """Nothing if the commit is gone, or the token may not read this form of check."""
    try:
        yield from repo.pages(path, key, **query)
    except Refused as error:
        if error.status not in (403, 404, 422):
            raise


def find(repo: Repo, sha: str, owner: str, user: str, *, ended: bool = False) -> Check | None:
    """The bot's newest check run for this pull request or merge group. With `ended`, of those that have."""
    ours = [
        each
        for each in _listed(repo, f"commits/{sha}/check-runs", "check_runs", check_name=NAME, filter="all")
        if each["external_id"] == owner and f"{(each['app'] or {}).get('slug')}[bot]" == user
        if each["conclusion"] or not ended
    ]
    if not ours:
        return None
    newest = max(ours, key=lambda each: each["id"])
    output = newest["output"]
    title, summary, text = (output[part] or "" for part in ("title", "summary", "text"))
    return Check(newest["conclusion"], title, summary, newest["id"], text)


def find_status(repo: Repo, sha: str, user: str, *, ended: bool = False) -> Check | None:
    """The bot's newest commit status. With `ended`, the newest that is not pending."""
    for each in _listed(repo, f"commits/{sha}/statuses"):
        is_ours = each["context"] == NAME and (each["creator"] or {}).get("login") == user
        if is_ours and not (ended and each["state"] == "pending"):
            return Check(None if each["state"] == "pending" else each["state"], each["description"] or "")
    return None


def _fields(check: Check) -> dict[str, object]:
    output = {"title": check.title, "summary": check.summary, "text": check.text}
    if check.conclusion is None:
        return {"status": "in_progress", "output": output}
    return {"status": "completed", "conclusion": check.conclusion, "output": output}


def create(repo: Repo, sha: str, owner: str, check: Check) -> int:
    made = repo.write("POST", "check-runs", name=NAME, head_sha=sha, external_id=owner, **_fields(check))
    return int(made["id"])


def update(repo: Repo, check_id: int, check: Check) -> None:
    repo.write("PATCH", f"check-runs/{check_id}", **_fields(check))


def set_status(repo: Repo, sha: str, status: Check, url: str) -> None:
    state = status.conclusion or "pending"
    repo.write("POST", f"statuses/{sha}", context=NAME, state=state, description=status.title, target_url=url)
