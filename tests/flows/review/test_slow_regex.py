"""A config's regex that backtracks costs its own repository a check, and no more."""

from tests.support.world import CONFIG, CONFIG_PATH, bench, verdicts

NAME = "benchmark of the inductor backend on the newest cuda (a100)"


def pull_under(world, pattern):
    pull = world.repo({CONFIG_PATH: CONFIG.replace("job: '", f"job: '{pattern}|")}).open_pull()
    run = pull.start_run("benchmarks")
    run.add_job(NAME).finish()
    run.finish()
    return pull


def test_a_repeat_inside_a_repeat_that_the_engine_can_avoid_just_works(world):
    pull = pull_under(world, r"^(\w+ ?)+ \(x")
    bench(pull, {"hf_T5": "pass,6"})
    world.settle()

    assert verdicts(pull) == [("FAIL", "hf_T5", "cuda")]


def test_past_the_time_limit_the_check_names_the_key(world):
    pull = pull_under(world, r"^(.|.|..)+\1$")
    world.settle()

    assert pull.check.conclusion == "failure"
    assert "benchmarks[0].job: the regex ran past the time limit" in pull.check.summary
