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
from bot.flows.trunk.model_history import stored_runs_of
from bot.github import commits
from bot.report.commands.explanation import RECENT_RUNS, explanation

# Small, because anyone may use this command. Sweeps and run events store the rest of the history.
REQUEST_BUDGET = 100


def explain(call: CommandContext, pull: Pull | None) -> str:
    """Answers `explain MODEL` with the model's verdicts and all its stored results on trunk."""
    project, (model,) = call.project, call.models
    branch = ancestry_of(project, pull).trunk if pull else project.default_branch
    judgement = gather_review(project, pull).judgement if pull else Judgement()
    files = snapshot(project, commits.tip(project.repo, branch) or branch)
    runs = recent_results(project, branch, RECENT_RUNS, REQUEST_BUDGET)
    flaky = load_flaky(project.config.flaky, files)[0]
    timelines = project.compute(replay, runs, files, flaky).timelines.values()
    known = {(t.baseline.path, key) for t in timelines for _, judged in t.runs for key in judged.models}
    known |= {(finding.baseline, finding.key) for finding in judgement.findings}
    rows = {(path, key) for path, key in known if model in names_of(key)}
    own = [finding for finding in judgement.findings if model in names_of(finding.key)]
    lost = _lost_in(judgement.gaps, model)
    if not (lost or rows):
        raise UnknownName("model", model, {name for _, key in known for name in names_of(key)})
    if not pull:
        # Only the newest run gives a verdict: an older pass says nothing about a model that is lost now.
        newest = [timeline.runs[-1][1] for timeline in timelines]
        own = [f for judged in newest for f in judged.findings.values() if model in names_of(f.key)]
        lost = _lost_in((gap for judged in newest for gap in judged.gaps), model)
    keys = {key for _, key in rows}
    stored = stored_runs_of(project, branch, {path for path, _ in rows}, keys)
    whole = project.compute(replay, stored, files, flaky, keys).timelines.values()
    cells = [(t, cell) for t in whole for cell in dict.fromkeys((f.key, f.metric) for f in t.findings())]
    records = [timeline.observations(cell, partial=True) for timeline, cell in cells]
    agree = project.config.sweep.agree
    return project.compute(explanation, model, own, records, project.repo.page, lost, agree)


def _lost_in(gaps: Iterable[Gap], model: str) -> list[str]:
    """Which models a baseline has is not known if no job fed it, so such a gap is always named."""
    return [
        gap.baseline
        for gap in gaps
        if gap.cause.why in (Why.UNMATCHED, Why.NOT_FED) or any(model in names_of(key) for key in gap.models)
    ]
