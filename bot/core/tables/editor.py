"""Changes to a CSV file's text that leave every other byte as it is."""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice, pairwise
from typing import Any

from bot.core.tables.reader import (
    BOM,
    DECIMAL_COMMA,
    DELIMITERS,
    Cells,
    Key,
    Span,
    Table,
    cell_spans,
    read_table,
)

Splice = tuple[int, int, str]

_UNCOMMENTED_LINE = re.compile(rf"[\r\n]{BOM}*+(?![ \t]*+#)([^\r\n]++)")
_NUMBER_IN_NAME = re.compile(r"(\d{1,200}(?:\.\d{1,200})?)", re.ASCII)

SortKey = tuple[tuple[str | Decimal, ...], ...]


def numeric_order(key: Key) -> SortKey:
    """Sorts names as people do: 2048 comes before 16384."""
    pieces = (enumerate(_NUMBER_IN_NAME.split(part)) for part in key)
    return tuple(tuple(Decimal(piece) if index % 2 else piece for index, piece in part) for part in pieces)


# A new row follows the first of these orders that the file is in.
_ORDERS: tuple[Callable[[Key], tuple[Any, ...]], ...] = (
    numeric_order,
    lambda key: key,
    lambda key: numeric_order(tuple(map(str.casefold, key))),
    lambda key: tuple(map(str.casefold, key)),
)


@dataclass(frozen=True)
class Style:
    """How a file writes its rows."""

    newline: str = "\n"
    between_rows: str = "\n"
    padding: str = ""
    decimal_comma: bool = False
    quoted: frozenset[str] = frozenset()


def style_of(table: Table) -> Style:
    """Detects how the file writes its rows, so that new rows look the same."""
    newline = match[0] if (match := re.search(r"\r\n|\r|\n", table.text)) else "\n"
    spans = [table.header, *table.spans[:200]] if table.header else table.spans[:200]
    gaps = Counter(table.text[above.end : below.start] for above, below in pairwise(spans))
    between_rows = next((gap for gap, _ in gaps.most_common() if gap.isspace()), newline)
    rows = [_raw_cells(table, span) for span in table.spans[:200]]
    later_cells = [cell for row in rows for cell in row[1:] if cell.strip()]
    return Style(
        newline=newline,
        between_rows=between_rows,
        padding=" " if later_cells and all(cell.startswith(" ") for cell in later_cells) else "",
        decimal_comma=table.delimiter == ";" and any(re.fullmatch(r"\W*\d+,\d+\W*", c) for c in later_cells),
        quoted=frozenset(
            column
            for index, column in enumerate(table.columns)
            if rows and all(len(row) > index and _is_quoted(row[index]) for row in rows)
        ),
    )


def edit_table(
    table: Table, changes: Mapping[Key, Cells], removals: Collection[Key] = (), style: Style | None = None
) -> str:
    """The text with these cells set and these rows gone. A key that the table lacks becomes a new row."""
    style = style or style_of(table)
    places = {row.key: span for row, span in zip(table.rows, table.spans, strict=True)}
    changed = [
        (*places[key], _changed_record(table, places[key], cells, style))
        for key, cells in changes.items()
        if key in places
    ]
    added = {key: cells for key, cells in changes.items() if key not in places}
    text = _spliced(table.text, [*changed, *_insertions(table, added, style)])
    return _without(read_table(table.path, text.encode(), table.layout), removals) if removals else text


def header_of(titles: Iterable[str]) -> str:
    """A new file's first line."""
    return ",".join(_quoted_if_needed(title, DELIMITERS) for title in titles)


def with_column(table: Table, title: str, after: str) -> Table:
    """The table with a blank column to the right of another. It must have a header."""
    assert table.header is not None
    style, index = style_of(table), table.columns.index(after)
    heading = table.text[slice(*table.header)]
    is_quoted = _is_quoted(_raw_cells(table, table.header)[index])
    titled = table.delimiter + style.padding + _spelled(title, table, quoted=is_quoted)
    splices = []
    for span in _all_records(table):
        record = table.text[slice(*span)]
        # A row that stops short of the column needs no blank cell.
        if cell := next(islice(cell_spans(record, table.delimiter), index, None), None):
            end = span.start + cell.end
            splices.append((end, end, titled if record == heading else table.delimiter + style.padding))
    return read_table(table.path, _spliced(table.text, splices).encode(), table.layout)


def _all_records(table: Table) -> Iterator[Span]:
    """The header, the rows, and what the reader passes over between them: repeated headers, or units."""
    assert table.header is not None
    end = Span(len(table.text), len(table.text))
    for above, below in pairwise([table.header, *table.spans, end]):
        yield above
        for line in _UNCOMMENTED_LINE.finditer(table.text, above.end, below.start):
            if table.delimiter in line[1]:
                yield Span(*line.span(1))


def _raw_cells(table: Table, span: Span) -> list[str]:
    record = table.text[span.start : span.end]
    return [record[start:end] for start, end in cell_spans(record, table.delimiter)]


def _changed_record(table: Table, span: Span, cells: Cells, style: Style) -> str:
    raw = _raw_cells(table, span)
    for column, value in cells.items():
        index = table.columns.index(column)
        raw += [""] * (index + 1 - len(raw))
        old = raw[index]
        new = _spelled(_localised(value, style), table, quoted=_is_quoted(old))
        # A quote opens a cell only after spaces.
        content = old.lstrip(" " if _is_quoted(new) else None)
        raw[index] = old.removesuffix(content) + new + content[len(content.rstrip()) :]
    return table.delimiter.join(raw)


def _is_quoted(cell: str) -> bool:
    return cell.lstrip(" ").startswith('"')


def _localised(value: str, style: Style) -> str:
    comma = value.replace(".", ",")
    return comma if style.decimal_comma and DECIMAL_COMMA.fullmatch(comma) else value


def _spelled(value: str, table: Table, *, quoted: bool) -> str:
    # Without a header, the delimiter is told from the first row.
    is_a_number = table.delimiter == ";" and DECIMAL_COMMA.fullmatch(value)
    delimiters = table.delimiter if table.header or is_a_number else DELIMITERS
    return _quoted_if_needed(value, delimiters, always=quoted)


def _quoted_if_needed(value: str, delimiters: str, *, always: bool = False) -> str:
    # Unquoted, these would be read as a comment, a merge marker or more than one cell.
    if always or re.search(rf'^[#<>|={BOM}]|\s#|["\r\n{delimiters}]', value):
        return '"' + value.replace('"', '""') + '"'
    return value


def _new_record(table: Table, key: Key, cells: Cells, style: Style) -> str:
    values = {column: _localised(value, style) for column, value in cells.items()}
    values.update(zip(map(str.casefold, table.layout.key), key, strict=True))
    spelled = (_spelled(values.get(c, ""), table, quoted=c in style.quoted) for c in table.columns)
    return (table.delimiter + style.padding).join(spelled)


def _insertions(table: Table, added: Mapping[Key, Cells], style: Style) -> Iterable[Splice]:
    """The splices that add rows. Each goes right after the row before it, so no comment is displaced."""
    if not added:
        return
    keys = [row.key for row in table.rows]
    order = next((o for o in _ORDERS if all(a <= b for a, b in pairwise(map(o, keys)))), None)
    groups: dict[int, list[str]] = defaultdict(list)
    for key in sorted(added, key=order) if order else added:
        index = bisect(keys, order(key), key=order) if order else len(keys)
        groups[index].append(_new_record(table, key, added[key], style))
    for index, records in groups.items():
        block = style.between_rows.join(records)
        if above := table.spans[index - 1] if index else table.header:
            yield above.end, above.end, style.between_rows + block
        elif keys:
            yield table.spans[0].start, table.spans[0].start, block + style.between_rows
        else:
            opening = style.newline if table.text.strip(BOM) and table.text[-1] not in "\r\n" else ""
            yield len(table.text), len(table.text), opening + block + style.newline


def _without(table: Table, removals: Collection[Key]) -> str:
    """The text without these rows and the line breaks above them (below them, at the top of the file)."""
    text, cuts = table.text, []
    top = int(text.startswith(BOM))
    for row, (start, end) in zip(table.rows, table.spans, strict=True):
        if row.key not in removals:
            continue
        if start == top:
            top = end = len(text) - len(text[end:].lstrip("\r\n"))
        else:
            start = _end_of_line_above(text, start, top)
        cuts.append((start, end, ""))
    return _spliced(text, cuts)


def _end_of_line_above(text: str, start: int, top: int) -> int:
    """Where the last non-blank line before `start` ends. Spaces at the end of that line belong to it."""
    for index in range(start - 1, top - 1, -1):
        if text[index] in "\r\n":
            start = index
        elif text[index] not in f" {BOM}":
            break
    return start


def _spliced(text: str, splices: Iterable[Splice]) -> str:
    parts, position = [], 0
    for start, end, replacement in sorted(splices):
        parts += [text[position:start], replacement]
        position = end
    return "".join([*parts, text[position:]])
