"""Which baselines a job feeds, worked out from its name."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from bot.core.config.benchmarks import Benchmark, MetricSettings
from bot.core.config.project import CONFIG_PATH, Config
from bot.core.config.regexes import Match, Searcher
from bot.core.config.templates import fields_of, fill, is_plain_path, match_end
from bot.core.tables.reader import Layout

_UNSTABLE = re.compile(r"(?:(?<![, ])[, ]++)?(?<![a-z])unstable(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Metric:
    """A metric and its columns: `source` in the actual and `column` in the baseline, both case-folded."""

    source: str
    column: str
    title: str
    settings: MetricSettings

    @property
    def tolerance_column(self) -> str | None:
        """The baseline's column with each row's tolerance."""
        title = self.settings.tolerance_title(self.title)
        return title and title.casefold()


@dataclass(frozen=True)
class Feed:
    """The link from one job to one baseline: the matching config entry, with its templates filled in."""

    benchmark: Benchmark
    values: Mapping[str, str]
    platform: str
    baseline: str  # For floors, which need no file, PLATFORM/ACTUAL.
    fallback: str | None
    metrics: tuple[Metric, ...]
    set_name: str = ""
    unstable: bool = False
    misdirected: bool = False  # The job's name leads to a path that the template must not allow.
    runner: str = ""  # The name's group `runner`, or else what follows the part that `job` matches.
    set_stem: str = ""  # `set_name` without the runner.

    @property
    def layout(self) -> Layout:
        return Layout(self.benchmark.key, self.benchmark.columns)


def feeds_of(config: Config, job_name: str) -> list[Feed]:
    """The baselines that a job of this name feeds, one for each entry that matches it."""
    return [_feed(config, benchmark, match) for benchmark, match in config.entries_for(job_name)]


def is_excluded(config: Config, job_name: str, benchmark: Benchmark) -> bool:
    """Whether an `unless` leaves the job out: this entry's, or that of one whose `job` matches it."""
    searcher = Searcher(CONFIG_PATH)
    return any(
        entry.unless
        and searcher.search(f"{config.place_of(index)}.unless", entry.unless, job_name)
        and (entry is benchmark or searcher.search(f"{config.place_of(index)}.job", entry.job, job_name))
        for index, entry in enumerate(config.benchmarks)
    )


def is_left_out(config: Config, path: str, job_names: Iterable[str]) -> bool:
    """Whether every entry for this baseline has an `unless` that leaves its job out.

    That job is one of these, or else is known only by the parts of its name that the path holds.
    """
    searcher, job_names = Searcher(CONFIG_PATH), list(job_names)

    def leaves_out(feed: Feed) -> bool:
        entry = feed.benchmark
        if not (unless := entry.unless):
            return False
        place = config.place_of(config.benchmarks.index(entry))
        matches = filter(None, (searcher.search(f"{place}.job", entry.job, name) for name in job_names))
        names = [match.string for match in matches if _feed(config, entry, match).baseline == path]
        names += [value for name, value in feed.values.items() if f"<{name}>" in entry.job]
        return any(searcher.search(f"{place}.unless", unless, name) for name in names)

    feeds = [feed for owner in config.owners_of(path) for feed in _feeds_sharing(config, path, *owner)]
    return bool(feeds) and all(map(leaves_out, feeds))


def _feed(config: Config, benchmark: Benchmark, match: Match) -> Feed:
    groups = match.groupdict(default="")
    values = config.vars | groups
    values["platform"] = fill(benchmark.platform or "{platform}", {"platform": ""} | values)
    paths = [template for template in (benchmark.baseline, benchmark.fallback) if template]
    # Floors can differ by platform, so each platform's results are judged apart.
    without_file = posixpath.join(values["platform"], fill(benchmark.actual[0], values))
    runner = match.span("runner") if groups.get("runner") else (match.end(), len(match.string))
    return Feed(
        benchmark=benchmark,
        values=values,
        platform=values["platform"],
        baseline=fill(benchmark.baseline, values) if benchmark.baseline else without_file,
        fallback=benchmark.fallback and fill(benchmark.fallback, values),
        metrics=metrics_of(benchmark, values),
        set_name=_set_name(match),
        runner=_UNSTABLE.sub("", match.string[slice(*runner)]).strip(" ,()"),
        set_stem=_set_name(match, runner),
        unstable=bool(_UNSTABLE.search(match.string)),
        misdirected=any(_escapes(config, benchmark, template, values, groups) for template in paths),
    )


def _set_name(match: Match, left_out: tuple[int, int] = (0, 0)) -> str:
    """The job's name with `*` for its shard, and without the word `unstable` and the span `left_out`."""
    edits = {left_out: ""}
    if match.groupdict().get("shard") is not None:
        edits[match.span("shard")] = "*"
    name: str = match.string
    for (start, end), text in sorted(edits.items(), reverse=True):
        name = name[:start] + text + name[end:]
    return _UNSTABLE.sub("", name)


def _escapes(
    config: Config, benchmark: Benchmark, template: str, values: Mapping[str, str], groups: Mapping[str, str]
) -> bool:
    path = fill(template, values)
    fields = fields_of(fill(template, {"platform": benchmark.platform or "{platform}"}))
    steered = any("/" in groups[f] or groups[f].startswith(".") for f in fields if f in groups)
    return steered or not is_plain_path(path) or not config.is_writable(path)


def metrics_of(benchmark: Benchmark, values: Mapping[str, str]) -> tuple[Metric, ...]:
    """The entry's metrics, with these values filled into their column templates."""
    titles = {name: fill(metric.column or name, values) for name, metric in benchmark.metrics.items()}
    return tuple(
        Metric(name.casefold(), title.casefold(), title, benchmark.metrics[name])
        for name, title in titles.items()
    )


def feed_for_file(benchmark: Benchmark, path: str, values: Mapping[str, str]) -> Feed:
    """A feed made from a baseline's path, for when there is no job."""
    platform = fill(benchmark.platform or "{platform}", values)
    platform = "" if fields_of(platform) else platform
    fallback = benchmark.fallback and fill(benchmark.fallback, {**values, "platform": platform})
    return Feed(benchmark, values, platform, path, fallback, metrics_of(benchmark, values))


def feeds_of_path(config: Config, path: str) -> list[Feed]:
    """The feeds that could be for this baseline file. Several entries can share one path template."""
    owners = config.owners_of(path)
    owner = next(owners, None)
    if owner is None:
        return []
    # A smoke test may check a few cells of another entry's baseline. That entry describes the file.
    others = owners if owner[0].partial else ()
    whole = [o for o in others if not o[0].partial and o[0].metrics.keys() >= owner[0].metrics.keys()]
    return [feed for each in (*whole[:1], owner) for feed in _feeds_sharing(config, path, *each)]


def is_extra(config: Config, feed: Feed) -> bool:
    """Whether the job runs a few models of another job's baseline, and so cannot stand for that baseline."""
    others = feeds_of_path(config, feed.baseline) if feed.benchmark.partial else ()
    return any(not other.benchmark.partial for other in others)


def files_fed(config: Config, feeds: Iterable[Feed]) -> frozenset[str]:
    """The baselines, with their fallbacks, that these feeds can stand for."""
    whole = (feed for feed in feeds if not (feed.misdirected or is_extra(config, feed)))
    return frozenset(path for feed in whole for path in (feed.baseline, feed.fallback) if path)


def _feeds_sharing(config: Config, path: str, owner: Benchmark, fields: Mapping[str, str]) -> list[Feed]:
    template = owner.baseline
    # The fallback's template may lack fields, such as the platform, that the baseline's template has.
    values = {**(match_end(template or "", path, config.vars) or {}), **config.vars, **fields}
    sharing = (entry for entry in config.benchmarks if entry.baseline == template)
    return [feed_for_file(entry, path, values) for entry in sharing]
