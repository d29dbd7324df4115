"""What job names tell: which are the same job, which are shards of one set, and which look alike."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from bot.core.ci.results import Result
from bot.core.config.feeds import Feed


def job_key(feeds: Sequence[Feed]) -> Hashable:
    """A job's identity across runs. It ignores the runner and the word `unstable` in the job's name."""
    return tuple((feed.baseline, feed.platform, feed.set_stem, feed.values.get("shard")) for feed in feeds)


def is_same_runner(one: str, other: str) -> bool:
    """Whether two runner labels mean the same hardware. Only a prefix may differ, as in `lf.linux.g5`."""
    short, long = sorted((one, other), key=len)
    return short in ("", long) or long.endswith((f".{short}", f"-{short}"))


def role_of(feed: Feed) -> Hashable:
    """A key that is equal for jobs with the same baseline, platform and metrics, whatever their names."""
    return feed.baseline, feed.platform, tuple(metric.column for metric in feed.metrics)


def stands_for(skipped: str, name: str) -> bool:
    """Whether a skipped job would have had this name. GitHub lists a skipped matrix once, by its start."""
    start = skipped.partition("${{")[0]
    is_template = bool(start) and start != skipped
    return bool(name) and (
        name == start or name.startswith(start if is_template else (f"{start} (", f"{start} / "))
    )


def words_of(name: str) -> frozenset[str]:
    """The runs of letters and digits in a name, in lower case."""
    return frozenset(re.findall(r"[^\W_]+", name.casefold()))


def likeness(words: frozenset[str], name: str) -> float:
    """The share of these words that the name holds."""
    return len(words & words_of(name)) / len(words) if words else 0


def with_sets_joined(results: Sequence[Result]) -> list[Result]:
    """Joins job sets with different names into one set if they have no shard number in common."""
    groups: dict[Hashable, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for result in results:
        if shard := result.feed.values.get("shard"):
            groups[_group_of(result)][result.feed.set_name].add(shard)
    names = {group: _joined_names(shards) for group, shards in groups.items() if len(shards) > 1}

    def joined(result: Result) -> Result:
        name = names.get(_group_of(result), {}).get(result.feed.set_name)
        return replace(result, feed=replace(result.feed, set_name=name)) if name else result

    return list(map(joined, results)) if names else list(results)


def _group_of(result: Result) -> Hashable:
    return result.job.workflow, role_of(result.feed), result.feed.values.get("shards")


def _joined_names(shards_by_name: dict[str, set[str]]) -> dict[str, str]:
    """For each name that joins another set, that set's name. Of several it takes the most similar."""
    sets: dict[str, set[str]] = {}
    joined = {}
    # Sets that hold the same first shard cannot join each other, so each of them starts one.
    for name, shards in sorted(shards_by_name.items(), key=lambda item: (min(item[1]), item[0])):
        fitting = [other for other, held in sets.items() if held.isdisjoint(shards)]
        if fitting:
            joined[name] = max(fitting, key=lambda other: likeness(words_of(other), name))
        sets.setdefault(joined.get(name, name), set()).update(shards)
    return joined
