"""A restack keeps a pull request's results if it changed only baselines."""

import pytest

from tests.support.stacks import ByHand, Ghstack
from tests.support.world import CUDA, bench, csv, report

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
