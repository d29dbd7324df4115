"""Evidence only accumulates: a second run, a skip or a new name never hides a result."""

import pytest

from tests.support.world import (
    CONFIG,
    CONFIG_PATH,
    CUDA,
    MODELS,
    ROCM,
    TWO_WORKFLOWS,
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
TIMEOUT = "##[error]The action 'Test' has timed out after 210 minutes."


def named_job(run, name, artifact, changes=None, text=None):
    added = run.add_job(name)
    added.upload(artifact, {"vision.csv": text or csv(changes)})
    added.finish()


def cancelled_run(where):
    run = where.start_run("benchmarks")
    run.add_job("bench (cuda, vision, 1)")
    run.add_job("bench (rocm, vision, 1)")
    run.finish()


def test_a_second_labels_run_does_not_hide_the_first_ones_failure(world):
    pull = world.repo().open_pull()
    run_of(pull, cuda=BUG)
    world.settle()
    run_of(pull, rocm={"hf_T5": "pass,4"})
    world.settle()
    assert pull.check.conclusion == "failure"
    assert verdicts(pull) == [("FAIL", "resnet50", "cuda"), ("IMPROVED", "hf_T5", "rocm")]


def test_a_build_that_fails_again_still_explains_the_jobs_that_it_stopped(world):
    repo = world.repo()
    bench(repo)
    run_of(pull := repo.open_pull(), cuda=None)
    run = pull.start_run("benchmarks")
    run.add_job("build").finish("failure")
    run.add_job("bench").finish("skipped")
    run.rerun(["build"])["build"].finish("failure")
    run.finish()
    world.settle()
    (line,) = [line for line in report(pull).splitlines() if "NO RESULT" in line]
    assert (pull.check.conclusion, ROCM in line) == ("failure", True)


def test_running_all_jobs_again_does_not_make_a_chosen_skip_a_gap(world):
    repo = world.repo()
    bench(repo)
    run = (pull := repo.open_pull()).start_run("benchmarks")
    jobs = {
        name: run.add_job(name) for name in ("bench (rocm, vision, 1)", "bench (cuda, vision, 1)", "lint")
    }
    for attempt in (1, 2):
        rocm, cuda, lint = (jobs if attempt == 1 else run.rerun_all()).values()
        rocm.finish("skipped")
        cuda.upload("results-cuda-vision-1", {"vision.csv": csv()})
        cuda.finish()
        lint.finish("failure")
        run.finish()
        world.settle()
        assert pull.check.conclusion == "neutral"


def test_a_run_that_broke_may_have_been_for_a_baseline_that_trunk_never_feeds(world):
    repo = world.repo()
    run_of(repo, cuda=None)
    run_of(pull := repo.open_pull(), cuda=None)
    run = pull.start_run("benchmarks")
    run.add_job("build").finish("failure")
    run.finish()
    world.settle()
    assert (pull.check.conclusion, "build" in report(pull)) == ("failure", True)

    run_of(pull, cuda=None)
    run.rerun(["build"])["build"].finish()
    job(run, "rocm")
    run.finish()
    world.settle()
    assert pull.check.conclusion == "success"


def test_trunks_evidence_comes_from_all_runs_of_its_commit(world):
    repo = world.repo()
    run_of(repo, cuda=BUG)
    run_of(repo, rocm=BUG)
    cancelled_run(repo)
    pull = repo.open_pull()
    bench(pull, cuda=BUG, rocm=BUG)
    world.settle()
    assert (pull.check.conclusion, {label for label, *_ in verdicts(pull)}) == ("success", {"ON TRUNK"})


@pytest.mark.parametrize("on_trunk", [("cuda", "rocm"), ("cuda",), ()], ids=["both", "cuda", "no run"])
@pytest.mark.parametrize(
    ("name", "artifact"),
    [("bench (rocm-6.2, vision, 1)", "results-rocm-6.2-vision-1"), ("AMD", "results-rocm-vision-1")],
    ids=["by its name", "by its files"],
)
def test_a_renamed_job_is_recognised_and_leaves_a_gap(world, on_trunk, name, artifact):
    repo = world.repo()
    if on_trunk:
        run_of(repo, **dict.fromkeys(on_trunk))
    pull = repo.open_pull()
    run = pull.start_run("benchmarks")
    job(run, "cuda")
    named_job(run, name, artifact, BUG)
    run.finish()
    world.settle()
    (line,) = [line for line in report(pull).splitlines() if "NO RESULT" in line]
    assert (pull.check.conclusion, name in line, ROCM in line) == ("failure", True, True)


RENAMED = "bench (rocm-6.2, vision, 1)"


def one_renamed(where, name=RENAMED):
    run = where.start_run("benchmarks")
    job(run, "cuda")
    named_job(run, name, "results-rocm-vision-1", BUG)
    run.finish()


@pytest.mark.parametrize(
    ("config", "name", "on_trunk", "conclusion"),
    [
        (CONFIG, RENAMED, True, "neutral"),
        (CONFIG, "AMD", True, "neutral"),
        (TWO_WORKFLOWS, RENAMED, True, "neutral"),
        (TWO_WORKFLOWS, RENAMED, False, "failure"),
        (TWO_WORKFLOWS + "    unless: rocm\n", "bench (rocm, vision, 1)", False, "success"),
    ],
    ids=["merged", "merged, by its files", "merged, two workflows", "no trunk run", "excluded on purpose"],
)
def test_one_unmatched_benchmark_among_others_is_no_plain_success(world, config, name, on_trunk, conclusion):
    repo = world.repo({CONFIG_PATH: config})
    if on_trunk:
        one_renamed(repo, name)
    pull = repo.open_pull()
    one_renamed(pull, name)
    world.settle()
    assert pull.check.conclusion == conclusion
    assert ("some results were not judged" in pull.check.title) == (conclusion == "neutral")
    assert (name in report(pull) and ROCM in report(pull)) == (conclusion != "success")


def test_a_merged_rename_stops_blocking_once_trunks_run_shows_it(world):
    repo = world.repo({CONFIG_PATH: TWO_WORKFLOWS})
    run_of(repo, rocm=None)
    land(repo)

    def renamed(where):
        run = where.start_run("benchmarks")
        named_job(run, "AMD", "results-rocm-vision-1", BUG)
        run.finish()

    pull = repo.open_pull()
    run_of(pull, "periodic", cuda=None)
    renamed(pull)
    assert f"left no result for it in `{ROCM}`" in world.ask(pull, "@bot explain resnet50")
    assert pull.check.conclusion == "failure"

    renamed(repo)
    world.settle()
    assert (pull.check.conclusion, "`AMD` looks like" in report(pull)) == ("neutral", True)


def test_a_job_that_trunk_runs_beside_a_benchmark_is_not_that_benchmark(world):
    repo = world.repo()
    pull = repo.open_pull()
    for where, platforms in ((repo, ["cuda", "rocm"]), (pull, ["cuda"])):
        run = where.start_run("benchmarks")
        run.add_job("build (rocm, vision, 1)").finish()
        for platform in platforms:
            job(run, platform)
        run.finish()
    world.settle()
    assert (pull.check.conclusion, "Not run here: 1 baseline" in report(pull)) == ("neutral", True)


def all_renamed(where, skipped=None):
    run = where.start_run("benchmarks")
    if skipped:
        run.add_job(skipped).finish("skipped")
    for platform in ("cuda", "rocm"):
        named_job(run, f"gpu / {platform} vision 1", f"results-{platform}-vision-1", BUG)
    run.finish()


@pytest.mark.parametrize("skipped", [None, "deploy docs"])
def test_renaming_every_job_fails_and_names_each(world, skipped):
    repo = world.repo()
    bench(repo)
    pull = repo.open_pull({"ci/matrix.py": "new names"})
    all_renamed(pull, skipped)
    world.settle()
    assert pull.check.conclusion == "failure"
    assert all(text in report(pull) for text in (CUDA, ROCM, "gpu / cuda vision 1", "gpu / rocm vision 1"))


@pytest.mark.parametrize("skipped", [None, "deploy docs"])
def test_once_a_rename_has_merged_the_check_and_the_health_issue_say_that_no_job_matches(world, skipped):
    repo = world.repo()
    bench(repo)
    land(repo)
    all_renamed(repo, skipped)
    pull = repo.open_pull()
    all_renamed(pull, skipped)
    world.settle()
    assert (pull.check.conclusion, pull.check.title) == ("neutral", "Not tested; the config matches no job")

    world.ask(pull, "@bot sweep")
    assert f"The config matches no job for `{CUDA}`" in repo.issues[0].body


def test_the_sweep_takes_each_commits_runs_together(world):
    repo = world.repo()
    for _ in range(3):
        land(repo)
        run_of(repo, cuda={"hf_T5": "pass,4"})
        run_of(repo, rocm=None)
        cancelled_run(repo)
    world.ask(repo.open_pull(), "@bot sweep")
    assert (repo.pulls[-1].read(CUDA), repo.issues) == (csv({"hf_T5": "pass,4"}), [])


def test_the_health_issue_tells_one_renamed_job_from_one_that_did_not_run(world):
    repo = world.repo()
    bench(repo)
    land(repo)
    run_of(repo, cuda=None)
    pull = repo.open_pull()
    world.ask(pull, "@bot sweep")
    assert repo.issues == []

    run = repo.start_run("benchmarks")
    named_job(run, "AMD", "results-rocm-vision-1")
    run.finish()
    world.ask(pull, "@bot sweep")
    assert f"matches no job for `{ROCM}`** any more" in repo.issues[0].body
    assert "`AMD` looks like the old job" in repo.issues[0].body


def test_what_a_cancelled_repeat_uploaded_does_not_replace_the_result(world):
    pull = world.repo().open_pull()
    run = bench(pull, cuda=BUG)
    (repeat,) = run.rerun(["bench (cuda, vision, 1)"]).values()
    repeat.upload("results-cuda-vision-1", {"vision.csv": csv()})
    run.finish()
    world.settle()
    assert verdicts(pull) == [("FAIL", "resnet50", "cuda")]


def test_a_rerun_of_trunks_older_run_takes_no_result_away(world):
    repo = world.repo()
    older = bench(repo, cuda=BUG)
    bench(repo, cuda=BUG, rocm=BUG)
    (repeat,) = older.rerun(["bench (cuda, vision, 1)"]).values()
    repeat.upload("results-cuda-vision-1", {"vision.csv": csv()})
    repeat.finish()
    older.finish()
    pull = repo.open_pull()
    bench(pull, cuda=BUG, rocm=BUG)
    world.settle()
    assert verdicts(pull) == [("ON TRUNK", "resnet50", "cuda"), ("ON TRUNK", "resnet50", "rocm")]


def test_the_sweep_takes_a_rerun_of_an_older_run_for_the_newest_result(world):
    repo, better = world.repo(), {"hf_T5": "pass,4"}
    older = bench(repo, cuda=better, rocm=None)
    for _ in range(3):
        bench(repo, cuda=better, rocm=better)
    (repeat,) = older.rerun(["bench (cuda, vision, 1)"]).values()
    repeat.upload("results-cuda-vision-1", {"vision.csv": csv()})
    repeat.finish()
    older.finish()
    world.ask(repo.open_pull(), "@bot sweep")
    assert (repo.pulls[-1].read(CUDA), repo.pulls[-1].read(ROCM)) == (csv(), csv(better))


def warm_start(where, changes=None):
    run = where.start_run("benchmarks")
    named_job(
        run, "warm (cuda, vision, 1)", "results-cuda-vision-1", text=csv(changes, {"alexnet": "pass,0"})
    )
    return run


WITH_WARM_START = (
    CONFIG + CONFIG.partition("benchmarks:\n")[2].replace("bench ", "warm ") + "    partial: true\n"
)


def test_a_job_that_runs_a_few_models_leaves_the_baseline_untested(world):
    repo = world.repo({CONFIG_PATH: WITH_WARM_START})
    bench(repo)
    run = warm_start(pull := repo.open_pull())
    job(run, "rocm", {"hf_T5": "pass,4"})
    run.finish()
    world.settle()
    hint, _, not_run = report(pull).partition("Not run here: 1 baseline")
    assert (CUDA in hint, CUDA in not_run) == (True, True)


def test_trunks_job_that_runs_a_few_models_does_not_hide_its_whole_result(world):
    repo, drift = world.repo({CONFIG_PATH: WITH_WARM_START}), {"alexnet": "pass,1"}
    bench(repo, cuda=BUG | drift)
    land(repo)
    warm_start(repo, drift).finish()
    bench(alone := repo.open_pull(), cuda=BUG | drift)
    run = warm_start(with_both := repo.open_pull(), drift)
    job(run, "cuda", BUG | drift)
    run.finish()
    world.settle()
    for pull in (alone, with_both):
        assert sorted(verdicts(pull)) == [("ON TRUNK", model, "cuda") for model in ("alexnet", "resnet50")]


def test_a_status_that_the_base_only_respelled_is_still_trunks(world):
    repo = world.repo()
    bench(repo, cuda=BUG)
    land(repo, {CUDA: csv({"resnet50": "PASS,7"})})
    bench(pull := repo.open_pull(), cuda=BUG)
    world.settle()
    assert verdicts(pull) == [("ON TRUNK", "resnet50", "cuda")]


def test_a_bug_that_trunk_has_since_reverted_is_no_excuse(world):
    repo = world.repo()
    bench(repo, cuda=BUG)
    land(repo)
    cancelled_run(repo)
    pull = repo.open_pull()
    bench(pull, cuda=BUG)
    world.settle()
    assert verdicts(pull) == [("ON TRUNK", "resnet50", "cuda")]

    land(repo)
    bench(repo)
    world.settle()
    assert (pull.check.conclusion, verdicts(pull)) == ("failure", [("FAIL", "resnet50", "cuda")])
    assert "has recovered since" in report(pull)
    assert "trunk had it too, but has recovered since" in world.ask(pull, "@bot explain resnet50")


def test_shards_on_two_runner_labels_are_one_set(world):
    config = CONFIG.replace(r"(?P<shard>\d+)\)", r"(?P<shard>\d+), ")
    pull = world.repo({CONFIG_PATH: config, ROCM: None}).open_pull()
    run = pull.start_run("benchmarks")
    models = list(MODELS.items())
    for shard, runner, rows in ((1, "linux.g5", models[:2]), (2, "linux.g6", models[2:])):
        name = f"bench (cuda, vision, {shard}, {runner})"
        named_job(run, name, f"results-cuda-vision-{shard}", text=csv(base=dict(rows)))
    run.finish()
    world.settle()
    assert (pull.check.conclusion, pull.check.title) == ("success", "All as expected")


def test_a_step_that_timed_out_is_one_gap_and_removes_no_row(world):
    pull = world.repo().open_pull()
    run = pull.start_run("benchmarks")
    slow = run.add_job("bench (cuda, vision, 1)")
    slow.upload("results-cuda-vision-1", {"vision.csv": csv(base={"alexnet": "pass,0"})})
    slow.finish("failure", TIMEOUT)
    job(run, "rocm")
    run.finish()
    world.settle()
    assert (pull.check.title, verdicts(pull)) == ("1 job without results", [])
    assert all(text in report(pull) for text in ("for 3 models", "timed out", "`@bot rerun`"))
    assert "--remove" not in report(pull)

    assert "not every job" in world.ask(pull, f"{UPDATE} --remove hf_T5")
    assert bot_commits(pull) == []
    assert "already match" not in world.ask(pull, UPDATE)
    assert f"left no result for it in `{CUDA}`" in world.ask(pull, "@bot explain hf_T5")


def test_a_repeat_that_agrees_turns_unsure_into_fail(world):
    config = CONFIG.partition("      accuracy")[0] + "      ms: {better: lower, tolerance: auto}\n"
    kernels = "".join(f"kernel_{index},100\n" for index in range(9))
    repo = world.repo({CONFIG_PATH: config, CUDA: f"name,ms\ngemm,100\n{kernels}", ROCM: None})
    for again, conclusion in ((120, "failure"), (101, "success")):
        pull = repo.open_pull()
        run = run_of(pull, cuda=f"name,ms\ngemm,120\n{kernels}")
        world.settle()
        assert (pull.check.conclusion, pull.check.title.partition(";")[0]) == (
            "neutral",
            "Nothing blocks, 1 unsure",
        )

        world.ask(pull, "@bot rerun")
        (repeat,) = run.jobs
        assert (repeat.attempt, repeat.conclusion) == (2, None)
        repeat.upload("results-cuda-vision-1", {"vision.csv": f"name,ms\ngemm,{again}\n{kernels}"})
        repeat.finish()
        run.finish()
        world.settle()
        assert (pull.check.conclusion, "unsure" in pull.check.title) == (conclusion, False)
