"""Which keys differ between two configs. It knows no key by name, so a new one cannot be missed."""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from bot.core.config.benchmarks import Benchmark, Limits
from bot.core.config.project import Config

# What tells that a new entry is an old one, edited. The surest sign comes first.
_LIKENESSES: tuple[Callable[[Benchmark], Hashable], ...] = (
    lambda entry: entry.model_dump_json(),
    lambda entry: (entry.baseline, entry.actual, entry.platform, str(entry.where), *entry.metrics),
    lambda entry: (entry.baseline, entry.actual),
    lambda entry: entry.baseline or entry.actual,
    lambda entry: entry.job,
)


class ChangedKey(NamedTuple):
    """A key with another value. For a list, it is one item that was removed or added."""

    path: tuple[str, ...]
    old: str | None
    new: str | None


class EntryPair(NamedTuple):
    """An entry of `benchmarks` before and after. One side is None if it was added or removed."""

    place: str
    old: Benchmark | None
    new: Benchmark | None


def changed_entries(old: Config, new: Config) -> list[EntryPair]:
    """The entries that were edited, removed or added."""
    added, kept = dict(enumerate(new.benchmarks)), dict[int, EntryPair]()
    for likeness in _LIKENESSES:
        free = defaultdict[Hashable, deque[int]](deque)
        for index, entry in added.items():
            free[likeness(entry)].append(index)
        for index, entry in enumerate(old.benchmarks):
            if index not in kept and (alike := free[likeness(entry)]):
                successor = alike.popleft()
                kept[index] = EntryPair(new.place_of(successor), entry, added.pop(successor))
    pairs = [kept.get(i) or EntryPair(old.place_of(i), entry, None) for i, entry in enumerate(old.benchmarks)]
    pairs += [EntryPair(new.place_of(i), None, entry) for i, entry in added.items()]
    return [pair for pair in pairs if pair.old != pair.new]


def changed_keys(old: Config, new: Config, entries: Iterable[EntryPair]) -> Iterator[ChangedKey]:
    """Every difference, with presets and defaults applied. `entries` are from `changed_entries`."""
    before, after = ({**_by_key(each), "benchmarks": None, "more_benchmarks": None} for each in (old, new))
    yield from _differences((), before, after)
    for pair in entries:
        yield from _differences((pair.place,), pair.old, pair.new)


def _differences(path: tuple[str, ...], old: Any, new: Any) -> Iterator[ChangedKey]:
    if old == new:
        return
    if _has_keys(old) and _has_keys(new):
        old, new = _by_key(old), _by_key(new)
        for key in {**old, **new}:
            yield from _differences((*path, key), old.get(key), new.get(key))
    elif isinstance(old, tuple) and isinstance(new, tuple):
        was, now = dict.fromkeys(map(_spelled, old)), dict.fromkeys(map(_spelled, new))
        yield from (ChangedKey(path, item, None) for item in was if item not in now)
        yield from (ChangedKey(path, None, item) for item in now if item not in was)
        if [item for item in was if item in now] != [item for item in now if item in was]:
            yield ChangedKey(path, _spelled(old), _spelled(new))
    else:
        yield ChangedKey(path, _spelled(old), _spelled(new))


def _by_key(value: Any) -> Mapping[str, Any]:
    """Iterating over a model would also give its cached properties."""
    if isinstance(value, Mapping):
        return value
    return {key: getattr(value, key) for key in type(value).model_fields}


def _has_keys(value: object) -> bool:
    """A tolerance is a model too, but is usually written as one value."""
    return isinstance(value, Mapping) or (isinstance(value, BaseModel) and not isinstance(value, Limits))


def _spelled(value: object) -> str | None:
    """A value as YAML could spell it on one line."""
    plain = to_jsonable_python(
        value.model_dump(mode="json", exclude_defaults=True) if isinstance(value, BaseModel) else value
    )
    return plain if plain is None or isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
