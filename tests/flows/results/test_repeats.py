"""Results that outlive a commit or an attempt, when the repeat has other jobs."""

import pytest

from tests.support.world import CONFIG, CONFIG_PATH, ROCM, UPDATE, bench, csv, job, run_of, verdicts

GAIN = {"hf_T5": "pass,4"}
WITH_RUNNER = CONFIG.replace(r"(?P<shard>\d+)\)", r"(?P<shard>\d+)")


@pytest.mark.parametrize(
    ("rocm", "title"), [({"resnet50": "fail_accuracy,7"}, "1 failure"), ("", "1 job without results")]
)
def test_a_green_repeat_of_fewer_jobs_does_not_erase_the_others(world, rocm, title):
    pull = world.repo().open_pull()
    bench(pull, cuda=GAIN, rocm=rocm)
    world.ask(pull, f"{UPDATE} hf_T5")
    run_of(pull, cuda=GAIN)
    world.settle()
    assert (pull.check.conclusion, pull.check.title) == ("failure", title)


def test_a_run_that_was_cancelled_before_its_late_jobs_waits_for_the_repeat(world):
    pull = world.repo().open_pull()
    run = pull.start_run("benchmarks")
    job(run, "cuda", GAIN)
    run.add_job("build (rocm)")
    world.ask(pull, f"{UPDATE} --now")
    run.finish()  # The commit cancels it.
    pull.start_run("benchmarks").add_job("build (rocm)")
    world.settle()
    assert pull.check.conclusion is None


def test_a_job_that_ran_again_on_another_runner_replaces_itself(world):
    pull = world.repo({CONFIG_PATH: WITH_RUNNER, ROCM: None}).open_pull()
    run = pull.start_run("benchmarks")
    run.add_job("bench (cuda, vision, 1, linux.g5)").finish("failure")
    (again,) = run.rerun(["bench (cuda, vision, 1, linux.g5)"]).values()
    again.name = "bench (cuda, vision, 1, lf.linux.g5)"
    again.upload("results-cuda-vision-1", {"vision.csv": csv()})
    again.finish()
    run.finish()
    world.settle()
    assert pull.check.conclusion == "success"


def test_a_repeat_on_another_runner_holds_nothing_up_and_takes_over_when_it_ends(world):
    pull = world.repo({CONFIG_PATH: WITH_RUNNER}).open_pull()
    run = pull.start_run("benchmarks")
    run.add_job("bench (cuda, vision, 1, linux.g5)").finish("failure")
    job(run, "rocm", GAIN)
    run.finish()
    world.ask(pull, UPDATE)
    repeat = pull.start_run("benchmarks")
    again = repeat.add_job("bench (cuda, vision, 1, lf.linux.g5)")
    world.settle()
    assert (pull.check.conclusion, pull.check.title) == ("failure", "1 job without results")

    again.upload("results-cuda-vision-1", {"vision.csv": csv()})
    again.finish()
    repeat.add_job("unit tests").finish("failure")
    repeat.finish()
    world.settle()
    assert (pull.check.conclusion, verdicts(pull)) == ("success", [])


def test_a_broken_build_stands_until_it_has_run_again(world):
    repo = world.repo()
    bench(repo)
    pull = repo.open_pull()
    run = pull.start_run("benchmarks")
    job(run, "cuda", GAIN)
    run.add_job("build (rocm)").finish("failure")
    run.finish()
    world.ask(pull, UPDATE)
    run_of(pull, cuda=GAIN)
    world.settle()
    assert pull.check.title == "1 run with benchmarks missing"

    bench(pull, cuda=GAIN)
    world.settle()
    assert pull.check.conclusion == "success"


def test_a_second_job_set_is_not_taken_for_a_job_that_did_not_run_again(world):
    pull = world.repo({CONFIG_PATH: CONFIG.replace("{platform}-{suite}-{shard}", "{job_id}")}).open_pull()
    run = pull.start_run("benchmarks")
    old, new = (f"{version} / bench (cuda, vision, 1)" for version in ("12.4", "12.6"))

    def finish(second, changes=None):
        second.upload(f"results-{second.id}", {"vision.csv": csv(changes)})
        second.finish()

    finish(run.add_job(old))
    finish(run.add_job(new), {"hf_T5": "fail_accuracy,5"})
    again = run.rerun([old, new])
    again[new].name = "12.6 / bench"  # Its build failed, so its matrix was never expanded.
    again[new].finish("skipped")
    finish(again[old])
    run.finish("failure")
    world.settle()
    assert verdicts(pull) == [("CONFLICT", "hf_T5", "cuda")]


def test_a_green_repeat_with_fewer_shards_replaces_them_all(world):
    pull = world.repo({ROCM: None}).open_pull()
    run = pull.start_run("benchmarks")
    job(run, "cuda", GAIN | {"resnet50": None}, shard=1)
    run.add_job("bench (cuda, vision, 2)").finish("failure")
    run.finish()
    world.ask(pull, UPDATE)
    run_of(pull, cuda=GAIN)
    world.settle()
    assert pull.check.conclusion == "success"


def test_a_cancelled_repeat_on_other_runners_does_not_split_a_set(world):
    pull = world.repo({CONFIG_PATH: WITH_RUNNER, ROCM: None}).open_pull()
    shards = [GAIN | {"resnet50": None}, {"alexnet": None, "hf_T5": None, "vision_maskrcnn": None}]
    run = pull.start_run("benchmarks")
    for number, rows in enumerate(shards, 1):
        job(run, "cuda", rows, shard=number)
    run.finish()
    world.ask(pull, UPDATE)
    repeat = pull.start_run("benchmarks")
    first, _ = (repeat.add_job(f"bench (cuda, vision, {number}, lf.linux.g5)") for number in (1, 2))
    first.upload("results-cuda-vision-1", {"vision.csv": csv(shards[0])})
    first.finish()
    repeat.finish()
    world.settle()
    assert (pull.check.conclusion, verdicts(pull)) == ("success", [])


@pytest.mark.parametrize("is_run_again", [False, True])
def test_a_job_that_was_cut_short_on_trunk_excuses_no_lost_row(world, is_run_again):
    repo = world.repo({ROCM: None})
    run = repo.start_run("benchmarks")
    slow = run.add_job("bench (cuda, vision, 1)")
    slow.upload("results-cuda-vision-1", {"vision.csv": csv({"hf_T5": None})})
    slow.finish("failure", "##[error]The action 'Test' has timed out after 210 minutes.")
    run.finish()
    if is_run_again:
        (again,) = run.rerun([slow.name]).values()
        again.upload("results-cuda-vision-1", {"vision.csv": csv()})
        again.finish()
        run.finish()
    pull = repo.open_pull()
    run_of(pull, cuda={"hf_T5": None})
    world.settle()
    assert (pull.check.conclusion, verdicts(pull)) == ("failure", [("NO RESULT", "hf_T5", "cuda")])
