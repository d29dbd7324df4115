"""Everything that is known about one pull request's head, ready to be reported."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bot.core.ci.evidence import WorkflowState
from bot.core.ci.results import Gap
from bot.core.ci.runs import Job, Run
from bot.core.ci.tested import Tested, Unproven
from bot.core.config.project import CONFIG_PATH, Config
from bot.core.errors import BadInput
from bot.core.reasons.leads import Leads
from bot.core.review.changed_rows import changed_paths
from bot.core.review.config_loosenings import config_file_edits
from bot.core.review.due import Due, NotRun, ran_only_other_jobs, shortfalls
from bot.core.review.edited_cells import EditedCell, edited_cells
from bot.core.review.loosenings import Edit, Kind, edits_between
from bot.core.review.on_trunk import TrunkEvidence
from bot.core.review.siblings import Siblings, find_siblings
from bot.core.review.sightings import KnownFlake
from bot.core.tables.reader import Key
from bot.core.verdicts.baselines import Files
from bot.core.verdicts.judge_commit import BaseFiles, Judgement


@dataclass(frozen=True)
class Review:
    head: str
    judgement: Judgement
    workflows: Sequence[WorkflowState] = ()
    # The watched ones, by commit: the head, then those whose results it inherits.
    runs: Mapping[str, Sequence[Run]] = field(default_factory=dict)
    files: Files = field(default_factory=dict)
    trunk: TrunkEvidence = field(default_factory=TrunkEvidence)
    code: Mapping[Run, Tested] = field(default_factory=dict)  # What each run with results tested.
    merged_with: BaseFiles | None = None  # The base, if CI saw baselines there that the branch lacks.
    conflicts: Collection[tuple[str, Key]] = ()  # Rows that an update must leave until a rebase.
    changed_on_trunk: Collection[tuple[str, Key, str]] = ()  # Edited cells that trunk edited after the runs.
    stacked: bool = False
    edited_files: Sequence[str] = ()
    edits: Sequence[Edit] = ()
    edited_cells: Sequence[EditedCell] = ()
    not_run: Sequence[str] = ()  # Due baselines that no job ran for, though nothing failed.
    unmatched_workflows: Sequence[str] = ()  # They ran, and the config matches none of their jobs.
    unmatched_jobs: Mapping[str, Job] = field(default_factory=dict)  # By baseline: `NotRun.lookalike`.
    siblings: Sequence[Siblings] = ()
    starters: Mapping[str, str] = field(default_factory=dict)  # The `run` name that tests a baseline.
    known_flakes: Sequence[KnownFlake] = ()
    leads: Leads = field(default_factory=Leads)  # Only looked for when a report is written.

    @property
    def jobs(self) -> list[Job]:
        return [job for state in self.workflows for job in state.jobs]

    @property
    def running(self) -> bool:
        return any(state.running for state in self.workflows)

    @property
    def has_results(self) -> bool:
        return any(job.conclusion for job in self.jobs) or bool(self.judgement.gaps)

    @property
    def tested(self) -> list[str]:
        """The commits on which the finished jobs ran."""
        return list(dict.fromkeys(job.run.sha for job in self.jobs if job.run and job.conclusion))

    @property
    def unproven(self) -> list[Unproven]:
        """Why some results do not show that the pull request works on its base."""
        return [why for why in Unproven if any(tested.unproven is why for tested in self.code.values())]

    @property
    def not_reached(self) -> list[str]:
        """The baselines that went untested without blocking, because trunk's changes stopped their jobs."""
        return sorted({gap.baseline for gap in self.judgement.gaps if gap.stopped_by_trunk})

    @property
    def skips(self) -> dict[str, str]:
        """Who has skipped each cancelled workflow that would block otherwise."""
        return {gap.job.workflow: gap.skipped_by for gap in self.judgement.gaps if gap.skipped_by}

    @property
    def unmeasured_edits(self) -> list[EditedCell]:
        return [cell for cell in self.edited_cells if not cell.is_measured]

    @property
    def loosenings(self) -> list[Edit]:
        return [edit for edit in self.edits if edit.loosens]

    @property
    def changed_keys(self) -> list[Edit]:
        """The edits to the config that are not known to loosen a check."""
        return [edit for edit in self.edits if edit.kind is Kind.CHANGED]


def with_shortfalls(
    review: Review, config: Config, dues: Mapping[str, Due], *, edits_workflows: bool
) -> Review:
    """Adds the baselines that each workflow left without a job."""
    judgement, states = review.judgement, [state for state in review.workflows if state.run.workflow in dues]
    found = [
        each
        for state in states
        for each in shortfalls(config, state, dues[state.run.workflow], edits_workflows=edits_workflows)
    ]
    not_run = [each for each in found if isinstance(each, NotRun)]
    ran = {result.feed.baseline for result in judgement.results if not result.feed.benchmark.partial}
    return replace(
        review,
        judgement=replace(
            judgement, gaps=[*judgement.gaps, *(each for each in found if isinstance(each, Gap))]
        ),
        not_run=sorted({each.baseline for each in not_run if not each.lookalike} - ran),
        unmatched_jobs={each.baseline: each.lookalike for each in not_run if each.lookalike},
        unmatched_workflows=[
            s.run.workflow for s in states if s.unmatched and ran_only_other_jobs(config, s)
        ],
    )


def with_edits(review: Review, config: Config, before: Files, presets: Mapping[str, str]) -> Review:
    """Adds the pull request's edits, and the untested baselines that probably need the same change."""
    after, judgement = review.files, review.judgement
    edited = changed_paths(before, after)
    edits, errors = edits_between(config, before, after)
    if CONFIG_PATH in edited:
        try:
            edits += config_file_edits(config, before, after, presets)
        except BadInput as error:
            errors.append(error)
    # For files that the pull request did not edit, use the base's copy: it may have the change already.
    base = review.merged_with.base if review.merged_with else {}
    merged = {**after, **{path: data for path, data in base.items() if path not in edited}}
    ran = {result.feed.baseline for result in judgement.results if not result.feed.benchmark.partial}
    ran |= {b.table.path for path, b in judgement.baselines.items() if b.table and path in ran}
    distinct = {str(error): error for error in (*judgement.errors, *errors)}
    return replace(
        review,
        judgement=replace(judgement, errors=list(distinct.values())),
        edited_files=edited,
        edits=edits,
        edited_cells=edited_cells(config, before, after, judgement),
        siblings=find_siblings(config, merged, judgement, edits, ran),
    )
