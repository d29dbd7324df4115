"""The sweep's pull request and its issue."""

from collections.abc import Iterable, Sequence

from bot.core.ci.results import Gap
from bot.core.ci.runs import Run
from bot.core.noise.series import AS_EXPECTED
from bot.core.noise.trend import CLEAN_RUNS
from bot.core.sweep.entries import EntryRecord
from bot.core.sweep.health import TrunkHealth
from bot.core.sweep.items import Drift, Flake, LastingChange, Noisy, Retuning, Unconfirmed, WrongBaseline
from bot.core.sweep.origins import Origin
from bot.core.sweep.outages import Outage
from bot.core.sweep.proposal import Proposal
from bot.core.tables.reader import model_name
from bot.core.update.plan import Reason
from bot.core.update.rewrite import CellUpdate
from bot.core.verdicts.changes import largest_first
from bot.core.verdicts.findings import Finding, worst_first
from bot.core.verdicts.rules import OUTSIDE, TOO_GOOD, Verdict
from bot.report.commands.explanation import LEGEND, commit_range, strip
from bot.report.commands.updates import REASONS
from bot.report.findings.names import Names, noun_of, placeholder
from bot.report.findings.rows import actual, error_line, expected, lost_value, quantity, value
from bot.report.pull.trouble import SWEEP_FAILED
from bot.report.text import markdown as md
from bot.report.text import screen
from bot.report.text.alike import grouped
from bot.report.text.patch import render_patch
from bot.report.trunk.origins import origin_lines
from bot.report.trunk.outline import Outline, Row

ISSUE_TITLE = "Baseline health"
ISSUE_MARKER = "<!-- baseline-bot:health -->"
HEALTHY = "Nothing needs attention: no problem has lasted on the default branch."
WITHDRAWN = "Nothing is left to propose: these values are recorded, or have moved again."
NO_RESULTS = "The sweep could read no results from the default branch's newest runs"
_LAST_SWEEP = "\n\n---\n\nFrom the last sweep that ended:\n\n"
_TO_RECORD = (
    "To record a value, comment `@bot update-expected {0}` here; `@bot update-expected --all` records "
    "all of them. The bot then opens a pull request."
)
_TO_LIST = " `@bot flaky {0}` opens one that lists it as flaky."
_RECENTRE = (
    "Soon a harmless pull request will fall outside the tolerance. "
    "To accept the drift, comment `@bot update-expected {0}` here, which records trunk's value."
)
_CHECK_THE_WORKFLOWS = (
    f"🚫 **{NO_RESULTS}.** Check that the watched workflows still run there; "
    "`baseline-bot doctor` shows what the config misses."
)
_KEPT_CURRENT = (
    "The nightly sweep keeps this pull request current until someone commits to it. "
    "If you close it, its changes will not be proposed again."
)
# The rest of GitHub's limit is for the hidden lists of ids in each text.
_PULL_BYTES = 53_000
_ISSUE_BYTES = 49_000  # And for its last part, which `watch` writes.
_UNCONFIRMED = "Nothing is confirmed yet, but the newest runs on the default branch keep failing."
_TOO_GOOD = (
    "Does the benchmark still do its work? A gain this large is not proposed. "
    "If it is real, comment `@bot update-expected {0}` here."
)
_USE_AUTO = (
    "Set `tolerance: auto` for these metrics, and each row gets a tolerance learnt from its own noise. "
    "They are not listed as flaky, because that would excuse a real slowdown too."
)


def title(proposal: Proposal) -> str:
    flaky = [flake.finding for flake in proposal.flakes]
    listed = {(platform, finding.model) for finding in flaky for platform in finding.platforms}
    values, entries = len(proposal.changes), len(listed) + len(proposal.clean_entries)
    parts = [
        values and md.count(values, "baseline value"),
        proposal.retunings and md.count(len(proposal.retunings), "tolerance"),
        entries and md.count(entries, "flaky entry", "flaky entries"),
    ]
    return "Update " + " and ".join(str(part) for part in parts if part)


def _runs(runs: Sequence[Run]) -> str:
    return " ".join(md.link(str(number), run.url) for number, run in enumerate(runs[-5:], 1))


def names_for(found: TrunkHealth | None, proposal: Proposal | None = None) -> Names:
    """Builds the names from all of trunk's rows, since a name must differ from healthy rows' names too."""
    timelines = found.history.timelines.values() if found else ()
    newest = [finding for each in timelines for _, run in each.runs[-1:] for finding in run.findings.values()]
    changes = [
        *(change for change, _ in (proposal.changes if proposal else ())),
        *(found.changes if found else ()),
    ]
    unstable = (each for each in (found.unstable if found else ()) if isinstance(each, Finding))
    return Names([*newest, *unstable, *(change.finding for change in changes)])


def pull_body(proposal: Proposal, repo_url: str, found: TrunkHealth | None = None) -> str:
    """What the sweep proposes, each item with its evidence."""

    def recorded(change: LastingChange, written: CellUpdate) -> Row:
        finding = change.finding
        moved = [quantity(finding, finding.expected), f"**{quantity(finding, written.value)}**"]
        evidence = [commit_range(change.before, change.runs[0], repo_url), _runs(change.runs)]
        if change.share:
            evidence[0] = f"probably {evidence[0]}"
            evidence[1] += "<br>still flaky: in {} of {} runs since".format(*change.share)
        return finding, [*moved, *evidence]

    page = Outline(names_for(found, proposal))
    all_new = all(change.finding.verdict is Verdict.NEW for change, _ in proposal.changes)
    since = "First seen" if all_new else "Moved in"
    page.changes(
        "New results on the default branch"
        if all_new
        else "These values moved on the default branch and stayed there",
        ["Old:", "New:", since, "Runs"],
        [recorded(*item) for item in proposal.changes],
        since=since,
        labelled=True,
    )
    # What was widened comes first, since that is what a reviewer must weigh.
    retunings = [_retuning(item) for item in sorted(proposal.retunings, key=lambda item: -item.widening)]
    page.add(
        page.table(["Value:", "Old:", "New:"], retunings), "These tolerances are learnt from the newest runs"
    )
    page.cells(
        "These go back and forth, so they are listed as flaky",
        ["Record", "Runs"],
        list(map(_flaky_cell, grouped(proposal.flakes, lambda flake: flake.finding.cell))),
        f"Oldest run first: {LEGEND}.",
    )
    page.bullets(
        f"Flaky entries removed after {CLEAN_RUNS} clean runs", _clean_entries(proposal.clean_entries)
    )
    return page.text(_KEPT_CURRENT, _PULL_BYTES)


def _flaky_cell(flakes: Sequence[Flake]) -> Row:
    finding, record = flakes[-1].finding, flakes[-1].record
    values = md.codes(_deviation(flake.finding) for flake in flakes)
    if numbers := sorted({number for flake in flakes for number in flake.pulls}):
        # In code spans, or GitHub would add a mention to each of them.
        pulls = md.codes(f"#{number}" for number in numbers)
        return finding, [f"{values}, and then the expected value on the same commit", f"on {pulls}"]
    runs = [seen.run for seen in record if seen.value != AS_EXPECTED]
    return finding, [f"{strip(record)}<br>{values} in {len(runs)} of {len(record)} runs", _runs(runs)]


def _retuning(item: Retuning) -> Row:
    finding = item.finding
    old = str(finding.rule.tolerance) if finding.rule.is_learnt else "–"
    level = quantity(finding, finding.expected) + (f" → {actual(finding)}" if item.recentres else "")
    return finding, [level, old, f"**{item.tolerance}**"]


def _deviation(finding: Finding) -> str:
    if finding.verdict is Verdict.NO_RESULT:
        return lost_value(finding)
    return finding.actual or "jobs disagree"


def _clean_entries(items: Sequence[EntryRecord]) -> list[str]:
    return [
        f"{md.code(item.entry.model)} on {md.code(item.entry.platform)} in {md.code(item.entry.file)}, "
        f"clean since {_commit(item.clean_since)}"
        for item in items
    ]


def issue_body(
    found: TrunkHealth,
    proposal: Proposal,
    repo_url: str,
    notes: Sequence[str] = (),
    origins: Sequence[Origin] = (),
) -> str:
    """The health issue's text, or "" when nothing needs attention.

    It links to the runs where problems began, not to the newest, so that the text rarely changes.
    """
    errors = list(dict.fromkeys(map(error_line, (*found.errors, *proposal.errors))))
    page, problems = Outline(names_for(found, proposal)), [*notes, *_renamed(found), *errors]
    if found.no_results:
        page.add(screen.notes([_CHECK_THE_WORKFLOWS, *problems], "Problems"))
        return page.text("", _ISSUE_BYTES)
    page.add(screen.notes(problems, "Problems"))
    proposed = {change.id for change, _ in proposal.changes}
    changes = [change for change in found.changes if change.id not in proposed]
    _add_changes(page, changes, origin_lines(origins, repo_url, page.names))
    _add_noise(page, found)
    _add_loose_ends(page, found, proposal, changes)
    _add_unstable(page, found)
    listed = [*(change.finding for change in changes), *(item.finding for item in found.of(WrongBaseline))]
    # One run alone is too often a flake to call anyone.
    has_repeated = any(i.runs[1:] and i.finding.verdict is Verdict.FAIL for i in found.of(Unconfirmed))
    return page.text(_commands(listed), _ISSUE_BYTES) or _UNCONFIRMED * has_repeated


def _commands(listed: Sequence[Finding]) -> str:
    """`flaky` is not offered for measurements, where it would excuse a real slowdown too."""
    may_be_flaky = not all(finding.rule.is_measurement for finding in listed)
    return (_TO_RECORD + _TO_LIST * may_be_flaky).format(_placeholder(listed)) if listed else ""


def _placeholder(findings: Iterable[Finding]) -> str:
    return placeholder(noun_of(findings))


def _commit(run: Run | None) -> str:
    return md.link(run.sha[:7], run.url) if run else "unknown"


def _change_row(change: LastingChange) -> Row:
    """A regression with several steps is dated by the first."""
    finding, first = change.finding, next(iter(change.regressions), None)
    before, after = (first.good, first.bad) if first else (change.before, change.runs[0])
    since = _commit(after) + ("" if before else " or earlier")
    return finding, [expected(finding), actual(finding), _commit(before), since]


def add_regressions(page: Outline, heading: str, changes: Sequence[LastingChange]) -> None:
    columns = ["Expected:", "Trunk:", "Last good", "First bad"]
    page.changes(heading, columns, list(map(_change_row, changes)), since="First bad")


def _add_changes(page: Outline, changes: Sequence[LastingChange], origins: Sequence[str]) -> None:
    add_regressions(page, "Regressions", [c for c in changes if c.finding.verdict is Verdict.FAIL])
    page.bullets("Where regressions came from", origins)
    others = [_change_row(c) for c in changes if c.finding.verdict not in (Verdict.FAIL, Verdict.NO_RESULT)]
    columns = ["Expected:", "Trunk:", "Last unchanged", "Since"]
    too_good = [row for row in others if row[0].is_too_good]
    advice = _TOO_GOOD.format(_placeholder(finding for finding, _ in too_good))
    page.cells(f"At least {TOO_GOOD} times as good as their baseline", columns, too_good, advice)
    heading = "Other lasting changes that are not proposed"
    page.changes(heading, columns, [row for row in others if not row[0].is_too_good], since="Since")
    if formulas := [page.names.model(change.finding) for change in changes if change.finding.has_formula]:
        page.add(screen.notes([f"Left out {md.codes(formulas)}: {REASONS[Reason.FORMULA]}."], "Left out"))


def _add_noise(page: Outline, found: TrunkHealth) -> None:
    def usual(item: WrongBaseline) -> Row:
        finding = item.finding
        # For a measurement, give only the direction: its value would change the issue every night.
        way = {Verdict.IMPROVED: "better", Verdict.FAIL: "worse"}.get(finding.verdict)
        shown = way if way and finding.rule.is_measurement else value(finding.actual)
        return finding, [expected(finding), f"**{shown}**"]

    wrong = list(map(usual, found.of(WrongBaseline)))
    page.cells("Flaky values that usually differ from their baseline", ["Expected:", "Usually:"], wrong)
    noisy = [(item.finding, [expected(item.finding)]) for item in found.of(Noisy)]
    page.cells("Measurements that are noisier than their tolerance", ["Expected:"], noisy, _USE_AUTO)
    drifts = largest_first(item.finding for item in found.of(Drift))
    page.cells(
        "Measurements that have drifted near the edge of their tolerance",
        ["Expected:", "Trunk:"],
        [(finding, [expected(finding), actual(finding)]) for finding in drifts],
        _RECENTRE.format(_placeholder(drifts)),
    )


def _add_loose_ends(
    page: Outline, found: TrunkHealth, proposal: Proposal, changes: Sequence[LastingChange]
) -> None:
    silent = (change.finding for change in changes if change.finding.verdict is Verdict.NO_RESULT)
    rows = dict.fromkeys(f"{md.code(page.names.model(f))} in {md.code(f.baseline)}" for f in silent)
    by_hand = [item for item in found.clean_entries if item not in proposal.clean_entries]
    page.bullets("Baselines whose newest runs all lack results", map(md.code, found.without_results))
    page.bullets("Rows that never report", rows)
    page.bullets("Baselines without a job", map(md.code, found.without_job))
    page.bullets(
        "Jobs without a baseline",
        (md.code(path) for path in found.without_baseline if path not in proposal.files),
        "The sweep proposes such a file once enough runs agree.",
    )
    page.bullets(f"Flaky entries with {CLEAN_RUNS} clean runs, to remove by hand", _clean_entries(by_hand))
    broken = {path for outage in found.outages for path in outage.failed}
    noun = noun_of(finding for path in broken for finding in found.history.timelines[path].findings())
    page.bullets(
        f"Runs passed over, because many of their {noun}s crashed",
        (f"{_commit(outage.run)}: {_failed_in(outage)}" for outage in found.outages),
        f"{noun.capitalize()}s that keep failing will be listed as regressions.",
    )


def _add_unstable(page: Outline, found: TrunkHealth) -> None:
    def shown(finding: Finding) -> str:
        # A measurement's value would change the issue every night.
        return "**worse**" if finding.rule.is_measurement and finding.verdict in OUTSIDE else actual(finding)

    failing = (each for each in found.unstable if isinstance(each, Finding))
    rows = [(finding, [expected(finding), shown(finding)]) for finding in sorted(failing, key=worst_first)]
    page.cells("Failing in unstable jobs, which block nobody", ["Expected:", "Trunk:"], rows)
    lost = dict.fromkeys(item.job.name for item in found.unstable if isinstance(item, Gap))
    page.bullets("Unstable jobs whose newest runs all lack results", map(md.code, lost))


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
    """A warning that a run was ignored, for a reply that would otherwise imply that the models match."""
    if not findings:
        return ""
    models, baselines = md.codes(f.model for f in findings), md.codes(f.baseline for f in findings)
    return (
        f"⚠️ The newest run differs from {baselines} for {models}, but it was passed over, "
        f"because many of its {noun_of(findings)}s failed or a job left no results. "
        "A change that lasts will be listed on this issue, and can then be recorded."
    )


def nothing_recorded(warning: str) -> str:
    return md.paragraphs("Nothing was done.", warning)


def dry_run(
    found: TrunkHealth, proposal: Proposal, repo_url: str, origins: Sequence[Origin] = (), watch: str = ""
) -> str:
    parts = ["This is a dry run, so nothing was written."]
    if proposal.files and not found.no_results:
        parts += [
            f"# Pull request: {title(proposal)}",
            pull_body(proposal, repo_url, found),
            render_patch(proposal.files),
        ]
    issue = issue_body(found, proposal, repo_url, origins=origins)
    return md.paragraphs(*parts, f"# Issue: {ISSUE_TITLE}", issue or HEALTHY, watch)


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
