"""Failed jobs that left only part of their results: stopped by CI's own checker, or cut short."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.core.ci.results import Cause, Result, Why
from bot.core.ci.runs import Job
from bot.core.config.project import Config
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_commit import Checkout, judge_all

# By job, the findings at which CI's own checker stopped it.
Stops = Mapping[Job, Sequence[Finding]]


def checker_stops(config: Config, tested: Checkout, results: Sequence[Result]) -> dict[Job, list[Finding]]:
    """The jobs that CI's own checker stopped, with the findings that stopped each.

    Such a job failed, lacks a result file, and has a blocking change in an earlier one. `tested` has the
    baselines that CI saw.
    """
    by_job: dict[Job, list[Result]] = defaultdict(list)
    for result in results:
        if result.job.conclusion == "failure":
            by_job[result.job].append(result)
    stops = {}
    for job, of_job in by_job.items():
        lacking = [index for index, result in enumerate(of_job) if lacks_file(result)]
        was_cut_short = any(result.actual.rows and result.actual.cause for result in of_job)
        if lacking and not was_cut_short:
            # The checker reads one job's rows, so it does not miss a row.
            earlier = [replace(r, ended=False, earlier=()) for r in of_job[: lacking[-1]] if r.actual.rows]
            if findings := [f for f in judge_all(config, tested, earlier).findings if f.blocks]:
                stops[job] = findings
    return stops


def mark_not_reached(results: Sequence[Result], stops: Stops) -> list[Result]:
    """Gives the cause NOT_REACHED to the missing files that come after the one that stopped their job."""
    marked = []
    stopped_at: dict[Job, str] = {}
    for result in results:
        if lacks_file(result) and result.job in stopped_at:
            cause = Cause(Why.NOT_REACHED, stopped_at[result.job])
            marked.append(replace(result, actual=replace(result.actual, cause=cause)))
            continue
        if any(finding.baseline == result.feed.baseline for finding in stops.get(result.job, ())):
            stopped_at.setdefault(result.job, result.feed.baseline)
        marked.append(result)
    return marked


def lacks_file(result: Result) -> bool:
    """Whether the job uploaded something, but not this file."""
    return result.actual.cause is not None and result.actual.cause.why is Why.NO_FILE


def failed_with_rows(results: Sequence[Result]) -> list[Result]:
    """The results that a job left before it failed."""
    executions = (each for result in results for each in result.executions)
    return [each for each in executions if each.job.conclusion == "failure" and each.actual.rows]


def may_be_cut_short(config: Config, checkout: Checkout, results: Sequence[Result]) -> list[Result]:
    """The results of failed jobs that may be incomplete: rows are missing, or there is no way to tell."""
    failed = failed_with_rows(results)
    paths = {result.feed.baseline for result in failed}
    findings = judge_all(config, checkout, [r for r in results if r.feed.baseline in paths]).findings
    lossy = {(f.baseline, m.result.set_id) for f in findings if f.absent and not f.flaky for m in f.deciding}
    return [
        result
        for result in failed
        if (result.feed.baseline, result.set_id) in lossy
        or result.feed.benchmark.partial
        or result.feed.benchmark.baseline is None
    ]


def jobs_with_caught_errors(config: Config, results: Sequence[Result]) -> set[Job]:
    """Jobs with a status such as OOM in a row. Their logs show errors that did not end the job."""
    return {
        result.job
        for result in results
        for metric in result.feed.metrics
        if metric.settings.good
        and any(
            config.update.is_machine_status(row.cells.get(metric.source, "")) for row in result.actual.rows
        )
    }
