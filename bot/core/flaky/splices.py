"""Changes to YAML text, placed by its parsed nodes and applied together.

ruamel.yaml's round trip is not used, because it rewrites lines that were not edited: their indentation,
their spacing and their line ends. It also loses a file that holds only comments.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

_LINE_END = re.compile(r"\r?\n|\Z")
_COMMA = re.compile(r"\s*+,[ \t]*+")


class Splice(NamedTuple):
    """Puts `new` in the place of the text from `start` up to `end`."""

    start: int
    end: int
    new: str = ""


def pairs_of(mapping: Any) -> dict[str, tuple[Any, Any]]:
    """A mapping's key and value nodes by name. Any other node has none."""
    return {pair[0].value: pair for pair in mapping.value} if isinstance(mapping, MappingNode) else {}


def end_of(node: Any) -> int:
    """Where the node's own text ends. A block's end mark lies past the comments that follow it."""
    if isinstance(node, ScalarNode) or node.flow_style:
        return int(node.end_mark.index)
    if isinstance(node, SequenceNode):
        return end_of(node.value[-1])
    key, value = node.value[-1]
    return end_of(key if _is_absent(value) else value)


def _is_absent(node: Any) -> bool:
    return bool(node.start_mark.index == node.end_mark.index)


class Document:
    """A text that is parsed once, however many changes are made to it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.root: Any = YAML(typ="base", pure=True).compose(text)
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def spliced(self, splices: Iterable[Splice]) -> str:
        """The new text. Splices at one place keep their order."""
        pieces, done = [], 0
        for start, end, new in sorted(splices, key=lambda splice: splice.start):
            pieces += [self.text[done:start], new]
            done = max(done, end)
        return "".join([*pieces, self.text[done:]])

    def lines_below(self, index: int, lines: Iterable[str], indent: int = 0) -> Splice:
        """Puts lines after the line that holds `index`."""
        end = next(_LINE_END.finditer(self.text, index)).start()
        return Splice(end, end, "".join(self._newline + " " * indent + line for line in lines))

    def lines_at_end(self, lines: Iterable[str]) -> Splice:
        """Puts lines after all others."""
        opening = "" if not self.text or self.text.endswith("\n") else self._newline
        end = len(self.text)
        return Splice(end, end, opening + "".join(line + self._newline for line in lines))

    def set_value(self, key: Any, value: Any, new: str) -> Splice:
        """Replaces a key's value, which may be absent."""
        if not _is_absent(value) and new:
            return Splice(value.start_mark.index, end_of(value), new)
        after_colon = self.text.index(":", key.end_mark.index) + 1
        return Splice(after_colon, after_colon if _is_absent(value) else end_of(value), new and f" {new}")

    def append(self, collection: Any, items: Sequence[Sequence[str]]) -> Splice:
        """Adds items to a sequence, or keys to a mapping. In block style an item can have several lines."""
        is_sequence = isinstance(collection, SequenceNode)
        if collection.flow_style:
            added = ", ".join(line for item in items for line in item)
            if not collection.value:
                return Splice(collection.start_mark.index + 1, collection.start_mark.index + 1, added)
            end = end_of(collection.value[-1] if is_sequence else collection.value[-1][1])
            return Splice(end, end, f", {added}")
        if is_sequence:
            last = collection.value[-1].start_mark.index
            lead = self.text[self._dash_line(last) : last]
            lead = lead if lead.strip(" ") == "-" else lead.partition("-")[0] + "- "
        else:
            lead = " " * collection.value[-1][0].start_mark.column
        indent = " " * len(lead)
        lines = [(indent if number else lead) + line for item in items for number, line in enumerate(item)]
        return self.lines_below(end_of(collection), lines)

    def remove(self, key: Any, sequence: Any, items: Sequence[Any]) -> Iterator[Splice]:
        """Takes items out of a key's sequence. If nothing is left of a block, the key goes too."""
        if sequence.flow_style:
            yield from self._remove_from_flow(items)
            return
        left, done = [], key.end_mark.index
        for item in items:
            start = self._dash_line(item.start_mark.index)
            left.append(self.text[done:start])
            done = self.text.find("\n", end_of(item)) + 1 or len(self.text)
            yield Splice(start, done)
        if len(items) == len(sequence.value) and "".join(left).strip() == ":":
            yield Splice(key.start_mark.index, done)

    def _remove_from_flow(self, items: Sequence[Any]) -> Iterator[Splice]:
        run_start = run_end = -1  # The neighbouring items that were removed last.
        for item in items:
            start, comma = item.start_mark.index, _COMMA.match(self.text, end_of(item))
            run_start = run_start if start == run_end else start
            run_end = comma.end() if comma else end_of(item)
            # The last item has no comma after it, so the one before it goes.
            if not comma and (before := self.text[:run_start].rstrip(" \t")).endswith(","):
                start = len(before) - 1
            yield Splice(start, run_end)

    def _dash_line(self, item_start: int) -> int:
        """The start of the line that holds a block item's dash, which can be above the item."""
        end = item_start
        while (start := self.text.rfind("\n", 0, end) + 1) and "-" not in self.text[start:end].split("#")[0]:
            end = start - 1
        return start
