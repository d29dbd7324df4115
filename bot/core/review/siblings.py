"""Baselines that did not run and probably need the same change."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from bot.core.config.feeds import feeds_of_path
from bot.core.config.project import Config
from bot.core.errors import BadInput
from bot.core.review.loosenings import Edit, Kind
from bot.core.tables.reader import Key
from bot.core.verdicts.baselines import Baseline, Files, fitting, load_baseline
from bot.core.verdicts.judge_commit import Judgement
from bot.core.verdicts.rules import Verdict


@dataclass(frozen=True)
class Siblings:
    """A value that the pull request moved, and the untested baselines that still hold it, likeliest first."""

    key: Key
    metric: str
    old: str
    baselines: tuple[str, ...]


def find_siblings(
    config: Config, files: Files, judgement: Judgement, edits: Sequence[Edit], ran: Collection[str]
) -> list[Siblings]:
    """For each value that the pull request moved, the baselines outside `ran` that still hold the old one."""
    # Edits count too: after `update-expected` the finding is gone, but the other files still need it.
    moves = {(e.key, e.metric, e.old): e.file for e in edits if e.kind in (Kind.TIGHTENED, Kind.WORSENED)}
    moves |= {
        (finding.key, finding.metric, finding.expected): finding.baseline
        for finding in judgement.findings
        if finding.blocks and finding.verdict in (Verdict.FAIL, Verdict.IMPROVED)
    }
    if not moves:
        return []
    baselines = _readable(config, files, {*files} - {*ran} | {*moves.values()})
    untested = [baseline for path, baseline in baselines.items() if path not in ran]
    # A job that runs only some of a baseline's models has tested just those.
    tables = {path: each.table.path for path, each in judgement.baselines.items() if each.table}
    tested = {(tables.get(f.baseline), f.key, f.metric) for f in judgement.findings}
    likeness: dict[tuple[str, str], float] = {}
    siblings = []
    for (key, metric, old), source in moves.items():
        holders = [other for other in untested if old and other.cell(key, metric) == old]
        holders = [other for other in holders if (other.path, key, metric) not in tested]
        for other in holders:
            if (source, other.path) not in likeness:
                likeness[source, other.path] = _likeness(baselines.get(source, Baseline(source, {})), other)
        if old and holders:
            ranked = sorted((-likeness[source, other.path], other.path) for other in holders)
            siblings.append(Siblings(key, metric, old, tuple(path for _, path in ranked)))
    return siblings


def only_fed(siblings: Sequence[Siblings], fed: Collection[str] | None) -> list[Siblings]:
    """Leaves out the files that no job reads. `fed` is None where trunk's history does not tell."""
    kept = (replace(s, baselines=tuple(p for p in s.baselines if fed is None or p in fed)) for s in siblings)
    return [each for each in kept if each.baselines]


def without_below(siblings: Sequence[Siblings], judgement: Judgement) -> list[Siblings]:
    """Leaves out the changes that come from lower in the stack. That pull request gets the hint."""
    below = {(f.key, f.metric, f.expected) for f in judgement.findings if f.below}
    below -= {(f.key, f.metric, f.expected) for f in judgement.findings if f.blocks}
    return [each for each in siblings if (each.key, each.metric, each.old) not in below]


def _readable(config: Config, files: Files, paths: Collection[str]) -> dict[str, Baseline]:
    baselines = {}
    for path in sorted(files.keys() & paths):
        if feeds := feeds_of_path(config, path):
            try:
                baselines[path] = load_baseline(fitting(feeds, files), files)
            except BadInput:
                continue
    return baselines


def _likeness(one: Baseline, other: Baseline) -> float:
    """How similar two baselines are in rows and path. Similar ones tend to need the same changes."""
    words, other_words = (set(re.split(r"[\W_]+", baseline.path)) for baseline in (one, other))
    same_rows = sum(other.rows.get(key) == cells for key, cells in one.rows.items())
    return len(words & other_words) / len(words | other_words) + same_rows / max(len(one.rows), 1)
