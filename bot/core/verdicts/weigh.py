"""Weighs all measurements of one cell, and gives its finding. Every way in to the bot judges through here.

1. A changed value that trunk or a flaky list explains is excused. The others are this commit's own.
2. An own change stands, unless another execution has a good value and too few agree on the change.
3. Job sets that feed one baseline are weighed apart, and then compared.

On a pull request a changed cell is weighed twice: alone, and again once `review.on_trunk` has added trunk's
results. Whether a failure that was measured once may be noise depends on the other rows: see
`unsure`.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import filterfalse

from bot.core.verdicts.evidence import AGREEING, AGREEING_IN_NOISE, Evidence
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.flakiness import is_listed, lists_only_values
from bot.core.verdicts.measurements import Measurement, agree, at_median
from bot.core.verdicts.rules import QUIET, Verdict
from bot.core.verdicts.trunk import NOT_ASKED, Trunk, TrunkView, view_of

_SEVERITY = list(Verdict)


def weigh(evidence: Evidence) -> list[Finding]:
    """The cell's findings, usually one. A lost row, and an unstable job's result, are shown apart."""
    first = evidence.here[0]
    if len(evidence.here) == 1 and not first.changed:
        return [_finding(evidence, first, [first], flaky=is_listed(evidence, first))]
    if len(evidence.here) == 1 and first.verdict is Verdict.NEW and evidence.trunk is None:
        return [_finding(evidence, first, [first])]  # As for every cell that `calibrate` reads.
    sets = [
        _weigh_set(evidence, each)
        for each in _grouped(evidence.here, lambda m: (m.result.set_id, m.result.feed.unstable))
    ]
    findings = []
    for unstable in (False, True):
        group = [finding for finding in sets if finding.unstable == unstable]
        lost = [finding for finding in group if finding.verdict is Verdict.NO_RESULT]
        measured = [
            finding for finding in group if finding.verdict not in (Verdict.NO_RESULT, Verdict.SKIPPED)
        ]
        shown = [_across_sets(each) for each in (lost, measured) if each]
        findings += [finding for finding in shown if finding.changed] or shown or group[:1]
    return findings


def _weigh_set(evidence: Evidence, measurements: Sequence[Measurement]) -> Finding:
    """The finding of one job set, from its executions."""
    measurements = _still_counting(measurements)
    quiet = [each for each in measurements if not each.changed]
    good = [each for each in quiet if each.has_value]
    changed = [each for each in measurements if each.changed]
    if not changed:
        passing = good or quiet
        return _finding(evidence, at_median(passing), passing, flaky=is_listed(evidence, quiet[0]))

    listed = [each for each in changed if is_listed(evidence, each)]
    in_doubt = len(listed) == len(measurements) and _is_listed_but_new(evidence, listed)
    if in_doubt and len(listed) >= AGREEING_IN_NOISE:
        listed = []  # A flake would have shown the expected value by now.
    views = {each: _view(evidence, each) for each in changed}
    on_trunk = [each for each in changed if views[each].state is Trunk.SAME]
    own = [each for each in changed if each not in listed and each not in on_trunk]
    if not all(map(_is_plain_gain, own)):
        # A gain that does not block must not hide a change that does. It counts as a good value.
        good, own = [*good, *filter(_is_plain_gain, own)], list(filterfalse(_is_plain_gain, own))

    if own:
        # What an update writes must be true of the newest code.
        older = [each for each in own if _tested_older_code(each, own[0])]
        lead, agreeing = _commonest([each for each in own if each not in older])
        against = [each for each in (*good, *on_trunk) if _contradicts(each, lead)]
        if evidence.confirms(own) or not _clears(against, lead):
            agreeing = [*agreeing, *(each for each in older if each.verdict is lead.verdict)]
            return _finding(evidence, lead, agreeing, trunk=views[agreeing[0]], in_doubt=in_doubt)
        # If another execution has trunk's value, the finding is ON TRUNK and not a flake.
        if not any(each in on_trunk for each in against):
            cleared = _finding(evidence, at_median(against), own, trunk=views[own[0]])
            verdict = cleared.verdict if cleared.verdict in QUIET else Verdict.PASS
            return replace(cleared, verdict=verdict, is_cleared=True)

    # What is left is excused, by trunk or by a flaky list.
    lead, agreeing = _commonest([each for each in changed if each in listed or each in on_trunk])
    view = views[next((each for each in agreeing if each in on_trunk), agreeing[0])]
    view = replace(view, next_matters=any(each.next_matters for each in views.values()))
    is_flaky = all(each in listed for each in agreeing)
    return _finding(evidence, lead, agreeing, trunk=view, flaky=is_flaky, in_doubt=in_doubt)


def _still_counting(measurements: Sequence[Measurement]) -> Sequence[Measurement]:
    """Without the changes on an older base that are no worse than what the newest code measured."""
    newest = measurements[0]
    if newest.changed or not (newest.has_value and newest.expected):
        return measurements

    def is_outdated(each: Measurement) -> bool:
        if not (each.changed and each.has_value and each.value and _tested_older_code(each, newest)):
            return False
        return newest.rule.compare(newest.expected or "", each.value) is not Verdict.FAIL

    return list(filterfalse(is_outdated, measurements))


def _tested_older_code(one: Measurement, other: Measurement) -> bool:
    return one.result.base != other.result.base and one.result.order < other.result.order


def _is_plain_gain(measurement: Measurement) -> bool:
    """Whether it is a gain under `auto` that would not block."""
    rule = measurement.rule
    if not (rule.is_auto and measurement.verdict is Verdict.IMPROVED):
        return False
    return not rule.is_too_good(Decimal(measurement.expected or 0), measurement.number or Decimal(0))


def _commonest(changed: Sequence[Measurement]) -> tuple[Measurement, Sequence[Measurement]]:
    """The change that most executions show, at its level; and those executions."""
    groups = _grouped(changed, _kind_of_change)
    top, *others = sorted(groups, key=lambda g: (-len(g), not g[0].has_value, _SEVERITY.index(g[0].verdict)))
    rivals = [g for g in others if len(g) == len(top) and g[0].has_value and g[0].expected == top[0].expected]
    if rivals and not top[0].rule.is_measurement:
        # No value can be recorded, since as many executions had another.
        return replace(top[0], verdict=Verdict.CONFLICT, value=None), [m for g in (top, *rivals) for m in g]
    return at_median(top), top


def _kind_of_change(changed: Measurement) -> Hashable:
    """Values with a tolerance are one change if they went the same way. Others must be equal."""
    is_inexact = changed.rule.is_measurement and changed.has_value
    return changed.expected, changed.unit, changed.verdict, is_inexact or changed.outcome


def _contradicts(other: Measurement, change: Measurement) -> bool:
    """Whether a good or excused execution shows that the change does not always happen."""
    return other.has_value and not other.result.is_unproven and not _tested_older_code(other, change)


def _clears(against: Sequence[Measurement], change: Measurement) -> bool:
    """Whether these executions clear a change that too few agree on.

    A status or count that differs only in the newer of two is not cleared yet: a third execution decides.
    """
    is_later = any(each.result.order > change.result.order for each in against)
    return is_later or len(against) >= (1 if change.rule.is_measurement else AGREEING)


def _view(evidence: Evidence, measurement: Measurement) -> TrunkView:
    if evidence.trunk is None:
        return NOT_ASKED
    view = view_of(measurement, evidence.series_under(measurement))
    if evidence.edits_cell and view.state is not Trunk.UNKNOWN:
        return TrunkView(Trunk.DIFFERS, view.value, view.point)
    return view


def _is_listed_but_new(evidence: Evidence, listed: Sequence[Measurement]) -> bool:
    """Whether a worse value is listed, though none of trunk's recent results has it.

    An entry for any value says to ignore the model, and one that the pull request adds is its author's word.
    """
    first = listed[0]
    if evidence.edits_flaky_list or not all(each.verdict is Verdict.FAIL for each in listed):
        return False
    knows_trunk = any(point.measurements for point in evidence.series_under(first))
    return knows_trunk and not evidence.trunk_has_shown(first) and lists_only_values(evidence, first)


def _across_sets(findings: Sequence[Finding]) -> Finding:
    """One finding from those of several job sets. It is excused only if each changed one is."""
    if len(findings) == 1:
        return findings[0]
    changed = list(filter(_stands, findings))
    if not changed and (cleared := [finding for finding in findings if finding.is_cleared]):
        return cleared[0]
    ordered = sorted(findings, key=_own_and_worst_first)
    first, levels = ordered[0], [finding.level for finding in ordered]
    if first.verdict is Verdict.NO_RESULT or all(finding.rule.is_auto for finding in findings):
        level = first.level  # Under `auto`, job sets may differ by noise, so that is no conflict.
    elif agree(levels):
        level = at_median(levels) if first.rule.is_measurement else first.level
    else:
        level = replace(first.level, verdict=Verdict.CONFLICT, value=None)
    deciding = tuple(each for finding in ordered if not finding.is_cleared for each in finding.deciding)
    is_flaky = all(finding.flaky for finding in changed or findings)
    if first.flaky and not is_flaky:
        first = next((finding for finding in changed if not finding.flaky), first)
    return replace(first, verdict=level.verdict, actual=level.value, deciding=deciding, flaky=is_flaky)


def _stands(finding: Finding) -> bool:
    return finding.changed and not finding.is_cleared


def _own_and_worst_first(finding: Finding) -> tuple[bool, bool, Decimal]:
    number = (finding.level.number if finding.rule.is_auto else None) or Decimal(0)
    is_excused = finding.flaky or finding.on_trunk
    return not _stands(finding), is_excused, number if finding.rule.higher_is_better else -number


def _finding(
    evidence: Evidence,
    level: Measurement,
    deciding: Sequence[Measurement],
    *,
    flaky: bool = False,
    trunk: TrunkView = NOT_ASKED,
    in_doubt: bool = False,
) -> Finding:
    cell = evidence.baseline, evidence.key, evidence.metric
    return Finding(
        *cell, level.verdict, level.value, tuple(deciding), evidence, flaky, trunk, listing_in_doubt=in_doubt
    )


def _grouped(
    measurements: Iterable[Measurement], key: Callable[[Measurement], Hashable]
) -> list[list[Measurement]]:
    groups: dict[Hashable, list[Measurement]] = defaultdict(list)
    for each in measurements:
        groups[key(each)].append(each)
    return list(groups.values())
