"""Judges all baselines of one commit. The report, the command line and updates start from this."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from bot.core.ci.results import Cause, Gap, Result, Why
from bot.core.config.project import Config, FlakySettings, UpdateSettings
from bot.core.errors import BadInput
from bot.core.flaky.lists import FlakyList, load_flaky
from bot.core.verdicts.baselines import Baseline, Files, load_baseline, merged
from bot.core.verdicts.cells import job_sets
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_baseline import judge


class BaseFiles(NamedTuple):
    """The files of a base that CI merged with, and of the commit that it has in common with the head."""

    base: Files
    common: Files
    sha: str = ""


@dataclass(frozen=True)
class Checkout:
    """The files that results are judged against."""

    head: Files
    fork_point: Files = field(default_factory=dict)
    # By run, what CI merged with the head, in that order.
    merged_into: Mapping[int, Sequence[BaseFiles]] = field(default_factory=dict)

    @property
    def newest_merge(self) -> BaseFiles | None:
        """The last base that the newest run merged with, if any did."""
        return self.merged_into[max(self.merged_into)][-1] if self.merged_into else None


@dataclass(frozen=True)
class Judgement:
    """The findings, gaps and errors for all baselines of one commit."""

    results: Sequence[Result] = ()
    baselines: Mapping[str, Baseline] = field(default_factory=dict)
    findings: Sequence[Finding] = ()
    gaps: Sequence[Gap] = ()
    errors: Sequence[BadInput] = ()
    unread_lists: Sequence[BadInput] = ()  # Flaky lists that cannot be read. They are in `errors` too.
    flaky_files: FlakySettings = field(default_factory=FlakySettings)
    update_settings: UpdateSettings = field(default_factory=UpdateSettings)

    @cached_property
    def changed(self) -> list[Finding]:
        """The findings that a report lists. Nearly all others pass, and there are thousands of them."""
        return [finding for finding in self.findings if finding.changed]

    @cached_property
    def blocking(self) -> list[Finding]:
        return [finding for finding in self.changed if finding.blocks]

    @property
    def has_no_baselines(self) -> bool:
        """Whether nothing is recorded yet. An update then also writes the findings that trunk shares."""
        return not any(baseline.table for baseline in self.baselines.values()) and any(
            finding.expected is None for finding in self.findings
        )

    @property
    def blocks(self) -> bool:
        """Whether any gap, error or finding fails the check."""
        return bool(self.errors or self.blocking) or any(gap.blocks for gap in self.gaps)


def by_baseline(results: Iterable[Result]) -> dict[str, list[Result]]:
    """Groups results by their baseline's path."""
    groups: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        groups[result.feed.baseline].append(result)
    return groups


def judge_all(config: Config, checkout: Checkout, results: Sequence[Result]) -> Judgement:
    """Judges each baseline's results. An unreadable file is an error, and the others are still judged."""
    flaky, unread_lists = _flaky_lists(config, checkout)
    baselines, findings, errors = {}, [], list(unread_lists)
    gaps = [Gap(r.job, Cause(Why.MISDIRECTED, r.feed.baseline)) for r in results if r.feed.misdirected]
    for path, of_baseline in by_baseline(r for r in results if not r.feed.misdirected).items():
        try:
            baselines[path], by_run = _expected(of_baseline, checkout)
        except BadInput as error:
            errors.append(error)
            continue
        found, missing = judge(
            baselines[path], _without_spare_shards(baselines[path], of_baseline), flaky, by_run
        )
        findings += found
        gaps += missing
    distinct = list({str(error): error for error in errors}.values())
    return Judgement(results, baselines, findings, gaps, distinct, unread_lists, config.flaky, config.update)


def _expected(results: Sequence[Result], checkout: Checkout) -> tuple[Baseline, dict[int, Baseline]]:
    """The baseline that the newest run saw, and the one that each run saw."""
    feeds = [result.feed for result in results]
    head = load_baseline(feeds, checkout.head)

    def version(files: Files) -> tuple[bytes | None, ...]:
        return tuple(files.get(path) for path in (head.path, feeds[0].fallback or ""))

    seen: dict[Hashable, Baseline] = {(): head}

    def merged_with(merges: Iterable[BaseFiles]) -> Baseline:
        changing = [each for each in merges if version(each.base) != version(each.common)]
        key = tuple((version(each.base), version(each.common)) for each in changing)
        if key not in seen:
            seen[key] = head
            for base, common, _ in changing:
                # The head's file is sound, so this may be the pull request that mends the base's.
                with suppress(BadInput):
                    seen[key] = merged(seen[key], load_baseline(feeds, common), load_baseline(feeds, base))
        return seen[key]

    runs = {each.order[0] for result in results for each in result.executions if each.job.conclusion}
    by_run = {run: merged_with(checkout.merged_into.get(run, ())) for run in runs}
    return by_run.get(max(runs, default=0), head), by_run


def _flaky_lists(config: Config, checkout: Checkout) -> tuple[FlakyList, list[BadInput]]:
    listed, errors = load_flaky(config.flaky, checkout.head)
    for merge in checkout.merged_into.get(max(checkout.merged_into, default=0), ()):
        before = set(load_flaky(config.flaky, merge.common)[0].entries)
        base = load_flaky(config.flaky, merge.base)[0].entries
        unlisted = before.difference(base)
        kept = [entry for entry in listed.entries if entry not in unlisted]
        listed = FlakyList([*kept, *(entry for entry in base if entry not in before)])
    return listed, errors


def _without_spare_shards(baseline: Baseline, results: Sequence[Result]) -> list[Result]:
    """Drops the gap of an older run's shard if the newest run measured every row, as with fewer shards."""
    spare: set[int] = set()
    for shards in job_sets(results):
        newest = max(shard.order[0] for shard in shards)
        older = [shard for shard in shards if shard.order[0] != newest and not shard.is_whole]
        if older and baseline.rows and not shards[0].feed.benchmark.partial:
            measured = {row.key for shard in shards if shard.order[0] == newest for row in shard.actual.rows}
            if measured >= baseline.rows.keys():
                spare.update(map(id, older))
    return [result for result in results if id(result) not in spare]
