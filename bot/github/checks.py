"""The `baselines` check run, and the commit status that stands in for it."""

from dataclasses import dataclass

from bot.github.repo import Repo

NAME = "baselines"
STATUS_CHARACTERS = 140

_STATES = {None: "pending", "success": "success", "neutral": "success", "failure": "failure"}


@dataclass(frozen=True)
class Check:
    id: int
    conclusion: str | None
    title: str
    summary: str


def find(repo: Repo, sha: str, number: int, user: str) -> Check | None:
    """The bot's newest for this pull request: one commit can head several."""
    ours = [
        Check(each["id"], each["conclusion"], each["output"]["title"] or "", each["output"]["summary"] or "")
        for each in repo.pages(f"commits/{sha}/check-runs", "check_runs", check_name=NAME, filter="all")
        if each["external_id"] == str(number) and f"{(each['app'] or {}).get('slug')}[bot]" == user
    ]
    return max(ours, key=lambda check: check.id, default=None)


def _fields(conclusion: str | None, title: str, summary: str) -> dict[str, object]:
    state = {"status": "completed", "conclusion": conclusion} if conclusion else {"status": "in_progress"}
    return {**state, "output": {"title": title, "summary": summary}}


def create(repo: Repo, sha: str, number: int, conclusion: str | None, title: str, summary: str) -> int:
    fields = _fields(conclusion, title, summary)
    return int(
        repo.write("POST", "check-runs", name=NAME, head_sha=sha, external_id=str(number), **fields)["id"]
    )


def update(repo: Repo, check_id: int, conclusion: str | None, title: str, summary: str) -> None:
    repo.write("PATCH", f"check-runs/{check_id}", **_fields(conclusion, title, summary))


def set_status(repo: Repo, sha: str, conclusion: str | None, title: str, url: str) -> None:
    state, description = _STATES.get(conclusion, "error"), title[:STATUS_CHARACTERS]
    repo.write("POST", f"statuses/{sha}", context=NAME, state=state, description=description, target_url=url)
