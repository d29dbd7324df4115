"""Whether a stored result is still valid: the digests under which results are stored and found again.

Every key of a `benchmarks` entry counts, unless it is listed here as one that only affects judging.
Results stored by earlier releases have these digests too, so what goes into one must keep its order.
"""

from collections.abc import Sequence
from typing import NamedTuple

from bot.core.ci.reading import columns_read
from bot.core.config.benchmarks import Benchmark
from bot.core.config.feeds import Feed
from bot.core.config.project import Config
from bot.core.config.templates import fill
from bot.core.digests import digest_of

# These change no stored row, or do so only through a feed's values and `columns_read`.
JUDGING_KEYS = frozenset(
    {"job", "only", "unless", "platform", "baseline", "fallback", "columns", "group"}
    | {"measured", "partial", "new_models", "metrics", "hardware"}
)
# These only say how findings are explained.
_EXPLAINING_KEYS = frozenset({"details", "log_heading", "reproduce"})
# These have a fixed place in the digests below.
_FIRST_KEYS = frozenset({"url", "artifact", "actual", "ignore", "key", "actual_columns"})
# These formats give other rows than in 0.2.0 for some files. History stays: its files may have expired.
_REVISIONS = {"hyperfine": 1, "nvbench": 1, "triton": 1}


class Source(NamedTuple):
    """Which of a job's files a result in trunk's history came from, and which columns were kept."""

    job: str
    files: str
    columns: tuple[str, ...]

    def serves(self, wanted: "Source") -> bool:
        """Whether a result stored from this source can be used for the wanted one.

        Old artifacts expire, so history stays valid if the artifact's name or URL changes, or a metric is
        dropped.
        """
        return self.files == wanted.files and set(wanted.columns) <= set(self.columns)


def source_of(job_name: str, feed: Feed) -> Source:
    """How trunk's history names this job's result for one baseline."""
    entry = feed.benchmark
    files = [fill(glob, feed.values) for glob in entry.actual]
    return Source(job_name, " ".join([*files, *entry.key, *_other_keys(entry)]), _columns(feed))


def result_digest(feed: Feed, allowed_hosts: Sequence[str]) -> str:
    """A digest that changes when a job's result must be downloaded again."""
    entry = feed.benchmark
    where = (entry.url, entry.artifact, entry.actual, entry.ignore, entry.url and allowed_hosts)
    how = (entry.key, entry.actual_columns, list(_columns(feed)), *_other_keys(entry))
    revision = [_REVISIONS[entry.format]] if entry.format in _REVISIONS else []
    return digest_of(where, sorted(feed.values.items()), *how, *revision)


def log_digest(config: Config) -> str:
    """A digest that changes when a job's log must be searched again."""
    return digest_of("log", [(each.pattern, each.cause) for each in config.causes])


def settings_digest(config: Config) -> str:
    """A digest that changes when a commit's files, or a run's results, must be listed again."""
    keys, left_out = {"vars", "benchmarks", "flaky"}, {"benchmarks": {"__all__": set(_EXPLAINING_KEYS)}}
    return digest_of(config.model_dump_json(include=keys, exclude=left_out, exclude_unset=True))


def _columns(feed: Feed) -> tuple[str, ...]:
    return tuple(sorted(columns_read(feed)))


def _other_keys(entry: Benchmark) -> list[str]:
    """A digest of the entry's other keys. Empty if none is set, so a new key keeps stored results valid."""
    others = entry.model_fields_set - JUDGING_KEYS - _EXPLAINING_KEYS - _FIRST_KEYS
    return [digest_of(entry.model_dump_json(include=others))] if others else []
