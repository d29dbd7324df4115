"""The nightly pass over the default branch: it keeps one pull request and one issue up to date."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from bot.core.ci.pulls import Commit, Pull
from bot.core.sweep.bisection import Bisection, without_doubted_sources
from bot.core.sweep.health import WINDOW, TrunkHealth, trunk_health, usable_runs, without_outdated
from bot.core.sweep.listed import listed_ids, new_regressions, news_id
from bot.core.sweep.origins import Origin
from bot.core.sweep.proposal import Proposal, propose, refusals
from bot.core.sweep.sighted import with_sighted_flakes
from bot.core.verdicts.baselines import Files
from bot.core.verdicts.findings import Finding
from bot.flows.context import Project
from bot.flows.snapshots import snapshot
from bot.flows.trunk import bisections, sightings
from bot.flows.trunk.flaky_versions import versions_of
from bot.flows.trunk.health_issue import comment_once, health_issue, keep_issue
from bot.flows.trunk.history import recent_results
from bot.flows.trunk.history_page import history_page
from bot.flows.trunk.origins import find_origins, tell_pulls
from bot.flows.trunk.renames import renamed_jobs
from bot.github import commits, pulls
from bot.github.errors import Refused
from bot.github.issues import Issue
from bot.report.commands import replies
from bot.report.history.link import history_line
from bot.report.pull import trouble
from bot.report.text import markdown as md
from bot.report.trunk import sweep as words
from bot.report.trunk import watch
from bot.report.trunk.bisections import bisection_lines

BRANCH = "baseline-bot/sweep"
TRAILER = "Baseline-Bot-Proposal"
# Requests for fetching runs that are not stored yet. A job's token has 1,000 requests an hour.
REQUEST_BUDGET = 600

# Lists that are hidden in the pull request and the issue, so that a bot without a database has them too.
_PROPOSES = "proposes"  # The ids of the proposed items. They count as rejected if a person closes it.
_LISTS = "lists"  # The ids of the changes in the issue.
_TOLD = "told"  # The merged pull requests that the sweep has commented on.
_MAX_IDS = 1_000
_MAX_LISTED_IDS = 500


class Incomplete(Exception):
    """The sweep could not do all its work. The health issue already says why."""


@dataclass(frozen=True)
class TrunkTip:
    """The default branch's newest commit, its files, and what recent runs show against them."""

    tip: str
    files: Files
    health: TrunkHealth
    outdated: Sequence[Finding]  # Findings in cells that someone has edited since the runs.


@dataclass(frozen=True)
class Plan:
    trunk: TrunkTip
    proposal: Proposal
    pulls: Sequence[Pull]  # From the sweep's branch, newest first.
    pull_body: str
    origins: Sequence[Origin]
    watch: str  # The end of the health issue, which may change every night without reopening it.


@dataclass(frozen=True)
class Swept:
    text: str  # What was done, with the links.
    problem: str | None
    bisections: Mapping[str, Sequence[Bisection]]  # By their subjects in the ledger.


def tip_of(project: Project) -> tuple[Commit, Files]:
    """The newest commit of the default branch, and its files."""
    tip = commits.get(project.repo, f"heads/{project.default_branch}")
    return tip, snapshot(project, tip.sha)


def read_tip(project: Project) -> TrunkTip:
    """What trunk's recent runs show against the files of its tip."""
    runs = recent_results(project, project.default_branch, WINDOW, REQUEST_BUDGET)
    tip, files = tip_of(project)
    seen = project.compute(trunk_health, project.config, files, usable_runs(runs, tip.date))
    earlier = {sha: snapshot(project, sha) for sha in seen.since_commits}
    found = project.compute(without_outdated, seen, project.config, earlier)
    found = replace(found, renamed=renamed_jobs(project, runs, files))
    if sighted := sightings.recent(project):
        found = with_sighted_flakes(found, sighted, versions_of(project, tip.sha, project.config.flaky.file))
    cells = {finding.cell for finding in found.shown}
    return TrunkTip(tip.sha, files, found, [finding for finding in seen.shown if finding.cell not in cells])


def plan_sweep(project: Project) -> Plan:
    """What a sweep would propose. It writes nothing."""
    trunk = read_tip(project)
    earlier = pulls.from_branch(project.repo, project.repo.name, BRANCH, state="all")
    closings = {
        item: pull.closed_at
        for pull in reversed(earlier)
        if pull.closed_at and not pull.merged
        for item in _hidden(_PROPOSES, pull.body)
    }
    proposal = project.compute(
        propose, trunk.health, project.config, trunk.files, refusals(trunk.health, closings)
    )
    text = words.pull_body(proposal, project.repo.page, trunk.health)
    body = f"{_hide(_PROPOSES, proposal.ids[:_MAX_IDS])}\n{text}"
    versions = {
        file: versions_of(project, trunk.tip, file) for file in {r.entry.file for r in trunk.health.entries}
    }
    watched = watch.watch_text(trunk.health, versions, datetime.fromtimestamp(project.store.clock(), UTC))
    return Plan(trunk, proposal, earlier, body, find_origins(project, trunk.health), watched)


def _hide(name: str, items: Iterable[object]) -> str:
    return f"<!-- baseline-bot:{name} {' '.join(map(str, items))} -->"


def _hidden(name: str, body: str) -> list[str]:
    """Reads what `_hide` wrote. It must be a whole line, which a name from a result never is."""
    marker = re.search(rf"(?m)^{_hide(name, ['([0-9a-f ]*)'])}\s*$", body)
    return marker[1].split() if marker else []


def sweep(project: Project) -> None:
    """Does the nightly pass. Raises `Incomplete` if it had no results, or its proposal was refused."""
    swept = sweep_now(project)
    project.bot.listener.reported(swept.text)
    if swept.problem:
        raise Incomplete(swept.problem)


def sweep_now(project: Project, to_bisect: str = "") -> Swept:
    """Brings the sweep's pull request and the health issue up to date, and takes bisections further."""
    plan = plan_sweep(project)
    bisected = bisections.go_on(project, plan.trunk.health, plan.origins, to_bisect)
    steps = [step for of_model in bisected.values() for step in of_model]
    plan = replace(plan, origins=without_doubted_sources(plan.origins, steps))
    found, notes, url = plan.trunk.health, [], None
    problem = words.NO_RESULTS if found.no_results else None
    try:
        if not found.no_results:
            tip = commits.tip(project.repo, BRANCH)
            if tip and _is_taken_over(project, plan, tip):
                notes.append(words.hands_off(BRANCH))
                _remove_proposed_ids(project, plan)
            else:
                url = _keep_pull(project, plan, tip)
    except Refused as error:
        refusal = trouble.refusal(str(error), error.permission)
        notes.append(words.could_not_propose(refusal))
        problem = f"the sweep's pull request was refused: {refusal}"
    # What did not reach the pull request must be seen in the issue.
    proposed = Proposal(errors=plan.proposal.errors) if notes else plan.proposal
    progress = bisection_lines(steps, hears_ends=project.install.can_wait)
    issue = _keep_issue_and_tell(project, plan, proposed, [*notes, *progress])
    # Last, so that a full disk costs only the page.
    if (file := project.bot.listener.history_file) and not found.no_results:
        file.write_bytes(history_page(project, found.history, plan.trunk.tip).encode())
    text = replies.swept(url, issue, [f"🚫 {problem}."] if found.no_results else notes)
    return Swept("\n\n".join([text, *progress]), problem, bisected)


def _keep_issue_and_tell(
    project: Project, plan: Plan, proposed: Proposal, notes: Sequence[str]
) -> str | None:
    """Updates the health issue, and then comments on merged pull requests, with a link to it."""
    found = plan.trunk.health
    text = words.issue_body(found, proposed, project.repo.page, notes, plan.origins)
    issue, listener = health_issue(project) if text else None, project.bot.listener
    earlier = issue.body if issue else ""
    uploads_at = listener.page if listener.history_file and not found.no_results else ""
    history = history_line(project.repo.name, uploads_at, earlier)

    def keep(told: Collection[int], listed: Sequence[str]) -> str | None:
        hidden = [_hide(name, items) for name, items in ((_TOLD, sorted(told)), (_LISTS, listed)) if items]
        return keep_issue(project, text, md.paragraphs(plan.watch, history, *hidden) if text else plan.watch)

    told = {int(number) for number in _hidden(_TOLD, earlier) if number.isdigit()}
    ids = [] if found.no_results else listed_ids(found, proposed)[:_MAX_LISTED_IDS]
    # The comment comes before the ids are written, so that a sweep that is cut short does not lose it.
    news = new_regressions(found, set(ids).difference(_hidden(_LISTS, earlier)))
    url = keep(told, []) if news and issue is None else None
    if news and (issue := issue or health_issue(project)):
        notify, names = project.config.sweep.notify, words.names_for(found)
        comment = watch.news_comment(news, plan.origins, names, project.repo.page, notify)
        comment_once(project, issue, news_id(news), comment)
    url = keep(told, ids) if issue or not url else url
    if url and project.config.sweep.comment_on_merged and not found.no_results:
        now_told = tell_pulls(project, plan.origins, url, told)
        if now_told != told:
            keep(now_told, ids)
    return url


def listed_in(issue: Issue) -> list[str]:
    """The ids of the changes that the health issue lists."""
    return _hidden(_LISTS, issue.body)


def _is_taken_over(project: Project, plan: Plan, tip: str) -> bool:
    """Whether the sweep's branch has unmerged commits that no sweep made."""
    if any(pull.merged and pull.head == tip for pull in plan.pulls):
        return False
    compared = commits.compare(project.repo, project.default_branch, tip)
    # By the trailer, not the author: a sweep that is run by hand commits under that person's name.
    return compared is None or not all(commit.trailer(TRAILER) for commit in compared.commits)


def _remove_proposed_ids(project: Project, plan: Plan) -> None:
    """Removes the proposed ids from the open pull request, after a person has committed to its branch.

    Deleting the branch closes the pull request, and that must not count as rejecting the changes.
    """
    for pull in plan.pulls:
        if pull.is_open and _hidden(_PROPOSES, pull.body):
            pulls.edit(project.repo, pull, body=pull.body.partition("\n")[2])


def _keep_pull(project: Project, plan: Plan, tip: str | None) -> str | None:
    repo, proposal = project.repo, plan.proposal
    current = next((pull for pull in plan.pulls if pull.is_open), None)
    if not proposal.files:
        if current:
            # The new body has no ids, so this closing is not mistaken for a person's rejection.
            pulls.edit(repo, current, body=words.WITHDRAWN, state="closed")
        return None
    title = words.title(proposal)
    if current is None or commits.get(repo, current.head).trailer(TRAILER) != proposal.digest:
        texts, message = project.writable(proposal.files), f"{title}\n\n{TRAILER}: {proposal.digest}"
        commits.rebuild_branch(repo, BRANCH, plan.trunk.tip, texts, message, tip)
    if current is None:
        return pulls.create(repo, BRANCH, title, plan.pull_body).url
    if (current.title, current.body) != (title, plan.pull_body):
        pulls.edit(repo, current, title=title, body=plan.pull_body)
    return current.url
