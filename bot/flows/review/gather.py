"""From a pull request to everything that is known about it. Every way in judges through here."""

from dataclasses import replace
from datetime import datetime

from bot.core.ci.pulls import Pull
from bot.core.review.on_trunk import TrunkView
from bot.core.review.review import Assessment, with_edits, with_trunk
from bot.core.verdicts.baselines import Files
from bot.core.verdicts.judge_commit import Checkout, Judgement, judge_all
from bot.flows.context import Project
from bot.flows.results.collect import collect
from bot.flows.results.diagnose import with_causes
from bot.flows.review.ancestry import built_on, standings_of
from bot.flows.review.trunk_evidence import past_under, starters, trunk_view
from bot.flows.snapshots import snapshot
from bot.presets import PRESETS


def assess(
    project: Project, pull: Pull, asked_at: datetime | None = None, files: Files | None = None
) -> Assessment:
    """`asked_at` leaves out later runs. `files` stands in for the head's own, as a local checkout does."""
    config = project.config
    lineage, standings, listed = standings_of(project, pull, asked_at)
    if not standings and not lineage.edits_tracked_files:
        return Assessment(pull.head, Judgement(), runs=listed)
    reading = project.meanwhile(lambda: snapshot(project, pull.head))
    placing = project.meanwhile(lambda: [(s, past_under(project, lineage, s)) for s in standings])
    results = collect(project, standings)
    committed, pasts = reading.result(), placing.result()
    results = with_causes(project, results)

    fork_sha = lineage.fork_point.sha
    head = committed if files is None else files
    fork_point = snapshot(project, fork_sha) if lineage.edits_tracked_files else committed
    runs = {job.run for s in standings for job in s.jobs if job.run and job.conclusion}
    bases = {run.id: sha for run in runs if (sha := built_on(project, lineage, run)) != fork_sha}
    merged_into = {run: snapshot(project, sha) for run, sha in bases.items()}
    checkout = Checkout(
        head, fork_point, {run: base for run, base in merged_into.items() if base != fork_point}
    )
    judgement = judge_all(config, checkout, results)

    assessment = Assessment(
        head=pull.head,
        judgement=judgement,
        standings=standings,
        runs=listed,
        files=head,
        merged_with=bases[max(checkout.merged_into)] if checkout.merged_into else "",
        base_files=checkout.newest_base,
        stacked=lineage.stacked,
        edits_workflows=lineage.edits_workflows,
    )
    # A commit of trunk itself has nobody else to blame.
    trunk = TrunkView() if lineage.is_on_trunk else trunk_view(pasts, judgement)
    assessment = with_edits(with_trunk(assessment, config, trunk, checkout), config, fork_point, PRESETS)
    untested = {path for twins in assessment.twins for path in twins.baselines}
    return replace(assessment, starters=starters(project, project.default_branch, untested))
