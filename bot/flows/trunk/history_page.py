"""Trunk's history as a page, for `baseline-bot history` and for the sweep's workflow."""

from bot.core.flaky.lists import load_flaky
from bot.core.noise.segments import segments
from bot.core.sweep.history import History, replay
from bot.flows.context import Project
from bot.flows.snapshots import snapshot
from bot.flows.trunk.history import recent_results
from bot.github import commits
from bot.report.history.page import page_html
from bot.report.history.rows import page_data
from bot.report.history.tracks import track_of

# Requests for runs that are not stored. A person's token has 5,000 an hour.
REQUEST_BUDGET = 2_000


def read_history(project: Project, most_runs: int) -> tuple[str, History]:
    """The default branch's newest commit, and each workflow's newest runs against its files."""
    runs = recent_results(project, project.default_branch, most_runs, REQUEST_BUDGET)
    tip = commits.get(project.repo, f"heads/{project.default_branch}").sha
    files = snapshot(project, tip)
    return tip, project.compute(replay, runs, files, load_flaky(project.config.flaky, files)[0])


def history_page(project: Project, history: History, tip: str) -> str:
    """The page's HTML. It makes no request."""
    agree, timelines = project.config.sweep.agree, history.timelines.values()
    tracks = [track_of(each) for timeline in timelines for each in segments(timeline.series(), agree)]
    problems = [f"Not shown: {error}" for error in history.errors]
    title = f"{project.repo.name}: history of {project.default_branch}"
    return page_html(title, page_data(tracks, project.repo.page, tip, problems))
