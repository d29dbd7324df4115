"""A comment's commands: each is acknowledged, authorised, carried out and answered once."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cached_property

from cachetools import LRUCache, cached

from bot.core.ci.pulls import Comment, Pull
from bot.core.commands import COMMANDS_PER_MINUTE, LONGEST_WAIT_DAYS, Mistake, parse_commands
from bot.core.errors import BadInput
from bot.core.events import Commented
from bot.core.update.plan import UnknownName
from bot.flows.commands import flaky, health, runs
from bot.flows.commands.committing import ForcePushed
from bot.flows.commands.context import CommandContext, Waiting
from bot.flows.commands.explain import explain
from bot.flows.commands.skip import skip
from bot.flows.commands.undo import undo
from bot.flows.commands.update_expected import update_expected
from bot.flows.configs import read_config
from bot.flows.context import Context, Memo
from bot.flows.review.doubles import remove_doubles
from bot.flows.review.report import report_now
from bot.flows.trunk.health_issue import health_issue
from bot.flows.trunk.sweep import sweep_now
from bot.github import comments, pulls
from bot.github.errors import Refused
from bot.report.commands import replies
from bot.report.pull import trouble
from bot.report.pull.comment import MARKER
from bot.store.inbox import Arrival


def _refresh(call: CommandContext, pull: Pull) -> str:
    project = replace(call.project, memo=Memo(call.project.store.clock), afresh=True)
    review = report_now(project, pull)
    concerned = review.has_results or review.running or review.edited_files
    return replies.refreshed(pull.head) if concerned else replies.NOTHING_TO_REFRESH


ON_PULL: dict[str, Callable[[CommandContext, Pull], str]] = {
    "update-expected": update_expected,
    "undo": undo,
    "skip": skip,
    "flaky": flaky.change_list,
    "unflaky": flaky.change_list,
    "rerun": runs.rerun,
    "run": runs.run,
    "explain": explain,
    "refresh": _refresh,
}
ON_HEALTH_ISSUE: dict[str, Callable[[CommandContext], str]] = {
    "update-expected": health.propose_change,
    "flaky": health.propose_change,
    "unflaky": health.propose_change,
    "bisect": health.bisect,
    "explain": lambda call: explain(call, None),
}


@cached(
    LRUCache(4_096),
    key=lambda body, slug: (hashlib.sha256(repr(body).encode()).digest(), slug),
    lock=threading.Lock(),
)
def _command_count(body: str, slug: str) -> int:
    """How many commands a comment has. Cached, since the rate limit counts earlier comments repeatedly."""
    return len(parse_commands(body, slug))


class _Thread:
    """The comments around a command. A hidden marker in each reply tells a retry what is already answered."""

    def __init__(self, context: Context, event: Commented) -> None:
        self.context, self.event = context, event
        self.slug = context.user.removesuffix("[bot]")
        self.commands = context.compute(parse_commands, event.body, self.slug)
        self.comments: Sequence[Comment] = ()
        self.commands_before = 0  # The author's, in the minute before this comment.

    @cached_property
    def is_writer(self) -> bool:
        return comments.has_write_access(self.context.repo, self.event.author)

    @property
    def is_flood(self) -> bool:
        """Whether the author is past the limit, and an earlier comment's reply says so."""
        return self.commands_before > COMMANDS_PER_MINUTE and not self.is_writer

    def read(self) -> None:
        """Reads the comments since a minute before this one. Stops once the author is past the limit."""
        since = self.event.created_at - timedelta(minutes=1)
        listed, self.commands_before = [], 0
        for comment in comments.on(self.context.repo, self.event.number, since):
            listed.append(comment)
            is_earlier = comment.id < self.event.id and comment.created_at > since
            if is_earlier and comment.author == self.event.author:
                self.commands_before += self.context.compute(_command_count, comment.body, self.slug)
                if self.is_flood:
                    break
        # A doubled report is left to the next look, which also corrects the text of the one that stays.
        self.comments = remove_doubles(self.context, [c for c in listed if not c.body.startswith(MARKER)])

    def tag(self, index: int) -> str:
        """The id of one command in the comment. It marks the command's reply and commit."""
        return f"{self.event.id}-{index}"

    def _reply_to(self, index: int) -> Comment | None:
        marker = replies.marker(self.tag(index))
        return next(
            (c for c in self.comments if c.body.startswith(marker) and c.author == self.context.user), None
        )

    @property
    def sweeping(self) -> set[int]:
        """The indexes of the commands that go through the sweep's queue, so that no two sweeps overlap.

        On an issue, all commands of a comment with `sweep` or `bisect` go there, to keep their order.
        """
        sweeps = {
            index
            for index, command in enumerate(self.commands)
            if not isinstance(command, Mistake) and command.command.name in ("sweep", "bisect")
        }
        return set(range(len(self.commands))) if sweeps and not self.event.on_pull else sweeps

    @property
    def own(self) -> list[int]:
        """The indexes of the commands that this event must answer."""
        return [i for i in range(len(self.commands)) if (i in self.sweeping) == self.event.sweeps]

    def unanswered(self) -> list[int]:
        """The indexes of this event's commands that have no reply yet, or only a "waiting" reply."""
        return [i for i in self.own if self._reply_to(i) is None or self.waited_at(i)]

    def waited_at(self, index: int) -> str | None:
        """The head at which the command began to wait, if its reply says that it is waiting."""
        reply = self._reply_to(index)
        return replies.waited_at(reply.body) if reply else None

    def reply(self, index: int, text: str) -> None:
        """Posts the reply to a command, or edits the reply that it already has."""
        body, earlier = f"{replies.marker(self.tag(index))}\n{text}", self._reply_to(index)
        try:
            if earlier is None:
                comments.add(self.context.repo, self.event.number, body)
                self.read()  # Another job, or an earlier try, may have replied too.
            elif earlier.body != body:
                comments.edit(self.context.repo, earlier.id, body)
        except Refused as error:
            # The command has been carried out. To fail now would only carry it out again.
            if not comments.is_locked(error):
                raise
        self.context.bot.listener.reported(text)

    def end_waiting(self, text: str) -> None:
        """Replaces every "waiting" reply to this event's commands with `text`."""
        for index in filter(self.waited_at, self.own):
            self.reply(index, text)

    def is_listed(self) -> bool:
        """Whether the comment with the commands was among those read from GitHub."""
        return any(comment.id == self.event.id for comment in self.comments)


def answer(context: Context, event: Commented, received_at: float) -> None:
    """Carries out a comment's commands and replies to each. Raises `Waiting` if one must be retried later."""
    thread = _Thread(context, event)
    if thread.sweeping and not event.sweeps:
        # Two sweeps at once would each open an issue.
        copy = event.model_copy(update={"sweeps": True})
        context.store.inbox.add([Arrival(f"comment {event.id}>sweep", copy)], received_at)
    if not thread.own:
        return
    setup = read_config(context, received_at)
    thread.read()
    if setup is None:
        thread.end_waiting(replies.CONFIG_IS_GONE)
        return
    may_wait = context.store.clock() - received_at < LONGEST_WAIT_DAYS * 86_400
    before, waits = thread.commands_before, False
    # Only the first command past the rate limit gets a reply. Replying to all would double the spam.
    for index in (i for i in thread.unanswered() if before + i <= COMMANDS_PER_MINUTE or thread.is_writer):
        # The comment counts as deleted only if both requests miss it, since either can lag for a new one.
        if not comments.acknowledge(context.repo, event.id) and not thread.is_listed():
            thread.end_waiting(replies.CANCELLED)
            return
        command = thread.commands[index]
        if before + index == COMMANDS_PER_MINUTE and not thread.is_writer:
            text = replies.too_fast(COMMANDS_PER_MINUTE)
        elif isinstance(command, Mistake):
            text = replies.mistake(command)
        elif command.writes and not thread.is_writer:
            text = replies.needs_write(command.command, event.author)
        elif command.command.name == "help":
            text = replies.help_text()
        elif isinstance(setup, BadInput):
            text = replies.bad_input(setup)
        else:
            call = CommandContext(
                context.under(setup), event, command, thread.tag(index), thread.waited_at(index)
            )
            text = _carry_out(call, may_wait=may_wait)
        thread.reply(index, text)
        waits |= bool(replies.waited_at(text))
    if waits:
        raise Waiting


def _carry_out(call: CommandContext, *, may_wait: bool) -> str:
    project, event, name = call.project, call.comment, call.parsed.command.name
    try:
        if name == "sweep":
            return sweep_now(project).text
        if event.on_pull and name in ON_PULL:
            pull = pulls.get(project.repo, event.number)
            return ON_PULL[name](call, pull) if pull and pull.is_open else replies.CLOSED
        issue = health_issue(project) if name in ON_HEALTH_ISSUE else None
        return ON_HEALTH_ISSUE[name](call) if issue and issue.number == event.number else replies.NOT_HERE
    except Waiting as wait:
        return replies.waiting(wait.head) if may_wait else replies.waited_too_long(LONGEST_WAIT_DAYS)
    except ForcePushed:
        return replies.FORCE_PUSHED
    except UnknownName as error:
        return replies.unknown_name(error)
    except BadInput as error:
        return replies.bad_input(error)


def tell_failure(context: Context, event: Commented, problem: str, permission: str | None) -> None:
    """Replies to each unanswered command in the comment that it has failed for good."""
    thread = _Thread(context, event)
    if thread.commands:
        thread.read()
    for index in () if thread.is_flood else thread.unanswered():
        command = thread.commands[index]
        # An attempt may have committed and lost GitHub's response, and the bot cannot check that now.
        is_unsure = not isinstance(command, Mistake) and command.writes and command.command.commits
        thread.reply(index, trouble.command_failed(problem, permission, is_unsure=is_unsure))
