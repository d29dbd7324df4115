"""Look at a pull request, and bring its comment and check up to date."""

from contextlib import suppress

from bot.core.ci.pulls import Pull
from bot.core.config.project import CONFIG_PATH, Config, asks_for_advisory
from bot.core.errors import BadInput
from bot.core.events import Look
from bot.core.review.conclusion import blocked, needs_check
from bot.core.review.review import Review
from bot.core.verdicts.findings import Trunk
from bot.flows.configs import read_config, setup_of
from bot.flows.context import Context, Project
from bot.flows.review.commit_runs import note_runs
from bot.flows.review.gather import gather_review
from bot.flows.review.publish import Publisher
from bot.github import commits, files, pulls
from bot.github.errors import Refused
from bot.report import check, comment, trouble
from bot.store.reports import ANY_TRUNK_RUN, AWAITS_TRUNK_SECONDS


def look(context: Context, event: Look, received_at: float) -> None:
    setup = read_config(context, None if event.can_wait else received_at)
    if setup is None and not context.store.reports.get(context.repo.key, event.number).in_progress:
        return
    note_runs(context, event.runs)
    pull = pulls.get(context.repo, event.number)
    if pull is None:
        return
    publisher = Publisher(context, pull)
    publisher.follow_head(event.run_sha)
    if pull.is_open and isinstance(setup, Config):
        publish(context.under(setup), publisher, after_run=bool(event.run_sha))
    elif pull.is_open and isinstance(setup, BadInput):
        _show_config_error(context, publisher, setup, after_run=event.run_sha == pull.head)
    elif publisher.state.in_progress:
        publisher.check(check.abandoned_check())  # The config was removed meanwhile.
    publisher.save()


def report_now(project: Project, pull: Pull) -> Review:
    """For a head that the caller is sure of: GitHub can take a moment to show a new commit as the head."""
    publisher = Publisher(project, pull, trust_head=True)
    publisher.follow_head()
    if project.afresh:
        publisher.forget()
    review = publish(project, publisher)
    publisher.save()
    return review


def publish(project: Project, publisher: Publisher, *, after_run: bool = False) -> Review:
    # Jobs without a server can run side by side, so they look for the comment at the last moment.
    reading = project.meanwhile(publisher.read_ahead) if after_run and project.bot.stays_up else None
    review = gather_review(project, publisher.pull)
    if reading:
        reading.result()
    report = comment.render_report(review)
    problem = ""
    try:
        if needs_check(review):
            publisher.check(check.check_for(review, report, advisory=project.config.check == "advisory"))
    except Refused as error:
        problem = trouble.check_refused(str(error), error.permission)
    if _deserves_comment(project.config, review, publisher) or (problem and review.has_results):
        publisher.comment(f"{problem}\n\n{report}" if problem else report)
    else:
        publisher.outdate_comment()
    if needs_check(review):
        project.bot.listener.reported(report)
    publisher.state.has_results = review.has_results
    publisher.state.awaits_trunk = _awaited_commits(review, project.store.clock())
    return review


def _deserves_comment(config: Config, review: Review, publisher: Publisher) -> bool:
    if not review.has_results:
        return bool(review.loosenings or review.judgement.errors)
    return config.comment == "always" or not comment.is_clean(review) or publisher.has_comment()


def _awaited_commits(review: Review, now: float) -> str | None:
    """Trunk's run of the commit under a pull request often ends after the pull request's own."""
    ends = [job.finished_at.timestamp() for job in review.jobs if job.finished_at]
    if now - max(ends, default=0) > AWAITS_TRUNK_SECONDS:
        return None
    is_unknown = any(f.trunk is Trunk.UNKNOWN and f.blocks for f in review.judgement.findings)
    return " ".join([*sorted(review.trunk.awaited), *[ANY_TRUNK_RUN] * is_unknown]) or None


def _show_config_error(context: Context, publisher: Publisher, error: BadInput, *, after_run: bool) -> None:
    pull, advisory = publisher.pull, _is_advisory(context)
    compared = commits.compare(context.repo, pull.base, pull.head)
    if compared and CONFIG_PATH in (compared.paths or ()):
        own = setup_of(files.read_one(context.repo, pull.head, CONFIG_PATH))
        text = (
            check.config_check(own, advisory=advisory)
            if isinstance(own, BadInput)
            else check.config_mended_check()
        )
    elif after_run or publisher.state.in_progress:
        text = check.config_check(error, advisory=advisory)
    else:
        return
    publisher.check(text)
    publisher.outdate_comment()
    context.bot.listener.reported(f"### {text.title}\n\n{text.summary}")


def _is_advisory(context: Context) -> bool:
    """Goes by the kept config, which need not be valid."""
    known = context.store.repositories.get(context.repo.key)
    return bool(known and known.config and asks_for_advisory(known.config))


def tell_failure(context: Context, event: Look, problem: str, permission: str | None) -> None:
    """The last word when a look has failed for good. A pull request that had nothing gets nothing."""
    state = context.store.reports.get(context.repo.key, event.number)
    if not (event.run_sha or state.in_progress or state.comment_id):
        return
    pull = pulls.get(context.repo, event.number)
    if pull is None or not pull.is_open:
        return
    publisher = Publisher(context, pull, trust_head=True)
    publisher.follow_head()
    notice = trouble.report_failed(problem, permission)
    with suppress(Refused):
        publisher.check(
            check.check_text(blocked(advisory=_is_advisory(context)), trouble.REPORT_FAILED, notice)
        )
    publisher.save()
    publisher.amend_comment(lambda body: trouble.above_report(notice, body))
    publisher.save()
