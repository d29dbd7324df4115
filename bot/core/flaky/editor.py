"""Edits to the YAML flaky file, made in its text so that comments and layout stay."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from bot.core.config.documents import MAX_DOCUMENT_BYTES
from bot.core.errors import BadInput
from bot.core.flaky.lists import FlakyEntry, parse_flaky_file
from bot.core.flaky.splices import Document, Splice, end_of, pairs_of


def add_entries(path: str, text: str, entries: Sequence[FlakyEntry]) -> str:
    """The text with these entries. A model that the platform already lists has its entry widened."""
    if not entries:
        return text
    before = parse_flaky_file(path, text.encode())
    wanted = _with_entries(before, [replace(entry, file=path) for entry in entries])
    document = Document(text)
    splices: list[Splice] = []
    for (old, _, sequence, item), new in zip(_nodes(document, before), wanted, strict=False):
        if new != old:
            splices += _widen(document, sequence, item, old, new)
    splices += _add(document, wanted[len(before) :])
    return _verified(path, document.spliced(splices), wanted)


def remove_entries(path: str, text: str, entries: Iterable[FlakyEntry]) -> str:
    """The text without these entries."""
    unwanted = set(entries)
    if not unwanted:
        return text
    before, document = parse_flaky_file(path, text.encode()), Document(text)
    items = defaultdict(list)
    for entry, key, sequence, item in _nodes(document, before):
        if entry in unwanted:
            items[key, sequence].append(item)
    splices = [splice for place, own in items.items() for splice in document.remove(*place, own)]
    return _verified(path, document.spliced(splices), [entry for entry in before if entry not in unwanted])


def _nodes(document: Document, entries: Sequence[FlakyEntry]) -> Iterator[tuple[FlakyEntry, Any, Any, Any]]:
    """Each of the file's entries with the nodes of its platform's key, of that key's list and of itself."""
    lists = [pair for pair in pairs_of(document.root).values() if isinstance(pair[1], SequenceNode)]
    nodes = [(key, sequence, item) for key, sequence in lists for item in sequence.value]
    return ((entry, *own) for entry, own in zip(entries, nodes, strict=False))


def _with_entries(before: Sequence[FlakyEntry], entries: Iterable[FlakyEntry]) -> list[FlakyEntry]:
    """The file's entries in their order, some of them widened, and then the new ones."""
    wanted = list(before)
    places: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, entry in enumerate(before):
        places[entry.platform, entry.model].append(index)
    for entry in entries:
        own = places[entry.platform, entry.model]
        place = next((index for index in own if _can_take(wanted[index], entry)), None)
        if place is None:
            own.append(len(wanted))
            wanted.append(entry)
        else:
            wanted[place] = _widened(wanted[place], entry)
    return wanted


def _can_take(old: FlakyEntry, new: FlakyEntry) -> bool:
    """Whether `new` can be merged into `old` without excusing any value where only some were asked for."""
    if new.values is None:
        return old.values is None
    return old.values is not None or all(map(old.covers_metric, new.metrics))


def _verified(path: str, text: str, wanted: Sequence[FlakyEntry]) -> str:
    """The text, if it parses to the wanted entries. With YAML anchors, one edit can change two places."""
    if len(text.encode()) > MAX_DOCUMENT_BYTES:
        raise BadInput(path, f"would grow larger than the limit of {MAX_DOCUMENT_BYTES:,} bytes")
    with suppress(BadInput):
        if Counter(parse_flaky_file(path, text.encode())) == Counter(wanted):
            return text
    raise BadInput(path, "uses YAML, such as anchors, that cannot be edited safely; edit it by hand")


def _widened(old: FlakyEntry, new: FlakyEntry) -> FlakyEntry:
    metrics = [metric for metric in new.metrics if not old.covers_metric(metric)]
    baselines = [b for b in new.baselines if b not in old.baselines and not old.covers_baseline(b)]
    values = (
        None if old.values is None else (*old.values, *(v for v in new.values or () if v not in old.values))
    )
    return replace(
        old,
        metrics=(*old.metrics, *metrics),
        values=values,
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


def _value(text: str) -> str:
    """A number is written as a number."""
    return text if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", text, re.ASCII) else _scalar(text)


def _flow(items: Iterable[str], written: Callable[[str], str] = _scalar) -> str:
    return f"[{', '.join(map(written, items))}]"


def _pairs(entry: FlakyEntry) -> dict[str, str]:
    pairs = {
        "model": _scalar(entry.model),
        "metrics": entry.metrics and _flow(entry.metrics),
        "values": entry.values is not None and _flow(entry.values, _value),
        "baselines": entry.baselines and _flow(entry.baselines),
        "may_be_absent": entry.may_be_absent and "true",
        "issue": entry.issue and _scalar(entry.issue),
    }
    return {key: str(value) for key, value in pairs.items() if value}


def _lines(entry: FlakyEntry) -> list[str]:
    return [f"{key}: {value}" for key, value in _pairs(entry).items()]


def _braced(entry: FlakyEntry) -> str:
    return f"{{{', '.join(_lines(entry))}}}"


def _block(entries: Iterable[FlakyEntry]) -> list[str]:
    return [("    " if at else "  - ") + line for entry in entries for at, line in enumerate(_lines(entry))]


def _add(document: Document, entries: Iterable[FlakyEntry]) -> Iterator[Splice]:
    by_platform = defaultdict(list)
    for entry in entries:
        by_platform[entry.platform].append(entry)
    root, listed = document.root, pairs_of(document.root)
    for platform, own in by_platform.items():
        if platform in listed:
            yield from _add_to_platform(document, *listed[platform], own)
    new = {_scalar(platform): own for platform, own in by_platform.items() if platform not in listed}
    if new and isinstance(root, MappingNode) and root.flow_style:
        lists = [[f"{name}: [{', '.join(map(_braced, own))}]"] for name, own in new.items()]
        yield document.append(root, lists)
    elif new:
        yield document.lines_at_end(line for name, own in new.items() for line in [f"{name}:", *_block(own)])


def _add_to_platform(document: Document, key: Any, items: Any, entries: list[FlakyEntry]) -> Iterator[Splice]:
    if isinstance(items, SequenceNode) and (items.value or document.root.flow_style):
        yield document.append(items, [[_braced(e)] if items.flow_style else _lines(e) for e in entries])
    else:
        emptied = document.set_value(key, items, "")
        yield emptied
        yield document.lines_below(emptied.end, _block(entries), key.start_mark.column)


def _widen(document: Document, items: Any, item: Any, old: FlakyEntry, new: FlakyEntry) -> Iterator[Splice]:
    if isinstance(item, ScalarNode):
        first, *rest = [_braced(new)] if items.flow_style else _lines(new)
        yield Splice(item.start_mark.index, end_of(item), first)
        if rest:
            yield document.lines_below(end_of(item), rest, item.start_mark.column)
        return
    nodes, as_before = pairs_of(item), _pairs(old)
    changed = {key: value for key, value in _pairs(new).items() if value != as_before.get(key)}
    for key in filter(nodes.__contains__, changed):
        name, node = nodes[key]
        if isinstance(node, SequenceNode):
            written = _value if key == "values" else _scalar
            yield document.append(node, [[written(added)] for added in getattr(new, key)[len(node.value) :]])
        else:
            yield document.set_value(name, node, changed[key])
    if added_keys := [[f"{key}: {value}"] for key, value in changed.items() if key not in nodes]:
        yield document.append(item, added_keys)
