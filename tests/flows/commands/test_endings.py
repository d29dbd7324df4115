"""A command ends with one true answer, whatever happens while it waits or between its tries."""

from datetime import timedelta

import pytest

from bot.core.commands import LONGEST_WAIT_DAYS
from bot.flows.queue.work import WAITING_SECONDS, work
from tests.support.world import CONFIG_PATH, CUDA, ROCM, UPDATE, bench, bot_commits, csv, job, land, replies

GAIN = {"hf_T5": "pass,3"}
COMMIT = {"method": "POST", "path_regex": "/graphql", "body_contains": "createCommitOnBranch"}


@pytest.fixture
def waiting(world):
    pull = world.repo({ROCM: None}).open_pull()
    run = pull.start_run("benchmarks")
    job(run, "cuda", GAIN)
    comment = pull.say(UPDATE)
    world.settle()
    assert replies(pull)[0].startswith("Waiting")
    return pull, run, comment


def try_again_after(world, seconds):
    """As the queue's timer does, when no event ends the wait."""
    world.wait(seconds)
    work(world.bot, "acme/kernels#1")
    world.settle()


@pytest.mark.parametrize("is_told", [True, False], ids=["events arrive", "events are lost"])
@pytest.mark.parametrize("renamed", ["repository", "default branch"])
def test_a_waiting_command_finishes_after_a_rename(world, waiting, renamed, is_told):
    pull, run, _ = waiting
    if renamed == "repository":
        pull.repo.rename("acme/gpu-kernels")
    else:
        pull.repo.rename_default_branch("trunk")
    run.finish()
    if is_told:
        world.settle()
    else:
        world.hub.take_deliveries()
        try_again_after(world, WAITING_SECONDS)

    (reply,) = replies(pull)
    assert (pull.read(CUDA), pull.head_sha in reply) == (csv(GAIN), True)
    assert pull.check.conclusion == "success"


def test_a_waiting_command_says_that_the_config_was_removed(world, waiting):
    pull, run, _ = waiting
    land(pull.repo, {CONFIG_PATH: None})
    world.settle()
    run.finish()
    try_again_after(world, WAITING_SECONDS)

    (reply,) = replies(pull)
    assert ("config was removed" in reply, bot_commits(pull)) == (True, [])


@pytest.mark.parametrize("with_reply", [False, True])
def test_deleting_a_waiting_command_cancels_it(world, waiting, with_reply):
    pull, run, comment = waiting
    if with_reply:
        pull.comments[-1].delete("maintainer")
    comment.delete()
    run.finish()
    world.settle()

    assert [reply[:9] for reply in replies(pull)] == ([] if with_reply else ["Cancelled"])
    assert (bot_commits(pull), world.bot.store.inbox.take("acme/kernels#1")) == ([], [])


def test_a_run_that_never_ends_does_not_keep_a_command_waiting(world, waiting):
    pull, _, _ = waiting
    try_again_after(world, LONGEST_WAIT_DAYS * 86_400 - 2 * WAITING_SECONDS)
    assert replies(pull)[0].startswith("Waiting")

    try_again_after(world, 2 * WAITING_SECONDS)
    (reply,) = replies(pull)
    assert ("have not ended in 3 days" in reply, world.bot.store.inbox.take("acme/kernels#1")) == (True, [])


@pytest.mark.parametrize("command", [UPDATE, "@bot flaky hf_T5"])
def test_a_commit_that_the_author_dropped_before_the_retry_is_not_made_again(world, hub, command):
    pull = world.repo().open_pull()
    bench(pull, cuda=GAIN)
    head = pull.head_sha
    hub.fail(**COMMIT, after=True)
    hub.after(**COMMIT, callback=lambda: pull.repo.reset(pull.branch, head, pull.author))

    assert "force-pushed" in world.ask(pull, command)
    assert pull.head_sha == head

    world.ask(pull, command)
    assert len(bot_commits(pull)) == 1


def test_rerun_of_an_old_run_gives_githubs_reason_and_blames_no_permission(world, hub):
    pull = world.repo().open_pull()
    bench(pull, cuda={"hf_T5": "fail_accuracy,5"})
    hub.advance(timedelta(days=31))
    reply = world.ask(pull, "@bot rerun")

    assert ("created over a month ago" in reply, "permission" in reply) == (True, False)
