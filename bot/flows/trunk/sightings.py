"""Reads and writes the flakes that pull requests have shown, which GitHub keeps as refs."""

from collections.abc import Collection
from contextlib import suppress

from bot.core.review.sightings import KEPT_SECONDS, Sighting, parse
from bot.flows.context import Project
from bot.github import commits, refs
from bot.github.errors import Refused

FOLDER = "baseline-bot/flakes"


def recent(project: Project) -> list[Sighting]:
    return [each for each in _stored(project) if not _has_expired(project, each)]


def remember(project: Project, seen: Collection[Sighting]) -> list[Sighting]:
    """Adds those that are new, and deletes a few more that have expired. Returns the recent ones."""
    repo, stored = project.repo, _stored(project)
    kept = [each for each in stored if not _has_expired(project, each)]
    new = [each for each in seen if each not in kept]
    # A ref at any other commit than a branch's tip can need a further permission.
    if new and (tip := commits.tip(repo, project.default_branch)):
        with suppress(Refused):  # The report matters more, and a token may lack the permission.
            for each in new:
                refs.create(repo, f"{FOLDER}/{each.name}", tip)
            for each in [each for each in stored if _has_expired(project, each)][: len(new) + 2]:
                refs.delete(repo, f"{FOLDER}/{each.name}")
    return kept


def _stored(project: Project) -> list[Sighting]:
    return parse(refs.under(project.repo, FOLDER))


def _has_expired(project: Project, sighting: Sighting) -> bool:
    return sighting.at <= project.store.clock() - KEPT_SECONDS
