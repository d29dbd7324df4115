"""Which `run NAME` command would test a baseline."""

from collections.abc import Collection

from bot.flows.context import Project
from bot.flows.trunk.coverage import fed_by


def starters(project: Project, paths: Collection[str]) -> dict[str, str]:
    """For each of these baselines, the `run` name of a workflow that feeds it on trunk, if there is one."""
    found: dict[str, str] = {}
    for name in project.config.run if paths else ():
        for path in fed_by(project, name) or ():
            found.setdefault(path, name)
    return {path: name for path, name in found.items() if path in paths}
