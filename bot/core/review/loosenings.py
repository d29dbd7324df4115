"""A pull request's edits to baselines and flaky lists, and which of them loosen a check."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum, auto

from bot.core.config.feeds import Feed, Metric
from bot.core.config.project import Config
from bot.core.config.where import selects
from bot.core.errors import BadInput
from bot.core.flaky.lists import FlakyEntry, load_flaky
from bot.core.review.changed_rows import ChangedRow, changed_rows
from bot.core.tables.numbers import parse_number, plain
from bot.core.tables.reader import Cells, Key, model_name
from bot.core.verdicts.baselines import Files
from bot.core.verdicts.comparable import in_unit_of, unit_of
from bot.core.verdicts.rules import Rule, Verdict, rule_for

EVERY_ROW: Key = ("*",)


class Kind(Enum):
    """What an edit does. The kinds that loosen most come first."""

    SETTING = auto()  # What `Edit.setting` names has another value: a direction, a filter, a unit, a device.
    DELETED = auto()
    BLANKED = auto()
    LISTED_FLAKY = auto()
    WIDENED = auto()
    WORSENED = auto()
    TIGHTENED = auto()
    CHANGED = auto()  # A key of the config, named by `Edit.setting`. Only a reviewer can tell its effect.


@dataclass(frozen=True)
class Edit:
    """One change that a pull request makes to an expectation."""

    kind: Kind
    file: str
    key: Key
    metric: str = ""
    old: str | None = None
    new: str | None = None
    setting: str = ""
    is_status: bool = False

    @property
    def model(self) -> str:
        return model_name(self.key)

    @property
    def loosens(self) -> bool:
        return self.kind not in (Kind.TIGHTENED, Kind.CHANGED)


def worst_edit_first(edit: Edit) -> tuple[bool, bool, int, Decimal]:
    """Sorts statuses that get worse first, then edits of every row, then by kind and by relative size."""
    old, new = (parse_number((text or "").removesuffix("%")) for text in (edit.old, edit.new))
    size = Decimal(0) if old is None or new is None else abs(new - old) / (abs(old) or 1)
    is_worse_status = edit.is_status and edit.kind is Kind.WORSENED
    return not is_worse_status, edit.key != EVERY_ROW, edit.kind.value, -size


def edits_between(config: Config, before: Files, after: Files) -> tuple[list[Edit], list[BadInput]]:
    """The edits to baselines and flaky lists between two commits, and the errors in the edited files."""
    rows, errors = changed_rows(config, before, after)
    edits = list(dict.fromkeys(edit for row in rows for edit in _row_edits(row)))
    listed, unreadable = load_flaky(config.flaky, after)
    known = load_flaky(config.flaky, before)[0]
    edits += [
        Edit(Kind.LISTED_FLAKY, entry.file, (entry.model,), ", ".join(entry.metrics), new=entry.platform)
        for entry in listed.entries
        if not any(_includes(old, entry) for old in known.of_model(entry.model))
    ]
    return edits, errors + [e for e in unreadable if before.get(e.file) != after.get(e.file)]


def _row_edits(row: ChangedRow) -> Iterator[Edit]:
    path, entry = row.feed.baseline, row.feed.benchmark
    if not row.old or not selects(entry.where, row.old):
        return
    if not row.new or not selects(entry.where, row.new):
        yield Edit(Kind.DELETED, path, row.key)
        return
    device, new_device = (cells.get((entry.hardware or "").casefold()) for cells in (row.old, row.new))
    if entry.hardware and device and device != new_device:
        yield Edit(Kind.SETTING, path, EVERY_ROW, "", device, new_device, entry.hardware)
    for metric in row.metrics:
        yield from _metric_edits(row.feed, metric, row.key, row.old, row.new)


def _metric_edits(feed: Feed, metric: Metric, key: Key, old: Cells, new: Cells) -> Iterator[Edit]:
    was, now = old.get(metric.column), new.get(metric.column) or None
    rule, new_rule = rule_for(feed, metric, key, old), rule_for(feed, metric, key, new)
    # A column whose name fits a template may hold notes, and not numbers.
    if not was or (not rule.is_status and parse_number(was) is None):
        return
    edit = Edit(Kind.BLANKED, feed.baseline, key, metric.column, was, now, is_status=rule.is_status)
    if now is None or (not rule.is_status and parse_number(now) is None):
        yield edit
        return
    if not rule.is_status:
        unit, new_unit = unit_of(feed, metric, old), unit_of(feed, metric, new)
        now = in_unit_of(feed, metric, now, new, old)
        if now is None or (unit and not new_unit):
            yield replace(edit, kind=Kind.SETTING, old=unit, new=new_unit, setting="unit")
            return
        if _slack_in_old_unit(feed, metric, new_rule, old, new) > rule.slack(was):
            width, new_width = _tolerance_text(rule, unit), _tolerance_text(new_rule, new_unit)
            yield replace(edit, kind=Kind.WIDENED, old=width, new=new_width)
        elif rule.is_learnt and not new_rule.is_learnt:
            # Without its tolerance, a row fails only at twice as bad.
            yield replace(edit, kind=Kind.WIDENED, old=str(rule.tolerance), new="not learnt")
    kinds = {Verdict.FAIL: Kind.WORSENED, Verdict.IMPROVED: Kind.TIGHTENED}
    if kind := kinds.get(rule.exact.compare(was, now)):
        yield replace(edit, kind=kind, new=now)


def _slack_in_old_unit(feed: Feed, metric: Metric, rule: Rule, old: Cells, new: Cells) -> Decimal:
    """The new tolerance as an amount in the old unit. A larger unit widens an absolute tolerance."""
    if not rule.tolerance or not rule.tolerance.amount:
        return rule.slack(old[metric.column])
    amount = in_unit_of(feed, metric, plain(rule.tolerance.amount), new, old)
    return replace(rule.tolerance, amount=Decimal(amount or 0)).around(Decimal(old[metric.column]))


def _tolerance_text(rule: Rule, unit: str | None) -> str:
    has_unit = unit and rule.tolerance and rule.tolerance.amount
    return f"{rule.tolerance} {unit}" if has_unit else str(rule.tolerance or 0)


def _includes(old: FlakyEntry, new: FlakyEntry) -> bool:
    def within(inner: tuple[str, ...], outer: tuple[str, ...]) -> bool:
        return not outer or (bool(inner) and set(inner) <= set(outer))

    return (
        old.model == new.model
        and old.platform in (new.platform, "all")
        and within(new.metrics, old.metrics)
        and within(new.baselines, old.baselines)
        and (old.values is None or (new.values is not None and set(new.values) <= set(old.values)))
        and old.may_be_absent >= new.may_be_absent
    )
