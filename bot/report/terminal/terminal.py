"""What `check` and `update` print."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from bot.core.ci.results import Gap, Why
from bot.core.tables.reader import Key, model_name
from bot.core.update.plan import UnknownName, Update
from bot.core.verdicts.changes import largest_first, mean_changes, relative_change
from bot.core.verdicts.findings import Excuse, Finding
from bot.core.verdicts.judge_commit import Judgement
from bot.core.verdicts.rules import Verdict
from bot.core.verdicts.wide_tolerances import all_wide_tolerances
from bot.report.commands.updates import left_out_lines, summary
from bot.report.findings.directions import direction_advice
from bot.report.findings.executions import every_value, is_repeated
from bot.report.findings.folding import group_change, timing_groups
from bot.report.findings.gains import too_good_warning
from bot.report.findings.names import Names, noun_of
from bot.report.findings.rows import lost_value, wide_tolerance_text
from bot.report.text.figures import mean_text, measurement, percent
from bot.report.text.markdown import count, one_line

_MOST_GROUPS = 20
_WORDS = {Verdict.NEW: "MISSING", Verdict.SKIPPED: "EAGER_FAILED"}
_SUFFIXES = {
    None: "",
    Excuse.UNSURE: "",
    Excuse.IMPROVED: "",
    Excuse.FLAKE: "_AFTER_FLAKE",
    Excuse.NOISE: "_AFTER_NOISE",
    Excuse.FLAKY: "_BUT_FLAKY",
    Excuse.ON_TRUNK: "_ON_TRUNK",
    Excuse.BELOW: "_FROM_BELOW",
    Excuse.UNSTABLE: "_BUT_UNSTABLE",
    Excuse.INFO: "_BUT_NOT_BLOCKING",
}
_CLOSINGS = {
    Verdict.FAIL: "failed",
    Verdict.CONFLICT: "had results that disagree",
    Verdict.NO_RESULT: "left no result",
    Verdict.NEW: "not in the baseline",
    Verdict.IMPROVED: "improved",
}


def status_word(finding: Finding) -> str:
    """The finding's status in the words of PyTorch's own checkers, which people search logs for."""
    word, is_status = _WORDS.get(finding.verdict, finding.verdict.value), finding.rule.is_status
    if finding.flaky and finding.verdict is (Verdict.IMPROVED if is_status else Verdict.PASS):
        return "PASS_BUT_FLAKY"
    if not finding.changed:
        return word
    return f"{word}{_SUFFIXES[finding.excuse]}:"


def _values(finding: Finding) -> str:
    if finding.verdict is Verdict.CONFLICT:
        shown = " or ".join(
            dict.fromkeys(row.value or "" for each in finding.deciding for row in each.values)
        )
    elif finding.verdict is Verdict.NO_RESULT:
        shown = f"{finding.actual or ''}({lost_value(finding)})"
    else:
        shown = _quantity(finding, finding.actual) or ""
    change = relative_change(finding)
    values = f"{finding.metric}={shown}, expected={_quantity(finding, finding.expected)}"
    values += "" if change is None else f" ({percent(change)})"
    if is_repeated(finding):
        values += f"; {every_value(finding, lambda text: measurement(finding, text) or text)}"
    return values


def _quantity(finding: Finding, text: str | None) -> str | None:
    number = measurement(finding, text)
    return text if number is None else f"{number} {finding.unit}".strip()


def _line(finding: Finding) -> str:
    word = status_word(finding)
    values = f" {_values(finding)}" if word.endswith(":") else ""
    width = 9 if finding.rule.is_status else 19
    return one_line(f"{finding.model:34}  {word:{width if values else 0}}{values}", 1_000)


def model_lines(findings: Iterable[Finding]) -> Iterator[str]:
    """One baseline's lines: statuses first, then changed measurements, then other numbers.

    A model whose numbers are all unchanged gets one line for them.
    """
    findings = list(findings)
    moved = largest_first(f for f in findings if f.changed and relative_change(f) is not None)
    groups: dict[tuple[bool, Key], list[Finding]] = defaultdict(list, {(True, f.key): [] for f in moved})
    for finding in findings:
        groups[not finding.rule.is_status, finding.key].append(finding)
    for _, group in sorted(groups.items(), key=lambda item: item[0][0]):
        yield from map(_line, [finding for finding in group if finding.changed] or group[:1])


def _names(models: Iterable[str], most: int = 50) -> str:
    distinct = list(dict.fromkeys(models))
    more = f" and {len(distinct) - most:,} more" if len(distinct) > most else ""
    return " ".join(map(one_line, distinct[:most])) + more


def _named(findings: Sequence[Finding], words: str, names: Names) -> Iterator[str]:
    """Their names in one line, and then a line for each group of measurements."""
    if not findings:
        return
    listed = _names(names.model(finding) for finding in findings if relative_change(finding) is None)
    yield f"{count(len({finding.key for finding in findings}), noun_of(findings))} {words}: {listed}".strip()
    groups = timing_groups(largest_first(findings))
    for group in groups[:_MOST_GROUPS]:
        name, changes, share = group_change(group, names)
        yield one_line(f"  {name:44}  {group[0].metric} {changes}{share and f' in {share} rows'}", 1_000)
    if len(groups) > _MOST_GROUPS:
        yield f"  and {len(groups) - _MOST_GROUPS:,} more"


def unsettled(judgement: Judgement, check_command: str, unchecked: int) -> Iterator[str]:
    """What neither passed nor blocks, and the step that settles it. CI's results have no `check_command`."""
    if unsure := sum(finding.excuse is Excuse.UNSURE for finding in judgement.findings):
        step = (
            f"measure again and run: {check_command} --repeat FILE" if check_command else "run the job again."
        )
        yield f"To settle what is unsure ({count(unsure, 'result')}, worse but perhaps by noise), {step}"
    if unchecked:
        yield (
            f"Not checked: {count(unchecked, 'row')} of the baseline that these results lack. "
            "To check every row, give each shard as --actual, and add --complete."
        )


def absent_rows(judgement: Judgement, update_command: str) -> Iterator[str]:
    """The ways on, where results were taken to be complete and lack a row."""
    if any(finding.absent and finding.blocks for finding in judgement.findings):
        yield "If these results are only one shard or a selection, add --partial."
        yield f"If a row is gone for good, run: {update_command} --complete --remove NAME"


def closing(judgement: Judgement, update_command: str, steps: Sequence[str] = ()) -> Iterator[str]:
    """The summary at the end of `check`, and what to do next."""
    names = Names(judgement.findings)
    for mean in mean_changes(judgement.findings):
        subject = f"{mean.example.metric} over {mean.rows:,} rows of {mean.example.baseline}"
        yield one_line(f"Geometric mean of {subject}: {mean_text(mean)}", 1_000)
    blocking = [finding for finding in judgement.findings if finding.blocks]
    for verdict, words in _CLOSINGS.items():
        yield from _named([f for f in blocking if f.shown_verdict is verdict], words, names)
    unsure = [finding for finding in judgement.findings if finding.excuse is Excuse.UNSURE]
    yield from _named(unsure, "unsure", names)
    yield from _named([f for f in judgement.findings if f.excuse is Excuse.FLAKE], "flaked", names)
    yield from steps
    yield from direction_advice(blocking, one_line)
    yield from too_good_warning(blocking, names, one_line)
    if any(finding.can_be_recorded for finding in blocking):
        yield f"If these changes are intended, run: {update_command}"
    if not judgement.blocks:
        still_open = f", {len(unsure):,} of them unsure" if unsure else ""
        yield f"Nothing blocks: {count(len(judgement.findings), 'result')} checked{still_open}."


def gap_text(gap: Gap) -> str:
    cause = gap.cause
    words = cause.diagnosis or cause.why.replace("_", " ")
    subject = gap.baseline if cause.why in (Why.NOT_REACHED, Why.NOT_FED, Why.UNMATCHED) else cause.detail
    return one_line(f"{gap.job.name}: {words}" + (f" ({subject})" if subject else ""), 600)


def check_lines(
    judgement: Judgement, update_command: str, steps: Sequence[str] = (), *, changes_only: bool = False
) -> Iterator[str]:
    by_baseline: dict[str, list[Finding]] = defaultdict(list)
    for finding in judgement.findings:
        if finding.changed or not changes_only:
            by_baseline[finding.baseline].append(finding)
    for path, findings in by_baseline.items():
        if changes_only:
            yield one_line(path, 400)
        yield from model_lines(findings)
        yield ""
    yield from dict.fromkeys(f"NO_RESULT: {gap_text(gap)}" for gap in judgement.gaps)
    yield from (f"warning: {wide_tolerance_text(each, one_line)}" for each in all_wide_tolerances(judgement))
    yield from closing(judgement, update_command, steps)


def as_json(judgement: Judgement) -> str:
    findings = [
        {
            "model": finding.model,
            "metric": finding.metric,
            "verdict": finding.verdict,
            "label": finding.label,
            "flaky": finding.flaky,
            "expected": finding.expected,
            "actual": finding.actual,
            "values": [each.value for each in finding.measurements],
            "baseline": finding.baseline,
            "platform": finding.platform or None,
            "on_trunk": finding.on_trunk,
            "blocks": finding.blocks,
        }
        for finding in judgement.findings
    ]
    gaps = [
        {"job": gap.job.name, "baseline": gap.baseline or None, "cause": gap.cause.why}
        for gap in judgement.gaps
    ]
    errors = [{"file": error.file, "line": error.line, "cause": error.cause} for error in judgement.errors]
    return json.dumps({"findings": findings, "gaps": gaps, "errors": errors, "blocks": judgement.blocks})


def annotations(judgement: Judgement) -> Iterator[str]:
    """Workflow commands that put blocking and unsure findings on their baseline's line. Actions shows ten."""

    def escaped(text: str, also: str = "") -> str:
        return "".join(f"%{ord(char):02X}" if char in f"%\r\n{also}" else char for char in text)

    suspects = largest_first(finding for finding in judgement.findings if finding.is_suspect)
    for finding in sorted(suspects, key=lambda finding: not finding.blocks)[:10]:
        table = judgement.baselines[finding.baseline].table
        keys = [row.key for row in table.rows] if table else []
        line = f",line={table.line_of(keys.index(finding.key))}" if table and finding.key in keys else ""
        file = escaped(table.path if table else finding.baseline, ":,")
        message = escaped(f"{finding.model}: {_values(finding)}")
        level = "error" if finding.blocks else "warning"
        yield f"::{level} file={file}{line},title={finding.shown_verdict}::{message}"


def update_lines(update: Update, gaps: Sequence[Gap], *, dry_run: bool) -> Iterator[str]:
    for change in update.changes:
        finding = change.finding
        moved = f"{finding.metric}: {finding.expected or '(new)'} -> {change.value}"
        yield one_line(f"{finding.model:34}  {moved}  ({finding.baseline})", 1_000)
    yield from (one_line(f"{model_name(key):34}  removed  ({path})", 1_000) for path, key in update.removed)
    noun = noun_of(change.finding for change in update.changes)
    reasons = left_out_lines(update, lambda keys: _names(map(model_name, keys)), noun)
    yield from (f"Left out {line}" for line in reasons)
    yield from dict.fromkeys(f"No results from {gap_text(gap)}" for gap in gaps)
    yield (
        f"{'Would update' if dry_run else 'Updated'} {summary(update)}."
        if update.files
        else "Nothing to update."
    )


def older_than_checkout(findings: Sequence[Finding]) -> str:
    return (
        f"Left out {_names(dict.fromkeys(finding.model for finding in findings))}: the checkout's values "
        "have changed since the commit that CI tested. Push and let CI run again, or name the model."
    )


def unknown_name(error: UnknownName) -> str:
    guess = f"; did you mean '{error.suggestion}'?" if error.suggestion else ""
    return f"these results have no {error.kind} '{error.name}'{guess}"


def not_compared(columns: Sequence[str]) -> str:
    return f"note: not compared without a config, which `baseline-bot init` writes: {_names(columns)}"
