"""One job's results, from the bucket or from GitHub's artifacts."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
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
from bot.github.downloads import Absent, Link

# Over twenty times what PyTorch's jobs leave.
MAX_TOTAL_ROWS = 120_000
MAX_TOTAL_BYTES = 2 * MAX_FILE_BYTES

# If the bucket and the artifacts fail for different causes, the first cause in this list is reported.
_CAUSES_BY_PRIORITY = (Why.UNREADABLE, Why.EMPTY, Why.EXPIRED, Why.NO_FILE)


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


@dataclass
class Fetcher:
    """Downloads and parses jobs' results. It lists each run's artifacts only once."""

    project: Project
    budget: SizeBudget = field(default_factory=SizeBudget)
    _listings: dict[int, list[Artifact]] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def artifacts(self, run: Run) -> list[Artifact]:
        """The run's newest artifact of each name."""
        return artifacts.newest_of_each_name(self._listed(run))

    def _listed(self, run: Run) -> list[Artifact]:
        with self._lock:
            if run.id not in self._listings:
                self._listings[run.id] = artifacts.of_all_attempts(self.project.repo, run)
            return self._listings[run.id]

    def fetch(self, job: Job, feeds: Sequence[Feed]) -> list[Fetched]:
        """The job's actual for each feed: from the bucket, or else from artifacts.

        Feeds that share a zip are read together, so that it is opened once.
        """
        values = [run_values(feed, job, self.project.repo.name) for feed in feeds]
        tries: list[list[Fetched]] = [[] for _ in feeds]
        for url, group in _grouped([self.url_of(f, v) for f, v in zip(feeds, values, strict=True)]):
            link = self.project.bot.storage.public(url)
            read = self._read(link, [(feeds[i], values[i]) for i in group])
            for index, fetched in zip(group, read, strict=True):
                tries[index].append(fetched)
        lacking = [i for i, feed in enumerate(feeds) if feed.benchmark.artifact and not _has_rows(tries[i])]
        matched = {i: self.matching(job, feeds[i].benchmark.artifact or "", values[i]) for i in lacking}
        for artifact in dict.fromkeys(artifact for found in matched.values() for artifact in found):
            group = [i for i in lacking if artifact in matched[i]]
            read = self._read_artifact(artifact, [(feeds[i], values[i]) for i in group])
            for index, fetched in zip(group, read, strict=True):
                tries[index].append(fetched)
        return [
            _best(tried, _places(feed, own), bucket=bool(feed.benchmark.url))
            for tried, feed, own in zip(tries, feeds, values, strict=True)
        ]

    def url_of(self, feed: Feed, values: Mapping[str, str]) -> str | None:
        """Where the feed's results are in its bucket, if it has one."""
        # Values from a job's name are untrusted. Quoting keeps each within one segment of the path.
        trusted = {**self.project.config.vars, "repo": self.project.repo.name}
        safe = {
            name: text if trusted.get(name) == text else quote(text, safe="") for name, text in values.items()
        }
        return feed.benchmark.url and fill(feed.benchmark.url, safe)

    def matching(self, job: Job, template: str, values: Mapping[str, str]) -> list[Artifact]:
        """The artifacts of this execution of the job whose names fit the template."""
        assert job.run is not None
        # Another attempt may have uploaded an artifact of the same name, so filter by time.
        since = job.started_at if job.attempt > 1 else None
        return artifacts.newest_of_each_name(
            artifact
            for artifact in self._listed(job.run)
            if match_end(template, artifact.name, values) is not None
            and not (since and artifact.created_at < since)
            and not (job.repeated_at and artifact.created_at >= job.repeated_at)
        )

    def _read_artifact(
        self, artifact: Artifact, feeds: Sequence[tuple[Feed, dict[str, str]]]
    ) -> list[Fetched]:
        link = artifacts.link_to(self.project.repo, self.project.bot.storage, artifact)
        expired = Cause(Why.EXPIRED, artifact.name)
        if link is None:
            return [Fetched(Actual(cause=expired), artifact.name)] * len(feeds)
        return self._read(link, feeds, expired)

    def _read(
        self, link: Link, feeds: Sequence[tuple[Feed, dict[str, str]]], absent: Cause | None = None
    ) -> list[Fetched]:
        def is_wanted(path: str) -> bool:
            return any(match_actual(feed, path, values) is not None for feed, values in feeds)

        share = self.project.share
        try:
            with unpacked(link, is_wanted, share.large_inputs) as contents:
                return share.compute(
                    lambda: [_parsed(link.name, contents, *each, self.budget) for each in feeds],
                    parses_large_input=contents.is_large,
                )
        except Absent:
            return [Fetched(Actual(cause=absent or Cause(Why.NO_ARTIFACT)))] * len(feeds)
        except (BadInput, Incomplete) as error:
            if isinstance(error, Incomplete) and not self.project.is_last_try:
                raise
            return [Fetched(Actual(cause=Cause(Why.UNREADABLE, str(error))), link.name)] * len(feeds)


def _grouped(urls: Sequence[str | None]) -> Iterator[tuple[str, list[int]]]:
    for url in filter(None, dict.fromkeys(urls)):
        yield url, [index for index, other in enumerate(urls) if other == url]


def _parsed(
    place: str, contents: Contents, feed: Feed, values: Mapping[str, str], budget: SizeBudget
) -> Fetched:
    matching = [path for path in contents.files if match_actual(feed, path, values) is not None]
    spend = partial(budget.spend, matching[0] if len(matching) == 1 else place)
    lacking = Actual(cause=Cause(Why.NO_FILE, fill(feed.benchmark.actual[0], values)))
    return Fetched(
        read_actual(feed, contents.files, values, spend) or lacking, place, contents.names, matching
    )


def _has_rows(tried: Sequence[Fetched]) -> bool:
    return any(fetched.actual.rows for fetched in tried)


def _places(feed: Feed, values: Mapping[str, str]) -> str:
    url, artifact = (
        template and fill(template, values) for template in (feed.benchmark.url, feed.benchmark.artifact)
    )
    in_bucket = url and f"{url.partition('?')[0].rpartition('/')[2]} (missing from the bucket, or private)"
    return " or ".join(filter(None, [in_bucket, artifact and f"artifact {artifact}"]))


def _best(tried: Sequence[Fetched], places: str, *, bucket: bool) -> Fetched:
    """Combines a feed's downloads into one actual, or picks the most useful cause of failure.

    The artifacts that one glob matches are parts of one result, so one damaged part makes it a gap.
    """
    parts = tried[bucket:]
    whole = [fetched for fetched in tried if fetched.actual.rows]
    damaged = [f for f in parts if f.actual.cause and f.actual.cause.why is not Why.NO_FILE]
    if whole and not damaged:
        rows = tuple(row for fetched in whole for row in fetched.actual.rows)
        return Fetched(Actual(rows), whole[0].place, whole[0].names, [p for f in whole for p in f.files])
    causes = {f.actual.cause.why: f for f in reversed(tried) if f.actual.cause}
    nothing = Fetched(Actual(cause=Cause(Why.NO_ARTIFACT, places)))
    return next((causes[why] for why in _CAUSES_BY_PRIORITY if why in causes), nothing)
