"""Finds each model's exception in a job's log."""

import re
from collections.abc import Callable, Collection, Iterable

from bot.core.reasons.details import FRAME, MAX_CHARACTERS, Detail, place_in, summary

_STAMP_OR_COLOUR = re.compile(r"^\S+Z |\x1b\[[\d;]*m")
_WORD = re.compile(r"""[^\s\[\](),;'"]+""")
# What a process that dies prints in place of a traceback.
_FATAL = re.compile(
    r"Fatal Python error: |Segmentation fault|\(core dumped\)|\bwhat\(\): |(?:return|exit) code:? +-\d"
)


def exceptions_in(
    log: Iterable[str], models: Collection[str], is_heading: Callable[[str], bool]
) -> dict[str, Detail]:
    """By model, the last exception in its part of the log, or else the first sign of a fatal error.

    A part begins at a heading that names one model, and ends at the next line that names another.
    """
    found: dict[str, Detail] = {}
    model, frame, indent, goes_on = "", "", 0, False
    for stamped in log:
        line = _STAMP_OR_COLOUR.sub("", stamped[: 4 * MAX_CHARACTERS])
        if (match := FRAME.search(line)) and f", in {match[3]}" in line:
            # A logger may put its own prefix before each line of a traceback.
            frame, indent = match[0], max(0, match.start() - 2)
        elif frame and line[indent : indent + 1] == " ":
            continue  # The frame's source code.
        elif frame:
            found[model] = Detail(summary(line[indent:]), place_in(frame))
            frame, goes_on = "", line.rstrip().endswith(":")
        elif goes_on:
            found[model] = found[model]._replace(text=summary(f"{found[model].text} {line[indent:]}"))
            goes_on = False
        elif _FATAL.search(line):
            found.setdefault(model, Detail(summary(line)))
        elif (named := {w for w in _WORD.findall(line.replace(": ", " ")) if w in models}) - {model}:
            model = named.pop() if len(named) == 1 and is_heading(line) else ""
    found.pop("", None)
    return found
