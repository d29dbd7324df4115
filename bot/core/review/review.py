"""Everything that is known about one pull request's head, ready to be reported."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from bot.core.ci.evidence import WorkflowState
from bot.core.ci.results import Cause, Gap, Why
from bot.core.ci.runs import Job, Run
from bot.core.config.project import CONFIG_PATH, Config, parse_config
from bot.core.errors import BadInput
from bot.core.review.loosenings import Edit, config_edits, edits_between
from bot.core.review.on_trunk import TrunkEvidence, blame
from bot.core.review.siblings import Siblings, find_siblings
from bot.core.verdicts.baselines import Files
from bot.core.verdicts.judge_commit import Checkout, Judgement, job_to_blame


@dataclass(frozen=True)
class Review:
    head: str
    judgement: Judgement
    workflows: Sequence[WorkflowState] = ()
    # The watched ones, by commit: the head, then those whose results it inherits.
    runs: Mapping[str, Sequence[Run]] = field(default_factory=dict)
    files: Files = field(default_factory=dict)
    trunk: TrunkEvidence = field(default_factory=TrunkEvidence)
    merged_with: str = ""  # The base's commit, where its baselines differ from the branch's and CI saw them.
    base_files: Files = field(default_factory=dict)  # That commit's.
    stacked: bool = False
    edits_workflows: bool = False
    edited_files: Sequence[str] = ()
    edits: Sequence[Edit] = ()
    not_run: Sequence[str] = ()
    siblings: Sequence[Siblings] = ()
    starters: Mapping[str, str] = field(default_factory=dict)  # The `run` name that tests a baseline.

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
        return list(dict.fromkeys(job.run.sha for job in self.jobs if job.run and job.conclusion))

    @property
    def loosenings(self) -> list[Edit]:
        return [edit for edit in self.edits if edit.loosens]


def with_trunk(review: Review, config: Config, trunk: TrunkEvidence, checkout: Checkout) -> Review:
    """Adds what trunk tells: the findings that it shares, and the baselines that should have been fed."""
    judgement = review.judgement
    gaps, not_run = list(judgement.gaps), []
    for state in review.workflows:
        run = state.run
        if state.running:
            continue
        if state.failed_before_benchmarks:
            gaps.append(Gap(job_to_blame(state), Cause(Why.RUN_BROKE, run.workflow)))
            continue
        fed = {result.feed.baseline for result in judgement.results if result.job.workflow == run.workflow}
        due = trunk.fed.get(run.workflow) or _due_by_the_files(config, state, judgement, checkout.head)
        unfed = sorted(due - fed)
        # A baseline that the pull request deletes together with its job is not missing.
        unfed = [path for path in unfed if path in checkout.head or path not in checkout.fork_point]
        if state.went_wrong or (state.matches_no_job and review.edits_workflows):
            gaps += [Gap(job_to_blame(state), Cause(Why.NOT_FED), path) for path in unfed]
        else:
            not_run += unfed
    blamed = blame(replace(judgement, gaps=gaps), trunk, checkout.head, checkout.fork_point)
    return replace(review, judgement=blamed, trunk=trunk, not_run=not_run)


def _due_by_the_files(
    config: Config, state: WorkflowState, judgement: Judgement, files: Files
) -> frozenset[str]:
    """With no trunk run to go by: if there is only this workflow, every baseline is its to feed."""
    failures = [job.finished_at for job in state.jobs if job.conclusion == "failure" and job.finished_at]
    # A job that sums up the others fails whenever CI's checker has failed a benchmark.
    is_explained = state.broken and all(
        job in state.jobs or (job.started_at and any(end <= job.started_at for end in failures))
        for job in state.broken
    )
    if config.workflows != (state.run.workflow,) or is_explained or not state.went_wrong:
        return frozenset()
    return frozenset(filter(config.owner_of, files)) - {result.feed.fallback for result in judgement.results}


def with_edits(review: Review, config: Config, before: Files, presets: Mapping[str, str]) -> Review:
    """Adds what the pull request does to baselines, flaky lists and the config, and what it forgot."""
    after, judgement = review.files, review.judgement
    edited = sorted(path for path in {*before, *after} if before.get(path) != after.get(path))
    edits, errors = edits_between(config, before, after)
    if CONFIG_PATH in edited and CONFIG_PATH in after:
        try:
            edits += config_edits(CONFIG_PATH, config, parse_config(after[CONFIG_PATH], presets))
        except BadInput as error:
            errors.append(error)
    # A file that the base has changed meanwhile is not forgotten for what the branch's copy holds.
    merged = {**after, **{path: data for path, data in review.base_files.items() if path not in edited}}
    ran = {result.feed.baseline for result in judgement.results}
    ran.update(b.table.path for b in judgement.baselines.values() if b.table)
    distinct = {str(error): error for error in (*judgement.errors, *errors)}
    return replace(
        review,
        judgement=replace(judgement, errors=list(distinct.values())),
        edited_files=edited,
        edits=edits,
        siblings=find_siblings(config, merged, judgement, edits, ran),
    )
