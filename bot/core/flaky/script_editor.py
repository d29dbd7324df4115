"""Adds models to a Python script's flaky list, or takes them off it, in the script's own style."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate

from bot.core.config.project import FlakyScript
from bot.core.errors import BadInput
from bot.core.flaky.lists import EVERY_PLATFORM, lists_in, parse_script
from bot.core.tables.reader import BOM

Listed = tuple[str, str]  # A platform and a model.
Splice = tuple[int, int, bytes]
Display = ast.Set | ast.List | ast.Tuple

_COMMA = re.compile(rb"\s*+,[ \t]*+")
_REST_OF_LINE = re.compile(rb"[ \t]*+(#[^\r\n]*+)?\r?\n")


class _Source:
    """A parsed script. Its places are in bytes, as those of `ast` are."""

    def __init__(self, script: FlakyScript, text: str) -> None:
        self.data = text.encode()
        body = text.removeprefix(BOM)
        self._lines = body.encode().splitlines(keepends=True)
        self._starts = list(accumulate(map(len, self._lines), initial=len(self.data) - len(body.encode())))
        self.lists = list(lists_in(ast.parse(body), script))

    def start(self, node: ast.expr) -> int:
        return self._starts[node.lineno - 1] + node.col_offset

    def end(self, node: ast.expr) -> int:
        return self._starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)

    def line_start(self, number: int | None) -> int:
        return self._starts[(number or 1) - 1]

    def indent(self, node: ast.expr) -> bytes:
        line = self._lines[node.lineno - 1]
        return line.removesuffix(line.lstrip())

    def spliced(self, splices: Sequence[Splice]) -> str:
        parts, position = [], 0
        for start, end, new in sorted(splices):
            parts += [self.data[position:start], new]
            position = max(position, end)
        return b"".join([*parts, self.data[position:]]).decode()


def platforms_listed(script: FlakyScript, text: str) -> set[str]:
    """The platforms for which the script has a list of its own."""
    return {platform for platform, _ in _Source(script, text).lists} - {EVERY_PLATFORM}


def add_models(script: FlakyScript, text: str, models: Collection[Listed]) -> str | None:
    """The script with these at the end of their platforms' lists. None if a person must edit it."""
    source = _Source(script, text)
    names: dict[str, list[str]] = defaultdict(list)
    for platform, model in sorted(models):
        names[platform].append(model)
    splices: list[Splice] = []
    for platform, value in source.lists:
        if platform in names and (found := next(_displays_in(value), value)) and _can_grow(found):
            splices += _additions(source, found, names.pop(platform))
    return _if_it_lists(script, source.spliced(splices), _listed(script, text) | set(models))


def remove_models(script: FlakyScript, text: str, models: Collection[Listed]) -> str | None:
    """The script without these. None if a person must edit it."""
    source, unwanted = _Source(script, text), set(models)
    splices: list[Splice] = []
    for platform, value in source.lists:
        for display in _displays_in(value):
            gone = [
                e for e in display.elts if isinstance(e, ast.Constant) and (platform, e.value) in unwanted
            ]
            splices += _removals(source, display, gone)
    return _if_it_lists(script, source.spliced(splices), _listed(script, text) - unwanted)


def _displays_in(value: ast.expr) -> Iterator[Display]:
    return (node for node in ast.walk(value) if isinstance(node, Display))


def _can_grow(value: ast.expr) -> bool:
    return isinstance(value, Display) or ast.unparse(value) == "set()"


def _additions(source: _Source, value: ast.expr, models: Sequence[str]) -> list[Splice]:
    names = [json.dumps(model, ensure_ascii=False).encode() for model in models]
    start, end = source.start(value), source.end(value)
    if not isinstance(value, Display):
        return [(start, end, b"{%b}" % b", ".join(names))]
    if not value.elts:
        return [(start + 1, start + 1, b", ".join(names) + b"," * isinstance(value, ast.Tuple))]
    last = value.elts[-1]
    after = source.end(last)
    if last.end_lineno == value.end_lineno:
        return [(after, after, b"".join(b", " + name for name in names))]
    newline = b"\r\n" if b"\r\n" in source.data else b"\n"
    lines = b"".join(source.indent(last) + name + b"," + newline for name in names)
    closing = source.line_start(value.end_lineno)
    return [(after, after, b"" if _COMMA.match(source.data, after) else b","), (closing, closing, lines)]


def _removals(source: _Source, display: Display, gone: Sequence[ast.expr]) -> Iterator[Splice]:
    if gone and len(gone) == len(display.elts) and isinstance(display, ast.Set):
        yield source.start(display), source.end(display), b"set()"  # `{}` would be a dict.
        return
    kept = sorted(set(display.elts) - set(gone), key=source.start)
    for element in gone:
        start, end = source.start(element), source.end(element)
        comma = _COMMA.match(source.data, end)
        end = comma.end() if comma else end
        line_start, rest = source.line_start(element.lineno), _REST_OF_LINE.match(source.data, end)
        if rest and not source.data[line_start:start].strip():
            start, end = line_start, rest.end()
        elif (
            not comma
            and kept
            and kept[-1].end_lineno == element.lineno
            and not isinstance(display, ast.Tuple)
        ):
            start = source.end(kept[-1])
        yield start, end, b""


def _listed(script: FlakyScript, text: str) -> set[Listed]:
    return {(entry.platform, entry.model) for entry in parse_script(script, text.encode())}


def _if_it_lists(script: FlakyScript, text: str, wanted: set[Listed]) -> str | None:
    """The edited text if it lists exactly the wanted models, or else None. Unusual code can break an edit."""
    try:
        return text if _listed(script, text) == wanted else None
    except BadInput:
        return None
