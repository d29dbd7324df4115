"""The part of a config entry that the files alone decide. `init` and the commands without a config share it.

Where there is a baseline, it alone says what is compared and how. The run under test may be broken.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from bot.core.config.benchmarks import Benchmark, MetricSettings
from bot.core.errors import BadInput
from bot.core.setup.columns import (
    HARDWARE,
    LOOP_COUNT,
    Role,
    is_clock,
    numbers_in,
    spreads_among,
    unread_amount,
)
from bot.core.setup.keys import FILE
from bot.core.setup.metrics import Guess, literal
from bot.core.setup.quantities import of_name
from bot.core.setup.sheets import Sheet
from bot.core.tables.formats import FormatName

_PROVIDER = re.compile(r"(?<![a-z])(provider|backend|impl(ementation)?|variant|library)s?(?![a-z])")


@dataclass(frozen=True)
class Contents:
    """An entry's key and metrics. Columns are spelt as in the result files, as a new baseline's will be."""

    key: tuple[str, ...]
    metrics: Mapping[str, Guess]
    format: FormatName | None = None
    hardware: str = ""
    group: tuple[str, ...] = ()
    measured: str = ""
    where: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    passed_over: tuple[str, ...] = ()  # Results that are not compared, since the baseline lacks them.
    unused: tuple[str, ...] = ()  # Columns of numbers that neither name a row nor are compared.
    unread: Mapping[str, str] = field(default_factory=dict)  # As `_unread` gives them.

    def as_entry(self, actual: str, baseline: str) -> Benchmark:
        """An entry for local files, which need no job."""
        return Benchmark(
            job="",
            artifact="*",
            actual=(actual,),
            format=self.format,
            baseline=baseline,
            key=self.key,
            hardware=self.hardware or None,
            group=self.group,
            measured=self.measured or None,
            where=dict(self.where),
            metrics={name: guess.metric for name, guess in self.metrics.items()},
        )


def contents_of(actual: Sheet, baseline: Sheet | None, known: Sequence[Benchmark] = ()) -> Contents:
    """Infers how to read and compare results. `known` are entries that may describe some of the columns."""
    source = _with_new_rows(baseline, actual) if baseline else actual
    metrics = dict(source.metrics)
    if baseline and actual.tool:
        # The format states what is measured, so a column that the baseline lacks is NEW.
        added = {} if baseline.tool else source.guessed_metrics
        metrics = (
            {c: guess for c, guess in added.items() if not LOOP_COUNT.fullmatch(c)} | actual.metrics | metrics
        )
    like = next((entry for entry in known if _wrote(entry, actual)), None)
    if like and not baseline:
        metrics = {column: guess for column, guess in metrics.items() if column in _metrics_of([like])}
    for column, metric in _metrics_of(known).items():
        # A name such as `accuracy` or `speedup` means something else in another project.
        is_specific = "_" in column or (like and column in _metrics_of([like]))
        if is_specific and column in metrics and bool(metric.good) == bool(metrics[column].metric.good):
            metrics[column] = Guess(metric, stated=True)
    metrics = _with_unit_columns(metrics, source)
    # An override picks its rows by key columns.
    picked = (c for guess in metrics.values() for each in guess.metric.overrides for c in each.where)
    key = list(dict.fromkeys([*source.key, *picked]))
    is_timed = any(guess.metric.has_auto for guess in metrics.values())
    group = _group(key, actual) if is_timed else []
    titles = {**source.titles, **actual.titles}
    others = actual.metrics if baseline and actual.key and not like else {}
    measured = (like and like.measured) or ""
    return Contents(
        unused=_unused_numbers(actual, {*key, *metrics, measured.casefold()}),
        unread=_unread(actual),
        passed_over=tuple(titles[column] for column in others if column not in {*metrics, *key}),
        key=tuple(titles.get(column, column) for column in key),
        metrics={titles[column]: guess for column, guess in metrics.items()},
        format=actual.tool.name if actual.tool else None,
        hardware=titles.get(_hardware(source, key, metrics), "") if is_timed else "",
        group=tuple(titles[column] for column in group) if len(group) < len(key) else (),
        measured=measured,
        where=_without_other_rows(actual, baseline) if list(metrics) == ["value"] else {},
    )


def _unused_numbers(actual: Sheet, used: set[str]) -> tuple[str, ...]:
    """A name such as `samples` is taken for a setting, but may be a result. A known tool's never is."""
    others = () if actual.tool else (c for c in actual.columns if c not in used)
    return tuple(
        actual.titles[column]
        for column in others
        if not column.endswith("_tolerance") and numbers_in(set(actual.cells[column]))
    )


def _unread(actual: Sheet) -> dict[str, str]:
    """The columns that name rows only because they may be unreadable results, each with one such cell."""
    own = () if actual.tool else actual.key
    return {
        actual.titles[column]: cell
        for column in own[1:]
        if actual.roles[column] is Role.LABEL
        and (cell := unread_amount(column, actual.cells[column]))
        and not _tells_apart(column, [other for other in own if other != column], actual)
    }


def _with_new_rows(baseline: Sheet, actual: Sheet) -> Sheet:
    """The baseline with the key that fits both files. New rows add their names and units, but no values."""
    key = [column for column in actual.key if column in baseline.titles] if actual.tool else []
    if not key:
        key = [*baseline.key]
        # A baseline with fewer rows needs fewer columns to tell them apart.
        for column in (c for c in actual.key if c in baseline.titles and c not in key):
            key += [column] * _may_name_rows(column, key, baseline, actual)
    recorded = {tuple(row[column] for column in key) for row in baseline.rows}
    words = [c for c, role in baseline.roles.items() if c in key or role in (Role.LABEL, Role.DETAIL)]
    words = [column for column in words if column in key or not HARDWARE.fullmatch(column)]
    new = (row for row in actual.rows if tuple(row.get(column) for column in key) not in recorded)
    rows = (*baseline.rows, *({column: row.get(column, "") for column in words} for row in new))
    return replace(baseline, key=tuple(key), rows=rows, tool=actual.tool)


def _may_name_rows(column: str, key: Sequence[str], baseline: Sheet, actual: Sheet) -> bool:
    if column not in baseline.metrics:
        return baseline.roles[column] is Role.LABEL or _tells_apart(column, key, actual)
    if baseline.roles[column] is Role.LABEL:
        return _tells_apart(column, key, actual)
    is_open = not baseline.metrics[column].sure and baseline.metrics.keys() - {*key, column}
    return bool(is_open and numbers_in(actual.cells[column])) and _tells_apart(column, key, actual)


def _tells_apart(column: str, key: Sequence[str], sheet: Sheet) -> bool:
    return set(key) <= set(sheet.columns) and sheet.distinct([*key, column]) > sheet.distinct(key)


def refuse_merged_rows(actual: Sheet, baseline: Sheet, contents: Contents) -> None:
    """Raises BadInput if rows differ only in a column that the baseline lacks. They are not repeats."""
    key = [column.casefold() for column in contents.key]
    lacking = (c for c in actual.key if c in actual.titles and c not in baseline.titles)
    if column := next((c for c in lacking if _tells_apart(c, key, actual)), None):
        cause = (
            f"has rows that differ only in '{actual.titles[column]}', and {baseline.path} has no such column"
        )
        raise BadInput(
            actual.path, f"{cause}; add that column there, or delete that file and record it again"
        )


def refuse_other_key(actual: Sheet, baseline: Sheet, contents: Contents) -> None:
    """Raises BadInput if the baseline does not name a tool's rows as its format does."""
    shared = actual.titles.keys() & baseline.titles.keys()
    if actual.tool and not shared.issuperset(map(str.casefold, contents.key)):
        cause = f"does not name its rows by {', '.join(actual.key)}, as {actual.tool.name}'s results do"
        raise BadInput(baseline.path, f"{cause}; delete it, and record it again with `baseline-bot update`")


def _wrote(entry: Benchmark, actual: Sheet) -> bool:
    """Whether the file has the marks of this entry's results: its `measured` column beside its metrics."""
    due = {name.casefold() for name, metric in entry.metrics.items() if not metric.optional}
    measured = (entry.measured or "").casefold()
    return measured not in due and {measured, *due} <= set(actual.columns)


def _metrics_of(entries: Sequence[Benchmark]) -> dict[str, MetricSettings]:
    """The entries' metrics that can apply to any file. For each name, the first entry wins."""
    pairs = (pair for entry in reversed(entries) for pair in entry.metrics.items())
    return {
        name.casefold(): metric.model_copy(update={"optional": False})
        for name, metric in pairs
        if not (metric.floor or metric.column or metric.tolerance_column or metric.unit_column)
        and not any(override.where for override in metric.overrides)
    }


def _with_unit_columns(metrics: Mapping[str, Guess], source: Sheet) -> dict[str, Guess]:
    """Names each measurement's unit column. An only measurement finds its own."""
    measured = [column for column, guess in metrics.items() if guess.metric.is_measurement]
    units = {column: unit for column, unit in source.units.items() if column in measured and measured[1:]}
    return {
        column: replace(guess, metric=guess.metric.model_copy(update={"unit_column": source.titles[unit]}))
        if (unit := units.get(column))
        else guess
        for column, guess in metrics.items()
    }


def _hardware(source: Sheet, key: Sequence[str], metrics: Mapping[str, Guess]) -> str:
    if source.tool:
        devices = [column for column in source.columns if column == source.tool.hardware]
    else:
        devices = [c for c, role in source.roles.items() if role is Role.DETAIL and HARDWARE.fullmatch(c)]
    return next((c for c in devices if c not in key and c not in metrics and any(source.cells[c])), "")


def _group(key: Sequence[str], actual: Sheet) -> list[str]:
    """The `group` columns for one kernel at all sizes: the first, and any naming an implementation."""
    if actual.tool and actual.tool.group:
        return [column for column in key if column == FILE or column in actual.tool.group]
    return [key[0], *filter(_PROVIDER.search, key[1:])]


def _without_other_rows(actual: Sheet, baseline: Sheet | None) -> dict[str, tuple[str, ...]]:
    """A filter for a map from names to values, which may hold clocks and spreads among its results."""
    if actual.tool or not {"name", "value"} <= set(actual.columns):
        return {}
    values = dict(zip(actual.cells["name"], actual.cells["value"], strict=True))
    # A benchmark may be called `std_sort`. A spread is named after a quantity.
    spreads = [name for name in spreads_among(values) if of_name(name).kind]
    clocks = [name for name, value in values.items() if is_clock(name.casefold(), [value])]
    recorded = set(baseline.cells.get("name", ())) if baseline else set()
    others = tuple(f"!{literal(name)}" for name in (*clocks, *spreads) if name not in recorded)
    return {actual.titles["name"]: others} if others else {}
