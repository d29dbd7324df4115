"""Which findings come from a pull request lower in the stack, and must be fixed there."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from bot.core.ci.pulls import Pull
from bot.core.tables.reader import Key
from bot.core.verdicts.findings import Below, Finding
from bot.core.verdicts.judge_commit import Judgement
from bot.core.verdicts.rules import OUTSIDE
from bot.core.verdicts.trunk import is_same_change

_ByCell = Mapping[tuple[str, Key, str], Sequence[Finding]]

# How far down a stack a change is looked for.
MAX_PULLS_BELOW = 10


def blame_below(judgement: Judgement, stack: Iterable[tuple[Pull, Judgement]]) -> Judgement:
    """Marks each blocking finding that also blocks a pull request below.

    `stack` has the nearest first. It is read only as far as needed, since each step costs requests.
    """
    suspects = [finding for finding in judgement.changed if finding.is_suspect]
    if not suspects:
        return judgement
    lower: list[tuple[Pull, _ByCell]] = []
    for pull, theirs in stack:
        cells = _by_cell(theirs.findings)
        lower.append((pull, cells))
        suspects = [f for f in suspects if f.cell not in cells or _blocks_too(f, cells[f.cell])]
        if not suspects:
            break
    # From the bottom up, so that a finding is compared with the pull request where it first appeared.
    blamed: list[tuple[Pull, _ByCell]] = []
    for pull, cells in reversed(lower):
        blamed.insert(0, (pull, {cell: [_blamed(f, blamed) for f in each] for cell, each in cells.items()}))
    return replace(judgement, findings=[_blamed(finding, blamed) for finding in judgement.findings])


def _blamed(finding: Finding, lower: Sequence[tuple[Pull, _ByCell]]) -> Finding:
    """Marks a finding that blocks below. Skips pull requests that lack the cell or inherit its change."""
    for pull, cells in lower if finding.is_suspect else ():
        theirs = cells.get(finding.cell, ())
        if _blocks_too(finding, theirs):
            return replace(finding, below=Below(pull.number, pull.url))
        if not all(other.below for other in theirs):
            break
    return finding


def _blocks_too(finding: Finding, theirs: Sequence[Finding]) -> bool:
    return any(other.is_suspect and _explains(other, finding) for other in theirs)


def _explains(theirs: Finding, ours: Finding) -> bool:
    if ours.rule.is_auto and {ours.verdict, theirs.verdict} <= OUTSIDE and ours.expected == theirs.expected:
        # The whole tolerance is safe here: the lower one lands first, and this one is then judged again.
        return ours.rule.compare(theirs.actual or "", ours.actual or "") not in OUTSIDE
    if ours.actual and theirs.actual:
        return is_same_change(ours.level, theirs.level)
    return all(any(is_same_change(each, other) for other in theirs.deciding) for each in ours.deciding)


def _by_cell(findings: Iterable[Finding]) -> _ByCell:
    cells = defaultdict(list)
    for finding in findings:
        cells[finding.cell].append(finding)
    return dict(cells)
