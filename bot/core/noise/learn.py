"""Splits series of numbers where they step to a new level, and learns the noise around those levels.

All of a baseline's series are one table, with a line for each number. More is worse, and ratios come as
logarithms.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from math import isnan, log, sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd

from bot.core.verdicts.noise import MIN_TOLERANCE

# How many of the newest runs count, and how many a row needs for a tolerance.
WINDOW = 20
ENOUGH_RUNS = 5
# A tolerance is the largest of MIN_TOLERANCE, this many robust standard deviations, and this margin times
# this quantile of the deviations. No single run can widen it.
DEVIATIONS = 4
MARGIN, QUANTILE = 1.5, 0.9
# The widest tolerance, so that a row five times as bad always fails on a sound host.
WIDEST = log(4)
# A gain must stand this many times as far out of the noise as a loss: a few lucky runs are no new level.
CLEAR_GAIN = 2

_MAD_TO_SIGMA = 1.4826


class Fit(NamedTuple):
    starts: list[int]  # Where each level after the first begins.
    noise: float | None  # The tolerance that the noise needs. None with too few runs.
    runs: int  # How many runs that rests on.
    pending: int  # How many of the newest are far from the last level, but too few to be a step.


def learn(series: Sequence[Sequence[float]], widths: Sequence[float | None], agree: int) -> list[Fit]:
    """Fits each series. A step is a move by more than its width that `agree` runs in a row show.

    A width of None is learnt from the changes between neighbouring runs, which a step hardly affects.
    """
    if not series:
        return []
    row = np.repeat(range(len(series)), [len(each) for each in series])
    table = pd.DataFrame({"row": row, "value": list(chain(*series))})
    rows = table.groupby("row")
    table["place"], table["age"] = rows.cumcount(), rows.cumcount(ascending=False)
    table["jump"] = rows["value"].diff()
    spread = table["jump"].abs().groupby(row).median().fillna(0) * _MAD_TO_SIGMA / sqrt(2)
    given = np.array(widths, dtype=float)
    for column, deviations in (("width", DEVIATIONS), ("gain", CLEAR_GAIN * DEVIATIONS)):
        table[column] = np.where(np.isnan(given), _bounded(deviations * spread), given)[row]
    table["start"] = _steps(table, agree)

    recent = table[table["age"] < WINDOW]
    levels = ((table["place"] == 0) | table["start"]).cumsum()[recent.index]
    deviation = (recent["value"] - recent["value"].groupby(levels).transform("median")).abs()
    is_far = (deviation > recent["width"]) & (recent["age"] < agree - 1)
    is_pending = is_far[::-1].groupby(recent["row"]).cummin()[::-1]
    noise = _noise(deviation[~is_pending], recent["row"][~is_pending])
    runs, pending = recent.groupby("row").size(), is_pending.groupby(recent["row"]).sum()

    starts: list[list[int]] = [[] for _ in series]
    for number, place in table.loc[table["start"], ["row", "place"]].to_numpy().tolist():
        starts[number].append(place)
    noise = noise.reindex(runs.index).where(runs >= ENOUGH_RUNS)
    columns = zip(starts, noise.tolist(), runs.tolist(), pending.tolist(), strict=True)
    return [Fit(own, None if isnan(size) else size, count, left) for own, size, count, left in columns]


def _steps(table: pd.DataFrame, agree: int) -> "pd.Series[bool]":
    """Marks the first run of each new level."""
    rows = table.groupby("row")["value"]

    def shifted(offsets: Iterable[int]) -> pd.DataFrame:
        return pd.concat([rows.shift(offset) for offset in offsets], axis=1)

    # Most runs are close to the one before, and no level can start there.
    moves = table[table["jump"].abs() > table["width"] / 4]
    if moves.empty:
        return pd.Series(False, table.index)
    # Fewer than `agree` spikes cannot move the median of the runs before.
    # Across columns, numpy's median is many times as fast as that of pandas.
    before = np.nanmedian(shifted(range(1, 2 * agree)).loc[moves.index], axis=1)
    after = shifted(range(0, -agree, -1)).loc[moves.index].sub(before, axis=0)
    size = pd.Series(np.median(after, axis=1), moves.index)
    moves = moves[(size.abs() > moves["width"]) & (after.div(size, axis=0).min(axis=1) > 0.5)]
    # The runs next to a step look like the same step. It is where the value jumped most.
    level = (before + size)[moves.index]
    is_another = (moves.index.to_series().diff() >= agree) | (level.diff().abs() > moves["width"])
    toward = moves["jump"] * np.sign(size[moves.index])
    is_start = pd.Series(table.index.isin(toward.groupby([moves["row"], is_another.cumsum()]).idxmax()))
    return _clear_steps(table, is_start)


def _clear_steps(table: pd.DataFrame, is_start: "pd.Series[bool]") -> "pd.Series[bool]":
    """Joins levels that are too close, the closest first: two small gains can make one clear gain."""
    while True:
        move = table["value"].groupby(((table["place"] == 0) | is_start).cumsum()).transform("median").diff()
        margin = (move - table["width"]).clip(lower=-move - table["gain"])[is_start]
        if not (margin <= 0).any():
            return is_start
        is_start[margin[margin <= 0].groupby(table["row"]).idxmin().to_numpy()] = False


def _noise(deviation: "pd.Series[float]", row: "pd.Series[int]") -> "pd.Series[float]":
    rows = deviation.groupby(row)
    second_largest = deviation.where(rows.rank(method="first", ascending=False) > 1).groupby(row).max()
    tail = rows.quantile(QUANTILE).clip(upper=second_largest)
    return _bounded((DEVIATIONS * _MAD_TO_SIGMA * rows.median()).clip(lower=MARGIN * tail))


def _bounded(tolerance: "pd.Series[float]") -> "pd.Series[float]":
    return tolerance.clip(MIN_TOLERANCE, WIDEST)
