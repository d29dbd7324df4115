"""The ledger: which jobs the bot has started, and what people have asked it to start.

Each entry is the name of a git ref, so the ledger needs no server, survives a crash, and is read with one
request. An entry is made before its jobs start.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.core.ci.runs import Run
from bot.core.digests import digest_of

DAY = 86_400
# As long as any command may wait.
KEPT_SECONDS = 3 * DAY

BISECTION = "bisect-"
# How long a dispatched run can take to be listed.
LISTING_SECONDS = 60

_NAME = re.compile(r"([0-9]{1,12})-([0-9]{1,6})-(.+)")
_ASKED = re.compile(r"asked-([0-9a-f]+)-([0-9]{1,11})")


@dataclass(frozen=True)
class Entry:
    at: int  # Seconds since the epoch.
    jobs: int  # How many count toward `repeat.daily`.
    subject: str

    @property
    def name(self) -> str:
        return f"{self.at}-{self.jobs}-{self.subject}"


def next_attempt(run: Run) -> str:
    """The subject for starting this run again."""
    return f"run-{run.id}-{run.attempt + 1}"


def this_attempt(run: Run) -> str:
    """The subject under which the run's present attempt was started."""
    return f"run-{run.id}-{run.attempt}"


def dispatch(workflow: int, sha: str, earlier: int) -> str:
    """The subject for running a workflow on a past commit that has had `earlier` such runs."""
    return f"dispatch-{workflow}-{sha}-{earlier}"


def bisection(model: str) -> str:
    """The subject for a `bisect` command that has not ended."""
    return f"{BISECTION}{digest_of(model)}"


def asked(head: str, time: datetime) -> str:
    """The subject for a `rerun` command whose jobs could not all start at once."""
    return f"asked-{head}-{time.timestamp():.0f}"


@dataclass(frozen=True)
class Ledger:
    entries: tuple[Entry, ...] = ()
    now: float = 0

    @classmethod
    def of(cls, names: Iterable[str], now: float) -> "Ledger":
        matches = filter(None, map(_NAME.fullmatch, names))
        return cls(tuple(Entry(int(match[1]), int(match[2]), match[3]) for match in matches), now)

    def spent(self, but_for: str = "") -> int:
        """The jobs started unasked in the last 24 hours. Two tries at one start count once."""
        recent = sorted((e for e in self.entries if e.at > self.now - DAY), key=lambda entry: entry.jobs)
        return sum({entry.subject: entry.jobs for entry in recent if entry.subject != but_for}.values())

    def find(self, subject: str) -> Entry | None:
        """The newest entry with this subject."""
        return max((e for e in self.entries if e.subject == subject), key=lambda e: e.at, default=None)

    def just_made(self, subject: str) -> list[Entry]:
        """The entries with this subject whose run may have started, and not be listed yet."""
        return [e for e in self.entries if e.subject == subject and e.at > self.now - LISTING_SECONDS]

    @property
    def bisections(self) -> list[Entry]:
        return [e for e in self.entries if e.subject.startswith(BISECTION) and e not in self.expired]

    def asked_at(self, commits: Collection[str]) -> datetime | None:
        """When someone last asked for a `rerun` of one of these commits."""
        matches = (_ASKED.fullmatch(e.subject) for e in self.entries if e.at > self.now - KEPT_SECONDS)
        times = [int(match[2]) for match in matches if match and match[1] in commits]
        return datetime.fromtimestamp(max(times), UTC) if times else None

    @property
    def expired(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.at <= self.now - KEPT_SECONDS]
