"""Takes each bisection one step further. Every sweep does this."""

from collections.abc import Sequence
from dataclasses import replace

from bot.core.repeats.ledger import DAY, Ledger, bisection
from bot.core.repeats.plan import Status
from bot.core.sweep.bisection import Bisection, next_probe
from bot.core.sweep.health import TrunkHealth
from bot.core.sweep.items import Regression
from bot.core.sweep.origins import Origin
from bot.core.tables.reader import names_of
from bot.flows.context import Project
from bot.flows.repeats import ledger, past_commits
from bot.github import runs
from bot.github.errors import Refused
from bot.report.pull import trouble


def go_on(
    project: Project, found: TrunkHealth, origins: Sequence[Origin], model: str = ""
) -> dict[str, list[Bisection]]:
    """The bisections that were going, and one for `model`, by their subjects in the ledger."""
    if project.config.repeat.at_commit is None or not origins:
        return {}
    known = ledger.read(project)
    subjects = dict.fromkeys(
        [*(entry.subject for entry in known.bisections), *[bisection(model)] * bool(model)]
    )
    # Regressions in one range and workflow share their runs.
    steps: dict[tuple[str, str, str], Bisection] = {}
    by_subject: dict[str, list[Bisection]] = {}
    for subject in subjects:
        own = {}
        for origin in origins:
            for each in origin.regressions:
                if subject in map(bisection, names_of(each.finding.key)):
                    key = each.good.sha, each.bad.sha, each.bad.workflow
                    own[key] = steps[key] = steps.get(key) or _step(project, known, found, origin, each)
        by_subject[subject] = list(own.values())
        _keep_entry(project, known, subject, by_subject[subject])
    return by_subject


def _step(
    project: Project, known: Ledger, found: TrunkHealth, origin: Origin, regression: Regression
) -> Bisection:
    # A run that an earlier release stored lacks its workflow's path.
    like = (
        regression.bad if regression.bad.path else runs.get(project.repo, regression.bad.id) or regression.bad
    )
    tried = past_commits.dispatched(project, like.workflow_id)
    probe = next_probe(origin, regression, found, tried)
    step = Bisection(origin, regression, probe)
    if probe is None or probe.going:
        return step
    earlier = sum(run.sha == probe.sha for run in tried)
    try:
        return replace(
            step, status=past_commits.run_at(project, known, like, probe.sha, jobs=0, earlier=earlier)
        )
    except Refused as error:
        return replace(step, status=Status.REFUSED, refusal=trouble.refusal(error.reason, error.permission))


def _keep_entry(project: Project, known: Ledger, subject: str, steps: Sequence[Bisection]) -> None:
    """The entry is renewed while the bisection goes on, since entries expire, and removed when it ends."""
    entries = [entry for entry in known.bisections if entry.subject == subject]
    if not any(step.goes_on for step in steps):
        for entry in entries:
            ledger.remove(project, entry)
    elif all(entry.at < known.now - DAY for entry in entries):
        ledger.add(project, known, subject)


def has_bisections(project: Project) -> bool:
    return bool(ledger.read(project).bisections)
