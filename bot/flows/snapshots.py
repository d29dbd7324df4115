"""The baselines, flaky lists and config of a commit."""

from itertools import takewhile

from bot.core.config.project import CONFIG_PATH, Config
from bot.core.config.templates import fields_of
from bot.core.verdicts.baselines import Files
from bot.flows.context import Project
from bot.github.files import Folder, listing


def folders_of(config: Config) -> list[Folder]:
    """The folders to list to find every tracked file: each path template's fixed prefix, with a depth."""
    depths = dict.fromkeys([CONFIG_PATH, *config.flaky_paths], 0)
    for template, _ in config.baseline_templates:
        parts = template.split("/")
        fixed = list(takewhile(lambda part: not fields_of(part), parts))
        path = "/".join(fixed)
        depths[path] = max(depths.get(path, 0), len(parts) - len(fixed))
    return [Folder(*pair) for pair in depths.items()]


def snapshot(project: Project, sha: str) -> Files:
    """The contents of the commit's baselines, flaky lists and config, by path."""
    config = project.config
    oids = project.remember(
        ("files", sha, project.settings_digest),
        lambda: listing(project.repo, sha, folders_of(config), config.is_tracked),
    )
    return project.bot.blobs.read(project.repo, oids)
