"""Names for rows that a tool describes by their settings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import Context

from bot.core.tables.numbers import parse_number, plain

Settings = Mapping[str, str]


def arguments(pairs: Iterable[tuple[str, str]]) -> str:
    """Joins the pairs, as in `M=1024 dtype=fp16`. Blank ones are left out."""
    return " ".join(f"{name}={shortened(cell)}" for name, cell in pairs if cell)


def shortened(cell: str) -> str:
    """A number without padding or rounding error: 1024.000000 becomes 1024. Other text stays."""
    cell = re.sub(r"(?<=\d),0000+\Z", "", cell)  # With a decimal comma. `1,000` could be a thousand.
    number = parse_number(cell) if "." in cell else None
    return cell if number is None else plain(Context(prec=12).plus(number))


def looks_measured(cells: Iterable[str], digits: int) -> bool:
    """Whether some cell is a fraction of more digits than a person would choose for a setting."""
    fractions = (cell for cell in map(shortened, cells) if "." in cell and parse_number(cell) is not None)
    return any(len(cell.replace(".", "").lstrip("-0")) > digits for cell in fractions)


def differences(names: Sequence[object], settings: Sequence[Settings]) -> list[dict[str, str]]:
    """For each row, its settings that differ among the rows of its name. True repeats have none."""
    values: dict[tuple[object, str], set[str]] = defaultdict(set)
    rows: dict[object, int] = defaultdict(int)
    holders: dict[tuple[object, str], int] = defaultdict(int)
    for name, own in zip(names, settings, strict=True):
        rows[name] += 1
        for setting, cell in own.items():
            values[name, setting].add(cell)
            holders[name, setting] += 1
    return [
        {s: cell for s, cell in own.items() if len(values[name, s]) > 1 or holders[name, s] < rows[name]}
        for name, own in zip(names, settings, strict=True)
    ]


def with_prefix(record: Settings, *prefixes: str) -> dict[str, str]:
    """The fields whose names start with one of the prefixes, in any case, by the rest of their names."""
    return {
        title[len(prefix) :]: cell
        for title, cell in record.items()
        for prefix in prefixes
        if cell and title.lower().startswith(prefix)
    }


def short_model(name: str) -> str:
    """A model's name. Of a path on the runner only the end counts, since folders change between runs."""
    return re.split(r"[/\\]", name.rstrip("/\\"))[-1] if re.match(r"[/.~]|\w:\\", name) else name
