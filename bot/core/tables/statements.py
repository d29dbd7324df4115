"""What a format states about its results, so that nothing about them has to be guessed from names."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Direction = Literal["lower", "higher"]
# A timing is anything that a slow host moves, rates too. A score is a model's quality. A count is exact.
Kind = Literal["timing", "score", "count"]


@dataclass(frozen=True)
class Stated:
    """A column to compare."""

    column: str
    better: Direction | None  # None if the file does not say; the words in `labels` may.
    kind: Kind = "timing"
    higher_where: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # Exceptions, by key.
    labels: tuple[str, ...] = ()  # Key columns that say what each row measures.
