"""`calibrate`: its options and its output."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from bot.core.config.project import CONFIG_PATH
from bot.core.errors import BadInput
from bot.core.noise.calibration import Calibration, calibrate
from bot.core.tables.formats import Content
from bot.core.tables.histories import MAX_SCRIPT_BYTES, runs_in_script, runs_in_table
from bot.entry import output
from bot.entry.cli import checkout
from bot.entry.cli.local import read_local
from bot.entry.errors import Problem
from bot.report.terminal.calibration import calibration_lines
from bot.report.text.patch import render_patch


def run_calibrate(
    runs: Sequence[Path],
    expected: Path | None,
    repo: str | None,
    platform: str | None,
    *,
    suite: str | None = None,
    dry_run: bool,
) -> None:
    """Writes the baselines, unless it is a dry run, and says what it found."""
    if repo and (runs or platform):
        raise Problem("--repo takes the default branch's runs, so it cannot be used with files or --platform")
    if suite and [run.suffix for run in runs] != [".js"]:
        raise Problem("--suite picks a suite of github-action-benchmark's data.js, so it goes with that file")
    if repo:
        # Imported here, since GitHub's client is slow to import and local files do not need it.
        from bot.entry.cli.trunk_runs import calibrate_from_trunk

        root, calibrations = calibrate_from_trunk(repo, expected)
    elif runs and expected:
        root, calibrations = _from_files(runs, expected, platform, suite)
    else:
        raise Problem(
            "give --expected and one file for each run, oldest first, or one with all runs; or --repo"
        )
    files = {path: edit for calibration in calibrations for path, edit in calibration.files.items()}
    if not dry_run:
        checkout.save(root, files)
    for calibration in calibrations:
        print("\n".join(calibration_lines(calibration, dry_run=dry_run)))
    output.print_patch(render_patch(files) if dry_run else "")


def _from_files(
    runs: Sequence[Path], expected: Path, platform: str | None, suite: str | None
) -> tuple[Path, list[Calibration]]:
    if any(run.resolve() == expected.resolve() for run in runs):
        raise Problem(f"{expected} is the baseline, so it cannot be one of the runs too")
    contents = _history(runs[0], suite) if len(runs) == 1 else {run: checkout.read(run) for run in runs}
    read = read_local(list(contents), expected, platform=platform, read=contents.__getitem__)
    for note in read.notes:
        print(note, file=sys.stderr)
    for result in read.results:
        if not result.actual.rows:
            raise BadInput(result.job.name, "has no rows; leave this run out")
    if not any(metric.settings.has_auto for metric in read.results[-1].feed.metrics):
        raise Problem(f"no metric of {expected} has `tolerance: auto`; set that in {CONFIG_PATH}")
    newest = read.results[-1]
    timed = [metric.source for metric in newest.feed.metrics if metric.settings.has_auto]
    if newest.actual.rows[0].cells.keys().isdisjoint(timed):
        raise BadInput(newest.job.name, f"has no column '{timed[0]}', which is what {expected} compares")
    named = {result.job.name: [result] for result in read.results}
    return read.root, [calibrate(read.baseline, named)]


def _history(path: Path, suite: str | None) -> Mapping[Path, Content]:
    """The runs that one file holds, each under a name of its own; or else the file itself."""
    if path.suffix == ".js":
        with path.open("rb") as file:
            runs = runs_in_script(str(path), file.read(MAX_SCRIPT_BYTES + 1), suite)
        return {Path(name): run for name, run in runs.items()}
    data = checkout.read(path)
    return {Path(name): run for name, run in runs_in_table(str(path), data).items()} or {path: data}
