"""Commands on the health issue, each of which opens a small pull request of its own."""

from dataclasses import replace

from bot.core.listing import plan_listing, plan_unlisting
from bot.core.update import check_names, plan_update
from bot.flows.commands import delivery
from bot.flows.commands.order import Order
from bot.flows.sweep import look_over
from bot.github import pulls
from bot.report import flaky as words
from bot.report import replies, sweep, updates


def propose_change(order: Order) -> str:
    project, repo = order.project, order.project.repo
    if not order.models:
        return replies.NAME_A_MODEL
    if opened := pulls.from_branch(repo, repo.name, delivery.own_branch(order), state="all"):
        return replies.opened(opened[0].url)
    trunk = look_over(project)
    judgement, name = trunk.survey.latest, order.invocation.command.name
    request = replace(order.request, asked_at=None)
    if name != "unflaky" and not judgement.results:
        return replies.NO_TRUNK_RESULTS
    if name == "update-expected":
        update = plan_update(judgement, project.config.update, request)
        if not update.files:
            return updates.unchanged(update, judgement)
        if order.has("dry-run"):
            return replies.preview(updates.account(update, judgement), updates.patch_block(update.files))
        edits, message, account = (
            update.files,
            updates.commit_message(update),
            updates.account(update, judgement),
        )
    else:
        if name == "flaky":
            check_names(judgement, request.models, request.platform)
            seen = [
                finding
                for timeline in trunk.survey.past.timelines.values()
                for finding in timeline.findings()
            ]
            issue = order.invocation.options.get("issue")
            listing = plan_listing(project.config.flaky, trunk.files, seen, request, issue)
        else:
            listing = plan_unlisting(project.config.flaky, trunk.files, request)
        if not listing.files:
            return words.account(listing)
        edits, message, account = listing.files, words.commit_message(listing), words.account(listing)
    body = sweep.asked_for(order.comment.author, order.comment.url, account)
    return replies.opened(delivery.open_pull(order, trunk.tip, edits, message, body).url, account)
