"""Without a server: each event is an Actions job with its own token, and jobs run side by side."""

import time
from contextlib import closing

import pytest

from bot.flows.context import Bot
from bot.flows.queue.intake import accept, drain
from bot.github.downloads import Storage
from bot.github.login import TokenLogin
from bot.github.transport import Transport
from bot.github.webhooks import parse_event
from bot.store.inbox import Arrival
from bot.store.store import Store
from tests.support.world import CONFIG, CONFIG_PATH, bench, replies, report, verdicts

WORSE = {"resnet50": "fail_accuracy,7"}


@pytest.fixture
def handle(hub, tmp_path):
    """Does what `baseline-bot handle` does for the newest event of a name. Waits take no real time."""

    def run_job(repo, name):
        payload = [delivery.payload for delivery in hub.deliveries if delivery.event == name][-1]
        waits = []
        store = Store(
            f"sqlite:///{tmp_path}/{hub.next_id()}.sqlite", lambda: time.time() + sum(waits), temporary=True
        )
        login = TokenLogin(Transport(hub.api_url), hub.actions_token(repo))
        with closing(Bot(login, store, Storage(["127.0.0.1"]))) as bot:
            accept(store, [Arrival(name, parse_event(name, payload))])
            assert drain(bot, 90, waits.append)

    return run_job


def states(repo):
    return [(status.state, status.description) for status in repo.statuses]


def test_a_jobs_token_sets_a_status_and_neutral_is_success_with_the_neutral_title(world, handle):
    repo = world.repo()
    pull = repo.open_pull()
    run = pull.start_run("benchmarks")
    handle(repo, "workflow_run")
    run.finish("skipped")
    handle(repo, "workflow_run")
    handle(repo, "workflow_run")

    assert states(repo) == [("pending", "Waiting for the benchmarks"), ("success", "Not tested")]
    assert repo.checks == []


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", r"/artifacts/\d+/zip"),
        ("POST", "/statuses/"),
        ("POST", "/issues/1/comments$"),
    ],
    ids=["while it reads", "as it sets the status", "as it comments"],
)
def test_a_refresh_that_is_overtaken_leaves_the_newer_reading(world, hub, handle, method, path):
    repo = world.repo()
    pull = repo.open_pull()
    bench(pull)
    pull.say("@bot refresh")

    def newer_run():
        bench(pull, cuda=WORSE)
        handle(repo, "workflow_run")

    hub.before(method, path, newer_run)
    handle(repo, "issue_comment")

    assert (pull.check.conclusion, verdicts(pull)) == ("failure", [("FAIL", "resnet50", "cuda")])
    assert len(replies(pull)) == 1
    if method == "GET":
        assert [state for state, _ in states(repo)] == ["failure"]


def test_a_refresh_does_not_put_an_older_heads_report_over_a_newer_one(world, hub, handle):
    repo = world.repo()
    pull = repo.open_pull()
    bench(pull)
    pull.say("@bot refresh")

    def newer_head():
        pull.push()
        bench(pull, cuda=WORSE)
        handle(repo, "workflow_run")

    hub.before("POST", "/issues/1/comments$", newer_head)
    handle(repo, "issue_comment")

    assert pull.head_sha[:7] in report(pull).splitlines()[2]
    assert verdicts(pull) == [("FAIL", "resnet50", "cuda")]


def test_a_run_that_an_earlier_job_reported_counts_while_the_listing_lacks_it(world, handle):
    repo = world.repo()
    pull = repo.open_pull()
    bench(pull)
    repo.runs.remove(bench(pull, cuda=WORSE))
    handle(repo, "workflow_run")
    pull.say("@bot refresh")
    handle(repo, "issue_comment")

    assert [state for state, _ in states(repo)] == ["failure"]


def test_two_jobs_for_one_command_leave_one_reply(world, hub, handle):
    repo = world.repo()
    pull = repo.open_pull()
    pull.say("@bot help")
    hub.before("POST", "/issues/1/comments$", lambda: handle(repo, "issue_comment"))
    handle(repo, "issue_comment")

    assert len(replies(pull)) == 1


def test_a_merge_group_is_judged_when_its_run_ends(world, handle):
    repo = world.repo()
    group = repo.open_pull().enqueue()
    run = group.start_run("benchmarks")
    handle(repo, "merge_group")
    assert group.check.status == "in_progress"

    run.finish("skipped")
    bench(group, cuda=WORSE)
    handle(repo, "workflow_run")
    assert (group.check.conclusion, group.check.title) == ("failure", "1 failure")


@pytest.mark.parametrize(
    ("setting", "ending"),
    [
        ("carry", ("success", "Not tested together")),
        ("judge", ("failure", "No watched workflow ran in the merge queue")),
    ],
)
def test_a_merge_group_without_runs_is_settled_by_one_job(world, handle, setting, ending):
    repo = world.repo({CONFIG_PATH: f"{CONFIG}merge_queue: {setting}\n"})
    pull = repo.open_pull()
    bench(pull)
    handle(repo, "workflow_run")
    group = pull.enqueue()
    handle(repo, "merge_group")

    assert (group.check.conclusion, group.check.title) == ending
