from datetime import timedelta

import pytest

from tests.support.world import (
    CONFIG,
    CONFIG_PATH,
    CUDA,
    FLAKY_PATH,
    ROCM,
    TWO_WORKFLOWS,
    bench,
    csv,
    job,
    land,
    report,
    rows,
    run_of,
    verdicts,
)

DRIFT = {"hf_T5": "pass,6"}


@pytest.mark.parametrize("installed_later", [False, True])
def test_trunks_drift_is_nobodys_fault(world, installed_later):
    repo = world.repo()
    bench(repo, cuda=DRIFT)
    if installed_later:
        world.hub.take_deliveries()
    pulls = [repo.open_pull(), repo.open_pull()]
    for pull in pulls:
        bench(pull, cuda=DRIFT)
    world.settle()

    for pull in pulls:
        assert rows(report(pull)) == [("ON TRUNK", "hf_T5", "cuda · vision", "graph_breaks", "5", "6", "6")]
        assert f"trunk `{repo.tip()[:7]}`" in report(pull)
        assert pull.check.conclusion == "success"


def test_what_trunk_shares_is_committed_only_on_request(world):
    repo = world.repo()
    bench(repo, cuda=DRIFT)
    pull = repo.open_pull()
    bench(pull, cuda=DRIFT | {"resnet50": "pass,6"})

    assert "trunk has the same change" in world.ask(pull, "@bot update-expected")
    assert pull.read(CUDA) == csv({"resnet50": "pass,6"})
    world.ask(pull, "@bot update-expected --all")
    assert pull.read(CUDA) == csv(DRIFT | {"resnet50": "pass,6"})


def test_a_small_drift_on_trunk_does_not_excuse_a_large_one(world):
    repo = world.repo()
    bench(repo, cuda=DRIFT)
    pull = repo.open_pull()
    bench(pull, cuda={"hf_T5": "pass,30"})
    world.settle()

    assert rows(report(pull)) == [("FAIL", "hf_T5", "cuda · vision", "graph_breaks", "5", "6", "30")]


def test_a_cell_that_the_pull_request_edited_is_never_on_trunk(world):
    repo = world.repo()
    bench(repo, cuda=DRIFT)
    pull = repo.open_pull({CUDA: csv({"hf_T5": "pass,4"})})
    bench(pull, cuda=DRIFT)
    world.settle()

    assert verdicts(pull) == [("FAIL", "hf_T5", "cuda")]


def test_the_evidence_is_the_nearest_whole_result_at_or_before_the_fork_point(world):
    repo = world.repo({CONFIG_PATH: CONFIG + "checkout: head\n"})
    bench(repo)
    nearest = land(repo)
    bench(repo, cuda=DRIFT)
    land(repo)
    bench(repo, cuda="name,accuracy,graph_breaks\n")
    pull = repo.open_pull()
    land(repo)
    bench(repo, cuda=DRIFT)
    bench(pull, cuda=DRIFT)
    world.settle()

    assert verdicts(pull) == [("ON TRUNK", "hf_T5", "cuda")]
    assert f"trunk `{nearest[:7]}`" in report(pull)


@pytest.mark.parametrize(("days", "label"), [(6, "ON TRUNK"), (8, "FAIL")])
def test_evidence_counts_for_a_week(world, days, label):
    repo = world.repo()
    bench(repo, cuda=DRIFT)
    world.hub.advance(timedelta(days=days))
    land(repo)
    pull = repo.open_pull()
    bench(pull, cuda=DRIFT)
    world.settle()

    assert verdicts(pull) == [(label, "hf_T5", "cuda")]
    assert ("trunk is unknown" in report(pull)) == (label == "FAIL")


def test_on_a_quiet_trunk_a_much_later_run_of_the_same_commit_counts(world):
    repo = world.repo()
    world.hub.advance(timedelta(days=30))
    bench(repo, cuda=DRIFT)
    world.hub.take_deliveries()
    pull = repo.open_pull()
    bench(pull, cuda=DRIFT)
    world.settle()

    assert verdicts(pull) == [("ON TRUNK", "hf_T5", "cuda")]


def test_history_outlives_the_artifacts_and_a_change_of_the_config(world):
    repo = world.repo()
    run = bench(repo, cuda=DRIFT)
    world.settle()
    for artifact in run.artifacts:
        artifact.expire()
    world.bot.store.results.prune(float("inf"))
    world.restart()
    land(repo, {CONFIG_PATH: CONFIG.replace("      accuracy: {good: [pass]}\n", "")})
    pull = repo.open_pull()
    bench(pull, cuda=DRIFT)
    world.settle()

    assert verdicts(pull) == [("ON TRUNK", "hf_T5", "cuda")]


def test_trunks_run_that_ends_later_clears_the_pull_request(world):
    repo = world.repo()
    bench(repo)
    land(repo)
    slow, pull = repo.start_run("benchmarks"), repo.open_pull()
    bench(pull, cuda=DRIFT)
    world.settle()
    assert pull.check.conclusion == "failure"

    job(slow, "cuda", DRIFT)
    slow.finish()
    world.settle()
    assert pull.check.conclusion == "success"


def test_trunk_may_be_tested_by_another_workflow(world):
    repo = world.repo({CONFIG_PATH: CONFIG.replace("[benchmarks]", "[benchmarks, nightly]")})
    nightly = repo.start_run("nightly", event="schedule")
    job(nightly, "cuda", DRIFT)
    nightly.finish()
    world.hub.take_deliveries()
    pull = repo.open_pull()
    bench(pull, cuda=DRIFT)
    world.settle()

    assert verdicts(pull) == [("ON TRUNK", "hf_T5", "cuda")]


def test_a_forks_main_and_a_tag_called_main_teach_nothing(world):
    repo = world.repo()
    fork = repo.fork("contributor")
    stray = repo.commit("side", {"src/side.py": "1\n"})
    for run in (
        repo.start_run("benchmarks", repo.tip(), "main", "pull_request", fork),
        repo.start_run("benchmarks", repo.tip(), "main", "push", fork),
        repo.start_run("benchmarks", stray, "main"),
    ):
        job(run, "cuda", DRIFT)
        run.finish()
    pull = repo.open_pull()
    bench(pull, cuda=DRIFT)
    world.settle()

    assert verdicts(pull) == [("FAIL", "hf_T5", "cuda")]
    assert world.bot.store.history.newest(repo.full_name, "main", "benchmarks", 10) == []


def test_a_release_branch_is_its_pull_requests_trunk(world):
    repo = world.repo()
    repo.commit("release", {"VERSION": "2\n"})
    bench(repo)
    run = repo.start_run("benchmarks", branch="release")
    job(run, "cuda", DRIFT)
    run.finish()
    pull = repo.open_pull(base="release")
    bench(pull, cuda=DRIFT)
    world.settle()

    assert verdicts(pull) == [("ON TRUNK", "hf_T5", "cuda")]


def test_a_stacked_pull_request_is_compared_with_the_default_branch(world):
    repo = world.repo()
    bench(repo, cuda=DRIFT)
    above = repo.open_pull(base=repo.open_pull().branch)
    bench(above, cuda=DRIFT)
    world.settle()

    assert verdicts(above) == [("ON TRUNK", "hf_T5", "cuda")]
    assert "includes the pull requests below" in report(above)


def test_a_baseline_change_on_the_base_is_not_charged_to_a_merge_checkout(world):
    repo = world.repo()
    pull = repo.open_pull()
    landed = land(repo, {CUDA: csv({"hf_T5": "pass,2", "dinov2": "pass,0"})})
    bench(pull, cuda={"hf_T5": "pass,2", "dinov2": "pass,0", "resnet50": "pass,6"})
    land(repo, {CUDA: csv({"hf_T5": "pass,1"})})  # After the run was created.
    world.settle()

    assert verdicts(pull) == [("IMPROVED", "resnet50", "cuda")]
    assert f"merged with `{landed[:7]}`" in report(pull)
    world.ask(pull, "@bot update-expected")
    assert (pull.read(CUDA), pull.check.conclusion) == (csv({"resnet50": "pass,6"}), "success")


def test_a_gap_that_trunk_shares_still_blocks_and_says_so(world):
    repo = world.repo()
    pull = repo.open_pull()
    for where in (repo, pull):
        run = where.start_run("benchmarks")
        run.add_job("bench (cuda, vision, 1)").finish("failure", "RuntimeError: CUDA error: out of memory")
        run.finish()
    world.settle()

    assert "ran out of GPU memory" in report(pull)
    assert "Trunk has this gap too" in report(pull)
    assert pull.check.conclusion == "failure"


@pytest.mark.parametrize(
    ("build", "conclusion", "words"),
    [
        ("failure", "failure", f"**NO RESULT** for `{ROCM}`"),
        ("skipped", "neutral", "Not run here: 1 baseline"),
    ],
)
def test_a_baseline_that_trunk_feeds_and_no_job_fed_here(world, build, conclusion, words):
    repo = world.repo()
    bench(repo)
    pull = repo.open_pull()
    run = pull.start_run("benchmarks")
    job(run, "cuda")
    run.add_job("build (rocm)").finish(build)
    run.finish()
    world.settle()

    assert words in report(pull)
    assert pull.check.conclusion == conclusion


def test_siblings_that_did_not_run_are_named_with_the_line_that_would_test_them(world):
    config = (
        CONFIG.replace("[benchmarks]", "[benchmarks, periodic]") + "run: {periodic: {label: ci/periodic}}\n"
    )
    repo = world.repo({CONFIG_PATH: config, "expected/cpu/vision.csv": csv({"hf_T5": "pass,9"})})
    periodic = repo.start_run("periodic", event="schedule")
    job(periodic, "rocm")
    periodic.finish()
    pull = repo.open_pull()
    run = pull.start_run("benchmarks")
    job(run, "cuda", {"hf_T5": "pass,4"})
    run.finish()
    line = f"`hf_T5` also has graph_breaks 5 in `{ROCM}`, which did not run here."
    line += " To test that: `@bot run periodic`."

    world.settle()
    assert line in report(pull)
    world.ask(pull, "@bot update-expected")
    assert line in report(pull)
    assert pull.read(ROCM) == csv()


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({CUDA: csv({"hf_T5": "pass,6"})}, "graph_breaks 5 → 6"),
        ({CUDA: csv({"hf_T5": "pass,"})}, "graph_breaks is no longer compared"),
        ({CUDA: csv({"hf_T5": None})}, "row deleted"),
        ({FLAKY_PATH: "all: [hf_T5]\n"}, "listed as flaky"),
        ({CONFIG_PATH: CONFIG.replace("{better: lower}", "{better: lower, tolerance: 2}")}, "margin of"),
    ],
)
def test_loosening_by_hand_is_shown_even_where_clean_pull_requests_get_no_comment(world, files, words):
    pull = world.repo({CONFIG_PATH: CONFIG + "comment: changes\n"}).open_pull(files)
    world.settle()

    assert words in report(pull)
    assert "loosens 1 expectation" in pull.check.title


def test_dropping_a_baseline_from_the_config_is_a_loosening(world):
    pull = world.repo().open_pull({CONFIG_PATH: CONFIG.replace("expected/", "elsewhere/")})
    world.settle()

    assert "accuracy is no longer compared" in report(pull)


@pytest.mark.parametrize("base", ["main", "release"])
def test_a_late_run_on_an_ancestor_of_the_base_clears_the_pull_request(world, base):
    repo = world.repo()
    bench(repo)
    repo.commit(base, {"src/drift.py": "x"})
    slow = repo.start_run("benchmarks", branch=base)
    repo.commit(base, {"README.md": "No run of its own."})
    pull = repo.open_pull(base=base)
    bench(pull, cuda=DRIFT)
    world.settle()
    assert pull.check.conclusion == "failure"

    job(slow, "cuda", DRIFT)
    slow.finish()
    world.settle()
    assert pull.check.conclusion == "success"


def test_an_abandoned_pull_request_stops_waiting_for_trunk(world, hub):
    repo = world.repo()
    pull = repo.open_pull()
    bench(pull, cuda=DRIFT)
    world.settle()
    looks = []
    for _ in range(3):
        world.wait(2 * 86_400)
        hub.advance(timedelta(days=2))
        land(repo)
        bench(repo)
        looks.append(
            any(r.path.endswith(f"/pulls/{pull.number}") for r in world.requests_during(world.settle))
        )
    assert looks == [True, True, False]


def test_a_job_set_that_matches_trunk_is_not_blamed_while_the_other_has_no_result(world):
    repo = world.repo({CONFIG_PATH: CONFIG.replace("expected/{platform}/", "expected/cuda/"), ROCM: None})
    bench(repo, rocm=DRIFT)
    pull = repo.open_pull()
    bench(pull, cuda="", rocm=DRIFT)
    world.settle()
    assert verdicts(pull) == [("ON TRUNK", "hf_T5", "rocm")]


def test_trunks_conflict_between_workflows_that_ran_on_different_commits_is_not_blamed(world):
    repo = world.repo({CONFIG_PATH: TWO_WORKFLOWS})
    run_of(repo, "periodic", cuda=DRIFT)
    land(repo)
    run_of(repo, cuda=None)
    pull = repo.open_pull()
    run_of(pull, cuda=None)
    run_of(pull, "periodic", cuda=DRIFT)
    world.settle()
    assert verdicts(pull) == [("ON TRUNK", "hf_T5", "cuda")]


def test_a_cancelled_repeat_on_trunk_does_not_erase_its_history(world):
    repo = world.repo()
    run = bench(repo, cuda=DRIFT)
    world.settle()
    run.rerun(["bench (cuda, vision, 1)"])
    run.finish()
    pull = repo.open_pull()
    bench(pull, cuda=DRIFT)
    world.settle()
    assert verdicts(pull) == [("ON TRUNK", "hf_T5", "cuda")]


@pytest.mark.parametrize(
    ("takes_merges", "label"), [(True, "ON TRUNK"), (False, "BELOW")], ids=["develop", "a stack"]
)
def test_a_base_with_an_open_pull_request_and_runs_of_its_own(world, takes_merges, label):
    repo = world.repo()
    bench(repo)
    repo.open_pull(branch="lower")
    if takes_merges:
        repo.open_pull(base="lower").merge()
    run = repo.start_run("benchmarks", branch="lower")
    job(run, "cuda", DRIFT)
    run.finish()
    pull = repo.open_pull(base="lower")
    run_of(pull, cuda=DRIFT)
    world.settle()
    assert verdicts(pull) == [(label, "hf_T5", "cuda")]


def test_drift_that_trunks_slower_workflow_has_not_seen_yet_is_trunks(world):
    repo = world.repo({CONFIG_PATH: TWO_WORKFLOWS})
    run_of(repo, "periodic", cuda=None)
    land(repo)
    run_of(repo, cuda=DRIFT)
    pull = repo.open_pull()
    run_of(pull, cuda=DRIFT)
    run_of(pull, "periodic", cuda=DRIFT)
    world.settle()
    assert verdicts(pull) == [("ON TRUNK", "hf_T5", "cuda")]


def test_an_older_trunk_run_wakes_nobody_once_a_nearer_one_has_spoken(world):
    repo = world.repo()
    slow = repo.start_run("benchmarks")
    land(repo)
    bench(repo)
    pull = repo.open_pull()
    bench(pull, cuda=DRIFT)
    world.settle()
    job(slow)
    slow.finish()
    assert [r.path for r in world.requests_during(world.settle) if "/pulls/" in r.path] == []
