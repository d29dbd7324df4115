"""`flaky` and `unflaky` on a pull request."""

from dataclasses import replace

from bot.core.ci.pulls import Pull
from bot.core.update.flaky_lists import Listing, plan_listing, plan_unlisting
from bot.core.update.plan import check_names
from bot.flows.commands import committing
from bot.flows.commands.context import Order
from bot.flows.review.gather import assess
from bot.flows.snapshots import snapshot
from bot.report import flaky as words
from bot.report import replies, updates


def change_list(order: Order, pull: Pull) -> str:
    if done := committing.earlier_commit(order, pull):
        committing.update_report(order, pull)
        pull = replace(pull, head=done.parents[0])
    listing = _plan(order, pull)
    if listing is None:
        return replies.not_tested(pull.head)
    if done or not listing.files:
        return words.account(listing, replies.committed_in(done.sha) if done else None)
    outcome = committing.commit(order, pull, listing.files, words.commit_message(listing))
    if isinstance(outcome, str):
        return words.account(listing, replies.committed_in(outcome))
    return words.account(listing, updates.obstacle_text(outcome.obstacle, outcome.refusal), with_patch=True)


def _plan(order: Order, pull: Pull) -> Listing | None:
    project, request = order.project, order.request
    if order.invocation.command.name == "unflaky":
        return plan_unlisting(project.config.flaky, snapshot(project, pull.head), request)
    assessment = assess(project, pull)
    if not assessment.has_results:
        return None
    check_names(assessment.judgement, request.models, request.platform)
    issue = order.invocation.options.get("issue")
    return plan_listing(project.config.flaky, assessment.files, assessment.judgement.findings, request, issue)
