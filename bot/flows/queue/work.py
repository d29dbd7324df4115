"""Handles the events of one key (such as one pull request) in order, and retries or gives up on failure."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import structlog

from bot.core.ci.merge_queue import MergeGroup
from bot.core.config.project import Config
from bot.core.errors import BadInput
from bot.core.events import (
    Chore,
    Commented,
    ConfigChanged,
    Event,
    Look,
    RefreshAsked,
    RunMoved,
    SweepDue,
    readdressed,
)
from bot.flows.commands import answer
from bot.flows.commands.context import Waiting
from bot.flows.configs import read_config
from bot.flows.context import Bot, Context
from bot.flows.queue import chores, route
from bot.flows.queue.addresses import present_address
from bot.flows.review import merge_queue, report
from bot.flows.trunk import health_issue, sweep
from bot.github.errors import BranchMoved, GitHubError, RateLimited, Refused, Unavailable
from bot.report.pull import trouble
from bot.store.database import AWAY
from bot.store.inbox import Arrival, Item, State

MAX_ATTEMPTS = 12  # With the waits between them, about twenty minutes.
# The count passes MAX_ATTEMPTS only when the process dies during an attempt.
MAX_STARTS = MAX_ATTEMPTS + 3
LONGEST_WAIT = 300
# A waiting command is retried when a run starts or ends, and this often in case that event is lost.
WAITING_SECONDS = 1_800
CLOCK_SKEW = 0.25
# For an event older than this plus the batching delay, GitHub is asked if the repository has moved.
RECENT_SECONDS = 600

log = structlog.get_logger()


class NeverFinished(Exception):
    """The process ended during every attempt. The work may be the cause, so it is not begun again."""


def work(bot: Bot, key: str, before_write: Callable[[], None] = lambda: None) -> None:
    """Handles the key's events that are due. The caller must ensure that only one worker has the key."""
    items, now = bot.store.inbox.take(key), bot.store.clock()
    due = [item for item in items if item.due_at <= now + CLOCK_SKEW]
    looks = [item for item in items if isinstance(item.event, Look)]
    run_moved = any(isinstance(item.event, Look) and not item.event.can_wait for item in due)
    if run_moved and any(item.state is State.WAITING for item in items):
        # Store this before the look is closed, or a crash in between would leave the commands waiting.
        bot.store.inbox.end_waiting(key)
    due_looks = [item for item in looks if item in due]
    retry_at = max((item.due_at for item in looks if item.attempts and item not in due), default=0)
    if due_looks and retry_at:
        # Wait for the failed look's retry. Otherwise a burst of events would use up its attempts at once.
        bot.store.inbox.postpone(due_looks, retry_at - now, 0)
    elif due_looks:
        _attempt(bot, looks, _merged([i.event for i in looks if isinstance(i.event, Look)]), before_write)
    # Commands keep their order: `unflaky` must not run before a `flaky` that is being retried.
    held_for = 0.0
    for item in (item for item in items if not isinstance(item.event, Look)):
        is_due = item in due or (item.state is State.WAITING and run_moved)
        if is_due and held_for and isinstance(item.event, Commented):
            bot.store.inbox.postpone([item], held_for, item.attempts)
        elif is_due:
            held_for = _attempt(bot, [item], item.event, before_write)
        elif item.state is State.PENDING:
            held_for = max(held_for, item.due_at - now)


def _merged(looks: Sequence[Look]) -> Look:
    """Combines several looks under one key into one."""
    merged = {
        "run_sha": next((look.run_sha for look in reversed(looks) if look.run_sha), ""),
        "runs": tuple(dict.fromkeys(run for look in looks for run in look.runs)),
        "can_wait": all(look.can_wait for look in looks),
        "afresh": any(look.afresh for look in looks),
        "goes_on_up": any(look.goes_on_up for look in looks),
        "is_reminder": all(look.is_reminder for look in looks),
    }
    return looks[-1].model_copy(update=merged)


def _attempt(bot: Bot, items: Sequence[Item], event: Event, before_write: Callable[[], None]) -> float:
    """Tries once to handle the event. Returns the seconds until a retry after a failure, or else 0."""
    inbox, last = bot.store.inbox, items[-1]
    attempts = max(item.attempts for item in items) + 1
    with structlog.contextvars.bound_contextvars(**_about(last.delivery, event)):
        inbox.begin(items, attempts)
        try:
            if attempts > MAX_STARTS:
                raise NeverFinished
            is_last_try = attempts >= min(MAX_ATTEMPTS, bot.install.download_attempts)
            present = _at_present_address(bot, event, last)
            # A retry, or a command that has waited, must not use what an earlier try has read.
            is_new = attempts == 1 and isinstance(event, Look | RunMoved)
            since = max(item.received_at for item in items) if is_new else bot.store.clock()
            _follow_up(bot, last, _run(bot, present, last.received_at, since, before_write, is_last_try))
        except Waiting:
            inbox.postpone(items, WAITING_SECONDS, 0, State.WAITING)
            log.info("waiting for runs")
        except RateLimited as error:
            inbox.postpone(items, error.seconds + 1, attempts - 1)
            log.warning("rate limited", seconds=round(error.seconds))
            return error.seconds + 1
        except Exception as error:
            expected = isinstance(error, (GitHubError, sweep.Incomplete, BadInput, *AWAY))
            log.warning("attempt failed", attempt=attempts, error=str(error), exc_info=not expected)
            if attempts >= _attempts_for(error) and _give_up(bot, items, event, error, before_write):
                return 0
            # If the database is still down, this fails too, and the queue tries again.
            wait = min(LONGEST_WAIT, 2.0 ** (attempts - 2))
            inbox.postpone(
                items, wait, attempts if isinstance(error, NeverFinished) else min(attempts, MAX_ATTEMPTS)
            )
            return wait
        else:
            inbox.close(items)
            log.info("handled", events=len(items))
            bot.listener.finished(items[0], None)
    return 0


def _at_present_address(bot: Bot, event: Event, item: Item) -> Event:
    if isinstance(event, Chore):
        return event
    is_old = bot.store.clock() - item.received_at > bot.install.batch_seconds + RECENT_SECONDS
    # A sweep's address comes from the store, and an attempt may have failed because of an old name.
    is_recent = not (is_old or item.attempts or isinstance(event, SweepDue))
    return readdressed(event, present_address(bot, event.repo, is_recent=is_recent))


def _about(delivery: str, event: Event) -> dict[str, object]:
    about: dict[str, object] = {"delivery": delivery.partition(">")[0], "kind": event.kind}
    if not isinstance(event, Chore):
        about["repo"] = event.repo.name
    return about | ({"pull": event.number} if isinstance(event, Look | Commented) else {})


def _attempts_for(error: Exception) -> int:
    if isinstance(error, (Unavailable, BranchMoved, *AWAY)):
        return MAX_ATTEMPTS
    # A new token is sometimes refused for a moment.
    return 1 if isinstance(error, sweep.Incomplete | BadInput) else 2


def _run(
    bot: Bot,
    event: Event,
    received_at: float,
    since: float,
    before_write: Callable[[], None],
    is_last_try: bool,
) -> Sequence[Event]:
    """Does the event's work, and returns the events that follow from it."""
    if isinstance(event, Chore):
        if event.kind == "discover":
            return chores.discover(bot)
        chores.catch_up(bot)
        return []
    context = replace(bot.on(event.repo, before_write), since=since, is_last_try=is_last_try)
    match event:
        case RunMoved():
            return route.route(context, event)
        case RefreshAsked():
            return route.refreshes(context, event)
        case Look(group=MergeGroup() as group):
            merge_queue.look(context, event, group, received_at)
        case Look():
            report.look(context, event, received_at)
        case Commented():
            answer.answer(context, event, received_at)
        case ConfigChanged():
            read_config(context, bot.store.clock())
        case SweepDue():
            setup = read_config(context, received_at)
            if isinstance(setup, BadInput):
                raise setup
            if isinstance(setup, Config):
                sweep.sweep(context.under(setup))
    return []


def _follow_up(bot: Bot, cause: Item, events: Sequence[Event]) -> None:
    arrivals = [Arrival(f"{cause.delivery}>{event.key}", event, _delay(bot, event)) for event in events]
    bot.store.inbox.add(arrivals, cause.received_at)


def _delay(bot: Bot, event: Event) -> float:
    """A pull request's first result is shown at once. Later ones are batched, to spare the rate limit."""
    if not (isinstance(event, Look) and event.can_wait):
        return 0
    state = bot.store.reports.get(event.repo.key, event.number)
    return max(0, state.looked_at + bot.install.batch_seconds - bot.store.clock()) if state.has_results else 0


def _give_up(
    bot: Bot, items: Sequence[Item], event: Event, error: Exception, before_write: Callable[[], None]
) -> bool:
    """Tells the user of the failure, and marks the events as failed.

    Returns False if GitHub or the database is unavailable. The events then stay queued, and may yet succeed.
    """
    try:
        with suppress(Refused):
            event = _at_present_address(bot, event, items[-1])
            if not isinstance(event, Chore):
                _tell(bot.on(event.repo, before_write), items[-1], event, error)
    except (Unavailable, RateLimited, *AWAY):
        return False
    except Exception:
        log.exception("could not tell of the failure")
    bot.store.inbox.close(items, State.FAILED)
    log.error("failed for good", error=str(error))
    bot.listener.finished(items[0], error)
    return True


def _tell(context: Context, item: Item, event: Event, error: Exception) -> None:
    permission = error.permission if isinstance(error, Refused) else None
    # An unexpected error's message may contain secrets, so it goes only to the log.
    problem = str(error) if isinstance(error, GitHubError | BadInput) else trouble.unforeseen(error)
    known = context.store.repositories.get(context.repo.key)
    if not (permission or isinstance(event, Commented) or (known and known.config is not None)):
        return  # No config is known for this repository, so the bot must not post in it.
    match event:
        case Look(group=MergeGroup() as group):
            merge_queue.tell_failure(context, group, problem, permission)
        case Look():
            report.tell_failure(context, event, problem, permission)
        case Commented():
            answer.tell_failure(context, event, problem, permission)
        case RunMoved():
            numbers = {*context.store.reports.with_head(context.repo.key, event.sha)}
            _follow_up(
                context.bot, item, route.looks_at(event, numbers | set(event.run.pulls if event.run else ()))
            )
        case SweepDue() if not isinstance(error, sweep.Incomplete):
            health_issue.tell_failure(context, trouble.sweep_failed(problem, permission))
