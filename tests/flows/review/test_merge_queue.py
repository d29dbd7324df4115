"""The check on a merge group's commit."""

import pytest

from tests.support.world import CONFIG, CONFIG_PATH, bench, job, rows

WORSE = {"resnet50": "fail_accuracy,7"}
CARRY = {CONFIG_PATH: CONFIG + "merge_queue: carry\n"}


def test_a_group_is_judged_on_its_own_runs(world):
    repo = world.repo()
    drift = {"hf_T5": "pass,6"}
    bench(repo, cuda=drift)
    first, second = repo.open_pull(), repo.open_pull()
    bench(second)
    ahead = first.enqueue()
    behind = second.enqueue(ahead)
    run = behind.start_run("benchmarks")
    bench(ahead, cuda=drift)
    world.settle(patience=60)
    assert (ahead.check.conclusion, behind.check.status) == ("success", "in_progress")

    job(run, "cuda", drift | WORSE)
    job(run, "rocm")
    run.finish()
    world.settle()

    assert [row[:2] for row in rows(behind.check.summary)] == [("FAIL", "resnet50"), ("ON TRUNK", "hf_T5")]
    assert (behind.check.conclusion, second.check.conclusion) == ("failure", "success")
    assert "@bot" not in behind.check.summary


def test_a_group_whose_last_events_are_lost_still_ends(world, hub):
    group = world.repo().open_pull().enqueue()
    run = group.start_run("benchmarks")
    world.settle(patience=60)
    job(run, "cuda", WORSE)
    run.finish()
    hub.take_deliveries()

    world.settle()

    assert group.check.conclusion == "failure"


def test_a_group_that_starts_no_run_fails_and_says_what_to_change(world):
    group = world.repo().open_pull().enqueue()
    world.settle(patience=60)
    assert group.check.status == "in_progress"

    world.settle()

    assert (group.check.conclusion, "`merge_queue: carry`" in group.check.summary) == ("failure", True)


def test_a_group_that_skips_its_benchmarks_is_neutral(world):
    group = world.repo().open_pull().enqueue()
    group.start_run("benchmarks").finish("skipped")
    world.settle()

    assert (group.check.conclusion, group.check.title) == ("neutral", "Not tested")


def test_a_group_that_leaves_the_queue_keeps_no_check_in_progress(world):
    group = world.repo().open_pull().enqueue()
    group.start_run("benchmarks")
    world.settle(patience=60)
    group.destroy()
    world.settle()

    assert group.check.title == "Not tested: it left the merge queue first"


@pytest.mark.parametrize(
    ("on_the_pull", "conclusion"),
    [
        (bench, "neutral"),
        (lambda pull: pull.start_run("benchmarks").finish("skipped"), "neutral"),
        (lambda pull: bench(pull, cuda=WORSE), "failure"),
        (lambda pull: pull.start_run("benchmarks"), "failure"),
        (lambda pull: None, "failure"),
    ],
    ids=["green", "skipped", "red", "running", "no check"],
)
def test_carry_follows_the_pull_requests_check(world, on_the_pull, conclusion):
    pull = world.repo(CARRY).open_pull()
    on_the_pull(pull)
    world.settle()
    group = pull.enqueue()
    world.settle()

    assert group.check.conclusion == conclusion
    assert (group.check.title == "Not tested together") is (conclusion == "neutral")


def test_carry_never_hides_what_the_group_measured(world):
    pull = world.repo(CARRY).open_pull()
    bench(pull)
    world.settle()
    group = pull.enqueue()
    bench(group, cuda=WORSE)
    world.settle()

    assert group.check.conclusion == "failure"


@pytest.mark.parametrize("setting", ["judge", "carry"])
def test_advisory_never_keeps_a_group_from_merging(world, setting):
    repo = world.repo({CONFIG_PATH: f"{CONFIG}check: advisory\nmerge_queue: {setting}\n"})
    without_runs, red = repo.open_pull().enqueue(), repo.open_pull().enqueue()
    bench(red, cuda=WORSE)
    world.settle()

    for group in (without_runs, red):
        assert (group.check.conclusion, "advisory" in group.check.title) == ("neutral", True)


@pytest.mark.parametrize("install", ["workflow"], indirect=True)
def test_without_a_server_a_group_is_judged(install):
    group = install.repo().open_pull().enqueue()
    bench(group, cuda=WORSE)
    install.settle()

    assert (group.check.conclusion, group.check.title) == ("failure", "1 failure")


def test_only_the_pull_request_that_mends_the_config_gets_through_the_queue(world):
    repo = world.repo({CONFIG_PATH: "version: 1\n"})
    groups = [repo.open_pull().enqueue(), repo.open_pull({CONFIG_PATH: CONFIG}).enqueue()]
    world.settle()

    assert [group.check.conclusion for group in groups] == ["failure", "neutral"]


def test_a_look_that_fails_for_good_does_not_stall_the_queue(world, hub):
    group = world.repo().open_pull().enqueue()
    hub.fail("GET", "/compare/", 400, times=None)
    bench(group)
    world.settle()

    assert (group.check.conclusion, group.check.title) == ("failure", "The report could not be made")


def test_a_fork_that_names_its_branch_like_a_group_is_an_ordinary_pull_request(world):
    repo = world.repo(CARRY)
    pull = repo.open_pull(fork=repo.fork("stranger"), branch=f"gh-readonly-queue/main/pr-1-{repo.tip()}")
    bench(pull, cuda=WORSE)
    world.settle()

    assert [check.external_id for check in repo.checks] == ["1"]
