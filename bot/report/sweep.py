"""The sweep's pull request and its issue."""

from collections.abc import Sequence

from bot.core.proposal import Proposal
from bot.core.rewrite import Change
from bot.core.rules import Verdict
from bot.core.runs import Run
from bot.core.survey import Cleared, Flap, Step, Survey
from bot.core.trend import CLEAN_RUNS
from bot.report import markdown as md
from bot.report.explanation import commit_range, strip
from bot.report.rows import Line, actual, error_line, expected, label, metric, place, value

ISSUE_TITLE = "Baseline health"
ISSUE_MARKER = "<!-- baseline-bot:health -->"
HEALTHY = "Nothing needs attention: the default branch matches its baselines."
WITHDRAWN = "Nothing is left to propose: the default branch matches its baselines."
NO_RESULTS = "The sweep could read no results from the default branch's newest runs"


def title(proposal: Proposal) -> str:
    values, entries = len(proposal.changes), len(proposal.flaps) + len(proposal.cleared)
    parts = [
        values and md.count(values, "baseline value"),
        entries and md.count(entries, "flaky entry", "flaky entries"),
    ]
    return "Update " + " and ".join(str(part) for part in parts if part)


def _runs(runs: Sequence[Run]) -> str:
    return " ".join(md.link(str(number), run.url) for number, run in enumerate(runs[-5:], 1))


def _cell(step: Step) -> list[str]:
    finding = step.finding
    return [
        md.code(finding.model),
        md.code(place(finding.platforms, finding.baseline)),
        metric(finding.metric),
    ]


def pull_body(proposal: Proposal, repo_url: str) -> str:
    def change(item: tuple[Step, Change]) -> list[str]:
        step, written = item
        moved = [value(step.finding.expected), f"**{value(written.value)}**"]
        evidence = [commit_range(step.before, step.runs[0], repo_url), _runs(step.runs)]
        return [label(Line(step.finding, ())), *_cell(step), *moved, *evidence]

    def flap(item: Flap) -> list[str]:
        finding = item.findings[-1]
        seen = md.codes(f.actual or f.verdict.lower().replace("_", " ") for f in item.findings)
        record = f"{strip(item.story)}<br>{seen} in {len(item.strays)} of {len(item.story)} runs"
        where = md.code(place(finding.platforms, finding.baseline))
        return [
            md.code(finding.model),
            where,
            metric(finding.metric),
            record,
            _runs([s.run for s in item.strays]),
        ]

    columns = ["", "Model", "Where", "Metric", "Old:", "New:", "Moved in", "Runs"]
    return md.paragraphs(
        _section(
            "These values moved on the default branch and stayed there",
            md.table(columns, proposal.changes, change, 28_000),
        ),
        _section(
            "These go back and forth, so they are listed as flaky and their baselines stay",
            md.table(["Model", "Where", "Metric", "Record", "Runs"], proposal.flaps, flap, 12_000),
        ),
        _section(
            f"These flaky entries go, after {CLEAN_RUNS} clean runs",
            md.bullets(_cleared(proposal.cleared), 4_000),
        ),
        "The nightly sweep keeps this pull request current until someone commits to it. "
        "Close it, and what it holds will not be proposed again.",
    )


def _section(heading: str, body: str) -> str:
    return f"**{heading}:**\n\n{body}" if body else ""


def _cleared(items: Sequence[Cleared]) -> list[str]:
    return [
        f"{md.code(item.entry.model)} on {md.code(item.entry.platform)} in {md.code(item.entry.file)}, "
        f"clean since {md.link(item.witness.sha[:7], item.witness.url)}"
        for item in items
    ]


def issue_body(found: Survey, proposal: Proposal, repo_url: str, notes: Sequence[str] = ()) -> str:
    """Empty when nothing needs a person. It holds nothing that changes from night to night by itself."""
    if found.no_results:
        advice = "Check that the watched workflows still run there; `baseline-bot doctor` shows what the config misses."
        return md.paragraphs(f"🚫 **{NO_RESULTS}.** {advice}", md.notes(list(map(error_line, found.errors))))
    proposed = {step.id for step, _ in proposal.changes}
    steps = [step for step in found.steps if step.id not in proposed]
    regressions = [step for step in steps if step.finding.verdict is Verdict.FAIL]
    silent = [step for step in steps if step.finding.verdict is Verdict.NO_RESULT]
    others = [step for step in steps if step.finding.verdict not in (Verdict.FAIL, Verdict.NO_RESULT)]

    def commit(run: Run | None) -> str:
        return md.link(run.sha[:7], run.url) if run else "unknown"

    def cells(step: Step) -> list[str]:
        return [
            *_cell(step),
            expected(step.finding),
            actual(step.finding),
            commit(step.before),
            commit(step.runs[0]),
        ]

    columns = ["Model", "Where", "Metric", "Expected:", "Trunk:"]
    rows = dict.fromkeys(
        f"{md.code(step.finding.model)} in {md.code(step.finding.baseline)}" for step in silent
    )
    outages = [commit(run) for run in found.past.outages if run in found.recent]
    body = md.paragraphs(
        md.notes([*map(error_line, (*found.errors, *proposal.errors)), *notes], 4_000),
        _section("Regressions", md.table([*columns, "Last good", "First bad"], regressions, cells, 22_000)),
        _section(
            "Other lasting changes that are not proposed",
            md.table([*columns, "Last as before", "Since"], others, cells, 8_000),
        ),
        _section("Rows that never report", md.bullets(list(rows), 6_000)),
        _section("Baselines without a job", md.bullets(list(map(md.code, found.without_job)), 5_000)),
        _section("Jobs without a baseline", md.bullets(list(map(md.code, found.without_baseline)), 4_000)),
        _section(
            f"Flaky entries with {CLEAN_RUNS} clean runs, to remove by hand",
            md.bullets(
                _cleared([item for item in found.cleared if item.entry.file not in proposal.files]), 4_000
            ),
        ),
        _section("Runs passed over, because many of their models crashed", md.bullets(outages, 2_000)),
    )
    commands = "Comment `@bot update-expected MODEL` or `@bot flaky MODEL` here to get a pull request for one of these."
    return md.paragraphs(body, commands if steps else "")


def hands_off(branch: str) -> str:
    return f"✋ Someone has committed to {md.code(branch)}, so the sweep leaves it alone until it is merged or deleted."


def could_not_propose(problem: str) -> str:
    return f"🚫 The sweep could not open its pull request: {md.code(problem, 400)}."


def asked_for(user: str, url: str, account: str) -> str:
    return md.paragraphs(f"Asked for by {md.code(user)} in {url}.", account)
