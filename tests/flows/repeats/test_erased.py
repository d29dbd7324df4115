""" "Re-run all jobs" and `overwrite` delete earlier artifacts. What those showed still counts."""

import re
from hashlib import sha256

import pytest

from tests.support import timings
from tests.support.repeats import finish_repeat, going, play_repeats, repeating
from tests.support.world import (
    CONFIG,
    CONFIG_PATH,
    CUDA,
    ROCM,
    UPDATE,
    csv,
    land,
    report,
    run_of,
    verdicts,
)

WORSE = {"hf_T5": "fail_accuracy,5"}
GAP = "1 job without results"


def pull_with(world, results, *, baseline=None, config=None):
    """A pull request whose first run has been reported. Trunk's run has the baseline's values."""
    repo = world.repo({CONFIG_PATH: config or repeating(), CUDA: baseline or csv(), ROCM: None})
    run_of(repo, cuda=baseline)
    world.hub.take_deliveries()
    pull = repo.open_pull()
    run = run_of(pull, cuda=results)
    world.settle()
    return pull, run


def rerun_all(world, run, **content):
    run.rerun_all()
    world.settle()
    finish_repeat(run, **content)
    world.settle()


def test_a_confirmed_failure_outlives_full_reruns_and_can_still_be_recorded(either):
    pull, run = pull_with(either, WORSE)
    play_repeats(either, run, cuda=WORSE)

    for _ in range(2):
        rerun_all(either, run)
        assert (pull.check.conclusion, verdicts(pull)) == ("failure", [("FAIL", "hf_T5", "cuda")])
    assert "failed 2 of 4" in report(pull)

    either.ask(pull, UPDATE)
    assert pull.repo.read(CUDA, pull.head_sha) == csv(WORSE)


@pytest.mark.parametrize(
    ("repeat", "conclusion", "title"), [(WORSE, "failure", "1 failure"), ({}, "success", "1 flake")]
)
def test_repeats_that_overwrite_confirm_a_failure_and_clear_a_flake(either, repeat, conclusion, title):
    pull, run = pull_with(either, WORSE)
    assert play_repeats(either, run, overwrite=True, cuda=repeat) == ["cuda"]
    assert (pull.check.conclusion, title in pull.check.title) == (conclusion, True)


def test_a_repeat_that_overwrites_clears_noise_though_another_row_is_out_in_it(jobs_world):
    usual = {f"kernel{n}:1": 100 for n in range(20)}
    baseline = timings.learnt(dict.fromkeys(usual, "100,5%"))
    repo = jobs_world.repo({CONFIG_PATH: repeating(config=timings.CONFIG), CUDA: baseline, ROCM: None})
    jobs_world.hub.reruns_by_jobs_start_workflows = True
    pull = repo.open_pull()
    run = run_of(pull, cuda=timings.measured(usual | {"kernel1:1": 108}))

    again = timings.measured(usual | {"kernel2:1": 108})
    assert play_repeats(jobs_world, run, overwrite=True, cuda=again) == ["cuda"]
    assert pull.check.conclusion == "success"


@pytest.mark.parametrize("first", ["lost", "flake, then lost"])
def test_a_lost_runner_is_no_erased_failure(jobs_world, first):
    jobs_world.hub.reruns_by_jobs_start_workflows = True
    pull, run = pull_with(jobs_world, None if first == "lost" else WORSE, config=CONFIG)
    run.rerun_all()
    going(run)[0].finish("failure", "The runner has received a shutdown signal")
    run.finish()
    jobs_world.settle()
    assert pull.check.conclusion == "failure"

    rerun_all(jobs_world, run)
    assert pull.check.conclusion == "success"


def test_a_repeat_that_was_deleted_unread_may_have_confirmed_the_failure(jobs_world):
    """The end of the bot's own repeat starts no job, so nothing reads it."""
    pull, run = pull_with(jobs_world, WORSE)
    play_repeats(jobs_world, run, cuda=WORSE)

    rerun_all(jobs_world, run)
    jobs_world.ask(pull, "@bot refresh")
    assert (pull.check.conclusion, GAP in pull.check.title) == ("failure", True)
    assert "push a change to the code" in report(pull)


def test_a_deleted_repeat_does_not_hold_up_an_intended_change(jobs_world):
    pull, run = pull_with(jobs_world, WORSE)
    play_repeats(jobs_world, run, cuda=WORSE)
    rerun_all(jobs_world, run, cuda=WORSE)

    jobs_world.ask(pull, UPDATE)
    assert pull.check.conclusion == "success"


def test_a_failure_whose_rows_do_not_fit_the_report_becomes_a_gap_until_a_push(jobs_world):
    rows = {sha256(bytes(n)).hexdigest() + sha256(bytes(n + 999)).hexdigest(): "pass,0" for n in range(900)}
    pull, run = pull_with(jobs_world, csv(rows | WORSE), baseline=csv(rows), config=CONFIG)

    rerun_all(jobs_world, run, cuda=rows)
    assert (pull.check.conclusion, pull.check.title) == ("failure", GAP)
    assert "@bot rerun" not in report(pull)

    pull.push({"src/kernel.py": "mended\n"})
    run_of(pull, cuda=rows)
    jobs_world.settle()
    assert pull.check.conclusion == "success"


def test_what_is_kept_outlives_a_report_that_could_not_be_made(jobs_world):
    pull, run = pull_with(jobs_world, WORSE, config=CONFIG)
    rerun_all(jobs_world, run, cuda=WORSE)
    land(pull.repo, {CONFIG_PATH: "version: ["})
    rerun_all(jobs_world, run)
    assert "no results yet" in report(pull)

    land(pull.repo, {CONFIG_PATH: CONFIG})
    jobs_world.ask(pull, "@bot refresh")
    assert "failed 2 of 3" in report(pull)


@pytest.mark.parametrize(("first", "title"), [(WORSE, GAP), ({}, "All as expected")])
def test_deleting_the_report_too_is_no_way_out_of_a_failure(jobs_world, first, title):
    pull, run = pull_with(jobs_world, first, config=CONFIG)
    pull.comments[0].delete()

    for _ in range(2):
        rerun_all(jobs_world, run)
        assert pull.check.title == title


@pytest.mark.parametrize("is_locked", [False, True], ids=["deleted meanwhile", "never posted"])
def test_a_failure_without_a_report_outlives_the_check_being_in_progress(jobs_world, is_locked):
    pull = jobs_world.repo({ROCM: None}).open_pull()
    pull.locked = is_locked
    run = run_of(pull, cuda=WORSE)
    jobs_world.settle()
    run.rerun_all()
    jobs_world.settle()
    for comment in list(pull.comments):
        comment.delete()

    finish_repeat(run)
    jobs_world.settle()
    assert (pull.check.conclusion, pull.check.title) == ("failure", GAP)


def test_only_the_bots_own_report_is_believed(jobs_world):
    pull, run = pull_with(jobs_world, WORSE, config=CONFIG)
    (own,) = pull.comments
    pull.say(own.body, by="ada")
    own.edit(re.sub("<!-- kept results:.*? -->", "", own.body))

    rerun_all(jobs_world, run)
    assert pull.check.title == "All as expected"
