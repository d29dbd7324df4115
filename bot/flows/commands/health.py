"""Commands on the health issue, each of which opens a small pull request of its own."""

from collections.abc import Mapping
from dataclasses import replace

from bot.core.sweep.health import Survey
from bot.core.update.flaky_lists import Listing, plan_listing, plan_unlisting
from bot.core.update.plan import check_names, plan_update
from bot.core.update.rewrite import FileEdit
from bot.core.verdicts.findings import Finding
from bot.flows.commands import committing
from bot.flows.commands.context import Order
from bot.flows.trunk.sweep import TrunkNow, look_over, tip_of
from bot.github import pulls
from bot.report import flaky, replies, sweep, updates

RECENT_RUNS = 10


def propose_change(order: Order) -> str:
    repo = order.project.repo
    if not order.models:
        return replies.NAME_A_MODEL
    if opened := pulls.from_branch(repo, repo.name, committing.own_branch(order), state="all"):
        return replies.opened(opened[0].url)
    project, name = order.project, order.invocation.command.name
    if name == "unflaky":
        tip, files = tip_of(project)
        return _propose_listing(order, tip.sha, plan_unlisting(project.config.flaky, files, order.request))
    trunk = look_over(project)
    if trunk.survey.no_results:
        return replies.NO_TRUNK_RESULTS
    return _update(order, trunk) if name == "update-expected" else _list_as_flaky(order, trunk)


def _update(order: Order, trunk: TrunkNow) -> str:
    if overtaken := [f.baseline for f in trunk.overtaken if order.request.selects(f.key, f.platforms)]:
        return replies.edited_since(overtaken)
    judgement = trunk.survey.as_shown()
    update = plan_update(judgement, order.project.config.update, replace(order.request, asked_at=None))
    if not update.files:
        return updates.unchanged(update, judgement)
    account = updates.account(update, judgement)
    if order.has("dry-run"):
        return replies.preview(account, updates.patch_block(update.files))
    return _open(order, trunk.tip, update.files, updates.commit_message(update), account)


def _list_as_flaky(order: Order, trunk: TrunkNow) -> str:
    request, issue = order.request, order.invocation.options.get("issue")
    check_names(trunk.survey.latest, request.models, request.platform)
    findings = _recent_findings(trunk.survey)
    listing = plan_listing(order.project.config.flaky, trunk.files, findings, request, issue)
    return _propose_listing(order, trunk.tip, listing)


def _propose_listing(order: Order, tip: str, listing: Listing) -> str:
    account = flaky.account(listing)
    return (
        _open(order, tip, listing.files, flaky.commit_message(listing), account) if listing.files else account
    )


def _open(order: Order, tip: str, edits: Mapping[str, FileEdit], message: str, account: str) -> str:
    body = sweep.asked_for(order.comment.author, order.comment.url, account)
    return replies.opened(committing.open_pull(order, tip, edits, message, body).url, account)


def _recent_findings(found: Survey) -> list[Finding]:
    """Older runs would add what the model did before its baseline was last updated."""
    newest = (outcome for line in found.past.timelines.values() for _, outcome in line.runs[-RECENT_RUNS:])
    flapping = (finding for flap in found.flaps for finding in flap.findings)
    return [*flapping, *(finding for outcome in newest for finding in outcome.findings.values())]
