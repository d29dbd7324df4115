"""A pull request's edits to baselines, flaky lists and the config, and which of them loosen a check."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum, auto

from bot.core.config.benchmarks import Benchmark, MetricSettings, Override
from bot.core.config.feeds import Feed, Metric, feeds_of_path
from bot.core.config.globs import is_glob, matches_glob
from bot.core.config.project import Config
from bot.core.config.where import Where, fits, selects
from bot.core.errors import BadInput
from bot.core.flaky.lists import FlakyEntry, load_flaky
from bot.core.tables.numbers import Tolerance, parse_number, plain
from bot.core.tables.reader import Cells, Key, model_name
from bot.core.verdicts.baselines import Baseline, Files, fitting, load_baseline, metrics_in
from bot.core.verdicts.comparable import in_unit_of, unit_of
from bot.core.verdicts.rules import Rule, Verdict, rule_for, rule_with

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
        return self.kind is not Kind.TIGHTENED


def worst_edit_first(edit: Edit) -> tuple[bool, bool, int, Decimal]:
    """Sorts statuses that get worse first, then edits of every row, then by kind and by relative size."""
    old, new = (parse_number((text or "").removesuffix("%")) for text in (edit.old, edit.new))
    size = Decimal(0) if old is None or new is None else abs(new - old) / (abs(old) or 1)
    is_worse_status = edit.is_status and edit.kind is Kind.WORSENED
    return not is_worse_status, edit.key != EVERY_ROW, edit.kind.value, -size


def edits_between(config: Config, before: Files, after: Files) -> tuple[list[Edit], list[BadInput]]:
    """The edits to baselines and flaky lists between two commits, and the errors in the edited files."""
    edits: list[Edit] = []
    errors = []
    for path in sorted(path for path in {*before, *after} if before.get(path) != after.get(path)):
        feeds = feeds_of_path(config, path)
        if not feeds:
            continue
        try:
            new = load_baseline(fitting(feeds, after), after)
        except BadInput as error:
            errors.append(error)
            continue
        feeds = fitting(feeds, before)
        try:
            old = load_baseline(feeds, before)
        except BadInput:
            continue  # Mending a broken file loosens nothing that could be checked.
        edits += dict.fromkeys(edit for feed in feeds for edit in _cell_edits(feed, old, new))
    listed, unreadable = load_flaky(config.flaky, after)
    known = load_flaky(config.flaky, before)[0]
    edits += [
        Edit(Kind.LISTED_FLAKY, entry.file, (entry.model,), ", ".join(entry.metrics), new=entry.platform)
        for entry in listed.entries
        if not any(_includes(old, entry) for old in known.of_model(entry.model))
    ]
    return edits, errors + [e for e in unreadable if before.get(e.file) != after.get(e.file)]


def _cell_edits(feed: Feed, old: Baseline, new: Baseline) -> Iterator[Edit]:
    metrics, entry = metrics_in(feed, old.columns), feed.benchmark
    device = (entry.hardware or "").casefold()
    for key, row in old.rows.items():
        edited = new.rows.get(key)
        if row == edited or not selects(entry.where, row):
            continue
        if edited is None or not selects(entry.where, edited):
            yield Edit(Kind.DELETED, new.path, key)
            continue
        if entry.hardware and row[device] and row[device] != edited.get(device):
            yield Edit(Kind.SETTING, new.path, EVERY_ROW, "", row[device], edited.get(device), entry.hardware)
        for metric in metrics:
            yield from _metric_edits(feed, metric, new.path, key, row, edited)


def _metric_edits(feed: Feed, metric: Metric, path: str, key: Key, old: Cells, new: Cells) -> Iterator[Edit]:
    was, now = old.get(metric.column), new.get(metric.column) or None
    rule, new_rule = rule_for(feed, metric, key, old), rule_for(feed, metric, key, new)
    # A column whose name fits a template may hold notes, and not numbers.
    if not was or (not rule.is_status and parse_number(was) is None):
        return
    edit = Edit(Kind.BLANKED, path, key, metric.column, was, now, is_status=rule.is_status)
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
            widths = _tolerance_text(rule, unit), _tolerance_text(new_rule, new_unit)
            yield Edit(Kind.WIDENED, path, key, metric.column, *widths)
        elif rule.is_learnt and not new_rule.is_learnt:
            # Without its tolerance, a row fails only at twice as bad.
            yield Edit(Kind.WIDENED, path, key, metric.column, str(rule.tolerance), "not learnt")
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


Scope = tuple[str, str, str]  # An override's platform, model and `where`.


def config_edits(file: str, old: Config, new: Config) -> list[Edit]:
    """The loosenings between two configs."""
    by_baseline: dict[object, list[Benchmark]] = defaultdict(list)
    for entry in new.benchmarks:
        by_baseline[entry.baseline or entry.actual].append(entry)
    edits: list[Edit] = []
    for entry in old.benchmarks:
        successor = _successor(entry, by_baseline[entry.baseline or entry.actual])
        if successor == entry:
            continue
        edits += _entry_edits(file, entry, successor) if successor else ()
        for name, metric in entry.metrics.items():
            if successor is None or name not in successor.metrics:
                edits.append(Edit(Kind.BLANKED, file, EVERY_ROW, name, "compared"))
            elif metric != successor.metrics[name]:
                edits += _setting_edits(
                    Edit(Kind.SETTING, file, EVERY_ROW, name), metric, successor.metrics[name]
                )
    return list(dict.fromkeys(edits))


def _successor(entry: Benchmark, candidates: Sequence[Benchmark]) -> Benchmark | None:
    """Of the new entries for the same baseline, the one that is most like this old one."""

    def likeness(other: Benchmark) -> tuple[bool, ...]:
        same_files = (other.actual, other.platform) == (entry.actual, entry.platform)
        return (
            other == entry,
            same_files,
            other.where == entry.where,
            other.metrics.keys() >= entry.metrics.keys(),
        )

    return max(candidates, key=likeness, default=None)


def _entry_edits(file: str, old: Benchmark, new: Benchmark) -> Iterator[Edit]:
    loosened = {
        "hardware": old.hardware and new.hardware != old.hardware,
        "partial": new.partial and not old.partial,
        "new_models": (old.new_models, new.new_models) == ("report", "ignore"),
    }
    for setting in filter(loosened.get, loosened):
        yield Edit(Kind.SETTING, file, EVERY_ROW, "", *_values(setting, old, new), setting)
    has_auto = any(metric.has_auto for metric in old.metrics.values())
    if has_auto and old.group and set(new.group) != set(old.group):
        groups = ", ".join(old.group), ", ".join(new.group) or None
        yield Edit(Kind.SETTING, file, EVERY_ROW, "", *groups, "group")
    if not _keeps_as_much(new.where, old.where):
        yield Edit(Kind.SETTING, file, EVERY_ROW, "", _text(old.where) or None, _text(new.where), "where")


def _keeps_as_much(new: Where, old: Where) -> bool:
    """Whether the new filter is sure to keep every row that the old one kept."""
    for column, globs in new.items():
        (wanted, excluded), (was_wanted, was_excluded) = _split(globs), _split(old.get(column, ()))
        if not (excluded <= was_excluded and ("*" in wanted or wanted >= was_wanted)):
            return False
    return True


def _split(globs: Collection[str]) -> tuple[set[str], set[str]]:
    """The globs that a `where` wants, and those that it excludes."""
    wanted = {glob for glob in globs if not glob.startswith("!")}
    return wanted or {"*"}, {glob[1:] for glob in globs if glob.startswith("!")}


def _setting_edits(edit: Edit, old: MetricSettings, new: MetricSettings) -> Iterator[Edit]:
    loosened = {
        "blocks": old.blocks and not new.blocks,
        "ratchet": old.ratchet and not new.ratchet,
        "tolerance_column": new.tolerance_column and new.tolerance_column != old.tolerance_column,
        "tolerance_as": new.tolerance_column
        and (old.tolerance_as, new.tolerance_as) == ("percent", "fraction"),
        "unit_column": old.unit_column is not False
        and not new.unit_column
        and new.unit_column != old.unit_column,
    }
    for setting in filter(loosened.get, loosened):
        was, now = _values(setting, old, new)
        yield replace(edit, old=was, new=now, setting=setting)
    for scope, was_rule, now_rule in _rules_by_scope(old, new):
        names = [scope.model] * (scope.model != "*") + [_text(scope.where)] * bool(scope.where)
        yield from _rule_edits(replace(edit, key=tuple(names) or EVERY_ROW), was_rule, now_rule)


def _rules_by_scope(old: MetricSettings, new: MetricSettings) -> Iterator[tuple[Override, Rule, Rule]]:
    """The rule before and after, for all rows and for the rows of each override."""
    before, after = _Overrides(old.overrides), _Overrides(new.overrides)
    scopes = {_scope(each): each for each in (Override(), *old.overrides)}
    for scope in scopes.values():
        yield scope, rule_with(old, before.covering(scope)), rule_with(new, after.covering(scope))
    # For speed, an added override is compared only with the old config: a pull request can add thousands.
    earlier: set[Scope] = set()
    for override in new.overrides:
        if _scope(override) in scopes:
            earlier.add(_scope(override))
            continue
        covering = before.covering(override)
        # It also takes over the rows that it shares with an earlier override.
        crossed = (each for each in before.crossing(override) if _scope(each) in earlier)
        for applied in (covering, *([*covering, each] for each in crossed)):
            yield override, rule_with(old, applied), rule_with(old, [*applied, override])


def _rule_edits(edit: Edit, was: Rule, now: Rule) -> Iterator[Edit]:
    if was.is_status or now.is_status:
        return
    if was.higher_is_better != now.higher_is_better:
        old, new = ("higher", "lower") if was.higher_is_better else ("lower", "higher")
        yield replace(edit, old=old, new=new, setting="better")
    was_gain, gain = (rule.better_tolerance or rule.tolerance for rule in (was, now))
    if now.is_auto and not was.is_auto:
        yield replace(edit, kind=Kind.WIDENED, old=str(was.tolerance or 0), new="auto")
    elif _may_be_wider(now.tolerance, was.tolerance):
        yield replace(edit, kind=Kind.WIDENED, old=str(was.tolerance or 0), new=str(now.tolerance))
    elif _may_be_wider(gain, was_gain):
        yield replace(edit, old=str(was_gain or 0), new=str(gain), setting="tolerance.better")
    elif was.floor is not None and now.floor is not None and now.floor < was.floor:
        yield replace(edit, kind=Kind.WORSENED, old=str(was.floor), new=str(now.floor))


def _may_be_wider(new: Tolerance | None, old: Tolerance | None) -> bool:
    """Whether the new one allows more for some expected value."""
    new, old = new or Tolerance(), old or Tolerance()
    return (new.fraction or 0) > (old.fraction or 0) or (new.amount or 0) > (old.amount or 0)


class _Overrides:
    """A metric's overrides, indexed so that those for one plain name are found without a search."""

    def __init__(self, overrides: Sequence[Override]) -> None:
        self._overrides = overrides
        self._places: dict[str | None, list[int]] = defaultdict(list)
        for place, override in enumerate(overrides):
            self._places[None if is_glob(override.model) else override.model].append(place)

    def covering(self, scope: Override) -> list[Override]:
        return [each for each in self._for_name(scope.model) if _covers(each, scope)]

    def crossing(self, scope: Override) -> list[Override]:
        candidates = self._overrides if is_glob(scope.model) else self._for_name(scope.model)
        return [each for each in candidates if _crosses(each, scope)]

    def _for_name(self, model: str) -> list[Override]:
        return [self._overrides[place] for place in sorted([*self._places[None], *self._places[model]])]


def _covers(override: Override, scope: Override) -> bool:
    """Whether the override applies to all of the scope's rows, as far as the globs' texts show."""
    pairs = [(scope.platform, override.platform), (scope.model, override.model)]
    if not all(inner == glob or matches_glob(inner, glob) for inner, glob in pairs):
        return False
    for column, globs in override.where.items():
        wanted, excluded = _split(scope.where.get(column, ()))
        if not all(fits(each, globs) for each in wanted):
            return False
        if any(fits(each, wanted) for each in _split(globs)[1] - excluded):
            return False
    return True


def _crosses(one: Override, other: Override) -> bool:
    """Whether the two share some rows, and each has others too, as far as the globs' texts show."""
    pairs = [
        ((one.model,), (other.model,)),
        ((one.platform,), (other.platform,)),
        *((globs, other.where.get(column, ())) for column, globs in one.where.items()),
    ]
    shares = all(
        any(fits(each, b) for each in _split(a)[0]) or any(fits(each, a) for each in _split(b)[0])
        for a, b in pairs
    )
    return shares and not (_covers(one, other) or _covers(other, one))


def _scope(override: Override) -> Scope:
    return override.platform, override.model, _text(override.where)


def _text(where: Where) -> str:
    return "; ".join(f"{column}={','.join(globs)}" for column, globs in where.items())


def _values(setting: str, old: object, new: object) -> tuple[str | None, str | None]:
    """A setting's old and new value, as YAML spells them."""

    def spelled(value: object) -> str | None:
        if isinstance(value, bool):
            return str(value).lower()
        return None if value is None else str(value)

    return spelled(getattr(old, setting)), spelled(getattr(new, setting))
