import pytest

from bot.report.pull.comment import MARKER
from tests.support.world import (
    CONFIG,
    CONFIG_PATH,
    CUDA,
    FLAKY_PATH,
    MODELS,
    ROCM,
    bench,
    csv,
    job,
    report,
    rows,
    verdicts,
)


def writes(requests):
    return [f"{r.method} {r.path}" for r in requests if r.method != "GET" and r.path != "/graphql"]


def test_an_improvement_blocks_until_it_is_recorded(world):
    pull = world.repo().open_pull()
    bench(pull, cuda={"vision_maskrcnn": "pass,29"})
    world.settle()

    assert rows(report(pull)) == [
        ("IMPROVED", "vision_maskrcnn", "cuda · vision", "graph_breaks", "30", "29")
    ]
    assert (pull.check.conclusion, pull.check.title) == ("failure", "1 improvement to record")
    assert "trunk is unknown" in report(pull)


def test_a_clean_run_is_green(world):
    pull = world.repo().open_pull()
    bench(pull)
    world.settle()

    assert "✅ Baselines: all as expected" in report(pull)
    assert pull.check.conclusion == "success"


def test_every_verdict_appears_worst_first(world):
    pull = world.repo().open_pull()
    changes = {
        "vision_maskrcnn": "pass,29",
        "resnet50": "fail_accuracy,7",
        "alexnet": None,
        "dinov2": "pass,1",
    }
    bench(pull, cuda=csv(changes) + "hf_T5,pass,6\n")
    world.settle()

    assert [row[:2] for row in verdicts(pull)] == [
        ("FAIL", "resnet50"),
        ("CONFLICT", "hf_T5"),
        ("NO RESULT", "alexnet"),
        ("NEW", "dinov2"),
        ("NEW", "dinov2"),
        ("IMPROVED", "vision_maskrcnn"),
    ]


def test_shards_cover_a_baseline_between_them(world):
    pull = world.repo({ROCM: None}).open_pull()
    run = pull.start_run("benchmarks")
    job(run, "cuda", {"resnet50": None, "vision_maskrcnn": None}, shard=1)
    job(run, "cuda", {"alexnet": None, "hf_T5": None}, shard=2)
    run.finish()
    world.settle()

    assert pull.check.conclusion == "success"
    assert "PASS: 8 results" in report(pull)


def test_one_platforms_flaky_list_never_reaches_another(world):
    pull = world.repo({FLAKY_PATH: "rocm: [alexnet]\n"}).open_pull()
    bench(pull, cuda={"alexnet": "fail_accuracy,0"}, rocm={"alexnet": "fail_accuracy,0"})
    world.settle()

    assert verdicts(pull) == [("FAIL", "alexnet", "cuda"), ("FLAKY", "alexnet", "rocm")]


def test_a_known_failure_with_more_breaks_fails_until_the_pull_request_lists_it(world):
    known = {"detectron2_fcos_r_50_fpn": "fail_accuracy,22"}
    pull = world.repo({CUDA: csv(known)}).open_pull()
    bench(pull, cuda={"detectron2_fcos_r_50_fpn": "fail_accuracy,24"})
    world.settle()
    assert verdicts(pull) == [("FAIL", "detectron2_fcos_r_50_fpn", "cuda")]
    assert "1 known failure" in report(pull)

    pull.push({FLAKY_PATH: "all: [detectron2_fcos_r_50_fpn]\n"})
    world.settle()
    assert verdicts(pull) == [("FLAKY", "detectron2_fcos_r_50_fpn", "cuda")]
    assert pull.check.conclusion == "success"


def test_a_row_lost_by_a_green_job_blocks_even_if_flaky(world):
    pull = world.repo({FLAKY_PATH: "all: [alexnet]\n"}).open_pull()
    bench(pull, cuda={"alexnet": None})
    world.settle()

    assert verdicts(pull) == [("NO RESULT", "alexnet", "cuda")]
    assert pull.check.conclusion == "failure"


@pytest.mark.parametrize(
    ("upload", "words"),
    [
        ({"vision.csv": "name,accuracy,graph_breaks\n"}, "left `vision.csv` without rows"),
        (
            {"vision.csv": "model,accuracy\nalexnet,pass\n"},
            "vision.csv: has no header with the key column 'name'",
        ),
        (
            {"vision.csv": "name,accuracy\n<<<<<<< HEAD\n"},
            "vision.csv, line 2: holds the merge conflict marker",
        ),
        ({"other.csv": csv()}, "left no file `vision.csv`"),
        (b"PK\x03\x04 cut off", "results-cuda-vision-1: is not a valid zip file"),
        (b"", "results-cuda-vision-1: is not a valid zip file"),
        (None, "found no `artifact results-cuda-vision-1`"),
    ],
)
def test_results_that_cannot_be_used_are_one_line_and_the_rest_is_judged(world, upload, words):
    pull = world.repo().open_pull()
    run = pull.start_run("benchmarks")
    broken = run.add_job("bench (cuda, vision, 1)")
    if upload is not None:
        broken.upload("results-cuda-vision-1", upload)
    broken.finish()
    job(run, "rocm", {"hf_T5": "pass,6"})
    run.finish()
    world.settle()

    assert "**NO RESULT** for 4 models" in report(pull)
    assert words in report(pull)
    assert verdicts(pull) == [("FAIL", "hf_T5", "rocm")]


def test_an_expired_artifact_is_a_gap_and_the_rest_is_reported(world):
    pull = world.repo().open_pull()
    bench(pull, rocm={"hf_T5": "pass,4"}).artifacts[0].expire()
    world.settle()

    assert "the artifact `results-cuda-vision-1` has expired" in report(pull)
    assert verdicts(pull) == [("IMPROVED", "hf_T5", "rocm")]


def test_a_baseline_with_merge_markers_is_named_and_the_others_are_judged(world):
    pull = world.repo().open_pull({CUDA: csv() + "<<<<<<< HEAD\n"})
    bench(pull, rocm={"hf_T5": "pass,6"})
    world.settle()

    assert f"`{CUDA}`, line 6" in report(pull)
    assert verdicts(pull) == [("FAIL", "hf_T5", "rocm")]


def test_files_as_people_save_them_give_the_clean_result(world):
    saved = "\ufeffNightly results\r\n\r\nName; Accuracy; Graph_Breaks\r\n"
    saved += "".join(f"{name}; {cells.replace(',', '; ')}.0\r\n" for name, cells in MODELS.items())
    pull = world.repo({ROCM: saved}).open_pull()
    bench(pull, cuda=saved)
    world.settle()

    assert pull.check.title == "All as expected"


def test_a_mistyped_config_key_fails_the_check_and_names_the_nearest(world):
    pull = world.repo({CONFIG_PATH: CONFIG.replace("artifact:", "artefact:")}).open_pull()
    bench(pull)
    world.settle()

    assert (pull.check.conclusion, pull.check.title) == ("failure", "The config is not valid")
    assert (
        "unknown key 'artefact' in benchmarks[0] (the nearest valid key is 'artifact')" in pull.check.summary
    )
    assert "unknown key 'artefact'" in world.ask(pull, "@bot update-expected")


def test_the_pull_request_that_mends_the_config_is_not_failed_by_it(world):
    pull = world.repo({CONFIG_PATH: "version: 1\n"}).open_pull({CONFIG_PATH: CONFIG})
    world.settle()

    assert pull.check.conclusion == "neutral"


def test_a_pull_request_that_breaks_the_config_hears_of_it(world):
    pull = world.repo().open_pull({CONFIG_PATH: CONFIG + "coment: changes\n"})
    world.settle()

    assert pull.check.conclusion == "failure"
    assert "the nearest valid key is 'comment'" in pull.check.summary


def test_the_config_comes_from_the_default_branch(world):
    pull = world.repo().open_pull({CONFIG_PATH: CONFIG.replace("      graph_breaks: {better: lower}\n", "")})
    bench(pull, cuda={"hf_T5": "pass,6"})
    world.settle()

    assert verdicts(pull) == [("FAIL", "hf_T5", "cuda")]


def test_a_changed_config_is_noticed_at_once(world):
    repo = world.repo({CONFIG_PATH: CONFIG.replace("[benchmarks]", "[other]")})
    bench(repo.open_pull())
    world.settle()
    repo.commit("main", {CONFIG_PATH: CONFIG})
    pull = repo.open_pull()
    bench(pull)
    world.settle()

    assert pull.check.conclusion == "success"


def test_a_repository_without_a_config_is_left_alone(world):
    pull = world.repo({CONFIG_PATH: None}).open_pull()
    bench(pull, cuda={"hf_T5": "pass,6"})
    pull.say("@bot help")
    world.settle()

    assert (len(pull.comments), pull.check) == (1, None)


def test_a_pull_request_that_nothing_tested_gets_nothing(world):
    pull = world.repo().open_pull()
    pull.start_run("lint").finish()
    world.settle()

    assert (pull.comments, pull.check) == ([], None)


def test_an_untested_baseline_edit_gets_a_neutral_check(world):
    pull = world.repo().open_pull({CUDA: csv({"hf_T5": "pass,4"})})
    world.settle()

    assert (pull.check.conclusion, pull.check.title, pull.comments) == ("neutral", "Not tested", [])


def test_the_check_is_in_progress_until_the_run_ends(world):
    pull = world.repo({ROCM: None}).open_pull()
    run = pull.start_run("benchmarks")
    world.settle()
    assert (pull.check.status, pull.comments) == ("in_progress", [])

    job(run, "cuda")
    world.settle()
    assert pull.check.status == "in_progress"  # The run may create more jobs.
    assert "so far" in report(pull)

    run.finish()
    world.settle()
    assert pull.check.conclusion == "success"
    assert len(pull.repo.checks) == 1


def test_a_failed_build_is_one_line(world):
    pull = world.repo().open_pull()
    run = pull.start_run("benchmarks")
    run.add_job("build").finish("failure")
    run.finish()
    world.settle()

    assert report(pull).count("NO RESULT") == 1
    assert "failed before any benchmark ran" in report(pull)
    assert pull.check.conclusion == "failure"


def test_an_unstable_job_is_reported_and_does_not_block(world):
    pull = world.repo({ROCM: None}).open_pull()
    run = pull.start_run("benchmarks")
    unstable = run.add_job("bench (cuda, vision, 1) unstable")
    unstable.upload("results-cuda-vision-1", {"vision.csv": csv({"hf_T5": "pass,9"})})
    unstable.finish("failure")
    run.finish()
    world.settle()

    assert "1 unstable" in report(pull)
    assert pull.check.conclusion == "neutral"


def test_comment_changes_keeps_clean_pull_requests_quiet_and_never_leaves_a_stale_report(world):
    pull = world.repo({CONFIG_PATH: CONFIG + "comment: changes\n"}).open_pull()
    bench(pull)
    world.settle()
    assert (pull.comments, pull.check.conclusion) == ([], "success")

    for changes, heading in (({"hf_T5": "pass,6"}, "1 failure"), ({}, "all as expected")):
        pull.push()
        bench(pull, cuda=changes)
        world.settle()
        assert heading in report(pull)


def test_its_own_comment_is_found_among_many_and_a_quoted_marker_is_left_alone(world):
    pull = world.repo().open_pull()
    imitation = pull.say(f"{MARKER}\nLook, I am the report", by="contributor")
    for number in range(131):
        pull.say(f"Remark {number}", by="contributor")
    bench(pull, cuda={"hf_T5": "pass,6"})
    world.settle()
    world.bot.store.reports.prune(float("inf"))

    bench(pull)
    world.settle()

    assert len(pull.comments) == 133
    assert "nothing blocks, 1 flake" in pull.comments[132].body
    assert imitation.edits == 0


def test_a_deleted_report_is_posted_again(world):
    pull = world.repo().open_pull()
    bench(pull, cuda={"hf_T5": "pass,6"})
    world.settle()
    del pull.repo.comments_by_id[pull.comments.pop().id]

    bench(pull)
    world.settle()

    assert "nothing blocks, 1 flake" in report(pull)


def test_a_huge_report_is_cut_to_fit_and_counts_the_rest(world):
    many = {f"model_{number:04}": "pass,1" for number in range(1500)}
    pull = world.repo({CUDA: csv(many)}).open_pull()
    bench(pull, cuda=dict.fromkeys(many, "pass,0") | {"model_1499": "fail_accuracy,1"})
    world.settle()

    shown = verdicts(pull)
    assert shown[0] == ("FAIL", "model_1499", "accuracy pass → fail_accuracy")
    assert "`model_1499` in [cuda · vision]" in report(pull).partition("<details>")[0]
    assert f"{1500 - len(shown):,} more rows left out" in report(pull)
    assert pull.check.conclusion == "failure"


def test_an_older_commits_run_that_ends_last_changes_nothing(world):
    pull = world.repo().open_pull()
    slow = pull.start_run("benchmarks")
    world.settle()
    old_check = pull.check
    pull.push()
    bench(pull)
    world.settle()
    current = report(pull)

    job(slow, "cuda", {"hf_T5": "fail_accuracy,5"})
    slow.finish()
    world.settle()

    assert (report(pull), pull.check.conclusion) == (current, "success")
    assert old_check.conclusion == "cancelled"


def test_after_a_push_the_old_results_do_not_pass_for_current(world):
    pull = world.repo().open_pull()
    bench(pull)
    world.settle()
    head = pull.push()
    world.settle()

    assert f"no results yet for `{head[:7]}`" in report(pull).splitlines()[2]
    assert pull.check is None


def test_a_push_while_results_are_being_read_keeps_them_off_the_pull_request(world, hub):
    pull = world.repo().open_pull()
    bench(pull, cuda={"hf_T5": "pass,6"})
    hub.before("GET", r"/artifacts/\d+/zip", pull.push)
    world.settle()

    assert pull.comments == []


def test_a_newer_run_of_the_same_jobs_displaces_the_older(world):
    pull = world.repo().open_pull()
    bench(pull, cuda={"hf_T5": "pass,6"})
    bench(pull)
    world.settle()

    assert pull.check.conclusion == "success"


def test_closing_a_pull_request_ends_its_check(world):
    pull = world.repo().open_pull()
    pull.start_run("benchmarks")
    world.settle()
    pull.close()
    world.settle()

    assert pull.check.conclusion == "cancelled"


@pytest.mark.parametrize("restart", [False, True])
def test_the_same_event_again_downloads_and_writes_nothing(world, restart):
    pull = world.repo().open_pull()
    run = bench(pull, cuda={"hf_T5": "pass,6"})
    world.settle()
    if restart:
        world.restart()

    run.announce("completed")
    requests = world.requests_during(world.settle)

    assert [each for each in writes(requests) if "access_tokens" not in each] == []
    assert {request.host for request in requests} == {"api"}
    assert restart or len(requests) <= 10


def test_unwatched_workflows_cost_no_request(world):
    pull = world.repo().open_pull()
    world.settle()
    run = pull.start_run("lint")
    run.add_job("ruff").finish()
    run.finish()

    assert world.requests_during(world.settle) == []


def test_an_artifact_that_a_later_job_uploads_is_found_when_the_run_ends(world):
    pull = world.repo({ROCM: None}).open_pull()
    run = pull.start_run("benchmarks")
    run.add_job("bench (cuda, vision, 1)").finish()
    world.settle()
    gather = run.add_job("gather")
    gather.upload("results-cuda-vision-1", {"vision.csv": csv()})
    gather.finish()
    run.finish()
    world.settle()

    assert pull.check.conclusion == "success"


def test_baselines_at_the_root_of_the_repository_are_found(world):
    config = CONFIG.replace("expected/{platform}/{suite}.csv", "{platform}_{suite}.csv")
    pull = world.repo({CONFIG_PATH: config, "cuda_vision.csv": csv(), "rocm_vision.csv": csv()}).open_pull()
    bench(pull)
    world.settle()

    assert pull.check.conclusion == "success"


@pytest.mark.parametrize(
    ("baseline", "words"),
    [
        (csv().replace("graph_breaks", "Graph Breaks"), "the compared one is spelt 'graph_breaks'"),
        ("name;accuracy;graph_breaks\nalexnet;pass;0,0\nhf_T5;pass;1.200\n", "'1.200' is ambiguous"),
    ],
)
def test_a_baseline_that_could_be_misread_is_refused(world, baseline, words):
    pull = world.repo({CUDA: baseline}).open_pull()
    bench(pull)
    world.settle()

    assert words in report(pull)
    assert pull.check.conclusion == "failure"
