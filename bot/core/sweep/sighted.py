"""Turns the flakes that several pull requests have shown into flakes of trunk's cells."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.core.noise.series import Observation, with_value
from bot.core.review.sightings import Sighting, cell_id, is_proof
from bot.core.sweep.classify import FlakyCell
from bot.core.sweep.entries import Versions
from bot.core.sweep.health import TrunkHealth
from bot.core.tables.numbers import parse_number
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.flakiness import is_flaky
from bot.core.verdicts.rules import Verdict


def with_sighted_flakes(found: TrunkHealth, sightings: Sequence[Sighting], versions: Versions) -> TrunkHealth:
    """Adds them, for the cells that trunk's own runs do not show to be flaky."""
    alike: dict[str, dict[str, list[Sighting]]] = defaultdict(lambda: defaultdict(list))
    for each in sightings:
        alike[each.cell][each.value].append(each)

    def flakes(usual: Finding) -> Iterator[tuple[Finding, list[Sighting]]]:
        for measurement in usual.deciding:
            for value, seen in sorted(
                alike.get(cell_id(usual, measurement.result.feed.platform), {}).items()
            ):
                if finding := _showing(replace(usual, deciding=(measurement,)), value):
                    # What was seen before someone last listed it, and then took it off, is over.
                    newest_first = [date for date, flaky in versions if is_flaky(finding, flaky)]
                    seen = [
                        each for each in seen if not newest_first or each.at > newest_first[0].timestamp()
                    ]
                    if is_proof(seen) and not is_flaky(finding, usual.evidence.flaky):
                        yield finding, seen

    known = {finding.cell for flake in found.flakes for finding in flake.findings}
    added = []
    for usual in found.latest.findings if sightings else ():
        if (
            not (usual.changed or usual.cell in known)
            and (own := list(flakes(usual)))
            and (run := usual.job.run)
        ):
            pulls = sorted({each.pull for _, seen in own for each in seen})
            added.append(FlakyCell((), [Observation(run, finding) for finding, _ in own], pulls))
    return replace(found, flakes=[*found.flakes, *added])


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
