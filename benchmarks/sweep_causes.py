"""Why a harmless pull request was blamed, or a harmful one let through, going by what the world knows."""

from enum import StrEnum

from benchmarks.repeat_policies import Outcome
from benchmarks.sweep_play import cell_of
from benchmarks.sweep_world import KERNELS, SPEED, Cell, Flake, Pull, World
from bot.core.verdicts.findings import Excuse
from bot.core.verdicts.rules import Verdict


class Blamed(StrEnum):
    """A pull request with several causes counts under the first. No history could foretell the first two."""

    TRUNK_UNTESTED = "trunk had just changed, and no result showed it yet"
    FLAKE_UNSEEN = "a flake that trunk had never shown"
    FLAKE_SEEN_ONCE = "a flake that trunk had shown once"
    FLAKE_UNLISTED = "a known flake whose value was not listed"
    SPIKE = "a spike in a measurement with a fixed tolerance"
    TRUNK_FLAKED = "trunk's run flaked, which hid trunk's own change"
    FIXED_NOISE = "noise at the edge of a fixed tolerance"
    LEARNT_NOISE = "noise in a kernel with a learnt tolerance"
    OTHER = "other"


class LetThrough(StrEnum):
    """No single run could tell the first three from a harmless pull request."""

    SAME_AS_FLAKE = "the harm is a value that the cell's flake also gives"
    NOT_MEASURED = "the model crashed or lost its row in that run"
    HIDDEN_BY_FLAKE = "a flake hid the harm in that run"
    OUTDATED_ENTRY = "a flaky entry excused a value that no flake gives now"
    ON_TRUNK = "trunk's result showed the same value"
    OUTDATED_BASELINE = "it undid a gain that was not recorded yet"
    FIXED_NOISE = "within a fixed tolerance, by noise or an inexact baseline"
    LEARNT_NOISE = "within a kernel's learnt tolerance, or UNSURE"


def why_blamed(world: World, pull: Pull, outcome: Outcome) -> Blamed:
    causes = set()
    for finding in outcome.blocked:
        point = finding.trunk_view.point
        causes.add(_why_blocked(world, pull, cell_of(finding), pull.base - point.behind if point else None))
    return next(cause for cause in Blamed if cause in causes)


def _why_blocked(world: World, pull: Pull, cell: Cell, evidence: int | None) -> Blamed:
    flake = next((flake for flake in pull.struck if _shows_in(flake, cell)), None)
    then = world.truth[evidence] if evidence is not None else world.start
    outage_differs = (pull.base in world.outage) != (evidence in world.outage)
    if then.get(cell) != world.truth[pull.base].get(cell) or (outage_differs and cell[0] != KERNELS):
        return Blamed.TRUNK_UNTESTED
    if flake:
        return _flake_cause(world, pull, flake)
    if evidence is not None and any(_shows_in(flake, cell) for flake in world.struck[evidence]):
        return Blamed.TRUNK_FLAKED
    return {SPEED: Blamed.FIXED_NOISE, KERNELS: Blamed.LEARNT_NOISE}.get(cell[0], Blamed.OTHER)


def _shows_in(flake: Flake, cell: Cell) -> bool:
    return flake.touches(cell) or (flake.kind == "crash" and flake.cell[:2] == cell[:2])


def _flake_cause(world: World, pull: Pull, flake: Flake) -> Blamed:
    shown = [flake in struck for struck in world.struck[: pull.newest_run + 1]]
    bursts = sum(now and not before for before, now in zip([False, *shown], shown, strict=False))
    if not bursts:
        return Blamed.FLAKE_UNSEEN
    if bursts == 1:
        return Blamed.FLAKE_SEEN_ONCE
    return Blamed.SPIKE if flake.cell[0] == SPEED and flake.kind != "lost" else Blamed.FLAKE_UNLISTED


def why_let_through(world: World, pull: Pull, outcome: Outcome) -> LetThrough:
    cell = pull.harms[0]
    finding = next((finding for finding in outcome.findings if cell_of(finding) == cell), None)
    if finding is None or finding.verdict in (Verdict.NO_RESULT, Verdict.SKIPPED):
        return LetThrough.NOT_MEASURED
    if any(flake.kind == "crash" and _shows_in(flake, cell) for flake in pull.struck):
        return LetThrough.NOT_MEASURED
    if (finding.is_cleared or not finding.changed) and any(flake.cell == cell for flake in pull.struck):
        return LetThrough.HIDDEN_BY_FLAKE
    if finding.excuse is Excuse.FLAKY:
        active = [f for f in world.flakes if f.cell == cell and f.start <= pull.base < f.end]
        gives_it = any(flake.kind in ("better", "worse") for flake in active)
        return LetThrough.SAME_AS_FLAKE if gives_it else LetThrough.OUTDATED_ENTRY
    if finding.excuse is Excuse.ON_TRUNK:
        return LetThrough.ON_TRUNK
    by_baseline = {SPEED: LetThrough.FIXED_NOISE, KERNELS: LetThrough.LEARNT_NOISE}
    return by_baseline.get(cell[0], LetThrough.OUTDATED_BASELINE)
