"""One command, as its handler gets it."""

from dataclasses import dataclass

from bot.core.commands import ParsedCommand
from bot.core.events import Commented
from bot.core.tables.sparse_names import full_name
from bot.core.update.plan import Selection
from bot.flows.context import Project


class Waiting(Exception):
    """The command is to be tried again when the runs have ended."""

    def __init__(self, head: str = "") -> None:
        self.head = head


@dataclass(frozen=True)
class CommandContext:
    project: Project
    comment: Commented
    parsed: ParsedCommand
    tag: str  # Marks its reply and its commit, so that a second try finds them.
    waited_at: str | None = None  # The head when an earlier try began to wait.

    @property
    def models(self) -> tuple[str, ...]:
        return self._full_names(self.parsed.arguments)

    def _full_names(self, typed: tuple[str, ...]) -> tuple[str, ...]:
        keys = [entry.key for entry in self.project.config.benchmarks]
        return tuple(full_name(name, keys) for name in typed)

    def has(self, option: str) -> bool:
        """Whether the command was given this option, such as "dry-run"."""
        return option in self.parsed.options

    @property
    def selection(self) -> Selection:
        """The models, platform and options that say which findings the command applies to."""
        return Selection(
            self.models,
            self.parsed.options.get("platform"),
            with_trunk=self.has("all"),
            remove=self.has("remove"),
            asked_at=self.comment.created_at,
            excepted=self._full_names(self.parsed.lists.get("except", ())),
            metrics=self.parsed.lists.get("metric", ()),
        )

    @property
    def reason(self) -> str:
        return self.parsed.options.get("reason", "")
