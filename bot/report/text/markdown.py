"""Builds Markdown that fits GitHub's limits, and in which untrusted text cannot become markup."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar
from urllib.parse import quote

# GitHub's limits are 65,535 or more, in characters or bytes. This leaves room for a banner.
MAX_BYTES = 62_000
MAX_TEXT = 160
# A line of this many backticks closes any code block, however long its fence.
MAX_FENCE = 255
_LONG_WORD = re.compile(r"[A-Za-z0-9_]{31,}")
_MAY_BREAK = "\N{ZERO WIDTH SPACE}"

Item = TypeVar("Item")


def one_line(text: str, limit: int = MAX_TEXT) -> str:
    shown = "".join(char if char.isprintable() else " " for char in text[: limit + 1])
    return shown if len(shown) <= limit else shown[: limit - 1] + "…"


def _backtick_runs(text: str) -> set[int]:
    return {len(run) for run in re.findall("`+", text)}


def code(text: str, limit: int = MAX_TEXT) -> str:
    """A code span, where GitHub sees no markup, link or mention."""
    shown = one_line(text, limit).strip() or " "
    runs = _backtick_runs(shown)
    # Use the shortest run of backticks that is not in the text: GitHub ignores a very long fence.
    fence = "`" * min(set(range(1, len(runs) + 2)) - runs)
    return f"{fence} {shown} {fence}" if runs else f"`{shown}`"


def block(text: str, language: str = "") -> str:
    fence = "`" * (max({2, *_backtick_runs(text)}) + 1)
    return f"{fence}{language}\n{text.removesuffix(chr(10))}\n{fence}"


def wrappable(markdown: str) -> str:
    """Lets a very long word break after its underscores, so that it cannot push a table off the screen."""
    return _LONG_WORD.sub(lambda word: re.sub(r"(?<=[^_]_)(?=[^_])", _MAY_BREAK, word[0]), markdown)


def link(text: str, url: str, *, wrap: bool = False) -> str:
    """A link. An ordinary name is plain link text, which reads better; anything else is a code span."""
    shown = wrappable if wrap else str
    if not url.startswith(("https://", "http://")):
        return shown(code(text))
    ordinary = re.fullmatch(r"(?:[A-Za-z0-9 ·,()./-]|(?<=[A-Za-z0-9])_(?=[A-Za-z0-9]))+", text)
    return f"[{shown(one_line(text) if ordinary else code(text))}]({quote(url, safe=':/?&=#%.')})"


def sha(commit: str) -> str:
    return f"`{commit[:7]}`"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def codes(names: Iterable[str], most: int = 5) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - most:,} more" if len(distinct) > most else ""
    return ", ".join(map(code, distinct[:most])) + more


def size(text: str) -> int:
    return len(text.encode())


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def details(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>" if body else ""


def _fitting(items: Sequence[Item], line: Callable[[Item], str], budget: int) -> list[str]:
    lines = []
    for item in items:
        text = line(item)
        budget -= size(text) + 1
        if budget < 0:
            break
        lines.append(text)
    return lines


def table_row(cells: Iterable[str]) -> str:
    # A pipe ends a cell even inside a code span.
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def table_header(columns: Sequence[str]) -> str:
    """A table's first two lines. A column whose name ends in `:` is right-aligned."""
    rule = "|" + "".join("--:|" if column.endswith(":") else "---|" for column in columns)
    return f"{table_row(column.removesuffix(':') for column in columns)}\n{rule}"


def table(
    columns: Sequence[str], items: Sequence[Item], cells: Callable[[Item], Sequence[str]], budget: int
) -> str:
    """As many rows as fit the budget, and a count of the rest."""
    rows = _fitting(items, lambda item: table_row(cells(item)), budget - 300)
    heading = [table_header(columns)] if rows else []
    left_out = (
        f"{count(len(items) - len(rows), 'more row')} left out to fit." if len(rows) < len(items) else ""
    )
    return paragraphs("\n".join([*heading, *rows]), left_out)
