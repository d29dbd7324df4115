"""Which keys differ between two configs. It knows no key by name, so a new one cannot be missed."""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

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


@dataclass(frozen=True)
class ChangedKey:
    """A key with another value. For a list, it is one item that was removed or added."""

    path: tuple[str, ...]
    old: str | None
    new: str | None


def successors(old: Config, new: Config) -> dict[int, int]:
    """For each of the old config's entries that is still there, its index in the new one."""
    found: dict[int, int] = {}
    for likeness in _LIKENESSES:
        taken, free = set(found.values()), defaultdict[Hashable, deque[int]](deque)
        for index, entry in enumerate(new.benchmarks):
            if index not in taken:
                free[likeness(entry)].append(index)
        for index, entry in enumerate(old.benchmarks):
            if index not in found and (alike := free[likeness(entry)]):
                found[index] = alike.popleft()
    return found


def changed_keys(old: Config, new: Config) -> Iterator[ChangedKey]:
    """Every difference, with presets and defaults applied."""
    before, after = ({**_by_key(each), "benchmarks": None, "more_benchmarks": None} for each in (old, new))
    yield from _differences((), before, after)
    kept = successors(old, new)
    for index, entry in enumerate(old.benchmarks):
        if index in kept:
            yield from _differences((new.place_of(kept[index]),), entry, new.benchmarks[kept[index]])
        else:
            yield ChangedKey((old.place_of(index),), _spelled(entry), None)
    for index in sorted(set(range(len(new.benchmarks))).difference(kept.values())):
        yield ChangedKey((new.place_of(index),), None, _spelled(new.benchmarks[index]))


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
    return (
        value
        if isinstance(value, Mapping)
        else {key: getattr(value, key) for key in type(value).model_fields}
    )


def _has_keys(value: object) -> bool:
    """A tolerance is a model too, but is usually written as one value."""
    return isinstance(value, Mapping) or (isinstance(value, BaseModel) and not isinstance(value, Limits))


def _spelled(value: object) -> str | None:
    """A value as YAML could spell it on one line."""
    plain = to_jsonable_python(
        value.model_dump(mode="json", exclude_defaults=True) if isinstance(value, BaseModel) else value
    )
    return plain if plain is None or isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
