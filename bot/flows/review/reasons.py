"""Looks for the reasons behind a review's findings. What cannot be read costs only its explanation."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace

from bot.core.ci.results import Result
from bot.core.ci.runs import Job
from bot.core.reasons.details import Detail
from bot.core.reasons.leads import (
    Details,
    Kind,
    Leads,
    Question,
    compared,
    leads_of,
    to_explain,
    within_limit,
)
from bot.core.review.review import Review
from bot.core.tables.reader import model_name
from bot.core.verdicts.findings import Finding
from bot.flows.context import Project
from bot.flows.results.collect import jobs_of
from bot.flows.results.fetch import Fetcher
from bot.flows.results.side_files import details_of, exceptions_of
from bot.github.errors import GitHubError

Answer = tuple[list[tuple[Finding, Kind, Detail]], list[str]]  # The lines, and why files could not be read.


def with_leads(project: Project, review: Review) -> Review:
    """Adds what logs and side files say about the findings that block."""
    questions = list(map(Question, to_explain(review.judgement.findings)))
    crashed, unread_logs = within_limit(each for each in questions if each.may_have_crashed)
    detailed, unread_files = within_limit(each for each in questions if each.here.feed.benchmark.details)
    # All downloads start before the first is awaited.
    fetcher, pool = Fetcher(project), project.share.downloads
    from_logs = pool.map(lambda group: _crashes(project, review, group), crashed)
    here = pool.map(lambda group: details_of(fetcher, group[0].here.job, group[0].here.feed), detailed)
    on_trunk = [_trunks_details(fetcher, group) for group in detailed]
    answers = [*from_logs, *map(_changes, detailed, here, on_trunk)]
    lines = [line for found, _ in answers for line in found]
    problems = list(dict.fromkeys(problem for _, found in answers for problem in found))
    return replace(review, leads=Leads(leads_of(lines), problems, max(unread_logs, unread_files)))


def _crashes(project: Project, review: Review, questions: Sequence[Question]) -> Answer:
    result = questions[0].here
    keys = {*review.judgement.baselines[result.feed.baseline].rows, *(row.key for row in result.actual.rows)}
    found = exceptions_of(project, result.job, result.feed, set(map(model_name, keys)))
    if isinstance(found, str):
        return [], [found]
    return [
        (q.finding, Kind.CRASH, detail) for q in questions for detail in found.get((q.finding.model,), ())
    ], []


def _trunks_details(fetcher: Fetcher, questions: Sequence[Question]) -> dict[Job, Future[Details | str]]:
    """Starts to read trunk's side files, by job. Trunk may have the models in other shards."""
    results = {each.trunk.job: each.trunk for each in questions if each.trunk}
    pool = fetcher.project.share.downloads
    return {job: pool.submit(_on_trunk, fetcher, result) for job, result in results.items()}


def _changes(
    questions: Sequence[Question], here: Details | str, on_trunk: Mapping[Job, Future[Details | str]]
) -> Answer:
    read = {job: future.result() for job, future in on_trunk.items()}
    if isinstance(here, str):
        return [], [here]
    usable = {job: details for job, details in read.items() if not isinstance(details, str)}
    lines = [
        (question.finding, *line)
        for question in questions
        for line in compared(question, here, usable.get(question.trunk.job) if question.trunk else None)
    ]
    return lines, [f"trunk's {details}" for details in read.values() if isinstance(details, str)]


def _on_trunk(fetcher: Fetcher, result: Result) -> Details | str:
    job = _listed(fetcher.project, result.job)
    return details_of(fetcher, job, result.feed) if job else f"{result.job.name}: its files were not found"


def _listed(project: Project, job: Job) -> Job | None:
    """The job as GitHub lists it. Trunk's history does not keep the id by which its files are found."""
    try:
        listed = jobs_of(project, job.run) if job.run else []
    except GitHubError:
        return None
    executions = (each for newest in listed if newest.name == job.name for each in (newest, *newest.earlier))
    return next((each for each in executions if each.ran_to_its_end and each.attempt <= job.attempt), None)
