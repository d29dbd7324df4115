"""How a pull request's commits relate to trunk, and whose results count for its head."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.core.ci.merge_queue import MergeGroup
from bot.core.ci.pulls import MAX_COMMITS_BACK, Candidate, Commit, Comparison, Pull, keeps_results
from bot.core.ci.stack import Stack
from bot.flows.context import Project
from bot.flows.review.stack import stack_of
from bot.github import commits, files, pulls
from bot.github.errors import Refused, Unavailable

LISTED_COMMITS = 100


@dataclass(frozen=True)
class Ancestry:
    pull: Candidate
    stack: Stack
    fork_point: Commit
    is_on_trunk: bool
    edits_tracked_files: bool
    edits_workflows: bool
    commits: tuple[Commit, ...]  # The head, and the ancestors whose results it inherits.
    own_commits: frozenset[str]  # Those that trunk lacks, as far as GitHub has listed them.
    is_fork_point_known: bool = True  # If not, trunk's tip is used instead, and trunk excuses nothing.

    @property
    def trunk(self) -> str:
        return self.stack.trunk

    @property
    def stacked(self) -> bool:
        return self.stack.is_stacked


def ancestry_of(project: Project, pull: Candidate) -> Ancestry:
    """Finds the pull request's trunk, its fork point, and the commits whose results count for its head."""
    repo, config = project.repo, project.config
    stack = stack_of(project, pull)
    known = compare(project, stack.trunk, pull.head)
    compared = known or Comparison(commits.get(repo, f"heads/{stack.trunk}"), 1, commits=(), paths=None)
    # A lone commit inherits nothing, so its files need not be listed.
    is_alone = len(compared.commits) == compared.ahead_by == 1 and not stack.is_stacked
    chain = [compared.commits[0] if is_alone else commit_of(project, pull.head)]
    own = frozenset(commit.sha for commit in compared.commits)

    def is_trunks(sha: str) -> bool:
        if sha in own or sha == compared.fork_point.sha:
            return sha not in own
        found = compare(project, stack.trunk, sha)
        return found is not None and found.ahead_by == 0

    # A merge group inherits nothing: its parent is another pull request's group.
    while len(chain) <= MAX_COMMITS_BACK and not isinstance(pull, MergeGroup):
        rebased = _as_rebased(project, pull, chain) if stack.is_stacked and isinstance(pull, Pull) else None
        step = rebased or chain[-1]
        # A merge of trunk moves the fork point. For any other, GitHub's files are against the first parent.
        if stack.is_stacked or own.issuperset(step.parents[1:]):
            step = replace(step, parents=step.parents[:1])
        # Stop before trunk: its own results do not test the pull request.
        if not keeps_results(config, step) or compared.ahead_by == 0 or is_trunks(step.parents[0]):
            break
        chain.append(commit_of(project, step.parents[0]))
    return Ancestry(
        pull,
        stack,
        compared.fork_point,
        is_on_trunk=compared.ahead_by == 0,
        edits_tracked_files=compared.paths is None or any(map(config.is_tracked, compared.paths)),
        edits_workflows=any(path.startswith(".github/workflows/") for path in compared.paths or ()),
        commits=tuple(chain),
        own_commits=own,
        is_fork_point_known=bool(known),
    )


def _as_rebased(project: Project, pull: Pull, chain: Sequence[Commit]) -> Commit | None:
    """The chain's last commit with the head that it replaced as its parent, if that keeps the results."""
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
    return None


def compare(project: Project, base: str, head: str) -> Comparison | None:
    """Compares a commit with a base. None if GitHub refuses, as it does for a very large difference."""
    try:
        compared = project.remember(
            ("compare", base, head), lambda: commits.compare(project.repo, base, head, LISTED_COMMITS), bool
        )
    except Refused as error:
        if error.status == 422:
            return None
        raise
    if compared is None:
        raise Unavailable(f"GitHub cannot compare {head[:7]} with {base}")
    return compared


def commit_of(project: Project, sha: str) -> Commit:
    """The commit with this sha, cached."""
    return project.remember(("commit", sha), lambda: commits.get(project.repo, sha))
