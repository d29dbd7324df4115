"""`update-expected` on a pull request."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.core.ci.pulls import Commit, Pull, has_moved_from, has_moved_since
from bot.core.ci.runs import Run
from bot.core.repeats.needs import seen_once
from bot.core.review.review import Review
from bot.core.update.plan import Reason, Update, check_names, plan_update
from bot.flows.commands import committing
from bot.flows.commands.context import CommandContext, Waiting
from bot.flows.repeats.start import Repeater
from bot.flows.review.ancestry import ancestry_of
from bot.flows.review.gather import gather_review
from bot.flows.review.trunk_tip import conflicts_with_trunk
from bot.flows.snapshots import snapshot
from bot.report.commands import replies, updates
from bot.report.pull import bases, repeats
from bot.report.text import markdown as md


def update_expected(call: CommandContext, pull: Pull) -> str:
    """Answers `update-expected`: commits the new values, or else replies with a patch or the reason.

    On a server it raises `Waiting` while the runs have not ended.
    """
    project, selection = call.project, call.selection
    if done := committing.earlier_commit(call, pull):
        committing.update_report(call, pull)
        return _reply_for_earlier_commit(call, pull, done)
    review = gather_review(project, pull, selection.asked_at)
    if _was_pushed_to(call, pull, review.runs):
        return replies.branch_moved(pull.head)
    judgement = review.judgement
    if not (review.running or review.has_results):
        return replies.not_tested(pull.head)
    may_wait = not (call.has("now") or call.has("dry-run"))
    if may_wait and (review.running or _awaits_repeats(call, pull, review)):
        if judgement.results:
            check_names(judgement, [*selection.models, *selection.excepted], None)
        if project.install.can_wait:
            raise Waiting(call.waited_at or pull.head)
        return replies.CANNOT_WAIT
    if review.unproven:
        return bases.no_update(review)
    update = _plan(call, pull, review)
    if not update.files:
        if any(item.reason is Reason.BEHIND_BASE for item in update.left_out):
            # The report may be older than trunk's change, and advise this command.
            committing.update_report(call, pull)
        return updates.unchanged(update, judgement)
    outcome = committing.commit(call, pull, update.files, updates.commit_message(update, call.reason))
    if isinstance(outcome, str):
        return _committed(call, update, review, outcome)
    command = updates.local_command(project.repo.name, pull.number, selection)
    return updates.as_patch(update, judgement, outcome.obstacle, outcome.refusal, command)


def _awaits_repeats(call: CommandContext, pull: Pull, review: Review) -> bool:
    """Whether a selected measurement is being repeated. A status or a count is recorded without waiting."""
    plan = Repeater(call.project, review).plan
    findings = (finding for repeat in plan.coming for finding in repeat.findings)
    awaits = any(f.rule.is_measurement and call.selection.selects(f.key, f.platforms) for f in findings)
    if awaits and plan.starts:
        committing.update_report(call, pull)  # This starts them, in case no event has.
    return awaits


def _committed(call: CommandContext, update: Update, review: Review, sha: str) -> str:
    recorded = [change.finding for change in update.changes]
    unrepeated = seen_once(recorded, review.judgement) if call.project.config.repeat.times else []
    return md.paragraphs(updates.committed(update, review.judgement, sha), repeats.seen_once(unrepeated))


def _plan(call: CommandContext, pull: Pull, review: Review) -> Update:
    conflicts = conflicts_with_trunk(call.project, ancestry_of(call.project, pull), review)
    return call.project.compute(
        plan_update, review.judgement, call.project.config.update, call.selection, conflicts
    )


def _was_pushed_to(call: CommandContext, pull: Pull, runs: Mapping[str, Sequence[Run]]) -> bool:
    project = call.project
    commits = ancestry_of(project, pull).commits
    if call.waited_at:
        return has_moved_from(call.waited_at, commits, project.user)
    return has_moved_since(call.comment.created_at, commits, runs, project.user)


def _reply_for_earlier_commit(call: CommandContext, pull: Pull, done: Commit) -> str:
    """The reply when an earlier try has already committed.

    More jobs may have ended since, so the full reply is used only if a new plan matches that commit.
    """
    pull = replace(pull, head=done.parents[0])
    review = gather_review(call.project, pull, call.selection.asked_at)
    update = _plan(call, pull, review)
    before, after = (snapshot(call.project, sha) for sha in (done.parents[0], done.sha))
    if {**before, **{path: edit.new.encode() for path, edit in update.files.items()}} == after:
        return _committed(call, update, review, done.sha)
    return replies.committed_earlier(done.sha, done.message.rpartition("\n\n")[0])
