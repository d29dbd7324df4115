"""The branches between a pull request and its trunk."""

from dataclasses import dataclass

from bot.core.ci.pulls import Pull


@dataclass(frozen=True)
class Stack:
    """Where a pull request stands. One that is based on its trunk has a stack with nothing below."""

    base: str
    trunk: str
    below: tuple[Pull, ...] = ()  # Those whose branches it is based on, nearest first.
    is_native: bool = False  # GitHub manages the stack.
    is_circle: bool = False  # The bases lead back to a pull request of the stack.

    @property
    def is_stacked(self) -> bool:
        return self.base != self.trunk

    @property
    def bases(self) -> list[str]:
        """Its base and the bases of those below, ending with trunk."""
        return list(dict.fromkeys([self.base, *(pull.base for pull in self.below), self.trunk]))

    def head_of(self, branch: str) -> str | None:
        return next((pull.head for pull in self.below if pull.branch == branch), None)

    def merged_with(self, base: str) -> list[str]:
        """The branches in a test merge with this base. GitHub's own stacks build on the test merge below."""
        return self.bases[self.bases.index(base) :] if self.is_native and base in self.bases else [base]
