"""`flaky` and `unflaky` on a pull request."""

from dataclasses import replace

from bot.core.ci.pulls import Pull
from bot.core.update.flaky_lists import Listing, plan_listing, plan_unlisting
from bot.core.update.plan import check_names
from bot.flows.commands import committing
from bot.flows.commands.context import CommandContext
from bot.flows.review.gather import gather_review
from bot.flows.snapshots import snapshot
from bot.report.commands import flaky as words
from bot.report.commands import replies, updates


def change_list(call: CommandContext, pull: Pull) -> str:
    """Answers `flaky` or `unflaky`: commits the edit to the flaky list, or else replies with a patch."""
    if done := committing.earlier_commit(call, pull):
        committing.update_report(call, pull)
        pull = replace(pull, head=done.parents[0])
    listing = _plan(call, pull)
    if listing is None:
        return replies.not_tested(pull.head)
    if done or not listing.files:
        return words.account(listing, replies.committed_in(done.sha) if done else None)
    outcome = committing.commit(call, pull, listing.files, words.commit_message(listing))
    if isinstance(outcome, str):
        return words.account(listing, replies.committed_in(outcome))
    return words.account(listing, updates.obstacle_text(outcome.obstacle, outcome.refusal), with_patch=True)


def _plan(call: CommandContext, pull: Pull) -> Listing | None:
    project, selection = call.project, call.selection
    if call.parsed.command.name == "unflaky":
        files = snapshot(project, pull.head)
        return project.compute(plan_unlisting, project.config.flaky, files, selection)
    review = gather_review(project, pull)
    if not review.has_results:
        return None
    check_names(review.judgement, selection.models, selection.platform)
    issue = call.parsed.options.get("issue")
    return project.compute(
        plan_listing, project.config.flaky, review.files, review.judgement.findings, selection, issue
    )
