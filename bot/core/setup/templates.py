"""Templates and globs made from one run's names, so that they fit the next run's too."""

import re
from collections.abc import Mapping, Sequence

from bot.core.config.templates import match_end
from bot.core.setup.matrix import place_of
from bot.core.setup.stamps import without_stamps

# These may be new in every run, or may be what tells two files apart.
LONG_NUMBER = r"(?<![a-z\d])\d{7,40}(?![a-z\d])"
NUMBER = r"(?<![\w.}])\d+(?![\w.])|(?<=_)\d+(?![\w.])|(?<=attempt)\d+"


def abstracted(text: str, values: Mapping[str, str]) -> str:
    """The text with fields for the values. Longer values go first, since they may contain shorter ones."""
    pieces = [text]  # Text at the even places, fields at the odd ones.
    for name, value in sorted(values.items(), key=lambda pair: -len(pair[1])):
        for index in reversed(range(0, len(pieces), 2)):
            # A small number turns up by chance, so only one place of it counts.
            while value and (match := place_of(value, pieces[index])):
                piece = pieces[index]
                pieces[index : index + 1] = [piece[: match.start()], f"{{{name}}}", piece[match.end() :]]
                index += 2
                value = "" if value.isdecimal() else value
    return "".join(pieces)


def glob_for(name: str, values: Mapping[str, str], others: Sequence[str], changing: Sequence[str]) -> str:
    """A glob for the name. Parts that may change between runs become `*`, unless others would then match."""
    # A run's number can look like a clock's, and a shard's number can turn up inside a date.
    long = {field: value for field, value in values.items() if len(value) > 4}
    template = abstracted(
        without_stamps(abstracted(name, long)), {f: v for f, v in values.items() if f not in long}
    )
    for pattern in changing:
        loose = re.sub(r"\*+", "*", re.sub(pattern, "*", template))
        if sum(match_end(loose, other, values) is not None for other in others) == 1:
            template = loose
    return template


def slug(template: str) -> str:
    """A file's name from a glob, without what tells shards or runs apart."""
    stem = re.sub(r"\.(csv|\w*json\w*)$", "", template)
    bare = re.sub(r"(shard[-_]?)?\{(shards?|run_id|job_id|file)\}|[*?]", "", stem)
    return re.sub(r"([-_.])[-_.]+", r"\1", re.sub(r"[^\w{}.-]+", "-", bare)).strip("-_.") or "results"
