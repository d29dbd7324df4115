"""`explain MODEL`, on a pull request or on the health issue."""

from collections.abc import Iterable

from bot.core.ci.pulls import Pull
from bot.core.ci.results import Gap, Why
from bot.core.flaky.lists import load_flaky
from bot.core.sweep.history import replay
from bot.core.tables.reader import names_of
from bot.core.update.plan import UnknownName
from bot.core.verdicts.judge_commit import Judgement
from bot.flows.commands.context import CommandContext
from bot.flows.review.ancestry import ancestry_of
from bot.flows.review.gather import gather_review
from bot.flows.snapshots import snapshot
from bot.flows.trunk.history import recent_results
from bot.github import commits
from bot.report.explanation import RECENT_RUNS, explanation

# Small, because anyone may use this command. Sweeps and run events store the rest of the history.
REQUEST_BUDGET = 100


def explain(call: CommandContext, pull: Pull | None) -> str:
    """Answers `explain MODEL` with the model's verdicts and its recent results on trunk."""
    project, (model,) = call.project, call.models
    branch = ancestry_of(project, pull).trunk if pull else project.default_branch
    judgement = gather_review(project, pull).judgement if pull else Judgement()
    files = snapshot(project, commits.tip(project.repo, branch) or branch)
    runs = recent_results(project, branch, RECENT_RUNS, REQUEST_BUDGET)
    timelines = project.compute(
        replay, runs, files, load_flaky(project.config.flaky, files)[0]
    ).timelines.values()
    cells = [(t, cell) for t in timelines for cell in dict.fromkeys((f.key, f.metric) for f in t.findings())]
    records = [t.observations(cell, partial=True) for t, cell in cells if model in names_of(cell[0])]
    own = [finding for finding in judgement.findings if model in names_of(finding.key)]
    lost = _lost_in(judgement.gaps, model)
    if not (own or lost or records):
        keys = {*(finding.key for finding in judgement.findings), *(cell[0] for _, cell in cells)}
        raise UnknownName("model", model, {name for key in keys for name in names_of(key)})
    if pull:
        return explanation(model, own, records, project.repo.page, lost)
    # Only the newest run gives a verdict: an older pass says nothing about a model that has since been lost.
    newest = [timeline.runs[-1][1] for timeline in timelines]
    on_trunk = [f for judged in newest for f in judged.findings.values() if model in names_of(f.key)]
    lost = _lost_in((gap for judged in newest for gap in judged.gaps), model)
    return explanation(model, on_trunk, records, project.repo.page, lost)


def _lost_in(gaps: Iterable[Gap], model: str) -> list[str]:
    """Which models a baseline has is not known if no job fed it, so such a gap is always named."""
    return [
        gap.baseline
        for gap in gaps
        if gap.cause.why in (Why.UNMATCHED, Why.NOT_FED) or any(model in names_of(key) for key in gap.models)
    ]
