"""Pull requests, commits and comments as values, and which runs count for a pull request."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from bot.core.ci.runs import Run
from bot.core.config.project import Config

# The last line of each commit that the bot makes for a command.
COMMAND_TRAILER = "Baseline-Bot-Command"
# A head inherits results across at most this many commits that keep them.
MAX_COMMITS_BACK = 20


@dataclass(frozen=True)
class Candidate:
    """A commit to judge, and the branch that it would land on. Not every one has a pull request."""

    head: str
    branch: str
    head_repo: str  # Empty once a fork has been deleted.
    base: str


@dataclass(frozen=True)
class Pull(Candidate):
    number: int
    is_open: bool = True
    merged: bool = False
    allows_edits: bool = False
    labels: tuple[str, ...] = ()
    title: str = ""
    body: str = ""
    url: str = ""
    closed_at: datetime | None = None
    stack_base: str = ""  # The trunk of its stack, if GitHub manages that.


@dataclass(frozen=True)
class Commit:
    sha: str
    parents: tuple[str, ...]
    date: datetime
    message: str
    author: str
    paths: tuple[str, ...] | None = None  # None where GitHub did not list them all.

    def trailer(self, name: str) -> str | None:
        """The value in the message's last line, if that line is `NAME: value`."""
        key, _, value = self.message.rstrip().rpartition("\n")[2].partition(": ")
        return value if key == name else None


@dataclass(frozen=True)
class Comparison:
    """A head commit compared with its base branch."""

    fork_point: Commit
    ahead_by: int
    commits: tuple[Commit, ...]
    paths: tuple[str, ...] | None


@dataclass(frozen=True)
class Comment:
    id: int
    author: str
    body: str
    created_at: datetime


def keeps_results(config: Config, commit: Commit) -> bool:
    """Whether the parent's results are valid for this commit: it changes only files that the bot writes.

    An empty commit does not keep them, because people push one to get new results.
    """
    return (
        len(commit.parents) == 1 and bool(commit.paths) and all(map(config.is_writable, commit.paths or ()))
    )


def has_moved_from(head: str, commits: Sequence[Commit], bot: str) -> bool:
    """Whether anyone but the bot has pushed since `head`. `commits` is newest first.

    The bot's own commits do not count, because they only answer other commands.
    """
    since = list(takewhile(lambda commit: commit.sha != head, commits))
    return len(since) == len(commits) or any(commit.author != bot for commit in since)


def has_moved_since(
    time: datetime, commits: Sequence[Commit], runs: Mapping[str, Sequence[Run]], bot: str
) -> bool:
    """Whether anyone but the bot has pushed since `time`. Use it when the head at that time is unknown.

    It prefers the dates of runs, because a commit's date can be wrong.
    """
    for commit in (commit for commit in commits if commit.author != bot):
        own = [run for run in runs[commit.sha] if not run.never_ran]
        if earlier := {run.workflow for run in own if run.created_at <= time}:
            # Pushing an old commit again repeats its runs.
            return any(run.created_at > time and run.workflow in earlier for run in own)
        if commit.date > time:
            return True
    return False


def runs_for(pull: Candidate, runs: Iterable[Run]) -> list[Run]:
    """The runs that test this pull request.

    A run for another pull request with the same commit counts only if this one has no run of that workflow.
    """
    ran = [run for run in runs if not run.never_ran]
    usable = [r for r in ran if not r.event.startswith("pull_request") or r.head_repo == pull.head_repo]
    others = [run for run in usable if run.event.startswith("pull_request") and run.branch != pull.branch]
    own = [run for run in usable if run not in others]
    tested = {run.workflow for run in own}
    return [*own, *(run for run in others if run.workflow not in tested)]


def tests_a_merge(config: Config, run: Run) -> bool:
    """Whether the run tested the pull request merged into its base, and not the head alone."""
    return run.event == "pull_request" and config.checkout == "merge"
