"""From a pull request to everything that is known about it. Every way in judges through here."""

from dataclasses import replace
from datetime import datetime

from bot.core.ci.pulls import Candidate
from bot.core.review.on_trunk import TrunkEvidence
from bot.core.review.review import Review, with_edits, with_trunk
from bot.core.verdicts.baselines import Files
from bot.core.verdicts.judge_commit import Checkout, Judgement, judge_all
from bot.flows.context import Project
from bot.flows.results.collect import collect
from bot.flows.results.diagnose import with_causes
from bot.flows.review.ancestry import built_on, workflows_of
from bot.flows.review.trunk_evidence import search_under, starters, trunk_evidence
from bot.flows.snapshots import snapshot
from bot.presets import PRESETS


def gather_review(
    project: Project, pull: Candidate, asked_at: datetime | None = None, files: Files | None = None
) -> Review:
    """`asked_at` leaves out later runs. `files` stands in for the head's own, as a local checkout does."""
    config = project.config
    ancestry, workflows, listed = workflows_of(project, pull, asked_at)
    if not workflows and not ancestry.edits_tracked_files:
        return Review(pull.head, Judgement(), runs=listed)
    reading = project.meanwhile(lambda: snapshot(project, pull.head))
    placing = project.meanwhile(lambda: [(s, search_under(project, ancestry, s)) for s in workflows])
    results = collect(project, workflows)
    committed, pasts = reading.result(), placing.result()
    results = with_causes(project, results)

    fork_sha = ancestry.fork_point.sha
    head = committed if files is None else files
    fork_point = snapshot(project, fork_sha) if ancestry.edits_tracked_files else committed
    runs = {job.run for s in workflows for job in s.jobs if job.run and job.conclusion}
    bases = {run.id: sha for run in runs if (sha := built_on(project, ancestry, run)) != fork_sha}
    merged_into = {run: snapshot(project, sha) for run, sha in bases.items()}
    checkout = Checkout(
        head, fork_point, {run: base for run, base in merged_into.items() if base != fork_point}
    )
    judgement = judge_all(config, checkout, results)

    review = Review(
        head=pull.head,
        judgement=judgement,
        workflows=workflows,
        runs=listed,
        files=head,
        merged_with=bases[max(checkout.merged_into)] if checkout.merged_into else "",
        base_files=checkout.newest_base,
        stacked=ancestry.stacked,
        edits_workflows=ancestry.edits_workflows,
    )
    # A commit of trunk itself has nobody else to blame.
    asks_trunk = ancestry.is_fork_point_known and not ancestry.is_on_trunk
    trunk = trunk_evidence(pasts, judgement) if asks_trunk else TrunkEvidence()
    review = with_edits(with_trunk(review, config, trunk, checkout), config, fork_point, PRESETS)
    untested = {path for siblings in review.siblings for path in siblings.baselines}
    return replace(review, starters=starters(project, project.default_branch, untested))
