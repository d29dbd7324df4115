"""A side file's lines, and which of them are new or gone against trunk's."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from bot.core.config.benchmarks import Benchmark
from bot.core.errors import BadInput
from bot.core.tables.reader import Key, Layout, read_table

MAX_CHARACTERS = 400
# Later lines of a text are advice, which changes from release to release.
LINES_OF_A_TEXT = 2
FOLDERS_SHOWN = 3

# A frame, as Python prints a `FrameSummary` or a traceback.
FRAME = re.compile(r'(?:<FrameSummary file |File ")([^,"\n]{1,500}+)"?, line (\d+),? in (<\w+>|[^\s>,]+)')
_LINE_NUMBER = re.compile(r"(?<=\bline )\d+|(?<=\w):\d+(?::\d+)?\b")
# Dynamo names the rest of a function after the line of its last graph break.
_RESUMED = re.compile(r"(?:torch_dynamo_resume_in_)+(\w+?)(?:_at_\d+)+\b")
_ADDRESS = re.compile(r"\b0x[0-9a-f]{8,}\b")


class Detail(NamedTuple):
    text: str
    place: str = ""

    @property
    def without_line_numbers(self) -> "Detail":
        return Detail(_LINE_NUMBER.sub("", self.text), _LINE_NUMBER.sub("", self.place))


def read_details(entry: Benchmark, path: str, data: bytes) -> list[tuple[Key, Detail]]:
    """A side file's lines, each with the row that it is about. Raises `BadInput`."""
    assert entry.details is not None
    if not data.strip():
        return []
    text, place = entry.details.text.casefold(), entry.details.place.casefold()
    table = read_table(path, data, Layout(entry.details.key or entry.key), frozenset({text, place}))
    if text not in table.columns:
        raise BadInput(path, f"has no column '{entry.details.text}'")
    return [
        (key, Detail(summary(_unquoted(cells[text])), place_in(_unquoted(cells.get(place, "")))))
        for key, cells in table.rows
    ]


def _unquoted(cell: str) -> str:
    """PyTorch writes a pair of quotes inside the CSV's own."""
    return cell[1:-1] if cell[:1] == cell[-1:] == '"' else cell


def summary(text: str) -> str:
    """The start of a text on one line, without the memory addresses that differ in every run."""
    lines = islice(filter(None, map(str.strip, text[: 4 * MAX_CHARACTERS].splitlines())), LINES_OF_A_TEXT)
    return _ADDRESS.sub("0x…", " · ".join(lines))[:MAX_CHARACTERS]


def place_in(stack: str) -> str:
    """The innermost frame as `folder/file.py:12 in function`. A text without frames is a place already."""
    frames = FRAME.findall(stack[-4 * MAX_CHARACTERS :])
    if not frames:
        return summary(stack)
    path, line, function = frames[-1]
    # What comes before these folders differs from runner to runner.
    folders = re.split(r"[/\\]", re.split(r"(?:site|dist)-packages[/\\]", path)[-1])
    function = _RESUMED.sub(r"\1", function[:200])
    return f"{'/'.join(filter(None, folders[-FOLDERS_SHOWN - 1 :]))}:{line} in {function}"


def only_in(these: Sequence[Detail], others: Sequence[Detail]) -> Iterator[Detail]:
    """The lines that `these` have more of than `others`. A line that has only moved is the same line."""
    alike: dict[Detail, tuple[list[Detail], list[Detail]]] = defaultdict(lambda: ([], []))
    for side, details in enumerate((these, others)):
        for detail in details:
            alike[detail.without_line_numbers][side].append(detail)
    for general, (ours, theirs) in alike.items():
        if len(ours) > len(theirs):
            unmatched = set(ours).difference(theirs)
            # If the lines that were there have moved too, nothing tells which is the new one.
            is_clear = unmatched and (not theirs or set(theirs) <= set(ours))
            yield from sorted(unmatched) if is_clear else [Detail(ours[0].text, general.place)]
