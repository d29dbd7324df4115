"""`check` and `update` on local files."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from bot.core.ci.reading import read_rows
from bot.core.ci.results import Actual, Cause, Result, Why
from bot.core.ci.runs import Job
from bot.core.config.feeds import Feed, feed_for_file, feeds_of_path, metrics_of
from bot.core.config.project import Config, FlakyScript
from bot.core.config.templates import fields_of, match_end
from bot.core.flaky.lists import FlakyEntry, FlakyList, load_flaky, parse_flaky_file, parse_script
from bot.core.spelling import nearest
from bot.core.tables.formats import Content
from bot.core.tables.reader import Key
from bot.core.verdicts.baselines import Baseline, fitting, load_baseline, metrics_in
from bot.core.verdicts.cells import measure
from bot.core.verdicts.judge_baseline import judge
from bot.core.verdicts.judge_commit import Judgement
from bot.entry.cli import checkout
from bot.entry.cli.guessing import guess_feed
from bot.entry.errors import Problem
from bot.report.terminal import terminal
from bot.report.terminal.guesses import guesses_without_config


@dataclass(frozen=True)
class LocalJudgement:
    root: Path
    config: Config
    judgement: Judgement
    notes: Sequence[str]
    unchecked: int  # The baseline's rows that `--complete` would miss in these results.


@dataclass(frozen=True)
class LocalResults:
    root: Path
    config: Config
    baseline: Baseline
    results: Sequence[Result]  # One for each file, in the order given.
    flaky: FlakyList
    notes: Sequence[str]  # What was guessed or ignored, where no config names the baseline.


def judge_files(
    actuals: Sequence[Path],
    expected: Path | None,
    flaky_files: Sequence[Path],
    platform: str | None,
    metrics: Sequence[str],
    complete: bool | None,
    repeats: Sequence[Path] = (),
) -> LocalJudgement:
    """Judges result files against one baseline. `repeats` are later measurements of the same rows."""
    read = read_local(actuals, expected, flaky_files, platform, metrics, complete, repeats, one_run=True)
    findings, gaps = judge(read.baseline, read.results, read.flaky)
    judgement = Judgement(read.results, {read.baseline.path: read.baseline}, findings, gaps)
    unseen = read.baseline.rows.keys() - {finding.key for finding in findings}
    absent, _ = measure(lambda _: read.baseline, [replace(r, ended=True) for r in read.results], unseen)
    return LocalJudgement(read.root, read.config, judgement, read.notes, len({key for key, _ in absent}))


def read_local(
    actuals: Sequence[Path],
    expected: Path | None,
    flaky_files: Sequence[Path] = (),
    platform: str | None = None,
    metrics: Sequence[str] = (),
    complete: bool | None = False,
    repeats: Sequence[Path] = (),
    *,
    one_run: bool = False,
    read: Callable[[Path], Content] = checkout.read,
) -> LocalResults:
    """Reads result files and their baseline, which need not exist, with or without a config.

    Where `complete` is None, the results must have every row unless they are known to come in shards.
    """
    # Not `resolve`: a baseline that is a link belongs to the platform whose folder holds the link.
    place = Path(os.path.abspath(expected or actuals[0]))  # noqa: PTH100
    root, config = _checkout_of(place.parent)
    path = (place.relative_to(root) if place.is_relative_to(root) else place).as_posix()
    flaky = FlakyList(_flaky_entries(root, config, flaky_files))

    files = {path: checkout.read(expected)} if expected and expected.exists() else {}
    contents = {actual: read(actual) for actual in actuals}
    named = fitting(feeds_of_path(config, path), files)
    feeds, guessed = named if expected else _floor_feeds(config, path, actuals), None
    if not feeds:
        feed, guessed = guess_feed(config, path, files.get(path), contents, one_run=one_run)
        feeds = [feed]
    listed = {entry.platform for entry in flaky.entries}
    in_path = next((part for part in reversed(PurePosixPath(path).parent.parts) if part in listed), "")
    feeds = [replace(feed, platform=platform or feed.platform or in_path) for feed in feeds]
    files = files or (_stand_ins(root, place, feeds[0]) if expected else {})
    if complete is None:
        # Only PyTorch's files are guessed to have a `measured` column, and its CI checks each shard alone.
        complete = not (guessed.measured if guessed else any("<shard>" in f.benchmark.job for f in feeds))

    results = [_result(feeds, actual, data, files, metrics, complete) for actual, data in contents.items()]
    baseline = load_baseline([result.feed for result in results], files)
    due = baseline.rows.keys() if complete else ()
    for index, repeat in enumerate(repeats):
        if repeat.resolve() in (other.resolve() for other in (*actuals, *repeats[:index])):
            raise Problem(f"{repeat} is given twice; --repeat takes the file of another measurement")
        results = _with_repeat(results, _result(feeds, repeat, read(repeat), files, metrics, complete), due)
    entry = feeds[0].benchmark
    known = {name.casefold() for name in (*entry.key, *entry.metrics, *entry.columns)}
    passed_over = [] if named or guessed else [c for c in baseline.columns if c and c not in known]
    notes = [terminal.not_compared(passed_over)] if passed_over else []
    notes += guesses_without_config(guessed) if guessed else []
    return LocalResults(root, config, baseline, results, flaky, notes)


def _with_repeat(results: Sequence[Result], repeat: Result, due: Iterable[Key]) -> list[Result]:
    """Makes the repeat's rows the newest execution of the shards that have them. It may have only some."""
    shards = [index for index, each in enumerate(results) if each.feed.metrics == repeat.feed.metrics]
    owners = {key: index for index in shards for each in results[index].executions for key in each.keys}
    known = [owners[row.key] for row in repeat.actual.rows if row.key in owners]
    if not known and not repeat.keys.isdisjoint(due):
        known = shards  # It repeats only rows that were missing.
    if not known:
        raise Problem(f"{repeat.job.name} has no row of any --actual, so it is no repeat of one")

    def repeated(index: int, shard: Result) -> Result:
        rows = tuple(row for row in repeat.actual.rows if owners.get(row.key, known[0]) == index)
        job = replace(repeat.job, attempt=shard.job.attempt + 1)
        earlier = (replace(shard, earlier=()), *shard.earlier)
        # Only a repeat of the whole shard shows that a row is missing again.
        ended = repeat.ended and all(each.keys <= repeat.keys for each in earlier)
        return replace(repeat, job=job, actual=Actual(rows), ended=ended, earlier=earlier) if rows else shard

    return [repeated(index, shard) for index, shard in enumerate(results)]


def _checkout_of(folder: Path) -> tuple[Path, Config]:
    root = checkout.root_of(folder)
    if root and (config := checkout.own_config(root)):
        return root, config
    # An installed copy of a project has no `.git`, but it has the preset's flaky scripts.
    preset = checkout.preset_config()
    root = checkout.root_of(folder, *preset.flaky_paths) or checkout.root_of(Path.cwd()) or Path.cwd()
    return root, checkout.own_config(root) or preset


def _floor_feeds(config: Config, path: str, actuals: Sequence[Path]) -> list[Feed]:
    feeds = [feed_for_file(entry, path, config.vars) for entry in config.benchmarks if not entry.baseline]
    if not all(any(_fields_in(actual, feed) is not None for feed in feeds) for actual in actuals):
        raise Problem("--expected is missing; only a file that the config checks against a floor needs none")
    return feeds


def _flaky_entries(root: Path, config: Config, named: Sequence[Path]) -> Iterator[FlakyEntry]:
    present = {path: checkout.read(root / path) for path in config.flaky_paths if (root / path).is_file()}
    lists, errors = load_flaky(config.flaky, present)
    if errors:
        raise errors[0]
    yield from lists.entries
    for file in named:
        if file.suffix != ".py":
            yield from parse_flaky_file(str(file), checkout.read(file))
            continue
        scripts = [*config.flaky.scripts, *checkout.preset_config().flaky.scripts]
        like = next((script for script in scripts if PurePosixPath(script.path).name == file.name), None)
        script = FlakyScript(
            path=str(file), variable=(like or scripts[0]).variable, metrics=like.metrics if like else ()
        )
        yield from parse_script(script, checkout.read(file))


def _stand_ins(root: Path, expected: Path, feed: Feed) -> dict[str, bytes]:
    """The files that a new baseline needs: its fallback, and the neighbours whose style it will copy."""
    nearby = [
        *([root / feed.fallback] if feed.fallback else []),
        *sorted(expected.parent.glob("*.csv"))[:200],
    ]
    inside = (file for file in nearby if file.is_file() and file.is_relative_to(root))
    return {file.relative_to(root).as_posix(): checkout.read(file) for file in inside}


def _fields_in(actual: Path, feed: Feed) -> dict[str, str] | None:
    name = actual.absolute().as_posix()
    matches = (match_end(glob, name, known) for known in (feed.values, {}) for glob in feed.benchmark.actual)
    return next((match for match in matches if match is not None), None)


def _result(
    feeds: Sequence[Feed],
    actual: Path,
    data: Content,
    files: dict[str, bytes],
    metrics: Sequence[str],
    complete: bool,
) -> Result:
    # There is no job name, so the actual's file name picks the entry and fills the remaining fields.
    feed = next((feed for feed in feeds if _fields_in(actual, feed) is not None), feeds[0])
    fields = _fields_in(actual, feed) or {}
    feed = replace(feed, metrics=metrics_of(feed.benchmark, {**fields, **feed.values}))
    feed = _with_metrics(feed, files, metrics)
    named = {key: fields[key] for key in feed.benchmark.key if key in fields}
    rows = read_rows(feed, str(actual), data, named)
    return Result(feed, Job(str(actual)), Actual(rows, None if rows else Cause(Why.EMPTY)), ended=complete)


def _with_metrics(feed: Feed, files: dict[str, bytes], names: Sequence[str]) -> Feed:
    open_ended = [metric.title for metric in feed.metrics if fields_of(metric.column)]
    if open_ended and not names:
        raise Problem(
            f"the actual's name does not say which column {open_ended[0]} is; name it with --metric"
        )
    metrics = metrics_in(feed, load_baseline([feed], files).columns) if open_ended else feed.metrics
    known = {name for metric in metrics for name in (metric.source, metric.column)}
    for name in names:
        if name.casefold() not in known:
            raise Problem(f"unknown metric '{name}' (the nearest is '{nearest(name, known, 0)}')")
    wanted = set(map(str.casefold, names)) or known
    return replace(feed, metrics=tuple(m for m in metrics if {m.source, m.column} & wanted))
