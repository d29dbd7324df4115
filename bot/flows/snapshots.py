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


def snapshot(project: Project, sha: str, same_as: str = "") -> Files:
    """The contents of the commit's baselines, flaky lists and config, by path.

    `same_as` is another commit that is known to have the same ones. One listing then serves both.
    """
    return project.bot.blobs.read(project.repo, _listed(project, sha, same_as))


def _listed(project: Project, sha: str, same_as: str = "") -> dict[str, str]:
    def ask() -> dict[str, str]:
        if same_as:
            return _listed(project, same_as)
        return listing(project.repo, sha, folders_of(project.config), project.config.is_tracked)

    return project.remember(("files", sha, project.settings_digest), ask)
