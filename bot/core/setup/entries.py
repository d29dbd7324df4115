"""The part of a config entry that the result files alone decide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bot.core.config.benchmarks import Benchmark, MetricSettings
from bot.core.setup.columns import HARDWARE, PROVIDER, Guess
from bot.core.setup.sheets import FILE, Sheet, guess_metrics
from bot.core.tables.formats import FormatName


@dataclass(frozen=True)
class Contents:
    """An entry's key and metrics. Columns are spelt as in the result files, as a new baseline's will be."""

    key: tuple[str, ...]
    metrics: Mapping[str, Guess]
    format: FormatName | None = None
    hardware: str = ""
    group: tuple[str, ...] = ()


def contents_of(sheets: Sequence[Sheet], key: Sequence[str], known: Mapping[str, MetricSettings]) -> Contents:
    """Infers how to read and compare these files. `sheets` has baselines first and actuals last."""
    actual, metrics = sheets[-1], guess_metrics(sheets, known)
    tool, titles = actual.tool, {column: title for sheet in sheets for column, title in sheet.titles.items()}
    # An override picks its rows by key columns.
    picked = (
        column for guess in metrics.values() for each in guess.metric.overrides for column in each.where
    )
    key = list(dict.fromkeys([*key, *picked]))
    is_timed = any(guess.metric.has_auto for guess in metrics.values())
    shared = [column for column in actual.columns if all(column in sheet.titles for sheet in sheets)]
    devices = (c for c in shared if HARDWARE.fullmatch(c) and c not in key and c not in metrics)
    hardware = tool.hardware if tool else next((c for c in devices if is_timed and all(actual.cells(c))), "")
    group = [c for c in key if c == FILE or c in tool.group] if tool and tool.group else _group(key)
    return Contents(
        key=tuple(titles[column] for column in key),
        metrics={titles.get(column, column): guess for column, guess in metrics.items()},
        format=tool.name if tool else None,
        hardware=titles.get(hardware, ""),
        group=tuple(titles[column] for column in group) if is_timed and len(group) < len(key) else (),
    )


def _group(key: Sequence[str]) -> list[str]:
    """The `group` columns for one kernel at all sizes: the first, and any naming an implementation."""
    return [key[0], *filter(PROVIDER.search, key[1:])]


def sure_metrics(contents: Contents) -> Mapping[str, Guess]:
    """The metrics that are clearly results, or all of them if none is. An actual has many other columns."""
    return {name: guess for name, guess in contents.metrics.items() if guess.sure} or contents.metrics


def entry_for_files(actual: Sheet, baseline: Sheet | None, path: str) -> tuple[Benchmark, Contents] | None:
    """The entry that `init` would write for a local file and its baseline. None if the two do not fit."""
    key = list(actual.key)
    if baseline:
        # A run with fewer rows needs fewer columns to tell them apart, so use the baseline's key too.
        key = [c for c in baseline.columns if c in actual.titles and _names_rows(c, actual, baseline)]
        if not key or actual.distinct(key) < actual.distinct(actual.key):
            return None
    contents = contents_of([replace(actual, key=tuple(key))], key, {})
    contents = replace(contents, metrics=sure_metrics(contents))
    if not contents.metrics:
        return None
    entry = Benchmark(
        job="",
        artifact="*",
        actual=(f"{{{FILE}}}.{actual.path.rpartition('.')[2]}",) if FILE in key else ("*",),
        format=contents.format,
        baseline=path,
        key=contents.key,
        hardware=contents.hardware or None,
        group=contents.group,
        metrics={name: guess.metric for name, guess in contents.metrics.items()},
    )
    return entry, contents


def _names_rows(column: str, actual: Sheet, baseline: Sheet) -> bool:
    return column in actual.key or (column in baseline.key and not actual.tool)
