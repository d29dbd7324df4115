"""Reads what jobs left beside their results: side files, and exceptions in logs. Each is read once."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from itertools import chain, islice

import structlog

from bot.core.ci.results import Actual, Cause, Why, run_values
from bot.core.ci.runs import Job
from bot.core.config.feeds import Feed
from bot.core.config.project import CONFIG_PATH
from bot.core.config.regexes import Searcher
from bot.core.config.templates import match_end
from bot.core.digests import digest_of
from bot.core.errors import BadInput
from bot.core.reasons.crashes import exceptions_in
from bot.core.reasons.details import Detail, read_details
from bot.core.reasons.leads import Details
from bot.core.tables.reader import Key, Row
from bot.flows.context import Project
from bot.flows.results.collect import read_once
from bot.flows.results.fetch import Fetcher, read_files
from bot.github import artifacts
from bot.github.archives import Contents
from bot.github.downloads import Absent
from bot.github.errors import GitHubError

MAX_LINES = 20_000
LOG_BYTES = 8 * 2**20
LOG_LINES = 200_000

Lines = list[tuple[Key, Detail]]

log = structlog.get_logger()


def details_of(fetcher: Fetcher, job: Job, feed: Feed) -> Details | str:
    """The lines of the job's side files, or why they cannot be read. No file means no lines."""
    entry = feed.benchmark
    assert entry.details is not None
    recipe = ("details", entry.details.model_dump_json(), entry.key, entry.url, entry.artifact)
    digest = digest_of(*recipe, sorted(feed.values.items()))
    return _once(fetcher.project, job, digest, lambda: _download(fetcher, job, feed))


def exceptions_of(project: Project, job: Job, feed: Feed, models: Collection[str]) -> Details | str:
    """The exception in the job's log for each of these models that has one, or why there is no log."""
    heading = feed.benchmark.log_heading

    def read() -> Lines:
        searcher = Searcher(CONFIG_PATH)

        def is_heading(line: str) -> bool:
            return not heading or bool(searcher.search("log_heading", heading, line))

        with project.share.large_inputs:
            lines = artifacts.log_tail(project.repo, project.bot.storage, job, LOG_BYTES)
            found = project.compute(exceptions_in, lines[-LOG_LINES:], models, is_heading)
        return [((model,), detail) for model, detail in found.items()]

    return _once(project, job, digest_of("exceptions", heading, sorted(models)), read)


def _once(project: Project, job: Job, digest: str, read: Callable[[], Lines]) -> Details | str:
    """What `read` gives, from the store if it is there. A failure of GitHub's is not stored."""

    def as_rows() -> Actual:
        try:
            return Actual(tuple(Row(key, detail._asdict()) for key, detail in read()))
        except BadInput as error:
            return Actual(cause=Cause(Why.UNREADABLE, str(error)))

    try:
        actual = read_once(project, job, digest, as_rows)
    except GitHubError as error:
        log.warning("no details", job=job.name, error=str(error))
        return f"{job.name}: the download failed"
    by_key = defaultdict(list)
    for key, cells in actual.rows:
        by_key[key].append(Detail(**cells))
    return actual.cause.detail if actual.cause else dict(by_key)


def _download(fetcher: Fetcher, job: Job, feed: Feed) -> Lines:
    """Looks where the results are: in the bucket, or else in the artifacts."""
    project, entry = fetcher.project, feed.benchmark
    values = run_values(feed, job, project.repo.name)
    globs = entry.details.file if entry.details else ()

    def is_wanted(path: str) -> bool:
        return any(match_end(glob, path, values) is not None for glob in globs)

    def parse(contents: Contents) -> Lines:
        return [line for path, data in contents.files.items() for line in read_details(entry, path, data)]

    for places_of in (fetcher.in_bucket, fetcher.in_artifacts):
        if places := places_of(job, feed):
            with suppress(Absent):
                return _limited(job, (read_files(project, place, is_wanted, parse) for place in places))
    raise BadInput(job.name, "its files have expired or were deleted")


def _limited(job: Job, parts: Iterable[Lines]) -> Lines:
    lines = list(islice(chain.from_iterable(parts), MAX_LINES + 1))
    if len(lines) > MAX_LINES:
        raise BadInput(job.name, f"left more than the limit of {MAX_LINES:,} rows of details")
    return lines
