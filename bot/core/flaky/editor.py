"""Edits to the YAML flaky file, made in its text so that comments and layout stay."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from bot.core.errors import BadInput
from bot.core.flaky.lists import FlakyEntry, parse_flaky_file


def add_entries(path: str, text: str, entries: Sequence[FlakyEntry]) -> str:
    """A model that the platform already lists has its entry widened."""
    for entry in entries:
        before = parse_flaky_file(path, text.encode())
        old = next((e for e in before if (e.platform, e.model) == (entry.platform, entry.model)), None)
        wanted = _widened(old, entry) if old else replace(entry, file=path)
        text = _widen(text, old, wanted) if old else _add(text, wanted)
        _verify(path, text, {*before} - {old} | {wanted}, old)
    return text


def remove_entries(path: str, text: str, entries: Iterable[FlakyEntry]) -> str:
    for entry in dict.fromkeys(entries):
        while entry in (before := parse_flaky_file(path, text.encode())):
            text = _remove(
                text, entry.platform, [e for e in before if e.platform == entry.platform].index(entry)
            )
            _verify(path, text, {*before} - {entry}, entry)
    return text


def _verify(path: str, text: str, wanted: set[FlakyEntry], twice: FlakyEntry | None) -> None:
    """With anchors, an edit in one place can show in another."""
    try:
        if {*parse_flaky_file(path, text.encode())} - ({twice} - wanted) == wanted:
            return
    except BadInput:
        pass
    raise BadInput(path, "uses YAML, such as anchors, that cannot be edited safely; edit it by hand")


def _widened(old: FlakyEntry, new: FlakyEntry) -> FlakyEntry:
    metrics = [metric for metric in new.metrics if not old.covers_metric(metric)]
    baselines = [b for b in new.baselines if b not in old.baselines and not old.covers_baseline(b)]
    return replace(
        old,
        metrics=(*old.metrics, *metrics),
        baselines=(*old.baselines, *baselines),
        may_be_absent=old.may_be_absent or new.may_be_absent,
        issue=new.issue or old.issue,
    )


def _scalar(text: str) -> str:
    bare = re.fullmatch(r"[A-Za-z_.][\w./-]*(://[\w./-]+)?", text, re.ASCII)
    reserved = text.lower() in ("true", "false", "null", "yes", "no", "on", "off", "y", "n", ".inf", ".nan")
    if bare and not reserved:
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in quoted)


def _flow(items: Iterable[str]) -> str:
    return f"[{', '.join(map(_scalar, items))}]"


def _pairs(entry: FlakyEntry) -> dict[str, str]:
    pairs = {
        "model": _scalar(entry.model),
        "metrics": entry.metrics and _flow(entry.metrics),
        "baselines": entry.baselines and _flow(entry.baselines),
        "may_be_absent": entry.may_be_absent and "true",
        "issue": entry.issue and _scalar(entry.issue),
    }
    return {key: str(value) for key, value in pairs.items() if value}


def _compose(text: str) -> Any:
    return YAML(typ="base", pure=True).compose(text)


def _lookup(mapping: Any, key: str) -> tuple[Any, Any]:
    pairs = mapping.value if isinstance(mapping, MappingNode) else ()
    return next((pair for pair in pairs if pair[0].value == key), (None, None))


def _end_of(node: Any) -> int:
    """Where the node's own text ends. A block's end mark lies past the comments that follow it."""
    if isinstance(node, ScalarNode) or node.flow_style:
        return int(node.end_mark.index)
    last = node.value[-1]
    return _end_of(last[1] if isinstance(node, MappingNode) else last)


def _line_start(text: str, index: int) -> int:
    return text.rfind("\n", 0, index) + 1


def _lines_below(text: str, index: int, lines: Iterable[str]) -> str:
    """The text with these lines after the line that holds `index`."""
    newline = "\r\n" if "\r\n" in text else "\n"
    end = index + len(re.split(r"\r?\n", text[index:], maxsplit=1)[0])
    return text[:end] + "".join(newline + line for line in lines) + text[end:]


def _replaced(text: str, node: Any, new: str) -> str:
    return f"{text[: node.start_mark.index]}{new}{text[_end_of(node) :]}"


def _appended(text: str, collection: Any, lines: Sequence[str]) -> str:
    """One more item in a sequence, or one more key in a mapping."""
    is_sequence = isinstance(collection, SequenceNode)
    last = collection.value[-1] if collection.value else None
    if collection.flow_style:
        item = f"{{{', '.join(lines)}}}" if is_sequence and lines[0].startswith("model: ") else lines[0]
        if last is None:
            at = collection.start_mark.index + 1
            return text[:at] + item + text[at:]
        at = _end_of(last if is_sequence else last[1])
        return f"{text[:at]}, {item}{text[at:]}"
    assert last is not None
    mark = (last if is_sequence else last[0]).start_mark
    lead = text[_line_start(text, mark.index) : mark.index] if is_sequence else " " * mark.column
    return _lines_below(
        text, _end_of(collection), [lead + lines[0], *(" " * len(lead) + x for x in lines[1:])]
    )


def _add(text: str, entry: FlakyEntry) -> str:
    lines = [f"{key}: {value}" for key, value in _pairs(entry).items()]
    root = _compose(text)
    key, items = _lookup(root, entry.platform)
    if isinstance(items, SequenceNode) and (items.value or root.flow_style):
        return _appended(text, items, lines)
    block = [f"  - {lines[0]}", *(f"    {line}" for line in lines[1:])]
    if key is not None:
        colon = text.index(":", key.end_mark.index) + 1
        emptied = text[:colon] + text[_end_of(items) :] if isinstance(items, SequenceNode) else text
        return _lines_below(emptied, colon, [" " * key.start_mark.column + line for line in block])
    if isinstance(root, MappingNode) and root.flow_style:
        return _appended(text, root, [f"{_scalar(entry.platform)}: [{{{', '.join(lines)}}}]"])
    newline = "\r\n" if "\r\n" in text else "\n"
    opening = text if not text or text.endswith("\n") else text + newline
    return opening + "".join(line + newline for line in [f"{_scalar(entry.platform)}:", *block])


def _item(text: str, entry: FlakyEntry) -> tuple[Any, Any]:
    items = _lookup(_compose(text), entry.platform)[1]
    return items, next(i for i in items.value if (_lookup(i, "model")[1] or i).value == entry.model)


def _widen(text: str, old: FlakyEntry, new: FlakyEntry) -> str:
    items, item = _item(text, old)
    if isinstance(item, ScalarNode) and old != new:
        pair = f"model: {_scalar(old.model)}"
        text = _replaced(text, item, f"{{{pair}}}" if items.flow_style else pair)
    for key, value in _pairs(new).items():
        if value == _pairs(old).get(key):
            continue
        item = _item(text, old)[1]
        name, node = _lookup(item, key)
        if node is None:
            text = _appended(text, item, [f"{key}: {value}"])
        elif isinstance(node, SequenceNode):
            for added in getattr(new, key)[len(node.value) :]:
                text = _appended(text, _lookup(_item(text, old)[1], key)[1], [_scalar(added)])
        elif node.start_mark.index == node.end_mark.index:
            colon = text.index(":", name.end_mark.index) + 1
            text = f"{text[:colon]} {value}{text[colon:]}"
        else:
            text = _replaced(text, node, value)
    return text


def _remove(text: str, platform: str, index: int) -> str:
    key, items = _lookup(_compose(text), platform)
    start, end = items.value[index].start_mark.index, _end_of(items.value[index])
    if items.flow_style:
        if comma := re.match(r"\s*,[ \t]*", text[end:]):
            return str(text[:start] + text[end + comma.end() :])
        return str(re.sub(r",[ \t]*\Z", "", text[:start]) + text[end:])
    while start and "-" not in text[_line_start(text, start) : start].partition("#")[0]:
        start = max(_line_start(text, start) - 1, 0)  # The item's dash is on a line above.
    start, end = _line_start(text, start), text.find("\n", end) + 1 or len(text)
    if len(items.value) == 1 and text[key.end_mark.index : start].strip() == ":":
        start = key.start_mark.index
    return str(text[:start] + text[end:])
