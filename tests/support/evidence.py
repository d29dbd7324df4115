"""Builders for several measurements of one cell: a job's repeats, and trunk's results."""

from dataclasses import replace

from bot.core.review.on_trunk import TrunkEvidence, trunk_baseline, trunk_results
from bot.core.verdicts.trunk import Trunk, TrunkView

SAME, DIFFERS, RECOVERED, UNKNOWN = (
    TrunkView(state) for state in (Trunk.SAME, Trunk.DIFFERS, Trunk.RECOVERED, Trunk.UNKNOWN)
)


def repeated(*results):
    """One job's executions, oldest first, as the attempts of one run."""
    *earlier, newest = (replace(r, job=replace(r.job, attempt=n)) for n, r in enumerate(results, 1))
    return replace(newest, earlier=tuple(reversed(earlier)))


def trunk_with(files, *commits, later=(), behind=0, base="", sha="t", **fields):
    """Trunk's results for one baseline. Each commit is a list of them, and the nearest comes first."""
    placed = [*enumerate(commits, behind), *([(-1, later)] if later else [])]
    baseline = trunk_baseline(commits[0], files)
    found = [each for place, own in placed if baseline for each in trunk_results(sha, place, baseline, own)]
    return TrunkEvidence({commits[0][0].feed.baseline: {base: found}}, **fields)
