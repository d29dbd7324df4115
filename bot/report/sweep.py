"""The sweep's pull request and its issue."""

from collections.abc import Sequence

from bot.core.ci.runs import Run
from bot.core.sweep.classify import FlakyCell, LastingChange, WrongBaseline
from bot.core.sweep.health import CleanEntry, TrunkHealth
from bot.core.sweep.outages import Outage
from bot.core.sweep.proposal import Proposal
from bot.core.sweep.timings import Drift, Retuning
from bot.core.sweep.trend import CLEAN_RUNS
from bot.core.tables.reader import model_name
from bot.core.update.plan import Reason
from bot.core.update.rewrite import CellUpdate
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.rules import Verdict
from bot.report import markdown as md
from bot.report.explanation import LEGEND, commit_range, strip
from bot.report.patch import render_patch
from bot.report.rows import actual, error_line, expected, label, lost_value, metric, place, value
from bot.report.trouble import SWEEP_FAILED
from bot.report.updates import REASONS

ISSUE_TITLE = "Baseline health"
ISSUE_MARKER = "<!-- baseline-bot:health -->"
HEALTHY = "Nothing needs attention: no problem has lasted on the default branch."
WITHDRAWN = "Nothing is left to propose: these values are recorded, or have moved again."
NO_RESULTS = "The sweep could read no results from the default branch's newest runs"
_LAST_SWEEP = "\n\n---\n\nFrom the last sweep that ended:\n\n"
_COMMANDS = (
    "Comment `@bot update-expected MODEL` or `@bot flaky MODEL` here to get a pull request for one of these."
)
_RECENTRE = (
    "Soon a harmless pull request will cross that edge. "
    "To accept the drift, comment `@bot update-expected MODEL` here, which records trunk's value."
)
_USE_AUTO = (
    "Set `tolerance: auto` for these metrics, and each row gets a tolerance learnt from its own noise. "
    "They are not listed as flaky, because that would excuse a real slowdown too."
)


def title(proposal: Proposal) -> str:
    listed = {
        (platform, f.model) for flake in proposal.flakes for f in flake.findings for platform in f.platforms
    }
    values, entries = len(proposal.changes), len(listed) + len(proposal.clean_entries)
    parts = [
        values and md.count(values, "baseline value"),
        proposal.retunings and md.count(len(proposal.retunings), "tolerance"),
        entries and md.count(entries, "flaky entry", "flaky entries"),
    ]
    return "Update " + " and ".join(str(part) for part in parts if part)


def _runs(runs: Sequence[Run]) -> str:
    return " ".join(md.link(str(number), run.url) for number, run in enumerate(runs[-5:], 1))


def _cell(finding: Finding) -> list[str]:
    return [
        md.code(finding.model),
        md.code(place(finding.platforms, finding.baseline)),
        metric(finding.metric),
    ]


def pull_body(proposal: Proposal, repo_url: str) -> str:
    def recorded(item: tuple[LastingChange, CellUpdate]) -> list[str]:
        change, written = item
        moved = [value(change.finding.expected), f"**{value(written.value)}**"]
        evidence = [commit_range(change.before, change.runs[0], repo_url), _runs(change.runs)]
        if change.share:
            evidence[0] = f"probably {evidence[0]}"
            evidence[1] += "<br>still flaky: in {} of {} runs since".format(*change.share)
        return [label(change.finding), *_cell(change.finding), *moved, *evidence]

    def flake(item: FlakyCell) -> list[str]:
        seen = md.codes(map(_deviation, item.findings))
        record = (
            f"{strip(item.observations)}<br>{seen} in {len(item.deviations)} of {len(item.observations)} runs"
        )
        return [*_cell(item.findings[-1]), record, _runs([seen.run for seen in item.deviations])]

    columns = ["", "Model", "Where", "Metric", "Old:", "New:", "Moved in", "Runs"]
    return md.paragraphs(
        _section(
            "These values moved on the default branch and stayed there",
            md.table(columns, proposal.changes, recorded, 28_000),
        ),
        _section("These tolerances are learnt from the newest runs", _retunings(proposal.retunings)),
        _section(
            "These go back and forth, so they are listed as flaky",
            md.table(["Model", "Where", "Metric", "Record", "Runs"], proposal.flakes, flake, 12_000),
        ),
        f"Oldest run first: {LEGEND}." if proposal.flakes else "",
        _section(
            f"These flaky entries go, after {CLEAN_RUNS} clean runs",
            md.bullets(_clean_entries(proposal.clean_entries), 4_000),
        ),
        "The nightly sweep keeps this pull request current until someone commits to it. "
        "Close it, and what it holds will not be proposed again.",
    )


def _retunings(retunings: Sequence[Retuning]) -> str:
    def cells(item: Retuning) -> list[str]:
        finding = item.finding
        old = str(finding.rule.tolerance) if finding.rule.is_learnt else "–"
        level = (
            f"{value(finding.expected)} → {actual(finding)}" if item.recentres else value(finding.expected)
        )
        return [*_cell(finding), level, old, f"**{item.tolerance}**"]

    # What was widened comes first, since that is what a reviewer must weigh.
    widest_first = sorted(retunings, key=lambda item: -item.widening)
    return md.table(["Model", "Where", "Metric", "Value:", "Old:", "New:"], widest_first, cells, 10_000)


def _deviation(finding: Finding) -> str:
    if finding.verdict is Verdict.NO_RESULT:
        return lost_value(finding)
    return finding.actual or "jobs disagree"


def _section(heading: str, body: str) -> str:
    return f"**{heading}:**\n\n{body}" if body else ""


def _clean_entries(items: Sequence[CleanEntry]) -> list[str]:
    return [
        f"{md.code(item.entry.model)} on {md.code(item.entry.platform)} in {md.code(item.entry.file)}, "
        f"clean since {md.link(item.since.sha[:7], item.since.url)}"
        for item in items
    ]


def issue_body(found: TrunkHealth, proposal: Proposal, repo_url: str, notes: Sequence[str] = ()) -> str:
    """Empty when nothing needs a person. It cites the runs where things began, so that it rarely changes."""
    errors = list(dict.fromkeys(map(error_line, (*found.errors, *proposal.errors))))
    warnings = md.notes([*notes, *_renamed(found), *errors], 4_000)
    if found.no_results:
        return md.paragraphs(
            f"🚫 **{NO_RESULTS}.** Check that the watched workflows still run there; "
            "`baseline-bot doctor` shows what the config misses.",
            warnings,
        )
    proposed = {change.id for change, _ in proposal.changes}
    changes = [change for change in found.changes if change.id not in proposed]
    regressions = [change for change in changes if change.finding.verdict is Verdict.FAIL]
    silent = [change for change in changes if change.finding.verdict is Verdict.NO_RESULT]
    others = [change for change in changes if change.finding.verdict not in (Verdict.FAIL, Verdict.NO_RESULT)]

    def commit(run: Run | None) -> str:
        return md.link(run.sha[:7], run.url) if run else "unknown"

    def cells(change: LastingChange) -> list[str]:
        since = commit(change.runs[0]) + ("" if change.before else " or earlier")
        return [
            *_cell(change.finding),
            expected(change.finding),
            actual(change.finding),
            commit(change.before),
            since,
        ]

    def usual(item: WrongBaseline) -> list[str]:
        finding = item.finding
        # A measurement's newest value would rewrite the issue every night.
        way = {Verdict.IMPROVED: "better", Verdict.FAIL: "worse"}.get(finding.verdict)
        shown = way if way and finding.rule.is_measurement else value(finding.actual)
        return [*_cell(finding), expected(finding), f"**{shown}**"]

    columns = ["Model", "Where", "Metric", "Expected:", "Trunk:"]
    rows = dict.fromkeys(
        f"{md.code(change.finding.model)} in {md.code(change.finding.baseline)}" for change in silent
    )
    outages = [f"{commit(outage.run)}: {_failed_in(outage)}" for outage in found.outages]
    noisy = [item.finding for item in found.noisy]
    formulas = [change.finding.model for change in changes if change.finding.has_formula]
    body = md.paragraphs(
        warnings,
        _section("Regressions", md.table([*columns, "Last good", "First bad"], regressions, cells, 20_000)),
        _section(
            "Other lasting changes that are not proposed",
            md.table([*columns, "Last as before", "Since"], others, cells, 7_000),
        ),
        f"Left out {md.codes(formulas)}: {REASONS[Reason.FORMULA]}." if formulas else "",
        _section(
            "Flaky values that usually differ from their baseline",
            md.table([*columns[:-1], "Usually:"], found.wrong_baselines, usual, 4_000),
        ),
        _section(
            "Measurements that are noisier than their tolerance",
            md.table(columns[:-1], noisy, lambda finding: [*_cell(finding), expected(finding)], 4_000),
        ),
        _USE_AUTO if noisy else "",
        _section("Measurements that have drifted near the edge of their tolerance", _drifts(found.drifts)),
        _RECENTRE if found.drifts else "",
        _section(
            "Baselines whose newest runs all lack results",
            md.bullets(list(map(md.code, found.without_results)), 4_000),
        ),
        _section("Rows that never report", md.bullets(list(rows), 4_000)),
        _section("Baselines without a job", md.bullets(list(map(md.code, found.without_job)), 4_000)),
        _section(
            "Jobs without a baseline",
            md.bullets(list(map(md.code, found.without_baseline)), 4_000),
        ),
        "The sweep proposes such a file once enough runs agree." if found.without_baseline else "",
        _section(
            f"Flaky entries with {CLEAN_RUNS} clean runs, to remove by hand",
            md.bullets(
                _clean_entries([item for item in found.clean_entries if item not in proposal.clean_entries]),
                4_000,
            ),
        ),
        _section("Runs passed over, because many of their models crashed", md.bullets(outages, 2_000)),
        "Models that keep failing will be listed as regressions." if outages else "",
    )
    return md.paragraphs(body, _COMMANDS if changes or found.wrong_baselines else "")


def _drifts(drifts: Sequence[Drift]) -> str:
    def cells(item: Drift) -> list[str]:
        return [*_cell(item.finding), expected(item.finding), actual(item.finding)]

    return md.table(["Model", "Where", "Metric", "Expected:", "Trunk:"], drifts, cells, 4_000)


def _renamed(found: TrunkHealth) -> list[str]:
    if not found.renamed:
        return []
    paths = sorted(found.renamed)
    return [
        f"🚫 **The config matches no job for {md.codes(paths, 3)}** any more, so pull requests are not "
        f"tested there. {md.code(found.renamed[paths[0]].name)} looks like the old job under a new name. "
        "Change the entry's `job` to match it; `baseline-bot doctor` shows what the config misses."
    ]


def _failed_in(outage: Outage) -> str:
    return md.codes(sorted(model_name(key) for keys in outage.failed.values() for key in keys))


def passed_over(findings: Sequence[Finding]) -> str:
    """For a reply that would otherwise suggest that these models match their baselines."""
    if not findings:
        return ""
    models, baselines = md.codes(f.model for f in findings), md.codes(f.baseline for f in findings)
    return (
        f"⚠️ The newest run differs from {baselines} for {models}, but it was passed over, "
        "because many of its models failed or a job left no results. "
        "A change that lasts will be listed on this issue, and can then be recorded."
    )


def nothing_recorded(warning: str) -> str:
    return md.paragraphs("Nothing was done.", warning)


def dry_run(found: TrunkHealth, proposal: Proposal, repo_url: str) -> str:
    parts = ["This is a dry run, so nothing was written."]
    if proposal.files and not found.no_results:
        parts += [
            f"# Pull request: {title(proposal)}",
            pull_body(proposal, repo_url),
            render_patch(proposal.files),
        ]
    return md.paragraphs(*parts, f"# Issue: {ISSUE_TITLE}", issue_body(found, proposal, repo_url) or HEALTHY)


def above_issue(notice: str, issue: str) -> str:
    earlier = issue.removeprefix(ISSUE_MARKER).strip()
    if earlier.startswith(SWEEP_FAILED):
        earlier = earlier.partition(_LAST_SWEEP)[2]
    return f"{notice}{_LAST_SWEEP}{earlier}" if earlier else notice


def hands_off(branch: str) -> str:
    return (
        f"✋ Someone has committed to {md.code(branch)}, "
        "so the sweep leaves it alone until it is merged or deleted."
    )


def could_not_propose(problem: str) -> str:
    setting = "Allow GitHub Actions to create and approve pull requests"
    advice = f' Turn on "{setting}" in the Actions settings.' if "GitHub Actions" in problem else ""
    return f"🚫 The sweep could not open its pull request: {md.code(problem, 400)}.{advice}"


def asked_for(user: str, url: str, account: str) -> str:
    return md.paragraphs(f"Asked for by {md.code(user)} in {url}.", account)
