"""What a CSV file seems to hold, when no config says: its key and its metrics."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse

from bot.core.config.benchmarks import MetricSettings
from bot.core.errors import BadInput
from bot.core.tables.numbers import parse_number
from bot.core.tables.reader import BOM, DELIMITERS, Cells, Key, Layout, read_table

USUAL_TOLERANCE = "5%"

_KEYS = ("name", "model", "model_name", "benchmark", "test", "kernel", "op", "case")
_GOOD = frozenset({"pass", "passed", "ok", "success", "succeeded", "correct"})


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})s?(?![a-z])")


# Neither results nor names: these tell repeats of one measurement apart, or differ from run to run.
_INCIDENTAL = re.compile(
    r"id|seed|shard|rank|date|timestamp|commit|sha|host(name)?|(\w+_)?version"
    r"|(num_|n_)?(iter(ation)?|rep|repeat|run|trial|warmup)s?(_id)?"
)
_SETTING = re.compile(
    r"[mnk]|batch|bs|dim|size|(num_|n_)?(gpu|thread|head)s?|seq\w*len\w*"
    r"|(batch|input|block|world|hidden|problem)[_ ]?size"
)
_STATUS = _words("status|result|outcome|accuracy|correctness")
_HIGHER = _words(
    r"speedup|throughput|bandwidth|[gt]?flop|per.?s(ec(ond)?)?|\w+/s|[gmfqt]b?ps|accuracy|acc|score|mfu"
    r"|utili[sz]ation|efficiency"
)
_LOWER = _words(r"\w*time|latency|duration|[mun]s|sec(ond)?|mem(ory)?|byte|[kmg]i?b|loss|perplexity|cycle")
_COUNTED = _words("count|break|error|failure|fallback|recompile|launche|spill|warning")


@dataclass(frozen=True)
class Sheet:
    path: str
    key: tuple[str, ...]
    columns: tuple[str, ...]
    rows: tuple[Cells, ...]

    @cached_property
    def models(self) -> set[str]:
        return {row[self.key[0]] for row in self.rows}


@dataclass(frozen=True)
class Guess:
    metric: MetricSettings
    sure: bool = True  # The column's name shows which way is better.


def read_sheet(path: str, data: bytes) -> Sheet | None:
    """None unless it has a header, rows and something to compare."""
    lines = data[:4096].decode(errors="replace").removeprefix(BOM).splitlines()
    heading = next((line for line in lines if re.match(rf"[^#]*\w.*[{DELIMITERS}]", line)), "")
    first = re.split(f"[{DELIMITERS}]", heading.casefold())[0].strip(' "')
    for name in filter(None, (*_KEYS, first)):
        try:
            table = read_table(path, data, Layout((name,)))
        except BadInput:
            continue
        columns, rows = tuple(filter(None, table.columns)), tuple(row.cells for row in table.rows)
        if rows and all(parse_number(column) is None for column in columns):
            sheet = Sheet(path, _key(name, columns, rows), columns, rows)
            return sheet if guess_metrics([sheet], {}) else None
    return None


def _key(name: str, columns: Sequence[str], rows: Sequence[Cells]) -> Key:
    """The name, and each setting that tells rows of one name apart."""

    def distinct(key: Key) -> int:
        return len({tuple(row[column] for column in key) for row in rows})

    key: Key = (name,)
    for column in filterfalse(_INCIDENTAL.fullmatch, columns):
        if _guess(column, [row[column] for row in rows]) is None and distinct((*key, column)) > distinct(key):
            key = (*key, column)
    return key


def guess_metrics(sheets: Sequence[Sheet], known: Mapping[str, MetricSettings]) -> dict[str, Guess]:
    """For the columns that all the files have. `known` holds metrics that a preset defines."""
    guesses = {}
    for column in sheets[0].columns:
        if all(column in sheet.columns and column not in sheet.key for sheet in sheets):
            guess = _guess(column, [row[column] for sheet in sheets for row in sheet.rows])
            if guess and guess.metric.better and column in known and known[column].better:
                guess = Guess(known[column])
            if guess:
                guesses[column] = guess
    return guesses


def _guess(column: str, cells: Sequence[str]) -> Guess | None:
    values = list(filter(None, cells))
    numbers = [value for value in values if parse_number(value) is not None]
    if not values or _SETTING.fullmatch(column) or _INCIDENTAL.fullmatch(column):
        return None
    if len(numbers) * 2 < len(values):
        good = tuple(sorted({value for value in values if value.casefold() in _GOOD}))
        return (
            Guess(MetricSettings(good=good or ("pass",)), bool(good))
            if good or _STATUS.search(column)
            else None
        )
    if _HIGHER.search(column):
        return Guess(MetricSettings(better="higher", tolerance=USUAL_TOLERANCE))
    if _LOWER.search(column) or not all(map(str.isdecimal, numbers)):
        sure = bool(_LOWER.search(column) or _COUNTED.search(column))
        return Guess(MetricSettings(better="lower", tolerance=USUAL_TOLERANCE), sure)
    return Guess(MetricSettings(better="lower"), bool(_COUNTED.search(column)))
