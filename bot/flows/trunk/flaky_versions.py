"""A flaky list's earlier versions, which tell how long each entry has been there."""

from bot.core.flaky.lists import load_flaky
from bot.core.sweep.entries import MAX_VERSIONS, Versions
from bot.flows.context import Project
from bot.github import commits, files


def versions_of(project: Project, tip: str, path: str) -> Versions:
    """It takes two requests."""

    def ask() -> Versions:
        changes = commits.of_file(project.repo, tip, path, MAX_VERSIONS)
        texts = files.read_each(project.repo, [(commit.sha, path) for commit in changes]) if changes else []
        lists = (load_flaky(project.config.flaky, {} if data is None else {path: data})[0] for data in texts)
        return [(commit.date, flaky) for commit, flaky in zip(changes, lists, strict=True)]

    return project.remember(("flaky versions", tip, path), ask)
