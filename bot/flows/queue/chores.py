"""A server's periodic tasks: start sweeps, revisit stuck checks, recover missed webhooks, delete old rows."""

from contextlib import suppress
from datetime import UTC, datetime

from croniter import CroniterError, croniter

from bot.core.config.project import Config, SweepSettings
from bot.core.events import Address, Chore, ConfigChanged, Event, Look, RepoKey, SweepDue
from bot.flows.configs import Setup, setup_of
from bot.flows.context import Bot
from bot.github import app, webhooks
from bot.github.errors import RateLimited, Refused
from bot.github.login import AppLogin
from bot.store.clock import bring_times_back
from bot.store.inbox import Arrival
from bot.store.store import Store

DAY = 86_400
STALE_CHECK_SECONDS = 1_800
CATCH_UP_SECONDS = 900
OVERDUE_SECONDS = 120
# Longer than GitHub can redeliver a webhook, so that a duplicate is always recognised.
EVENT_DAYS = 8
RESULT_DAYS = 30
REPORT_DAYS = 90
# If more webhooks than this were missed, job events are skipped: the run events lead to the same reports.
MAX_REDELIVERIES_WITH_JOBS = 500


def tick(store: Store) -> None:
    """Queues the periodic work that is due. Called once a minute.

    Each item's id contains its time, so two replicas cannot queue it twice.
    """
    now = store.clock()
    bring_times_back(store.database, now)
    known = {each.address.key: each for each in store.repositories.all()}
    for key, each in known.items():
        # After downtime, one sweep makes up for all that were missed.
        if (due := _last_sweep_due(setup_of(each.config), now)) > each.swept_at:
            store.inbox.add([Arrival(f"sweep {key} {due:.0f}", SweepDue(repo=each.address))])
            store.repositories.mark_swept(key, due)
    stale = [
        Look(repo=known[RepoKey(report.repo)].address, number=report.number)
        for report in store.reports.in_progress(now - STALE_CHECK_SECONDS)
        if report.repo in known
    ]
    store.inbox.add(
        [
            *(Arrival(f"stale {look.key} {now // STALE_CHECK_SECONDS}", look) for look in stale),
            Arrival(f"discover {now // DAY}", Chore(kind="discover")),
            Arrival(f"catch up {now // CATCH_UP_SECONDS}", Chore(kind="catch_up")),
        ]
    )
    store.inbox.wake_overdue(OVERDUE_SECONDS)


def _last_sweep_due(setup: Setup, now: float) -> float:
    # An invalid config gets the default schedule, so that the health issue reports the error.
    cron = setup and (setup.sweep if isinstance(setup, Config) else SweepSettings()).cron
    if cron:
        # One repository's impossible date, such as 30 February, must not stop the others' chores.
        with suppress(CroniterError):
            return float(croniter(cron, datetime.fromtimestamp(now, UTC)).get_prev(float))
    return 0


def start(store: Store) -> None:
    """Queues the work that a server does when it starts."""
    store.inbox.add([Arrival(f"discover at {store.clock()}", Chore(kind="discover"))])
    after_outage(store)
    tick(store)


def after_outage(store: Store) -> None:
    """Queues a search for webhooks that were missed while the server or its database was down."""
    store.inbox.add([Arrival(f"catch up at {store.clock()}", Chore(kind="catch_up"))])


def prune(store: Store, history_days: float) -> None:
    """Deletes stored events, results, reports and trunk history that are past their retention time."""
    now = store.clock()
    store.inbox.prune(now - EVENT_DAYS * DAY)
    store.results.prune(now - RESULT_DAYS * DAY)
    store.reports.prune(now - REPORT_DAYS * DAY)
    store.history.prune(now - history_days * DAY)


def discover(bot: Bot) -> list[Event]:
    """Syncs the stored repositories with the App's installations. Returns an event for each new or moved one.

    Without this, a repository that sends no events would never get its sweep.
    """
    if not isinstance(bot.login, AppLogin):
        return []
    known = {each.address.key: each for each in bot.store.repositories.all()}
    installed: dict[RepoKey, Address] = {}
    for installation in app.installations(bot.login):
        try:
            listed = map(bot.store.repositories.identify, app.repositories(bot.login, installation))
            installed |= {address.key: address for address in listed}
        except (Refused, RateLimited):  # Suspended, behind an IP allow list or rate limited: keep as is.
            installed |= {n: k.address for n, k in known.items() if k.address.installation == installation}
    for key in known.keys() - installed.keys():
        bot.store.repositories.forget(key)
    return [
        ConfigChanged(repo=address)
        for key, address in installed.items()
        if key not in known or not known[key].address.is_at(address)
    ]


def catch_up(bot: Bot) -> None:
    """Asks GitHub to redeliver the webhooks that failed to reach the server."""
    if not isinstance(bot.login, AppLogin):
        return
    inbox = bot.store.inbox
    newest: dict[str, app.Attempt] = {}
    for attempt in app.failed_attempts(bot.login):
        # A body that was malformed or too large would be refused again.
        if webhooks.matters(attempt.event, attempt.action) and attempt.status not in (400, 413):
            newest.setdefault(attempt.delivery, attempt)
    missed = [a for a in newest.values() if not inbox.has([a.delivery, f"asked again {a.id}"])]
    for attempt in reversed(missed):
        if attempt.event != "workflow_job" or len(missed) <= MAX_REDELIVERIES_WITH_JOBS:
            with suppress(Refused):  # It has expired meanwhile, and must not hold up the rest.
                app.redeliver(bot.login, attempt)
        inbox.note(f"asked again {attempt.id}")
