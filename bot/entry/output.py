"""Keeps the GitHub Actions runner from treating printed text as a workflow command.

The runner takes a line that starts with `::`, or holds `##[`, as a command. A model's name could hide
later output, or forge an error. Commands also run in containers that do not say they are in Actions,
so the output is guarded everywhere.
"""

import os
import re
import sys
from typing import Any, TextIO

# The runner skips spaces before `::`, and its comparison may skip characters that have no width.
_SPACE, _NO_WIDTH = r"[^!-~\r\n]*+", r"[^ -~\r\n]*+"
_COMMAND = re.compile(rf"(?<![^\r\n])({_SPACE})(?=:{_NO_WIDTH}:)")
_OLD_COMMAND = re.compile(rf"(#{_NO_WIDTH}#{_NO_WIDTH})(?=\[)")


def as_text(output: str) -> str:
    """The output with a backslash before each line's opening `::`, and a space in each `##[`."""
    return _OLD_COMMAND.sub(r"\1 ", _COMMAND.sub(r"\1\\", output))


class _Guarded:
    def __init__(self, stream: TextIO) -> None:
        self.unguarded = stream

    def write(self, text: str) -> int:
        self.unguarded.write(as_text(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unguarded, name)


def _unguarded(stream: Any) -> TextIO:
    return stream.unguarded if isinstance(stream, _Guarded) else stream


def guard() -> None:
    """Wraps stdout and stderr, so that nothing printed or logged can act as a workflow command."""
    sys.stdout, sys.stderr = _Guarded(_unguarded(sys.stdout)), _Guarded(_unguarded(sys.stderr))


def is_in_actions() -> bool:
    """Whether the environment says that this is a GitHub Actions job."""
    return os.environ.get("GITHUB_ACTIONS") == "true"


def print_command(line: str) -> None:
    """Prints a workflow command of the bot's own. The caller has escaped the text in it."""
    print(line, file=_unguarded(sys.stdout))


def annotate(level: str, message: str) -> None:
    """Shows an `error` or a `warning` on the job's page."""
    print_command(f"::{level}::{' '.join(message.replace('%', '%25').split())}")


def print_json(text: str) -> None:
    """Prints one line of JSON. The bracket of `##[` is written as a JSON escape, so no value changes."""
    print(text.replace("##[", "##\\u005b"))


def print_patch(patch: str) -> None:
    """Prints a patch. Outside Actions it is not guarded, so that it applies byte for byte."""
    (sys.stdout if is_in_actions() else _unguarded(sys.stdout)).write(patch)
