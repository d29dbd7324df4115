"""What a pull request does to the expectations themselves, and where it makes them easier to meet."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from fnmatch import fnmatchcase

from bot.core.config.feeds import Feed, feeds_of_path
from bot.core.config.project import Config
from bot.core.errors import BadInput
from bot.core.flaky.lists import FlakyEntry, load_flaky
from bot.core.tables.numbers import parse_number
from bot.core.tables.reader import Key, model_name
from bot.core.verdicts.baselines import Baseline, Files, fitting, load_baseline, metrics_in
from bot.core.verdicts.rules import Rule, Verdict, rule_for, rule_with


class Kind(Enum):
    TIGHTENED = auto()
    WORSENED = auto()
    BLANKED = auto()
    DELETED = auto()
    WIDENED = auto()
    LISTED_FLAKY = auto()


@dataclass(frozen=True)
class Edit:
    kind: Kind
    file: str
    key: Key
    metric: str = ""
    old: str | None = None
    new: str | None = None

    @property
    def model(self) -> str:
        return model_name(self.key)

    @property
    def loosens(self) -> bool:
        return self.kind is not Kind.TIGHTENED


def edits_between(config: Config, before: Files, after: Files) -> tuple[list[Edit], list[BadInput]]:
    """The edits, and what is wrong with the files that were edited."""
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
    metrics = metrics_in(feed, old.columns)
    for key, row in old.rows.items():
        if key not in new.rows:
            yield Edit(Kind.DELETED, new.path, key)
            continue
        for metric in metrics if row != new.rows[key] else ():
            was, now = old.cell(key, metric.column), new.cell(key, metric.column)
            rule, new_rule = (rule_for(feed, metric, key, r) for r in (row, new.rows[key]))
            if not rule.is_status and parse_number(was or "") is None:
                continue  # Not a column of numbers, though its name fits a template.
            if was and (kind := _kind_of(rule, was, now)):
                yield Edit(kind, new.path, key, metric.column, was, now)
            if was and now and _is_wider(new_rule, rule, was):
                margins = str(rule.tolerance or 0), str(new_rule.tolerance)
                yield Edit(Kind.WIDENED, new.path, key, metric.column, *margins)


def _kind_of(rule: Rule, was: str, now: str | None) -> Kind | None:
    if now is None or (not rule.is_status and parse_number(now) is None):
        return Kind.BLANKED
    verdict = rule.exact.compare(was, now)
    return {Verdict.FAIL: Kind.WORSENED, Verdict.IMPROVED: Kind.TIGHTENED}.get(verdict)


def _is_wider(new: Rule, old: Rule, value: str) -> bool:
    return not new.is_status and new.slack(value) > old.slack(value)


def _includes(old: FlakyEntry, new: FlakyEntry) -> bool:
    def within(inner: tuple[str, ...], outer: tuple[str, ...]) -> bool:
        return not outer or (bool(inner) and set(inner) <= set(outer))

    return (
        old.model == new.model
        and old.platform in (new.platform, "all")
        and within(new.metrics, old.metrics)
        and within(new.baselines, old.baselines)
        and old.may_be_absent >= new.may_be_absent
    )


def config_edits(file: str, old: Config, new: Config) -> Iterator[Edit]:
    """Margins widened, floors lowered and metrics dropped by an edit of the config."""
    by_baseline = {b.baseline or b.actual: b for b in new.benchmarks}
    successors = {(b.baseline, b.actual, b.platform): b for b in new.benchmarks}
    for benchmark in old.benchmarks:
        successor = successors.get((benchmark.baseline, benchmark.actual, benchmark.platform))
        successor = successor or by_baseline.get(benchmark.baseline or benchmark.actual)
        for name, metric in benchmark.metrics.items():
            if successor is None or name not in successor.metrics:
                yield Edit(Kind.BLANKED, file, ("*",), name, "compared")
                continue
            overrides = (*metric.overrides, *successor.metrics[name].overrides)
            for platform, model in dict.fromkeys([("", "*"), *((o.platform, o.model) for o in overrides)]):
                was, now = (
                    rule_with(
                        m,
                        [
                            o
                            for o in m.overrides
                            if fnmatchcase(platform, o.platform) and fnmatchcase(model, o.model)
                        ],
                    )
                    for m in (metric, successor.metrics[name])
                )
                if _is_wider(now, was, "1"):
                    yield Edit(
                        Kind.WIDENED, file, (model,), name, str(was.tolerance or 0), str(now.tolerance)
                    )
                elif was.floor is not None and now.floor is not None and now.floor < was.floor:
                    yield Edit(Kind.WORSENED, file, (model,), name, str(was.floor), str(now.floor))
