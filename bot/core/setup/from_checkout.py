"""A first config, inferred from the files in a checkout."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from bot.core.config.benchmarks import Benchmark
from bot.core.config.templates import fields_of
from bot.core.setup.drafts import BASELINE_WORD, NEW_FOLDER, UNKNOWN, Draft, Entry
from bot.core.setup.entries import contents_of
from bot.core.setup.file_sets import join_siblings, one_per_stem
from bot.core.setup.keys import FILE
from bot.core.setup.matrix import PLATFORM
from bot.core.setup.sheets import Sheet, side_by_side
from bot.core.setup.stamps import without_stamps
from bot.core.setup.templates import abstracted, slug

_RESULT_WORD = re.compile(r"bench|perf|result", re.IGNORECASE)


def draft_from_checkout(
    checkout: Sequence[Sheet],
    local_results: Sequence[Sheet],
    workflows: Sequence[str],
    known: Sequence[Benchmark],
) -> Draft:
    """Infers a config from the checkout's files alone. Job and artifact names are left as TODO.

    `local_results` are files that git does not track. They are never taken for baselines.
    """
    outputs = [sheet for sheet in checkout if sheet.tool or not sheet.path.endswith(".csv")]
    tables = [sheet for sheet in checkout if not sheet.tool and sheet.path.endswith(".csv")]
    named = [sheet for sheet in tables if BASELINE_WORD.search(sheet.path)]
    likely = named or [sheet for sheet in tables if sheet.is_clearly_results]
    alike: dict[tuple[object, ...], list[Sheet]] = defaultdict(list)
    for sheet in likely:
        folders = _with_platform(sheet.path).split("/")[:-1]
        alike[*folders, sheet.key[0], sheet.columns].append(sheet)
    entries = [entry for sheets in alike.values() for entry in _entries_for(sheets, alike.values(), known)]
    outputs = [s for s in outputs if s.tool or (_RESULT_WORD.search(s.path) and s.is_clearly_results)]
    outputs += [sheet for sheet in local_results if sheet.is_clearly_results]
    paths = [sheet.path for sheet in (*checkout, *local_results)]
    for sheet in join_siblings(one_per_stem(outputs), paths):
        actual = (
            sheet.path if FILE in fields_of(sheet.path) else without_stamps(posixpath.basename(sheet.path))
        )
        recorded = next((table for table in named if _is_recorded_in(table, sheet)), None)
        baseline = recorded.path if recorded else f"{NEW_FOLDER}/{slug(actual)}.csv"
        contents = contents_of(sheet, recorded, known)
        # Once it is recorded, the baseline is among the checkout's files too.
        entries = [entry for entry in entries if entry.baseline != baseline]
        exists = any(table.path == baseline for table in tables)
        entries.append(Entry(UNKNOWN, UNKNOWN, actual, baseline, contents, exists, ignore=sheet.ignore))
    return Draft(workflows=workflows, entries=[entry for entry in entries if entry.contents.metrics])


def _is_recorded_in(baseline: Sheet, actual: Sheet) -> bool:
    """Whether `update` could have made this baseline from these results."""
    has_metrics = actual.metrics.keys() <= set(baseline.columns)
    is_for_one_platform = _with_platform(baseline.path) != baseline.path
    return has_metrics and baseline.models_as_in(actual) <= actual.models and not is_for_one_platform


def _with_platform(path: str) -> str:
    words = re.findall(r"[^/]+", path.removesuffix(".csv"))
    return abstracted(path, {"platform": next(filter(PLATFORM.fullmatch, words), "")})


def _entries_for(
    sheets: Sequence[Sheet], groups: Iterable[Sequence[Sheet]], known: Sequence[Benchmark]
) -> list[Entry]:
    paths = list(dict.fromkeys(_with_platform(sheet.path) for sheet in sheets))
    folder = posixpath.dirname(paths[0])
    # A template must not also match a file in the same folder that has other columns.
    shared = sum(posixpath.dirname(_with_platform(group[0].path)) == folder for group in groups) > 1
    templates = paths if shared or len(paths) == 1 else [posixpath.join(folder, "{suite}.csv")]
    baseline = side_by_side(sheets)
    contents = contents_of(baseline, baseline, known)
    entries = []
    for template in templates:
        fields = dict.fromkeys(fields_of(template))
        matrix = ", ".join(rf"(?P<{field}>[\w.-]+)" for field in fields)
        job = rf"{UNKNOWN} \({matrix}\)" if matrix else UNKNOWN
        entries.append(Entry(job, UNKNOWN, posixpath.basename(template), template, contents, True))
    return entries
