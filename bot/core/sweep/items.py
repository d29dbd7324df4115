"""What the sweep can find in one cell. `classify` finds these, and the issue or the proposal shows them."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core.ci.runs import Run
from bot.core.digests import digest_of
from bot.core.noise.series import Observation
from bot.core.verdicts.findings import Finding


@dataclass(frozen=True)
class Item:
    """Something about one cell. An `id` stays the same from night to night, so that a rejection is known."""

    finding: Finding
    since: (
        Run | None
    )  # The oldest run that was counted. If the cell was edited after it, the item is dropped.


@dataclass(frozen=True)
class Regression:
    """One step for the worse, between two runs. A cell that got worse twice has two."""

    finding: Finding  # With the value that this step led to.
    good: Run
    bad: Run
    was: str  # The value in the good run.
    # The good run began after a bad one, so the cause is not a new driver or machine.
    is_rechecked: bool


@dataclass(frozen=True)
class LastingChange(Item):
    """A cell that has differed from its baseline for enough runs in a row to count as changed."""

    runs: Sequence[Run]  # The first runs that showed it.
    before: Run | None  # The last run that did not.
    share: tuple[int, int] | None = None  # If it is still flaky: in how many runs it shows, of how many.
    is_settled: bool = True  # False for a regression that lasts, but not at one value.
    regressions: Sequence[Regression] = ()  # Since the cell was last good, oldest first.

    @property
    def id(self) -> str:
        finding = self.finding
        value = finding.verdict.name if finding.rule.is_measurement else finding.actual
        return digest_of(finding.cell, finding.expected, value)


@dataclass(frozen=True)
class Flake(Item):
    """A value that came and went, and that no flaky entry excuses. A cell can have several."""

    record: Sequence[Observation] = ()  # The cell's runs since it began to go back and forth.
    pulls: Sequence[int] = ()  # If only pull requests showed it: their numbers.

    @property
    def id(self) -> str:
        return digest_of("flaky", self.finding.cell)


@dataclass(frozen=True)
class Unconfirmed(Item):
    """A cell that is worse than its baseline in the newest runs, but not for long enough yet."""

    runs: Sequence[Run]


@dataclass(frozen=True)
class Retuning(Item):
    """A new tolerance under `auto`."""

    tolerance: str
    recentres: bool = False  # Whether the finding's actual is written too.

    @property
    def widening(self) -> float:
        """By how many percentage points it is wider than the present one."""
        return float(self.tolerance.removesuffix("%")) - float(self.finding.rule.slack("100"))


class Noisy(Item):
    """A measurement that keeps leaving its fixed tolerance and coming back. It needs a better tolerance."""


class WrongBaseline(Item):
    """A flaky cell that usually differs from its baseline, but not clearly for the better."""


class Drift(Item):
    """A measurement that still passes, but has used up much of its tolerance."""
