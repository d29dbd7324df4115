"""A finding: the verdict for one model and metric, and which excuse wins (`Finding.excuse`)."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from bot.core.ci.results import Result
from bot.core.tables.formulas import is_formula
from bot.core.tables.reader import Cells, Key, model_name
from bot.core.verdicts.comparable import new_row_texts
from bot.core.verdicts.noise import Doubt
from bot.core.verdicts.rules import OUTSIDE, QUIET, WRITABLE, Rule, Verdict


class Refusal(Enum):
    """Why a number that a job did report is NO RESULT."""

    ZERO = auto()  # A time of zero or less: the timer measured nothing.
    UNIT = auto()  # Its unit does not convert to the baseline's.


@dataclass(slots=True)
class Reading:
    """One job's value and verdict for one cell."""

    result: Result
    rule: Rule
    verdict: Verdict
    expected: str | None
    value: str | None
    absent: bool = False  # The job's set has no row for the model.
    unit: str = ""  # Of `expected` and `value` alike, unless the unit is refused.
    refusal: Refusal | None = None
    cells: Cells = field(default_factory=dict)  # The job's row.


class Trunk(Enum):
    """How trunk's result for the same cell compares with a finding."""

    NOT_ASKED = auto()
    UNKNOWN = auto()
    DIFFERS = auto()
    SAME = auto()
    RECOVERED = auto()  # It had the same change before the commit that CI built on, and no longer after it.


@dataclass(frozen=True)
class Below:
    """The pull request lower in the stack that a finding comes from."""

    number: int
    url: str


class Excuse(StrEnum):
    """Why a changed finding does not block."""

    FLAKY = "flaky"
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
    readings: tuple[Reading, ...]  # Those that differ from the baseline come first.
    flaky: bool = False
    trunk: Trunk = Trunk.NOT_ASKED
    trunk_actual: str | None = None
    below: Below | None = None
    status_failed: bool = False  # A number of a model whose status regressed.
    doubt: Doubt | None = None  # Why it is UNSURE.
    repeated: bool = False  # Under `auto`: the job's earlier execution was outside the tolerance too.
    has_drifted: bool = False  # It passes, but has drifted on trunk, so an update can record it.

    @property
    def model(self) -> str:
        return model_name(self.key)

    @property
    def cell(self) -> tuple[str, Key, str]:
        return self.baseline, self.key, self.metric

    @property
    def group(self) -> Key:
        """Its cells in the entry's `group` columns. Without those, each row is a group of its own."""
        places = self.readings[0].result.feed.benchmark.group_places
        return tuple(self.key[place] for place in places) or self.key

    @property
    def expected(self) -> str | None:
        return self.readings[0].expected

    @property
    def rule(self) -> Rule:
        return self.readings[0].rule

    @property
    def unit(self) -> str:
        return self.readings[0].unit

    @property
    def refusal(self) -> Refusal | None:
        return self.readings[0].refusal

    @property
    def platform(self) -> str:
        return self.readings[0].result.feed.platform

    @property
    def platforms(self) -> list[str]:
        """The platforms where the value differs from the baseline, or all of them if it differs on none."""
        straying = [reading for reading in self.readings if reading.verdict not in QUIET]
        return list(dict.fromkeys(reading.result.feed.platform for reading in straying or self.readings))

    @property
    def unstable(self) -> bool:
        return self.readings[0].result.feed.unstable

    @property
    def absent(self) -> bool:
        return self.readings[0].absent

    @property
    def on_trunk(self) -> bool:
        return self.trunk is Trunk.SAME

    @property
    def changed(self) -> bool:
        return self.verdict not in QUIET

    @property
    def excuse(self) -> Excuse | None:
        """Why this change does not block. Where several excuses apply, the first one here wins."""
        if not self.changed:
            return None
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
        return Excuse.IMPROVED if self.verdict is Verdict.IMPROVED and self.rule.is_auto else None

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
            reading = self.readings[0]
            return any(map(is_formula, {*self.key, *new_row_texts(reading.result.feed, reading.cells)}))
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
