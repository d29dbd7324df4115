"""A restack keeps a pull request's results if it changed only baselines."""

import pytest

from tests.support.stacks import ByHand, Ghstack
from tests.support.world import CUDA, ROCM, bench, csv, land, report, verdicts

BETTER = {"hf_T5": "pass,4"}
BUG = {"resnet50": "fail_accuracy,7"}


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
    bench(top, cuda=BUG | BETTER)
    bottom.push({CUDA: csv(BETTER)})
    repo.merge_into(top.branch, bottom.branch)
    top.change_base("main")
    world.settle()

    assert (top.check.conclusion, verdicts(top)) == ("failure", [("FAIL", "resnet50", "cuda")])


@pytest.mark.parametrize("height", [1, 2])
def test_a_merge_of_trunk_inherits_no_run_of_trunk(world, height):
    repo = world.repo()
    bench(repo, cuda=BETTER)
    pulls = [repo.open_pull({CUDA: csv({"hf_T5": "pass,3"})})]
    pulls += [repo.open_pull({CUDA: csv(BETTER)}, "top", pulls[0].branch)] if height == 2 else []
    land(repo, {ROCM: csv() + "\n"})
    for pull in pulls:
        repo.merge_into(pull.branch, pull.base)
    world.settle()

    assert (pulls[-1].check.conclusion, "Not tested" in pulls[-1].check.title) == ("neutral", True)


def test_a_merge_of_trunk_leaves_the_runs_on_trunks_reverted_bug_behind(world):
    repo = world.repo({"src/kernel.py": "good\n"})
    pull = repo.open_pull()
    land(repo, {"src/kernel.py": "bad\n"})
    for where in (repo, pull, pull):
        bench(where, cuda=BUG)
    land(repo, {"src/kernel.py": "good\n", ROCM: csv() + "\n"})
    bench(repo)
    repo.merge_into(pull.branch, "main")
    bench(pull)
    world.settle()

    assert (pull.check.conclusion, verdicts(pull)) == ("success", [])
