"""Compares one baseline with its jobs' results, and gives the findings and gaps."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

from bot.core.ci.results import Gap, Result
from bot.core.flaky.lists import FlakyList
from bot.core.tables.reader import Key
from bot.core.verdicts.baselines import Baseline
from bot.core.verdicts.cells import measure
from bot.core.verdicts.evidence import Evidence
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.rules import Verdict
from bot.core.verdicts.unsure import with_unsure
from bot.core.verdicts.weigh import weigh


def judge(
    baseline: Baseline,
    results: Sequence[Result],
    flaky: FlakyList,
    by_run: Mapping[int, Baseline] = {},
    only: Container[Key] | None = None,
) -> tuple[list[Finding], list[Gap]]:
    """Findings for the cells, and gaps for missing results. `by_run` has the baseline that each run saw."""
    measured, gaps = measure(lambda result: by_run.get(result.order[0], baseline), results, only)
    cells = (Evidence(baseline.path, key, metric, here, flaky) for (key, metric), here in measured.items())
    return with_other_cells([finding for evidence in cells for finding in weigh(evidence)]), gaps


def with_other_cells(findings: Sequence[Finding]) -> list[Finding]:
    """Adds what one baseline's findings tell about each other: a model's failed status, and noise."""
    failed = {f.key for f in findings if f.verdict is Verdict.FAIL and f.rule.is_status}
    return with_unsure(
        [replace(f, status_failed=True) if f.key in failed and not f.rule.is_status else f for f in findings]
    )
