"""Guesses how to compare a column. The direction comes from the format, then the unit, then the name."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.core.config.benchmarks import AUTO, MetricSettings
from bot.core.setup.columns import EXIT_CODE, GOOD, Columns, are_whole
from bot.core.setup.quantities import STATISTIC, Meaning, of_name, of_unit, words_of
from bot.core.tables.statements import Kind, Stated
from bot.core.tables.units import is_unit_column

# A model's quality does not depend on the host, so it gets no allowance for a slow one.
SCORE_TOLERANCE = "1%"
_TOLERANCES: Mapping[Kind, str] = {"timing": AUTO, "score": SCORE_TOLERANCE, "count": "0"}

_QUANTITY = re.compile(r"metric([_ .]?(name|type))?|measure|quantity")  # Says what each row measures.
_ANY_VALUE = frozenset({"value", "result"})
_FLAGS = frozenset({"true", "false", "yes", "no"})
_FAILED = re.compile(r"fail|err|crash|oom|time.?out|skip|false|abort|cancel|kill", re.IGNORECASE)


@dataclass(frozen=True)
class Guess:
    """How to compare one column."""

    metric: MetricSettings
    sure: bool = True  # Every row has a direction, or the statuses include a good one.
    stated: bool = False  # A format or a preset says so: nothing was guessed.


def guess_status(column: str, cells: Sequence[str]) -> Guess:
    """A status. Whichever values count as good, any change of it blocks."""
    if EXIT_CODE.fullmatch(column):
        return Guess(MetricSettings(good=("0",)))
    values = Counter(filter(None, cells))
    if good := tuple(sorted(value for value in values if value.casefold() in GOOD)):
        return Guess(MetricSettings(good=good))
    if {value.casefold() for value in values} <= {"true", "false"}:
        return Guess(MetricSettings(good=("false" if column.endswith("failed") else "true",)))
    usual = [value for value, _ in values.most_common() if not _FAILED.search(value)]
    return Guess(MetricSettings(good=tuple(usual[:1] if "status" in column else ()) or ("pass",)), sure=False)


def guess_flag(cells: Sequence[str]) -> Guess | None:
    """A column of true and false under any name, as a status whose commonest value is good."""
    values = Counter(cell.casefold() for cell in cells if cell)
    if not values or not values.keys() <= _FLAGS:
        return None
    return Guess(MetricSettings(good=(values.most_common()[0][0],)), sure=False)


def unit_columns(numbers: Sequence[str], columns: Collection[str]) -> dict[str, str]:
    """For each of these columns of numbers, the column with its unit, if it has one."""
    units = list(filter(is_unit_column, columns))
    found = {}
    for column in numbers:
        named = [unit for unit in units if unit != "unit" and _is_unit_of(column, unit, columns)]
        # A unit that names no column is that of the only number, or of those whose names say nothing.
        free = [unit for unit in units if unit == "unit" or unit.removesuffix("_unit") not in columns]
        is_open = len(numbers) == 1 or _is_any_value(column) or "score" in words_of(column)
        if fitting := sorted(named, key=len, reverse=True) or (free if is_open and len(free) == 1 else []):
            found[column] = fitting[0]
    return found


def _is_unit_of(column: str, unit: str, columns: Collection[str]) -> bool:
    """`time_unit` is that of `real_time`. Beside a column `time`, it is only for that and its statistics."""
    stem = unit.removesuffix("_unit")
    if stem not in columns:
        return stem in column
    return all(map(STATISTIC.fullmatch, set(words_of(column)) ^ set(words_of(stem))))


def guess_number(column: str, columns: Columns, name: str, unit: str | None) -> Guess:
    """A number in a file of no known format. `name` is the column that names the rows."""
    own = of_name(column)
    if f"{column}_tolerance" in columns:
        own = own.or_else(Meaning(kind="timing"))
    labels = [] if own.better else [c for c in columns if _QUANTITY.fullmatch(c)][:1]
    if not (labels or own.better) and column in _ANY_VALUE:
        labels = [name]
    return _by_rows(column, columns, own, unit, labels)


def stated_number(stated: Stated, columns: Columns, labels: Sequence[str]) -> Guess:
    """A number of a known format. `labels` are further columns whose words may give a direction."""
    if stated.better is None:
        unit = next(filter(is_unit_column, columns), None)
        labels = [column for column in (*stated.labels, *labels) if column in columns]
        return _by_rows(stated.column, columns, Meaning(kind=stated.kind), unit, labels)
    overrides = [{"where": stated.higher_where, "better": "higher"}] if stated.higher_where else []
    return Guess(_metric(Meaning(stated.better, stated.kind), overrides), stated=True)


def _is_any_value(column: str) -> bool:
    return all(word in _ANY_VALUE or STATISTIC.fullmatch(word) for word in words_of(column))


def _by_rows(column: str, columns: Columns, own: Meaning, unit: str | None, labels: Sequence[str]) -> Guess:
    """The column's settings, where each row's unit or words may say more than the column's name.

    A direction that comes from some rows' words holds for those rows only, and never for a later one.
    """
    cells = columns[column]
    units = set(map(of_unit, set(columns[unit]) - {""})) if unit else set()
    if len(units) == 1 and (shared := units.pop()).better:
        return Guess(_metric(shared))
    found: dict[tuple[str, Meaning], dict[str, None]] = defaultdict(dict)
    rest: list[str] = []
    if not (unit or labels):
        return Guess(_metric(_with_kind(own, cells)), sure=bool(own.better))
    for index, cell in enumerate(cells):
        said = [(unit, of_unit(columns[unit][index]))] if unit else []
        said += [(label, of_name(columns[label][index])) for label in labels]
        source, meaning = next((pair for pair in said if pair[1].better), ("", own))
        if source:
            kind = own.kind if source != unit and own.kind == "score" else meaning.kind
            found[source, _with_kind(replace(meaning, kind=kind), [cell])][columns[source][index]] = None
        else:
            rest.append(cell)
    usual = _with_kind(own if rest else Meaning(kind=own.kind or _commonest_kind(found)), rest or cells)
    # The last override that fits a row wins, so the most trusted column comes last.
    order = [unit, *labels]
    overrides = [
        {"where": {source: sorted(map(literal, names))}, "better": meaning.better}
        | ({} if meaning.kind == usual.kind else {"tolerance": _TOLERANCES[meaning.kind or "score"]})
        for (source, meaning), names in sorted(found.items(), key=lambda item: -order.index(item[0][0]))
    ]
    return Guess(_metric(usual, overrides), sure=bool(usual.better or not rest))


def _commonest_kind(found: Mapping[tuple[str, Meaning], object]) -> Kind | None:
    kinds = Counter(meaning.kind for _, meaning in found)
    return max(kinds, key=kinds.__getitem__, default=None)


def literal(name: str) -> str:
    """A glob for exactly this name."""
    return re.sub(r"[*?\[]", r"[\g<0>]", name) if name[0] != "!" else f"?{literal(name[1:] or '?')}"


def _with_kind(meaning: Meaning, cells: Sequence[str]) -> Meaning:
    """Settles the kind: whole numbers are counts, and other numbers are held as tightly as scores."""
    if meaning.kind in ("timing", "score"):
        return meaning
    return replace(meaning, kind="count" if are_whole(cells) else "score")


def _metric(meaning: Meaning, overrides: Sequence[Mapping[str, object]] = ()) -> MetricSettings:
    settings: dict[str, object] = {"better": meaning.better or "unknown", "overrides": overrides}
    if meaning.kind != "count":
        settings["tolerance"] = _TOLERANCES[meaning.kind or "score"]
    return MetricSettings.model_validate(settings)
