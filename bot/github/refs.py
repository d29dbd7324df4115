"""Git refs outside branches and tags. Clones do not fetch them, and they start no workflow."""

from bot.github.errors import Refused
from bot.github.repo import Repo


def under(repo: Repo, folder: str) -> list[str]:
    """The names of the refs in `refs/FOLDER/`."""
    listed = repo.get(f"git/matching-refs/{folder}")
    return [each["ref"].removeprefix(f"refs/{folder}/") for each in listed]


def create(repo: Repo, ref: str, sha: str) -> bool:
    """Returns False if it exists already."""
    try:
        repo.write("POST", "git/refs", ref=f"refs/{ref}", sha=sha)
    except Refused as error:
        if "already exists" not in error.reason:
            raise
        return False
    return True


def delete(repo: Repo, ref: str) -> None:
    """Safe to repeat."""
    try:
        repo.write("DELETE", f"git/refs/{ref}")
    except Refused as error:
        if error.status not in (404, 422):
            raise
