"""A `pull_request` run tests a merge, and the base moves on meanwhile."""

import pytest

from tests.support.world import (
    CONFIG,
    CONFIG_PATH,
    CUDA,
    FLAKY_PATH,
    ROCM,
    UPDATE,
    bench,
    bot_commits,
    csv,
    land,
    report,
    run_of,
    verdicts,
)

FALLBACK = CONFIG.replace("    metrics:", "    fallback: 'expected/cuda/{suite}.csv'\n    metrics:")
GAIN, ON_BASE = {"hf_T5": "pass,4"}, {"resnet50": "pass,3"}


def test_a_commit_made_before_the_run_and_merged_after_it_is_not_what_ci_built_on(world):
    repo = world.repo()
    pull = repo.open_pull()
    repo.commit("feature", {CUDA: csv(ON_BASE), "src/fix.py": "x"})
    bench(pull)
    repo.merge_into("main", "feature")
    world.settle()
    assert (pull.check.conclusion, verdicts(pull)) == ("success", [])


def test_a_row_that_the_base_changed_is_not_written(world):
    repo = world.repo()
    pull = repo.open_pull()
    land(repo, {CUDA: csv(ON_BASE)})
    bench(pull, cuda={"resnet50": "pass,6"})
    assert "`resnet50`: the base branch has changed this row" in world.ask(pull, UPDATE)
    assert bot_commits(pull) == []


@pytest.mark.parametrize(
    ("on_trunk", "written"),
    [("pass,4", "pass,5"), ("fail_accuracy,5", "pass,5"), (None, "pass,5"), ("pass,7", "pass,7")],
    ids=["the same cell", "another cell", "the row is gone", "the same edit"],
)
def test_an_update_makes_no_merge_conflict_with_what_ci_never_saw(world, on_trunk, written):
    repo = world.repo({CONFIG_PATH: CONFIG + "checkout: head\n"})
    pull = repo.open_pull()
    land(repo, {CUDA: csv({"hf_T5": on_trunk})})
    elsewhere = {"vision_maskrcnn": "pass,29"}
    bench(pull, cuda={"hf_T5": "pass,7"} | elsewhere)

    reply = world.ask(pull, UPDATE)

    assert pull.read(CUDA) == csv({"hf_T5": written} | elsewhere)
    assert ("rebase first" in reply) is (written == "pass,5")


def test_a_row_that_only_the_base_has_is_not_removed(world):
    repo = world.repo()
    pull = repo.open_pull()
    land(repo, {CUDA: csv({"dinov2": "pass,1"})})
    bench(pull)
    assert "merge or rebase first" in world.ask(pull, f"{UPDATE} --remove dinov2")


def test_a_platforms_new_file_has_the_bases_changes_to_the_common_one(world):
    repo = world.repo({CONFIG_PATH: FALLBACK, ROCM: None})
    pull = repo.open_pull()
    on_base = ON_BASE | {"alexnet": None, "yolov3": "pass,2"}
    land(repo, {CUDA: csv(on_base)})
    bench(pull, cuda=on_base, rocm=on_base | GAIN)
    world.ask(pull, UPDATE)
    assert (pull.read(CUDA), pull.read(ROCM)) == (csv(), csv(on_base | GAIN))
    assert pull.check.conclusion == "success"


def test_a_new_model_in_the_common_file_leaves_a_platform_without_it_behind(world):
    pull = world.repo({CONFIG_PATH: FALLBACK, ROCM: None}).open_pull()
    bench(pull, cuda={"yolov3": "pass,1"})
    world.ask(pull, UPDATE)
    assert (pull.read(CUDA), pull.read(ROCM)) == (csv({"yolov3": "pass,1"}), csv())
    assert pull.check.conclusion == "success"


def test_a_file_that_the_base_has_updated_is_not_called_forgotten(world):
    repo = world.repo()
    pull = repo.open_pull()
    land(repo, {ROCM: csv(GAIN)})
    run_of(pull, cuda=GAIN)
    world.settle()
    assert (verdicts(pull), "also has" in report(pull)) == ([("IMPROVED", "hf_T5", "cuda")], False)


def test_flaky_tells_of_an_entry_that_the_base_took_away(world):
    repo = world.repo({FLAKY_PATH: "rocm: [alexnet]\n"})
    pull = repo.open_pull()
    land(repo, {FLAKY_PATH: "rocm: []\n"})
    bench(pull, rocm={"alexnet": "fail_accuracy,0"})
    assert "has taken `alexnet` off the list; merge or rebase" in world.ask(pull, "@bot flaky alexnet")
