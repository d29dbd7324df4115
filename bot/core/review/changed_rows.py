"""The rows of baselines that differ between two commits. Loosenings and edited cells are read from these."""

from collections.abc import Sequence
from typing import NamedTuple

from bot.core.config.feeds import Feed, Metric, feeds_of_path
from bot.core.config.project import Config
from bot.core.errors import BadInput
from bot.core.tables.reader import Cells, Key
from bot.core.verdicts.baselines import Baseline, Files, fitting, load_baseline, metrics_in, readable


class ChangedRow(NamedTuple):
    """A row as one feed reads it. `old` is empty for a new row, and `new` for a deleted one."""

    feed: Feed
    metrics: Sequence[Metric]
    key: Key
    old: Cells
    new: Cells


def changed_paths(before: Files, after: Files) -> list[str]:
    return sorted(path for path in {*before, *after} if before.get(path) != after.get(path))


def changed_rows(config: Config, before: Files, after: Files) -> tuple[list[ChangedRow], list[BadInput]]:
    """The changed rows, and the errors in the edited files. All rows of a file that was mended are new."""
    rows: list[ChangedRow] = []
    errors = []
    for path in changed_paths(before, after):
        feeds = feeds_of_path(config, path)
        if not feeds:
            continue
        old_feeds, new_feeds = fitting(feeds, before), fitting(feeds, after)
        try:
            new = load_baseline(new_feeds, after)
        except BadInput as error:
            errors.append(error)
            continue
        old = readable(old_feeds, before) or Baseline(path, {})
        keys = [key for key in {**old.rows, **new.rows} if old.rows.get(key) != new.rows.get(key)]
        for feed in (feed for feed in feeds if feed in (*old_feeds, *new_feeds)):
            metrics = metrics_in(feed, [*old.columns, *new.columns])
            rows += [ChangedRow(feed, metrics, k, old.rows.get(k, {}), new.rows.get(k, {})) for k in keys]
    return rows, errors
