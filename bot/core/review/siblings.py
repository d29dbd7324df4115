"""Baselines that did not run and probably need the same change."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from bot.core.config.feeds import feeds_of_path
from bot.core.config.project import Config
from bot.core.review.loosenings import Edit, Kind
from bot.core.tables.reader import Key
from bot.core.verdicts.baselines import Baseline, Files, fitting, readable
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

    @cache
    def baseline(path: str) -> Baseline:
        feeds = fitting(feeds_of_path(config, path), files) if path in files else []
        return readable(feeds, files) or Baseline(path, {})

    @cache
    def distance(source: str, path: str) -> float:
        return -_likeness(baseline(source), baseline(path))

    untested = sorted(files.keys() - ran)
    # A job that runs only some of a baseline's models has tested just those.
    tables = {path: each.table.path for path, each in judgement.baselines.items() if each.table}
    tested = {(tables.get(f.baseline), f.key, f.metric) for f in judgement.findings}
    siblings = []
    for (key, metric, old), source in moves.items():
        holders = [
            p for p in untested if baseline(p).cell(key, metric) == old and (p, key, metric) not in tested
        ]
        if old and holders:
            siblings.append(Siblings(key, metric, old, tuple(sorted(holders, key=partial(distance, source)))))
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


def _likeness(one: Baseline, other: Baseline) -> float:
    """How similar two baselines are in rows and path. Similar ones tend to need the same changes."""
    words, other_words = (set(re.split(r"[\W_]+", baseline.path)) for baseline in (one, other))
    same_rows = sum(other.rows.get(key) == cells for key, cells in one.rows.items())
    return len(words & other_words) / len(words | other_words) + same_rows / max(len(one.rows), 1)
