"""One job's results, from the bucket or from GitHub's artifacts."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar
from urllib.parse import quote

from bot.core.ci.reading import match_actual, read_actual
from bot.core.ci.results import Actual, Cause, Why, run_values
from bot.core.ci.runs import Job, Run
from bot.core.config.feeds import Feed
from bot.core.config.templates import fill, match_end
from bot.core.errors import MAX_FILE_BYTES, BadInput
from bot.flows.context import Project
from bot.github import artifacts
from bot.github.archives import Contents, unpacked
from bot.github.artifacts import Artifact
from bot.github.bodies import Incomplete
from bot.github.downloads import Absent

# Over twenty times what PyTorch's jobs leave.
MAX_TOTAL_ROWS = 120_000
MAX_TOTAL_BYTES = 2 * MAX_FILE_BYTES

# If the bucket and the artifacts fail for different causes, the first cause in this list is reported.
_CAUSES_BY_PRIORITY = (Why.UNREADABLE, Why.EMPTY, Why.EXPIRED, Why.NO_FILE)

Place = str | Artifact  # A URL in a bucket, or an artifact on GitHub.
Value = TypeVar("Value")


@dataclass
class Fetched:
    """A feed's actual, and what was seen on the way, for `doctor`."""

    actual: Actual
    place: str = ""
    names: Sequence[str] = ()  # All files in the zip or URL that `place` names.
    files: Sequence[str] = ()  # Those that were read.


class SizeBudget:
    """What is left of the limits on all results that are judged together, since all are in memory at once."""

    def __init__(self, held: Iterable[Actual] = ()) -> None:
        rows = [row for actual in held for row in actual.rows]
        self._lines = MAX_TOTAL_ROWS - len(rows)
        self._bytes = MAX_TOTAL_BYTES - sum(
            len(text) for row in rows for text in (*row.key, *row.cells.values())
        )
        self._lock = threading.Lock()

    def spend(self, name: str, lines: int, size: int) -> None:
        """Subtracts a file's lines and bytes from the budget, or raises `BadInput` if they do not fit."""
        with self._lock:
            if lines > self._lines or size > self._bytes:
                limit = f"{MAX_TOTAL_ROWS:,} rows" if lines > self._lines else f"{MAX_TOTAL_BYTES:,} bytes"
                raise BadInput(name, f"brings the results of this commit above the limit of {limit}")
            self._lines -= lines
            self._bytes -= size


def artifacts_of(project: Project, run: Run) -> list[Artifact]:
    """The artifacts of all the run's attempts. Cached once the run has ended."""
    ask = partial(artifacts.of_all_attempts, project.repo, run)
    return project.remember(("artifacts", run), ask, lambda listed: run.conclusion is not None)


def read_files(
    project: Project, place: Place, is_wanted: Callable[[str], bool], parse: Callable[[Contents], Value]
) -> Value:
    """Downloads the wanted files and parses them. Raises `Absent` if the place is gone, or never existed."""
    storage, share = project.bot.storage, project.share
    link = (
        storage.public(place) if isinstance(place, str) else artifacts.link_to(project.repo, storage, place)
    )
    if link is None:
        raise Absent
    with unpacked(link, is_wanted, share.large_inputs) as contents:
        return share.compute(lambda: parse(contents), parses_large_input=contents.is_large)


@dataclass
class Fetcher:
    """Downloads and parses jobs' results. Its threads share one listing of each run's artifacts."""

    project: Project
    budget: SizeBudget = field(default_factory=SizeBudget)
    _listings: dict[int, list[Artifact]] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def in_bucket(self, job: Job, feed: Feed) -> list[str]:
        """The URL of the job's results, if the feed has a bucket."""
        # Values from a job's name are untrusted. Quoting keeps each within one segment of the path.
        trusted = {**self.project.config.vars, "repo": self.project.repo.name}
        safe = {
            name: text if trusted.get(name) == text else quote(text, safe="")
            for name, text in run_values(feed, job, self.project.repo.name).items()
        }
        return [fill(feed.benchmark.url, safe)] if feed.benchmark.url else []

    def in_artifacts(self, job: Job, feed: Feed) -> list[Artifact]:
        """The artifacts of this execution of the job whose names fit the feed's template."""
        template, values = feed.benchmark.artifact, run_values(feed, job, self.project.repo.name)
        if not (template and job.run):
            return []
        with self._lock:
            if job.run.id not in self._listings:
                self._listings[job.run.id] = artifacts_of(self.project, job.run)
        # Another attempt may have uploaded an artifact of the same name, so filter by time.
        since = job.started_at if job.attempt > 1 else None
        return artifacts.newest_of_each_name(
            artifact
            for artifact in self._listings[job.run.id]
            if match_end(template, artifact.name, values) is not None
            and not (since and artifact.created_at < since)
            and not (job.repeated_at and artifact.created_at >= job.repeated_at)
        )

    def fetch(self, job: Job, feeds: Sequence[Feed]) -> list[Fetched]:
        """The job's actual for each feed: from the bucket, or else from artifacts.

        Feeds that share a zip are read together, so that it is opened once.
        """
        tries: list[list[Fetched]] = [[] for _ in feeds]
        for places_of in (self.in_bucket, self.in_artifacts):
            lacking = [i for i, tried in enumerate(tries) if not any(each.actual.rows for each in tried)]
            readers: dict[Place, list[int]] = defaultdict(list)
            for index in lacking:
                for place in places_of(job, feeds[index]):
                    readers[place].append(index)
            for place, indexes in readers.items():
                read = self._read(place, job, [feeds[index] for index in indexes])
                for index, fetched in zip(indexes, read, strict=True):
                    tries[index].append(fetched)
        return [
            _best(tried, feed, run_values(feed, job, self.project.repo.name))
            for tried, feed in zip(tries, feeds, strict=True)
        ]

    def _read(self, place: Place, job: Job, feeds: Sequence[Feed]) -> list[Fetched]:
        readers = [(feed, run_values(feed, job, self.project.repo.name)) for feed in feeds]
        name = _file_name(place) if isinstance(place, str) else place.name

        def is_wanted(path: str) -> bool:
            return any(match_actual(feed, path, values) is not None for feed, values in readers)

        def parsed(contents: Contents, feed: Feed, values: Mapping[str, str]) -> Fetched:
            matching = [path for path in contents.files if match_actual(feed, path, values) is not None]
            spend = partial(self.budget.spend, matching[0] if len(matching) == 1 else name)
            lacking = Actual(cause=Cause(Why.NO_FILE, fill(feed.benchmark.actual[0], values)))
            return Fetched(
                read_actual(feed, contents.files, values, spend) or lacking, name, contents.names, matching
            )

        try:
            return read_files(
                self.project, place, is_wanted, lambda found: [parsed(found, *r) for r in readers]
            )
        except Absent:
            if isinstance(place, str):
                return [Fetched(Actual(cause=Cause(Why.NO_ARTIFACT)))] * len(feeds)
            return [Fetched(Actual(cause=Cause(Why.EXPIRED, name)), name)] * len(feeds)
        except (BadInput, Incomplete) as error:
            if isinstance(error, Incomplete) and not self.project.is_last_try:
                raise
            return [Fetched(Actual(cause=Cause(Why.UNREADABLE, str(error))), name)] * len(feeds)


def _file_name(url: str) -> str:
    return url.partition("?")[0].rpartition("/")[2] or "the bucket"


def _looked_for(feed: Feed, values: Mapping[str, str]) -> str:
    url, artifact = feed.benchmark.url, feed.benchmark.artifact
    in_bucket = url and f"{_file_name(fill(url, values))} (missing from the bucket, or private)"
    return " or ".join(filter(None, [in_bucket, artifact and f"artifact {fill(artifact, values)}"]))


def _best(tried: Sequence[Fetched], feed: Feed, values: Mapping[str, str]) -> Fetched:
    """Combines a feed's downloads into one actual, or picks the most useful cause of failure.

    The artifacts that one glob matches are parts of one result, so one damaged part makes it a gap.
    """
    parts = tried[1:] if feed.benchmark.url else tried
    whole = [fetched for fetched in tried if fetched.actual.rows]
    damaged = [f for f in parts if f.actual.cause and f.actual.cause.why is not Why.NO_FILE]
    if whole and not damaged:
        rows = tuple(row for fetched in whole for row in fetched.actual.rows)
        return Fetched(Actual(rows), whole[0].place, whole[0].names, [p for f in whole for p in f.files])
    causes = {f.actual.cause.why: f for f in reversed(tried) if f.actual.cause}
    nothing = Fetched(Actual(cause=Cause(Why.NO_ARTIFACT, _looked_for(feed, values))))
    return next((causes[why] for why in _CAUSES_BY_PRIORITY if why in causes), nothing)
