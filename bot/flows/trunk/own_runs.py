"""Which runs tested a branch itself. Only those may excuse a finding or become its history."""

from collections.abc import Iterable

from bot.core.ci.runs import Run
from bot.core.repeats.workflow_files import takes_inputs
from bot.flows.context import Project
from bot.flows.repeats.past_commits import at_commit
from bot.github import files


def trunk_runs(project: Project, runs: Iterable[Run], branch: str) -> list[Run]:
    """Those of the runs that are known to have tested their commit, as runs of this branch.

    GitHub shows a dispatched run with the branch's tip, whatever an input made it check out, and does not
    show the inputs. So such a run counts only if its workflow takes none, or if `repeat.at_commit` tells
    its commit.
    """

    def is_in_doubt(run: Run) -> bool:
        return run.event == "workflow_dispatch" and not run.is_at_commit

    known_runs = (at_commit(project, run) or run for run in runs)
    listed = [run for run in known_runs if run.is_on(project.repo.name, branch)]
    dispatched = {(run.sha, run.path) for run in listed if is_in_doubt(run)}
    known: dict[tuple[str, str], bool] = project.remember("takes inputs", dict)
    if missing := sorted(dispatched - known.keys()):
        known.update(zip(missing, map(takes_inputs, files.read_each(project.repo, missing)), strict=True))
    return [run for run in listed if not (is_in_doubt(run) and known[run.sha, run.path])]
