"""Measurements as people read them: three significant digits or what the tolerance needs. Plain text."""

from decimal import ROUND_HALF_UP, Context, Decimal

from bot.core.tables.numbers import parse_number
from bot.core.verdicts.changes import MeanChange
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.rules import Rule

DIGITS = 3
_MOST_DIGITS = 17


def rounded(text: str | None, beside: tuple[str | None, str | None] = (None, None)) -> str | None:
    """A number to three digits, or as many as tell the two values `beside` apart. None if it is no number."""
    number = parse_number(text or "")
    if number is None:
        return None
    return _written(_round(number, _digits_for(*beside)))


def _written(short: Decimal) -> str:
    if short and not -7 < short.adjusted() < 12:
        return f"{short:e}"
    return f"{short:,f}" if short.adjusted() > DIGITS else f"{short:f}"


def measurement(finding: Finding, text: str | None) -> str | None:
    """One of a finding's values, rounded. None for a status or a count, which is shown as it is written."""
    number = parse_number(text or "")
    if number is None or not finding.rule.is_measurement:
        return None
    before, now = parse_number(finding.expected or ""), parse_number(finding.actual or "")
    digits = DIGITS if before is None else _digits_within(before, finding.rule.slack(before))
    if finding.changed and before is not None and now is not None:
        digits = _digits_for_verdict(finding.rule, before, now, digits)
    return _written(_round(number, digits))


def _digits_within(value: Decimal, slack: Decimal) -> int:
    """Three digits cannot show a tolerance of under 1%: values then show a hundredth of it."""
    if not slack or 100 * slack >= abs(value):
        return DIGITS
    return min(_MOST_DIGITS, (value / slack).adjusted() + DIGITS)


def _digits_for_verdict(rule: Rule, before: Decimal, now: Decimal, least: int) -> int:
    """The fewest digits with which a reader who compares the two values comes to the same verdict."""

    def reading(one: Decimal, other: Decimal) -> tuple[bool, str]:
        return one == other, rule.compare(str(one), str(other))

    exact = reading(before, now)
    enough = (n for n in range(least, _MOST_DIGITS) if reading(_round(before, n), _round(now, n)) == exact)
    return next(enough, _MOST_DIGITS)


def _digits_for(one: str | None, other: str | None) -> int:
    before, now = parse_number(one or ""), parse_number(other or "")
    if before is None or now is None or before == now:
        return DIGITS
    enough = (n for n in range(DIGITS, _MOST_DIGITS) if _round(before, n) != _round(now, n))
    return next(enough, _MOST_DIGITS)


def _round(number: Decimal, digits: int) -> Decimal:
    return Context(prec=digits, rounding=ROUND_HALF_UP).plus(number) if number else Decimal(0)


def percent(change: float) -> str:
    """A relative change with its sign: `+5.3%`, `+212%`."""
    if abs(change) >= 1:
        return f"{change:+,.0%}" if abs(change) < 1e9 else f"{change * 100:+.2e}%"
    return f"{change:+.1%}" if abs(change) >= 0.0005 or not change else f"{change * 100:+.1g}%"


def percent_range(changes: list[float]) -> str:
    """From the smallest change to the largest: `+12.0% to +31.5%`."""
    ends = sorted([min(changes), max(changes)], key=abs)
    return " to ".join(dict.fromkeys(map(percent, ends)))


def mean_text(mean: MeanChange) -> str:
    """A geometric mean in words: `1.2% worse`."""
    size = f"{abs(mean.change):.1%}" if abs(mean.change) < 1 else percent(mean.change).removeprefix("+")
    return "unchanged" if size == "0.0%" else f"{size} {'worse' if mean.is_worse else 'better'}"
