"""`explain MODEL`: the rule behind each verdict, and the model's recent results on trunk."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from bot.core.ci.runs import Run
from bot.core.noise.series import Observation
from bot.core.tables.numbers import parse_number, plain, truncated
from bot.core.verdicts.changes import largest_first
from bot.core.verdicts.findings import Excuse, Finding
from bot.core.verdicts.rules import Rule, Verdict, is_among
from bot.core.verdicts.trunk import Trunk
from bot.report import markdown as md
from bot.report import screen
from bot.report.names import Names, noun_of
from bot.report.rows import actual, expected, metric, pull_link, quantity, where

RECENT_RUNS = 30
MAX_CHARTS = 4
CHART_DIGITS = 12
_TEXT_BYTES = 45_000  # The charts get the rest.
LEGEND = "🟩 good, 🟥 bad, 🟦 better than expected, 🟨 jobs disagree, ⬜ no result"

_BECAUSE = {
    Verdict.PASS: "it matches",
    Verdict.XFAIL: "it is the known failure",
    Verdict.FAIL: "it got worse",
    Verdict.IMPROVED: "it got better, and unless that is recorded, nobody would notice losing it",
    Verdict.UNSURE: "it is outside its tolerance, but noise could explain that",
    Verdict.NEW: "the baseline does not have it",
    Verdict.NO_RESULT: "the job left no usable value",
    Verdict.CONFLICT: "the results disagree with each other",
    Verdict.SKIPPED: "the model never got as far as measuring it",
}
_EXCUSED = {
    Excuse.FLAKE: "Another execution of the same code has the expected value, so it does not block.",
    Excuse.NOISE: "Another execution of the same code is within the tolerance, so it does not block.",
    Excuse.FLAKY: "It is listed as flaky, so it does not block.",
    Excuse.ON_TRUNK: "Trunk has the same change, so it does not block.",
    Excuse.BELOW: "It comes from {}, lower in the stack, so it does not block here.",
    Excuse.UNSTABLE: "The job is unstable, so it does not block.",
    Excuse.UNSURE: "It does not block. It fails if `@bot rerun` finds it outside its tolerance again.",
    Excuse.IMPROVED: "It does not block, and the sweep records it once it lasts.",
    Excuse.INFO: "The metric has `blocks: false`, so it does not block.",
}
_TRUNK = {
    Trunk.UNKNOWN: ": trunk is unknown",
    Trunk.DIFFERS: ": trunk does not share it",
    Trunk.RECOVERED: ": trunk had it too, but has recovered since",
}


def explanation(
    model: str,
    findings: Sequence[Finding],
    records: Sequence[Sequence[Observation]],
    repo_url: str,
    lost_in: Sequence[str] = (),
) -> str:
    """The reply to `explain`: the model's verdicts, its history on trunk, and charts.

    `records` has one list for each cell. `lost_in` names the baselines where a gap left it without a result.
    """
    lost = f"⚠️ A job left no result for it in {md.codes(lost_in)}." if lost_in else ""
    past = [seen.finding for record in records for seen in record[-RECENT_RUNS:] if seen.finding]
    names = Names([*findings, *past])
    verdicts = [_verdict(finding, model, names) for finding in largest_first(findings)]
    history, charts = _history(model, records, repo_url, names)
    sections = [
        screen.bullets(verdicts, title="Verdicts"),
        screen.notes([lost] if lost else []),
        history,
    ]
    return md.paragraphs(screen.page(sections, top=f"### {md.code(model)}", budget=_TEXT_BYTES).text, *charts)


def _rule(rule: Rule) -> str:
    if rule.is_status:
        return f"a status must stay as it is, and {md.codes(rule.good)} is good"
    if rule.floor is not None:
        return f"it must be at least {plain(rule.floor)}"
    margin = f"stay within {rule.tolerance}" if rule.tolerance else "stay exactly as it is"
    if rule.better_tolerance:
        margin = f"be at most {rule.tolerance} worse or {rule.better_tolerance} better"
    if not rule.has_direction:
        return f"it must {margin}, since the config does not say which way is better"
    better = f"{'higher' if rule.higher_is_better else 'lower'} is better"
    return f"it must {margin}, and {better}" + ("" if rule.ratchet else " and always passes")


def _subject(finding: Finding, model: str, names: Names) -> str:
    """The metric, and the row too where the name that was asked for covers several."""
    row = "" if finding.model == model else f" of {md.code(names.model(finding))}"
    return metric(finding.metric) + row


def _verdict(finding: Finding, model: str, names: Names) -> str:
    blocking = _EXCUSED[finding.excuse] if finding.excuse else f"It blocks{_TRUNK.get(finding.trunk, '')}."
    blocking = blocking.format(pull_link(finding.below)) if finding.below else blocking
    is_overruled = finding.shown_verdict is not finding.verdict
    because = "the model now fails" if is_overruled else _BECAUSE[finding.verdict]
    because = because.replace("model", noun_of([finding]))
    return (
        f"**{finding.shown_verdict.replace('_', ' ')}** for {_subject(finding, model, names)} "
        f"in {where(finding, names)}, because {because}: "
        f"expected {expected(finding)}, got {actual(finding)}. "
        f"The rule: {_rule(finding.rule)}. {blocking if finding.changed else ''}"
    ).strip()


def commit_range(before: Run | None, after: Run, repo_url: str) -> str:
    if before is None:
        return f"at or before {md.link(after.sha[:7], f'{repo_url}/commit/{after.sha}')}"
    if before.sha == after.sha:
        return f"between two runs of {md.link(after.sha[:7], f'{repo_url}/commit/{after.sha}')}"
    return md.link(f"{before.sha[:7]}...{after.sha[:7]}", f"{repo_url}/compare/{before.sha}...{after.sha}")


def strip(record: Sequence[Observation]) -> str:
    """A cell's recent history as coloured squares, one for each run, oldest first."""

    def square(finding: Finding | None) -> str:
        if finding is None or finding.verdict is Verdict.NO_RESULT:
            return "⬜"
        if finding.verdict is Verdict.CONFLICT:
            return "🟨"
        if finding.rule.is_status:
            return "🟩" if is_among(finding.actual or "", finding.rule.good) else "🟥"
        return {Verdict.FAIL: "🟥", Verdict.UNSURE: "🟥", Verdict.IMPROVED: "🟦"}.get(finding.verdict, "🟩")

    return "".join(square(seen.finding) for seen in record[-RECENT_RUNS:])


def _history(
    model: str, records: Sequence[Sequence[Observation]], repo_url: str, names: Names
) -> tuple[screen.Section, list[str]]:
    """The table of trunk's runs, and the charts."""
    found = [[(seen.run, seen.finding) for seen in record if seen.finding] for record in records]
    rows = [(record, seen) for record, seen in zip(records, found, strict=True) if seen]
    if not rows:
        return screen.notes(["Trunk has no results for it."]), []
    rows.sort(
        key=lambda row: (row[1][-1][1].platform, row[1][-1][1].baseline, not row[1][-1][1].rule.is_status)
    )

    def cells(row: tuple[Sequence[Observation], list[tuple[Run, Finding]]]) -> list[str]:
        last = row[1][-1][1]
        name = md.wrappable(md.code(names.place([last.platform], last.baseline)))
        return [
            name,
            _subject(last, model, names),
            strip(row[0]),
            quantity(last, last.actual),
            _last_change(row[1], repo_url),
        ]

    numbers = [seen for _, seen in rows if not seen[-1][1].rule.is_status]
    numbers.sort(key=lambda seen: len({finding.actual for _, finding in seen}) == 1)
    columns = ["Where", "Metric", "Recent runs", "Now:", "Last change"]
    table = screen.table(columns, map(cells, rows), len(rows), "On trunk")
    charts = [_chart(model, seen, names) for seen in numbers[:MAX_CHARTS]]
    return replace(table, intro=f"**On trunk**, oldest run first ({LEGEND}):"), charts


def _last_change(seen: Sequence[tuple[Run, Finding]], repo_url: str) -> str:
    valued = [
        (run, finding) for run, finding in seen if finding.actual and finding.verdict is not Verdict.NO_RESULT
    ]
    for (before, old), (after, new) in zip(valued[-2::-1], valued[::-1], strict=False):
        # With a floor any two values "agree", so only crossing the floor counts as a change.
        crossed = new.rule.floor is not None and old.verdict is not new.verdict
        if crossed or not new.rule.agree([old.actual or "", new.actual or ""]):
            moved = f"{quantity(old, old.actual)} → {quantity(new, new.actual)}"
            return f"{moved}, {commit_range(before, after, repo_url)}"
    return f"none in {md.count(len(seen), 'run')}"


def _chart(model: str, seen: Sequence[tuple[Run, Finding]], names: Names) -> str:
    """A Mermaid chart of one cell. The title is outside it, so that untrusted names stay in code spans."""
    points = [(run, n) for run, f in seen[-RECENT_RUNS:] if (n := parse_number(f.actual or "")) is not None]
    if len(points) < 2:
        return ""
    repeats: dict[str, int] = defaultdict(int)
    labels = []
    for run, _ in points:
        # Mermaid merges points that have the same label.
        short = run.sha[:4]
        repeats[short] += 1
        labels.append(f'"{short}.{repeats[short]}"' if repeats[short] > 1 else f'"{short}"')
    numbers = [truncated(number, CHART_DIGITS) for _, number in points]
    low, high = min(numbers), max(numbers)
    room = (high - low) / 10 or abs(high) / 10 or 1
    chart = [
        "xychart-beta",
        f"  x-axis [{', '.join(labels)}]",
        f"  y-axis {plain(low - room if low < 0 or low >= room else low * 0)} --> {plain(high + room)}",
        f"  line [{', '.join(map(plain, numbers))}]",
    ]
    last = seen[-1][1]
    title = f"{_subject(last, model, names)} in {md.code(names.place([last.platform], last.baseline))}:"
    return f"{title}\n{md.block(chr(10).join(chart), 'mermaid')}"
