"""Tolerance columns that look like percentages and are read as fractions, so that nearly anything passes."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from bot.core.config.feeds import Feed
from bot.core.tables.numbers import parse_number
from bot.core.verdicts.baselines import Baseline
from bot.core.verdicts.judge_commit import Judgement, by_baseline


@dataclass(frozen=True)
class WideTolerances:
    """The rows of one column whose fraction is 1 or more."""

    baseline: str
    column: str
    rows: int
    example: str


def wide_tolerances(baseline: Baseline, feeds: Iterable[Feed]) -> list[WideTolerances]:
    """One baseline's tolerance columns with a fraction of 1 or more. An explicit `150%` is accepted."""
    settings = (metric.settings for feed in feeds for metric in feed.metrics)
    columns = [each.tolerance_column for each in settings if each.tolerance_as == "fraction"]
    found = []
    for column in dict.fromkeys(filter(None, columns)):
        cells = (row.get(column.casefold(), "") for row in baseline.rows.values())
        if wide := [cell for cell in cells if abs(parse_number(cell) or Decimal(0)) >= 1]:
            found.append(WideTolerances(baseline.path, column, len(wide), wide[0]))
    return found


def all_wide_tolerances(judgement: Judgement) -> list[WideTolerances]:
    """The `wide_tolerances` of every baseline that was judged."""
    results = by_baseline(judgement.results)
    return [
        found
        for path, baseline in judgement.baselines.items()
        for found in wide_tolerances(baseline, (result.feed for result in results[path]))
    ]
