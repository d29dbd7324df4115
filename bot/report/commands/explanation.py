"""`explain MODEL`: the rule behind each verdict, and the model's results on trunk."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import starmap

from bot.core.ci.runs import Run
from bot.core.config.project import SweepSettings
from bot.core.noise.segments import Segments, Step, segments
from bot.core.noise.series import Observation, Series
from bot.core.verdicts.changes import largest_first
from bot.core.verdicts.findings import Excuse, Finding
from bot.core.verdicts.rules import Verdict, is_among
from bot.core.verdicts.trunk import Trunk
from bot.report.commands.thresholds import rule_text
from bot.report.findings.names import Names, noun_of
from bot.report.findings.rows import actual, expected, metric, pull_link, quantity, where
from bot.report.history.tracks import Track, limits, track_of
from bot.report.text import markdown as md
from bot.report.text import mermaid, screen

RECENT_RUNS = 30
MAX_CHARTS = 4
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
    agree: int = SweepSettings().agree,
) -> str:
    """The reply to `explain`: the model's verdicts, its history on trunk, and charts.

    `records` has one list for each cell. `lost_in` names the baselines where a gap left it without a result.
    """
    lost = f"⚠️ A job left no result for it in {md.codes(lost_in)}." if lost_in else ""
    series = [Series(record) for record in records if any(seen.finding for seen in record)]
    series.sort(key=lambda each: (each.newest.platform, each.newest.baseline, not each.newest.rule.is_status))
    found = segments(series, agree)
    tracks = list(map(track_of, found))
    names = Names([*findings, *(track.newest for track in tracks)])
    verdicts = [_verdict(finding, model, names) for finding in largest_first(findings)]
    sections = [
        screen.bullets(verdicts, title="Verdicts"),
        screen.notes([lost] if lost else []),
        _history(model, found, tracks, repo_url, names),
    ]
    folded = [_steps(model, tracks, repo_url, names)]
    page = screen.page(sections, top=f"### {md.code(model)}", folded=folded, budget=_TEXT_BYTES)
    return md.paragraphs(page.text, *_charts(model, tracks, names))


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
        f"{rule_text(finding)} {blocking if finding.changed else ''}"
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
    model: str, found: Sequence[Segments], tracks: Sequence[Track], url: str, names: Names
) -> screen.Section:
    """A row for each cell."""
    if not tracks:
        return screen.notes(["Trunk has no results for it."])

    def cells(series: Series, track: Track) -> list[str]:
        seen = [(each.run, each.finding) for each in series.observations if each.finding]
        last, runs = seen[-1][1], md.count(len(track.runs), "run")
        flaky = f"<br>flaky in {track.flakes:,} of {runs}" if track.flakes else ""
        return [
            md.wrappable(_place(last, names)),
            _subject(last, model, names),
            strip(series.observations),
            quantity(last, last.actual),
            _last_change(seen, url) + flaky,
        ]

    columns = ["Where", "Metric", "Recent runs", "Now:", "Last change"]
    table = screen.table(
        columns, map(cells, (each.series for each in found), tracks), len(tracks), "On trunk"
    )
    runs = list({(run.id, run.attempt): run for track in tracks for run in track.runs}.values())
    squares = f"The newest {RECENT_RUNS}" if len(runs) > RECENT_RUNS else "Each"
    return replace(
        table, intro=f"**On trunk**: {_span(runs)}. {squares} as a square, oldest first ({LEGEND}):"
    )


def _place(finding: Finding, names: Names) -> str:
    return md.code(names.place([finding.platform], finding.baseline))


def _span(runs: Sequence[Run]) -> str:
    days = sorted({f"{run.created_at:%Y-%m-%d}" for run in runs})
    return f"{md.count(len(runs), 'run')}, {' to '.join(dict.fromkeys([days[0], days[-1]]))}"


def _last_change(seen: Sequence[tuple[Run, Finding]], repo_url: str) -> str:
    valued = [
        (run, finding) for run, finding in seen if finding.actual and finding.verdict is not Verdict.NO_RESULT
    ]
    for (before, old), (after, new) in zip(valued[-2::-1], valued[::-1], strict=False):
        # With a floor any two values "agree", so only crossing the floor counts as a change.
        crossed = new.rule.floor is not None and old.verdict is not new.verdict
        if crossed or not new.rule.agree([old.actual or "", new.actual or ""]):
            moved = f"{quantity(old, old.actual)} → {quantity(new, new.actual)}"
            return f"{moved} on {after.created_at:%Y-%m-%d}, {commit_range(before, after, repo_url)}"
    return f"none in {md.count(len(seen), 'run')}"


def _steps(model: str, tracks: Sequence[Track], repo_url: str, names: Names) -> screen.Section:
    """Every change that lasted, newest first."""
    steps = [(track, step) for track in tracks for step in track.steps]
    steps.sort(key=lambda pair: pair[0].runs[pair[1].at].created_at, reverse=True)

    def cells(track: Track, step: Step) -> list[str]:
        cell, before, after = track.newest, track.runs[step.before], track.runs[step.at]
        return [
            f"{after.created_at:%Y-%m-%d}",
            md.wrappable(_place(cell, names)),
            _subject(cell, model, names),
            " → ".join(quantity(cell, value) if value else "no result" for value in (step.old, step.new)),
            commit_range(before, after, repo_url),
        ]

    columns, title = ["Date", "Where", "Metric", "Change", "Commits"], md.count(len(steps), "lasting change")
    return screen.table(columns, starmap(cells, steps), len(steps), f"{title} on trunk")


def _charts(model: str, tracks: Sequence[Track], names: Names) -> Iterator[str]:
    """Of numbers that changed first, and as many as fit."""
    numeric = sorted(
        (t for t in tracks if not t.newest.rule.is_status), key=lambda t: len(set(t.values)) == 1
    )
    room = md.MAX_BYTES - _TEXT_BYTES
    for track in numeric[:MAX_CHARTS]:
        chart = _chart(model, track, names)
        room -= md.size(chart) + 2
        if room >= 0:
            yield chart


def _chart(model: str, track: Track, names: Names) -> str:
    """The title is outside the chart, so that untrusted names stay in code spans."""
    points = [(run, Decimal(value)) for run, value in zip(track.runs, track.values, strict=True) if value]
    if len(points) < 2:
        return ""
    runs, cell = [run for run, _ in points], track.newest
    is_short = len(runs) <= mermaid.MOST_LABELS
    axis = mermaid.commit_axis(run.sha for run in runs) if is_short else f'"{_span(runs)}" 1 --> {len(runs)}'
    edges = [limit for limit in limits(cell) or () if limit is not None]
    key = " (🟩 the limits of what passes)" if edges else ""
    drawing = mermaid.chart(axis, mermaid.thinned([number for _, number in points]), edges)
    return f"{_subject(cell, model, names)} in {_place(cell, names)}{key}:\n{drawing}"
