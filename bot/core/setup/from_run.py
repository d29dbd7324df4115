"""A first config, inferred from a run's jobs and artifacts."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.core.ci.runs import Job
from bot.core.config.benchmarks import Benchmark
from bot.core.config.templates import fields_of, fill, match_end
from bot.core.setup.drafts import BASELINE_WORD, NEW_FOLDER, UNKNOWN, Draft, Entry, SampleArtifact, SampleRun
from bot.core.setup.entries import contents_of
from bot.core.setup.file_sets import join_siblings, one_per_stem
from bot.core.setup.keys import FILE
from bot.core.setup.matrix import Family, escaped, families, place_of, uploader
from bot.core.setup.sheets import Sheet, side_by_side
from bot.core.setup.templates import LONG_NUMBER, NUMBER, abstracted, glob_for, slug

_SHARDING = ("shard", "shards")
_SETTINGS_FILE = re.compile(r"(config|tokenizer|vocab|args|params|_state|metadata)\.json\Z", re.IGNORECASE)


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


def draft_from_run(sample: SampleRun, checkout: Sequence[Sheet], known: Sequence[Benchmark]) -> Draft:
    """Infers a config from one run's jobs and artifacts, and the baselines in the checkout."""
    every = [sheet for upload in sample.uploads for sheet in upload.files.sheets]
    committed = {posixpath.basename(sheet.path) for sheet in checkout}
    others = [s for s in every if not (_may_be_results(s) or _is_recorded(s, checkout))]
    # If nothing else is there, these are the results.
    others = others if len(others) < len(every) else []
    left_out = set(map(id, others))
    made = [
        (job, upload, sheet)
        for upload in sample.uploads
        if upload.files.sheets and (job := uploader(upload.name, upload.created_at, sample.jobs))
        for sheet in _sheets_of([s for s in upload.files.sheets if id(s) not in left_out], upload, committed)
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
        folder = posixpath.join(NEW_FOLDER, slug(family.stem)) if len(found) > 1 else NEW_FOLDER
        for templates, group in _groups(seen, sample):
            baseline = templates.baseline or _new_baseline(folder, templates, family, entries)
            entries.append(_entry(family, replace(templates, baseline=baseline), group, idle, known))
    entries = [entry for entry in entries if entry.contents.metrics]
    return Draft(workflows=[sample.run.workflow], entries=entries, left_out=[s.path for s in others])


def _is_recorded(sheet: Sheet, checkout: Sequence[Sheet]) -> bool:
    return any(
        each.models & sheet.models and each.metrics.keys() <= sheet.metrics.keys() for each in checkout
    )


def _sheets_of(sheets: Sequence[Sheet], upload: SampleArtifact, committed: Collection[str]) -> list[Sheet]:
    """An artifact's result files. Similar files with no committed baseline are joined, to share one."""
    apart = [sheet for sheet in sheets if posixpath.basename(sheet.path) in committed]
    rest = [sheet for sheet in sheets if posixpath.basename(sheet.path) not in committed]
    return [*apart, *join_siblings(one_per_stem(rest), upload.files.paths)]


def _may_be_results(sheet: Sheet) -> bool:
    """Whether to compare a file that stands beside others. A log has only whole numbers of no known kind."""
    if _SETTINGS_FILE.search(posixpath.basename(sheet.path)) and not sheet.tool:
        return False
    return sheet.is_clearly_results or any(guess.metric.tolerance for guess in sheet.metrics.values())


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
            rest = abstracted(rest, {"_": value})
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


def _values_of(seen: _Seen, sample: SampleRun) -> dict[str, str]:
    return {**seen.values, "run_id": str(sample.run.id), "job_id": str(seen.job.id)}


def _templates_of(seen: _Seen, sample: SampleRun) -> _Templates:
    values, path = _values_of(seen, sample), seen.sheet.path
    paths = [sheet.path for sheet in seen.upload.files.sheets]
    name = posixpath.basename(path)
    name = name if sum(posixpath.basename(other) == name for other in paths) == 1 else path
    unsharded = {name: value for name, value in seen.values.items() if name not in _SHARDING}
    branch = rf"(?<![A-Za-z\d{{]){re.escape(sample.run.branch or UNKNOWN)}(?![A-Za-z\d}}])"
    return _Templates(
        glob_for(
            seen.upload.name, values, [each.name for each in sample.uploads], [LONG_NUMBER, branch, NUMBER]
        ),
        path if FILE in fields_of(path) else glob_for(name, values, paths, [LONG_NUMBER]),
        abstracted(seen.baseline.path, unsharded) if seen.baseline else None,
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


def _new_baseline(folder: str, templates: _Templates, family: Family, earlier: Sequence[Entry]) -> str:
    name, used = slug(templates.actual), fields_of(templates.artifact)
    telling = [
        f"{{{field}}}"
        for field in sorted(family.fields.values(), key=lambda field: field != "platform")
        if field not in (*_SHARDING, *fields_of(name))
        and (field == "platform" or field in used or len(family.spread(field)) > 1)
    ]
    taken = {entry.baseline for entry in earlier}
    names = (name, f"{slug(templates.artifact)}-{name}", f"{name}-{len(earlier) + 1}")
    return next(
        path for each in names if (path := posixpath.join(folder, *telling, f"{each}.csv")) not in taken
    )


def _entry(
    family: Family,
    templates: _Templates,
    group: Sequence[_Seen],
    idle: Sequence[str],
    known: Sequence[Benchmark],
) -> Entry:
    names = list(dict.fromkeys(seen.job.name for seen in group))
    others = [name for name in family.names if name not in names]
    spreads = {field: family.spread(field, names) for field in family.fields.values()}
    telling = [f for f, own in spreads.items() if others and own.isdisjoint(family.spread(f, others))]
    job = family.regex({field: spreads[field] for field in telling[:1]})
    baselines = [seen.baseline for seen in group if seen.baseline]
    actual = side_by_side([seen.sheet for seen in group])
    return Entry(
        job=job,
        artifact=templates.artifact,
        actual=templates.actual,
        baseline=templates.baseline or "",
        contents=contents_of(actual, side_by_side(baselines) if baselines else None, known),
        baseline_exists=bool(baselines),
        example=names[0],
        only=_any_of(names if others and not telling else []),
        unless=_any_of([name for name in idle if re.search(job, name)]),
        ignore=tuple(dict.fromkeys(path for seen in group for path in seen.sheet.ignore)),
    )


def _any_of(names: Sequence[str]) -> str:
    return f"^({'|'.join(map(escaped, names))})$" if names else ""
