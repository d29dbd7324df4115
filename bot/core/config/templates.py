"""Templates such as `results-{platform}-*`, filled in or turned into patterns."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache

_FIELD = re.compile(r"\{(\w+)\}")
_TOKEN = re.compile(r"(\{\w+\}|\*+|\?)")


def fields_of(template: str) -> list[str]:
    return _FIELD.findall(template)


def fill(template: str, values: Mapping[str, str]) -> str:
    """The template with the fields that `values` has; the others stay as they are."""
    return _FIELD.sub(lambda field: values.get(field[1], field[0]), template)


def _translate(template: str, field: Callable[[str], str]) -> str:
    def part(token: str) -> str:
        if _FIELD.fullmatch(token):
            return field(token[1:-1])
        if token.startswith("*"):
            return "[^/]*" if token == "*" else ".*"
        return "[^/]" if token == "?" else re.escape(token)

    return "".join(map(part, _TOKEN.split(template)))


def pattern_of(template: str, values: Mapping[str, str], unknown: str = "[^/]*") -> str:
    """A regex for the glob. A field with a value is that exact text; one without is captured."""
    captured: set[str] = set()

    def field(name: str) -> str:
        if name in values:
            return re.escape(values[name])
        if name in captured:
            return f"(?P={name})"
        captured.add(name)
        return f"(?P<{name}>{unknown})"

    return _translate(template, field)


@lru_cache(maxsize=4096)
def _ending(template: str, values: tuple[tuple[str, str], ...]) -> re.Pattern[str]:
    return re.compile(rf"(?:^|/){pattern_of(template, dict(values), unknown='[^/]+')}\Z")


def match_end(template: str, path: str, values: Mapping[str, str]) -> dict[str, str] | None:
    """The captured fields, if the glob matches the last whole parts of the path."""
    used = tuple((name, values[name]) for name in fields_of(template) if name in values)
    match = _ending(template, used).search(path)
    return match.groupdict() if match else None


def is_plain_path(path: str) -> bool:
    """Whether the path stays inside the repository, and out of git's own files."""
    parts = path.split("/")
    return path.isprintable() and "\\" not in path and not {"", ".", "..", ".git"} & set(parts)
