"""Replies to commands: the outcome, the evidence and the next step."""

import re
from collections.abc import Sequence

from bot.core.commands import COMMANDS, MAX_COMMANDS_PER_COMMENT, MAX_TEXT_CHARACTERS, Command, Mistake
from bot.core.errors import BadInput
from bot.core.spelling import nearest
from bot.core.update.plan import UnknownName
from bot.report.findings.rows import error_line
from bot.report.text import markdown as md

_SEE_HELP = "`@bot help` lists the commands."
_WAITS_AT = "<!-- baseline-bot:waits at {} -->"

CLOSED = "Nothing was done: this pull request is closed."
NOT_HERE = "Nothing was done: this command works on pull requests, and some on the Baseline health issue."
NAME_A_MODEL = (
    "Nothing was done: on this issue, name the models, as in `@bot update-expected MODEL`, "
    "or add `--all` for everything that it lists."
)
NOTHING_LISTED = (
    "Nothing was done: this issue lists no change that the default branch still shows. "
    "`@bot sweep` brings it up to date."
)
ONLY_LISTED = "Only changes that the issue lists are included. `@bot sweep` looks for newer ones."
_WAITING = "Waiting for the benchmarks to end. A push cancels this; `--now` skips the wait."
CONFIG_IS_GONE = "Nothing was changed: the bot's config was removed while this command waited."
FORCE_PUSHED = (
    "Stopped: the branch was force-pushed while this command ran, which may have dropped its commit. "
    "Comment again if you still want the change."
)
CANCELLED = "Cancelled: the comment with this command was deleted."
CANNOT_WAIT = (
    "Nothing was changed: the benchmarks are still running. Comment again when they end, or add `--now`."
)
NOTHING_TO_REFRESH = "There is no report to rebuild: no watched run has tested this pull request."
NO_TRUNK_RESULTS = "Nothing was done: no run on the default branch has left results."


def marker(tag: str) -> str:
    return f"<!-- baseline-bot:reply {tag} -->"


def waiting(head: str) -> str:
    return f"{_WAITING} {_WAITS_AT.format(head)}"


def waited_too_long(days: int) -> str:
    return (
        f"Nothing was changed: the benchmarks have not ended in {days} days. "
        "Comment again when they end, or add `--now`."
    )


def waited_at(reply: str) -> str | None:
    """The head at which a command began to wait, or None. It is hidden in the reply, for later tries."""
    match = re.search(_WAITS_AT.format(r"(\w+)") + r"\Z", reply)
    return match[1] if match else None


def help_text() -> str:
    def cells(command: Command) -> list[str]:
        options = [f"`{f'--{o.name} {o.value}'.strip()}`: {o.summary}" for o in command.options]
        return [
            f"`@bot {command.usage}`",
            "write access" if command.writes else "anyone",
            "<br>".join([command.summary, *options]),
        ]

    return md.table(["Command", "Who", "What it does"], list(COMMANDS.values()), cells, md.MAX_BYTES)


def _guess(suggestion: str | None) -> str:
    return f" Did you mean {md.code(suggestion)}?" if suggestion else ""


def mistake(wrong: Mistake) -> str:
    word, usage = md.code(wrong.word), f"`@bot {wrong.command.usage}`" if wrong.command else ""
    return {
        "command": f"There is no command {word}.{_guess(wrong.suggestion)}",
        "option": f"{usage} has no option {word}.{_guess(wrong.suggestion)}",
        "value": f"{word} needs a value." if wrong.suggestion else f"{word} takes no value.",
        "twice": f"{word} takes one value; give a command for each, on lines of their own.",
        "arguments": f"The command is {usage}, alone on its line.",
        "unnamed": f"{word} needs the name of a model.",
        "clash": f"{word} does not go with `{wrong.suggestion}`.",
        "long": f"{word} takes at most {MAX_TEXT_CHARACTERS:,} characters.",
        "too_many": f"A comment may hold at most {MAX_COMMANDS_PER_COMMENT} commands.",
    }[wrong.problem] + f" Nothing was done. {_SEE_HELP}"


def unknown_name(error: UnknownName) -> str:
    name = md.code(error.name)
    return f"Nothing was done: these results have no {error.kind} {name}.{_guess(error.suggestion)}"


def needs_write(command: Command, user: str) -> str:
    refusal = f"Nothing was done: `{command.name}` needs write access, which {md.code(user)} does not have."
    previews = any(option.read_only for option in command.options)
    return refusal + (f" Anyone can get the patch with `@bot {command.name} --dry-run`." if previews else "")


def too_fast(limit: int) -> str:
    return (
        f"Nothing was done: without write access the limit is {limit} commands a minute. "
        "Further ones get no reply."
    )


def not_tested(head: str) -> str:
    return (
        f"Nothing was changed: no watched run had tested the code at {md.sha(head)} when you asked. "
        "Comment again when its results are in."
    )


def bad_input(error: BadInput) -> str:
    return md.paragraphs("Nothing was done:", error_line(error))


def branch_moved(head: str) -> str:
    return (
        "Nothing was changed: the branch has moved since the command, or its benchmarks have restarted. "
        f"Comment again when you have seen the report for {md.sha(head)}."
    )


def refreshed(head: str) -> str:
    return f"The report for {md.sha(head)} is up to date."


def committed_in(commit: str) -> str:
    return f"Committed in {commit}."


def committed_earlier(commit: str, message: str) -> str:
    return md.paragraphs(f"Updated the baselines in {commit}:", md.block(message[:30_000]))


def edited_since(baselines: Sequence[str]) -> str:
    return (
        f"Nothing was done: that row of {md.codes(baselines)} was edited after the runs. Wait for newer ones."
    )


def opened(url: str, account: str = "") -> str:
    return md.paragraphs(f"Opened {url}.", account)


def preview(account: str, patch: str) -> str:
    return md.paragraphs("This is a dry run, so no pull request was opened.", account, patch)


def swept(pull: str | None, issue: str | None, notes: Sequence[str]) -> str:
    if pull:
        proposed = f"The changes that are safe to record are in {pull}."
    else:
        proposed = "" if notes else "The sweep found nothing that is safe to record."
    attention = f"What needs a person is listed in {issue}." if issue else "Nothing needs attention."
    return md.paragraphs(proposed, *notes, attention)


def unknown_workflow(name: str, known: Sequence[str]) -> str:
    of_name = (
        f"It names {md.codes(known, 20)}.{_guess(nearest(name, known))}"
        if known
        else "It has no `run` section."
    )
    return f"Nothing was started: the config does not name {md.code(name)}. {of_name}"


def labelled(name: str, label: str, *, already: bool) -> str:
    if already:
        return f"This pull request has the label {md.code(label)}, so {md.code(name)} runs on every push."
    return (
        f"Added the label {md.code(label)}, which starts {md.code(name)}. Its results will join the report."
    )


def cannot_label(name: str, label: str) -> str:
    return (
        f"Nothing was started: a label from a job's token starts no workflow. "
        f"Add {md.code(label)} yourself to run {md.code(name)}."
    )


def dispatched(name: str, branch: str, *, is_heard: bool) -> str:
    then = "Its results will join the report." if is_heard else "When it ends, comment `@bot refresh`."
    return f"Started {md.code(name)} on {md.code(branch)}. {then}"


def cannot_dispatch(name: str) -> str:
    return f"Nothing was started: {md.code(name)} is started by dispatch, which cannot reach a fork's branch."
