"""The nightly pass over the default branch: one rolling pull request, and one issue."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from bot.core.baselines import Files
from bot.core.proposal import Proposal, propose
from bot.core.pulls import Pull
from bot.core.survey import WINDOW, Survey, survey, without_outdated
from bot.flows.context import Context, Project
from bot.flows.history import recent_results
from bot.flows.snapshots import snapshot
from bot.github import commits, issues, pulls
from bot.github.errors import Refused
from bot.github.issues import Issue
from bot.report import replies, trouble
from bot.report import sweep as words

BRANCH = "baseline-bot/sweep"
TRAILER = "Baseline-Bot-Proposal"
# For runs that were never stored. A job's token has 1,000 requests an hour.
REQUEST_BUDGET = 600
# Once the branch has moved on for this long without a run, its history says nothing about it.
UNTESTED_FOR = timedelta(days=14)

_HOLDS = "<!-- baseline-bot:proposes {} -->"
_MAX_IDS = 1_000


class NoResults(Exception):
    def __init__(self) -> None:
        super().__init__(words.NO_RESULTS)


@dataclass(frozen=True)
class TrunkNow:
    tip: str
    files: Files
    survey: Survey


@dataclass(frozen=True)
class Plan:
    trunk: TrunkNow
    proposal: Proposal
    pulls: Sequence[Pull]  # From the sweep's branch, newest first.
    pull_body: str


def look_over(project: Project) -> TrunkNow:
    branch = project.default_branch
    runs = recent_results(project, branch, WINDOW, REQUEST_BUDGET)
    tip = commits.get(project.repo, f"heads/{branch}")
    files = snapshot(project, tip.sha)
    has_stopped = bool(runs) and tip.date - runs[-1].run.created_at > UNTESTED_FOR
    return TrunkNow(tip.sha, files, survey(project.config, files, [] if has_stopped else runs))


def plan_sweep(project: Project) -> Plan:
    config, trunk = project.config, look_over(project)
    then = {sha: snapshot(project, sha) for sha in trunk.survey.witnesses}
    found = without_outdated(trunk.survey, config, then)
    earlier = pulls.from_branch(project.repo, project.repo.name, BRANCH, state="all")
    declined = frozenset(
        item for pull in earlier if not (pull.is_open or pull.merged) for item in _held_by(pull)
    )
    proposal = propose(found, config, trunk.files, declined)
    body = (
        f"{_HOLDS.format(' '.join(proposal.ids[:_MAX_IDS]))}\n{words.pull_body(proposal, project.repo.page)}"
    )
    return Plan(TrunkNow(trunk.tip, trunk.files, found), proposal, earlier, body)


def _held_by(pull: Pull) -> list[str]:
    """It is kept in the pull request so that a bot without a database remembers a refusal too."""
    held = re.match(_HOLDS.format("([0-9a-f ]*)"), pull.body)
    return held[1].split() if held else []


def sweep(project: Project) -> str:
    """Returns what was done. Raises `NoResults` once the issue says so."""
    plan = plan_sweep(project)
    found, notes, url = plan.trunk.survey, [], None
    try:
        if not found.no_results and _is_taken_over(project, plan):
            notes.append(words.hands_off(BRANCH))
        elif not found.no_results:
            url = _keep_pull(project, plan)
    except Refused as error:
        notes.append(words.could_not_propose(trouble.refusal(str(error), error.permission)))
    body = words.issue_body(found, plan.proposal, project.repo.page, notes)
    outcome = replies.swept(url, keep_issue(project, body), notes)
    if found.no_results:
        raise NoResults
    project.bot.listener.reported(outcome)
    return outcome


def _is_taken_over(project: Project, plan: Plan) -> bool:
    tip = commits.tip(project.repo, BRANCH)
    if tip is None or any(pull.merged and pull.head == tip for pull in plan.pulls):
        return False
    compared = commits.compare(project.repo, project.default_branch, tip)
    return compared is None or any(
        c.author != project.user or not c.trailer(TRAILER) for c in compared.commits
    )


def _keep_pull(project: Project, plan: Plan) -> str | None:
    repo, proposal = project.repo, plan.proposal
    current = next((pull for pull in plan.pulls if pull.is_open), None)
    if not proposal.files:
        if current:
            # Without its list of items, this closing is not mistaken for a person's refusal.
            pulls.edit(repo, current, body=words.WITHDRAWN, state="closed")
        return None
    title = words.title(proposal)
    if current is None or commits.get(repo, current.head).trailer(TRAILER) != proposal.digest:
        texts = project.writable(proposal.files)
        commits.rebuild_branch(
            repo, BRANCH, plan.trunk.tip, texts, f"{title}\n\n{TRAILER}: {proposal.digest}"
        )
    if current is None:
        return pulls.create(repo, BRANCH, title, plan.pull_body).url
    if (current.title, current.body) != (title, plan.pull_body):
        pulls.edit(repo, current, title=title, body=plan.pull_body)
    return current.url


def health_issue(context: Context) -> Issue | None:
    listed = issues.opened_by(context.repo, context.user)
    return next((issue for issue in listed if issue.body.startswith(words.ISSUE_MARKER)), None)


def keep_issue(context: Context, text: str) -> str | None:
    """An issue that a person closed stays closed until it has something else to say."""
    issue, body = health_issue(context), f"{words.ISSUE_MARKER}\n{text or words.HEALTHY}"
    if issue is None:
        return issues.create(context.repo, words.ISSUE_TITLE, body) if text else None
    if issue.body != body:
        issues.edit(context.repo, issue, body, is_open=bool(text))
    return issue.url if text else None
