"""Every execution counts, and is held against the code that it tested."""

import pytest

from tests.support.repeats import finish_repeat
from tests.support.timings import CONFIG as KERNELS
from tests.support.timings import learnt, measured
from tests.support.world import (
    CONFIG_PATH,
    CUDA,
    MODELS,
    ROCM,
    UPDATE,
    bench,
    bot_commits,
    csv,
    job,
    land,
    report,
    run_of,
    verdicts,
)

BUG = {"resnet50": "fail_accuracy,7"}
STEADY = {f"steady:{size}": 100 for size in range(6)}
CUDA_JOB = "bench (cuda, vision, 1)"


def kernels(world):
    baseline = learnt(dict.fromkeys([*STEADY, "gemm:1"], "100,5%"))
    return world.repo({CONFIG_PATH: KERNELS, CUDA: baseline, ROCM: None})


def timed(where, first, *repeats):
    """One run in which `gemm` takes this long, with an attempt for each repeat."""
    run = run_of(where, cuda=measured(STEADY | {"gemm:1": first}))
    for value in repeats:
        run.rerun([CUDA_JOB])
        finish_repeat(run, cuda=measured(STEADY | {"gemm:1": value}))


def test_running_again_until_it_is_green_does_not_work(install):
    pull = install.repo({ROCM: None}).open_pull()
    for rows in (BUG, BUG, BUG, BUG, None):
        run_of(pull, cuda=rows)
    install.settle()

    assert (pull.check.conclusion, verdicts(pull)) == ("failure", [("FAIL", "resnet50", "cuda")])
    assert f"failed 4 of 5: {'`fail_accuracy`, ' * 4}`pass`" in report(pull)


def test_a_lucky_run_does_not_clear_a_reverted_bug_that_comes_back(install):
    repo = install.repo({ROCM: None})
    for rows in (BUG, None):
        land(repo)
        run_of(repo, cuda=rows)
    pull = repo.open_pull()
    for rows in (BUG, BUG, None):
        run_of(pull, cuda=rows)
    install.settle()
    assert (pull.check.conclusion, verdicts(pull)) == ("failure", [("FAIL", "resnet50", "cuda")])


@pytest.mark.parametrize("is_heard", [True, False], ids=["heard of", "installed later"])
def test_trunks_result_counts_while_its_job_runs_again(install, is_heard):
    repo = install.repo()
    bench(repo, cuda=BUG).rerun([CUDA_JOB])
    if not is_heard:
        install.hub.take_deliveries()
    bench(pull := repo.open_pull(), cuda=BUG)
    install.settle()
    assert (pull.check.conclusion, verdicts(pull)) == ("success", [("ON TRUNK", "resnet50", "cuda")])


def test_a_repeat_that_is_going_on_trunk_excuses_no_lost_row(install):
    repo = install.repo()
    bench(repo).rerun([CUDA_JOB])
    bench(pull := repo.open_pull(), cuda={"resnet50": None})
    install.settle()
    assert (pull.check.conclusion, verdicts(pull)) == ("failure", [("NO RESULT", "resnet50", "cuda")])


def test_a_change_that_differs_once_is_counted_as_a_flake_and_can_be_listed(world):
    pull = world.repo().open_pull()
    run = bench(pull, cuda=BUG)
    run.rerun([CUDA_JOB])
    finish_repeat(run)
    world.settle()
    assert (pull.check.conclusion, pull.check.title) == ("success", "Nothing blocks, 1 flake")
    assert "failed 1 of 2" in report(pull)
    assert world.ask(pull, UPDATE).startswith("Nothing to update")

    world.ask(pull, "@bot flaky resnet50")
    assert (pull.check.conclusion, verdicts(pull)) == ("success", [("FLAKY", "resnet50", "cuda")])


def test_a_confirmed_slowdown_stays_when_trunk_moves_the_expected_value_a_little(world):
    repo = kernels(world)
    timed(pull := repo.open_pull(), 120, 122, 124)
    land(repo, {CUDA: learnt(dict.fromkeys(STEADY, "100,5%") | {"gemm:1": "101,5%"})})
    timed(repo, 101)
    timed(pull, 123)
    world.settle()
    assert pull.check.conclusion == "failure"


def test_trunks_next_result_is_awaited_for_each_base_that_was_tested(world):
    repo = world.repo({ROCM: None})
    run_of(repo, cuda=BUG)
    first = run_of(pull := repo.open_pull(), cuda=BUG)
    land(repo)
    for _ in range(2):
        run_of(pull, cuda=BUG)
    first.rerun([CUDA_JOB])
    finish_repeat(first, cuda=BUG)
    world.settle()
    assert pull.check.conclusion == "success"

    land(repo)
    run_of(repo, cuda=None)
    world.settle()
    assert pull.check.conclusion == "failure"


def test_small_slowdowns_cannot_add_up_unseen(world):
    repo = kernels(world)
    timed(repo, 107)
    timed(pull := repo.open_pull(), 113, 111, 112)
    world.settle()

    assert (pull.check.conclusion, "failed 3 of 3: 113, 111, 112" in report(pull)) == ("failure", True)


def test_one_noisy_trunk_run_excuses_no_confirmed_slowdown(install):
    repo = kernels(install)
    for value in (100, 101, 99, 100, 102, 100, 200):
        land(repo)
        timed(repo, value)
    install.hub.take_deliveries()
    timed(pull := repo.open_pull(), 180, 181)
    install.settle()

    assert (pull.check.conclusion, verdicts(pull)) == ("failure", [("FAIL", "gemm:1", "cuda")])

    land(repo)
    timed(repo, 100)
    install.ask(pull, "@bot refresh")
    assert (pull.check.conclusion, verdicts(pull)) == ("failure", [("FAIL", "gemm:1", "cuda")])


def test_a_new_level_on_trunk_excuses_once_its_next_run_agrees(world):
    repo = kernels(world)
    for value in (100, 100, 130):
        land(repo)
        timed(repo, value)
    timed(pull := repo.open_pull(), 123, 123.2)
    world.settle()
    assert pull.check.conclusion == "failure"

    land(repo)
    timed(repo, 125)
    world.settle()
    assert (pull.check.conclusion, verdicts(pull)) == ("success", [("ON TRUNK", "gemm:1", "cuda")])


@pytest.mark.parametrize(("below", "above"), [((200,), 208), ((128, 129), 133)])
def test_noise_does_not_move_the_blame_up_a_stack(world, below, above):
    repo = kernels(world)
    lower = repo.open_pull()
    upper = repo.open_pull(base=lower.branch)
    timed(lower, *below)
    timed(upper, above)
    world.settle()

    assert (lower.check.conclusion, upper.check.conclusion) == ("failure", "neutral")
    assert verdicts(upper) == [("BELOW", "gemm:1", "cuda")]


def test_an_update_does_not_record_one_slow_execution(world):
    timed(pull := kernels(world).open_pull(), 101, 99, 300)

    assert world.ask(pull, f"{UPDATE} gemm").startswith("Nothing to update")
    assert (bot_commits(pull), pull.check.conclusion) == ([], "success")


def test_a_broken_benchmark_that_is_a_thousand_times_faster_blocks_until_it_is_recorded(world):
    timed(pull := kernels(world).open_pull(), 0.1)
    world.settle()
    assert (pull.check.conclusion, "still does its work" in report(pull)) == ("failure", True)

    world.ask(pull, UPDATE)
    assert (pull.check.conclusion, "gemm,1,0.1,5%" in pull.read(CUDA)) == ("success", True)


def test_each_shard_is_judged_against_the_base_that_it_tested(world):
    repo = world.repo({ROCM: None})
    pull = repo.open_pull()
    first = {"vision_maskrcnn": None}
    run = pull.start_run("benchmarks")
    job(run, "cuda", first)
    job(run, "cuda", csv(base={"vision_maskrcnn": MODELS["vision_maskrcnn"]}), shard=2)
    run.finish()
    land(repo, {CUDA: csv({"vision_maskrcnn": "pass,20", "added_since": "pass,0"})})
    run_of(pull, cuda=first)
    world.settle()

    assert (pull.check.conclusion, verdicts(pull)) == ("success", [])


def test_the_age_of_trunks_result_is_shown(world):
    repo = world.repo()
    tested = bench(repo).head_sha
    for _ in range(43):
        land(repo)
    bench(pull := repo.open_pull(), cuda=BUG)
    world.settle()

    assert f"trunk `{tested[:7]}` (43 commits before the base)" in report(pull)


def test_a_mean_says_what_it_compares_with(world):
    repo = kernels(world)
    run_of(repo, cuda=measured(dict.fromkeys([*STEADY, "gemm:1"], 80)))
    run_of(pull := repo.open_pull(), cuda=measured(dict.fromkeys([*STEADY, "gemm:1"], 90)))
    world.settle()

    assert "Geometric mean against the baseline: ms **10.0% better**" in report(pull)
