"""Lets a command at a terminal use the server's history, which is kept longer than GitHub's artifacts."""

from pathlib import Path

from bot.entry.databases import database_problems
from bot.entry.errors import Problem
from bot.flows.context import Project
from bot.flows.trunk.history import watched_workflows
from bot.store.database import Database
from bot.store.history import History
from bot.store.repositories import Repositories


def copy_server_history(url: str, project: Project, most: int) -> int:
    """Copies each workflow's newest runs into the command's own store, and returns how many.

    The server's database is never written, since a command with other settings could store false gaps.
    """
    repo, clock, workflows = project.repo, project.store.clock, set(watched_workflows(project).values())
    with database_problems(url):
        database = Database(url)
        if database.is_sqlite and not Path(database.url.database or "").is_file():
            raise Problem(f"BASELINE_BOT_DATABASE_URL names {database.url.database}, which does not exist")
        try:
            known = (each.address for each in Repositories(database, clock).all())
            key = next((each.key for each in known if each.id == repo.address.id), repo.name)
            history = History(database, clock)
            records = [
                r for name in workflows for r in history.newest(key, project.default_branch, name, most)
            ]
            history.copy_to(project.store.history, repo.key, records)
        finally:
            database.engine.dispose()
    return len(records)
