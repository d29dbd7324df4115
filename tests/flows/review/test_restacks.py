"""A restack keeps a pull request's results if it changed only baselines."""

import pytest

from tests.support.stacks import ByHand, Ghstack
from tests.support.world import CONFIG, CONFIG_PATH, CUDA, bench, csv, land, report, verdicts

BETTER = {"hf_T5": "pass,4"}


@pytest.mark.parametrize("kind", [ByHand, Ghstack])
def test_results_outlive_restacks_until_one_brings_code(world, kind):
    stack = kind(world.repo(), 2)
    bottom, top = stack.pulls
    tested = top.head_sha
    bench(top, cuda=BETTER)

    stack.amend(bottom, {CUDA: csv({"hf_T5": "pass,3"})})
    stack.amend(bottom, {CUDA: csv(BETTER)})
    world.settle()
    assert (top.check.conclusion, f"results from `{tested[:7]}`" in report(top)) == ("success", True)

    stack.amend(bottom, {CUDA: csv(BETTER) + "\n", "expected/cuda/helper.py": "X = 1\n"})
    world.settle()
    assert (top.check.conclusion, top.check.title) == ("neutral", "Not tested")


def test_a_branch_that_was_merged_into_keeps_its_results(world):
    repo = world.repo()
    bottom, top = ByHand(repo, 2).pulls
    bench(top, cuda=BETTER)
    bottom.push({CUDA: csv(BETTER)})
    repo.merge_into(top.branch, bottom.branch)
    world.settle()

    assert top.check.conclusion == "success"


def test_leaving_the_stack_keeps_a_failure_from_before_the_restack(world):
    repo = world.repo()
    bottom, top = ByHand(repo, 2).pulls
    bench(top, cuda={"resnet50": "fail_accuracy,7"} | BETTER)
    bottom.push({CUDA: csv(BETTER)})
    repo.merge_into(top.branch, bottom.branch)
    top.change_base("main")
    world.settle()

    assert (top.check.conclusion, verdicts(top)) == ("failure", [("FAIL", "resnet50", "cuda")])


@pytest.mark.parametrize("checkout", ["merge", "head"])
@pytest.mark.parametrize(("rows", "conclusion"), [(BETTER, "success"), (None, "failure")])
def test_merging_trunks_new_baseline_keeps_the_results(world, checkout, rows, conclusion):
    repo = world.repo({CONFIG_PATH: f"{CONFIG}checkout: {checkout}\n"})
    bench(repo, cuda=BETTER)
    pull = repo.open_pull()
    tested = pull.head_sha
    bench(pull, cuda=rows)
    land(repo, {CUDA: csv(BETTER)})
    repo.merge_into(pull.branch, "main")
    world.settle()

    assert (pull.check.conclusion, f"results from `{tested[:7]}`" in report(pull)) == (conclusion, True)
