"""Replies to commands: the outcome, the evidence and the next step."""

from collections.abc import Iterable, Sequence

from bot.core.commands import COMMANDS, MAX_COMMANDS_PER_COMMENT, Command, Mistake
from bot.core.errors import BadInput
from bot.core.flaky import FlakyEntry
from bot.core.runs import Job
from bot.core.spelling import nearest
from bot.core.update import UnknownName
from bot.report import markdown as md
from bot.report.rows import error_line
from bot.report.updates import inert

_SEE_HELP = "`@bot help` lists the commands."

CLOSED = "Nothing was done: this pull request is closed."
NOT_HERE = "Nothing was done: this command works on pull requests, and some on the Baseline health issue."
NAME_A_MODEL = "Nothing was done: on this issue, name the models, as in `@bot update-expected MODEL`."
NOT_TESTED = (
    "Nothing was changed: no watched run had tested this code when you asked. Comment again after one has."
)
WAITING = "Waiting for the benchmarks to end, since a commit would cancel them. A push cancels this; `--now` skips it."
CANNOT_WAIT = (
    "Nothing was changed: the benchmarks are still running. Comment again when they end, or add `--now`."
)
NOTHING_TO_RERUN = "Nothing to run again: no job left a gap or a finding that blocks."
NOTHING_TO_REFRESH = "There is no report to rebuild: no watched run has tested this pull request."
NO_TRUNK_RESULTS = "Nothing was done: no run on the default branch has left results."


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
        "arguments": f"The command is {usage}, alone on its line.",
        "unnamed": f"{word} needs the name of a model.",
        "too_many": f"A comment may hold at most {MAX_COMMANDS_PER_COMMENT} commands.",
    }[wrong.problem] + f" Nothing was done. {_SEE_HELP}"


def unknown_name(error: UnknownName) -> str:
    return f"Nothing was done: these results have no {error.kind} {md.code(error.name)}.{_guess(error.suggestion)}"


def needs_write(command: Command, user: str) -> str:
    preview = (
        " Anyone can get the patch with `@bot update-expected --dry-run`."
        if command.name == "update-expected"
        else ""
    )
    return f"Nothing was done: `{command.name}` needs write access, which {md.code(user)} does not have.{preview}"


def too_fast(limit: int) -> str:
    return f"Nothing was done: without write access the limit is {limit} commands a minute. Further ones get no reply."


def bad_input(error: BadInput) -> str:
    return md.paragraphs("Nothing was done:", error_line(error))


def failed(problem: str, permission: str | None) -> str:
    advice = (
        f"The bot lacks the permission {md.code(permission)}. An administrator can grant it in the App's settings, "
        "or in the workflow's `permissions`; then comment again."
        if permission
        else "Comment again to retry. If it keeps failing, whoever runs the bot will find more in its log."
    )
    return md.paragraphs(f"This could not be finished: {md.code(problem, 400)}.", advice)


def report_failed(problem: str, permission: str | None) -> str:
    advice = failed(problem, permission).replace("omment again", "omment `@bot refresh`")
    return md.paragraphs("### 🚫 Baselines: the report could not be made", advice)


def branch_moved(head: str) -> str:
    return (
        f"Nothing was changed: the branch has moved to {md.sha(head)} since the command, "
        "past the code that was tested. Comment again when its results are in."
    )


def refreshed(head: str) -> str:
    return f"The report for {md.sha(head)} is up to date."


def _scope(entry: FlakyEntry) -> str:
    metrics = f", {md.codes(entry.metrics)}" if entry.metrics else ""
    baselines = f" in {md.codes(entry.baselines, 3)}" if entry.baselines else ""
    absent = "; it may leave no row" if entry.may_be_absent else ""
    return f"{md.code(entry.model)} on {md.code(entry.platform)}{metrics}{baselines}{absent}"


def flaky_scopes(entries: Sequence[FlakyEntry], *, listed: bool) -> str:
    opening = "Listed as flaky" if listed else "No longer flaky"
    return f"{opening}:\n{md.bullets(list(map(_scope, entries)))}" if entries else ""


def flaky_commit_message(entries: Iterable[FlakyEntry], *, listed: bool) -> str:
    models = list(dict.fromkeys(inert(entry.model) for entry in entries))
    named = ", ".join(models) if len(models) <= 2 else md.count(len(models), "model")
    return f"List {named} as flaky" if listed else f"Take {named} off the flaky list"


def committed_in(commit: str) -> str:
    return f"Committed in {commit}."


def opened(url: str) -> str:
    return f"Opened {url}."


def nothing_flaky(models: Sequence[str], *, already: bool) -> str:
    if already:
        return f"Nothing was changed: the flaky list already covers {md.codes(models)}."
    return f"Nothing was changed for {md.codes(models)}: an entry covers a model's findings, and it has none that can be flaky."


def not_listed(models: Sequence[str], known: Iterable[str]) -> str:
    return f"Nothing was changed: {md.codes(models)} is not listed as flaky there.{_guess(nearest(models[0], set(known) - set(models)))}"


def scripts_to_edit(edits: Sequence[tuple[FlakyEntry, str, str]], *, listed: bool) -> str:
    """`edits` holds each entry with the script and the variable that CI itself reads."""
    lines = [
        f"{'add' if listed else 'remove'} {md.code(entry.model)} {'to' if listed else 'from'} {md.code(variable)} in {md.code(path)}"
        + ("" if entry.platform == "all" else f", for {md.code(entry.platform)}")
        for entry, path, variable in edits
    ]
    return (
        f"CI's own jobs read other lists, which the bot does not edit. There:\n{md.bullets(lines)}"
        if lines
        else ""
    )


def reran(started: Sequence[Job], refused: Sequence[tuple[Job, str]]) -> str:
    def name(job: Job) -> str:
        return md.link(job.name, job.url)

    return md.paragraphs(
        f"Running again:\n{md.bullets(list(map(name, started)), 20_000)}" if started else "",
        f"Not started:\n{md.bullets([f'{name(job)}: {md.code(why)}' for job, why in refused], 20_000)}"
        if refused
        else "",
        "GitHub starts a job again only in a run that has ended. Comment `@bot rerun` once it has."
        if refused
        else "",
    )


def unknown_workflow(name: str, known: Sequence[str]) -> str:
    offer = (
        f"It names {md.codes(known, 20)}.{_guess(nearest(name, known))}"
        if known
        else "It has no `run` section."
    )
    return f"Nothing was started: the config does not name {md.code(name)}. {offer}"


def labelled(name: str, label: str, *, already: bool) -> str:
    if already:
        return f"This pull request has the label {md.code(label)}, so {md.code(name)} runs on every push."
    return (
        f"Added the label {md.code(label)}, which starts {md.code(name)}. Its results will join the report."
    )


def dispatched(name: str, branch: str) -> str:
    return f"Started {md.code(name)} on {md.code(branch)}. Its results will join the report."


def cannot_dispatch(name: str) -> str:
    return f"Nothing was started: {md.code(name)} is started by dispatch, which cannot reach a fork's branch."
