"""Each baseline's newest results on the default branch, from any commit and workflow.

For several runs of one commit, see `ci.evidence`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bot.core.ci.results import Gap, Result, Why
from bot.core.ci.runs import Run
from bot.core.config.feeds import Feed, is_extra
from bot.core.config.project import Config
from bot.core.errors import BadInput
from bot.core.verdicts.baselines import Baseline, Files, load_baseline
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_commit import Checkout, Judgement, judge_all


@dataclass(frozen=True)
class RunResults:
    """What one run has for one baseline."""

    run: Run
    results: Sequence[Result]

    @property
    def is_whole(self) -> bool:
        """Whether every job left results."""
        return not any(result.actual.cause for result in self.results)

    @property
    def is_minor(self) -> bool:
        """Whether its jobs run only some of the models, or are unstable."""
        return all(_is_minor(result.feed) for result in self.results)

    @property
    def was_cancelled(self) -> bool:
        """Whether it lacks results only because jobs were cancelled, as a newer commit often causes."""
        causes = {result.actual.cause.why for result in self.results if result.actual.cause}
        return causes == {Why.CANCELLED}


@dataclass(frozen=True)
class Latest:
    """The newest results, judged."""

    judgement: Judgement
    sources: Mapping[str, Run]  # By baseline.
    outdated: Sequence[Finding]  # Left out, because trunk has edited the cell since the run.
    without_run: Sequence[str]


def _is_minor(feed: Feed) -> bool:
    return feed.benchmark.partial or feed.unstable


def could_improve(feed: Feed, runs: Sequence[RunResults]) -> bool:
    """Whether an older run with this feed could give a better result than the runs already read."""
    return not any(each.is_whole and (_is_minor(feed) or not each.is_minor) for each in runs)


def newest_whole(runs: Sequence[RunResults]) -> RunResults:
    """The run to use for a baseline: the newest without a gap, or else the newest that was not cancelled.

    `runs` is newest first. A partial or unstable run counts only if there is no other.
    """
    return min(runs, key=lambda each: (each.is_minor, not each.is_whole, each.was_cancelled))


def judge_latest(
    config: Config,
    runs: Mapping[str, Sequence[RunResults]],
    files: Files,
    tip: Files,
    tested: Mapping[str, Files],
) -> Latest:
    """Judges each baseline's `newest_whole` against `files`. `tested` has those runs' files, by commit."""
    chosen = {path: newest_whole(of_path) for path, of_path in runs.items()}
    judgement = judge_all(config, Checkout(files), [r for each in chosen.values() for r in each.results])
    versions = {
        path: (_readable(each, tested[each.run.sha]), _readable(each, tip)) for path, each in chosen.items()
    }

    def is_outdated(finding: Finding) -> bool:
        then, now = (each.cell(finding.key, finding.metric) for each in versions[finding.baseline])
        return finding.changed and then != now

    feeds = (result.feed for result in judgement.results if not is_extra(config, result.feed))
    fed = {path for feed in feeds for path in (feed.baseline, feed.fallback)}
    newer_gaps = [gap for path in runs for gap in _newer_gaps(runs[path], chosen[path])]
    return Latest(
        replace(
            judgement,
            findings=[finding for finding in judgement.findings if not is_outdated(finding)],
            gaps=[*judgement.gaps, *newer_gaps],
        ),
        sources={path: each.run for path, each in chosen.items()},
        outdated=list(filter(is_outdated, judgement.findings)),
        without_run=sorted(path for path in tip if config.owner_of(path) and path not in fed),
    )


def _readable(source: RunResults, files: Files) -> Baseline:
    feeds = [result.feed for result in source.results]
    try:
        return load_baseline(feeds, files)
    except BadInput:
        return Baseline(feeds[0].baseline, {})


def _newer_gaps(runs: Sequence[RunResults], chosen: RunResults) -> list[Gap]:
    """The newest run's gaps if an older run was chosen, so that a job that is broken now is reported."""
    newest = next(
        (each for each in runs if each.is_minor == chosen.is_minor and not each.was_cancelled), chosen
    )
    return [
        Gap(r.job, r.actual.cause, r.feed.baseline, r.feed.platform, unstable=r.feed.unstable)
        for r in newest.results
        if r.actual.cause and newest is not chosen
    ]
