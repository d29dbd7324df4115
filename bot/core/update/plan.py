"""Which findings `update-expected` records, and why it leaves out the others (`reason_to_leave_out`)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto

from bot.core.config.feeds import metrics_of
from bot.core.config.project import UpdateSettings
from bot.core.spelling import nearest
from bot.core.tables.reader import Key, names_of
from bot.core.update.conflicts import Conflicts, needs_rebase
from bot.core.update.rewrite import CellUpdate, FileUpdate, rewrite
from bot.core.verdicts.findings import Excuse, Finding, worst_first
from bot.core.verdicts.judge_commit import Judgement, by_baseline
from bot.core.verdicts.measurements import Refusal
from bot.core.verdicts.rules import WRITABLE, Verdict


class Reason(Enum):
    """Why an update leaves a row out."""

    EXCEPTED = auto()
    CONFLICT = auto()
    NO_RESULT = auto()
    SKIPPED = auto()
    FLOOR = auto()
    ZERO = auto()
    UNIT = auto()
    FORMULA = auto()
    INFO = auto()
    UNSURE = auto()
    GAIN = auto()
    ON_TRUNK = auto()
    BELOW = auto()
    FLAKY = auto()
    UNSTABLE = auto()
    MACHINE = auto()
    UNNAMED_REGRESSION = auto()
    UNSEEN_REGRESSION = auto()
    BEHIND_BASE = auto()
    HALF_A_ROW = auto()
    HALF_A_COLUMN = auto()
    STILL_REPORTS = auto()
    INCOMPLETE = auto()


@dataclass(frozen=True)
class Selection:
    """What the user asked to update."""

    models: tuple[str, ...] = ()
    platform: str | None = None
    with_trunk: bool = False
    remove: bool = False
    asked_at: datetime | None = None  # The user cannot have seen regressions from jobs that ended later.
    excepted: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()

    def excepts(self, key: Key) -> bool:
        """Whether the user asked to leave this row out. That wins over naming it."""
        return not names_of(key).isdisjoint(self.excepted)

    def names(self, key: Key) -> bool:
        """Whether the user named this row."""
        return not names_of(key).isdisjoint(self.models)

    def selects(self, key: Key, platforms: Iterable[str]) -> bool:
        """Whether the row passes the model and platform filters. With no filter, every row does."""
        return (not self.models or self.names(key)) and (not self.platform or self.platform in platforms)


@dataclass(frozen=True)
class LeftOut:
    baseline: str
    key: Key
    reason: Reason


@dataclass(frozen=True)
class Update:
    """A planned update. A dry run shows it, the command line saves it, and the bot commits it."""

    files: Mapping[str, FileUpdate] = field(default_factory=dict)
    changes: Sequence[CellUpdate] = ()  # Regressions first.
    removed: Sequence[tuple[str, Key]] = ()
    left_out: Sequence[LeftOut] = ()


class UnknownName(Exception):
    def __init__(self, kind: str, name: str, known: Iterable[str]) -> None:
        super().__init__(name)
        self.kind, self.name, self.suggestion = kind, name, nearest(name, known)


def check_names(judgement: Judgement, models: Iterable[str], platform: str | None) -> None:
    """Raises UnknownName if a model or platform that the user named is not in the results or baselines."""
    keys = {finding.key for finding in judgement.findings}
    keys.update(key for baseline in judgement.baselines.values() for key in baseline.rows)
    known = {name for key in keys for name in names_of(key)}
    for model in models:
        if model not in known:
            # The model may be in a baseline that cannot be read, so report that error first.
            raise judgement.errors[0] if judgement.errors else UnknownName("model", model, known)
    platforms = {result.feed.platform for result in judgement.results}
    if platform and platform not in platforms:
        raise UnknownName("platform", platform, platforms)


def _columns_named(judgement: Judgement, names: Sequence[str]) -> set[str]:
    """The baselines' columns for these metrics. Raises UnknownName for one that no job reports."""
    columns: dict[str, set[str]] = defaultdict(set)
    for metric in (metric for result in judgement.results for metric in result.feed.metrics):
        columns[metric.source].add(metric.column)
        columns[metric.column].add(metric.column)
    if unknown := [name for name in names if name.casefold() not in columns]:
        raise UnknownName("metric", unknown[0], columns)
    return {column for name in names for column in columns[name.casefold()]}


def plan_update(
    judgement: Judgement, settings: UpdateSettings, selection: Selection, conflicts: Conflicts = frozenset()
) -> Update:
    """What to write for the selected findings, and why the others are left out."""
    check_names(judgement, [*selection.models, *selection.excepted], selection.platform)
    if selection.remove:
        return _plan_removal(judgement, selection, conflicts)
    if judgement.unread_lists and not selection.models:
        raise judgement.unread_lists[0]
    context = _Context(judgement, settings, selection, conflicts)
    written, left_out = [], []
    moved = sorted(filter(_has_moved, judgement.findings), key=worst_first)
    selected = [finding for finding in moved if context.selects(finding)]
    # A cell that is left blank would never be compared. So a new column is written for every row,
    # and a new row whole or not at all.
    columns = {(f.baseline, f.metric) for f in selected if context.is_in_new_column(f)}
    for finding in moved:
        if not (context.selects(finding) or finding.cell[::2] in columns):
            continue
        if reason := context.reason_to_leave_out(finding):
            left_out.append(LeftOut(finding.baseline, finding.key, reason))
        else:
            written.append(finding)
    held = {(item.baseline, item.key) for item in left_out if item.reason is not Reason.SKIPPED}
    held = {(path, key) for path, key in held if key not in judgement.baselines[path].rows}
    written = [f for f in written if f.verdict is not Verdict.NEW or (f.baseline, f.key) not in held]
    files, changes = rewrite(judgement, sorted(written, key=lambda f: not f.is_worse), [])
    return Update(files, changes, left_out=list(dict.fromkeys(left_out)))


def _has_moved(finding: Finding) -> bool:
    is_skipped = finding.verdict is Verdict.SKIPPED and finding.actual != finding.expected
    return (finding.changed and not finding.is_cleared) or finding.has_drifted or is_skipped


def machine_trouble(findings: Iterable[Finding], settings: UpdateSettings) -> set[tuple[str, Key]]:
    """Models whose status looks like an infrastructure failure, such as OOM or a timeout."""
    return {
        (finding.baseline, finding.key)
        for finding in findings
        if finding.rule.is_status and settings.is_machine_status(finding.actual or "")
    }


def _half_rows(judgement: Judgement) -> Iterator[tuple[str, Key]]:
    """New models that lack a value which is still to come, or which every other row has."""
    new: dict[str, dict[Key, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for finding in judgement.findings:
        if finding.verdict is Verdict.NEW and finding.key not in judgement.baselines[finding.baseline].rows:
            new[finding.baseline][finding.key].append(finding)
    results = by_baseline(judgement.results)
    for path, models in new.items():
        baseline, usual, awaited = judgement.baselines[path], set(), set()
        for result in results[path]:
            columns = {m.column for m in metrics_of(result.feed.benchmark, result.feed.values)}
            usual |= columns
            awaited |= set() if result.actual.rows else columns
        usual = {c for c in usual if baseline.rows and all(row.get(c) for row in baseline.rows.values())}
        awaited &= set(baseline.columns or awaited)
        for key, findings in models.items():
            # A model that fails has no numbers to give.
            owed = awaited if any(f.is_regression for f in findings) else awaited | usual
            if owed - {finding.metric for finding in findings}:
                yield path, key


class _Context:
    def __init__(
        self, judgement: Judgement, settings: UpdateSettings, selection: Selection, conflicts: Conflicts
    ) -> None:
        self.judgement, self.settings, self.selection = judgement, settings, selection
        self.needs_rebase = needs_rebase(judgement, conflicts)
        self.with_trunk = selection.with_trunk or judgement.has_no_baselines
        self.troubled = machine_trouble(judgement.findings, settings)
        self.columns = _columns_named(judgement, selection.metrics)
        new = [finding for finding in judgement.findings if finding.verdict is Verdict.NEW]
        self.half_rows = set(_half_rows(judgement)) | {
            (f.baseline, f.key)
            for f in new
            if not (self._has_metric(f) or f.key in judgement.baselines[f.baseline].rows)
        }
        self.excepted_columns = {(f.baseline, f.metric) for f in new if selection.excepts(f.key)}
        self.unfinished = {result.feed.baseline for result in judgement.results if not result.actual.rows}
        self.stable_cells = {finding.cell for finding in judgement.findings if not finding.unstable}

    def is_in_new_column(self, finding: Finding) -> bool:
        """Whether recording it adds a column to a baseline that has rows."""
        baseline = self.judgement.baselines[finding.baseline]
        return finding.expected is None and bool(baseline.rows) and baseline.lacks(finding.metric)

    def selects(self, finding: Finding) -> bool:
        return self.selection.selects(finding.key, finding.platforms) and self._has_metric(finding)

    def _has_metric(self, finding: Finding) -> bool:
        return not self.columns or finding.metric in self.columns

    def reason_to_leave_out(self, finding: Finding) -> Reason | None:
        """Why the finding is not recorded, or None if it is. Naming the model overrides most reasons."""
        if self.selection.excepts(finding.key):
            return Reason.EXCEPTED
        if finding.refusal is Refusal.UNIT:
            return Reason.UNIT
        if finding.has_formula:
            return Reason.FORMULA
        is_zero = finding.refusal is Refusal.ZERO and finding.verdict is Verdict.NO_RESULT
        if not (finding.can_be_recorded or is_zero):
            return Reason.FLOOR if finding.verdict in WRITABLE else Reason[finding.verdict.name]
        unnamed = not self.selection.names(finding.key)
        is_new_column = self.is_in_new_column(finding)
        is_excusable = unnamed and not is_new_column
        objections = {
            Reason.UNSTABLE: finding.unstable and (unnamed or finding.cell in self.stable_cells),
            Reason.FLAKY: finding.flaky and is_excusable,
            Reason.ON_TRUNK: finding.on_trunk and is_excusable and not self.with_trunk,
            Reason.BELOW: finding.below is not None and unnamed,
            Reason.ZERO: is_zero and unnamed,
            Reason.INFO: not finding.rule.blocks and finding.verdict is not Verdict.NEW and unnamed,
            Reason.UNSURE: finding.verdict is Verdict.UNSURE and unnamed,
            Reason.GAIN: finding.excuse is Excuse.IMPROVED and unnamed,
            Reason.MACHINE: (finding.baseline, finding.key) in self.troubled and unnamed,
            Reason.UNSEEN_REGRESSION: finding.is_worse and not self._was_seen(finding),
            Reason.UNNAMED_REGRESSION: finding.is_worse and unnamed and self.settings.regressions == "named",
            Reason.BEHIND_BASE: self.needs_rebase(finding),
            Reason.HALF_A_ROW: (finding.baseline, finding.key) in self.half_rows and unnamed,
            Reason.INCOMPLETE: is_new_column and finding.baseline in self.unfinished,
            Reason.HALF_A_COLUMN: is_new_column and finding.cell[::2] in self.excepted_columns,
        }
        return next((reason for reason, applies in objections.items() if applies), None)

    def _was_seen(self, finding: Finding) -> bool:
        asked_at = self.selection.asked_at
        ends = (each.result.job.finished_at for each in finding.deciding)
        return asked_at is None or any(end is None or end <= asked_at for end in ends)


def _plan_removal(judgement: Judgement, selection: Selection, conflicts: Conflicts) -> Update:
    removed, left_out = [], []
    with_gaps = {gap.baseline for gap in judgement.gaps}
    for path, results in by_baseline(judgement.results).items():
        baseline = judgement.baselines.get(path)
        platforms = {result.feed.platform for result in results}
        reported = {row.key for result in results for row in result.actual.rows}
        whole = all(result.ended and result.job.conclusion for result in results) and with_gaps.isdisjoint(
            {path, ""}
        )
        whole &= not all(result.feed.benchmark.partial for result in results)
        on_branch = dict(baseline.table.rows) if baseline and baseline.table else {}
        for key in {**on_branch, **(baseline.rows if baseline else {})}:
            if not (selection.names(key) and selection.selects(key, platforms)):
                continue
            objections = {
                Reason.EXCEPTED: selection.excepts(key),
                Reason.STILL_REPORTS: key in reported,
                Reason.INCOMPLETE: not whole,
                Reason.BEHIND_BASE: key not in on_branch or (path, key) in conflicts,
            }
            if reason := next(filter(objections.get, objections), None):
                left_out.append(LeftOut(path, key, reason))
            else:
                removed.append((path, key))
    return Update(rewrite(judgement, [], removed)[0], removed=removed, left_out=left_out)
