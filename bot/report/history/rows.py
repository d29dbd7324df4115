"""The history page's data: each cell's values, the words for them, and its rank among those that changed."""

from collections.abc import Sequence
from decimal import Decimal
from math import inf, log
from typing import Any

from bot.core.ci.runs import Run
from bot.core.tables.numbers import plain
from bot.core.tables.sparse_names import readable_name
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.rules import Verdict, is_among
from bot.report.findings.names import Names, entry_of
from bot.report.history.tracks import Track, limits
from bot.report.text.figures import measurement, percent
from bot.report.text.markdown import count

Json = dict[str, Any]

_MARKS = {Verdict.FAIL: "w", Verdict.IMPROVED: "b"}
_TONES = {"w": "worse", "b": "better"}


def page_data(tracks: Sequence[Track], repo_url: str, tip: str, problems: Sequence[str]) -> Json:
    """What `page.js` reads. Runs, lists of runs and places are stored once, and rows give their index."""
    tracks = sorted(tracks, key=lambda track: (track.newest.key, track.newest.metric, track.newest.baseline))
    names = Names([track.newest for track in tracks])
    by_id = {(run.id, run.attempt): run for track in tracks for run in track.runs}
    runs = sorted(by_id.values(), key=lambda run: (run.created_at, run.id, run.attempt))
    numbers = {(run.id, run.attempt): number for number, run in enumerate(runs)}
    axes: dict[tuple[int, ...], int] = {}
    places: dict[tuple[str, str], int] = {}
    rows = []
    for track in tracks:
        newest = track.newest
        axis = tuple(numbers[run.id, run.attempt] for run in track.runs)
        place = names.place([newest.platform], newest.baseline), newest.baseline
        indexes = {"axis": axes.setdefault(axis, len(axes)), "place": places.setdefault(place, len(places))}
        rows.append(indexes | _row(track, names))
    moved = sorted(
        (pair for pair in zip(tracks, rows, strict=True) if pair[0].steps), key=lambda p: -_size(p[0])
    )
    for rank, (track, row) in enumerate(moved):
        row["moved"] = {"rank": rank} | _change(track.newest, *track.ends)
    flaky = (pair for pair in zip(tracks, rows, strict=True) if pair[0].flakes)
    for rank, (track, row) in enumerate(sorted(flaky, key=lambda p: -p[0].flakes / len(p[0].runs))):
        row["flaky"] = {"rank": rank} | _flakiness(track)
    return {
        "url": repo_url,
        "tip": tip,
        "problems": problems,
        "runs": list(map(_run, runs)),
        "axes": list(axes),
        "places": list(places),
        "rows": rows,
    }


def _run(run: Run) -> Json:
    name = f"run {run.id}" + (f", attempt {run.attempt}" if run.attempt > 1 else "")
    return {"name": name, "sha": run.sha, "url": run.url, "at": f"{run.created_at:%Y-%m-%d %H:%M}"}


def _row(track: Track, names: Names) -> Json:
    newest = track.newest
    marks = {value: _mark(newest, value) for value in dict.fromkeys(track.values)}
    row = {
        "name": readable_name(newest.key, entry_of(newest).key),
        "metric": newest.metric,
        "unit": newest.unit,
        "committed": _committed(newest),
        # A letter for each value: worse or better than allowed, as expected, or lost.
        "marks": "".join(map(marks.__getitem__, track.values)),
        "now": _now(newest, track.values[-1], marks[track.values[-1]]),
        "steps": [{"before": s.before, "at": s.at} | _change(newest, s.old, s.new) for s in track.steps],
    }
    if row["name"] != newest.model:
        row["full"] = newest.model
    return row | (_statuses(track) if newest.rule.is_status else _numbers(track))


def _statuses(track: Track) -> Json:
    """A status is drawn at its place in a list, with the good ones on top."""
    newest = track.newest
    seen = {value for value in (*track.values, newest.expected) if value is not None}
    statuses = sorted(seen, key=lambda status: (is_among(status, newest.rule.good), status))
    heights: dict[str | None, int] = {status: height for height, status in enumerate(statuses)}
    return {
        "statuses": statuses,
        "values": list(map(heights.get, track.values)),
        "expected": heights.get(newest.expected),
    }


def _numbers(track: Track) -> Json:
    newest, rule = track.newest, track.newest.rule
    row: Json = {"values": list(map(_number, track.values)), "expected": _number(newest.expected)}
    if band := limits(newest):
        margin = f"{rule.tolerance} worse, {rule.better_tolerance} better" if rule.better_tolerance else ""
        allowed = "at or above it" if rule.floor is not None else margin or f"±{rule.tolerance}"
        row |= {"band": list(map(_number, band)), "allowed": f"passes: {allowed}"}
    return row


def _number(text: str | Decimal | None) -> float | None:
    if text is None:
        return None
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def _mark(newest: Finding, value: str | None) -> str:
    if value is None:
        return "-"
    return "." if newest.expected is None else _MARKS.get(newest.rule.compare(newest.expected, value), ".")


def _shown(newest: Finding, value: str | None, *, unit: bool = True) -> str:
    if value is None:
        return "no result"
    return f"{measurement(newest, value) or value} {newest.unit if unit else ''}".strip()


def _committed(newest: Finding) -> str:
    rule = newest.rule
    direction = f", {'higher' if rule.higher_is_better else 'lower'} is better"
    better = direction if rule.has_direction and not rule.is_status else ""
    if rule.floor is not None:
        return f"floor: {plain(rule.floor)}"
    if newest.expected is None:
        return f"not in the baseline{better}"
    return f"committed: {_shown(newest, newest.expected)}{better}"


def _now(newest: Finding, value: str | None, mark: str) -> Json:
    detail = (
        "not in the baseline" if newest.expected is None else f"committed {_shown(newest, newest.expected)}"
    )
    return {"text": _shown(newest, value), "detail": detail, "tone": _TONES.get(mark, "")}


def _change(newest: Finding, old: str | None, new: str | None) -> Json:
    """A move between two levels: its size, the two values, and whether it is for the worse."""
    if old is None or new is None:
        detail = f"was {_shown(newest, old)}"
        return {"text": _shown(newest, new), "detail": detail, "tone": "" if new else "worse"}
    rule = newest.rule
    tone = _TONES.get(_MARKS.get(rule.exact.compare(old, new), ""), "")
    if rule.is_status:
        return {"text": new, "detail": f"was {old}" if tone else "changed, and changed back", "tone": tone}
    step = Decimal(new) - Decimal(old)
    is_share = rule.is_measurement and Decimal(old)
    text = percent(float(step / abs(Decimal(old)))) if is_share else f"{'+' * (step >= 0)}{plain(step)}"
    return {
        "text": text,
        "detail": f"{_shown(newest, old, unit=False)} → {_shown(newest, new)}",
        "tone": tone,
    }


def _size(track: Track) -> float:
    """How far the level is from the first. Half counts as much as double, and a break counts most."""
    rule, (old, new) = track.newest.rule, track.ends
    if old is None or new is None:
        return inf
    if rule.is_status:
        return {Verdict.FAIL: inf, Verdict.IMPROVED: log(2)}.get(rule.compare(old, new), 0)
    # One is added to a count, so that a move from zero has a size.
    before, now = (float(value) + (not rule.is_measurement) for value in (old, new))
    return abs(log(abs(now)) - log(abs(before))) if before * now > 0 else log(2) * (before != now)


def _flakiness(track: Track) -> Json:
    detail = f"{track.flakes:,} of {count(len(track.runs), 'run')}"
    share = track.flakes / len(track.runs)
    return {"text": f"{share:.0%}" if share >= 0.01 else "under 1%", "detail": detail, "tone": "flaky"}
