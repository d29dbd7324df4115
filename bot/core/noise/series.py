"""A cell's values over several runs, and what is learnt from them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import ceil, exp, expm1, isnan, log

import pandas as pd

from bot.core.ci.results import Result
from bot.core.noise.learn import WINDOW, learn
from bot.core.tables.units import convert, in_base_unit
from bot.core.update.rewrite import SideCell
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.rules import MEASURED, Rule, Verdict
from bot.core.verdicts.unsure import pool_of

_WITH_VALUE = MEASURED | {Verdict.NEW}


@dataclass(frozen=True)
class Series:
    """The values of one cell under `tolerance: auto`, over several runs."""

    newest: Finding
    values: Sequence[float]  # Oldest first, in the newest one's unit. All are positive.


@dataclass(frozen=True)
class Learnt:
    """The value and tolerance that are learnt from one series."""

    value: float
    tolerance: float | None  # As `unsure.worsening` measures it. None with too few runs.
    before: float | None  # The value before a step that has lasted.
    is_pending: bool  # The newest runs differ greatly, but are too few to say whether that lasts.


def has_auto_value(finding: Finding) -> bool:
    """Whether this is a number that was measured for a cell under `tolerance: auto`."""
    return finding.rule.is_auto and finding.verdict in _WITH_VALUE


def series_of(findings: Sequence[Finding]) -> Series:
    """The series of one cell's findings, which come oldest first. Values of zero or less are left out."""
    unit = findings[-1].unit
    texts = (f.actual if f.unit == unit else convert(f.actual or "", f.unit, unit) for f in findings)
    numbers = (float(text) for text in texts if text)
    return Series(findings[-1], [number for number in numbers if number > 0])


def devices_of(results: Iterable[Result]) -> frozenset[str]:
    """The devices that these results name. It is empty without `hardware` in the config."""
    return frozenset(
        row.cells.get(hardware.casefold(), "")
        for result in results
        if (hardware := result.feed.benchmark.hardware)
        for row in result.actual.rows
    )


def learn_each(series: Sequence[Series]) -> list[Learnt]:
    """Learns from each of one baseline's series, in their order. Every series must have a value."""
    pools: dict[Hashable, list[int]] = defaultdict(list)
    for place, each in enumerate(series):
        pools[pool_of(each.newest)].append(place)
    found: dict[int, Learnt] = {}
    for places in pools.values():
        found.update(zip(places, _learn_pool([series[place] for place in places]), strict=True))
    return [found[place] for place in range(len(series))]


def _learn_pool(series: Sequence[Series]) -> Iterable[Learnt]:
    signs = [-1 if each.newest.rule.higher_is_better else 1 for each in series]
    scales = [in_base_unit(1, each.newest.unit)[1] for each in series]
    runs = pd.DataFrame(
        {run: sign * log(value * scale) for run, value in enumerate(each.values[-WINDOW:])}
        for each, sign, scale in zip(series, signs, scales, strict=True)
    )
    learnt = learn(runs, [each.newest.group for each in series], [sign > 0 for sign in signs])
    for row, sign, scale in zip(learnt.itertuples(index=False, name=None), signs, scales, strict=True):
        level, tolerance, before, is_pending = row
        yield Learnt(
            value=exp(sign * level) / scale,
            tolerance=None if isnan(tolerance) else tolerance,
            before=None if isnan(before) else exp(sign * before) / scale,
            is_pending=is_pending,
        )


def with_value(finding: Finding, value: float) -> Finding:
    """The finding as if this value had been measured."""
    text = f"{value:.12g}"
    return replace(finding, actual=text, readings=(replace(finding.readings[0], value=text),))


def tolerance_text(rule: Rule, tolerance: float) -> str:
    """A learnt tolerance as the baseline holds it: a share of the value, rounded up to a whole percent."""
    share = -expm1(-tolerance) if rule.higher_is_better else expm1(tolerance)
    return f"{ceil(round(share * 100, 6))}%"


def tolerance_cell(finding: Finding, text: str) -> SideCell:
    """The cell beside the finding's value that holds its tolerance."""
    metric = next(m for m in finding.readings[0].result.feed.metrics if m.column == finding.metric)
    return SideCell(finding, metric.settings.tolerance_title(metric.title) or "", text)
