"""`reproduce`: the shell command that runs one row, from a template."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

from bot.core.config.globs import matches_glob

MAX_COMMAND_CHARACTERS = 2_000

# Text, or a choice: for a field, the text that goes with the first glob that its value fits.
Part = str | dict[str, dict[str, str]]

_FIELD = re.compile(r"(?<!\$)\{(\w+)\}")  # `${HOME}` is the shell's.
_QUOTED_OR_NOT = re.compile(r"""('[^']*+')|("(?:\\.|[^"\\])*+")|(?:\\.|[^'"\\])++""", re.DOTALL)


def fields_in(parts: Sequence[Part]) -> Iterator[str]:
    """The fields that the template uses. Raises ValueError if a value could not be quoted safely in it."""
    for part in parts:
        if isinstance(part, dict):
            yield from part
            yield from fields_in([text for cases in part.values() for text in cases.values()])
        elif _QUOTED_OR_NOT.sub("", part) or "\\{" in part:
            raise ValueError(f"reproduce: '{part[:60]}' has an open quote, or a stray backslash")
        else:
            yield from _FIELD.findall(part)


def command_for(parts: Sequence[Part], values: Mapping[str, str]) -> str | None:
    """The command, with each value quoted. None if it is too long, or a name has hidden characters."""
    if not all(values.get(name, "").isprintable() for name in fields_in(parts)):
        return None
    texts = (text for part in parts for text in ([part] if isinstance(part, str) else _chosen(part, values)))
    command = " ".join(_filled(text.strip(), values) for text in texts if text.strip())
    return command if 0 < len(command) <= MAX_COMMAND_CHARACTERS else None


def _chosen(choice: Mapping[str, Mapping[str, str]], values: Mapping[str, str]) -> Iterator[str]:
    for name, cases in choice.items():
        yield next((text for glob, text in cases.items() if matches_glob(values.get(name, ""), glob)), "")


def _filled(text: str, values: Mapping[str, str]) -> str:
    def stretch(found: re.Match[str]) -> str:
        # Within the template's own quotes, close them around a value that needs quotes of its own.
        mark = found[0][0] if found.lastindex else ""

        def quoted(field: re.Match[str]) -> str:
            value = values.get(field[1], "")
            return value if shlex.quote(value) == value else f"{mark}{shlex.quote(value)}{mark}"

        return _FIELD.sub(quoted, found[0])

    return _QUOTED_OR_NOT.sub(stretch, text)
