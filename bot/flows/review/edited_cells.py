"""Asks trunk about the edited cells that no job measured on the pull request."""

from dataclasses import replace

from bot.core.ci.results import Result
from bot.core.config.feeds import is_extra
from bot.core.review.edited_cells import with_trunks_support
from bot.core.review.review import Review
from bot.flows.review.trunk_search import TrunkSearches
from bot.flows.trunk.history import watched_workflows


def with_edits_on_trunk(searches: TrunkSearches, review: Review) -> Review:
    """Holds each such baseline's nearest result on trunk against the edited file."""
    if review.running or not (review.unmeasured_edits and searches.is_asked):
        return review
    project, files, search = searches.project, review.files, searches.at_newest_base(review.code)
    wanted = {cell.baseline for cell in review.unmeasured_edits}
    found: list[Result] = []
    for of_commit in search.nearest(watched_workflows(project).keys()):
        read = {
            f.baseline: f.baseline if f.baseline in files else f.fallback or ""
            for f in search.feeds(of_commit)
        }
        for path, results in search.results(of_commit, {p for p in read if read[p] in wanted}).items():
            if any(result.is_whole and not is_extra(project.config, result.feed) for result in results):
                found += results
                wanted.discard(read[path])
        if not wanted:
            break
    cells = project.compute(with_trunks_support, project.config, review.edited_cells, files, found)
    return replace(review, edited_cells=cells)
