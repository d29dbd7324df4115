"""What a pull request's edit of the config does: the rules that it loosens, and every other changed key."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from bot.core.config.benchmarks import Benchmark
from bot.core.config.feeds import Feed, feed_for_file, feeds_of_path
from bot.core.config.project import CONFIG_PATH, Config, parse_config
from bot.core.config.where import selects
from bot.core.errors import BadInput
from bot.core.review.config_keys import changed_entries, changed_keys
from bot.core.review.loosenings import EVERY_ROW, Edit, Kind
from bot.core.tables.numbers import Tolerance
from bot.core.verdicts.baselines import Baseline, Files, fitting, metrics_in, readable
from bot.core.verdicts.rules import Rule, rule_for, rule_with

# Anyone can open a pull request. Past this many rows times overrides, only its keys are listed.
MAX_COMPARISONS = 500_000

# The values that loosen a check without changing any cell's rule.
_LOOSER = {
    ("check", "advisory"),
    ("partial", "true"),
    ("new_models", "ignore"),
    ("hardware", None),
    ("unit_column", "false"),
}

_Fed = tuple[Feed, Baseline]


def config_file_edits(current: Config, before: Files, after: Files, presets: Mapping[str, str]) -> list[Edit]:
    """What a branch did to the config. Raises `BadInput` if the branch's config is not valid."""
    if CONFIG_PATH not in after:
        return [Edit(Kind.SETTING, CONFIG_PATH, EVERY_ROW, "", "present", "deleted", "config")]
    old = current
    # Against the default branch's config, what trunk has changed meanwhile would seem undone by the branch.
    with suppress(KeyError, BadInput):
        old = parse_config(before[CONFIG_PATH], presets)
    return config_edits(old, parse_config(after[CONFIG_PATH], presets), after)


def config_edits(old: Config, new: Config, files: Files) -> list[Edit]:
    """The loosenings of the cells in `files`, and then each changed key that those do not already show."""
    entries = changed_entries(old, new)
    fed = _baselines_by_entry(old, files) if entries else {}
    pairs = [(entry, successor, fed.get(id(entry), [])) for _, entry, successor in entries if entry]
    steps = sum(
        len(baseline.rows) * (len(metric.overrides) + 1)
        for entry, successor, baselines in pairs
        for _, baseline in baselines
        for each in filter(None, (entry, successor))
        for metric in each.metrics.values()
    )
    edits = [
        edit
        for entry, successor, baselines in pairs
        for edit in _entry_edits(entry, successor, baselines if steps <= MAX_COMPARISONS else [])
    ]
    shown = {(edit.metric, edit.old, edit.new) for edit in edits if edit.key == EVERY_ROW}
    for key in changed_keys(old, new, entries):
        metric = key.path[2] if len(key.path) > 2 and key.path[1] == "metrics" else ""
        if (metric, key.old, key.new) not in shown:
            kind = Kind.SETTING if (key.path[-1], key.new) in _LOOSER else Kind.CHANGED
            edits.append(Edit(kind, CONFIG_PATH, EVERY_ROW, "", key.old, key.new, ".".join(key.path)))
    return list(dict.fromkeys(edits))


def _baselines_by_entry(config: Config, files: Files) -> dict[int, list[_Fed]]:
    found: dict[int, list[_Fed]] = defaultdict(list)
    for path in files:
        feeds = fitting(feeds_of_path(config, path), files)
        if baseline := readable(feeds, files):
            for feed in feeds:
                found[id(feed.benchmark)].append((feed, baseline))
    return found


def _entry_edits(old: Benchmark, new: Benchmark | None, fed: Sequence[_Fed]) -> Iterator[Edit]:
    """Compares each metric's own rule, and then names the rows for which the edit does something else."""
    for name, settings in old.metrics.items():
        edit = Edit(Kind.BLANKED, CONFIG_PATH, EVERY_ROW, name, "compared")
        if new is None or new.baseline != old.baseline or name not in new.metrics:
            yield edit
            continue
        usual = list(_rule_edits(edit, rule_with(settings, ()), rule_with(new.metrics[name], ())))
        yield from usual
        for feed, baseline in fed:
            yield from (
                e for e in _row_edits(edit, feed, new, baseline) if replace(e, key=EVERY_ROW) not in usual
            )


def _row_edits(edit: Edit, feed: Feed, new: Benchmark, baseline: Baseline) -> Iterator[Edit]:
    new_feed, source = feed_for_file(new, feed.baseline, feed.values), edit.metric.casefold()
    after = {metric.column: metric for metric in metrics_in(new_feed, baseline.columns)}
    for metric in metrics_in(feed, baseline.columns):
        for key, row in baseline.rows.items() if metric.source == source else ():
            if not (row.get(metric.column) and selects(feed.benchmark.where, row)):
                continue
            if metric.column not in after or not selects(new.where, row):
                yield replace(edit, key=key)
                continue
            # Under other key columns, the same row has another name.
            new_key = (
                key if new.key == feed.benchmark.key else tuple(row.get(c.casefold(), "") for c in new.key)
            )
            rules = rule_for(feed, metric, key, row), rule_for(new_feed, after[metric.column], new_key, row)
            if rules[0] != rules[1]:
                yield from _rule_edits(replace(edit, key=key), *rules)


def _rule_edits(edit: Edit, was: Rule, now: Rule) -> Iterator[Edit]:
    def setting(name: str, old: object, new: object) -> Edit:
        return replace(edit, kind=Kind.SETTING, old=str(old), new=str(new), setting=name)

    if was.blocks and not now.blocks:
        yield setting("blocks", "true", "false")
    if was.is_status or now.is_status:
        return
    if was.ratchet and not now.ratchet:
        yield setting("ratchet", "true", "false")
    if was.has_direction and now.has_direction and was.higher_is_better != now.higher_is_better:
        yield setting("better", *(("higher", "lower") if was.higher_is_better else ("lower", "higher")))
    was_gain, gain = (rule.better_tolerance or rule.tolerance for rule in (was, now))
    if now.is_auto and not was.is_auto:
        yield replace(edit, kind=Kind.WIDENED, old=str(was.tolerance or 0), new="auto")
    elif _may_be_wider(now.tolerance, was.tolerance):
        yield replace(edit, kind=Kind.WIDENED, old=str(was.tolerance or 0), new=str(now.tolerance))
    elif _may_be_wider(gain, was_gain):
        yield setting("tolerance.better", was_gain or 0, gain)
    elif was.floor is not None and now.floor is not None and now.floor < was.floor:
        yield replace(edit, kind=Kind.WORSENED, old=str(was.floor), new=str(now.floor))


def _may_be_wider(new: Tolerance | None, old: Tolerance | None) -> bool:
    """Whether the new one allows more for some expected value."""
    new, old = new or Tolerance(), old or Tolerance()
    return (new.fraction or 0) > (old.fraction or 0) or (new.amount or 0) > (old.amount or 0)
