"""For whoever is on call: the comment on a new regression, and the health issue's part that is only news."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from bot.core.noise.trend import CLEAN_RUNS
from bot.core.sweep.entries import EntryRecord, Versions, listed_since
from bot.core.sweep.health import TrunkHealth
from bot.core.sweep.items import LastingChange, Unconfirmed
from bot.core.sweep.origins import Origin
from bot.core.verdicts.changes import largest_first
from bot.report.findings.names import Names
from bot.report.findings.rows import actual, expected
from bot.report.text import markdown as md
from bot.report.text import screen
from bot.report.trunk.origins import origin_lines
from bot.report.trunk.outline import Outline
from bot.report.trunk.sweep import add_regressions, names_for

# What follows this in the health issue changes most nights, so it never reopens the issue.
MARKER = "<!-- baseline-bot:watch -->"
_BYTES = 8_000
_COMMENT_BYTES = 30_000


def watch_text(found: TrunkHealth, versions: Mapping[str, Versions], now: datetime) -> str:
    """What was seen and is not yet confirmed, and the flaky entries. `versions` is by file."""
    runs = {item.finding.cell: item.runs for item in found.of(Unconfirmed)}
    rows = [
        (f, [expected(f), actual(f), md.link(md.count(len(runs[f.cell]), "run"), runs[f.cell][0].url)])
        for f in largest_first(item.finding for item in found.of(Unconfirmed))
    ]
    seen = Outline(names_for(found)).table(["Expected:", "Trunk:", "Seen in"], rows)
    records = sorted(found.entries, key=lambda record: -record.flaked / max(1, record.runs))
    entries = (_entry(record, versions.get(record.entry.file, ()), now) for record in records)
    columns = ["Name", "Platform", "Listed", f"Differs in the newest {CLEAN_RUNS} runs"]
    sections = [
        replace(seen, title=f"Seen on the default branch, and not yet confirmed: {len(rows):,}"),
        screen.table(columns, entries, len(records), f"Flaky entries: {len(records):,}"),
    ]
    text = screen.page([], folded=sections, budget=_BYTES).text
    return text and f"{MARKER}\n{text}"


def _entry(record: EntryRecord, versions: Versions, now: datetime) -> list[str]:
    since, flaked, runs = listed_since(record.entry, versions), record.flaked, record.runs
    age = "unknown"
    if since:
        age = f"{'over ' * since[1]}{md.count(max(0, (now - since[0]).days), 'day')} ago"
    rate = f"{flaked} of {runs} ({flaked / runs:.0%})" if runs else "never measured"
    return [md.code(record.entry.model), md.code(record.entry.platform), age, rate]


def news_comment(
    changes: Sequence[LastingChange],
    origins: Sequence[Origin],
    names: Names,
    repo_url: str,
    notify: Sequence[str],
) -> str:
    """Tells the health issue's readers of regressions that it did not list before."""
    cells = {change.finding.cell for change in changes}
    own = [each for each in origins if any(r.finding.cell in cells for r in each.regressions)]
    page = Outline(names)
    add_regressions(page, f"📉 {md.count(len(changes), 'new regression')} on the default branch", changes)
    page.bullets("Where it came from", origin_lines(own, repo_url, names))
    # A line that starts with a mention could be read as a command.
    mentions = "cc " + " ".join(f"@{name}" for name in notify) if notify else ""
    return page.text(mentions, _COMMENT_BYTES)
