"""Which runs count for a pull request, and which code each tested. Nothing else may guess at that."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from functools import cache, partial
from itertools import chain

from bot.core.ci.evidence import WorkflowState, workflow_state
from bot.core.ci.pulls import Candidate, Pull, runs_for, tests_a_merge
from bot.core.ci.runs import Job, Run
from bot.core.ci.tested import (
    Merge,
    PullHistory,
    Target,
    Tested,
    Unproven,
    runs_that_count,
    target_of,
    tip_at,
)
from bot.flows.context import Project
from bot.flows.review.ancestry import Ancestry, ancestry_of, compare
from bot.flows.review.commit_runs import watched_runs, with_jobs
from bot.github import commits, pulls


def workflows_of(
    project: Project, pull: Candidate, before: datetime | None, *, is_below: bool = False
) -> tuple[Ancestry, list[WorkflowState], dict[str, list[Run]]]:
    """Returns the pull request's ancestry, each workflow's state, and all watched runs by commit.

    The states leave out runs that were created after `before`, and those that tested another base.
    """
    listed: dict[str, list[Run]] = {}

    def is_heard(run: Run) -> bool:
        """No job starts when a run of the default branch ends, so a job's check must not wait for one."""
        is_trunks = run.is_on(project.repo.name, project.default_branch) and isinstance(pull, Pull)
        return project.install.can_wait or bool(run.conclusion) or not is_trunks

    def tests_of(sha: str) -> list[tuple[Run, list[Job]]]:
        listed[sha] = watched_runs(project, sha, is_below=is_below)
        seen = (run for run in listed[sha] if before is None or run.created_at <= before)
        return with_jobs(project, runs_for(pull, filter(is_heard, seen)))

    of_head = project.meanwhile(lambda: tests_of(pull.head))
    ancestry = ancestry_of(project, pull)
    jobs = dict(chain(of_head.result(), *(tests_of(commit.sha) for commit in ancestry.commits[1:])))
    by_workflow: dict[str, list[tuple[Run, list[Job]]]] = defaultdict(list)
    for run in runs_that_count(_targets(project, ancestry, jobs)):
        by_workflow[run.workflow].append((run, jobs[run]))
    workflows = [workflow_state(project.config, tests) for _, tests in sorted(by_workflow.items())]
    return ancestry, workflows, listed


def tested_by(project: Project, ancestry: Ancestry, run: Run) -> Tested:
    """What the run merged with its commit, and the commit of trunk that it was thus built on."""
    fork_point, stack = ancestry.fork_point, ancestry.stack
    target = _targets(project, ancestry, [run])[run]
    if target is None or not tests_a_merge(project.config, run):
        return Tested(fork_point.sha)
    merges, on_trunk = [], [fork_point]
    for branch in stack.merged_with(target.branch):
        if stack.head_of(branch) in ancestry.own_commits:
            continue  # It was restacked on that branch, so the merge added nothing.
        tip = _tip_for(project, branch, run, fork_point.sha)
        if tip is None:
            return Tested(None, unproven=target.unproven or Unproven.UNKNOWN_COMMIT)
        if branch == stack.trunk:
            merges += [Merge(tip, on_trunk[-1].sha)] if tip != on_trunk[-1].sha else []
            return Tested(tip, tuple(merges), target.unproven)
        if tip in ancestry.own_commits:
            continue
        with_head, with_trunk = compare(project, tip, run.sha), compare(project, stack.trunk, tip)
        if not (with_head and with_trunk):
            return Tested(None, unproven=target.unproven or Unproven.UNKNOWN_COMMIT)
        merges += [Merge(tip, with_head.fork_point.sha)] if tip != with_head.fork_point.sha else []
        # The branch below may have been rebased on a newer trunk.
        on_trunk += [with_trunk.fork_point] if with_trunk.fork_point.date > on_trunk[-1].date else []
    return Tested(on_trunk[-1].sha, tuple(merges), target.unproven)


def pulls_beside(project: Project, pull: Pull, runs: Iterable[Run]) -> list[int]:
    """The other pull requests that these runs may have tested, with a merge of their own."""
    usable = runs_for(pull, runs)
    return sorted(
        {each.number for found in _histories(project, pull, usable).values() for each in found}
        - {pull.number}
    )


def _targets(project: Project, ancestry: Ancestry, runs: Collection[Run]) -> dict[Run, Target | None]:
    pull = ancestry.pull
    targets: dict[Run, Target | None] = dict.fromkeys(runs, Target(pull.base))
    if isinstance(pull, Pull):
        for run, of_branch in _histories(project, pull, runs).items():
            # A pull request that only edits baselines inherits the results of the one below it.
            bases = [pull.base] if run.branch == pull.branch else ancestry.stack.bases
            targets[run] = target_of(run, of_branch, pull.number, bases)
    return targets


def _histories(project: Project, pull: Pull, runs: Iterable[Run]) -> dict[Run, list[PullHistory]]:
    """For each run of a test merge, the pull requests from its branch."""
    ask = cache(partial(pulls.histories, project.repo, pull))
    # The base is in the key since it can be renamed, which is no change of base.
    return {
        run: project.remember(("pulls at", run.id, pull.number, pull.base), partial(ask, run.branch))
        for run in runs
        if tests_a_merge(project.config, run)
    }


def _tip_for(project: Project, branch: str, run: Run, fork_point: str) -> str | None:
    return project.remember(
        ("tip for", run.id, branch, fork_point),
        lambda: tip_at(commits.moves(project.repo, branch), run.created_at, fork_point),
    )
