"""Which findings are explained, from which jobs, and how their lines add up to reasons."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from bot.core.ci.results import Result
from bot.core.reasons.details import Detail, only_in
from bot.core.tables.reader import Key
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.rules import Verdict

# For one report, the most results whose side files are read, and the most whose logs are.
MAX_RESULTS = 12

Details = Mapping[Key, Sequence[Detail]]


class Kind(Enum):
    """What a line says about a model. The most telling comes first."""

    CRASH = auto()
    NEW = auto()
    GONE = auto()
    NOT_COMPARED = auto()  # Trunk's side file is not at hand.


@dataclass(frozen=True)
class Question:
    """A finding to explain."""

    finding: Finding

    @property
    def here(self) -> Result:
        return self.finding.first.result

    @property
    def trunk(self) -> Result | None:
        """Trunk's nearest result that has a value for the cell, and a side file to go with it."""
        point = self.finding.trunk_view.point
        results = (each.result for each in (point.measurements if point else ()) if each.has_value)
        return next((result for result in results if result.feed.benchmark.details), None)

    @property
    def may_have_crashed(self) -> bool:
        finding = self.finding
        return finding.absent or finding.status_failed or (finding.rule.is_status and finding.is_regression)


@dataclass
class Lead:
    """One reason, and the models and places that have it."""

    kind: Kind
    text: str
    findings: dict[Key, Finding] = field(default_factory=dict)
    places: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Leads:
    found: Sequence[Lead] = ()
    problems: Sequence[str] = ()  # Why side files could not be read.
    unread: int = 0  # Results above the limit.


def to_explain(findings: Iterable[Finding]) -> list[Finding]:
    """The findings that block. A change that a model has in several baselines is explained once."""
    distinct: dict[object, Finding] = {}
    for finding in findings:
        if finding.blocks and finding.verdict is not Verdict.NEW:
            distinct.setdefault((finding.key, finding.metric, finding.expected, finding.actual), finding)
    return list(distinct.values())


def within_limit(questions: Iterable[Question]) -> tuple[list[list[Question]], int]:
    """The questions of each result that is read, most first, and how many results are not read."""
    by_result: dict[object, list[Question]] = defaultdict(list)
    for question in questions:
        by_result[question.here.job, question.here.feed.baseline].append(question)
    groups = sorted(by_result.values(), key=len, reverse=True)
    return groups[:MAX_RESULTS], len(groups[MAX_RESULTS:])


def compared(question: Question, here: Details, trunk: Details | None) -> Iterator[tuple[Kind, Detail]]:
    """What the side files say about a finding. They may have only the first of its key columns."""
    key = question.finding.key
    ours = next((here[key[:n]] for n in range(len(key), 0, -1) if key[:n] in here), ())
    if trunk is None:
        yield from ((Kind.NOT_COMPARED, detail) for detail in ours)
        return
    theirs = next((trunk[key[:n]] for n in range(len(key), 0, -1) if key[:n] in trunk), ())
    yield from ((Kind.NEW, detail) for detail in only_in(ours, theirs))
    if not question.may_have_crashed:  # A model that stops early loses lines without any gain.
        yield from ((Kind.GONE, detail) for detail in only_in(theirs, ours))


def leads_of(lines: Iterable[tuple[Finding, Kind, Detail]]) -> list[Lead]:
    """One lead for each text, however many models have it. Those with the most models come first."""
    leads: dict[tuple[Kind, str], Lead] = {}
    for finding, kind, detail in lines:
        lead = leads.setdefault((kind, detail.without_line_numbers.text), Lead(kind, detail.text))
        lead.findings.setdefault(finding.key, finding)
        lead.places += filter(None, [detail.place])
    return sorted(
        leads.values(),
        key=lambda lead: (lead.kind is Kind.NOT_COMPARED, -len(lead.findings), lead.kind.value),
    )
