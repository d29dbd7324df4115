"""What to do about a metric that has no direction."""

from collections.abc import Callable, Iterable

from bot.core.config.project import CONFIG_PATH
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.rules import Verdict
from bot.report.markdown import code

_MOST_NAMED = 5


def direction_advice(findings: Iterable[Finding], quote: Callable[[str], str] = code) -> list[str]:
    """The line of the config that settles the failures of metrics without a direction. Empty if none."""
    failed = (f.metric for f in findings if f.verdict is Verdict.FAIL and not f.rule.has_direction)
    metrics = list(dict.fromkeys(failed))
    if not metrics:
        return []
    more = f" and {len(metrics) - _MOST_NAMED:,} more" if len(metrics) > _MOST_NAMED else ""
    return [
        f"It is not known which way is better for {', '.join(map(quote, metrics[:_MOST_NAMED]))}{more}, "
        f"so a move either way fails. In {quote(CONFIG_PATH)}, "
        "change `better: unknown` to `better: higher` or `better: lower`."
    ]
