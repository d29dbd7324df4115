"""Which of a pull request's edits to the config loosen a check."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from bot.core.config.benchmarks import Benchmark, MetricSettings, Override
from bot.core.config.globs import is_glob, matches_glob
from bot.core.config.project import Config
from bot.core.config.where import Where, fits
from bot.core.review.loosenings import EVERY_ROW, Edit, Kind
from bot.core.tables.numbers import Tolerance
from bot.core.verdicts.rules import Rule, rule_with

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
