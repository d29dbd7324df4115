"""Several result files that are read as one table: one for each case, shards, or repeats of a run."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from bot.core.config.templates import match_end
from bot.core.setup.keys import FILE
from bot.core.setup.sheets import Sheet, stacked
from bot.core.setup.stamps import STAMP, without_stamps
from bot.core.tables.formats import TRITON

# Two CSV files, or two files of one name, are more often two suites than the start of a series.
MIN_SIBLING_FILES = 3

_FIELD = f"{{{FILE}}}"
_PART_WORDS = "run|rep|repeat|trial|seed|iter|shard|rank|part"
_PART_NUMBER = re.compile(rf"((?<![a-z])(?:{_PART_WORDS})[-_]?|^|/)\d+(?![a-z\d])")


def series_of(path: str) -> str:
    """A glob that repeats and shards of this file share: `run1.csv` and `run2.csv` give `run*.csv`."""
    return _PART_NUMBER.sub(r"\1*", without_stamps(path))


def one_per_stem(sheets: Sequence[Sheet]) -> list[Sheet]:
    """Keeps one file where results are saved as both CSV and JSON: a known tool's JSON, or else the CSV."""
    by_stem: dict[str, list[Sheet]] = defaultdict(list)
    for sheet in sheets:
        by_stem[posixpath.splitext(sheet.path)[0]].append(sheet)
    return [max(files, key=lambda s: s.path.endswith(".csv") != bool(s.tool)) for files in by_stem.values()]


def file_template(path: str) -> str:
    """A template that takes the file's name for a key, without the suffix or a stamp at either end."""
    stem, suffix = posixpath.splitext(posixpath.basename(path))
    # A field takes all it can, so each character of a stamp needs a wildcard of its own.
    masked = STAMP.sub(lambda stamp: "?" * len(stamp[0]), stem)
    return re.sub(r"[^?_.-](?:[^?]*[^?_.-])?", _FIELD, masked, count=1) + suffix


def joined(sheets: Sequence[Sheet], template: str) -> Sheet:
    """The files as one sheet, whose first key column holds what `{file}` matches in each one's path."""
    named = []
    for sheet in sheets:
        name = (match_end(template, sheet.path, {}) or {}).get(FILE, "")
        rows = tuple({FILE: name, **row} for row in sheet.rows)
        named.append(replace(sheet, key=(FILE, *sheet.key), titles={FILE: FILE, **sheet.titles}, rows=rows))
    return replace(stacked(named), path=template)


def share_rows(sheets: Sequence[Sheet]) -> bool:
    """Whether files that are not repeats of each other have rows of the same name."""
    key = stacked(sheets).key
    seen: dict[tuple[str, ...], str] = {}
    for sheet in sheets:
        series = series_of(posixpath.basename(sheet.path))
        if any(seen.setdefault(tuple(r.get(c, "") for c in key), series) != series for r in sheet.rows):
            return True
    return False


def join_siblings(sheets: Sequence[Sheet], paths: Sequence[str]) -> list[Sheet]:
    """Joins each set of similar files into one sheet, so that a file that is added later is read too.

    `paths` also has the other files beside them.
    """
    alike: dict[object, list[Sheet]] = defaultdict(list)
    for sheet in sheets:
        shape = sheet.tool.name if sheet.tool else frozenset(sheet.columns)
        alike[shape, posixpath.splitext(sheet.path)[1]].append(sheet)
    found: list[Sheet] = []
    for members in sorted(alike.values(), key=len, reverse=True):
        whole = _as_repeats(members) or _as_cases(members, paths)
        # A second template that is the same would read the first set's new files too.
        found += [whole] if whole and all(whole.path != each.path for each in found) else members
    return found


def _as_repeats(members: Sequence[Sheet]) -> Sheet | None:
    globs = {series_of(sheet.path) for sheet in members}
    return replace(stacked(members), path=globs.pop()) if len(globs) == 1 < len(members) else None


def _as_cases(members: Sequence[Sheet], paths: Sequence[str]) -> Sheet | None:
    if FILE in members[0].titles or not _is_a_set(members):
        return None
    own = {sheet.path for sheet in members}
    name, folder = file_template(members[0].path), posixpath.basename(posixpath.dirname(members[0].path))
    templates = [name, posixpath.join(without_stamps(folder), name)]
    if len(members) >= MIN_SIBLING_FILES:
        templates.append(posixpath.join(_FIELD, without_stamps(posixpath.basename(members[0].path))))
    others = {
        template: [path for path in paths if path not in own and match_end(template, path, {}) is not None]
        for template in templates
        if _names_each(template, own)
    }
    template = min(others, key=lambda template: len(others[template]), default=None)
    if template is None or len(others[template]) >= len(members):
        return None
    return replace(joined(members, template), ignore=tuple(map(without_stamps, others[template])))


def _is_a_set(members: Sequence[Sheet]) -> bool:
    """Whether more such files may come. Triton writes one for each plot, and a script one for each case."""
    first = members[0]
    if len(members) >= MIN_SIBLING_FILES or first.tool is TRITON:
        return True
    stem, suffix = posixpath.splitext(posixpath.basename(first.path))
    is_named_for_its_case = len(first.models) == 1 and next(iter(first.models)).casefold() in stem.casefold()
    return suffix != ".csv" and (len(members) > 1 or is_named_for_its_case)


def _names_each(template: str, paths: Collection[str]) -> bool:
    """Whether the template gives each path a name of its own, and one that the next run will have too."""
    names = {(match_end(template, path, {}) or {}).get(FILE, "") for path in paths}
    return len(names - {""}) == len(paths) and not any(map(STAMP.search, names))
