"""Builds a `Bot` from the settings."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from tempfile import TemporaryDirectory

from cryptography.hazmat.primitives.serialization import load_pem_private_key

from bot.entry.errors import Problem
from bot.entry.settings import Settings
from bot.flows.context import Bot, Listener
from bot.github.downloads import Storage
from bot.github.errors import GitHubError, Refused
from bot.github.login import AppLogin, Login, TokenLogin
from bot.github.transport import Transport
from bot.store.store import Store


def login_for(settings: Settings, transport: Transport) -> Login:
    if settings.app_id:
        return AppLogin(transport, settings.app_id, _private_key(settings))
    if settings.token:
        return TokenLogin(transport, settings.token.get_secret_value().strip())
    raise Problem("set GITHUB_TOKEN, or BASELINE_BOT_APP_ID and BASELINE_BOT_PRIVATE_KEY")


def _private_key(settings: Settings) -> str:
    if settings.private_key:
        # Many settings stores allow only one line, so the key's line breaks may be escaped.
        key = settings.private_key.get_secret_value().replace("\\n", "\n")
    elif settings.private_key_file:
        key = settings.private_key_file.read_text(encoding="utf-8-sig", errors="replace")
    else:
        raise Problem("BASELINE_BOT_APP_ID needs BASELINE_BOT_PRIVATE_KEY or BASELINE_BOT_PRIVATE_KEY_FILE")
    try:
        load_pem_private_key(key.encode(), None, unsafe_skip_rsa_key_validation=True)
    except (ValueError, TypeError):
        raise Problem("the App's private key is not the PEM file that GitHub gave out") from None
    return key


@contextmanager
def temporary_bot(settings: Settings, listener: Listener | None = None) -> Iterator[Bot]:
    """A bot for one command, with a temporary store. GitHub's errors are raised as `Problem`."""
    login = login_for(settings, Transport(settings.api_url))
    with TemporaryDirectory(prefix="baseline-bot-") as folder:
        store = Store(f"sqlite:///{folder}/store.sqlite", temporary=True)
        storage = Storage(settings.result_hosts, settings.download_seconds)
        with closing(Bot(login, store, storage, listener or Listener())) as bot:
            try:
                yield bot
            except GitHubError as error:
                needed = error.permission if isinstance(error, Refused) else None
                raise Problem(f"{error}" + (f" (the token needs {needed})" if needed else "")) from None
