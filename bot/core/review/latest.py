"""Each baseline's newest results on the default branch, from any commit and workflow.

This chooses among commits. The runs of one commit are joined before, by `ci.evidence.newest_results`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.core.ci.results import Gap, Result, Why
from bot.core.ci.runs import Run
from bot.core.config.feeds import Feed, files_fed
from bot.core.config.project import Config
from bot.core.review.on_trunk import trunk_baseline
from bot.core.verdicts.baselines import Files
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_commit import Checkout, Judgement, judge_all

Results = Sequence[Result]  # What one commit's runs have for one baseline.


@dataclass(frozen=True)
class Latest:
    """The newest results, judged."""

    judgement: Judgement
    sources: Mapping[str, Run]  # By baseline.
    outdated: Sequence[Finding]  # Left out, because trunk has edited the cell since the run.
    without_run: Sequence[str]


def _are_minor(feeds: Iterable[Feed]) -> bool:
    """Whether their jobs run only some of the models, or are unstable."""
    return all(feed.benchmark.partial or feed.unstable for feed in feeds)


def _is_minor(results: Results) -> bool:
    return _are_minor(result.feed for result in results)


def _is_whole(results: Results) -> bool:
    return not any(result.actual.cause for result in results)


def _was_cancelled(results: Results) -> bool:
    """Whether results are missing only because jobs were cancelled, as a newer commit often causes."""
    return {result.actual.cause.why for result in results if result.actual.cause} == {Why.CANCELLED}


def run_of(results: Results) -> Run:
    """The newest run that they come from."""
    return max(filter(None, (result.job.run for result in results)), key=lambda run: run.id)


def could_improve(feed: Feed, runs: Sequence[Results]) -> bool:
    """Whether an older run with this feed could give a better result than the runs already read."""
    return not any(_is_whole(each) and (_are_minor([feed]) or not _is_minor(each)) for each in runs)


def newest_whole(runs: Sequence[Results]) -> Results:
    """The run to use for a baseline: the newest without a gap, or else the newest that was not cancelled.

    `runs` is newest first. A partial or unstable run counts only if there is no other.
    """
    return min(runs, key=lambda each: (_is_minor(each), not _is_whole(each), _was_cancelled(each)))


def judge_latest(
    config: Config,
    runs: Mapping[str, Sequence[Results]],
    files: Files,
    tip: Files,
    tested: Mapping[str, Files],
) -> Latest:
    """Judges each baseline's `newest_whole` against `files`. `tested` has those runs' files, by commit."""
    chosen = {path: newest_whole(of_path) for path, of_path in runs.items()}
    judgement = judge_all(config, Checkout(files), [r for each in chosen.values() for r in each])
    versions = {
        path: (trunk_baseline(each, tested[run_of(each).sha]), trunk_baseline(each, tip))
        for path, each in chosen.items()
    }

    def is_outdated(finding: Finding) -> bool:
        then, now = (each and each.cell(finding.key, finding.metric) for each in versions[finding.baseline])
        return finding.changed and then != now

    fed = files_fed(config, (result.feed for result in judgement.results))
    newer_gaps = [gap for path in runs for gap in _newer_gaps(runs[path], chosen[path])]
    return Latest(
        replace(
            judgement,
            findings=[finding for finding in judgement.findings if not is_outdated(finding)],
            gaps=[*judgement.gaps, *newer_gaps],
        ),
        sources={path: run_of(each) for path, each in chosen.items()},
        outdated=list(filter(is_outdated, judgement.findings)),
        without_run=sorted(path for path in tip if config.owner_of(path) and path not in fed),
    )


def _newer_gaps(runs: Sequence[Results], chosen: Results) -> list[Gap]:
    """The newest run's gaps if an older run was chosen, so that a job that is broken now is reported."""
    newest = next(
        (each for each in runs if _is_minor(each) == _is_minor(chosen) and not _was_cancelled(each)), chosen
    )
    return [
        Gap(r.job, r.actual.cause, r.feed.baseline, r.feed.platform, unstable=r.feed.unstable)
        for r in newest
        if r.actual.cause and newest is not chosen
    ]
