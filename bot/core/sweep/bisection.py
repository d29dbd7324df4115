"""Which commit `bisect` runs next. Trunk's history narrows the range by itself once that run has ended."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.core.ci.runs import Run
from bot.core.noise.series import Observation
from bot.core.noise.trend import streaks_of
from bot.core.repeats.plan import Status
from bot.core.sweep.health import TrunkHealth
from bot.core.sweep.items import Regression
from bot.core.sweep.origins import Origin

# A commit whose run leaves no result is passed over. After this many in the range, bisection gives up.
MAX_UNTESTABLE = 3
# A noisy cell is measured twice at each end of the range, and a third time if those two differ.
MAX_RUNS_OF_A_COMMIT = 3


@dataclass(frozen=True)
class Probe:
    """A commit to run."""

    sha: str
    is_repeat: bool = False
    going: Run | None = None  # Its run, if that has started.


@dataclass(frozen=True)
class Bisection:
    """How far the search for one regression has come."""

    origin: Origin
    regression: Regression
    probe: Probe | None = None  # None once it has ended.
    status: Status = Status.RUNNING  # Of the probe.
    refusal: str = ""

    @property
    def goes_on(self) -> bool:
        return self.probe is not None and self.status in (Status.RUNNING, Status.WOULD_CANCEL)


def next_probe(
    origin: Origin, regression: Regression, found: TrunkHealth, tried: Sequence[Run]
) -> Probe | None:
    """None once the range cannot be narrowed. `tried` has the workflow's runs of past commits."""
    ends = [regression.good.sha, regression.bad.sha]
    inside = [commit.sha for commit in origin.candidates if commit.sha not in ends]
    if going := next((run for run in tried if not run.conclusion and run.sha in (*ends, *inside)), None):
        return Probe(going.sha, going.sha in ends, going)
    runs, finding = Counter(run.sha for run in tried), regression.finding
    seen = found.history.timelines[finding.baseline].observations((finding.key, finding.metric), partial=True)
    untested = [place for place, sha in enumerate(inside, 1) if not runs[sha]]
    is_found = not untested or (origin.source is not None and not origin.source.edited)
    is_noisy = finding.rule.is_measurement or _has_flaked(seen)
    doubted = [sha for sha in ends if is_noisy and _is_in_doubt([s for s in seen if s.run.sha == sha])]
    if is_found and origin.commits and not regression.is_rechecked:
        # On a new driver every commit is bad, and the first would get the blame.
        doubted.append(regression.good.sha)
    for sha in doubted:
        if runs[sha] < MAX_RUNS_OF_A_COMMIT:
            return Probe(sha, is_repeat=True)
    if is_found or len(inside) - len(untested) >= MAX_UNTESTABLE:
        return None
    return Probe(inside[min(untested, key=lambda place: abs(place - origin.commits / 2)) - 1])


def without_doubted_sources(origins: Sequence[Origin], bisections: Sequence[Bisection]) -> list[Origin]:
    """The origins, without naming a pull request whose commit is still being measured again."""
    doubted = [each.origin for each in bisections if each.goes_on and each.probe and each.probe.is_repeat]
    return [
        replace(origin, source=None) if any(origin is d for d in doubted) else origin for origin in origins
    ]


def _has_flaked(seen: Sequence[Observation]) -> bool:
    """Whether the cell has ever come back to a value that it had left."""
    values = [each.value for each in seen]
    return len(streaks_of(values)) > len(set(values))


def _is_in_doubt(seen: Sequence[Observation]) -> bool:
    return len(seen) < 2 or (len(seen) == 2 and seen[0].value != seen[1].value)
