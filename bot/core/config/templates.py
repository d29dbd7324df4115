"""Templates such as `results-{platform}-*`, filled in or matched against a path."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from bot.core.config.globs import AnyBut, Part, Wildcard, match_parts

_FIELD = re.compile(r"\{(\w+)\}")
_TOKEN = re.compile(r"(\{\w+\}|\*+|\?)")


def fields_of(template: str) -> list[str]:
    """The names between braces, in order."""
    return _FIELD.findall(template)


def fill(template: str, values: Mapping[str, str]) -> str:
    """The template with the fields that `values` has; the others stay as they are."""
    return _FIELD.sub(lambda field: values.get(field[1], field[0]), template)


@lru_cache(maxsize=4096)
def _parts(template: str, values: tuple[tuple[str, str], ...], shortest_field: int) -> tuple[Part, ...]:
    """A field with a value is that exact text; one without is captured."""
    known = dict(values)

    def parts() -> Iterator[Part]:
        for token in filter(None, _TOKEN.split(template)):
            if field := _FIELD.fullmatch(token):
                yield known.get(field[1], Wildcard("/", field[1], shortest_field))
            elif token.startswith("*"):
                yield Wildcard("/" if token == "*" else "\n")
            else:
                yield AnyBut("/") if token == "?" else token

    return tuple(filter(None, parts()))


def match_whole(template: str, path: str) -> dict[str, str] | None:
    """The captured fields, which may be empty, if the template matches the whole path."""
    return match_parts(_parts(template, (), 0), path)


def match_end(template: str, path: str, values: Mapping[str, str]) -> dict[str, str] | None:
    """The captured fields, if the glob matches the last whole parts of the path."""
    used = tuple((name, values[name]) for name in fields_of(template) if name in values)
    return match_parts(_parts(template, used, 1), path, after="/")


def is_plain_path(path: str) -> bool:
    """Whether the path stays inside the repository, and out of git's own files."""
    parts = path.split("/")
    return path.isprintable() and "\\" not in path and not {"", ".", "..", ".git"} & set(parts)
