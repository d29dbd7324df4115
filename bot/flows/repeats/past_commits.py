"""Runs a workflow on a past commit of the default branch, as `repeat.at_commit` says, and knows such runs."""

import re
from dataclasses import replace

from bot.core.ci.runs import TRUNK_EVENTS, Run
from bot.core.repeats.ledger import Ledger, dispatch
from bot.core.repeats.plan import Status
from bot.flows.context import Project
from bot.flows.repeats import ledger
from bot.flows.repeats.states import LISTED_RUNS, rivals, workflow_file
from bot.github import commits, runs


def at_commit(project: Project, run: Run) -> Run | None:
    """The run as one of the default branch, if the tag or the input tells which commit it tested.

    Whoever started it does not matter. The caller must check that the branch has the commit.
    """
    how, branch = project.config.repeat.at_commit, project.default_branch
    if how is None or run.is_at_commit or run.head_repo != project.repo.name or run.event not in TRUNK_EVENTS:
        return None
    if how.tag and run.branch == how.tag_of(run.sha):
        return replace(run, branch=branch, is_at_commit=True)
    if how.input and (run.event, run.branch) == ("workflow_dispatch", branch):
        named = set(re.findall(r"\b[0-9a-f]{40}\b", run.title))
        if len(named) == 1 and workflow_file(project, run.path, run.sha).shows_input(how.input):
            return replace(run, sha=named.pop(), is_at_commit=True)
    return None


def dispatched(project: Project, workflow: int) -> list[Run]:
    """The workflow's newest runs that were dispatched for a past commit."""
    if project.config.repeat.at_commit is None:
        return []
    listed = runs.latest(project.repo, workflow, LISTED_RUNS, event="workflow_dispatch")
    return [known for run in listed if (known := at_commit(project, run))]


def run_at(project: Project, known: Ledger, like: Run, sha: str, *, jobs: int, earlier: int = 0) -> Status:
    """Dispatches the workflow of `like` on a commit that has had `earlier` such runs.

    `jobs` count toward the budget. Raises what `ledger.paid` does.
    """
    repo, how, branch = project.repo, project.config.repeat.at_commit, project.default_branch
    # A dispatched run has the repository's secrets, so it must never get code that was not merged.
    compared = commits.compare(repo, branch, sha)
    if how is None or compared is None or compared.ahead_by:
        return Status.NO_RUN
    ref, head = (how.tag_of(sha), sha) if how.tag else (branch, commits.tip(repo, branch) or sha)
    file = workflow_file(project, like.path, head)
    if how.input and not file.shows_input(how.input):
        return Status.NO_TITLE
    if file.deploys:
        return Status.DEPLOYS
    new = replace(like, id=0, event="workflow_dispatch", head_repo=repo.name, branch=ref, sha=head)
    if not (how.input and file.groups_by_input(how.input)) and rivals(project, new, file):
        return Status.WOULD_CANCEL
    subject = dispatch(like.workflow_id, sha, earlier)
    if jobs and known.spent(subject) + jobs > project.config.repeat.daily:
        return Status.BUDGET_SPENT
    with ledger.paid(project, known, subject, jobs, alone=True):
        runs.dispatch(repo, like.workflow_id, ref, {how.input: sha} if how.input else None)
    return Status.RUNNING
