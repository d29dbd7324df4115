"""Turns the flakes that several pull requests have shown into flakes of trunk's cells."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.core.noise.series import with_value
from bot.core.review.sightings import Sighting, cell_id, is_proof
from bot.core.sweep.entries import Versions
from bot.core.sweep.health import TrunkHealth
from bot.core.sweep.items import Flake
from bot.core.tables.numbers import parse_number
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.flakiness import is_flaky
from bot.core.verdicts.rules import Verdict


def with_sighted_flakes(found: TrunkHealth, sightings: Sequence[Sighting], versions: Versions) -> TrunkHealth:
    """Adds them, for the cells that trunk's own runs do not show to be flaky."""
    alike: dict[str, dict[str, list[Sighting]]] = defaultdict(lambda: defaultdict(list))
    for each in sightings:
        alike[each.cell][each.value].append(each)

    def flakes(usual: Finding) -> Iterator[Flake]:
        for value, seen in sorted(alike.get(cell_id(usual, usual.platform), {}).items()):
            finding = _showing(usual, value)
            if finding is None or is_flaky(finding, usual.evidence.flaky):
                continue
            # What was seen before someone last listed it, and then took it off, is over.
            listed_at = next((date.timestamp() for date, flaky in versions if is_flaky(finding, flaky)), 0)
            if is_proof(recent := [each for each in seen if each.at > listed_at]):
                yield Flake(finding, None, pulls=[each.pull for each in recent])

    known = {flake.finding.cell for flake in found.of(Flake)}
    quiet = [f for f in found.latest.findings if not f.changed and f.cell not in known]
    by_job = (replace(finding, deciding=(each,)) for finding in quiet for each in finding.deciding)
    return replace(found, items=[*found.items, *(flake for usual in by_job for flake in flakes(usual))])


def _showing(usual: Finding, value: str) -> Finding | None:
    """The finding that trunk would have had with this value. An empty one is a missing row."""
    if usual.expected is None or (value and not usual.rule.is_status and parse_number(value) is None):
        return None
    verdict = usual.rule.compare(usual.expected, value) if value else Verdict.NO_RESULT
    measurement = replace(
        with_value(usual, value).first, verdict=verdict, value=value or None, absent=not value
    )
    finding = replace(usual, verdict=verdict, actual=measurement.value, deciding=(measurement,), flaky=False)
    return finding if finding.changed else None
