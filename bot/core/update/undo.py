"""Which of the bot's commits `undo` takes back, and what that writes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from bot.core.ci.pulls import COMMAND_TRAILER, Commit
from bot.core.config.feeds import feeds_of_path
from bot.core.config.project import Config
from bot.core.errors import text_of
from bot.core.tables.editor import edit_table
from bot.core.tables.reader import Cells, Key, Table, read_table
from bot.core.update.rewrite import FileUpdate
from bot.core.verdicts.baselines import Files, fitting

# Names a commit by its command, because a rebase changes its sha.
UNDO_TRAILER = "Baseline-Bot-Undoes"


@dataclass(frozen=True)
class Kept:
    """A cell, a row or a whole file that stays as it is, because someone has edited it since."""

    path: str
    key: Key = ()
    column: str = ""


@dataclass
class Undo:
    files: dict[str, FileUpdate] = field(default_factory=dict)
    deleted: list[str] = field(default_factory=list)
    kept: list[Kept] = field(default_factory=list)


def commit_to_undo(commits: Sequence[Commit], bot: str) -> Commit | None:
    """The bot's last commit that is not undone yet, so a second `undo` goes further back. Oldest first."""
    standing: dict[str, Commit] = {}
    for commit in commits:
        if commit.author == bot and len(commit.parents) == 1 and (tag := commit.trailer(COMMAND_TRAILER)):
            if undone := re.search(rf"^{UNDO_TRAILER}: (\S+)$", commit.message, re.MULTILINE):
                standing.pop(undone[1], None)
            else:
                standing[tag] = commit
    return next(reversed(standing.values()), None)


def plan_undo(config: Config, paths: Iterable[str], before: Files, after: Files, now: Files) -> Undo:
    """Takes back what changed in these files from `before` to `after`, where it is still so `now`."""
    undo = Undo()
    for path in sorted(filter(config.is_writable, paths)):
        old, written, present = (files.get(path) for files in (before, after, now))
        if old in (written, present):
            continue
        feeds = fitting(feeds_of_path(config, path), now)
        if present == written and old is None:
            undo.deleted.append(path)
        elif present == written and old is not None:
            undo.files[path] = FileUpdate(
                None if present is None else text_of(path, present), text_of(path, old)
            )
        elif feeds and old and written and present:
            _undo_cells(undo, *(read_table(path, data, feeds[0].layout) for data in (old, written, present)))
        else:
            undo.kept.append(Kept(path))
    return undo


def _undo_cells(undo: Undo, before: Table, after: Table, now: Table) -> None:
    old_rows, written_rows, rows = (dict(table.rows) for table in (before, after, now))
    # A column that the commit added keeps its values, since a blank cell would never be compared.
    undo.kept += [
        Kept(now.path, (), c) for c in after.columns if c not in before.columns and c in now.columns
    ]
    columns = [column for column in before.columns if column in now.columns]
    changes: dict[Key, Cells] = {}
    removals = set()
    for key in {**old_rows, **written_rows}:
        old, written, present = old_rows.get(key), written_rows.get(key), rows.get(key)
        if old in (written, present):
            continue
        if old and written and present:
            moved = [c for c in columns if old[c] not in (written.get(c), present[c])]
            undo.kept += [Kept(now.path, key, c) for c in moved if present[c] != written.get(c)]
            changes[key] = {c: old[c] for c in moved if present[c] == written.get(c)}
        elif present != written:
            undo.kept.append(Kept(now.path, key))
        elif old:
            changes[key] = old
        else:
            removals.add(key)
    if (text := edit_table(now, changes, removals)) != now.text:
        undo.files[now.path] = FileUpdate(now.text, text)
