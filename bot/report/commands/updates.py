"""What an update did, for the reply and for the commit."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from enum import Enum

from bot.core.ci.results import Why
from bot.core.tables.reader import Key, model_name
from bot.core.update.plan import Reason, Selection, Update
from bot.core.update.rewrite import CellUpdate, FileUpdate
from bot.core.verdicts.changes import largest_first
from bot.core.verdicts.judge_commit import Judgement
from bot.core.verdicts.rules import Verdict
from bot.core.verdicts.trunk import NOT_ASKED
from bot.report.findings import folding
from bot.report.findings.gaps import by_job
from bot.report.findings.listing import listing
from bot.report.findings.names import Names, noun_for, noun_of, placeholder
from bot.report.findings.rows import error_line, labelled_table, metric, quantity
from bot.report.text import markdown as md
from bot.report.text import screen
from bot.report.text.alike import MOST_ROWS, grouped
from bot.report.text.patch import render_patch

MAX_PATCH_BYTES = 30_000
UNFOLDED_PATCH_LINES = 40
_APPLY = "Apply it with"  # The start of `patch_block`'s text when the patch is shown unfolded.
# Leave room for the reply's opening and closing lines.
_ACCOUNT_BYTES = md.MAX_BYTES - 3_000
_ACCOUNT_LINES = screen.SCREEN_LINES - 7

REASONS = {
    Reason.EXCEPTED: "`--except` names it",
    Reason.CONFLICT: "the jobs disagree",
    Reason.NO_RESULT: "no usable result; if a model is gone for good, `--remove MODEL` deletes its row",
    Reason.SKIPPED: "numbers from a run that measured nothing",
    Reason.FLOOR: "the floor is set in the config",
    Reason.ZERO: "zero or less is not a valid measurement; name it to record that anyway",
    Reason.UNIT: "its unit has changed; set the metric's `unit_column`, or edit the row by hand",
    Reason.FORMULA: "it has text that starts with `=`, `+`, `-` or `@`, which a spreadsheet would run",
    Reason.INFO: "the metric has `blocks: false`; name the row to record it",
    Reason.UNSURE: "noise could explain it; name the row to record it anyway",
    Reason.GAIN: "the sweep records a gain once it lasts; name the row to record it now",
    Reason.ON_TRUNK: "trunk has the same change; name the model or add `--all` to record it here",
    Reason.BELOW: "it comes from lower in the stack; record it there, or name the model to record it here",
    Reason.FLAKY: "flaky; name the model to record it",
    Reason.UNSTABLE: "from an unstable job",
    Reason.MACHINE: "it looks like an infrastructure failure; name the model to record it",
    Reason.UNNAMED_REGRESSION: "this repository records a regression only if its model is named",
    Reason.UNSEEN_REGRESSION: "a regression that turned up after the command; to accept it, comment again",
    Reason.BEHIND_BASE: "the base branch has changed this row; merge or rebase first",
    Reason.HALF_A_ROW: "its row would have a blank cell, which is never compared; name the model to add it",
    Reason.HALF_A_COLUMN: "a new column is written for every row or for none, and `--except` leaves one out",
    Reason.STILL_REPORTS: "it still has results",
    Reason.INCOMPLETE: "not every job for its baseline ended with complete results",
}


class Obstacle(Enum):
    """Why a change is offered as a patch."""

    DRY_RUN = "This is a dry run, so nothing was committed."
    STACKED = "This branch belongs to a stack, whose tool would lose a commit pushed to it."
    NO_EDITS = "This fork does not allow edits by maintainers."
    REFUSED = "GitHub refused the commit."


def summary(update: Update) -> str:
    rows = [f"{md.count(len(update.removed), 'row')} removed"] if update.removed else []
    regressions = sum(change.finding.is_regression for change in update.changes)
    cells = [md.count(len(update.changes), "value")] if len(update.changes) > regressions else []
    worse = [md.count(regressions, "regression") + " among them" * bool(cells)] if regressions else []
    return f"{md.count(len(update.files), 'baseline')} ({', '.join([*cells, *worse, *rows])})"


def committed(update: Update, judgement: Judgement, commit: str) -> str:
    return md.paragraphs(f"Updated {summary(update)} in {commit}.", account(update, judgement, beside=0))


def unchanged(update: Update, judgement: Judgement) -> str:
    why = " The baselines already match the results." if judgement.findings else " No results are in yet."
    why = "" if update.left_out or judgement.blocks else why
    return md.paragraphs(f"Nothing to update.{why}", account(update, judgement))


def as_patch(update: Update, judgement: Judgement, obstacle: Obstacle, refusal: str, command: str) -> str:
    opening = f"{obstacle_text(obstacle, refusal)} The patch updates {summary(update)}."
    local = f"a checkout of the branch, run:\n{md.block(command, 'sh')}"
    changes, patch = account(update, judgement), patch_block(update.files)
    if patch.startswith(_APPLY):
        return md.paragraphs(opening, changes, patch, f"Or, in {local}")
    return md.paragraphs(opening, f"In {local}", changes, patch)


def obstacle_text(obstacle: Obstacle, refusal: str) -> str:
    return f"{obstacle.value} It said: {md.code(refusal, 300)}." if refusal else obstacle.value


def patch_block(files: Mapping[str, FileUpdate]) -> str:
    patch = render_patch(files)
    block = md.block(patch, "diff")
    if md.size(block) > MAX_PATCH_BYTES or "`" * md.MAX_FENCE in patch:
        return "The patch is too large for a comment."
    # A browser drops carriage returns from what is copied.
    text = f"{_APPLY} `git apply{' --ignore-whitespace' if chr(13) in patch else ''}`:\n{block}"
    lines = patch.count("\n")
    return md.details(f"The patch: {lines:,} lines", text) if lines > UNFOLDED_PATCH_LINES else text


def local_command(repo: str, number: int, selection: Selection) -> str:
    words = ["baseline-bot", "update", "--repo", repo, "--pr", str(number)]
    words += ["--platform", selection.platform] if selection.platform else []
    words += ["--all"] * selection.with_trunk + ["--remove"] * selection.remove
    words += [word for name in selection.metrics for word in ("--metric", name)]

    def names(models: Sequence[str]) -> list[str]:
        return list(map(shlex.quote, models)) if len("".join(models)) < 2_000 else ["MODEL…"]

    excepted = ["--except", *names(selection.excepted)] if selection.excepted else []
    return " ".join([shlex.join(words), *names(selection.models), *excepted])


def account(update: Update, judgement: Judgement, beside: int = MAX_PATCH_BYTES) -> str:
    """What changed, what was left out and why, and what to do next. `beside` is room kept for a patch."""

    names, noun = Names(judgement.findings), noun_for(result.feed.benchmark for result in judgement.results)
    changes, all_changes = _changes(update.changes, names)
    removed = [f"Removed {md.code(names.row(key))} from {md.code(path)}." for path, key in update.removed]
    left_out = left_out_lines(update, lambda keys: md.codes(map(names.row, keys)), noun)
    sections = [
        *changes,
        screen.bullets(removed, title="Removed rows"),
        screen.bullets(left_out, "Left out:", "Left out"),
        screen.notes(_warnings(update, judgement), "Warnings"),
    ]
    return screen.page(
        sections, folded=all_changes, lines=_ACCOUNT_LINES, budget=_ACCOUNT_BYTES - beside
    ).text


def _changes(
    changes: Sequence[CellUpdate], names: Names
) -> tuple[list[screen.Section], list[screen.Section]]:
    """What to show of the values that were written, and what to fold."""
    # A row that was added is NEW, whether or not trunk's results have it too.
    shown = [
        replace(c.finding, trunk_view=NOT_ASKED) if c.finding.verdict is Verdict.NEW else c.finding
        for c in changes
    ]
    written = {id(finding): change.value for finding, change in zip(shown, changes, strict=True)}
    findings = largest_first(shown)
    if len(findings) > MOST_ROWS:
        return folding.summary(findings, names), listing(findings, names, f"All {len(findings):,} values")
    rows = [
        [metric(f.metric), quantity(f, f.expected), f"**{quantity(f, written[id(f)])}**"] for f in findings
    ]
    table = labelled_table(findings, names, ["Metric", "Was:", "Now:"], rows)
    return [replace(table, title="Values", least=MOST_ROWS)], []


def left_out_lines(update: Update, names: Callable[[Iterable[Key]], str], noun: str) -> list[str]:
    """One line for each reason. `noun` is what a row is called."""
    by_reason = grouped(update.left_out, lambda item: item.reason)

    def why(reason: Reason) -> str:
        return REASONS[reason].replace("model", noun).replace("MODEL", placeholder(noun))

    return [f"{names(item.key for item in items)}: {why(items[0].reason)}." for items in by_reason]


def _warnings(update: Update, judgement: Judgement) -> list[str]:
    lines = [error_line(error) for error in judgement.errors]
    if forked := [path for path in update.files if judgement.baselines[path].falls_back]:
        lines.append(f"📄 Created {md.codes(forked)}: from now on it differs from the common file.")
    if unreached := [gap.baseline for gap in judgement.gaps if gap.cause.why is Why.NOT_REACHED]:
        lines.append(f"⚠️ {md.codes(unreached)} was not reached by its job, so a second round may be needed.")
    if jobs := by_job([gap for gap in judgement.gaps if gap.cause.why is not Why.NOT_REACHED]):
        silent = md.count(len(jobs), "job")
        lines.append(f"⚠️ {silent} left no results, and those rows stay as they are. Try `@bot rerun`.")
    if pending := {result.job for result in judgement.results if not result.job.conclusion}:
        lines.append(f"⏳ {md.count(len(pending), 'job')} had not finished, so a second round may be needed.")
    return lines


def inert(text: str) -> str:
    """Makes text safe for a commit message, which has no code spans to disarm `fixes #1` or `[skip ci]`."""
    return re.sub(r"[^\w./:+=-]|(?<=:)/|(?<=\bGH)-", "_", text[:120], flags=re.IGNORECASE)


def _reason_line(reason: str) -> str:
    """A person's words as one line, which can be no trailer, and neither skips CI nor closes an issue."""
    line = " ".join(md.one_line(reason, len(reason)).split())
    line = re.sub(r"(?i)\[((?:skip|no|ci|actions)[ _-](?:skip|ci|actions))\]", r"(\1)", line)
    line = re.sub(r"(?i)\b(skip-checks) ?:", r"\1", line)
    closing = r"(?i)\b(close[sd]?|fix(?:e[sd])?|resolve[sd]?)\b[: ]*+(?=[\w./-]*+#\d|GH-\d|https?://)"
    return line and "Reason: " + re.sub(closing, r"\1 issue ", line)


def commit_message(update: Update, reason: str = "") -> str:
    def lines(changes: Sequence[CellUpdate]) -> list[str]:
        return [
            f"- {inert(c.finding.model)} {inert(c.finding.metric)}: "
            f"{inert(c.finding.expected or 'new')} -> {inert(c.value)} ({inert(c.finding.baseline)})"
            for c in changes
        ]

    sections = {
        "Regressions": lines([change for change in update.changes if change.finding.is_worse]),
        f"Improvements and new {noun_of(c.finding for c in update.changes)}s": lines(
            [c for c in update.changes if not c.finding.is_worse]
        ),
        "Removed": [f"- {inert(model_name(key))} ({inert(path)})" for path, key in update.removed],
    }
    body = [
        "\n".join(
            [f"{title}:", *listed[:100], *([f"- and {len(listed) - 100} more"] if len(listed) > 100 else [])]
        )
        for title, listed in sections.items()
        if listed
    ]
    subject = f"Update {md.count(len(update.files), 'benchmark baseline')}"
    return md.paragraphs(subject, _reason_line(reason), *body)
