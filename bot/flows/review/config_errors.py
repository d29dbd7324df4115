"""The check while the default branch's config is not valid."""

from bot.core.ci.pulls import Candidate
from bot.core.config.project import CONFIG_PATH, asks_for_advisory
from bot.core.errors import BadInput
from bot.flows.configs import setup_of
from bot.flows.context import Context
from bot.github import commits, files
from bot.report.pull import check
from bot.report.pull.check import CheckText


def check_of_own_config(context: Context, candidate: Candidate) -> CheckText | None:
    """The check for a commit that edits the config, and so may fix it. None for any other commit."""
    compared = commits.compare(context.repo, candidate.base, candidate.head)
    if not compared or CONFIG_PATH not in (compared.paths or ()):
        return None
    own = setup_of(files.read_one(context.repo, candidate.head, CONFIG_PATH))
    if isinstance(own, BadInput):
        return check.config_check(own, advisory=is_advisory(context))
    return check.config_mended_check()


def is_advisory(context: Context) -> bool:
    """Whether the cached config says `check: advisory`. It need not be valid."""
    known = context.store.repositories.get(context.repo.key)
    return bool(known and known.config and asks_for_advisory(known.config))
