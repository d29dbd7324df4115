"""The list of a stack that ghstack writes into each pull request's body. Its author can edit it."""

import re
from typing import NamedTuple

_LIST = re.compile(r"^Stack from .{0,200}:[ \t\r]*\n((?:\* .*\n?)+)", re.MULTILINE)
_ITEM = re.compile(r"^\* (?:__->__ )?\**#([1-9][0-9]{0,8})\b", re.MULTILINE)


class Neighbours(NamedTuple):
    above: int | None = None
    below: int | None = None


def neighbours(body: str, number: int) -> Neighbours:
    """The pull requests that the body lists next to this one."""
    listed = _LIST.search(body)
    newest_first = [int(each) for each in _ITEM.findall(listed[1])] if listed else []
    if number not in newest_first:
        return Neighbours()
    padded, place = [None, *newest_first, None], newest_first.index(number)
    return Neighbours(padded[place], padded[place + 2])
