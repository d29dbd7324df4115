"""Job names read as a matrix: which job made an artifact, which jobs are alike, and in what they differ."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import chain, count

from bot.core.ci.runs import Job

PLATFORM = re.compile(
    r"(cuda|cu|rocm|hip|xpu|cpu|gpu|mps|tpu|npu|hpu|metal|nvidia|amd|intel|sm|gfx)([-_.]?\d[\w.]*)?"
    r"|[abhlvt]\d{1,3}g?|mi\d{3}x?",
    re.IGNORECASE,
)
BENCHMARK_WORD = re.compile(r"bench|perf|accuracy", re.IGNORECASE)

_SPELLINGS = (r"\d+", r"\w+", r"[\w.-]+", r"[^ ,()/]+")


def place_of(word: str, text: str, start: int = 0) -> re.Match[str] | None:
    """Finds a whole word in the text. A number may follow a letter, as in `shard2` or `py3.11`."""
    before = r"(?<!\d)" if re.fullmatch(r"\d+(\.\d+)*", word) else r"(?<![A-Za-z\d])"
    return re.compile(rf"{before}{re.escape(word)}(?![A-Za-z\d])").search(text, start)


def escaped(text: str) -> str:
    """Escapes the text for a regex. Unlike `re.escape`, it leaves spaces and dashes readable."""
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text)


@lru_cache(maxsize=4096)
def _parts(name: str) -> Sequence[str]:
    """Splits a job's name: words at the even indexes, separators at the odd ones."""
    return re.split(r"([\s,()/\[\]=:]+)" if "(" in name else r"([\s,/\[\]=:_-]+)", name)


@lru_cache(maxsize=4096)
def _shape(name: str) -> tuple[str, ...]:
    stem = name.partition("(")[0].split()[-1:] if "(" in name else _parts(name)[:1]
    return (*stem, *_parts(name)[1::2])


def uploader(artifact: str, created_at: datetime, jobs: Sequence[Job]) -> Job | None:
    """Guesses which job uploaded an artifact, from the time and the names. GitHub does not record it."""

    def shared(words: Iterable[str]) -> int:
        return sum(place_of(word.lower(), artifact.lower()) is not None for word in words if word)

    def in_order(words: Iterable[str]) -> int:
        found = position = 0
        for word in filter(None, words):
            if match := place_of(word.lower(), artifact.lower(), position):
                found, position = found + 1, match.end()
        return found

    def likelihood(job: Job) -> tuple[float, ...]:
        words = _parts(job.name)[::2]
        own = [word for place, word in enumerate(words) if len(spread[_shape(job.name), place]) > 1]
        wait = (job.finished_at - created_at).total_seconds() if job.finished_at else 0
        named = bool(BENCHMARK_WORD.search(job.name))
        return str(job.id) in artifact, shared(own), in_order(words), shared(words), named, -abs(wait)

    ran = [job for job in jobs if job.conclusion != "skipped"]
    running = [j for j in ran if (j.started_at or created_at) <= created_at <= (j.finished_at or created_at)]
    spread: dict[tuple[tuple[str, ...], int], set[str]] = defaultdict(set)
    for job in running:
        for place, word in enumerate(_parts(job.name)[::2]):
            spread[_shape(job.name), place].add(word)
    return max(running, key=likelihood, default=None)


@dataclass(frozen=True)
class Family:
    """Jobs whose names differ only in some words, the fields."""

    names: tuple[str, ...]
    fields: Mapping[int, str]  # By place among a name's parts.

    @property
    def stem(self) -> str:
        """The word that names the family, such as `test` in `test (cuda, 1)`."""
        return _shape(self.names[0])[0]

    def values(self, name: str) -> dict[str, str]:
        """Each field's value in one job's name."""
        parts = _parts(name)
        return {field: parts[place] for place, field in self.fields.items()}

    def spread(self, field: str, names: Iterable[str] | None = None) -> set[str]:
        """The values that a field has in these jobs' names, by default in all of the family's."""
        return {self.values(name)[field] for name in (self.names if names is None else names)}

    def regex(self, narrowed: Mapping[str, Collection[str]] | None = None) -> str:
        """A regex for the family's names, with a group for each field. `narrowed` limits fields to some
        values.
        """

        def group(field: str) -> str:
            if narrowed and field in narrowed:
                return f"(?P<{field}>{'|'.join(map(escaped, sorted(narrowed[field])))})"
            fitting = (s for s in _SPELLINGS if all(re.fullmatch(s, value) for value in self.spread(field)))
            return f"(?P<{field}>{next(fitting, '.*')})"

        parts = enumerate(_parts(self.names[0]))
        return f"^{''.join(group(self.fields[i]) if i in self.fields else escaped(p) for i, p in parts)}$"


def families(models: Mapping[str, set[str]]) -> list[Family]:
    """Groups jobs with similar names. `models` holds, by job name, the models that the job reported."""
    alike: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name in models:
        alike[_shape(name)].append(name)
    return [Family(tuple(names), _fields(names, models)) for names in alike.values()]


def _fields(names: Sequence[str], models: Mapping[str, set[str]]) -> dict[int, str]:
    parts = _parts(names[0])
    spare = chain(["suite", "variant"], (f"variant{number}" for number in count(2)))
    fields: dict[int, str] = {}
    for place in range(0, len(parts), 2):
        values, taken = {_parts(name)[place] for name in names}, fields.values()
        before, after = "".join(parts[:place]), "".join(parts[place + 1 :])
        # A matrix with one value today may have two tomorrow.
        in_matrix = "(" in before and before.endswith(("(", ", ")) and after.startswith((",", ")"))
        only_says_gpu = {value.lower() for value in values} == {"gpu"}
        if all(map(PLATFORM.fullmatch, values)) and "platform" not in taken and not only_says_gpu:
            fields[place] = "platform"
        elif len(values) == 1 and not in_matrix:
            continue
        elif "shard" not in taken and _is_shard(place, names, models):
            fields[place] = "shard"
        elif fields.get(place - 2) == "shard" and all(map(str.isdecimal, values)):
            fields[place] = "shards"
        else:
            fields[place] = next(spare)
    return fields


def _is_shard(place: int, names: Sequence[str], models: Mapping[str, set[str]]) -> bool:
    """Whether this part of the names is a shard number: jobs that differ in it report different models."""
    seen: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for name in names:
        parts = _parts(name)
        earlier = seen[(*parts[:place], *parts[place + 1 :])]
        # A job's files may each be split at another place, so shards can share a few.
        repeats = 2 * len(earlier & models[name]) > len(models[name])
        if repeats or not re.fullmatch(r"(shard[-_]?)?\d{1,2}", parts[place]):
            return False
        earlier |= models[name]
    return any(re.fullmatch(r"\D*0?[01]", _parts(name)[place]) for name in names)
