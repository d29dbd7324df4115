from datetime import timedelta

import pytest

from tests.support.world import (
    CONFIG,
    CONFIG_PATH,
    CUDA,
    FLAKY_PATH,
    ROCM,
    TWO_WORKFLOWS,
    UPDATE,
    bench,
    bot_commits,
    csv,
    job,
    replies,
    report,
    rows,
    run_of,
    verdicts,
)


def test_one_comment_commits_and_turns_the_check_green(world):
    pull = world.repo().open_pull()
    tested = pull.head_sha
    bench(pull, cuda={"vision_maskrcnn": "pass,29"})

    reply = world.ask(pull, UPDATE)

    assert reply.startswith(f"Updated 1 baseline (1 value) in {pull.head_sha}")
    assert (pull.read(CUDA), pull.read(ROCM)) == (csv({"vision_maskrcnn": "pass,29"}), csv())
    assert [list(commit.parents) for commit in bot_commits(pull)] == [[tested]]
    assert pull.comments[1].reactions == ["eyes"]
    assert pull.check.conclusion == "success"
    assert f"results from `{tested[:7]}`" in report(pull)


def test_regressions_lead_the_reply_and_the_commit_message(world):
    pull = world.repo().open_pull()
    bench(pull, cuda={"hf_T5": "pass,4", "dinov2": "pass,2"}, rocm={"resnet50": "pass,8"})

    reply = world.ask(pull, UPDATE)

    assert rows(reply)[0][:2] == ("FAIL", "resnet50")
    assert bot_commits(pull)[0].message.splitlines()[2] == "Regressions:"
    assert pull.read(CUDA).splitlines()[2] == "dinov2,pass,2"
    assert "loosens 1 expectation" in pull.check.title


def test_every_other_byte_stays(world):
    text = "name,accuracy,graph_breaks\r\n\r\n\r\n\r\nzeta,pass,7\r\n"
    text += "# why\r\n\r\n\r\nNA,pass,3\r\n\r\n\r\n007,pass,1"
    pull = world.repo({CUDA: text}).open_pull()
    bench(pull, cuda="name,accuracy,graph_breaks\nzeta,pass,6.0\nNA,pass,3\n007,pass,1\n")

    world.ask(pull, UPDATE)

    assert pull.read(CUDA) == text.replace("zeta,pass,7", "zeta,pass,6")


def test_a_file_too_long_for_graphql_is_written_back_whole(world):
    many = {f"model_{'x' * 200}_{number}": "pass,1" for number in range(2600)}
    pull = world.repo({CUDA: csv(many)}).open_pull()
    bench(pull, cuda=many | {"hf_T5": "pass,4"})

    world.ask(pull, UPDATE)

    assert pull.read(CUDA) == csv(many | {"hf_T5": "pass,4"})


def test_a_missing_shards_rows_stay(world):
    pull = world.repo().open_pull()
    run = pull.start_run("benchmarks")
    job(run, "cuda", {"hf_T5": "pass,4", "resnet50": None, "vision_maskrcnn": None})
    run.add_job("bench (cuda, vision, 2)").finish("failure")
    run.finish()

    reply = world.ask(pull, UPDATE)

    assert pull.read(CUDA) == csv({"hf_T5": "pass,4"})
    assert "1 job left no results" in reply
    assert pull.check.conclusion == "failure"  # The gap outlives the commit.


def test_the_zeros_of_a_crashed_model_are_never_written(world):
    pull = world.repo({CONFIG_PATH: CONFIG + "    measured: unique_graphs\n"}).open_pull()
    actual = "name,accuracy,graph_breaks,unique_graphs\nalexnet,pass,0,1\nhf_T5,pass,5,1\n"
    bench(pull, cuda=actual + "resnet50,fail_to_run,0,0\nvision_maskrcnn,pass,30,9\n")

    reply = world.ask(pull, UPDATE)

    assert pull.read(CUDA) == csv({"resnet50": "fail_to_run,7"})
    assert "measured nothing" in reply


@pytest.mark.parametrize(
    ("command", "cuda", "rocm"),
    [
        ("hf_T5", {"hf_T5": "pass,4"}, {"hf_T5": "pass,4"}),
        ("--platform rocm", {}, {"hf_T5": "pass,4"}),
        ("alexnet", {"alexnet": "pass,1"}, {}),
        ("vision_maskrcnn", {"vision_maskrcnn": "OOM,0"}, {}),
        ("", {"hf_T5": "pass,4", "resnet50": "pass,6"}, {"hf_T5": "pass,4"}),
    ],
)
def test_flaky_models_and_machine_trouble_are_written_only_if_named(world, command, cuda, rocm):
    pull = world.repo({FLAKY_PATH: "all: [alexnet]\n"}).open_pull()
    moved = {"hf_T5": "pass,4", "resnet50": "pass,6", "alexnet": "pass,1", "vision_maskrcnn": "OOM,0"}
    bench(pull, cuda=moved, rocm={"hf_T5": "pass,4"})

    world.ask(pull, f"{UPDATE} {command}")

    assert (pull.read(CUDA), pull.read(ROCM)) == (csv(cuda), csv(rocm))


def test_a_repository_can_ask_that_regressions_be_named(world):
    pull = world.repo({CONFIG_PATH: CONFIG + "update: {regressions: named}\n"}).open_pull()
    bench(pull, cuda={"hf_T5": "pass,6"})

    assert "only if its model is named" in world.ask(pull, UPDATE)
    assert bot_commits(pull) == []
    assert world.ask(pull, f"{UPDATE} hf_T5").startswith("Updated")


def test_only_remove_deletes_a_row_and_only_where_it_is_gone(world):
    pull = world.repo().open_pull()
    bench(pull, cuda={"alexnet": None})

    assert world.ask(pull, UPDATE).startswith("Nothing to update.")
    assert "it still has results" in world.ask(pull, f"{UPDATE} --remove alexnet")
    assert (pull.read(CUDA), pull.read(ROCM)) == (csv({"alexnet": None}), csv())
    assert pull.check.conclusion == "success"


def test_the_first_update_creates_the_baselines(world):
    pull = world.repo({CUDA: None, ROCM: None}).open_pull()
    bench(pull)

    world.ask(pull, "/update-expected")

    assert (pull.read(CUDA), pull.read(ROCM), pull.check.conclusion) == (csv(), csv(), "success")


def test_asking_twice_commits_once(world):
    pull = world.repo().open_pull()
    bench(pull, cuda={"hf_T5": "pass,4"})
    pull.say(UPDATE)
    pull.say(UPDATE)
    world.settle()

    assert [reply.split()[0] for reply in replies(pull)] == ["Updated", "Nothing"]
    assert len(bot_commits(pull)) == 1


def test_two_commands_in_one_comment_each_get_their_commit_and_reply(world):
    pull = world.repo().open_pull()
    bench(pull, cuda={"hf_T5": "pass,4", "alexnet": "pass,1"})
    pull.say(f"@bot flaky alexnet\n{UPDATE}")
    world.settle()

    assert (len(replies(pull)), len(bot_commits(pull))) == (2, 2)
    assert (pull.read(CUDA), pull.check.conclusion) == (csv({"hf_T5": "pass,4"}), "success")


def test_the_commenter_needs_write_access_whoever_wrote_the_pull_request(world):
    pull = world.repo().open_pull(author="maintainer")
    bench(pull, cuda={"hf_T5": "pass,4"})

    assert "needs write access, which `visitor` does not have" in world.ask(pull, UPDATE, by="visitor")
    assert "+hf_T5,pass,4" in world.ask(pull, f"{UPDATE} --dry-run", by="visitor")
    assert bot_commits(pull) == []


@pytest.mark.parametrize("files", [None, {CUDA: csv({"hf_T5": "pass,3"})}])
def test_a_push_just_after_the_command_writes_nothing(world, files):
    pull = world.repo().open_pull()
    bench(pull, cuda={"hf_T5": "pass,4"})
    pull.say(UPDATE)
    pull.push(files)
    bench(pull, cuda={"hf_T5": "fail_accuracy,4"})
    world.settle()

    assert "the branch has moved" in replies(pull)[0]
    assert bot_commits(pull) == []


def test_a_push_that_wins_the_race_for_the_branch_is_kept(world, hub):
    pull = world.repo().open_pull()
    bench(pull, cuda={"hf_T5": "pass,4"})
    hub.before("POST", "/graphql", pull.push, body_contains="createCommitOnBranch")

    assert "the branch has moved" in world.ask(pull, UPDATE)
    assert bot_commits(pull) == []


def test_a_rewind_to_code_that_the_commenter_did_not_see_writes_nothing(world):
    pull = world.repo().open_pull()
    unseen = pull.head_sha
    bench(pull, cuda={"hf_T5": "fail_accuracy,5"})
    pull.push()
    bench(pull, cuda={"hf_T5": "pass,4"})
    world.settle()
    pull.say(UPDATE)
    pull.repo.reset(pull.branch, unseen)
    bench(pull, cuda={"hf_T5": "fail_accuracy,5"})
    world.settle()

    assert replies(pull)[0].startswith("Nothing was changed")
    assert bot_commits(pull) == []


def test_code_that_has_moved_past_the_tested_commit_is_not_updated(world):
    pull = world.repo().open_pull()
    bench(pull, cuda={"hf_T5": "pass,4"})
    pull.push()

    assert f"no watched run had tested the code at `{pull.head_sha[:7]}`" in world.ask(pull, UPDATE)


def half_done(world):
    pull = world.repo().open_pull()
    run = pull.start_run("benchmarks")
    job(run, "cuda", {"hf_T5": "pass,4"})
    return pull, run


def test_it_waits_for_the_run_and_accepts_no_regression_unseen(world):
    pull, run = half_done(world)
    assert world.ask(pull, UPDATE).startswith("Waiting")
    assert bot_commits(pull) == []

    job(run, "rocm", {"hf_T5": "pass,4", "resnet50": "pass,8"})
    run.finish()
    world.settle()

    (reply,) = replies(pull)
    assert "a regression that turned up after the command" in reply
    assert pull.read(CUDA) == pull.read(ROCM) == csv({"hf_T5": "pass,4"})
    assert verdicts(pull) == [("FAIL", "resnet50", "rocm")]


def test_a_push_cancels_the_wait(world):
    pull, _ = half_done(world)
    world.ask(pull, UPDATE)
    pull.push()
    world.settle()

    (reply,) = replies(pull)
    assert "the branch has moved" in reply


def test_closing_the_pull_request_ends_the_wait(world):
    pull, _ = half_done(world)
    world.ask(pull, UPDATE)
    pull.close()
    world.settle()

    assert replies(pull) == ["Nothing was done: this pull request is closed."]


def test_now_does_not_wait_and_the_cancelled_rest_is_not_green(world):
    pull, run = half_done(world)
    run.add_job("bench (rocm, vision, 1)")

    assert "1 job had not finished" in world.ask(pull, f"{UPDATE} --now")
    assert pull.read(CUDA) == csv({"hf_T5": "pass,4"})
    run.finish()
    world.settle()
    assert pull.check.conclusion == "failure"


def test_a_repeat_holds_nothing_up_and_turns_the_check_red_if_it_disagrees(world):
    pull = world.repo().open_pull()
    bench(pull, cuda={"hf_T5": "pass,4"})
    world.ask(pull, UPDATE)
    repeat = pull.start_run("benchmarks")
    repeat.add_job("bench (rocm, vision, 1)")
    world.settle()
    assert pull.check.conclusion == "success"
    assert world.ask(pull, UPDATE).startswith("Nothing to update")

    job(repeat, "cuda")
    world.settle()
    assert (verdicts(pull), pull.check.conclusion) == ([("FAIL", "hf_T5", "cuda")], "failure")


def test_results_do_not_outlive_a_commit_that_also_changes_code(world):
    pull = world.repo().open_pull()
    bench(pull, cuda={"hf_T5": "pass,4"})
    pull.push({CUDA: csv({"hf_T5": "pass,4"}), "src/more.py": "pass\n"})
    world.settle()

    assert (pull.check.conclusion, pull.check.title) == ("neutral", "Not tested")


def test_a_jobs_name_cannot_steer_a_write(world):
    config = CONFIG.replace(r"(?P<platform>\w+)", "(?P<platform>[^,]+)").replace("-{platform}-", "-*-")
    pull = world.repo({CONFIG_PATH: config}).open_pull()
    run = pull.start_run("benchmarks")
    steering = run.add_job("bench (../.github/workflows, vision, 1)")
    steering.upload("results-x-vision-1", {"vision.csv": csv()})
    steering.finish()
    run.finish()

    assert world.ask(pull, UPDATE).startswith("Nothing to update")
    assert (bot_commits(pull), pull.check.conclusion) == ([], "failure")


def unpushed(pull, files, when):
    store = pull.repo.store
    return store.add_commit(
        store.tree_with(pull.head_sha, files), [pull.head_sha], "Mine", "contributor", when
    ).sha


@pytest.mark.parametrize("push", ["a commit from before the comment", "a rewind"])
def test_any_push_cancels_the_wait_whatever_its_date(world, hub, push):
    pull = world.repo().open_pull()
    old = pull.head_sha
    bench(pull, cuda={"hf_T5": "fail_accuracy,5"})
    pull.push()
    run = pull.start_run("benchmarks")
    job(run, "cuda", {"hf_T5": "pass,4"})
    pushed = old if push == "a rewind" else unpushed(pull, {CUDA: csv({"hf_T5": "pass,3"})}, hub.now())
    assert world.ask(pull, UPDATE).startswith("Waiting")
    pull.repo.reset(pull.branch, pushed, "contributor")
    run.finish()
    world.settle()
    assert (replies(pull)[0].startswith("Nothing was changed: the branch has moved"), bot_commits(pull)) == (
        True,
        [],
    )


def test_a_commit_from_a_fast_clock_is_no_push(world, hub):
    pull = world.repo().open_pull()
    pull.repo.reset(pull.branch, unpushed(pull, {"src/x.py": "x"}, hub.now() + timedelta(hours=8)))
    bench(pull, cuda={"hf_T5": "pass,4"})
    assert world.ask(pull, UPDATE).startswith("Updated")


def test_a_run_started_during_the_wait_does_not_hide_the_one_that_the_commenter_saw(world):
    pull = world.repo({CONFIG_PATH: TWO_WORKFLOWS}).open_pull()
    run_of(pull, cuda={"hf_T5": "pass,4"})
    slow = pull.start_run("periodic")
    assert world.ask(pull, UPDATE).startswith("Waiting")
    run_of(pull, cuda={"hf_T5": "pass,4"})
    job(slow, "rocm")
    slow.finish()
    world.settle()
    assert pull.read(CUDA) == csv({"hf_T5": "pass,4"})


def test_a_dry_run_before_any_result_says_so(world):
    pull = world.repo().open_pull()
    pull.start_run("benchmarks").add_job("build")
    assert world.ask(pull, f"{UPDATE} --dry-run") == "Nothing to update. No results are in yet."


def test_an_unreadable_flaky_file_gets_no_flake_recorded(world):
    pull = world.repo({FLAKY_PATH: "rocm: [alexnet]\n"}).open_pull()
    bench(pull, rocm={"alexnet": "fail_accuracy,0"})
    pull.push({FLAKY_PATH: "rocm: [alexnet, {model: resnet50, metric: accuracy}]\n"})
    assert world.ask(pull, UPDATE).startswith(f"Nothing was done:\n\n🚫 `{FLAKY_PATH}`")
    assert bot_commits(pull) == []


def test_a_model_of_an_unreadable_baseline_is_not_called_unknown(world):
    pull = world.repo({CUDA: csv({"dinov2": "pass,x"})}).open_pull()
    bench(pull, {"dinov2": "pass,1"})
    assert "is not a number" in world.ask(pull, f"{UPDATE} dinov2")


def test_a_failed_models_lower_count_is_no_improvement_in_the_commit(world):
    pull = world.repo().open_pull()
    bench(pull, {"resnet50": "fail_accuracy,2"})
    world.ask(pull, UPDATE)
    message = bot_commits(pull)[0].message
    assert ("graph_breaks: 7 -> 2" in message, "Improvements" in message) == (True, False)


def test_a_skipped_run_just_after_the_comment_is_no_push(world):
    pull = world.repo().open_pull()
    bench(pull, cuda={"hf_T5": "pass,4"})
    pull.say(UPDATE)
    pull.start_run("benchmarks").finish("skipped")  # Someone added a label.
    world.settle()
    assert pull.read(CUDA) == csv({"hf_T5": "pass,4"})
