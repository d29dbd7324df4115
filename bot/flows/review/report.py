"""Look at a pull request, and bring its comment and check up to date."""

from contextlib import suppress

from bot.core.ci.pulls import Pull
from bot.core.config.project import Config
from bot.core.errors import BadInput
from bot.core.events import Look
from bot.core.repeats.plan import Plan
from bot.core.review.conclusion import State, blocked, needs_check
from bot.core.review.on_trunk import AWAITS_TRUNK_SECONDS
from bot.core.review.review import Review
from bot.core.verdicts.trunk import Trunk
from bot.flows.configs import read_config
from bot.flows.context import Context, Project
from bot.flows.repeats.start import Repeater
from bot.flows.review.ancestry import commit_of
from bot.flows.review.commit_runs import note_runs
from bot.flows.review.config_errors import check_of_own_config, is_advisory
from bot.flows.review.flakes import with_known_flakes
from bot.flows.review.gather import gather_review
from bot.flows.review.publish import Publisher
from bot.flows.review.reasons import with_leads
from bot.flows.review.stack import look_above, pull_of
from bot.flows.review.tested import pulls_beside
from bot.github import pulls
from bot.github.errors import Refused
from bot.report.pull import check, comment, trouble
from bot.report.pull.check import CheckText
from bot.store.reports import ANY_TRUNK_RUN


def look(context: Context, event: Look, received_at: float) -> None:
    """Brings the pull request's comment and check up to date."""
    setup = read_config(context, None if event.can_wait else received_at)
    state = context.store.reports.get(context.repo.key, event.number)
    if setup is None and not state.in_progress:
        return
    note_runs(context, event.runs)
    # A look that came after this event may have seen a newer pull request than was listed for it.
    is_late = state.looked_at > context.since
    pull = pulls.get(context.repo, event.number) if is_late else pull_of(context, event.number)
    if pull is None:
        return
    publisher = Publisher(context, pull)
    publisher.follow_head(event.run_sha)
    if event.afresh:
        publisher.forget()
    elif publisher.state.comment_id and not event.can_wait:
        publisher.forget_comment()
    if pull.is_open and isinstance(setup, Config):
        project = context.under(setup).for_look(event)
        _publish(project, publisher, event)
    elif isinstance(setup, Config):
        look_above(context.under(setup), pull, event, may_ask=True)
    elif pull.is_open and isinstance(setup, BadInput):
        _show_config_error(context, publisher, setup, after_run=event.run_sha == pull.head or event.afresh)
    elif publisher.state.in_progress:
        publisher.check.show(check.abandoned_check())  # The config was removed meanwhile.
    publisher.save()


def report_now(project: Project, pull: Pull) -> Review:
    """Updates the report at once, for a command. The head may be a commit that the bot has just made."""
    head = commit_of(project, pull.head)
    publisher = Publisher(project, pull, earlier_heads=head.parents if head.author == project.user else ())
    publisher.follow_head()
    if project.afresh:
        publisher.forget()
    review = _publish(project, publisher)
    publisher.save()
    return review


def _publish(project: Project, publisher: Publisher, cause: Look | None = None) -> Review:
    was_running = project.install.remembers and publisher.state.in_progress
    with publisher.reading(will_write=bool(cause and cause.run_sha)):
        repeater = Repeater(project, gather_review(project, publisher.pull))
    repeater.start()
    review = with_known_flakes(project, publisher.pull, repeater.review)
    with publisher.writing(project, review):
        _write(project, publisher, review, repeater.plan)
    repeater.end_needless()
    # Those above look no further down than a pull request that waits for its first results.
    is_waiting = review.running and not (review.has_results or publisher.has_blocked)
    is_passing_by = cause is not None and bool(
        cause.prompted_by or (cause.run_sha and not project.install.remembers)
    )
    if not ((was_running and review.running) or (is_waiting and is_passing_by)):
        look_above(project, publisher.pull, cause, may_ask=publisher.has_blocked or review.stacked)
    return review


def _write(project: Project, publisher: Publisher, review: Review, plan: Plan) -> None:
    advisory, refusal = project.config.check == "advisory", None
    report, rest = project.compute(comment.render_pages, with_leads(project, review), plan)
    text = (
        project.compute(check.check_for, review, report, rest, plan, advisory=advisory)
        if needs_check(review)
        else None
    )
    if text:
        try:
            publisher.check.show(_worst_of_commit(project, publisher, review, text))
        except Refused as error:
            refusal = error
    problem = trouble.check_refused(str(refusal), refusal.permission) if refusal else ""
    if _deserves_comment(project.config, review, publisher) or (problem and review.has_results):
        publisher.comment(f"{problem}\n\n{report}" if problem else report)
    else:
        publisher.outdate_comment()
    if publisher.is_locked and refusal:
        raise refusal  # Nothing on the pull request can tell of it.
    if publisher.is_locked and text:
        publisher.check.link_to(project.bot.listener.page, text)
    publisher.remove_doubles()
    if text:
        project.bot.listener.reported(f"{report}\n\n{rest}" if rest else report)
    publisher.state.has_results = review.has_results
    publisher.state.stacked_on = publisher.pull.base if review.stacked else None
    publisher.state.awaits_trunk = _awaited_commits(review, plan, project.store.clock())


def _worst_of_commit(project: Project, publisher: Publisher, review: Review, own: CheckText) -> CheckText:
    """A commit has one status for all its pull requests, so a pass must not hide another's failure."""
    passing = (State.SUCCESS, State.NEUTRAL)
    if own.conclusion not in passing or not publisher.check.is_status:
        return own
    for number in pulls_beside(project, publisher.pull, review.runs.get(review.head, ())):
        other = pulls.get(project.repo, number)
        if other and other.is_open and other.head == review.head:
            theirs = Repeater(project, gather_review(project, other))
            is_advisory = project.config.check == "advisory"
            text = check.check_for(theirs.review, own.summary, plan=theirs.plan, advisory=is_advisory)
            if text.conclusion not in passing:
                return check.shared_with(number, text)
    return own


def _deserves_comment(config: Config, review: Review, publisher: Publisher) -> bool:
    if not review.has_results:
        return bool(review.loosenings or review.changed_keys or review.judgement.errors)
    return config.comment == "always" or not comment.is_clean(review) or publisher.has_comment()


def _awaited_commits(review: Review, plan: Plan, now: float) -> str | None:
    """The trunk commits whose runs should update this report when they end, separated by spaces.

    Trunk's run of the base commit often ends after the pull request's own run.
    """
    ends = [job.finished_at.timestamp() for job in review.jobs if job.finished_at]
    if now - max(ends, default=0) > AWAITS_TRUNK_SECONDS:
        return None
    findings = review.judgement.changed
    is_unknown = any((f.trunk is Trunk.UNKNOWN and f.blocks) or f.trunk_view.next_matters for f in findings)
    repeated = {repeat.commit for repeat in plan.coming if repeat.is_of_trunk}
    return " ".join([*sorted(review.trunk.awaited | repeated), *[ANY_TRUNK_RUN] * is_unknown]) or None


def _show_config_error(context: Context, publisher: Publisher, error: BadInput, *, after_run: bool) -> None:
    text = check_of_own_config(context, publisher.pull)
    if text is None and (after_run or publisher.state.in_progress):
        text = check.config_check(error, advisory=is_advisory(context))
    if text:
        publisher.check.show(text)
        publisher.outdate_comment()
        context.bot.listener.reported(f"### {text.title}\n\n{text.summary}")


def tell_failure(context: Context, event: Look, problem: str, permission: str | None) -> None:
    """Shows on the check and the comment that a look has failed for good.

    It writes nothing if no run caused the look and there is no comment or check in progress.
    """
    state = context.store.reports.get(context.repo.key, event.number)
    if not (event.run_sha or state.in_progress or state.comment_id):
        return
    pull = pulls.get(context.repo, event.number)
    if pull is None or not pull.is_open:
        return
    publisher = Publisher(context, pull)
    publisher.follow_head()
    notice = trouble.report_failed(problem, permission)
    with suppress(Refused):
        publisher.check.show(
            check.check_text(blocked(advisory=is_advisory(context)), trouble.REPORT_FAILED, notice)
        )
    publisher.save()
    publisher.amend_comment(lambda body: trouble.above_report(notice, body))
    publisher.save()
