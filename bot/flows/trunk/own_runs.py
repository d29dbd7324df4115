"""Which runs tested a branch itself. Only those may excuse a finding or become its history."""

from collections.abc import Iterable

from bot.core.ci.dispatches import takes_inputs
from bot.core.ci.runs import Run
from bot.flows.context import Context
from bot.github import files


def trunk_runs(context: Context, runs: Iterable[Run], branch: str) -> list[Run]:
    """Those of the runs that are known to have tested their commit, as runs of this branch.

    GitHub shows a dispatched run with the branch's tip, whatever an input made it check out, and does not
    show the inputs. So such a run counts only if its workflow takes none.
    """
    listed = [run for run in runs if run.is_on(context.repo.name, branch)]
    dispatched = {(run.sha, run.path) for run in listed if run.event == "workflow_dispatch"}
    known: dict[tuple[str, str], bool] = context.remember("takes inputs", dict)
    if missing := sorted(dispatched - known.keys()):
        known.update(zip(missing, map(takes_inputs, files.read_each(context.repo, missing)), strict=True))
    return [run for run in listed if not (run.event == "workflow_dispatch" and known[run.sha, run.path])]
