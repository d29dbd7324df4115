"""Whether anything measured the cells that a pull request edits. The check is green only if a job did."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from bot.core.ci.results import Result
from bot.core.config.feeds import Metric
from bot.core.config.project import Config
from bot.core.config.where import selects
from bot.core.review.changed_rows import ChangedRow, changed_rows
from bot.core.tables.numbers import parse_number
from bot.core.tables.reader import Cells, Key
from bot.core.verdicts.baselines import Files
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_commit import Checkout, Judgement, judge_all
from bot.core.verdicts.rules import QUIET, Verdict

WHOLE_ROW = ""  # In place of a metric, for a row that was deleted.


class Support(Enum):
    """What shows an edited value. The weakest comes first."""

    NOTHING = auto()
    TRUNK = auto()  # No job measured it here, and trunk's nearest result has the new value.
    OTHER_VALUE = auto()  # A job measured the cell here, and got something else.
    HERE = auto()


@dataclass(frozen=True)
class EditedCell:
    baseline: str
    key: Key
    metric: str
    old: str | None
    new: str | None  # None if the cell was blanked or its row deleted.
    support: Support = Support.NOTHING
    seen: str = ""  # The other value that a job here has, or else trunk.

    @property
    def is_measured(self) -> bool:
        return self.support in (Support.HERE, Support.OTHER_VALUE)


def edited_cells(config: Config, before: Files, after: Files, judgement: Judgement) -> list[EditedCell]:
    """The cells whose value, tolerance or unit was edited, and the deleted rows; and what jobs measured."""
    rows = [row for row in changed_rows(config, before, after)[0] if row.feed.baseline in after]
    cells = list(dict.fromkeys(cell for row in rows for cell in _cells_of(row)))
    return _held_against(judgement, cells) if cells else []


def with_trunks_support(
    config: Config, cells: Sequence[EditedCell], files: Files, on_trunk: Sequence[Result]
) -> list[EditedCell]:
    """Adds what trunk's results show for the unmeasured cells. `files` has the edited baselines."""

    def supported(cell: EditedCell, there: EditedCell) -> EditedCell:
        if cell.is_measured:
            return cell
        return replace(there, support=Support.TRUNK if there.support is Support.HERE else Support.NOTHING)

    return list(map(supported, cells, _held_against(judge_all(config, Checkout(files), on_trunk), cells)))


def _held_against(judgement: Judgement, cells: Sequence[EditedCell]) -> list[EditedCell]:
    # A baseline without a file of its own is measured against the common one.
    files = {path: each.table.path for path, each in judgement.baselines.items() if each.table}
    findings: dict[tuple[str | None, Key, str], list[Finding]] = defaultdict(list)
    for finding in judgement.findings:
        findings[files.get(finding.baseline), finding.key, finding.metric].append(finding)
    results = judgement.results
    reported = {(files.get(result.feed.baseline), key) for result in results for key in result.keys}
    # A row is known to be gone only if every shard has left its rows.
    whole = {files.get(r.feed.baseline) for r in results if not r.feed.benchmark.partial}
    whole -= {files.get(r.feed.baseline) for r in results if not (r.is_whole and r.ended)}

    def supported(cell: EditedCell) -> EditedCell:
        if cell.new is None:
            if (cell.baseline, cell.key) in reported:
                return replace(cell, support=Support.OTHER_VALUE)
            return replace(cell, support=Support.HERE) if cell.baseline in whole else cell
        measured = list(filter(_has_value, findings.get((cell.baseline, cell.key, cell.metric), ())))
        if differing := [finding for finding in measured if finding.verdict not in QUIET]:
            values = (f.actual or row.value for f in differing for each in f.deciding for row in each.values)
            seen = " / ".join(dict.fromkeys(filter(None, values)))
            return replace(cell, support=Support.OTHER_VALUE, seen=seen)
        return replace(cell, support=Support.HERE) if measured else cell

    return list(map(supported, cells))


def _has_value(finding: Finding) -> bool:
    # A model that crashed is recorded with the counts that it reports, though it measured none.
    if finding.verdict is Verdict.SKIPPED:
        return finding.actual == finding.expected
    return finding.verdict is not Verdict.NO_RESULT


def _cells_of(row: ChangedRow) -> Iterator[EditedCell]:
    if not selects(row.feed.benchmark.where, row.new or row.old):
        return
    if not row.new:
        yield EditedCell(row.feed.baseline, row.key, WHOLE_ROW, None, None)
        return
    for metric in row.metrics:
        then, now = _expectation(metric, row.old), _expectation(metric, row.new)
        if then != now and metric.settings.floor is None:
            yield EditedCell(row.feed.baseline, row.key, metric.column, then and then[0], now and now[0])


def _expectation(metric: Metric, row: Cells) -> tuple[str, str, str] | None:
    """The value with its tolerance and unit. None for a blank, and for a note in a column of numbers."""
    value, unit = row.get(metric.column), metric.settings.unit_column or ""
    if not value or not (metric.settings.good or parse_number(value) is not None):
        return None
    return value, row.get(metric.tolerance_column or "", ""), row.get(unit.casefold(), "")
