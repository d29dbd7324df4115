"""What `doctor` prints."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from posixpath import basename
from typing import NamedTuple

from bot.core.ci.results import Why
from bot.core.config.project import CONFIG_PATH
from bot.core.flaky.lists import load_flaky
from bot.core.setup.doctor import (
    NEEDED,
    Access,
    DoctorReport,
    Level,
    Trace,
    Tried,
    contradicted,
    fit_of,
    undirected,
)
from bot.core.setup.merges import MergedFiles, MergedRows, merges_in
from bot.core.tables.reader import model_name
from bot.report.findings.directions import settling_step
from bot.report.findings.rows import wide_tolerance_text
from bot.report.text.markdown import count, one_line

COLUMNS = ("Job", "Artifact", "File", "Baseline")
MAX_NAMES = 15
MAX_ALIKE = 3

_MISSING = "(not found)"


class Remark(NamedTuple):
    level: Level
    text: str
    names: tuple[str, ...] = ()  # Listed below the text, such as the names that do exist.


def heading(tried: Tried) -> str:
    return one_line(f"{tried.run.workflow}, at {tried.run.sha[:7]}: {tried.run.url}", 400)


def row(trace: Trace, report: DoctorReport) -> list[str]:
    feed, source = trace.feed, fit_of(trace, report.files)
    if feed.benchmark.baseline is None:
        baseline = "(a floor)"
    else:
        baseline = source.source or f"{feed.baseline} ({'unreadable' if source.error else 'new'})"
    more = f" and {len(trace.files) - 1} more" if len(trace.files) > 1 else ""
    file = f"{trace.files[0]}{more} ({count(len(trace.actual.rows), 'row')})" if trace.files else _MISSING
    cells = [trace.job.name, trace.place or _MISSING, file if trace.place else "-", baseline]
    return [one_line(cell, 300) for cell in cells]


def remarks(report: DoctorReport) -> list[Remark]:
    """Everything that `doctor` found. Problems come last, so that they stay visible in a terminal."""
    found = list(_about_access(report.access))
    found += [Remark(Level.PROBLEM, str(e)) for e in load_flaky(report.config.flaky, report.files)[1]]
    if "actions" not in report.access.unreadable:
        found += _about_names(report)
    # One mistake in an entry shows in every job of its matrix, so equal remarks are grouped.
    misses: dict[tuple[object, ...], list[Remark]] = defaultdict(list)
    for tried in filter(None, report.tried.values()):
        for trace in tried.traces:
            found += [*_about_baseline(trace, report), *_about_directions(trace, report)]
            for miss in _about_results(trace, tried, report):
                why = trace.actual.cause and trace.actual.cause.why
                misses[id(trace.feed.benchmark), why, miss.level].append(miss)
            if merge := merges_in(trace.feed, tried.sheets_of(trace)):
                misses[id(trace.feed.benchmark), "key"].append(_about_key(trace, merge))
        if unread := [f"{place}: {path}" for place, path in tried.unread]:
            text = f"No entry reads {count(len(unread), 'file')} of '{tried.run.workflow}' with results:"
            found += [Remark(Level.NOTE, text, _first(unread))]
    for alike in misses.values():
        found += alike[:MAX_ALIKE]
        if rest := len(alike[MAX_ALIKE:]):
            found += [Remark(alike[0].level, f"The same goes for {count(rest, 'more job')} in the table.")]
    if not report.is_live:
        found += [Remark(Level.NOTE, f"The bot follows this {CONFIG_PATH} once it is on the default branch.")]
    return sorted(dict.fromkeys(found), key=lambda remark: remark.level.value)


def _nearest(wanted: str, names: Iterable[str]) -> tuple[str, ...]:
    ranked = sorted(dict.fromkeys(names), key=lambda name: -SequenceMatcher(None, wanted, name).quick_ratio())
    return _first(ranked) or ("(none)",)


def _first(names: Sequence[str]) -> tuple[str, ...]:
    more = [f"and {len(names) - MAX_NAMES:,} more"] if len(names) > MAX_NAMES else []
    return (*names[:MAX_NAMES], *more)


def _about_key(trace: Trace, merge: MergedRows | MergedFiles) -> Remark:
    entry = trace.feed.benchmark
    start = f"{trace.job.name}: the key [{', '.join(entry.key)}] merges"
    if isinstance(merge, MergedFiles):
        text = f"{start} rows of {' and '.join(merge.paths)}, such as '{model_name(merge.key)}'."
        advice = "Put {file} in `actual` where the names differ, and add file to `key`."
    else:
        text = f"{start} {merge.rows:,} different rows of {merge.sheet.path} into {merge.names:,}."
        tool = merge.sheet.tool
        needs_format = f", and set `format: {tool.name}`" if tool and not entry.format else ""
        advice = f"Add {', '.join(merge.columns)} to `key`{needs_format}."
    return Remark(Level.PROBLEM, f"{text} {advice}")


def _about_names(report: DoctorReport) -> Iterator[Remark]:
    level = report.level_of_unused
    for glob in report.unmatched_workflows:
        text = f"No workflow is named '{glob}'. The repository has:"
        yield Remark(level, text, _nearest(glob, report.workflows))
    for name in (name for name, tried in report.tried.items() if tried is None):
        text = f"The workflow '{name}' has no finished run to try the config on."
        yield Remark(Level.NOTE if report.traces else Level.PROBLEM, text)
    jobs = [job.name for tried in report.tried.values() if tried for job in tried.jobs]
    for index in report.unmatched_entries if any(report.tried.values()) else ():
        regex, place = report.config.benchmarks[index].job, report.config.place_of(index)
        if level is Level.NOTE:
            yield Remark(level, f"{place} matches no job of these runs.")
        else:
            text = f"{place}.job '{regex}' matches no job that ran. The jobs are:"
            yield Remark(level, text, _nearest(regex, jobs))
    for place in map(report.config.place_of, report.colliding_entries):
        yield Remark(
            Level.NOTE,
            f"{place}.artifact is the same in every attempt, so a repeat's upload may be refused, or replace "
            "the first. Add ${{ github.run_attempt }} to the artifact's name, and {attempt} here.",
        )


def _about_results(trace: Trace, tried: Tried, report: DoctorReport) -> Iterator[Remark]:
    cause, job = trace.actual.cause, trace.job
    if cause is None:
        return
    level = report.level_of_gap(trace)
    name = job.name if job.conclusion == "success" else f"{job.name} [{job.conclusion}]"
    match cause.why:
        case Why.NO_ARTIFACT:
            text = f"{name}: found no {cause.detail}. The run's artifacts are:"
            yield Remark(level, text, _nearest(cause.detail, tried.artifacts))
        case Why.NO_FILE:
            text = f"{name}: {trace.place} has no file '{cause.detail}'. It holds:"
            yield Remark(level, text, _nearest(cause.detail, trace.names))
        case Why.EMPTY:
            yield Remark(level, f"{name}: {cause.detail} has no rows.")
        case Why.EXPIRED:
            yield Remark(level, f"{name}: the artifact {cause.detail} has expired. Run the workflow again.")
        case Why.MISDIRECTED:
            text = f"{name}: its name makes the path '{cause.detail}', which is outside `baseline`."
            yield Remark(Level.PROBLEM, text)
        case _:
            yield Remark(level, f"{name}: {cause.detail}")


def _about_baseline(trace: Trace, report: DoctorReport) -> Iterator[Remark]:
    feed, fit = trace.feed, fit_of(trace, report.files)
    if fit.error:
        yield Remark(Level.PROBLEM, str(fit.error))
    elif feed.benchmark.baseline and fit.source is None and not feed.misdirected:
        text = f"{feed.baseline} does not exist yet. `update-expected` or the sweep creates it."
        fed = {path for other in report.traces for path in (other.feed.baseline, other.feed.fallback)}
        namesakes = (path for path in report.csv_paths if basename(path) == basename(feed.baseline))
        unfed = [
            path for path in (*filter(report.config.owner_of, report.files), *namesakes) if path not in fed
        ]
        if unfed:
            yield Remark(
                Level.NOTE, f"{text} These exist, and no job feeds them:", _nearest(feed.baseline, unfed)
            )
        else:
            yield Remark(Level.NOTE, text)
    if fit.absent_columns:
        text = f"{trace.job.name}: {trace.files[0]} has no column {', '.join(fit.absent_columns)}."
        yield Remark(Level.PROBLEM, f"{text} Fix `metrics`, or the job.")
    if fit.new_columns:
        text = f"{fit.source} has no column for {', '.join(fit.new_columns)} yet."
        yield Remark(Level.NOTE, f"{text} `update-expected` or the sweep adds it.")
    for wide in fit.wide_tolerances:
        yield Remark(Level.PROBLEM, wide_tolerance_text(wide, one_line))
    if not fit.shares_models:
        yield Remark(Level.NOTE, f"{trace.job.name}: none of its models is in {fit.source}.")


def _about_directions(trace: Trace, report: DoctorReport) -> Iterator[Remark]:
    entry = trace.feed.benchmark
    place = report.config.place_of(next(i for i, e in enumerate(report.config.benchmarks) if e is entry))
    by_step: dict[str, list[str]] = defaultdict(list)
    for metric, keys in undirected(trace):
        step = settling_step(entry, metric, keys[0], lambda line: f"`{line}`")
        rows = [f"{metric.title} of {model_name(key)}" for key in keys]
        by_step[step] += rows if metric.settings.overrides else [metric.title]
    for step, names in by_step.items():
        text = f"{place}.metrics: these have no direction, so a move either way fails. For each, {step}"
        yield Remark(Level.PROBLEM, text, _first(names))
    for title, better, said in contradicted(trace):
        text = f"{place}.metrics.{title}: '{said}' suggests that {better} is better."
        yield Remark(Level.NOTE, f"{text} The config says the opposite, so check it.")


def _about_access(access: Access) -> Iterator[Remark]:
    who = "The token" if access.granted is None else "The App"
    for name in access.lacking:
        yield Remark(Level.PROBLEM, f"{who} lacks the permission {name}: {NEEDED[name]}.")
    if access.granted is not None:
        if not access.lacking:
            yield Remark(Level.OK, "The App has the permissions that reports, updates and the sweep need.")
        if access.granted.get("actions") == "read":
            yield Remark(Level.NOTE, "The App cannot start jobs: `rerun` and `run` need actions: write.")
        return
    if readable := [name for name in NEEDED if name not in access.unreadable]:
        yield Remark(Level.OK, f"The token can read {', '.join(readable)}.")
    if access.can_push is False:
        yield Remark(Level.NOTE, "The token's account cannot push here, so the bot needs another to commit.")
    if access.can_push is not None or "checks" in access.unreadable:
        yield Remark(Level.NOTE, "This token cannot create checks; with it the bot sets a commit status.")
    writes = ", ".join(name for name, level in NEEDED.items() if level == "write")
    yield Remark(
        Level.NOTE,
        f"Write access cannot be known without writing. The bot needs to write {writes}. "
        "A job's token or a personal one needs statuses in place of checks.",
    )


def lines_of(remark: Remark) -> tuple[str, str]:
    """The remark's label, such as `problem:`, and its text."""
    lines = [one_line(remark.text, 700), *(f"    {one_line(name, 300)}" for name in remark.names)]
    return f"{remark.level.name.lower()}:", "\n".join(lines)


def closing(problems: int) -> str:
    return f"{count(problems, 'problem')}." if problems else "No problems."
