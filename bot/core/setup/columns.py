"""What a column seems to be, going by its name and its cells. Names are in folded case."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from bot.core.config.benchmarks import MetricSettings
from bot.core.tables.numbers import parse_number

Direction = Literal["lower", "higher"]


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})s?(?![a-z])")


REPEAT = re.compile(r"seed|rank|(iter(ation)?|rep|repeat|repetition|run|trial)(_(id|idx|index))?")
HARDWARE = re.compile(r"(gpu|device|hardware|accelerator)([_ .]?(name|model|type))?")
QUANTITY = re.compile(r"metric([_ .]?(name|type))?")  # Says what a row measures, such as latency.
PROVIDER = _words("provider|backend|impl(ementation)?|variant|library")
COUNTED = _words("count|break|error|failure|fallback|recompile|launche|spill|warning")

# Neither results nor names: these describe the run, or belong to the baseline.
_INCIDENTAL = re.compile(
    r"id|shard|host(name)?|branch|(.*[_ .])?(date(time)?|timestamp|commit|sha|hash|version)"
    r"|(.*[_ .])?(tolerance|margin|threshold)|(run|job|build|commit)[_ .]?(id|number|url)|extra|range"
    r"|(num_|n_)?(iter(ation)?|rep|repeat|repetition|run|round|sample|trial|warmup|outlier)s?"
)
_COMMIT_OR_DATE = re.compile(
    r"(?=.*\d)(?=.*[a-f])[\da-f]{7,40}|\d{4}[-/]\d\d[-/]\d\d([T _].*)?|20\d{6}[T_-]\d+"
)
_SETTING = re.compile(
    r"[mnk]|x[_ ]value|batch|bs|dim|size([_ ]?\(?(bytes|[kmg]i?b)\)?)?"
    r"|(num_|n_)?(gpu|thread|head)s?|seq\w*len\w*"
    r"|(batch|input|block|world|hidden|problem|message)[_ ]?size"
)
_GOOD = frozenset({"pass", "passed", "ok", "success", "succeeded", "correct"})
_STATUS = _words("status|result|outcome|accuracy|correctness")
_HIGHER = _words(
    r"speedup|throughput|bandwidth|[gt]?flop|per.?s(ec(ond)?)?|[gmfqt]b?ps|accuracy|acc|score|mfu"
    r"|utili[sz]ation|efficiency|ops(?!/op)|[a-z]{1,20}/s(ec(ond)?)?"
)
_LOWER = _words(
    r"[a-z]{0,20}time|latency|duration|[munp]s|µs|μs|s$|(milli|micro|nano)?sec(ond)?|mem(ory)?|byte|[kmg]i?b|loss"
    r"|perplexity|cycle"
)
# From the best statistic to compare to the worst. A name with none of these words comes after the mean.
_CENTRES = (_words("median|p?50|q2"), _words("mean|avg|average"))
_EXTREME = _words(r"min|max|q[13]|(?<!\d)p?\d\d(?!\d)|p999")
_SPREAD = _words("std|stddev|stdev|stderr|sd|var|variance|cv|iqr|[lh]d15iqr|mad|noise|sem|ci")


@dataclass(frozen=True)
class Guess:
    metric: MetricSettings
    sure: bool = True  # The column's name, or its unit, shows which way is better.


def is_incidental(column: str, cells: Sequence[str]) -> bool:
    """Whether the column tells runs or repeats apart, as a commit, a date or a seed does."""
    values = set(filter(None, cells))
    is_stamp = bool(values) and all(_COMMIT_OR_DATE.fullmatch(v) and parse_number(v) is None for v in values)
    return is_stamp or bool(_INCIDENTAL.fullmatch(column) or REPEAT.fullmatch(column))


def is_statistic(column: str) -> bool:
    """Whether the name has a word such as mean, p99 or stddev."""
    return any(pattern.search(column) for pattern in (*_CENTRES, _EXTREME, _SPREAD))


def direction_of(label: str) -> Direction | None:
    """Which way is better, if a column's name or a unit shows that."""
    label = label.casefold()
    return "higher" if _HIGHER.search(label) else "lower" if _LOWER.search(label) else None


def measurement(better: Direction, **settings: object) -> MetricSettings:
    """A measurement whose tolerance is learnt from its noise."""
    return MetricSettings.model_validate({"better": better, "tolerance": "auto", **settings})


def guess_metric(column: str, cells: Sequence[str]) -> Guess | None:
    """Guesses how to compare the column. None if it holds no results."""
    values = list(filter(None, cells))
    numbers = [value for value in values if parse_number(value) is not None]
    if not values or _SETTING.fullmatch(column) or is_incidental(column, values):
        return None
    if len(numbers) * 2 < len(values):
        good = tuple(sorted({value for value in values if value.casefold() in _GOOD}))
        is_status = good or _STATUS.search(column)
        return Guess(MetricSettings(good=good or ("pass",)), bool(good)) if is_status else None
    if better := direction_of(column):
        return Guess(measurement(better))
    is_count = all(map(str.isdecimal, numbers)) and column != "value" and not is_statistic(column)
    return Guess(
        MetricSettings(better="lower") if is_count else measurement("lower"), bool(COUNTED.search(column))
    )


def central_columns(columns: Iterable[str]) -> set[str]:
    """Of each quantity's statistics, the one to compare: `ms_median` and not `ms_min` or `ms_std`."""
    quantities: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for column in (column for column in columns if not _SPREAD.search(column)):
        stem = column
        for pattern in (*_CENTRES, _EXTREME):
            stem = pattern.sub("", stem)
        quantities[tuple(re.findall(r"[^\W_]+", stem))].append(column)
    chosen = set()
    for members in quantities.values():
        centres = [column for pattern in _CENTRES for column in members if pattern.search(column)]
        plain = [column for column in members if not _EXTREME.search(column)]
        # With no mean or median, as for `max_memory` alone, all of the quantity's columns are kept.
        chosen.update([*centres, *plain][:1] or members)
    return chosen
