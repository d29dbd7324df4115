"""The sweep's pull request: which of trunk's changes it holds, and the new texts of the files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from bot.core.config.project import Config
from bot.core.digests import digest_of
from bot.core.errors import BadInput, text_of
from bot.core.flaky.editor import add_entries, remove_entries
from bot.core.noise.series import tolerance_cell
from bot.core.sweep.entries import EntryRecord
from bot.core.sweep.health import TrunkHealth
from bot.core.sweep.items import Flake, LastingChange, Retuning
from bot.core.update.flaky_lists import entries_covering
from bot.core.update.plan import machine_trouble
from bot.core.update.rewrite import CellUpdate, FileUpdate, rewrite
from bot.core.verdicts.baselines import Baseline, Files
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_commit import Judgement
from bot.core.verdicts.rules import Verdict


@dataclass(frozen=True)
class Proposal:
    """The contents of the sweep's one pull request, which each sweep updates."""

    files: Mapping[str, FileUpdate] = field(default_factory=dict)
    changes: Sequence[tuple[LastingChange, CellUpdate]] = ()
    flakes: Sequence[Flake] = ()
    clean_entries: Sequence[EntryRecord] = ()
    errors: Sequence[BadInput] = ()
    retunings: Sequence[Retuning] = ()  # Of rows that the baselines have already.
    retuning_ids: Sequence[str] = ()

    @property
    def ids(self) -> list[str]:
        """The ids of its items. They are stored as rejected if a person closes it."""
        others = {change.id for change, _ in self.changes}
        others |= {flake.id for flake in self.flakes} | {record.id for record in self.clean_entries}
        return [*self.retuning_ids, *sorted(others)]

    @property
    def digest(self) -> str:
        """A digest that changes when the branch has to be pushed again."""
        return digest_of(sorted((path, edit.old, edit.new) for path, edit in self.files.items()))


def refusals(found: TrunkHealth, closings: Mapping[str, datetime]) -> frozenset[str]:
    """The ids not to propose. A rejected value is proposed again only if it goes away and returns."""
    returned = {
        change.id
        for change in found.changes
        if change.id in closings and change.before and change.before.created_at > closings[change.id]
    }
    return frozenset(closings) - returned


def propose(
    found: TrunkHealth, config: Config, files: Files, declined: frozenset[str] = frozenset()
) -> Proposal:
    """Chooses what is safe to record and writes it. `declined` holds the ids that a person rejected."""
    latest = found.latest
    changes = _proposable([change for change in found.changes if change.id not in declined], latest, config)
    proposal = _with_baselines(found, latest, changes, declined)
    path = config.flaky.file
    flakes = [flake for flake in found.of(Flake) if flake.id not in declined]
    clean_entries = [
        item for item in found.clean_entries if item.entry.file == path and item.id not in declined
    ]
    if not (flakes or clean_entries):
        return proposal
    try:
        old = text_of(path, files[path]) if path in files else None
        new = remove_entries(path, old or "", [item.entry for item in clean_entries])
        new = add_entries(path, new, entries_covering((flake.finding for flake in flakes), path))
    except BadInput as error:
        return replace(proposal, errors=[error])
    return replace(
        proposal,
        files={**proposal.files, path: FileUpdate(old, new)},
        flakes=flakes,
        clean_entries=clean_entries,
    )


def _with_baselines(
    found: TrunkHealth, latest: Judgement, changes: Sequence[LastingChange], declined: frozenset[str]
) -> Proposal:
    """Writes the changes, and the tolerances that are due."""
    due, recorded = found.of(Retuning), {change.finding.cell for change in changes}
    ids = {path: _retuning_id(latest.baselines[path]) for path in {each.finding.baseline for each in due}}
    of_new_rows = [r for r in due if r.finding.expected is None and r.finding.cell in recorded]
    retunings = [r for r in due if r.finding.expected is not None and ids[r.finding.baseline] not in declined]
    findings = [*(change.finding for change in changes), *(r.finding for r in retunings if r.recentres)]
    beside = [tolerance_cell(each.finding, each.tolerance) for each in (*of_new_rows, *retunings)]
    edits, written = rewrite(latest, findings, [], beside)
    return Proposal(
        edits,
        list(zip(changes, written[: len(changes)], strict=True)),
        retunings=retunings,
        retuning_ids=sorted({ids[each.finding.baseline] for each in retunings}),
    )


def _retuning_id(baseline: Baseline) -> str:
    """One id for all of a file's tolerances. Once rejected, they are left alone until the file changes."""
    return digest_of("tolerances", baseline.path, baseline.table and baseline.table.text)


def _proposable(changes: Sequence[LastingChange], latest: Judgement, config: Config) -> list[LastingChange]:
    troubled = machine_trouble([*latest.findings, *(change.finding for change in changes)], config.update)
    regressions = config.sweep.regressions == "propose"

    def fits(finding: Finding) -> bool:
        worse = finding.verdict is Verdict.FAIL or finding.status_failed
        return (
            finding.can_be_recorded
            and not finding.is_too_good
            and (finding.baseline, finding.key) not in troubled
            and (regressions or not worse)
        )

    fitting = [change for change in changes if change.is_settled and fits(change.finding)]
    cells = {change.finding.cell for change in fitting}
    # A new row is added whole or not at all.
    unsettled = {(f.baseline, f.key) for f in latest.findings if f.expected is None and f.cell not in cells}
    whole = [change for change in fitting if (change.finding.baseline, change.finding.key) not in unsettled]
    return sorted(whole, key=lambda change: (not change.finding.is_regression, change.finding.cell))
