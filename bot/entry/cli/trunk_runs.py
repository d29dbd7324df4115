"""`calibrate --repo`: the default branch's newest runs, against the checkout's baselines."""

import os
from collections import defaultdict
from pathlib import Path

from bot.core.ci.results import Result
from bot.core.config.project import CONFIG_PATH
from bot.core.noise.calibration import Calibration, calibrate
from bot.core.noise.learn import WINDOW
from bot.core.verdicts.baselines import load_baseline
from bot.entry.cli import checkout
from bot.entry.cli.remote import connected, repository_config, tracked_files
from bot.entry.errors import Problem
from bot.flows.trunk.history import recent_results
from bot.flows.trunk.sweep import REQUEST_BUDGET

# Read more runs than calibration uses, since some are broken or ran on another device.
_RUNS_READ = 2 * WINDOW


def calibrate_from_trunk(name: str, expected: Path | None) -> tuple[Path, list[Calibration]]:
    """The checkout's root, and a calibration of `expected`, or of each baseline with `tolerance: auto`."""
    root = checkout.root_of(Path.cwd())
    if root is None:
        raise Problem(f"run this in a checkout of {name}: that is where it writes")
    only = expected and Path(os.path.relpath(expected, root)).as_posix()
    with connected(name) as context:
        config = checkout.own_config(root) or repository_config(context)
        if config is None:
            raise Problem(f"{name} has no {CONFIG_PATH}; `baseline-bot init` writes one")
        if not any(metric.has_auto for entry in config.benchmarks for metric in entry.metrics.values()):
            raise Problem(f"no metric has `tolerance: auto`; set that in {CONFIG_PATH}")
        branch = context.default_branch
        found = recent_results(
            context.under(config), branch, _RUNS_READ, REQUEST_BUDGET, lambda path: only in (None, path)
        )
    runs: dict[str, dict[str, list[Result]]] = defaultdict(dict)
    for trunk_run in found:
        for path, results in trunk_run.results.items():
            usable = [result for result in results if result.actual.rows and not result.feed.unstable]
            if any(metric.settings.has_auto for result in usable for metric in result.feed.metrics):
                runs[path][trunk_run.run.url] = usable
    if not runs:
        wanted = only or "a baseline with `tolerance: auto`"
        raise Problem(f"no run on {branch} has results for {wanted}; `baseline-bot doctor` shows why")
    files = tracked_files(root, config)
    return root, [
        calibrate(load_baseline([result.feed for result in list(series.values())[-1]], files), series)
        for _, series in sorted(runs.items())
    ]
