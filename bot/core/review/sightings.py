"""Flakes that pull requests have shown: two values of one status or count on one commit.

Each sighting is the name of a git ref, as in the ledger of started jobs, so no server is needed.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from bot.core.digests import digest_of
from bot.core.verdicts.findings import Excuse, Finding
from bot.core.verdicts.rules import Verdict

KEPT_SECONDS = 14 * 86_400
# More flakes than this on one commit come from a broken machine, not from the models.
MOST_OF_A_COMMIT = 5
MAX_VALUE_BYTES = 60

_NAME = re.compile(r"([0-9]{1,11})-([0-9]{1,9})-(own|stack|fork)-([0-9a-f]+)-x((?:[0-9a-f]{2})*)")


class Branch(StrEnum):
    """Where a pull request's code is from."""

    OWN = "own"
    STACK = "stack"
    FORK = "fork"


@dataclass(frozen=True)
class Sighting:
    at: int = field(compare=False)  # Seconds since the epoch.
    pull: int
    branch: Branch
    cell: str  # From `cell_id`.
    value: str  # Empty for a missing row.

    @property
    def name(self) -> str:
        return f"{self.at}-{self.pull}-{self.branch}-{self.cell}-x{self.value.encode().hex()}"


@dataclass(frozen=True)
class KnownFlake:
    """A pull request's flake, and the other pull requests that it has hit."""

    finding: Finding
    pulls: Collection[int]


def cell_id(finding: Finding, platform: str) -> str:
    """It holds the expected value, so that a sighting no longer counts once the cell is edited."""
    return digest_of(finding.cell, platform, finding.expected)


def parse(names: Iterable[str]) -> list[Sighting]:
    """The sightings among these names."""
    return [
        Sighting(int(m[1]), int(m[2]), Branch(m[3]), m[4], bytes.fromhex(m[5]).decode(errors="replace"))
        for m in filter(None, map(_NAME.fullmatch, names))
    ]


def flake_ids(finding: Finding) -> set[tuple[str, str]]:
    """The cell and value of each way in which this finding flaked. Empty unless it is a flake."""
    if finding.excuse is not Excuse.FLAKE or finding.expected is None or finding.unstable:
        return set()
    return {
        (cell_id(finding, each.result.feed.platform), each.value or "")
        for each in finding.deviating
        if (each.absent or each.verdict is not Verdict.NO_RESULT)
        and len((each.value or "").encode()) <= MAX_VALUE_BYTES
    }


def sightings_in(findings: Iterable[Finding], pull: int, branch: Branch, now: float) -> set[Sighting]:
    """What to remember of a pull request's findings."""
    flakes = [finding for finding in findings if flake_ids(finding)]
    if len({(finding.baseline, finding.key) for finding in flakes}) > MOST_OF_A_COMMIT:
        return set()
    return {Sighting(int(now), pull, branch, *each) for finding in flakes for each in flake_ids(finding)}


def is_proof(alike: Iterable[Sighting]) -> bool:
    """Whether sightings of one value show that the flake is trunk's, and not some pull request's own.

    That takes two pull requests, one of them from the repository itself. A stack shares its code, so
    stacked ones count only as one.
    """
    seen = list(alike)
    pulls = {None if each.branch is Branch.STACK else each.pull for each in seen}
    return len(pulls) > 1 and any(each.branch is not Branch.FORK for each in seen)


def seen_elsewhere(findings: Iterable[Finding], pull: int, sightings: Iterable[Sighting]) -> list[KnownFlake]:
    """This pull request's flakes that others have shown too."""
    pulls: dict[tuple[str, str], set[int]] = defaultdict(set)
    for each in sightings:
        pulls[each.cell, each.value].add(each.pull)
    others = ((f, {number for each in flake_ids(f) for number in pulls[each]} - {pull}) for f in findings)
    return [KnownFlake(finding, numbers) for finding, numbers in others if numbers]
