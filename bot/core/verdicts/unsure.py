"""Turns a baseline's failures into UNSURE where noise could explain them, under `tolerance: auto`."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from math import inf, log

from bot.core.tables.units import in_base_unit
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.noise import Doubt, Sample, doubts
from bot.core.verdicts.rules import MEASURED, OUTSIDE, Rule, Verdict


def with_unsure(findings: Sequence[Finding]) -> list[Finding]:
    """One baseline's findings in order, with FAIL changed to UNSURE where noise could explain it.

    Only a value that was measured once can be UNSURE. After that its repeats decide.
    """
    pools: dict[Hashable, list[int]] = defaultdict(list)
    if any(finding.rule.is_auto and finding.verdict is Verdict.FAIL for finding in findings):
        for place, finding in enumerate(findings):
            if finding.rule.is_auto and finding.verdict in MEASURED and float(finding.expected or 0) > 0:
                pools[pool_of(finding)].append(place)
    judged = list(findings)
    for places in pools.values():
        members = [findings[place] for place in places]
        samples = list(map(_sample, members))
        explained = doubts(samples)
        for index, (finding, sample) in enumerate(zip(members, samples, strict=True)):
            doubt = explained.get(index) if sample.is_out else Doubt.NEAR_TRUNK
            if (
                doubt
                and finding.verdict is Verdict.FAIL
                and not finding.on_trunk
                and len(finding.deviating) < 2
            ):
                judged[places[index]] = replace(finding, verdict=Verdict.UNSURE, doubt=doubt)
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


def _sample(finding: Finding) -> Sample:
    rule, expected, actual = finding.rule, float(finding.expected or 0), finding.actual or "0"
    change, is_out = worsening(rule, expected, float(actual)), finding.verdict in OUTSIDE
    if finding.on_trunk:
        # Rows that trunk has slowed must not make noise in the rest of their group look like a change.
        change, is_out = 0, False
    elif is_out and (start := finding.start) > 0:
        change = worsening(rule, float(start), float(actual))
        is_out = rule.compare(f"{start:f}", actual) is Verdict.FAIL
    job = finding.job
    return Sample(
        change=change,
        tolerance=tolerance_of(rule) if rule.is_learnt else None,
        is_out=is_out,
        group=finding.group,
        host=(job.workflow, job.name),
        time=None if rule.higher_is_better else log(in_base_unit(expected, finding.unit)[1]),
    )
