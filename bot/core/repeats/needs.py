"""What needs measuring again, because another measurement could change the conclusion."""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from bot.core.ci.runs import Job, Run
from bot.core.config.project import UpdateSettings
from bot.core.repeats.requests import Need, Request
from bot.core.review.reruns import jobs_behind
from bot.core.review.review import Review
from bot.core.tables.reader import Key
from bot.core.verdicts.evidence import AGREEING, AGREEING_IN_NOISE
from bot.core.verdicts.findings import Excuse, Finding
from bot.core.verdicts.judge_commit import Judgement
from bot.core.verdicts.rules import Verdict
from bot.core.verdicts.trunk import Trunk, is_near

# Chance does not change this many rows' status or count in the same way.
MANY_ROWS = 5
# Machines and their images change, so trunk's result says little about a job that ran this much later.
BASE_LASTS = timedelta(days=1)

_Wanted = tuple[Job, Need, str]  # As in `Request`: the job, why, and for BASE the commit.


def requests_for(review: Review) -> list[Request]:
    """One request for each job and need, whatever the budget allows. None if the check fails anyway."""
    judgement = review.judgement
    gaps = [gap for gap in judgement.gaps if gap.blocks]
    if judgement.errors or not all(gap.may_pass for gap in gaps):
        return []
    wanted: dict[_Wanted, list[Finding]] = defaultdict(list, {(gap.job, Need.GAP, ""): [] for gap in gaps})
    skipped = {(f.baseline, f.key) for f in judgement.findings if f.verdict is Verdict.SKIPPED}
    suspects = [
        finding for finding in judgement.findings if finding.is_suspect or _may_hide_harm(finding, skipped)
    ]
    for finding, is_alike in zip(suspects, _changed_alike(suspects, judgement), strict=True):
        needs = list(_needs_of(finding, judgement, review.trunk.runs_of_bases, is_alike=is_alike))
        if finding.blocks and not needs:
            return []
        for need in needs:
            wanted[need].append(finding)
    return [
        Request(job, why, tuple(found), commit) for (job, why, commit), found in wanted.items() if job.run
    ]


def seen_once(findings: Sequence[Finding], judgement: Judgement) -> list[Finding]:
    """Those that one execution showed, and that chance could explain."""
    alike = _changed_alike(findings, judgement)
    once = (finding for finding, is_alike in zip(findings, alike, strict=True) if not is_alike)
    return [finding for finding in once if len(finding.deciding) == 1 and not finding.is_confirmed]


def _may_hide_harm(finding: Finding, skipped: Container[tuple[str, Key]]) -> bool:
    """Whether a listed flake may be a real change, or kept the model from being measured at all."""
    if finding.excuse is not Excuse.FLAKY or not replace(finding, flaky=False).blocks:
        return False
    is_unmeasured = finding.verdict is Verdict.NO_RESULT or (finding.baseline, finding.key) in skipped
    return finding.listing_in_doubt or (is_unmeasured and len(finding.measurements) == 1)


def _needs_of(
    finding: Finding, judgement: Judgement, runs_of_bases: Sequence[Run], *, is_alike: bool
) -> Iterator[_Wanted]:
    """The next step for one finding: wait for trunk, measure it again, or measure the base."""
    base = finding.first.result.base
    can_be_trunks = finding.trunk is not Trunk.NOT_ASKED and bool(base) and not finding.evidence.edits_cell
    runs = [run for run in runs_of_bases if (run.sha, run.workflow) == (base, finding.job.workflow)]
    going = [run for run in runs if run.conclusion is None]
    if can_be_trunks and going and not _has_base(finding):
        yield from ((run.as_job, Need.BASE, base) for run in going)
    elif finding.flaky:
        yield from ((job, Need.FLAKY, "") for job in jobs_behind(finding, judgement))
    elif not (finding.is_confirmed or is_alike):
        why = Need.UNSURE if finding.verdict is Verdict.UNSURE else Need.CHANCE
        yield from ((job, why, "") for job in jobs_behind(finding, judgement))
    elif can_be_trunks and finding.verdict is not Verdict.NEW and (job := _job_for_base(finding, runs)):
        yield job, Need.BASE, base


def _has_base(finding: Finding) -> bool:
    point = finding.trunk_view.point
    return point is not None and point.behind == 0


def _job_for_base(finding: Finding, runs: Sequence[Run]) -> Job | None:
    """The job that would measure the base, unless trunk's result for it can be trusted."""
    point, ours = finding.trunk_view.point, finding.level
    if point is None or point.behind:
        # A run that went well without this result would leave it out again.
        broken = next((run for run in runs if run.conclusion in ("failure", "timed_out")), None)
        return Job(finding.job.name, broken) if broken else finding.job
    job, *earlier = [each.result.job for each in point.measurements] or [point.result.job]
    job = replace(job, earlier=tuple(earlier))  # Repeats in the commit's other runs count toward the limit.
    then, now = job.started_at, finding.job.started_at
    is_stale = bool(then and now and now - then > BASE_LASTS)
    # If the value is known to come and go, the base may show it too.
    recent = (each for other in finding.evidence.series_under(ours) for each in other.measurements)
    may_flake = finding.listing_in_doubt or any(is_near(ours, each) for each in recent)
    # For a timing, a third execution of the base could not outvote two.
    enough = AGREEING if finding.rule.is_measurement else AGREEING_IN_NOISE
    return job if is_stale or (may_flake and len(point.measurements) < enough) else None


def _changed_alike(findings: Sequence[Finding], judgement: Judgement) -> list[bool]:
    """For each finding, whether it is a status or count that another job or many rows changed in that way."""
    changes = [_change_of(finding, judgement.update_settings) for finding in findings]
    jobs: dict[tuple[Hashable, Key], set[Job]] = defaultdict(set)
    for finding, change in zip(findings, changes, strict=True):
        jobs[change, finding.key].add(finding.job)
    rows = Counter(change for change, _ in jobs)
    return [
        change is not None and (len(jobs[change, finding.key]) > 1 or rows[change] >= MANY_ROWS)
        for finding, change in zip(findings, changes, strict=True)
    ]


def _change_of(finding: Finding, settings: UpdateSettings) -> Hashable:
    """What happened to a status or count. None for the rest, and for what a bad machine does to many rows."""
    if (
        finding.rule.is_measurement
        or finding.flaky
        or finding.verdict not in (Verdict.FAIL, Verdict.IMPROVED)
    ):
        return None
    if finding.rule.is_status:
        is_machines = settings.is_machine_status(finding.actual or "")
        return None if is_machines else (finding.metric, finding.first.outcome)
    return finding.metric, Decimal(finding.actual or 0) - Decimal(finding.expected or 0)
