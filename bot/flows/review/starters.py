"""Says how to test the baselines that a review found untested: with which `run NAME` command."""

from dataclasses import replace

from bot.core.review.review import Review
from bot.core.review.siblings import only_fed
from bot.flows.context import Project
from bot.flows.trunk.coverage import fed_by, fed_on_trunk


def with_starters(project: Project, review: Review) -> Review:
    """Drops the siblings that no job reads, and names a workflow that feeds each untested baseline."""
    siblings = only_fed(review.siblings, fed_on_trunk(project)) if review.siblings else []
    untested = {path for each in siblings for path in each.baselines}
    if not review.running:
        untested |= {*review.not_run, *(cell.baseline for cell in review.unmeasured_edits)}
    starters: dict[str, str] = {}
    for name in project.config.run if untested else ():
        for path in untested.intersection(fed_by(project, name) or ()):
            starters.setdefault(path, name)
    return replace(review, siblings=siblings, starters=starters)
