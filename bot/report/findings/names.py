"""What to call a row or a baseline, given the others that it could be mistaken for."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from bot.core.config.benchmarks import Benchmark
from bot.core.tables.reader import Key, model_name
from bot.core.tables.sparse_names import readable_name
from bot.core.verdicts.findings import Finding
from bot.report.text.short_names import LONG, shorten


def stem(path: str) -> str:
    """A baseline's file name, without folders or `.csv`."""
    return posixpath.basename(path).removesuffix(".csv")


def noun_for(entries: Iterable[Benchmark]) -> str:
    """The word for these entries' rows: `model`, `benchmark` for kernels and the like, or `row` for both."""
    nouns = {"model" if _has_models(entry) else "benchmark" for entry in entries}
    return "row" if len(nouns) > 1 else next(iter(nouns), "model")


def placeholder(noun: str) -> str:
    """What stands for a row's name in an example of a command."""
    return "MODEL" if noun == "model" else "NAME"


def _has_models(entry: Benchmark) -> bool:
    first = entry.key[0].casefold()
    return "model" in first or (first == "name" and not all(m.is_measurement for m in entry.metrics.values()))


def entry_of(finding: Finding) -> Benchmark:
    """The config's entry that the finding comes from."""
    return finding.feed.benchmark


def noun_of(findings: Iterable[Finding]) -> str:
    """What these findings' rows are called."""
    return noun_for({id(entry): entry for entry in map(entry_of, findings)}.values())


def heading_of(findings: Iterable[Finding]) -> str:
    """The heading of a table's column with these findings' names."""
    noun = noun_of(findings)
    return "Name" if noun == "row" else noun.capitalize()


def group_of(finding: Finding) -> Key:
    """The key of the rows that are shown together: the entry's `group`, or else the first key column."""
    return finding.group if entry_of(finding).group else finding.key[:1]


class Names:
    """Short names for rows, groups and baselines that still tell them apart.

    Give it every finding, passing ones too, since a name must differ from theirs as well.
    """

    def __init__(self, findings: Sequence[Finding]) -> None:
        self._findings = findings

    def model(self, finding: Finding) -> str:
        """The row's name, shortened if it is long."""
        return self.row(finding.key)

    def row(self, key: Key) -> str:
        """Like `model`, for a row that is given by its key."""
        name = (
            readable_name(key, self._columns[key]) if "" in key and key in self._columns else model_name(key)
        )
        return shorten(name, self._sorted_names) if len(name) > LONG else name

    def group(self, finding: Finding) -> str:
        """The name of the row's group, shortened if it is long."""
        name = model_name(group_of(finding))
        return shorten(name, self._sorted_groups) if len(name) > LONG else name

    def group_size(self, finding: Finding) -> int:
        """How many rows the group has in the finding's baseline."""
        return self._group_sizes[finding.baseline, finding.metric, group_of(finding)]

    def file(self, baseline: str) -> str:
        """The file's name, with as many folders as tell it from others of its platform."""
        return self._files.get(baseline) or stem(baseline)

    def place(self, platforms: Iterable[str], baseline: str) -> str:
        """The platforms and the file's name, as in `cuda · timm`."""
        return " · ".join(filter(None, [", ".join(filter(None, platforms)), self.file(baseline)]))

    @cached_property
    def _columns(self) -> dict[Key, tuple[str, ...]]:
        return {finding.key: entry_of(finding).key for finding in self._findings}

    @cached_property
    def _sorted_names(self) -> list[str]:
        return sorted({readable_name(key, columns) for key, columns in self._columns.items()})

    @cached_property
    def _sorted_groups(self) -> list[str]:
        return sorted({model_name(group_of(finding)) for finding in self._findings})

    @cached_property
    def _group_sizes(self) -> Counter[tuple[str, str, Key]]:
        measured = {f.cell: f for f in self._findings if f.rule.is_measurement}.values()
        return Counter((finding.baseline, finding.metric, group_of(finding)) for finding in measured)

    @cached_property
    def _files(self) -> dict[str, str]:
        alike: dict[tuple[str, str], set[str]] = defaultdict(set)
        for platform, path in {(finding.platform, finding.baseline) for finding in self._findings}:
            alike[platform, stem(path)].add(path)
        clashing = [sorted(paths) for _, paths in sorted(alike.items()) if len(paths) > 1]
        return {path: label for paths in clashing for path, label in _with_folders(paths).items()}


def _with_folders(paths: Sequence[str]) -> dict[str, str]:
    """Each path from the first folder in which they differ, without the last folders that they share."""
    folders = [path.split("/")[:-1] for path in paths]
    for end in (0, -1):
        while all(folders) and len({each[end] for each in folders}) == 1:
            folders = [each[1:] if end == 0 else each[:-1] for each in folders]
    return {path: "/".join([*each, stem(path)]) for path, each in zip(paths, folders, strict=True)}
