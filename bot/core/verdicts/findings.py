"""A finding: the verdict for one model and metric, and which excuse wins (`Finding.excuse`)."""

from dataclasses import dataclass, replace
from decimal import Decimal
from enum import StrEnum

from bot.core.ci.runs import Job
from bot.core.config.feeds import Feed
from bot.core.tables.formulas import is_formula
from bot.core.tables.numbers import parse_number
from bot.core.tables.reader import Key, model_name
from bot.core.verdicts.comparable import new_row_texts
from bot.core.verdicts.evidence import Evidence
from bot.core.verdicts.measurements import Measurement, Refusal
from bot.core.verdicts.noise import Doubt
from bot.core.verdicts.rules import OUTSIDE, QUIET, WRITABLE, Rule, Verdict
from bot.core.verdicts.trunk import NOT_ASKED, Trunk, TrunkView


@dataclass(frozen=True)
class Below:
    """The pull request lower in the stack that a finding comes from."""

    number: int
    url: str


class Excuse(StrEnum):
    """Why a changed finding does not block."""

    FLAKE = "flake"  # Another execution of the same code has the expected status or count.
    NOISE = "noise"  # The same for a measurement.
    FLAKY = "flaky"  # A flaky list covers it.
    ON_TRUNK = "on trunk"
    BELOW = "below"  # It blocks a pull request lower in the stack.
    UNSTABLE = "unstable"
    INFO = "info"  # The metric has `blocks: false`.
    UNSURE = "unsure"
    IMPROVED = "improved"  # Under `tolerance: auto`, where the sweep records a gain once it lasts.


@dataclass(slots=True)
class Finding:
    """The verdict for one model and metric of one baseline, from all jobs that measured it."""

    baseline: str
    key: Key
    metric: str
    verdict: Verdict
    actual: str | None
    deciding: tuple[Measurement, ...]  # Those that the verdict or excuse is about, changed ones first.
    evidence: Evidence
    flaky: bool = False
    trunk_view: TrunkView = NOT_ASKED
    is_cleared: bool = False  # It passes, because other executions outweigh the changed ones in `deciding`.
    listing_in_doubt: bool = False  # Every execution has a listed worse value, which trunk has not shown.
    below: Below | None = None
    status_failed: bool = False  # A number of a model whose status regressed.
    doubt: Doubt | None = None  # Why it is UNSURE.
    has_drifted: bool = False  # It passes, but has drifted on trunk, so an update can record it.

    @property
    def model(self) -> str:
        return model_name(self.key)

    @property
    def cell(self) -> tuple[str, Key, str]:
        return self.baseline, self.key, self.metric

    @property
    def first(self) -> Measurement:
        """The newest measurement that shows the finding."""
        return self.deciding[0]

    @property
    def level(self) -> Measurement:
        """The finding as one measurement, for comparing it with others."""
        number = None if self.rule.is_status else parse_number(self.actual or "")
        return replace(self.first, verdict=self.verdict, value=self.actual, number=number)

    @property
    def measurements(self) -> list[Measurement]:
        """Every execution's measurement in the job sets that show the finding, oldest first."""
        sets = {each.result.set_id for each in self.deciding}
        return [each for each in reversed(self.evidence.here) if each.result.set_id in sets]

    @property
    def deviating(self) -> list[Measurement]:
        """The deciding values that differ from the baseline."""
        return [row for each in self.deciding for row in each.values if row.changed]

    @property
    def feed(self) -> Feed:
        return self.first.result.feed

    @property
    def job(self) -> Job:
        return self.first.result.job

    @property
    def group(self) -> Key:
        """Its cells in the entry's `group` columns. Without those, each row is a group of its own."""
        places = self.feed.benchmark.group_places
        return tuple(self.key[place] for place in places) or self.key

    @property
    def expected(self) -> str | None:
        return self.deciding[0].expected

    @property
    def rule(self) -> Rule:
        return self.deciding[0].rule

    @property
    def unit(self) -> str:
        return self.deciding[0].unit

    @property
    def refusal(self) -> Refusal | None:
        return self.deciding[0].refusal

    @property
    def platform(self) -> str:
        return self.feed.platform

    @property
    def platforms(self) -> list[str]:
        """The platforms where the value differs from the baseline, or all of them if it differs on none."""
        return list(dict.fromkeys(each.result.feed.platform for each in self.deviating or self.deciding))

    @property
    def unstable(self) -> bool:
        return self.feed.unstable

    @property
    def absent(self) -> bool:
        return self.deciding[0].absent

    @property
    def trunk(self) -> Trunk:
        return self.trunk_view.state

    @property
    def trunk_actual(self) -> str | None:
        return self.trunk_view.value

    @property
    def on_trunk(self) -> bool:
        return self.trunk is Trunk.SAME

    @property
    def changed(self) -> bool:
        """Whether any execution differs from the baseline, even if cleared. The report lists these."""
        return self.verdict not in QUIET or self.is_cleared

    @property
    def is_suspect(self) -> bool:
        """Whether it blocks, or would if noise could not explain it."""
        return self.blocks or self.excuse is Excuse.UNSURE

    @property
    def is_confirmed(self) -> bool:
        """Whether enough executions agree on the change, so that another could not clear it."""
        return self.verdict is Verdict.NEW or self.evidence.confirms([m for m in self.deciding if m.changed])

    @property
    def start(self) -> Decimal:
        """Where a measurement moved from: the expected value, or trunk's if that moved the same way."""
        expected, trunk = Decimal(self.expected or 0), self.trunk_view.furthest
        has_moved = trunk is not None and (trunk - expected) * (Decimal(self.actual or 0) - expected) > 0
        return trunk if trunk is not None and has_moved else expected

    @property
    def is_too_good(self) -> bool:
        """Whether a gain under `auto` is so large that someone must look at it."""
        if not (self.rule.is_auto and self.verdict is Verdict.IMPROVED):
            return False
        return self.rule.is_too_good(self.start, Decimal(self.actual or 0))

    @property
    def excuse(self) -> Excuse | None:
        """Why this change does not block. Where several excuses apply, the first one here wins."""
        if not self.changed:
            return None
        if self.is_cleared:
            return Excuse.NOISE if self.rule.is_measurement else Excuse.FLAKE
        if self.flaky:
            return Excuse.FLAKY
        if self.on_trunk:
            return Excuse.ON_TRUNK
        if self.below is not None:
            return Excuse.BELOW
        if self.unstable:
            return Excuse.UNSTABLE
        if not self.rule.blocks:
            return Excuse.INFO
        if self.verdict is Verdict.UNSURE:
            return Excuse.UNSURE
        is_gain = self.verdict is Verdict.IMPROVED and self.rule.is_auto
        return Excuse.IMPROVED if is_gain and not self.is_too_good else None

    @property
    def blocks(self) -> bool:
        return self.changed and self.excuse is None

    @property
    def shown_verdict(self) -> Verdict:
        """The verdict that users see. A better count is no improvement if the model now fails."""
        return Verdict.FAIL if self.status_failed and self.verdict is Verdict.IMPROVED else self.verdict

    @property
    def label(self) -> str:
        """The word that every output shows: the excuse if any, or else the verdict. Unstable shows the
        verdict.
        """
        if self.has_drifted:
            return "DRIFT"
        if self.excuse is None or self.excuse is Excuse.UNSTABLE:
            return self.shown_verdict.replace("_", " ")
        return self.excuse.upper()

    @property
    def has_formula(self) -> bool:
        """Whether recording it would put a spreadsheet formula in the baseline."""
        if self.verdict is Verdict.NEW:
            return any(map(is_formula, {*self.key, *new_row_texts(self.feed, self.first.cells)}))
        return self.verdict in WRITABLE and self.rule.is_status and is_formula(self.actual or "")

    @property
    def can_be_recorded(self) -> bool:
        """Whether an update could write the actual. A floor is in the config, not in a baseline."""
        return (
            (self.verdict in WRITABLE or self.has_drifted)
            and self.rule.floor is None
            and not self.has_formula
        )

    @property
    def is_regression(self) -> bool:
        """A FAIL, or a new model that starts out failing."""
        starts_failing = (
            self.verdict is Verdict.NEW and self.rule.is_status and self.actual not in self.rule.good
        )
        return self.verdict is Verdict.FAIL or starts_failing

    @property
    def is_worse(self) -> bool:
        """Whether recording it would loosen the baseline. Any count of a model that now fails does."""
        return self.is_regression or self.status_failed or self.verdict in OUTSIDE or self.has_drifted


_SEVERITY = {verdict: rank for rank, verdict in enumerate(Verdict)}


def worst_first(finding: Finding) -> tuple[int, bool, str, Key, str]:
    """A sort key for findings: the worst verdict first, and statuses before numbers."""
    return (
        _SEVERITY[finding.verdict],
        not finding.rule.is_status,
        finding.baseline,
        finding.key,
        finding.metric,
    )
