"""What fails on trunk without being a regression yet: in the newest runs only, or in an unstable job."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

from bot.core.ci.results import Gap
from bot.core.ci.runs import Run
from bot.core.flaky.lists import FlakyList
from bot.core.noise.trend import newest_streak
from bot.core.sweep.history import Timeline
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_baseline import judge
from bot.core.verdicts.rules import OUTSIDE, Verdict

_BAD = OUTSIDE | {Verdict.NO_RESULT, Verdict.CONFLICT}


@dataclass(frozen=True)
class Failing:
    """A cell that is worse than its baseline in the newest runs."""

    finding: Finding  # The newest.
    since: Run
    runs: int

    @property
    def has_repeated(self) -> bool:
        """One run alone is too often a flake to call anyone."""
        return self.runs > 1 and self.finding.verdict is Verdict.FAIL


def unconfirmed(timeline: Timeline, explained: Container[object]) -> Iterator[Failing]:
    """The newest run's failures, but for the `explained` cells."""
    for cell, finding in timeline.runs[-1][1].findings.items() if timeline.runs else ():
        if _is_bad(finding) and finding.cell not in explained:
            seen = timeline.observations(cell, partial=True)
            runs = newest_streak([each.finding is not None and _is_bad(each.finding) for each in seen])
            yield Failing(finding, seen[-runs].run, runs)


def unstable_failures(timeline: Timeline, flaky: FlakyList, agree: int) -> Iterator[Failing | Gap]:
    """What failed in each of the newest `agree` runs of a workflow's unstable jobs."""
    for workflow in dict.fromkeys(run.workflow for run, _ in timeline.runs):
        own = [(run, judged) for run, judged in timeline.runs if run.workflow == workflow][-agree:]
        results = [[result for result in judged.results if result.feed.unstable] for _, judged in own]
        if len(own) < agree or not all(results):
            continue
        *earlier, (findings, gaps) = (judge(timeline.baseline, each, flaky) for each in results)
        failed = [
            {f.cell for f in found if _is_bad(f)} | {g.job.name for g in lost} for found, lost in earlier
        ]
        for finding in filter(_is_bad, findings):
            if all(finding.cell in each for each in failed):
                yield Failing(finding, own[0][0], agree)
        yield from (gap for gap in gaps if all(gap.job.name in each for each in failed))


def _is_bad(finding: Finding) -> bool:
    return finding.verdict in _BAD and finding.rule.blocks and not finding.flaky
