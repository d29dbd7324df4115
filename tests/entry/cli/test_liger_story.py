"""Liger-Kernel's real runs, from an empty repository to a red pull request, without a server."""

import csv
import io

from tests.support import liger
from tests.support.schemas import data_dir
from tests.support.world import CONFIG_PATH, land, report

SLOWED = "fused_linear_jsd"


def benchmarked(where, text):
    run = where.start_run("benchmarks")
    job = run.add_job("benchmark")
    job.upload("benchmark-results", {"benchmark.csv": text})
    job.finish()
    run.finish()


def slowed(text):
    """The run with Liger's version of one kernel 15% slower."""
    rows = list(csv.DictReader(io.StringIO(text)))
    for row in rows:
        if (row["kernel_name"], row["kernel_provider"], row["metric_name"]) == (SLOWED, "liger", "speed"):
            row[liger.VALUE] = float(row[liger.VALUE]) * 1.15
    file = io.StringIO()
    writer = csv.DictWriter(file, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


def tell_story(shell, hub, runs):
    """Twelve runs on trunk, and the thirteenth on two pull requests. The config stays as `init` wrote it."""
    first, *others, newest = runs
    repo = hub.create_repo("acme/kernels", {"README.md": "Kernels"})
    shell.log_in(hub)
    benchmarked(repo, first)
    assert shell("init --repo acme/kernels").code == 0
    repo.commit("main", {CONFIG_PATH: shell.read(CONFIG_PATH)})
    for text in others:
        land(repo)
        benchmarked(repo, text)

    assert shell.handle(repo, "schedule", {"schedule": "0 3 * * *"}).code == 0
    (proposal,) = repo.pulls
    proposal.merge()

    harmless, harmful = repo.open_pull(), repo.open_pull()
    for pull, text in [(harmless, newest), (harmful, slowed(newest))]:
        benchmarked(pull, text)
        assert shell.handle(repo, "workflow_run").code == 0
    assert (harmless.check.conclusion, harmful.check.conclusion) == ("success", "failure")
    failures = [line for line in report(harmful).splitlines() if "❌ FAIL" in line]
    assert failures
    assert all(f"{SLOWED}:liger" in line for line in failures)
    return harmless, harmful


def story_runs():
    """The thirteen runs on one card that end on 2025-12-12."""
    return list(liger.runs(data_dir(), liger.HBM3).values())[3:16]


def test_three_kernels_go_from_an_empty_repository_to_a_green_and_a_red_pull_request(shell, hub):
    """`python -m benchmarks.timing_story` runs this on the whole files."""
    starts = ("kernel_name,", f"{SLOWED},", "kl_div,", "rope,")
    runs = ["".join(row for row in text.splitlines(True) if row.startswith(starts)) for text in story_runs()]
    tell_story(shell, hub, runs)
