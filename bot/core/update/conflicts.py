"""Rows that trunk has changed since a branch left it. Writing one would make a merge conflict."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from bot.core.config.feeds import Feed
from bot.core.errors import BadInput
from bot.core.tables.reader import Cells, Key
from bot.core.verdicts.baselines import Files, load_baseline
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_commit import Judgement, by_baseline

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
