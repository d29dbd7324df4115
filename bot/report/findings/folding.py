"""Summarises many findings in a few lines, with one line for those that changed in the same way."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from bot.core.tables.numbers import parse_number
from bot.core.verdicts.changes import relative_change
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.rules import Verdict
from bot.report.findings.executions import tally
from bot.report.findings.names import Names, entry_of, group_of, heading_of, noun_of
from bot.report.findings.rows import label, lost_value, metric, quantity, signed, value, where
from bot.report.text import markdown as md
from bot.report.text import screen
from bot.report.text.alike import examples, grouped
from bot.report.text.figures import percent_range

_MOST_STEPS = 3


def grouped_timings(findings: Sequence[Finding]) -> list[Finding]:
    """The measurements to show by group: all that have a `group` if several in one changed, or else none."""
    timings = [finding for finding in findings if entry_of(finding).group and is_timing(finding)]
    return timings if any(len(group) > 1 for group in timing_groups(timings)) else []


def summary(findings: Sequence[Finding], names: Names) -> list[screen.Section]:
    """The summary: status changes, then counts and lost or new rows, then measurements."""
    statuses = _bullets([f for f in findings if _is_status_change(f)], names)
    others = _bullets([f for f in findings if not (_is_status_change(f) or is_timing(f))], names)
    return [
        replace(screen.bullets(statuses, "**Status changes**"), least=5),
        screen.bullets(others, "**Other changes**" if statuses else ""),
        _timings(timing_groups(findings), names),
    ]


def _is_status_change(finding: Finding) -> bool:
    is_harmless = finding.verdict is Verdict.NEW and not finding.is_regression
    return finding.rule.is_status and not finding.absent and not is_harmless


def is_timing(finding: Finding) -> bool:
    """Whether it is a measurement whose change can be given in percent."""
    return relative_change(finding) is not None


def _step(finding: Finding) -> Decimal | None:
    """How far a count moved."""
    if finding.rule.is_status or finding.is_cleared or finding.verdict is Verdict.NO_RESULT:
        return None
    before, now = parse_number(finding.expected or ""), parse_number(finding.actual or "")
    return None if before is None or now is None else now - before


def change_text(finding: Finding) -> str:
    """What happened, in words that are the same for findings that changed in the same way."""
    name = metric(finding.metric)
    if finding.absent:
        return "no row"
    if finding.is_cleared:
        return f"{name} {tally(finding)}"
    if finding.verdict is Verdict.NO_RESULT:
        return f"{name}, {lost_value(finding)}"
    if finding.verdict is Verdict.CONFLICT:
        return f"{name}, results disagree"
    if finding.verdict is Verdict.NEW:
        return f"{name} {value(finding.actual)}" if finding.is_regression else "not in the baseline"
    if (step := _step(finding)) is not None:
        return f"{name} {signed(step)}"
    return f"{name} {value(finding.expected)} → {value(finding.actual)}"


def _bullets(findings: Sequence[Finding], names: Names) -> list[str]:
    bullets = []
    for of_metric in grouped(findings, lambda f: (f.label, f.metric if _step(f) is not None else None)):
        alike = sorted(grouped(of_metric, change_text), key=len, reverse=True)
        # Counts that each moved by another amount are one line with their range.
        is_scattered = _step(of_metric[0]) is not None and len(alike) > _MOST_STEPS
        kept = _MOST_STEPS - 1 if is_scattered else len(alike)
        bullets += [_bullet(change_text(group[0]), group, names) for group in alike[:kept]]
        if rest := [finding for group in alike[kept:] for finding in group]:
            rest.sort(key=lambda finding: -abs(_step(finding) or Decimal(0)))
            least, most = (signed(_step(finding) or Decimal(0)) for finding in (rest[-1], rest[0]))
            bullets.append(_bullet(f"{metric(rest[0].metric)} {least} to {most}", rest, names))
    return bullets


def _bullet(change: str, findings: Sequence[Finding], names: Names) -> str:
    return f"{label(findings[0], bold=True)} {change}: {who(findings, names)}"


def who(findings: Sequence[Finding], names: Names) -> str:
    """Names the affected rows, as in "40 models in 22 files", with a few examples."""
    rows = list({finding.key: finding for finding in findings}.values())
    some, files = examples(map(names.model, rows)), _files(findings, names)
    if len(rows) == 1:
        return f"{some} in {files}"
    return f"{md.count(len(rows), noun_of(rows))} in {files} ({some})"


def _files(findings: Sequence[Finding], names: Names) -> str:
    files = len({finding.baseline for finding in findings})
    return where(findings[0], names, wrap=True) if files == 1 else md.count(files, "file")


def timing_groups(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Groups the measurements that share a line. The groups keep the order of the findings."""
    return grouped(filter(is_timing, findings), lambda f: (f.label, f.metric, group_of(f)))


def group_change(group: Sequence[Finding], names: Names) -> tuple[str, str, str]:
    """A group's name, the range of its changes, and how many of its rows changed. Plain text."""
    changes = percent_range([relative_change(finding) or 0 for finding in group])
    is_named_group = entry_of(group[0]).group and names.group_size(group[0]) > 1
    if len({finding.key for finding in group}) == 1 and not is_named_group:
        return names.model(group[0]), changes, ""
    rows = sum(map(names.group_size, {finding.baseline: finding for finding in group}.values()))
    return names.group(group[0]), changes, f"{len(group):,} of {max(rows, len(group)):,}"


def _timings(groups: Sequence[Sequence[Finding]], names: Names) -> screen.Section:
    firsts = [group[0] for group in groups]
    places = {(tuple(f.platforms), f.baseline, f.metric) for group in groups for f in group}
    # One place and metric for all is said once, above the table, which leaves the names more room.
    is_one_place = len(places) == 1
    has_groups = any(group_change(group, names)[2] for group in groups)

    def cells(group: Sequence[Finding]) -> list[str]:
        largest, (name, changes, share) = group[0], group_change(group, names)
        place = [] if is_one_place else [f"{metric(largest.metric)} in {_files(group, names)}"]
        values = f"{quantity(largest, largest.expected, unit=False)} → {quantity(largest, largest.actual)}"
        name = "<br>".join([md.code(name), *place])
        return [label(largest), name, f"**{changes}**", *[share] * has_groups, values]

    columns = ["", heading_of(firsts), "Change:"]
    columns += ["Rows:", "Largest:"] if has_groups else ["Values:"]
    # Without groups the table has no title, and so no fold: the list of all findings has the other rows.
    table = screen.table(columns, map(cells, groups), len(groups), "Groups" if has_groups else "")
    intro = f"{metric(firsts[0].metric)} in {_files(firsts, names)}:" if is_one_place else ""
    return replace(table, intro=intro)
