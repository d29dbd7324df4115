"""How far measurements moved: each one, and a baseline's all together."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import expm1, inf, log
from statistics import fmean

from bot.core.tables.numbers import parse_number
from bot.core.verdicts.findings import Finding, worst_first
from bot.core.verdicts.rules import Verdict

_NOT_MEASURED = (Verdict.NO_RESULT, Verdict.SKIPPED)


def relative_change(finding: Finding) -> float | None:
    """A measurement's change as a share of its expected value: 0.1 is 10% higher."""
    if not finding.rule.is_measurement or finding.verdict in _NOT_MEASURED:
        return None
    before, now = parse_number(finding.expected or ""), parse_number(finding.actual or "")
    return float((now - before) / abs(before)) if before and now is not None else None


def _size_of_change(finding: Finding) -> float:
    """Half the throughput is as large a change as twice the time."""
    change = relative_change(finding) or 0
    return abs(log(1 + change)) if change > -1 else inf


def largest_first(findings: Iterable[Finding]) -> list[Finding]:
    """Sorts findings by verdict, worst first; then statuses, counts, and measurements by size of change."""
    rank = {verdict: place for place, verdict in enumerate(Verdict)}
    return sorted(
        findings,
        key=lambda f: (rank[f.verdict], f.rule.is_measurement, -_size_of_change(f), worst_first(f)),
    )


@dataclass(frozen=True)
class MeanChange:
    """The geometric mean of one metric's changes in one baseline."""

    example: Finding
    rows: int
    change: float  # Of the values if one direction is better for all; otherwise positive is worse.
    is_worse: bool


def mean_changes(findings: Iterable[Finding]) -> list[MeanChange]:
    """One mean for each baseline and measurement, largest first, over its rows with two positive values."""
    ratios: dict[tuple[str, str], list[tuple[Finding, float]]] = defaultdict(list)
    for finding in findings:
        change = relative_change(finding) if finding.rule.tolerance and finding.rule.has_direction else None
        if change is not None and change > -1 and (parse_number(finding.expected or "") or 0) > 0:
            ratios[finding.baseline, finding.metric].append((finding, log(1 + change)))
    means = []
    for rows in (rows for rows in ratios.values() if len(rows) > 1):
        worsening = fmean(-ratio if finding.rule.higher_is_better else ratio for finding, ratio in rows)
        falls_when_worse = all(finding.rule.higher_is_better for finding, _ in rows)
        change = expm1(-worsening if falls_when_worse else worsening)
        means.append(MeanChange(rows[0][0], len(rows), change, worsening > 0))
    return sorted(means, key=lambda mean: -abs(mean.change))
