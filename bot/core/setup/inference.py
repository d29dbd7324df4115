"""A first config, inferred from a run's artifacts and a checkout's files."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from bot.core.ci.runs import Job, Run
from bot.core.config.benchmarks import MetricSettings
from bot.core.config.project import Config
from bot.core.config.templates import fields_of, fill, match_end
from bot.core.setup.columns import Guess, measurement
from bot.core.setup.entries import Contents, contents_of
from bot.core.setup.matrix import PLATFORM, Family, escaped, families, place_of, uploader
from bot.core.setup.sheets import FILE, Sheet, guess_metrics, join_siblings

UNKNOWN = "TODO"
NEW_FOLDER = "benchmarks/expected"

BASELINE_WORD = re.compile(r"expected|baseline|golden|reference", re.IGNORECASE)
_RESULT_WORD = re.compile(r"bench|perf|result", re.IGNORECASE)
_SHARDING = ("shard", "shards")
_STAMP = (
    r"(?<![a-z\d])(?:\d{8}[T_-]\d{4,6}|(?=[a-f]*\d)[\da-f]{7,40}|\d{4}-\d\d-\d\d[\dT:_-]*(?<=\d))(?![a-z\d])"
)
_NUMBER = r"(?<![\w.}])\d+(?![\w.])|(?<=_)\d+(?![\w.])|(?<=attempt)\d+"


@dataclass(frozen=True)
class SampleArtifact:
    name: str
    created_at: datetime
    sheets: Sequence[Sheet]
    paths: Sequence[str] = ()  # Of its CSV and JSON files, results or not.


@dataclass(frozen=True)
class SampleRun:
    run: Run
    jobs: Sequence[Job]
    uploads: Sequence[SampleArtifact]


@dataclass(frozen=True)
class Entry:
    job: str
    artifact: str
    actual: str
    baseline: str
    contents: Contents
    baseline_exists: bool
    example: str = ""  # A job's name; empty if no run was seen.
    only: str = ""
    unless: str = ""
    ignore: tuple[str, ...] = ()


@dataclass(frozen=True)
class Draft:
    preset: str = ""
    workflows: Sequence[str] = ()
    entries: Sequence[Entry] = field(default_factory=list)


def fitting_preset(presets: Mapping[str, Config], paths: Sequence[str]) -> str | None:
    """The name of the first preset whose baseline templates match one of these paths."""
    return next((name for name, preset in presets.items() if any(map(preset.owner_of, paths))), None)


def known_metrics(presets: Iterable[Config]) -> dict[str, MetricSettings]:
    """The presets' metrics with a name specific enough for any project: one with `_`, like `graph_breaks`."""
    metrics = (pair for preset in presets for entry in preset.benchmarks for pair in entry.metrics.items())
    return {name: m for name, m in metrics if "_" in name}


# From a run


@dataclass(frozen=True)
class _Seen:
    """One file that one job uploaded."""

    job: Job
    values: Mapping[str, str]
    upload: SampleArtifact
    sheet: Sheet
    baseline: Sheet | None


@dataclass(frozen=True)
class _Templates:
    artifact: str
    actual: str
    baseline: str | None


def draft_from_run(
    sample: SampleRun, checkout: Sequence[Sheet], known: Mapping[str, MetricSettings]
) -> Draft:
    """Infers a config from one run's jobs and artifacts, and the baselines in the checkout."""
    made = [
        (job, upload, sheet)
        for upload in sample.uploads
        if upload.sheets and (job := uploader(upload.name, upload.created_at, sample.jobs))
        for sheet in _sheets_of(upload, checkout)
    ]
    models: dict[str, set[str]] = defaultdict(set)
    for job, _, sheet in made:
        models[job.name] |= sheet.models
    idle = [job.name for job in sample.jobs if job.conclusion == "success" and job.name not in models]
    entries: list[Entry] = []
    for family in (found := families(models)):
        seen = [
            _Seen(job, family.values(job.name), upload, sheet, _baseline_for(sheet, job, family, checkout))
            for job, upload, sheet in made
            if job.name in family.names
        ]
        folder = posixpath.join(NEW_FOLDER, _slug(family.stem)) if len(found) > 1 else NEW_FOLDER
        for templates, group in _groups(seen, sample):
            baseline = templates.baseline or _new_baseline(folder, templates, family, entries)
            entries.append(_entry(family, replace(templates, baseline=baseline), group, idle, known))
    return Draft(workflows=[sample.run.workflow], entries=_worth_writing(entries))


def _sheets_of(upload: SampleArtifact, checkout: Sequence[Sheet]) -> list[Sheet]:
    """An artifact's result files. Similar files with no committed baseline are joined, to share one."""
    committed = {posixpath.basename(sheet.path) for sheet in checkout}
    apart = [sheet for sheet in upload.sheets if posixpath.basename(sheet.path) in committed]
    rest = [sheet for sheet in upload.sheets if posixpath.basename(sheet.path) not in committed]
    return [*apart, *join_siblings(_one_per_stem(rest), upload.paths)]


def _one_per_stem(sheets: Sequence[Sheet]) -> list[Sheet]:
    """Keeps one file where results are saved as both CSV and JSON: a known tool's JSON, or else the CSV."""
    by_stem: dict[str, list[Sheet]] = defaultdict(list)
    for sheet in sheets:
        by_stem[posixpath.splitext(sheet.path)[0]].append(sheet)
    return [max(files, key=lambda s: s.path.endswith(".csv") != bool(s.tool)) for files in by_stem.values()]


def _worth_writing(entries: Sequence[Entry]) -> list[Entry]:
    """The entries that have a baseline or clear results. If none has, all entries with a metric."""
    usable = [entry for entry in entries if entry.contents.metrics]
    return [entry for entry in usable if entry.baseline_exists or _is_clear(entry.contents)] or usable


def _is_clear(contents: Contents) -> bool:
    return bool(contents.format) or any(guess.sure for guess in contents.metrics.values())


def _baseline_for(actual: Sheet, job: Job, family: Family, checkout: Sequence[Sheet]) -> Sheet | None:
    """The committed file that is most likely this actual's baseline.

    It has the same models and metrics, and its path has no matrix value that belongs to another job.
    """
    own = {name: value for name, value in family.values(job.name).items() if name not in _SHARDING}
    rivals = {value for name in own for value in family.spread(name)} - set(own.values())
    words = {*own.values(), *re.findall(r"[A-Za-z\d]+", posixpath.splitext(actual.path)[0])}
    models = actual.models

    def fits(sheet: Sheet) -> bool:
        rest = sheet.path
        for value in own.values():
            rest = _abstracted(rest, {"_": value})
        return (
            2 * len(sheet.models & models) >= min(len(sheet.models), len(models))
            and set(sheet.key) <= set(actual.columns)
            and not any(place_of(rival, rest) for rival in rivals)
            and sheet.metrics.keys() <= set(actual.columns)
        )

    def likelihood(sheet: Sheet) -> tuple[int, ...]:
        shared = sum(place_of(word, sheet.path) is not None for word in words)
        return bool(BASELINE_WORD.search(sheet.path)), shared, len(sheet.models & models), -len(sheet.path)

    return max(filter(fits, checkout), key=likelihood, default=None)


def _abstracted(text: str, values: Mapping[str, str]) -> str:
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


def _values_of(seen: _Seen, sample: SampleRun) -> dict[str, str]:
    return {**seen.values, "run_id": str(sample.run.id), "job_id": str(seen.job.id)}


def _glob(name: str, values: Mapping[str, str], others: Sequence[str], changing: Sequence[str]) -> str:
    """A glob for the name. Parts that may change between runs become `*`, unless others would then match."""
    template = _abstracted(name, values)
    for pattern in changing:
        loose = re.sub(r"\*+", "*", re.sub(pattern, "*", template))
        if sum(match_end(loose, other, values) is not None for other in others) == 1:
            template = loose
    return template


def _templates_of(seen: _Seen, sample: SampleRun) -> _Templates:
    values, path = _values_of(seen, sample), seen.sheet.path
    paths = [sheet.path for sheet in seen.upload.sheets]
    name = posixpath.basename(path)
    name = name if sum(posixpath.basename(other) == name for other in paths) == 1 else path
    unsharded = {name: value for name, value in seen.values.items() if name not in _SHARDING}
    branch = rf"(?<![A-Za-z\d{{]){re.escape(sample.run.branch or UNKNOWN)}(?![A-Za-z\d}}])"
    return _Templates(
        _glob(seen.upload.name, values, [each.name for each in sample.uploads], [_STAMP, branch, _NUMBER]),
        path if FILE in fields_of(path) else _glob(name, values, paths, [_STAMP]),
        _abstracted(seen.baseline.path, unsharded) if seen.baseline else None,
    )


def _covers(templates: _Templates, seen: _Seen, sample: SampleRun, like: _Seen) -> bool:
    values = _values_of(seen, sample)
    baseline = templates.baseline and fill(templates.baseline, values)
    if seen.baseline:
        same_baseline = baseline == seen.baseline.path
    else:
        # A job without a baseline may share another job's template, but not that job's file.
        same_baseline = like.baseline is None or baseline != like.baseline.path
    return (
        same_baseline
        and seen.sheet.key[0] == like.sheet.key[0]
        and match_end(templates.artifact, seen.upload.name, values) is not None
        and match_end(templates.actual, seen.sheet.path, values) is not None
        and seen.sheet.tool is like.sheet.tool
        and not like.sheet.metrics.keys().isdisjoint(seen.sheet.columns)
    )


def _groups(seen: Sequence[_Seen], sample: SampleRun) -> list[tuple[_Templates, list[_Seen]]]:
    """Groups the files under as few sets of templates as it can."""
    candidates = {_templates_of(each, sample): each for each in seen}
    covered = {t: [each for each in seen if _covers(t, each, sample, like)] for t, like in candidates.items()}
    groups = []
    while covered:
        best = max(covered, key=lambda templates: len(covered[templates]))
        group = covered.pop(best)
        groups += [(best, group)] if group else []
        done = set(map(id, group))
        covered = {t: [each for each in rest if id(each) not in done] for t, rest in covered.items()}
    return groups


def _slug(template: str) -> str:
    """A file's name from a glob, without what tells shards or runs apart."""
    bare = re.sub(
        r"(shard[-_]?)?\{(shards?|run_id|job_id|file)\}|\*", "", re.sub(r"\.(csv|\w*json\w*)$", "", template)
    )
    return re.sub(r"([-_.])[-_.]+", r"\1", re.sub(r"[^\w{}.-]+", "-", bare)).strip("-_.") or "results"


def _new_baseline(folder: str, templates: _Templates, family: Family, earlier: Sequence[Entry]) -> str:
    name, used = _slug(templates.actual), fields_of(templates.artifact)
    telling = [
        f"{{{field}}}"
        for field in sorted(family.fields.values(), key=lambda field: field != "platform")
        if field not in (*_SHARDING, *fields_of(name))
        and (field == "platform" or field in used or len(family.spread(field)) > 1)
    ]
    taken = {entry.baseline for entry in earlier}
    names = (name, f"{_slug(templates.artifact)}-{name}", f"{name}-{len(earlier) + 1}")
    return next(
        path for each in names if (path := posixpath.join(folder, *telling, f"{each}.csv")) not in taken
    )


def _entry(
    family: Family,
    templates: _Templates,
    group: Sequence[_Seen],
    idle: Sequence[str],
    known: Mapping[str, MetricSettings],
) -> Entry:
    names = list(dict.fromkeys(seen.job.name for seen in group))
    others = [name for name in family.names if name not in names]
    spreads = {field: family.spread(field, names) for field in family.fields.values()}
    telling = [f for f, own in spreads.items() if others and own.isdisjoint(family.spread(f, others))]
    job = family.regex({field: spreads[field] for field in telling[:1]})
    baselines = [seen.baseline for seen in group if seen.baseline]
    sheets = [*baselines, *(seen.sheet for seen in group)]
    key = sheets[-1].key if sheets[-1].tool else max((sheet.key for sheet in baselines or sheets), key=len)
    return Entry(
        job=job,
        artifact=templates.artifact,
        actual=templates.actual,
        baseline=templates.baseline or "",
        contents=contents_of(sheets, key, known),
        baseline_exists=bool(baselines),
        example=names[0],
        only=_any_of(names if others and not telling else []),
        unless=_any_of([name for name in idle if re.search(job, name)]),
        ignore=tuple(dict.fromkeys(path for seen in group for path in seen.sheet.ignore)),
    )


def _any_of(names: Sequence[str]) -> str:
    return f"^({'|'.join(map(escaped, names))})$" if names else ""


# From the checkout alone


def draft_from_checkout(
    checkout: Sequence[Sheet],
    local_results: Sequence[Sheet],
    workflows: Sequence[str],
    known: Mapping[str, MetricSettings],
) -> Draft:
    """Infers a config from the checkout's files alone. Job and artifact names are left as TODO.

    `local_results` are files that git does not track. They are never taken for baselines.
    """
    outputs = [sheet for sheet in checkout if sheet.tool or not sheet.path.endswith(".csv")]
    tables = [sheet for sheet in checkout if not sheet.tool and sheet.path.endswith(".csv")]
    named = [sheet for sheet in tables if BASELINE_WORD.search(sheet.path)]
    likely = named or [sheet for sheet in tables if _has_clear_metric(sheet, known)]
    alike: dict[tuple[object, ...], list[Sheet]] = defaultdict(list)
    for sheet in likely:
        folders = _with_platform(sheet.path).split("/")[:-1]
        alike[*folders, sheet.key[0], sheet.columns].append(sheet)
    entries = [entry for sheets in alike.values() for entry in _entries_for(sheets, alike.values(), known)]
    outputs = [s for s in outputs if s.tool or (_RESULT_WORD.search(s.path) and _has_clear_metric(s, known))]
    outputs += [sheet for sheet in local_results if sheet.tool or _has_clear_metric(sheet, known)]
    paths = [sheet.path for sheet in (*checkout, *local_results)]
    for sheet in join_siblings(_one_per_stem(outputs), paths):
        actual = sheet.path if FILE in fields_of(sheet.path) else posixpath.basename(sheet.path)
        recorded = (table.path for table in named if _is_recorded_in(table, sheet))
        baseline = next(recorded, f"{NEW_FOLDER}/{_slug(actual)}.csv")
        contents = contents_of([sheet], sheet.key, known)
        # Once it is recorded, the baseline is among the checkout's files too.
        entries = [entry for entry in entries if entry.baseline != baseline]
        exists = any(table.path == baseline for table in tables)
        entries.append(Entry(UNKNOWN, UNKNOWN, actual, baseline, contents, exists, ignore=sheet.ignore))
    example = Contents(("name",), {"latency": Guess(measurement("lower"), sure=False)})
    blank = Entry(UNKNOWN, UNKNOWN, f"{UNKNOWN}.csv", f"{NEW_FOLDER}/results.csv", example, False)
    return Draft(
        workflows=workflows, entries=[entry for entry in entries if entry.contents.metrics] or [blank]
    )


def _is_recorded_in(baseline: Sheet, actual: Sheet) -> bool:
    """Whether `update` could have made this baseline from these results."""
    has_metrics = actual.metrics.keys() <= set(baseline.columns)
    is_for_one_platform = _with_platform(baseline.path) != baseline.path
    return has_metrics and baseline.models <= actual.models and not is_for_one_platform


def _has_clear_metric(sheet: Sheet, known: Mapping[str, MetricSettings]) -> bool:
    return any(guess.sure for guess in guess_metrics([sheet], known).values())


def _with_platform(path: str) -> str:
    words = re.findall(r"[^/]+", path.removesuffix(".csv"))
    return _abstracted(path, {"platform": next(filter(PLATFORM.fullmatch, words), "")})


def _entries_for(
    sheets: Sequence[Sheet], groups: Iterable[Sequence[Sheet]], known: Mapping[str, MetricSettings]
) -> list[Entry]:
    paths = list(dict.fromkeys(_with_platform(sheet.path) for sheet in sheets))
    folder = posixpath.dirname(paths[0])
    # A template must not also match a file in the same folder that has other columns.
    shared = sum(posixpath.dirname(_with_platform(group[0].path)) == folder for group in groups) > 1
    templates = paths if shared or len(paths) == 1 else [posixpath.join(folder, "{suite}.csv")]
    contents = contents_of(sheets, max((sheet.key for sheet in sheets), key=len), known)
    entries = []
    for template in templates:
        fields = dict.fromkeys(fields_of(template))
        matrix = ", ".join(rf"(?P<{field}>[\w.-]+)" for field in fields)
        job = rf"{UNKNOWN} \({matrix}\)" if matrix else UNKNOWN
        entries.append(Entry(job, UNKNOWN, posixpath.basename(template), template, contents, True))
    return entries
