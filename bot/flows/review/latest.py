"""Finds each baseline's newest results on the default branch, for `--latest`."""

from collections import defaultdict
from datetime import UTC, datetime

from bot.core.review.latest import Latest, Results, could_improve, judge_latest, newest_whole, run_of
from bot.core.verdicts.baselines import Files
from bot.flows.context import Project
from bot.flows.review.trunk_search import TrunkSearch
from bot.flows.snapshots import snapshot
from bot.flows.trunk.history import watched_workflows
from bot.flows.trunk.sweep import tip_of


def gather_latest(project: Project, files: Files | None) -> Latest:
    """Judges each baseline's newest results on trunk against `files`, or else against the tip's files."""
    tip, committed = tip_of(project)
    search = TrunkSearch(project, project.default_branch, tip.sha, datetime.now(UTC))
    runs: dict[str, list[Results]] = defaultdict(list)
    for of_commit in search.nearest(watched_workflows(project).keys()):
        feeds = search.feeds(of_commit)
        wanted = {feed.baseline for feed in feeds if could_improve(feed, runs.get(feed.baseline, ()))}
        for path, results in search.results(of_commit, wanted).items():
            runs[path].append(results)
    commits = {run_of(newest_whole(of_path)).sha for of_path in runs.values()}
    tested = {sha: snapshot(project, sha) for sha in commits}
    return project.compute(
        judge_latest, project.config, runs, committed if files is None else files, committed, tested
    )
