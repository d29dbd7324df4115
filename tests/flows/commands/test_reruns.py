"""Later attempts of a run, and the commands `rerun` and `run NAME`."""

import pytest

from tests.support.pytorch_ci import TorchCI
from tests.support.synthesis import EXPECTED, baseline_text, torch_job
from tests.support.world import CONFIG, CONFIG_PATH, CUDA, ROCM, bench, csv, job, report, verdicts

BASELINE = "aot_inductor_torchbench_inference.csv"
BROKEN = {"fastNLP_Bert": {"accuracy": "eager_fail_to_run"}}
STARTERS = CONFIG + "run:\n  periodic: {label: ciflow/periodic}\n  nightly: {dispatch: benchmarks.yml}\n"
LOST_ANSWER = pytest.mark.parametrize("took_effect", [None, False, True], ids=["plain", "502", "502 after"])


def running(run):
    return [each.name for each in run.jobs if each.conclusion is None]


def with_dead_jobs(world, shards=(1,)):
    pull = world.repo().open_pull()
    run = pull.start_run("benchmarks")
    for shard in shards:
        run.add_job(f"bench (cuda, vision, {shard})").finish("failure")
    job(run, "rocm")
    return pull, run


@pytest.mark.parametrize("platform", ["cuda", "rocm"])
@pytest.mark.parametrize("watched", [True, False], ids=["each attempt seen", "only the last seen"])
def test_every_execution_counts_and_carried_over_jobs_keep_their_results(world, platform, watched):
    path = f"{'rocm/' * (platform == 'rocm')}{BASELINE}"
    text = baseline_text("dcgan,pass,0", "fastNLP_Bert,pass,0", "hf_T5,pass,5")
    jobs = [torch_job("aot_inductor_torchbench", (shard, 3), platform) for shard in (1, 2, 3)]
    ci = TorchCI(world.hub, {f"{EXPECTED}/{path}": text}, jobs)
    pull = ci.repo.open_pull()
    (run,) = ci.play(pull, {path: BROKEN | {"dcgan": {"graph_breaks": 1}, "hf_T5": {"graph_breaks": 9}}})
    for again, planted in ((jobs[1], {}), (jobs[2], {"hf_T5": {"graph_breaks": 4}})):
        if watched:
            world.settle()
        run.rerun([again.name])
        ci.finish(run, {path: planted})
    world.settle()

    assert verdicts(pull) == [("FAIL", "dcgan", platform), ("CONFLICT", "hf_T5", platform)]
    assert "3 of 3 jobs finished" in report(pull)
    assert "NO RESULT" not in report(pull)
    # The five executions' results, each once; and the side files and the log of the findings that were shown.
    assert sum(r.host == "storage" for r in world.hub.requests) == 5 + (5 if watched else 2)


def test_an_earlier_attempts_artifact_does_not_pass_for_the_new_ones(world):
    pull = world.repo().open_pull()
    run = bench(pull)
    world.settle()
    (again,) = run.rerun(["bench (cuda, vision, 1)"]).values()
    world.settle()
    assert pull.check.status == "in_progress"

    again.finish("failure")
    run.finish()
    world.settle()
    assert pull.check.title == "1 job without results"


@LOST_ANSWER
def test_rerun_starts_the_jobs_that_left_gaps_once(world, hub, took_effect):
    pull, run = with_dead_jobs(world, shards=(1, 2))
    run.finish()
    if took_effect is not None:
        hub.fail("POST", "rerun", after=took_effect)
    reply = world.ask(pull, "@bot rerun")

    assert (run.attempt, running(run)) == (2, ["bench (cuda, vision, 1)", "bench (cuda, vision, 2)"])
    assert reply.startswith("Running again:")
    assert (reply.count("cuda"), "rocm" in reply, "Not started" in reply) == (2, False, False)

    for shard, again in enumerate((each for each in run.jobs if each.conclusion is None), 1):
        again.upload(f"results-cuda-vision-{shard}", {"vision.csv": csv()})
        again.finish()
    run.finish()
    world.settle()
    assert pull.check.conclusion == "success"


def test_rerun_is_not_repeated_when_its_attempt_ends_before_the_lost_answer_is_noticed(world, hub):
    pull, run = with_dead_jobs(world)
    run.finish()
    hub.fail("POST", "rerun", after=True)
    hub.after("POST", "rerun", run.finish)

    assert world.ask(pull, "@bot rerun").startswith("Running again:")
    assert run.attempt == 2


def test_rerun_reaches_the_run_of_a_commit_whose_results_the_head_inherits(world, hub):
    pull, run = with_dead_jobs(world)
    run.finish()
    pull.push({CUDA: csv({"hf_T5": "pass,4"})})
    hub.fail("POST", "rerun", after=True)

    assert world.ask(pull, "@bot rerun").startswith("Running again:")
    assert run.attempt == 2


def test_rerun_leaves_other_failed_jobs_alone_and_uses_a_carried_over_jobs_new_id(world):
    pull = world.repo({ROCM: None}).open_pull()
    run = pull.start_run("benchmarks")
    job(run, "cuda", {"hf_T5": "pass,6"})
    run.add_job("unit tests").finish("failure")
    run.rerun(["unit tests"])["unit tests"].finish("failure")
    run.finish()
    world.ask(pull, "@bot rerun")

    assert (run.attempt, running(run)) == (3, ["bench (cuda, vision, 1)"])


@LOST_ANSWER
def test_rerun_starts_as_many_as_one_request_can_and_names_the_rest(world, hub, took_effect):
    pull = world.repo().open_pull()
    run = pull.start_run("benchmarks")
    job(run, "rocm", {"hf_T5": "pass,6"})
    for shard in (1, 2):
        job(run, "cuda", {"hf_T5": "pass,6"}, shard, "failure")
    run.finish()
    if took_effect is not None:
        hub.fail("POST", "rerun", after=took_effect)
    started, _, rest = world.ask(pull, "@bot rerun").partition("To start when")

    assert (run.attempt, running(run)) == (2, ["bench (cuda, vision, 1)", "bench (cuda, vision, 2)"])
    assert (started.count("cuda"), "rocm" in started, "rocm" in rest) == (2, False, True)


def test_rerun_starts_a_failed_build_again(world):
    pull = world.repo().open_pull()
    run = pull.start_run("benchmarks")
    run.add_job("build").finish("failure")
    run.finish()

    assert "build" in world.ask(pull, "@bot rerun")
    assert running(run) == ["build"]


def test_rerun_in_a_run_that_is_going_waits_for_its_end(world, hub):
    pull, run = with_dead_jobs(world)

    assert "when the run that is going has ended" in world.ask(pull, "@bot rerun")
    assert (run.attempt, [r.path for r in hub.requests if "rerun" in r.path]) == (1, [])
    run.finish()
    world.settle()
    assert running(run) == ["bench (cuda, vision, 1)"]


def test_rerun_quotes_githubs_refusal(world, hub):
    pull, run = with_dead_jobs(world)
    run.finish()
    hub.fail("POST", "rerun", 403, message="Unable to retry this workflow run because it is too old")

    assert "it is too old" in world.ask(pull, "@bot rerun")


def test_rerun_names_a_missing_permission(world, hub):
    hub.permissions["actions"] = "read"
    pull, run = with_dead_jobs(world)
    run.finish()

    assert "actions" in world.ask(pull, "@bot rerun").lower().partition("permission")[2]
    assert run.attempt == 1


def test_rerun_after_a_clean_run_starts_nothing(world):
    pull = world.repo().open_pull()
    run = bench(pull)

    assert world.ask(pull, "@bot rerun").startswith("Nothing to run again")
    assert run.attempt == 1


@pytest.mark.parametrize("command", ["rerun", "run periodic", "run nightly"])
def test_starting_jobs_needs_write_access(world, command):
    pull = world.repo({CONFIG_PATH: STARTERS}).open_pull()
    run = bench(pull, cuda={"hf_T5": "pass,6"})

    assert "needs write access" in world.ask(pull, f"@bot {command}", by="contributor")
    assert (run.attempt, pull.labels, pull.repo.dispatches) == (1, [], [])


@LOST_ANSWER
def test_run_adds_the_label_once(world, hub, took_effect):
    pull = world.repo({CONFIG_PATH: STARTERS}).open_pull()
    if took_effect is not None:
        hub.fail("POST", "/labels", after=took_effect)

    assert "the label `ciflow/periodic`" in world.ask(pull, "@bot run periodic")
    assert pull.labels == ["ciflow/periodic"]
    assert sum(r.path.endswith("/labels") for r in hub.requests) == 1 + (took_effect is False)


@LOST_ANSWER
def test_run_dispatches_once_and_the_results_join_the_report(world, hub, took_effect):
    repo = world.repo({CONFIG_PATH: STARTERS, ".github/workflows/benchmarks.yml": "on: workflow_dispatch\n"})
    pull = repo.open_pull()
    if took_effect is not None:
        hub.fail("POST", "/dispatches", after=took_effect)
    assert world.ask(pull, "@bot run nightly").startswith("Started `nightly`")

    (dispatch,) = repo.dispatches
    job(dispatch.run, "cuda", {"hf_T5": "pass,6"})
    dispatch.run.finish()
    world.settle()
    assert verdicts(pull) == [("FAIL", "hf_T5", "cuda")]


@pytest.mark.parametrize(
    ("name", "forked", "words"),
    [
        ("nightly", True, "cannot reach a fork's branch"),
        ("nigthly", False, "Did you mean `nightly`?"),
        ("nightly", False, "404"),  # The workflow's file does not exist.
    ],
)
def test_run_says_why_it_starts_nothing(world, name, forked, words):
    repo = world.repo({CONFIG_PATH: STARTERS})
    pull = repo.open_pull(fork=repo.fork("ada") if forked else None)

    assert words in world.ask(pull, f"@bot run {name}")
    assert repo.runs == []


def test_a_job_that_keeps_failing_lets_the_others_have_their_turn(world):
    pull, run = with_dead_jobs(world, shards=(1, 2))
    run.add_job("all green?").finish("failure")
    started = []
    for _ in range(2):
        run.finish()
        world.ask(pull, "@bot rerun")
        started += running(run)
        next(each for each in run.jobs if each.conclusion is None).finish("failure")
    assert sorted(started) == ["bench (cuda, vision, 1)", "bench (cuda, vision, 2)"]
