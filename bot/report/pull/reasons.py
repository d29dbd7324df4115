"""Why the findings came about, and how to reproduce them."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice, zip_longest

from bot.core.config.reproduce import command_for
from bot.core.reasons.leads import Kind, Lead, Leads
from bot.core.verdicts.findings import Finding, worst_first
from bot.report.findings.names import Names, stem
from bot.report.text import markdown as md
from bot.report.text import screen
from bot.report.text.alike import grouped

SHOWN_LEADS = 2
FOLDED_LEADS = 50
MOST_COMMANDS = 8

_OPENINGS = {
    Kind.CRASH: "💥 **Exception** in the log of {}",
    Kind.NEW: "🔎 **New** in {}",
    Kind.GONE: "🔎 **Gone** from {}",
    Kind.NOT_COMPARED: "🔎 In {} (not compared with trunk)",
}


def lead_sections(leads: Leads, names: Names, noun: str) -> tuple[screen.Section, screen.Section]:
    """The first reasons in short, for the first screen, and a fold if there is more to say."""
    shown = [lead for lead in leads.found if lead.kind is not Kind.NOT_COMPARED][:SHOWN_LEADS]
    short = [_line(lead, names, noun, characters=200, most=3) for lead in shown]
    whole = [_line(lead, names, noun, characters=400, most=10) for lead in leads.found[:FOLDED_LEADS]]
    if len(leads.found) > FOLDED_LEADS:
        whole.append(f"… and {md.count(len(leads.found) - FOLDED_LEADS, 'more reason')}.")
    whole += [f"⚪ No details from {md.code(problem, 300)}." for problem in leads.problems]
    if leads.unread:
        whole.append(f"⚪ The files and logs of {md.count(leads.unread, 'more result')} were not read.")
    if short == whole:
        return screen.Section(short, separator="\n\n", title="Why", least=0), screen.notes([])
    title = f"Why: {md.count(len(leads.found), 'reason') if leads.found else 'not known'}"
    # The fold has them all, so the first screen may go without when it is full.
    return screen.Section(short, separator="\n\n", least=0), screen.notes(whole, title)


def _line(lead: Lead, names: Names, noun: str, *, characters: int, most: int) -> str:
    models = md.codes(map(names.row, lead.findings), most)
    if len(lead.findings) > most:
        models = md.count(len(lead.findings), noun) + (f" ({models})" if most > 3 else "")
    places = [place for place, _ in Counter(lead.places).most_common()]
    at = f" at {md.codes(places, most // 2)}" if places else ""
    return f"{_OPENINGS[lead.kind].format(models)}: {md.code(lead.text, characters)}{at}"


def reproduce_section(findings: Iterable[Finding]) -> screen.Section:
    """A fold with commands that run the rows of these findings. Each kind of change gets one first."""
    rows: dict[object, Finding] = {}
    for finding in sorted((f for f in findings if f.feed.benchmark.reproduce), key=worst_first):
        rows.setdefault((finding.baseline, finding.key), finding)
    kinds = grouped(rows.values(), lambda finding: (finding.baseline, finding.metric, finding.verdict))
    in_turn = (finding for turn in zip_longest(*kinds) for finding in turn if finding)
    blocks = list(filter(None, map(_command_block, islice(in_turn, MOST_COMMANDS))))
    return screen.notes(blocks, "Reproduce" + f" {len(blocks)} of {len(rows):,}" * (len(blocks) < len(rows)))


def _command_block(finding: Finding) -> str:
    feed = finding.feed
    columns = dict(zip(feed.benchmark.key, finding.key, strict=True))
    command = command_for(feed.benchmark.reproduce, {**feed.values, "model": finding.model, **columns})
    if not command or "`" * md.MAX_FENCE in command:
        return ""
    where = " · ".join(filter(None, [feed.platform, stem(finding.baseline)]))
    return f"{md.code(finding.model)} on {md.code(where)}:\n{md.block(command, 'sh')}"
