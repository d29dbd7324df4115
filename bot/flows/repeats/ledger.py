"""Reads and writes the ledger of started jobs, which GitHub keeps as refs."""

from collections.abc import Iterator
from contextlib import contextmanager

from bot.core.repeats.ledger import Entry, Ledger
from bot.flows.context import Project
from bot.github import commits, refs
from bot.github.errors import Refused, Unavailable

FOLDER = "baseline-bot/started"
# More than the one that each write adds, and few enough not to hold up a report.
DELETED_AT_ONCE = 3


class BudgetSpent(Exception):
    """Other work has used the rest of `repeat.daily` since the ledger was read."""


class InDoubt(Unavailable):
    def __init__(self) -> None:
        super().__init__("a run may have just been started, and is not listed yet")


def read(project: Project) -> Ledger:
    return Ledger.of(refs.under(project.repo, FOLDER), project.store.clock())


def add(project: Project, ledger: Ledger, subject: str, jobs: int = 0) -> Entry | None:
    """Writes an entry, and deletes a few that have expired. None if the very same entry exists."""
    repo, entry = project.repo, Entry(int(project.store.clock()), jobs, subject)
    for old in ledger.expired[:DELETED_AT_ONCE]:
        remove(project, old)
    # Only the name matters. A ref at any other commit than a branch's tip can need a further permission.
    tip = commits.tip(repo, project.default_branch)
    if tip is None:
        raise Unavailable(f"GitHub does not have the branch {project.default_branch}")
    return entry if refs.create(repo, f"{FOLDER}/{entry.name}", tip) else None


def remove(project: Project, entry: Entry) -> None:
    refs.delete(project.repo, f"{FOLDER}/{entry.name}")


@contextmanager
def paid(project: Project, ledger: Ledger, subject: str, jobs: int, *, alone: bool = False) -> Iterator[None]:
    """Counts the jobs that the block starts, before it does. They stay counted unless GitHub refuses.

    `alone` is for a dispatch, which GitHub would carry out twice. Another recent try raises `InDoubt`.
    """
    if alone and ledger.just_made(subject):
        raise InDoubt
    entry = add(project, ledger, subject, jobs)
    try:
        # Other work may be doing the same. Whoever reads last sees both entries.
        now = read(project)
        if alone and now.just_made(subject) != [entry]:
            raise InDoubt
        if jobs and now.spent() > project.config.repeat.daily:
            raise BudgetSpent
        yield
    except (BudgetSpent, InDoubt, Refused):
        if entry:
            remove(project, entry)
        raise
