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


def read(project: Project) -> Ledger:
    return Ledger.of(refs.under(project.repo, FOLDER), project.store.clock())


def add(project: Project, ledger: Ledger, subject: str, jobs: int = 0) -> Entry:
    """Writes an entry, and deletes a few that have expired."""
    repo, entry = project.repo, Entry(int(project.store.clock()), jobs, subject)
    for old in ledger.expired[:DELETED_AT_ONCE]:
        refs.delete(repo, f"{FOLDER}/{old.name}")
    # Only the name matters. A ref at any other commit than a branch's tip can need a further permission.
    tip = commits.tip(repo, project.default_branch)
    if tip is None:
        raise Unavailable(f"GitHub does not have the branch {project.default_branch}")
    refs.create(repo, f"{FOLDER}/{entry.name}", tip)
    return entry


@contextmanager
def paid(project: Project, ledger: Ledger, subject: str, jobs: int) -> Iterator[None]:
    """Counts the jobs that the block starts, before it does. They stay counted unless GitHub refuses."""
    entry = add(project, ledger, subject, jobs)
    try:
        # Work on another pull request may be doing the same. Whoever reads last sees both entries.
        if jobs and read(project).spent() > project.config.repeat.daily:
            raise BudgetSpent
        yield
    except (BudgetSpent, Refused):
        refs.delete(project.repo, f"{FOLDER}/{entry.name}")
        raise
