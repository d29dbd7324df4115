"""Judges all baselines of one commit. The report, the command line and updates start from this."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from bot.core.ci.results import Cause, Gap, Result, Why
from bot.core.config.project import Config
from bot.core.errors import BadInput
from bot.core.flaky.lists import FlakyList, load_flaky
from bot.core.verdicts.baselines import Baseline, Files, load_baseline, merged
from bot.core.verdicts.cells import job_sets
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_baseline import judge


@dataclass(frozen=True)
class Checkout:
    """The files that results are judged against."""

    head: Files
    fork_point: Files = field(default_factory=dict)
    merged_into: Mapping[int, Files] = field(default_factory=dict)  # By run, where CI tested a merge.

    @property
    def newest_base(self) -> Files:
        """The base's files that the newest run merged with. Empty if no run tested a merge."""
        return self.merged_into[max(self.merged_into)] if self.merged_into else {}


@dataclass(frozen=True)
class Judgement:
    """The findings, gaps and errors for all baselines of one commit."""

    results: Sequence[Result] = ()
    baselines: Mapping[str, Baseline] = field(default_factory=dict)
    findings: Sequence[Finding] = ()
    gaps: Sequence[Gap] = ()
    errors: Sequence[BadInput] = ()
    unread_lists: Sequence[BadInput] = ()  # Flaky lists that cannot be read. They are in `errors` too.
    flaky_paths: Sequence[str] = ()

    @property
    def has_no_baselines(self) -> bool:
        """Whether nothing is recorded yet. An update then also writes the findings that trunk shares."""
        return not any(baseline.table for baseline in self.baselines.values()) and any(
            finding.expected is None for finding in self.findings
        )

    @property
    def blocks(self) -> bool:
        """Whether any gap, error or finding fails the check."""
        gaps = any(gap.blocks for gap in self.gaps)
        return gaps or bool(self.errors) or any(finding.blocks for finding in self.findings)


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
    return Judgement(results, baselines, findings, gaps, distinct, unread_lists, config.flaky_paths)


def _expected(results: Sequence[Result], checkout: Checkout) -> tuple[Baseline, dict[int, Baseline]]:
    """The baseline that the newest run saw, and the one that each run saw."""
    feeds = [result.feed for result in results]
    head = load_baseline(feeds, checkout.head)

    def version(files: Files) -> tuple[bytes | None, ...]:
        return tuple(files.get(path) for path in (head.path, feeds[0].fallback or ""))

    versions = {version(checkout.fork_point): head}

    def merged_with(base: Files) -> Baseline:
        if version(base) not in versions:
            try:
                seen = merged(head, load_baseline(feeds, checkout.fork_point), load_baseline(feeds, base))
            except BadInput:
                # The head's file is sound, so this may be the pull request that mends the base's.
                seen = head
            versions[version(base)] = seen
        return versions[version(base)]

    runs = {each.order[0] for result in results for each in result.executions if each.job.conclusion}
    by_run = {run: merged_with(checkout.merged_into.get(run, checkout.fork_point)) for run in runs}
    return by_run.get(max(runs, default=0), head), by_run


def _flaky_lists(config: Config, checkout: Checkout) -> tuple[FlakyList, list[BadInput]]:
    head, errors = load_flaky(config.flaky, checkout.head)
    if not checkout.merged_into:
        return head, errors
    before = set(load_flaky(config.flaky, checkout.fork_point)[0].entries)
    base = load_flaky(config.flaky, checkout.newest_base)[0].entries
    unlisted = before.difference(base)
    kept = [entry for entry in head.entries if entry not in unlisted]
    return FlakyList([*kept, *(entry for entry in base if entry not in before)]), errors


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
