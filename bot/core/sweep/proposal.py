"""The sweep's pull request: which of the survey's items it holds, and the files that result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from bot.core.config.project import Config
from bot.core.digests import digest_of
from bot.core.errors import BadInput, text_of
from bot.core.flaky.editor import add_entries, remove_entries
from bot.core.sweep.classify import FlakyCell, LastingChange
from bot.core.sweep.health import Cleared, TrunkHealth
from bot.core.update.flaky_lists import entries_covering
from bot.core.update.plan import machine_trouble
from bot.core.update.rewrite import CellUpdate, FileUpdate, rewrite
from bot.core.verdicts.baselines import Files
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_commit import Judgement
from bot.core.verdicts.rules import Verdict


@dataclass(frozen=True)
class Proposal:
    """The rolling pull request."""

    files: Mapping[str, FileUpdate] = field(default_factory=dict)
    changes: Sequence[tuple[LastingChange, CellUpdate]] = ()
    flakes: Sequence[FlakyCell] = ()
    cleared: Sequence[Cleared] = ()
    errors: Sequence[BadInput] = ()

    @property
    def ids(self) -> list[str]:
        items: list[LastingChange | FlakyCell | Cleared] = [
            *(step for step, _ in self.changes),
            *self.flakes,
            *self.cleared,
        ]
        return sorted(item.id for item in items)

    @property
    def digest(self) -> str:
        return digest_of(sorted((path, edit.old, edit.new) for path, edit in self.files.items()))


def refusals(found: TrunkHealth, closings: Mapping[str, datetime]) -> frozenset[str]:
    """Of the ids in closed pull requests, those that still count. A value that left and came back is news."""
    anew = {
        s.id for s in found.steps if s.id in closings and s.before and s.before.created_at > closings[s.id]
    }
    return frozenset(closings) - anew


def propose(
    found: TrunkHealth, config: Config, files: Files, declined: frozenset[str] = frozenset()
) -> Proposal:
    """`declined` holds the ids of what a person has turned down."""
    latest = found.latest
    steps = _proposable([step for step in found.steps if step.id not in declined], latest, config)
    edits, changes = rewrite(latest, [step.finding for step in steps], [])
    proposal = Proposal(edits, list(zip(steps, changes, strict=True)))
    path = config.flaky.file
    flakes = [flake for flake in found.flakes if flake.id not in declined]
    cleared = [item for item in found.cleared if item.entry.file == path and item.id not in declined]
    if not (flakes or cleared):
        return proposal
    try:
        old = text_of(path, files[path]) if path in files else None
        new = remove_entries(path, old or "", [item.entry for item in cleared])
        new = add_entries(path, new, entries_covering((f for flake in flakes for f in flake.findings), path))
    except BadInput as error:
        return replace(proposal, errors=[error])
    return replace(proposal, files={**edits, path: FileUpdate(old, new)}, flakes=flakes, cleared=cleared)


def _proposable(steps: Sequence[LastingChange], latest: Judgement, config: Config) -> list[LastingChange]:
    troubled = machine_trouble([*latest.findings, *(step.finding for step in steps)], config.update)
    regressions = config.sweep.regressions == "propose"

    def fits(finding: Finding) -> bool:
        worse = finding.verdict is Verdict.FAIL or finding.status_failed
        return (
            finding.can_be_recorded
            and (finding.baseline, finding.key) not in troubled
            and (regressions or not worse)
        )

    fitting = [step for step in steps if step.is_settled and fits(step.finding)]
    cells = {step.finding.cell for step in fitting}
    # A new row is added whole or not at all.
    unsettled = {(f.baseline, f.key) for f in latest.findings if f.expected is None and f.cell not in cells}
    whole = [step for step in fitting if (step.finding.baseline, step.finding.key) not in unsettled]
    return sorted(whole, key=lambda step: (not step.finding.is_regression, step.finding.cell))
