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
from bot.core.review.on_trunk import TrunkEvidence, blame
from bot.core.review.review import Review, with_edits, with_shortfalls
from bot.core.review.siblings import only_fed, without_below
from bot.core.verdicts.baselines import Files
from bot.core.verdicts.judge_commit import BaseFiles, Checkout, Judgement, judge_all
from bot.core.verdicts.stopped_jobs import Stops
from bot.flows.context import Project
from bot.flows.results.collect import collect
from bot.flows.results.diagnose import with_causes
from bot.flows.review.ancestry import Ancestry
from bot.flows.review.due import dues_of
from bot.flows.review.edited_cells import with_edits_on_trunk
from bot.flows.review.kept import with_kept_results
from bot.flows.review.skips import with_recorded_skips
from bot.flows.review.stack import NoBottom, pulls_below
from bot.flows.review.starters import starters
from bot.flows.review.tested import tested_by, workflows_of
from bot.flows.review.trunk_evidence import trunk_evidence
from bot.flows.review.trunk_search import TrunkSearches
from bot.flows.review.trunk_tip import with_trunks_tip
from bot.flows.snapshots import snapshot
from bot.flows.trunk.coverage import fed_on_trunk
from bot.presets import PRESETS


def gather_review(
    project: Project, pull: Candidate, asked_at: datetime | None = None, files: Files | None = None
) -> Review:
    """`asked_at` leaves out later runs. `files` stands in for the head's own, as a local checkout does."""
    review = with_recorded_skips(project, pull, _review_alone(project, pull, asked_at, files))
    if review.stacked and isinstance(pull, Pull):
        with suppress(NoBottom):
            judgement = blame_below(review.judgement, _judged_below(project, pull))
            return replace(review, judgement=judgement, siblings=without_below(review.siblings, judgement))
    return review


def _judged_below(project: Project, pull: Pull) -> Iterator[tuple[Pull, Judgement]]:
    """The pull requests below, down to the first that waits for its results: it may yet have the fix."""
    for below in pulls_below(project, pull):
        review = _review_alone(project, below, is_below=True)
        yield below, review.judgement
        if review.running and not review.has_results:
            return


def _review_alone(
    project: Project,
    pull: Candidate,
    asked_at: datetime | None = None,
    files: Files | None = None,
    *,
    is_below: bool = False,
) -> Review:
    """The review without a look at the pull requests below."""
    config = project.config
    ancestry, workflows, listed = workflows_of(project, pull, asked_at, is_below=is_below)
    if not workflows and not ancestry.edits_tracked_files:
        return Review(pull.head, Judgement(), runs=listed, stacked=ancestry.stacked)
    same_as = "" if ancestry.edits_tracked_files else ancestry.fork_point.sha
    reading = project.meanwhile(lambda: snapshot(project, pull.head, same_as))
    # A commit of trunk itself has nobody else to blame.
    asks_trunk = ancestry.is_fork_point_known and not ancestry.is_on_trunk
    searches = TrunkSearches(project, ancestry) if asks_trunk else None
    asking = project.meanwhile(lambda: dues_of(project, searches, workflows, reading.result()))
    results = collect(project, workflows)
    if isinstance(pull, Pull):
        results = with_kept_results(project, pull.number, results)
    committed, dues = reading.result(), asking.result()
    workflows, results = without_unrelated_jobs(config, workflows, dues, results)

    head = committed if files is None else files
    executions = (job for state in workflows for job in state.executions)
    with_results = {job.run for job in executions if job.run and job.conclusion}
    code = {run: tested_by(project, ancestry, run) for run in with_results}
    by_id = {run.id: tested for run, tested in code.items()}
    results = [result.built_on(by_id) for result in results]
    checkout = _checkout(project, ancestry, code, head)
    results, stops = with_causes(project, results, checkout)
    judgement = project.compute(judge_all, config, checkout, results)
    review = Review(
        head=pull.head,
        judgement=judgement,
        workflows=workflows,
        runs=listed,
        files=head,
        merged_with=checkout.newest_merge.sha if checkout.newest_merge else "",
        code=code,
        base_files=checkout.newest_merge.base if checkout.newest_merge else {},
        stacked=ancestry.stacked,
    )
    review = with_shortfalls(review, config, dues, edits_workflows=ancestry.edits_workflows)
    review = _with_trunk(project, review, searches, stops, checkout)
    review = replace(review, judgement=with_erased_gaps(review.judgement))
    review = project.compute(with_edits, review, config, checkout.fork_point, PRESETS)
    if is_below:
        return review
    review = with_trunks_tip(project, ancestry, review) if isinstance(pull, Pull) else review
    if searches and review.unmeasured_edits and not review.running:
        review = with_edits_on_trunk(searches.at_newest_base(code), review)
    return _with_starters(project, review)


def _with_starters(project: Project, review: Review) -> Review:
    """Drops the siblings that no job reads, and adds how to test each baseline that needs it."""
    siblings = only_fed(review.siblings, fed_on_trunk(project)) if review.siblings else []
    untested = {path for each in siblings for path in each.baselines}
    if not review.running:
        untested |= {*review.not_run, *(cell.baseline for cell in review.unmeasured_edits)}
    return replace(review, siblings=siblings, starters=starters(project, untested))


def _checkout(project: Project, ancestry: Ancestry, code: Mapping[Run, Tested], head: Files) -> Checkout:
    """The files to judge against."""
    files_at, merged_into = partial(snapshot, project), {}
    for run, tested in code.items():
        merges = [BaseFiles(files_at(base), files_at(common), base) for base, common in tested.merges]
        if changing := [merge for merge in merges if merge.base != merge.common]:
            merged_into[run.id] = changing
    return Checkout(head, files_at(ancestry.fork_point.sha), merged_into)


def _with_trunk(
    project: Project, review: Review, searches: TrunkSearches | None, stops: Stops, checkout: Checkout
) -> Review:
    """Adds which findings and gaps are trunk's."""
    trunk = trunk_evidence(searches, review.judgement, stops) if searches else TrunkEvidence()
    tested = {job.run.sha: snapshot(project, job.run.sha) for job in stops if job.run}
    judgement = project.compute(blame, review.judgement, trunk, checkout.head, checkout.fork_point)
    judgement = project.compute(excuse_not_reached, judgement, stops, trunk, tested, checkout.fork_point)
    return replace(review, judgement=judgement, trunk=trunk)
