"""Real baselines, real actuals, and real changes to baselines."""

import re
from decimal import Decimal
from statistics import median

import pytest

from bot.core.ci.runs import Job
from bot.core.tables.editor import edit_table
from bot.core.tables.reader import Layout, read_table
from tests.support import synthesis as torch
from tests.support.schemas import data_dir
from tests.support.values import (
    CUDA,
    METRICS,
    changes,
    config,
    judged,
    layout,
    parsed,
    planned,
    results_of,
    run,
    table,
    texts,
)


def real(pattern):
    return {file: file.read_bytes().decode() for file in sorted((data_dir() / "csv").glob(pattern))}


def test_every_baseline_is_read_and_written_back_byte_for_byte():
    files = {
        f: text
        for f, text in real("**/*.csv").items()
        if text.startswith("name,") and "conflict" not in str(f)
    }
    assert len(files) == 138
    for file, text in files.items():
        found = read_table(file.name, text.encode(), Layout(("name",)))
        assert [row.cells for row in found.rows] == torch.rows_of(text), file
        assert edit_table(found, dict(found.rows)) == text, file


def test_a_real_file_with_merge_markers_names_the_line():
    (text,) = real("baselines/odd/conflict-markers/*").values()
    (error,) = judged(text, table("a,pass,0")).errors
    assert (error.file, error.line) == (CUDA, 101)


@pytest.mark.parametrize(
    ("folder", "old", "new"),
    [
        ("two-column", "GoogleFnet,41", "GoogleFnet,4"),
        ("cu124", "cspdarknet53,fail_accuracy", "cspdarknet53,pass"),
    ],
)
def test_odd_files_are_updated_in_their_own_form(folder, old, new):
    (text,) = real(f"baselines/odd/{folder}/*").values()
    settings = config(metrics={name: metric for name, metric in METRICS.items() if name in text})
    judgement = judged(text, torch.accuracy_actual(text.replace(old, new)), settings=settings)
    assert texts(planned(judgement)) == {CUDA: text.replace(old, new)}


@pytest.mark.parametrize(
    ("name", "baseline", "wanted"),
    [
        ("8col-one-row", ["pyhpc_turbulent_kinetic_energy,pass,0"], []),
        ("8col-65-duplicates", ["pyhpc_turbulent_kinetic_energy,pass,0"], ["CONFLICT"]),
        ("11col-duplicates", ["torch_multimodal_clip,pass,3"], ["CONFLICT"]),
    ],
)
def test_real_accuracy_actuals(name, baseline, wanted):
    (actual,) = real(f"actual/accuracy-{name}.csv").values()
    judgement = judged(table(*baseline), actual)
    assert ([verdict for _, _, verdict in changes(judgement)], len(judgement.findings)) == (wanted, 2)


def test_every_real_actual_is_read_by_column_name():
    files = real("actual/*.csv")
    assert len(files) == 10
    for file, text in files.items():
        judgement = judged({}, text)
        assert {f.model for f in judgement.findings} == {row["name"] for row in torch.rows_of(text)}, file


def test_real_repeated_measurements_take_their_median():
    (text,) = real("actual/perf-16col-duplicates.csv").values()
    speedups = [Decimal(row["speedup"]) for row in torch.rows_of(text) if row["name"] == "dcgan"]
    found = {f.model: f for f in judged("name,speedup\ndcgan,9\n", text).findings}["dcgan"]
    assert (found.verdict, Decimal(found.actual)) == ("FAIL", median(speedups))


def pair(number):
    after, before = real(f"history/{number:02}-*/*.csv").values()
    return before, after


def reached(settings, path, before, jobs):
    """The file after an update that names every changed model, and `--remove` for those that are gone."""
    found = [r for name, members in jobs.items() for r in results_of(settings, Job(name, run()), members)]
    text = before
    for remove in (False, True):
        judgement = judged({path: text}, *found, settings=settings)
        models = {f.model for f in judgement.findings if f.changed and f.absent == remove}
        text = texts(planned(judgement, *models, remove=remove)).get(path, text)
    assert not judged({path: text}, *found, settings=settings).blocks
    return text


def data_lines(text):
    return sorted(line for line in text.splitlines() if line and not line.startswith("#"))


def accuracy_reached(before, after):
    job = torch.torch_job("aot_inductor_torchbench")
    (path,) = job.baselines
    return reached(parsed(torch.CONFIG), path, before, {job.name: job.reports({path: after})})


@pytest.mark.parametrize("number", [1, 2, 4, 5, 6, 7, 8])
def test_real_changes_to_accuracy_baselines_are_reached(number):
    before, after = pair(number)
    text = accuracy_reached(before, after)
    # In these three, people also put rows in an order of their own.
    assert sorted(text.split("\n")) == sorted(after.split("\n")) if number in (6, 7, 8) else text == after


def test_an_update_adds_no_columns():
    before, after = pair(3)
    assert accuracy_reached(before, after) == before


def test_real_changes_to_instruction_counts_are_reached_within_the_old_margins():
    before, after = pair(9)
    job = torch.torch_job("pr_time_benchmarks")
    text = reached(
        parsed(torch.CONFIG), torch.PR_TIME, before, {job.name: job.reports({torch.PR_TIME: after})}
    )
    old, wanted, got = (
        {row["name"]: row for row in torch.rows_of(version, ("name", "metric", "value", "margin"))}
        for version in (before, after, text)
    )
    for name, row in wanted.items():
        was = old.get(name, {"value": "0", "margin": "0.015"})
        holds = abs(int(row["value"]) - int(was["value"])) <= int(was["value"]) * float(was["margin"])
        assert got.pop(name) == row | {"margin": was["margin"], "value": (was if holds else row)["value"]}
    assert got == {}


@pytest.mark.parametrize("number", range(10, 17))
def test_real_changes_to_wide_files_are_reached_and_comments_stay(number):
    before, after = pair(number)
    path = ".github/ci_expected_accuracy/rolling/inductor_torchbench_inference.csv"
    text = reached(layout("wide-file"), path, before, torch.xpu_jobs(path, after))
    assert data_lines(text) == data_lines(after)
    assert re.findall("#.*", text) == re.findall("#.*", before)
