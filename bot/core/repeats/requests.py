"""A request: a job to run again, and why."""

from dataclasses import dataclass
from enum import Enum, auto

from bot.core.ci.runs import Job
from bot.core.verdicts.findings import Finding


class Need(Enum):
    """Why one more measurement could change the conclusion."""

    CHANCE = auto()  # A change that chance could explain.
    UNSURE = auto()  # A value that noise could explain.
    GAP = auto()  # Results are missing, for a cause that may go away.
    BASE = auto()  # Trunk's result may be out of date, so its commit is measured again.
    FLAKY = auto()  # A listed flake that has not shown its expected value yet.
    ASKED = auto()  # What `rerun` would start. It counts only once someone has given that command.


@dataclass(frozen=True)
class Request:
    job: Job  # Its newest execution. `job.run` is the run to repeat: for BASE, a run of trunk.
    why: Need
    findings: tuple[Finding, ...] = ()  # Those that the measurement could change.
    commit: str = ""  # For BASE, trunk's commit. If `job` is not of that commit, its workflow is dispatched.
