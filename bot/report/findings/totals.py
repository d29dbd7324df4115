"""Each baseline as a whole: its count of each verdict, and the geometric mean of its measurements."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from bot.core.verdicts.changes import MeanChange
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.rules import Verdict
from bot.report.findings.names import Names
from bot.report.findings.rows import metric
from bot.report.text import markdown as md
from bot.report.text import screen
from bot.report.text.figures import mean_text

_MOST_MEANS = 3


def means_line(means: Sequence[MeanChange], names: Names) -> str:
    """The means that moved most. `totals` has them all."""

    def words(mean: MeanChange) -> str:
        place = md.code(names.place([mean.example.platform], mean.example.baseline))
        return f"{metric(mean.example.metric)} **{mean_text(mean)}** over {mean.rows:,} rows in {place}"

    more = f"; {len(means) - _MOST_MEANS:,} more under PASS" if len(means) > _MOST_MEANS else ""
    return (
        f"📊 Geometric mean against the baseline: {'; '.join(map(words, means[:_MOST_MEANS]))}{more}."
        if means
        else ""
    )


def totals(findings: Sequence[Finding], means: Sequence[MeanChange], names: Names) -> screen.Section:
    """The report's last fold."""
    tallies: dict[tuple[str, str], Counter[Verdict]] = defaultdict(Counter)
    for finding in findings:
        tallies[finding.platform, finding.baseline][finding.verdict] += 1
    mean_texts: dict[str, list[str]] = defaultdict(list)
    for mean in means:
        mean_texts[mean.example.baseline].append(f"{metric(mean.example.metric)} {mean_text(mean)}")
    total = sum(tallies.values(), Counter())
    always = (Verdict.PASS, Verdict.FAIL, Verdict.IMPROVED)
    shown = [*always, *(verdict for verdict in Verdict if total[verdict] and verdict not in always)]

    def cells(platform: str, baseline: str) -> list[str]:
        counts = (f"{tallies[platform, baseline][verdict]:,}" for verdict in shown)
        mean = ["<br>".join(mean_texts[baseline])] if means else []
        return [md.wrappable(md.code(names.place([platform], baseline))), *counts, *mean]

    columns = ["Baseline", *(f"{verdict.replace('_', ' ')}:" for verdict in shown)]
    columns += ["Geometric mean"] if means else []
    title = f"✅ PASS: {md.count(total[Verdict.PASS], 'result')}"
    known = f", and {md.count(total[Verdict.XFAIL], 'known failure')}" if total[Verdict.XFAIL] else ""
    return screen.table(columns, (cells(*key) for key in sorted(tallies)), len(tallies), title + known)
