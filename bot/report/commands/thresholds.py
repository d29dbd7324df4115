"""For `explain`: the rule that applied to a cell, where it is set, and the bound that made a value UNSURE."""

from math import exp

from bot.core.tables.numbers import plain
from bot.core.verdicts import noise
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.noise import Doubt
from bot.core.verdicts.rules import Rule, overrides_for, rule_for
from bot.report.findings.rows import quantity
from bot.report.history.tracks import limits
from bot.report.text import markdown as md

_DOUBTS = {
    Doubt.ALONE: (
        f"It is at most {exp(noise.ALONE) - 1:.0%} beyond its tolerance, and few rows of its group moved."
    ),
    Doubt.SLOW_HOST: (
        f"Rows of at least {noise.SLOW_HOST_GROUPS} groups are slower together, as they are on a slow host."
    ),
    Doubt.NOT_LEARNT: (
        f"Until then, it fails at once only if it is {exp(noise.NOT_LEARNT):.0f} times as bad."
    ),
    Doubt.NEAR_TRUNK: "Trunk is outside too, and this value is within the tolerance of trunk's.",
}


def rule_text(finding: Finding) -> str:
    """Whole sentences."""
    doubt = _DOUBTS[finding.doubt] if finding.doubt else ""
    return " ".join(filter(None, [f"The rule: {_rule(finding.rule)}.", _threshold(finding), doubt]))


def _rule(rule: Rule) -> str:
    if rule.is_status:
        return f"a status must stay as it is, and {md.codes(rule.good)} is good"
    if rule.floor is not None:
        return f"it must be at least {plain(rule.floor)}"
    margin = f"stay within {rule.tolerance}" if rule.tolerance else "stay exactly as it is"
    if rule.better_tolerance:
        margin = f"be at most {rule.tolerance} worse or {rule.better_tolerance} better"
    if not rule.has_direction:
        return f"it must {margin}, since the config does not say which way is better"
    better = f"{'higher' if rule.higher_is_better else 'lower'} is better"
    return f"it must {margin}, and {better}" + ("" if rule.ratchet else " and always passes")


def _threshold(finding: Finding) -> str:
    edges = limits(finding)
    if edges is None:
        return ""
    if finding.rule.floor is not None:
        return f"That floor is {_source(finding)}."
    low, high = (None if edge is None else quantity(finding, f"{edge:f}") for edge in edges)
    passing = f"{low} to {high}" if low and high else f"at least {low}" if low else f"at most {high}"
    return f"So {passing} passes. That tolerance is {_source(finding)}."


def _source(finding: Finding) -> str:
    """Where the tolerance or the floor is set."""
    rule, feed = finding.rule, finding.feed
    metric = next(each for each in feed.metrics if each.column == finding.metric)
    if rule.is_auto and not rule.is_learnt:
        return "the first one under `tolerance: auto`, until the row's own is learnt"
    if rule.is_learnt or rule.tolerance != rule_for(feed, metric, finding.key, None).tolerance:
        column = md.code(metric.settings.tolerance_title(metric.title) or "")
        return f"the row's own, in the column {column} of {md.code(finding.baseline)}"
    setting = [o for o in overrides_for(feed, metric, finding.key) if o.tolerance or o.floor is not None]
    if setting:
        return f"set by the metric's override number {metric.settings.overrides.index(setting[-1]) + 1}"
    return "the metric's, in the config"
