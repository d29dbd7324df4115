"""Triton's `perf_report`."""

import re
from collections.abc import Iterator, Sequence

from bot.core.tables.numbers import parse_number
from bot.core.tables.records import Record, refuse_above_limits
from bot.core.tables.tools.naming import arguments, looks_measured

_SIZE = re.compile(r"[A-Z]{1,2}|(?i:.*(size|len|dim|head|batch|ctx|tokens).*)")
_LABEL = re.compile(r" \([^()]*\)\Z")
_SPREAD = re.compile(r"(.+)[-_ ](min|max|cv|std|stddev)", re.IGNORECASE)
_OF_THE_RUN = re.compile(r"date(time)?|timestamp|run_counter", re.IGNORECASE)
_ARGUMENT_DIGITS = 3


def has_its_sizes(found: Sequence[Record]) -> bool:
    """Whether the first column has sizes written as Triton writes them: 1024.000000."""
    firsts = [next(iter(record.values()), "") for record in found]
    return bool(firsts) and all(re.fullmatch(r"\d+(\.0+|,0{4,})", cell) for cell in firsts)


def rows(path: str, found: Sequence[Record]) -> Iterator[Record]:
    """One record for each size and provider, so that all of a project's plots have the same columns."""
    titles = list(found[0]) if found else []
    refuse_above_limits(path, len(found) * len(titles), 3)
    titles = titles[:1] + _without_spreads([t for t in titles[1:] if not _OF_THE_RUN.fullmatch(t)])
    count = _count_arguments(titles, found)
    for record in found:
        x = arguments((title, record[title]) for title in titles[:count])
        for provider in titles[count:]:
            yield {"provider": provider, "x": x, "value": record[provider]}


def _without_spreads(titles: Sequence[str]) -> list[str]:
    """Leaves out `Mine-CV` beside `Mine-GB/s`. Alone, `torch-max` is a provider."""
    spreads = {title: _SPREAD.fullmatch(_LABEL.sub("", title)) for title in titles}
    others = (title for title, spread in spreads.items() if not spread)
    stems = {title[: end.start()] for title in others for end in re.finditer(r"[-_ ]|\Z", title)}
    return [title for title, spread in spreads.items() if not (spread and spread[1] in stems)]


def _count_arguments(titles: Sequence[str], found: Sequence[Record]) -> int:
    """How many of the first columns are `x_names`."""
    shapes: Sequence[object] = [record[titles[0]] for record in found]
    label = next(filter(None, map(_label, reversed(titles[1:]))), "")
    for count in range(1, len(titles) - 1):
        cells = [record[titles[count]] for record in found]
        if not _is_argument(titles[count], cells, label, len(set(shapes)) < len(shapes)):
            return count
        numbers: dict[object, int] = {}
        shapes = [numbers.setdefault(pair, len(numbers)) for pair in zip(shapes, cells, strict=True)]
    return max(1, len(titles) - 1)


def _label(title: str) -> str:
    return found[0] if (found := _LABEL.search(title)) else ""


def _is_argument(title: str, cells: Sequence[str], label: str, shapes_repeat: bool) -> bool:
    """Newer releases end each result's title in ` (label)`. Without that, the cells and the name decide."""
    if label and _label(title) == label:
        return False
    numbers = [parse_number(cell) for cell in cells]
    if all(number is None for number in numbers):
        return not {cell.lower() for cell in cells} <= {"", "nan", "inf"} and (bool(label) or all(cells))
    if label and not _label(title):
        return not looks_measured(cells, _ARGUMENT_DIGITS)
    is_whole = all(number is not None and number == number.to_integral_value() for number in numbers)
    return is_whole and (shapes_repeat or bool(_SIZE.fullmatch(title)))
