"""What fails in trunk's newest runs without having settled at one value, or in an unstable job."""

from collections.abc import Hashable, Iterator, Sequence

from bot.core.ci.results import Gap, Result
from bot.core.flaky.lists import FlakyList
from bot.core.noise.trend import newest_streak
from bot.core.sweep.history import Timeline
from bot.core.sweep.items import Flake, Item, LastingChange, Noisy, Unconfirmed, WrongBaseline
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_baseline import judge
from bot.core.verdicts.rules import OUTSIDE, Verdict

_BAD = OUTSIDE | {Verdict.NO_RESULT, Verdict.CONFLICT}


def unexplained_failures(timeline: Timeline, items: Sequence[Item], agree: int) -> Iterator[Item]:
    """The cells that fail now, and that no item explains. After more than `agree` runs it is a regression.

    Such a regression keeps getting worse, or another job set has gaps.
    """
    explained = {
        each.finding.cell for each in items if isinstance(each, LastingChange | WrongBaseline | Noisy)
    }
    flakes = {(each.finding.cell, each.finding.actual) for each in items if isinstance(each, Flake)}
    for _, key, metric in sorted({f.cell for f in timeline.findings() if _is_bad(f)} - explained):
        seen = timeline.observations((key, metric), partial=True)
        runs, findings = [each.run for each in seen], [each.finding for each in seen]
        newest = findings[-1] if findings else None
        if not (newest and _is_bad(newest)) or (newest.cell, newest.actual) in flakes:
            continue
        failed = newest_streak([finding and finding.verdict for finding in findings])
        if newest.verdict is Verdict.FAIL and failed > agree:
            before = runs[-failed - 1] if failed < len(runs) else None
            yield LastingChange(newest, runs[-agree], runs[-failed:][:agree], before, is_settled=False)
        else:
            bad = newest_streak([finding is not None and _is_bad(finding) for finding in findings])
            yield Unconfirmed(newest, runs[-bad], runs[-bad:])


def unstable_failures(timeline: Timeline, flaky: FlakyList, agree: int) -> Iterator[Finding | Gap]:
    """What failed in each of the newest `agree` runs of a workflow's unstable jobs."""

    def failures(results: Sequence[Result]) -> dict[Hashable, Finding | Gap]:
        findings, gaps = judge(timeline.baseline, [each for each in results if each.feed.unstable], flaky)
        return {**{f.cell: f for f in findings if _is_bad(f)}, **{gap.job.name: gap for gap in gaps}}

    for workflow in dict.fromkeys(run.workflow for run, _ in timeline.runs):
        own = [judged.results for run, judged in timeline.runs if run.workflow == workflow]
        if len(own) >= agree:
            *earlier, newest = map(failures, own[-agree:])
            yield from (newest[key] for key in newest if all(key in each for each in earlier))


def _is_bad(finding: Finding) -> bool:
    return finding.verdict in _BAD and finding.rule.blocks and not finding.flaky
