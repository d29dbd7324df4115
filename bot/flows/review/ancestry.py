"""How a pull request's commits relate to trunk, and the runs that count for its head."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from bot.core.ci.evidence import WorkflowState, workflow_state
from bot.core.ci.pulls import Candidate, Commit, Comparison, Pull, keeps_results, runs_for, tests_a_merge
from bot.core.ci.runs import Job, Run
from bot.flows.context import Project
from bot.flows.review.commit_runs import watched_runs, with_jobs
from bot.github import commits, files, pulls, runs
from bot.github.errors import Refused, Unavailable

MAX_COMMITS_BACK = 20


@dataclass(frozen=True)
class Ancestry:
    trunk: str
    stacked: bool
    fork_point: Commit
    is_on_trunk: bool
    edits_tracked_files: bool
    edits_workflows: bool
    commits: tuple[Commit, ...]  # The head, and the ancestors whose results it inherits.
    is_fork_point_known: bool = True  # If not, trunk's tip is used instead, and trunk excuses nothing.


def ancestry_of(project: Project, pull: Candidate) -> Ancestry:
    """Finds the pull request's trunk, its fork point, and the commits whose results count for its head."""
    repo, config = project.repo, project.config
    head = project.meanwhile(lambda: commit_of(project, pull.head))
    stacked = config.is_stacked_branch(pull.branch) or _builds_on_a_pull(project, pull)
    trunk = project.default_branch if stacked else pull.base
    known = _compare(project, trunk, pull.head)
    compared = known or Comparison(commits.get(repo, f"heads/{trunk}"), ahead_by=1, commits=(), paths=None)
    chain = [head.result()]
    while len(chain) <= MAX_COMMITS_BACK:
        step = _as_restacked(project, pull, chain) if stacked and isinstance(pull, Pull) else chain[-1]
        # Stop before the fork point: trunk's own results do not test the pull request.
        if not keeps_results(config, step) or compared.fork_point.sha in (step.sha, *step.parents):
            break
        chain.append(commit_of(project, step.parents[0]))
    edits = compared.paths is None or any(map(config.is_tracked, compared.paths))
    edits_ci = any(path.startswith(".github/workflows/") for path in compared.paths or ())
    return Ancestry(
        trunk,
        stacked,
        compared.fork_point,
        compared.ahead_by == 0,
        edits,
        edits_ci,
        tuple(chain),
        bool(known),
    )


def _as_restacked(project: Project, pull: Pull, chain: Sequence[Commit]) -> Commit:
    """The chain's last commit, with the pull request's previous head as its only parent where possible.

    Updating a stack rebases or merges, and this lets the previous head's results still count.
    """
    repo, commit = project.repo, chain[-1]
    replaced = project.remember(
        ("replaced", pull.number, pull.head), lambda: pulls.replaced_heads(repo, pull)
    )
    before = replaced.get(commit.sha)
    if before and all(each.sha != before for each in chain):
        paths = project.remember(
            ("differing", before, commit.sha), lambda: files.differing_paths(repo, before, commit.sha)
        )
        rebased = replace(commit, parents=(before,), paths=paths)
        if keeps_results(project.config, rebased):
            return rebased
    return replace(commit, parents=commit.parents[:1])  # GitHub lists a merge's files against this parent.


def _compare(project: Project, trunk: str, head: str) -> Comparison | None:
    """Compares the head with trunk. None if GitHub refuses, as it does for a very large difference."""
    try:
        compared = project.remember(
            ("compare", trunk, head), lambda: commits.compare(project.repo, trunk, head), bool
        )
    except Refused as error:
        if error.status == 422:
            return None
        raise
    if compared is None:
        raise Unavailable(f"GitHub cannot compare {head[:7]} with {trunk}")
    return compared


def commit_of(project: Project, sha: str) -> Commit:
    """The commit with this sha, cached."""
    return project.remember(("commit", sha), lambda: commits.get(project.repo, sha))


def _builds_on_a_pull(project: Project, pull: Candidate) -> bool:
    repo, base = project.repo, pull.base

    def ask() -> bool:
        return bool(pulls.from_branch(repo, repo.name, base)) and not is_a_trunk(project, base)

    return base != project.default_branch and project.remember(("stacked", base, pull.head), ask)


def is_a_trunk(project: Project, branch: str) -> bool:
    """Whether the branch is a trunk, like `develop`, and not part of a stack: it has merges and own runs."""
    repo = project.repo
    if not pulls.any_merged_into(repo, branch):
        return False
    listed = runs.latest(repo, None, 100, branch=branch, event="push")
    return any(run.is_on(repo.name, branch) and project.config.watches(run.workflow) for run in listed)


def workflows_of(
    project: Project, pull: Candidate, before: datetime | None
) -> tuple[Ancestry, list[WorkflowState], dict[str, list[Run]]]:
    """Returns the pull request's ancestry, each workflow's state, and all watched runs by commit.

    The states leave out runs that were created after `before`.
    """
    listed: dict[str, list[Run]] = {}

    def tests_of(sha: str) -> list[tuple[Run, list[Job]]]:
        listed[sha] = watched_runs(project, sha)
        seen = (run for run in listed[sha] if before is None or run.created_at <= before)
        return with_jobs(project, runs_for(pull, seen))

    of_head = project.meanwhile(lambda: tests_of(pull.head))
    ancestry = ancestry_of(project, pull)
    by_workflow: dict[str, list[tuple[Run, list[Job]]]] = defaultdict(list)
    for tests in (of_head.result(), *(tests_of(commit.sha) for commit in ancestry.commits[1:])):
        for run, jobs in tests:
            by_workflow[run.workflow].append((run, jobs))
    workflows = [workflow_state(project.config, tests) for _, tests in sorted(by_workflow.items())]
    return ancestry, workflows, listed


def built_on(project: Project, ancestry: Ancestry, run: Run) -> str:
    """The trunk commit that the run's code was based on.

    For a run of a test merge it is found by date, because GitHub does not record it.
    """
    if ancestry.stacked or not tests_a_merge(project.config, run):
        return ancestry.fork_point.sha
    base = project.remember(
        ("merged into", ancestry.trunk, run.id),
        lambda: commits.last_before(project.repo, ancestry.trunk, run.created_at),
    )
    return base.sha if base and base.date >= ancestry.fork_point.date else ancestry.fork_point.sha
