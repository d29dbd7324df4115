"""The one detector: it finds the steps, the flakes and the drift in a cell's series.

Each run gets a label. For a status or a count that is its value. For a measurement it is the verdict on the
level that the run belongs to, so that noise does not change it. `trend` then reads the labels.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from math import log
from statistics import median
from typing import NamedTuple

from bot.core.noise.learn import WINDOW, Fit, learn
from bot.core.noise.series import AS_EXPECTED, Observation, Series
from bot.core.noise.trend import BLIP_RUNS, Trend, newest_streak, start_of_flapping, streaks_of, trend_of
from bot.core.verdicts.noise import NOT_LEARNT
from bot.core.verdicts.rules import FIRST_TOLERANCE, Rule, Verdict
from bot.core.verdicts.unsure import tolerance_of, worsening

# A level has drifted if this many newest runs use the first share of their tolerance.
# A tolerance that is as narrow as the least learnt one must be used up to the second.
DRIFT_RUNS = 5
DRIFT_SHARE, NARROW_DRIFT_SHARE = 0.45, 0.8
# A level is worth writing anew once it has moved by this share of its tolerance.
MOVED_SHARE = 0.25
# The least tolerance of a row that is judged alone. On real histories a lone row is often 5 to 10% off
# in three runs together, and only the other rows of a `group` can tell that from a slowdown.
LEAST_WITHOUT_GROUP = log(1.10)
_NEAR_ZERO = 1e-300  # Zero has no logarithm, but it is the worst throughput.


class Spike(NamedTuple):
    """The label of a measurement that is outside its tolerance, and far from the runs around it."""

    verdict: Hashable


class Step(NamedTuple):
    """A move to a value that then lasted."""

    before: int  # The places of the runs on its two sides.
    at: int
    old: str | None  # The levels. None for a row that was absent.
    new: str | None


@dataclass
class Segments:
    """What one series shows. Each part is worked out when it is first asked for."""

    series: Series
    agree: int
    fit: Fit  # Empty, unless the cell has a tolerance.
    scaled: dict[int, float]  # Its numbers by place, as `_scaled` gives them.
    width: float  # Its tolerance on that scale. Under `auto`, the learnt one until the baseline has one.

    @property
    def rule(self) -> Rule:
        return self.series.newest.rule

    @cached_property
    def levels(self) -> list[list[int]]:
        """For each level of a measurement, the places of its runs."""
        places = list(self.scaled)
        return [places[start:end] for start, end in pairwise([0, *self.fit.starts, len(places)]) if places]

    @cached_property
    def labels(self) -> list[Hashable]:
        """One for each observation. Runs that show the same thing have equal labels."""
        labels: list[Hashable] = [
            None if place in self.scaled else seen.value
            for place, seen in enumerate(self.series.observations)
        ]
        for places in self.levels:
            counted = places[-self._majority :] if places is self.levels[-1] else places
            level, verdict = median(self.scaled[place] for place in counted), self._verdict(counted)
            for place in places:
                is_close = abs(self.scaled[place] - level) <= self.width
                own = verdict if is_close else self._verdict([place])
                # A fixed tolerance says how close runs must be. Under `auto` the same side is enough.
                fits = own == verdict and (is_close or self.rule.is_auto)
                labels[place] = own if fits or own == AS_EXPECTED else Spike(own)
        return labels

    @cached_property
    def steps(self) -> list[Step]:
        """All of them, oldest first."""
        seen, level, most = self.series.observations, self.series.level, self._majority
        if self.levels:
            pairs = pairwise(self.levels)
            return [Step(old[-1], new[0], level(old[-most:]), level(new[:most])) for old, new in pairs]
        lasting = [each for each in streaks_of(self.labels) if each.runs >= self.agree or not each.start]
        starts = [new.start for old, new in pairwise(lasting) if old.value != new.value]
        return [Step(at - 1, at, seen[at - 1].actual, seen[at].actual) for at in starts]

    @cached_property
    def flakes(self) -> Sequence[Observation]:
        """The runs that differ from the baseline in a way that came and went by chance.

        Either the cell keeps going back and forth, or another run of the same commit differs.
        """
        seen, labels = self.series.observations, self.labels
        # The newest value may be a change that lasts, so only the streaks before it count.
        ended = [each for each in streaks_of(labels)[:-1] if each.value != AS_EXPECTED]
        if ended and trend_of(labels, self.agree) is Trend.FLAPPING:
            first = start_of_flapping(labels)
            return [seen[place] for each in ended if each.start >= first for place in each.places]
        by_commit = defaultdict(set)
        for each, label in zip(seen, labels, strict=True) if ended else ():
            by_commit[each.run.sha].add(label)
        blips = (seen[place] for each in ended if each.runs <= BLIP_RUNS for place in each.places)
        return [each for each in blips if len(by_commit[each.run.sha]) > 1]

    @cached_property
    def strays(self) -> int:
        """For a cell with flakes: in how many runs it differed for too short a time to count as changed.

        `flakes` go by today's baseline, so over a long history they include whole earlier levels.
        """
        ended = streaks_of(self.labels)[:-1] if self.flakes else []
        return sum(each.runs for each in ended if each.runs < self.agree and each.value != AS_EXPECTED)

    @cached_property
    def drift(self) -> str | None:
        """The level of a measurement that is within its tolerance, but has used up much of it."""
        rule, expected = self.rule, self.series.newest.expected
        if len(self.scaled) < DRIFT_RUNS or expected is None or (rule.is_auto and not rule.is_learnt):
            return None
        slack, least = float(rule.slack(expected)), float(FIRST_TOLERANCE.around(Decimal(expected)))
        limit = max(DRIFT_SHARE * slack, NARROW_DRIFT_SHARE * min(slack, least))
        sign, places = -1 if rule.higher_is_better else 1, list(self.scaled)
        used = [sign * (float(text) - float(expected)) for text in self.series.numbers.values()]
        streak = newest_streak([each > limit / 2 for each in used])
        if streak < DRIFT_RUNS or not limit < median(used[-DRIFT_RUNS:]) <= slack:
            return None
        return self.steady_level(places[-streak:], DRIFT_RUNS)

    @property
    def level(self) -> str:
        """The best estimate of a measurement's present level, without the runs that are pending."""
        places = self.levels[-1][-WINDOW:]
        return self.series.level(places[: -self.fit.pending or None] or places)

    def steady_level(self, places: Sequence[int], count: int) -> str:
        """The level of these runs. It prefers the first `count`, to stay the same from night to night."""
        first, now = places[:count], places[-max(count, self._majority) :]
        moved = median(self.scaled[place] for place in first) - median(self.scaled[place] for place in now)
        allowed = self.width * (MOVED_SHARE if self.rule.is_auto else 1)
        is_same = abs(moved) <= allowed and self._verdict(first) == self._verdict(now)
        return self.series.level(first if is_same else now)

    @property
    def _majority(self) -> int:
        """The median of this many runs moves only if `agree` of them do."""
        return 2 * self.agree - 1

    def _verdict(self, places: Sequence[int]) -> Hashable:
        rule, expected = self.rule, self.series.newest.expected
        if expected is None:
            return Verdict.NEW
        level = self.series.level(places)
        is_unlearnt = rule.is_auto and not rule.is_learnt and float(expected) > 0
        if is_unlearnt and abs(worsening(rule, float(expected), float(level))) <= self.width:
            return AS_EXPECTED
        verdict = rule.compare(expected, level)
        return AS_EXPECTED if verdict is Verdict.PASS else verdict


def segments(every: Sequence[Series], agree: int) -> list[Segments]:
    """Examines these series together, which is much quicker. A value has lasted after `agree` runs."""
    scales = [_scaled(series) for series in every]
    numeric = [(s, numbers, width) for s, (numbers, width) in zip(every, scales, strict=True) if numbers]
    widths = [None if series.newest.rule.is_auto else width for series, _, width in numeric]
    fits = iter(learn([list(numbers.values()) for _, numbers, _ in numeric], widths, agree))
    found = []
    for series, (numbers, width) in zip(every, scales, strict=True):
        fit, rule = next(fits) if numbers else Fit([], None, 0, 0), series.newest.rule
        if fit.noise and rule.is_auto and not series.newest.feed.benchmark.group:
            fit = fit._replace(noise=max(fit.noise, LEAST_WITHOUT_GROUP))
        width = (fit.noise or NOT_LEARNT) if rule.is_auto and not rule.is_learnt else width
        found.append(Segments(series, agree, fit, numbers, width))
    return found


def _scaled(series: Series) -> tuple[dict[int, float], float]:
    """The numbers, signed so that more is worse, and their tolerance. A share is taken as a logarithm."""
    rule, numbers = series.newest.rule, {place: float(text) for place, text in series.numbers.items()}
    sign = -1 if rule.higher_is_better else 1
    if not (numbers and rule.tolerance):
        return {}, 0
    if rule.is_auto or (not rule.tolerance.amount and min(numbers.values()) > 0):
        return {place: sign * log(max(n, _NEAR_ZERO)) for place, n in numbers.items()}, tolerance_of(rule)
    width = float(rule.slack(series.level(list(numbers)[-DRIFT_RUNS:])))
    return {place: sign * number for place, number in numbers.items()}, width
