"""Learns each row's value and tolerance from a series of runs. `_tolerance` has the formula.

It works on logarithms that are signed so that more is worse, as `verdicts.noise` does.
"""

from collections.abc import Hashable, Sequence
from math import log

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bot.core.verdicts.noise import ALONE, MIN_TOLERANCE, Doubt, Sample, doubts

# How many of the newest runs count, and how many a row needs for a tolerance.
WINDOW = 20
ENOUGH_RUNS = 5
# A new level has lasted once this many runs show it.
LASTING_RUNS = 3
# After this many runs at a new level, it counts as a step even if the old level has only one or two runs.
SETTLED_RUNS = 8

# The tolerance is the largest of MIN_TOLERANCE, this many robust standard deviations, and the largest
# deviation times this margin.
DEVIATIONS = 5
MARGIN = 2
# The widest tolerance, so that a row five times as bad always fails on a sound host.
WIDEST = log(4)
# A gain is a step only if it is this many tolerances wide: a few lucky runs must not set the baseline.
CLEAR_GAIN = 2

_MAD_TO_SIGMA = 1.4826

Values = NDArray[np.float64]


def learn(runs: pd.DataFrame, groups: Sequence[Hashable], is_time: Sequence[bool]) -> pd.DataFrame:
    """Each row's level and tolerance. `runs` has a column for each run, oldest first, and NaN for no value.

    The result has the columns `level`; `tolerance`, which is NaN with too few runs; `before`, the level
    before a lasting step, or NaN; and `is_pending`, for a large move in the newest runs that is left out.
    """
    values = _packed(runs.to_numpy(dtype=float))[:, -WINDOW:]
    pending = _pending(values, groups, is_time)
    learnt = _fit(_packed(np.where(pending, np.nan, values)))
    learnt.loc[np.count_nonzero(~np.isnan(values), axis=1) < ENOUGH_RUNS, "tolerance"] = np.nan
    learnt["is_pending"] = np.asarray(pending.any(axis=1))
    return learnt.set_axis(runs.index)


def _packed(values: Values) -> Values:
    """Moves each row's values to the right, so that the last column holds every row's newest."""
    order = np.argsort(~np.isnan(values), axis=1, kind="stable")
    return np.take_along_axis(values, order, axis=1)


def _pending(values: Values, groups: Sequence[Hashable], is_time: Sequence[bool]) -> NDArray[np.bool_]:
    """Marks large changes in the newest runs that are too recent to call either noise or a lasting step."""
    pending = np.zeros(values.shape, dtype=bool)
    recent = LASTING_RUNS - 1
    if values.shape[1] < recent + LASTING_RUNS:
        return pending
    earlier = _fit(values[:, :-recent])
    level, tolerance = earlier["level"].to_numpy(), earlier["tolerance"].to_numpy()
    known = np.count_nonzero(~np.isnan(values[:, :-recent]), axis=1) >= LASTING_RUNS
    changes = values[:, -recent:] - level[:, None]
    far = known & (np.abs(changes[:, -1]) > tolerance + ALONE)
    if not far.any():
        return pending
    rows = np.flatnonzero(known)
    samples = [
        Sample(change, band, change > band, groups[row], time=level[row] if is_time[row] else None)
        for row, change, band in zip(
            rows.tolist(), changes[rows, -1].tolist(), tolerance[rows].tolist(), strict=True
        )
    ]
    # A slow host is the noise that the tolerance must cover, so its values are kept.
    far[[rows[index] for index, doubt in doubts(samples).items() if doubt is Doubt.SLOW_HOST]] = False
    is_out = changes * np.sign(changes[:, -1:]) > tolerance[:, None]
    # If the run before these was outside the tolerance too, the change has lasted and is a step.
    has_lasted = is_out.all(axis=1) & (np.abs(values[:, -LASTING_RUNS] - level) > tolerance)
    pending[:, -recent:] = is_out & (far & ~has_lasted)[:, None]
    return pending


def _fit(values: Values) -> pd.DataFrame:
    """One level for each row, or two if a step explains it better. A step adds nothing to the noise."""
    level = _median(values)
    tolerance = _tolerance(values - level[:, None])
    before = np.full(len(values), np.nan)
    least_error = np.full(len(values), np.inf)
    runs = values.shape[1]
    for start in range(1, runs - LASTING_RUNS + 1):
        old, new = _median(values[:, :start]), _median(values[:, start:])
        residuals = np.hstack([values[:, :start] - old[:, None], values[:, start:] - new[:, None]])
        error, around = np.nansum(np.abs(residuals), axis=1), _tolerance(residuals)
        is_long = np.count_nonzero(~np.isnan(values[:, :start]), axis=1) >= LASTING_RUNS
        is_wide = (new - old > around) | (old - new > CLEAR_GAIN * around)
        is_step = is_wide & (is_long | (runs - start >= SETTLED_RUNS)) & (error < least_error)
        least_error = np.fmin(least_error, error)
        level, tolerance, before = np.where(is_step, [new, around, old], [level, tolerance, before])
    return pd.DataFrame({"level": level, "tolerance": tolerance, "before": before})


def _tolerance(residuals: Values) -> Values:
    """Each row's tolerance from its deviations: wide enough for their spread and for the largest one."""
    sizes = np.abs(residuals)
    is_wild = sizes > WIDEST
    # No tolerance could cover one wild run, such as a bug that was reverted at once.
    tame = np.where(is_wild & (is_wild.sum(axis=1, keepdims=True) == 1), np.nan, sizes)
    widest = np.fmax(DEVIATIONS * _MAD_TO_SIGMA * _median(sizes), MARGIN * np.fmax.reduce(tame, axis=1))
    return np.asarray(np.clip(widest, MIN_TOLERANCE, WIDEST))


def _median(values: Values) -> Values:
    """Of each row, without its NaNs. For short rows this is many times as fast as `nanmedian`."""
    ordered, counts = np.sort(values, axis=1), np.count_nonzero(~np.isnan(values), axis=1)
    rows = np.arange(len(values))
    return np.asarray((ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2)
