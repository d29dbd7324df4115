"""A text on a commit's page, for a repository that takes no issues."""

from bot.github.repo import Repo

NAME = "baseline health"


def show(repo: Repo, sha: str, title: str, text: str) -> str:
    """Adds a neutral check, which blocks nothing. Returns its page."""
    output = {"title": title, "summary": text}
    made = repo.write("POST", "check-runs", name=NAME, head_sha=sha, conclusion="neutral", output=output)
    return str(made["html_url"])
