"""Whether trunk shows the same change as a measurement (ON TRUNK), and what trunk's level is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum, auto
from math import inf

from bot.core.ci.job_sets import is_same_runner
from bot.core.ci.results import Result
from bot.core.verdicts.measurements import Measurement, numbers_of
from bot.core.verdicts.rules import MEASURED, Verdict

# Trunk's level is the median of this many of its newest results.
LEVEL_RESULTS = 3
# One result alone may be a spike. It excuses only a value that is within this share of it.
SPIKE_MATCH = Decimal("0.05")


class Trunk(Enum):
    """How trunk's results for the same cell compare with a finding."""

    NOT_ASKED = auto()
    UNKNOWN = auto()
    DIFFERS = auto()
    SAME = auto()
    RECOVERED = auto()  # It had the same change before the commit that CI built on, and no longer after it.


@dataclass(frozen=True, slots=True)
class Point:
    """What one job set measured for a cell at one commit of trunk."""

    sha: str
    behind: int  # Commits before the base that CI built on. It is negative after that base.
    result: Result  # One of the set's shards.
    measurements: Sequence[Measurement]  # Newest first. Empty if trunk does not have the model.

    @property
    def lost_it(self) -> bool:
        return bool(self.measurements) and not any(each.has_value for each in self.measurements)


Series = Sequence[Point]  # Newest commit first.


@dataclass(frozen=True, slots=True)
class TrunkView:
    """Trunk, as seen from one measurement."""

    state: Trunk
    value: str | None = None  # What the report shows as trunk's.
    point: Point | None = None  # Trunk's nearest result that has the cell.
    furthest: Decimal | None = None  # For a measurement: trunk's level, or its nearest value if further out.
    next_matters: bool = False  # Trunk's next result, which is not there yet, could change `state`.


NOT_ASKED = TrunkView(Trunk.NOT_ASKED)


def view_of(ours: Measurement, series: Series) -> TrunkView:
    """Compares with the same job set on trunk. Another set that ran on a nearer commit can excuse too."""
    own = [point for point in series if _is_same_set(point.result, ours.result)]
    nearest = next((point.behind for point in own if point.behind >= 0), inf)
    others = [p for p in series if p.behind < nearest and not _is_same_set(p.result, ours.result)]
    views = [_view_of_one_set(ours, points) for points in (own, others) if points and points[-1].behind >= 0]
    return max(views, key=lambda view: view.state is Trunk.SAME, default=TrunkView(Trunk.UNKNOWN))


def _is_same_set(one: Result, other: Result) -> bool:
    is_alike = (one.job.workflow, one.feed.set_stem) == (other.job.workflow, other.feed.set_stem)
    return is_alike and is_same_runner(one.feed.runner, other.feed.runner)


def _view_of_one_set(ours: Measurement, points: Series) -> TrunkView:
    usable = [point for point in points if not (point.lost_it and ours.has_value)]
    before = [point for point in usable if point.behind >= 0]
    if not before:
        return TrunkView(Trunk.DIFFERS)
    point = before[0]
    nearest = [each for other in before if other.behind == point.behind for each in other.measurements]
    following = next((other for other in reversed(usable) if other.behind < 0), None)
    if ours.rule.is_measurement or not ours.has_value:
        nearest = _without_outvoted(ours, point.measurements, nearest)
    same = [each for each in nearest if is_same_change(ours, each)]
    view = TrunkView(Trunk.SAME if same else Trunk.DIFFERS, _shown(same or nearest), point)
    if numbers := _numbers_like(ours, nearest):
        recent = [each for other in [*filter(None, [following]), *before] for each in other.measurements]
        view = _by_level(ours, numbers, _numbers_like(ours, recent), view)
        if view.state is not Trunk.SAME and any(is_near(ours, each) for each in nearest):
            view = replace(view, next_matters=True)  # It may show that the nearest one was no spike.
    if view.state is Trunk.SAME and point.behind > 0:
        # The change may have been reverted between that commit and the base.
        if following and not any(is_near(ours, each) for each in following.measurements):
            has_recovered = not any(each.changed for each in following.measurements)
            state = Trunk.RECOVERED if has_recovered else Trunk.DIFFERS
            return TrunkView(state, _shown(following.measurements), point)
        view = replace(view, next_matters=True)
    return replace(view, next_matters=False) if following else view


def _without_outvoted(
    ours: Measurement, executions: Sequence[Measurement], nearest: list[Measurement]
) -> list[Measurement]:
    """Leaves out a spike or a lost row that most executions of trunk's commit do not have."""
    near = [each for each in executions if is_near(ours, each)]
    return [each for each in nearest if each not in near] if 2 * len(near) < len(executions) else nearest


def _by_level(
    ours: Measurement, nearest: Sequence[Decimal], recent: Sequence[Decimal], view: TrunkView
) -> TrunkView:
    """Compares a measurement with the median of trunk's newest results, so that one spike is no excuse."""
    rule, expected, value = ours.rule, ours.expected or "", ours.value or ""
    way = 1 if Decimal(value) > Decimal(expected) else -1
    newest = max(nearest, key=lambda number: way * number)
    recent = sorted(recent[:LEVEL_RESULTS], key=lambda number: way * number)
    level = recent[(len(recent) - 1) // 2]
    if way * newest < way * level and not rule.agree([f"{newest:f}", f"{level:f}"]):
        level = newest  # Trunk has come back.
    matching = [number for number in nearest if abs(number - Decimal(value)) <= SPIKE_MATCH * abs(number)]
    excusing = [n for n in (level, *matching) if rule.is_close_to_trunk(expected, f"{n:f}", value)]
    return TrunkView(
        Trunk.SAME if excusing else Trunk.DIFFERS,
        f"{(excusing or [level])[0]:f}",
        view.point,
        furthest=max(newest, level, key=lambda number: way * number),
    )


def _numbers_like(ours: Measurement, theirs: Sequence[Measurement]) -> list[Decimal]:
    """For a value with a tolerance: trunk's values that were held against the same expected one."""
    if not (ours.rule.tolerance and ours.verdict in MEASURED):
        return []
    return numbers_of([each for each in theirs if each.verdict in MEASURED and _expect_alike(ours, each)])


def is_near(ours: Measurement, theirs: Measurement) -> bool:
    """Whether it is the same change, or a measurement within the tolerance of ours."""
    agrees = _numbers_like(ours, [theirs]) and ours.rule.agree([ours.value or "", theirs.value or ""])
    return bool(agrees) or is_same_change(ours, theirs)


def _shown(measurements: Sequence[Measurement]) -> str | None:
    values = (row.value for each in reversed(measurements) for row in each.values if row.value)
    return " / ".join(dict.fromkeys(values)) or None


def is_same_change(ours: Measurement, theirs: Measurement) -> bool:
    """Whether another commit's measurement of this cell explains ours."""
    if not _expect_alike(ours, theirs):
        return False
    if _numbers_like(ours, [theirs]):
        return ours.rule.is_close_to_trunk(ours.expected or "", theirs.value or "", ours.value or "")
    if ours.verdict is not theirs.verdict:
        return False
    if ours.rows:
        return all(any(_is_same_value(row, other) for other in theirs.values) for row in ours.rows)
    if ours.rule.floor is not None and ours.has_value:
        # A floor has no tolerance, so the value is excused only if it is no worse than trunk's.
        return ours.rule.compare(theirs.value or "", ours.value or "") is Verdict.PASS
    return _is_same_value(ours, theirs)


def _is_same_value(one: Measurement, other: Measurement) -> bool:
    if one.has_value and other.has_value:
        return one.rule.agree([one.value or "", other.value or ""])
    return one.outcome == other.outcome


def _expect_alike(ours: Measurement, theirs: Measurement) -> bool:
    if ours.expected is None or theirs.expected is None:
        return ours.expected == theirs.expected and ours.unit == theirs.unit
    return ours.unit == theirs.unit and ours.rule.exact.agree([ours.expected, theirs.expected])
