"""Rows that trunk has changed since a branch left it. Writing one would make a merge conflict."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from bot.core.config.feeds import Feed
from bot.core.errors import BadInput
from bot.core.tables.reader import Cells, Key
from bot.core.verdicts.baselines import Files, load_baseline
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_commit import Judgement, by_baseline
from bot.core.verdicts.rules import Verdict

Conflicts = frozenset[tuple[str, Key]]  # A baseline's path, and a row.


def find_conflicts(judgement: Judgement, head: Files, fork_point: Files, trunk: Files) -> Conflicts:
    """The rows that an update must leave alone. Git merges whole lines, so any changed cell counts."""
    changes: dict[tuple[str, Key], list[Finding]] = defaultdict(list)
    for finding in judgement.findings:
        if finding.changed:
            changes[finding.baseline, finding.key].append(finding)

    def conflicts() -> Iterator[tuple[str, Key]]:
        for path, results in by_baseline(judgement.results).items():
            if trunk.get(path) == fork_point.get(path):
                continue
            feeds = [result.feed for result in results]
            try:
                ours, before, theirs = (_own_rows(feeds, files) for files in (head, fork_point, trunk))
            except BadInput:
                continue  # This may be the pull request that mends the file.
            for key in {*before, *theirs}:
                row = ours.get(key)
                if theirs.get(key) not in (before.get(key), row, _updated(row, changes[path, key])):
                    yield path, key

    return frozenset(conflicts())


def needs_rebase(judgement: Judgement, conflicts: Collection[tuple[str, Key]]) -> Callable[[Finding], bool]:
    """Tells whether writing a finding would clash with the base, which has changed its row."""
    on_branch = {
        path: dict(baseline.table.rows) if baseline.table else {}
        for path, baseline in judgement.baselines.items()
    }

    def came_from_base(finding: Finding) -> bool:
        row, baseline = on_branch[finding.baseline].get(finding.key), judgement.baselines[finding.baseline]
        if finding.verdict is not Verdict.NEW:
            return (row or {}).get(finding.metric) != finding.expected
        if baseline.table is None:
            return bool(baseline.rows)
        if baseline.lacks(finding.metric):
            return (row is None) == (finding.key in baseline.rows)
        return row is not None or finding.metric not in baseline.table.columns

    return lambda finding: (finding.baseline, finding.key) in conflicts or came_from_base(finding)


def changed_on_both(
    judgement: Judgement, head: Files, fork_point: Files, tested: Mapping[str, Files], tip: Files
) -> list[tuple[str, Key, str]]:
    """The cells that the branch edits, and that trunk has edited after the commit in `tested`.

    Git merges two equal edits without a conflict, though two fixes that each turn 5 into 4 give 3.
    """
    cells = []
    for path, results in by_baseline(judgement.results).items():
        then = tested.get(max(results, key=lambda result: result.order).base, tip)
        if then.get(path) == tip.get(path) or head.get(path) == fork_point.get(path):
            continue
        feeds = [result.feed for result in results]
        try:
            ours, before, old, new = (_own_rows(feeds, files) for files in (head, fork_point, then, tip))
        except BadInput:
            continue
        cells += [
            (path, key, column)
            for key, row in ours.items()
            for column, value in row.items()
            if value != before.get(key, {}).get(column)
            and old.get(key, {}).get(column) != new.get(key, {}).get(column)
        ]
    return cells


def edited_since(judgement: Judgement, as_tested: Judgement) -> list[Finding]:
    """The changes in cells whose expected value is no longer the one that the tested commit had.

    Both judge the same results: against a checkout, and against that commit. After a rebase the checkout can
    hold a newer value from trunk, which the older result must not replace.
    """
    then = {finding.cell: finding.expected for finding in as_tested.findings}
    return [
        finding
        for finding in judgement.findings
        if (finding.changed or finding.has_drifted) and finding.expected != then.get(finding.cell)
    ]


def _own_rows(feeds: Sequence[Feed], files: Files) -> Mapping[Key, Cells]:
    return load_baseline(feeds, files).rows if feeds[0].baseline in files else {}


def _updated(row: Cells | None, findings: Sequence[Finding]) -> Cells | None:
    """The row once these findings are recorded. The same edit on both sides merges cleanly."""
    # Two sides that add the same row may put it in different places, so a new row never counts.
    if row is None or not findings:
        return row
    if all(finding.absent for finding in findings):
        return None
    return {**row, **{finding.metric: finding.actual or "" for finding in findings}}
