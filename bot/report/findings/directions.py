"""What to do about a metric that has no direction."""

from collections.abc import Callable, Iterable

from bot.core.config.benchmarks import Benchmark
from bot.core.config.feeds import Metric
from bot.core.config.project import CONFIG_PATH
from bot.core.setup.metrics import literal
from bot.core.tables.reader import Key
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.rules import Verdict
from bot.report.text.markdown import code
from bot.report.text.yaml_text import inline

_MOST_NAMED = 5


def direction_advice(findings: Iterable[Finding], quote: Callable[[str], str] = code) -> list[str]:
    """The line of the config that settles the failures of metrics without a direction. Empty if none."""
    failed = [f for f in findings if f.verdict is Verdict.FAIL and not f.rule.has_direction]
    if not failed:
        return []
    subjects = list(dict.fromkeys(f.model if _is_set_by_row(f) else _metric_of(f).title for f in failed))
    more = f" and {len(subjects) - _MOST_NAMED:,} more" if len(subjects) > _MOST_NAMED else ""
    first = failed[0]
    step = settling_step(first.feed.benchmark, _metric_of(first), first.key, quote)
    return [
        f"It is not known which way is better for {', '.join(map(quote, subjects[:_MOST_NAMED]))}{more}, "
        f"so a move either way fails. In {quote(CONFIG_PATH)}, {step}"
    ]


def settling_step(entry: Benchmark, metric: Metric, key: Key, quote: Callable[[str], str]) -> str:
    """The edit that gives this row's metric a direction."""
    settings = metric.settings
    timing = (
        "" if settings.tolerance and settings.tolerance.is_auto else " Give a timing `tolerance: auto` too."
    )
    columns = [column for override in settings.overrides if override.better for column in override.where]
    if not columns:
        return f"change `better: unknown` to `better: higher` or `better: lower`.{timing}"
    cell = dict(zip(map(str.casefold, entry.key), key, strict=True))[columns[0].casefold()]
    line = inline({"where": {columns[0]: [literal(cell or "*")]}, "better": "higher"})
    return f"add {quote(f'- {line}')}, or the same with `lower`, to the metric's `overrides`.{timing}"


def _metric_of(finding: Finding) -> Metric:
    return next(metric for metric in finding.feed.metrics if metric.column == finding.metric)


def _is_set_by_row(finding: Finding) -> bool:
    return any(override.better for override in _metric_of(finding).settings.overrides)
