"""`explain MODEL`, on a pull request or on the health issue."""

from bot.core.ci.pulls import Pull
from bot.core.flaky.lists import load_flaky
from bot.core.sweep.history import replay
from bot.core.tables.reader import names_of
from bot.core.update.plan import UnknownName
from bot.flows.commands.context import CommandContext
from bot.flows.review.ancestry import ancestry_of
from bot.flows.review.gather import gather_review
from bot.flows.snapshots import snapshot
from bot.flows.trunk.history import recent_results
from bot.github import commits
from bot.report.explanation import RECENT_RUNS, explanation

# Anyone may ask, so it fetches little; the sweep and finished runs fill in the rest.
REQUEST_BUDGET = 100


def explain(call: CommandContext, pull: Pull | None) -> str:
    project, (model,) = call.project, call.models
    branch = ancestry_of(project, pull).trunk if pull else project.default_branch
    findings = gather_review(project, pull).judgement.findings if pull else []
    files = snapshot(project, commits.tip(project.repo, branch) or branch)
    runs = recent_results(project, branch, RECENT_RUNS, REQUEST_BUDGET)
    timelines = replay(runs, files, load_flaky(project.config.flaky, files)[0]).timelines.values()
    cells = [(t, cell) for t in timelines for cell in dict.fromkeys((f.key, f.metric) for f in t.findings())]
    stories = [timeline.story(cell, partial=True) for timeline, cell in cells if model in names_of(cell[0])]
    own = [finding for finding in findings if model in names_of(finding.key)]
    if not (own or stories):
        keys = {*(finding.key for finding in findings), *(cell[0] for _, cell in cells)}
        raise UnknownName("model", model, {name for key in keys for name in names_of(key)})
    on_trunk = [story[-1].finding for story in stories if story and story[-1].finding]
    return explanation(model, own if pull else on_trunk, stories, project.repo.page)
