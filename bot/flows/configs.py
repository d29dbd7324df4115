"""A repository's config: read from the default branch, and cached so that most events cost no request."""

from functools import lru_cache

from bot.core.config.documents import MAX_DOCUMENT_BYTES
from bot.core.config.project import CONFIG_PATH, Config, parse_config
from bot.core.config.regexes import QUICK_SECONDS, SlowRegex
from bot.core.errors import BadInput
from bot.core.events import RepoKey, RunMoved
from bot.flows.context import Context
from bot.github import commits, files
from bot.presets import PRESETS
from bot.store.store import Store

# A push that changes the config expires the cache at once. This limit is for when that event is lost.
KEPT_SECONDS = 3600

Setup = Config | BadInput | None  # Valid, broken or absent.


@lru_cache(maxsize=256)
def setup_of(data: bytes | None) -> Setup:
    """Parses a config file. Returns the error if it is invalid, and None if there is no file."""
    try:
        return None if data is None else parse_config(data, PRESETS)
    except BadInput as error:
        return error.with_traceback(None)


def read_config(context: Context, read_after: float | None = None) -> Setup:
    """The repository's config. It is read from GitHub if the cached copy is older than `read_after`."""
    store, address = context.store, context.repo.address
    known = store.repositories.get(address.key)
    oldest = store.clock() - KEPT_SECONDS if read_after is None else read_after
    if known and known.address.is_at(address) and known.config_read_at > oldest:
        return setup_of(known.config)
    tip, data = files.read_at_tip(context.repo, address.default_branch, CONFIG_PATH)
    context.lately(("tip", address.default_branch), lambda: tip)  # This saves `present_tip` a request.
    data = data and data[: MAX_DOCUMENT_BYTES + 1]
    store.repositories.save(address, data)
    return setup_of(data)


def present_tip(context: Context, branch: str) -> str | None:
    """The branch's commit, as read since the event."""
    return context.lately(("tip", branch), lambda: commits.tip(context.repo, branch))


def concerns(setup: Setup, event: RunMoved) -> bool:
    """Whether the event may change a report. True also if the config's regexes are too slow to tell."""
    if setup is None:
        return False
    if isinstance(setup, BadInput):
        # A broken config does not say which workflows are watched, so any run's end shows the error.
        return bool(event.run and event.run.conclusion)
    # Some job events lack the workflow's name.
    watched = setup.watches(event.workflow) or not event.workflow
    try:
        # A short time limit, because all repositories' webhooks wait while this runs.
        return watched and (event.job is None or setup.matches_job(event.job, QUICK_SECONDS))
    except SlowRegex:
        return True  # The review will hit the same slow regex, and report it on the check.


def kept_setup(store: Store, repo: RepoKey) -> Setup:
    """The cached config, without asking GitHub. None if there is no recent copy."""
    known = store.repositories.get(repo)
    return setup_of(known.config) if known and known.config_read_at > store.clock() - KEPT_SECONDS else None
