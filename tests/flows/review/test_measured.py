"""The check is green only if every due baseline and every edited cell was measured."""

import pytest

from tests.support.world import (
    CONFIG,
    CONFIG_PATH,
    CUDA,
    ROCM,
    TWO_WORKFLOWS,
    UPDATE,
    bench,
    csv,
    job,
    report,
    run_of,
)

BUG = {"resnet50": "pass,9"}
NIGHTLY = TWO_WORKFLOWS + "comment: changes\nrun: {periodic: {label: ci/periodic}}\n"


def test_each_edited_cell_is_measured_here_or_matches_trunk_or_is_not_measured(world):
    repo = world.repo({CONFIG_PATH: NIGHTLY})
    run_of(repo, cuda=None)
    run_of(repo, "periodic", rocm={"resnet50": "pass,6"})
    edits = {"hf_T5": "pass,0", "resnet50": "pass,6"}
    pull = repo.open_pull({CUDA: csv({"hf_T5": "pass,0"}), ROCM: csv(edits), "src/a.py": "1"})
    run_of(pull, cuda={"hf_T5": "pass,0"})
    world.settle()
    assert (pull.check.conclusion, pull.check.title) == (
        "neutral",
        "Not fully tested; 2 edited cells were not measured",
    )
    for text in (
        "### ⚪ Baselines: not fully tested",
        "Trunk's runs show 1 of them. To test that: `@bot run periodic`.",
        f"`hf_T5`: graph_breaks 5 → 0 in `{ROCM}`, **not measured; trunk has 5**",
        f"`resnet50`: graph_breaks 7 → 6 in `{ROCM}`, **matching trunk**",
        f"`hf_T5`: graph_breaks 5 → 0 in `{CUDA}`, **measured here**",
    ):
        assert text in report(pull)

    run_of(pull, "periodic", rocm=edits)
    world.settle()
    assert (pull.check.conclusion, "Edited cells: 3 measured here" in report(pull)) == ("success", True)


@pytest.mark.parametrize(("unless", "conclusion"), [("", "neutral"), ("    unless: rocm\n", "success")])
def test_without_a_run_on_trunk_every_committed_baseline_is_due(world, unless, conclusion):
    pull = world.repo({CONFIG_PATH: CONFIG + unless}).open_pull()
    run_of(pull, cuda=None)
    world.settle()
    assert pull.check.conclusion == conclusion
    assert (f"{ROCM} was not run" in pull.check.title) == (ROCM in report(pull)) == (not unless)


@pytest.mark.parametrize("commit_starts_a_run", [True, False], ids=["second run", "first run"])
def test_a_run_that_a_label_starts_after_an_update_is_no_mere_repeat(world, commit_starts_a_run):
    repo = world.repo()
    if commit_starts_a_run:
        bench(repo)
    pull = repo.open_pull()
    run = pull.start_run("benchmarks")
    job(run, "cuda", BUG, conclusion="failure")
    run.finish()
    world.ask(pull, UPDATE)
    if commit_starts_a_run:
        pull.start_run("benchmarks")
        world.settle()
    assert pull.check.conclusion == "neutral"

    labelled = pull.start_run("benchmarks")
    labelled.add_job("build (rocm)")
    world.settle()
    assert pull.check.conclusion is None

    for run in repo.runs[-1 - commit_starts_a_run :]:
        run.finish("cancelled")
    world.settle()
    assert (pull.check.conclusion, f"**NO RESULT** for `{ROCM}`" in report(pull)) == ("failure", True)


@pytest.mark.parametrize(
    ("on_trunk", "conclusion", "title"),
    [(None, "neutral", "newly fails in an unstable job"), (BUG, "success", "Nothing blocks")],
)
def test_a_model_that_newly_breaks_in_an_unstable_job_is_no_success(world, on_trunk, conclusion, title):
    repo = world.repo({CONFIG_PATH: CONFIG, ROCM: None})
    pull = repo.open_pull()
    for where, rows in ((repo, on_trunk), (pull, BUG)):
        run = where.start_run("benchmarks")
        added = run.add_job("bench (cuda, vision, 1) unstable")
        added.upload("results-cuda-vision-1", {"vision.csv": csv(rows)})
        added.finish()
        run.finish()
    world.settle()
    assert (pull.check.conclusion, title in pull.check.title) == (conclusion, True)
    assert ("### ✅" in report(pull)) == (conclusion == "success")
