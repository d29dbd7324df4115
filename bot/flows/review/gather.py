"""From a pull request to everything that is known about it. Every way in judges through here."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

from bot.core.ci.pulls import Candidate, Pull
from bot.core.ci.runs import Run
from bot.core.ci.tested import Tested
from bot.core.repeats.known import with_erased_gaps
from bot.core.review.below import blame_below
from bot.core.review.due import without_unrelated_jobs
from bot.core.review.not_reached import excuse_not_reached
from bot.core.review.on_trunk import blame
from bot.core.review.review import Review, with_edits, with_shortfalls
from bot.core.review.siblings import without_below
from bot.core.verdicts.baselines import Files
from bot.core.verdicts.judge_commit import BaseFiles, Checkout, Judgement, judge_all
from bot.flows.context import Project
from bot.flows.results.collect import collect
from bot.flows.results.diagnose import with_causes
from bot.flows.review.ancestry import Ancestry
from bot.flows.review.due import dues_of
from bot.flows.review.edited_cells import with_edits_on_trunk
from bot.flows.review.kept import with_kept_results
from bot.flows.review.skips import with_recorded_skips
from bot.flows.review.stack import NoBottom, pulls_below
from bot.flows.review.starters import with_starters
from bot.flows.review.tested import tested_by, workflows_of
from bot.flows.review.trunk_evidence import trunk_evidence
from bot.flows.review.trunk_search import TrunkSearches
from bot.flows.review.trunk_tip import with_trunks_tip
from bot.flows.snapshots import snapshot
from bot.presets import PRESETS


def gather_review(
    project: Project, pull: Candidate, asked_at: datetime | None = None, files: Files | None = None
) -> Review:
    """`asked_at` leaves out later runs. `files` stands in for the head's own, as a local checkout does."""
    review, searches = _judged(project, pull, asked_at, files)
    ancestry = searches.ancestry
    if not review.workflows and not ancestry.edits_tracked_files:
        return review
    before = snapshot(project, ancestry.fork_point.sha)
    review = project.compute(with_edits, review, project.config, before, PRESETS)
    review = with_edits_on_trunk(searches, review)
    if isinstance(pull, Pull):
        review = with_recorded_skips(project, pull, with_trunks_tip(project, ancestry, review))
        with suppress(NoBottom):
            judgement = blame_below(review.judgement, _judged_below(project, pull) if review.stacked else ())
            review = replace(review, judgement=judgement, siblings=without_below(review.siblings, judgement))
    return with_starters(project, review)


def _judged_below(project: Project, pull: Pull) -> Iterator[tuple[Pull, Judgement]]:
    """The pull requests below, down to the first that waits for its results: it may yet have the fix."""
    for below in pulls_below(project, pull):
        review, _ = _judged(project, below, is_below=True)
        yield below, review.judgement
        if review.running and not review.has_results:
            return


def _judged(
    project: Project,
    pull: Candidate,
    asked_at: datetime | None = None,
    files: Files | None = None,
    *,
    is_below: bool = False,
) -> tuple[Review, TrunkSearches]:
    """The commit's own findings and gaps, held against trunk."""
    config = project.config
    ancestry, workflows, listed = workflows_of(project, pull, asked_at, is_below=is_below)
    searches = TrunkSearches(project, ancestry)
    review = Review(pull.head, Judgement(), runs=listed, stacked=ancestry.stacked)
    if not workflows and not ancestry.edits_tracked_files:
        return review, searches

    # The baselines and trunk's jobs are read while the results download.
    same_as = "" if ancestry.edits_tracked_files else ancestry.fork_point.sha
    reading = project.meanwhile(lambda: snapshot(project, pull.head, same_as))
    asking = project.meanwhile(lambda: dues_of(project, searches, workflows, reading.result()))
    results = collect(project, workflows)
    if isinstance(pull, Pull):
        results = with_kept_results(project, pull.number, results)
    dues, head = asking.result(), reading.result() if files is None else files
    workflows, results = without_unrelated_jobs(config, workflows, dues, results)

    with_results = {job.run for state in workflows for job in state.executions if job.run and job.conclusion}
    code = {run: tested_by(project, ancestry, run) for run in with_results}
    by_id, checkout = {run.id: code[run] for run in code}, _checkout(project, ancestry, code, head)
    results, stops = with_causes(project, [result.built_on(by_id) for result in results], checkout)
    judgement = project.compute(judge_all, config, checkout, results)
    review = replace(
        review,
        judgement=judgement,
        workflows=workflows,
        files=head,
        code=code,
        merged_with=checkout.newest_merge,
    )
    review = with_shortfalls(review, config, dues, edits_workflows=ancestry.edits_workflows)

    trunk = trunk_evidence(searches, review.judgement, stops)
    tested = {job.run.sha: snapshot(project, job.run.sha) for job in stops if job.run}
    judgement = project.compute(blame, review.judgement, trunk, head, checkout.fork_point)
    judgement = project.compute(excuse_not_reached, judgement, stops, trunk, tested, checkout.fork_point)
    return replace(review, judgement=with_erased_gaps(judgement), trunk=trunk), searches


def _checkout(project: Project, ancestry: Ancestry, code: Mapping[Run, Tested], head: Files) -> Checkout:
    """The files to judge against."""
    files_at, merged_into = partial(snapshot, project), {}
    for run, tested in code.items():
        merges = [BaseFiles(files_at(base), files_at(common), base) for base, common in tested.merges]
        if changing := [merge for merge in merges if merge.base != merge.common]:
            merged_into[run.id] = changing
    return Checkout(head, files_at(ancestry.fork_point.sha), merged_into)
