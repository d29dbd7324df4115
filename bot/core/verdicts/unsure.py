"""Turns a baseline's failures into UNSURE where noise could explain them, under `tolerance: auto`."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from math import inf, log

from bot.core.tables.units import in_base_unit
from bot.core.verdicts.baselines import Cell
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.noise import Doubt, Sample, doubts
from bot.core.verdicts.rules import MEASURED, OUTSIDE, Rule, Verdict


def with_repeats(findings: Sequence[Finding], earlier: Sequence[Finding]) -> list[Finding]:
    """Marks the values that were outside their tolerance in the job's earlier execution too."""
    before = {finding.cell for finding in earlier if finding.rule.is_auto and finding.verdict in OUTSIDE}
    return [
        replace(finding, repeated=True) if finding.verdict in OUTSIDE and finding.cell in before else finding
        for finding in findings
    ]


def with_unsure(findings: Sequence[Finding], trunk: Mapping[Cell, str] | None = None) -> list[Finding]:
    """One baseline's findings in order, with FAIL changed to UNSURE where noise could explain it.

    `trunk` has trunk's values for the cells that are outside their tolerance there too.
    """
    trunk = trunk or {}
    pools: dict[Hashable, list[int]] = defaultdict(list)
    if any(finding.rule.is_auto and finding.verdict is Verdict.FAIL for finding in findings):
        for place, finding in enumerate(findings):
            if finding.rule.is_auto and finding.verdict in MEASURED and float(finding.expected or 0) > 0:
                pools[pool_of(finding)].append(place)
    judged = list(findings)
    for places in pools.values():
        members = [findings[place] for place in places]
        samples = [_sample(each, trunk.get((each.key, each.metric))) for each in members]
        explained = doubts(samples)
        for index, (finding, sample) in enumerate(zip(members, samples, strict=True)):
            if finding.verdict is not Verdict.FAIL or finding.on_trunk:
                continue
            if not sample.is_out:
                judged[places[index]] = replace(finding, verdict=Verdict.UNSURE, doubt=Doubt.NEAR_TRUNK)
            elif index in explained and not finding.repeated:
                judged[places[index]] = replace(finding, verdict=Verdict.UNSURE, doubt=explained[index])
    return judged


def pool_of(finding: Finding) -> Hashable:
    """A key that is equal for rows whose noise is judged together. Times and memory sizes stay apart."""
    kind, _ = in_base_unit(1, finding.unit)
    return finding.metric, kind, finding.unstable


def worsening(rule: Rule, before: float, now: float) -> float:
    """How much worse a value is than a positive one, as the logarithm of their ratio."""
    change = log(now / before) if now > 0 else -inf
    return -change if rule.higher_is_better else change


def tolerance_of(rule: Rule) -> float:
    """The largest `worsening` that passes."""
    share = float(rule.slack("1"))
    return worsening(rule, 1, 1 - share if rule.higher_is_better else 1 + share)


def _sample(finding: Finding, on_trunk: str | None) -> Sample:
    rule, expected = finding.rule, float(finding.expected or 0)
    change = worsening(rule, expected, float(finding.actual or 0))
    is_out = finding.verdict in OUTSIDE
    if finding.on_trunk:
        change, is_out = 0, False
    elif is_out and on_trunk and float(on_trunk) > 0:
        change = worsening(rule, float(on_trunk), float(finding.actual or 0))
        is_out = rule.compare(on_trunk, finding.actual or "") is Verdict.FAIL
    job = finding.readings[0].result.job
    return Sample(
        change=change,
        tolerance=tolerance_of(rule) if rule.is_learnt else None,
        is_out=is_out,
        group=finding.group,
        host=(job.workflow, job.name),
        time=None if rule.higher_is_better else log(in_base_unit(expected, finding.unit)[1]),
    )
