import itertools
import random
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
import structlog

from bot.entry.action import PATIENCE_SECONDS
from bot.flows.installs import JOB
from bot.flows.queue import chores
from bot.flows.queue.intake import drain
from bot.flows.queue.work import MAX_STARTS, work
from bot.github.login import TokenLogin
from bot.github.transport import Transport
from bot.sandbox import Hub
from bot.sandbox.faults import Rule
from bot.store.repositories import Repositories
from tests.support.world import CUDA, FLAKY_PATH, World, bench, csv, job, replies, report, verdicts

GAIN = {"hf_T5": "pass,3"}
IMPROVED = [("IMPROVED", "hf_T5", "cuda")]
COMMIT = {"method": "POST", "path_regex": "/graphql", "body_contains": "createCommitOnBranch"}
REPLY = {"method": "POST", "path_regex": "/comments$", "body_contains": "baseline-bot:reply"}
REPORT = {"method": "POST", "path_regex": "/comments$", "body_contains": "baseline-bot:report"}


def improved_pull(world, **options):
    pull = world.repo(**options).open_pull()
    bench(pull, cuda=GAIN)
    return pull


def assert_recorded_once(pull):
    assert [c.author for c in pull.repo.log(pull.head_sha)[:2]] == ["baseline-bot[bot]", "contributor"]
    assert pull.read(CUDA) == csv(GAIN)
    (reply,) = replies(pull)
    assert reply.startswith(f"Updated 1 baseline (1 value) in {pull.head_sha}")
    assert "all as expected" in report(pull)
    assert [c.conclusion for c in pull.repo.checks] == ["failure", "success"]


def tell_story(world, settle):
    pull = improved_pull(world)
    settle()
    assert verdicts(pull) == IMPROVED
    pull.say("@bot update-expected")
    settle()
    assert_recorded_once(pull)


# Kills


class Killer:
    """What kill -9 leaves at the Nth point: the database as it is then, and no later request.

    The points are before every request and after every write. One that would leave the same behind as
    the point before it, as between two reads, is not counted.
    """

    def __init__(self, hub, shared_store, nth):
        shared_store.empty()
        self.world, self.has_struck = World(hub, shared_store), False
        self._forget_keys()
        self._file = sqlite3.connect(shared_store.store.database.url.database, check_same_thread=False)
        self._nth, self._writes, self._states, self._remains = nth, 0, set(), None
        hub.faults.before += [Rule(verb, "", None, self._reach, None) for verb in ("GET", "POST", "PATCH")]
        for verb, path, body in (("POST", "^/repos", None), ("PATCH", "", None), COMMIT.values()):
            hub.faults.after.append(Rule(verb, path, body, self._after_write, None))

    def _forget_keys(self):
        """Repositories' keys are all that the shared store keeps in memory, and a new process has none."""
        store = self.world.bot.store
        store.repositories = Repositories(store.database, store.clock)

    def _after_write(self):
        self._writes += 1
        self._reach()

    def _reach(self):
        with self.world.hub.lock:
            if self.has_struck:
                return
            self._states.add((self._writes, self._file.execute("PRAGMA data_version").fetchone()))
            if len(self._states) == self._nth:
                self._remains, self.has_struck = sqlite3.connect(":memory:", check_same_thread=False), True
                self._file.backup(self._remains)
                # A rate limit is the refusal that the doomed bot accepts without trying again.
                for verb in ("GET", "POST", "PATCH"):
                    self.world.hub.fail(verb, "^/(repos|app|graphql)", 429, times=None)

    def settle(self):
        world = self.world
        while deliveries := world.hub.take_deliveries():
            world.receive(deliveries)
            drain(world.bot, 0)
            if remains := self._remains:
                self._remains = None
                remains.backup(self._file)
                remains.close()
                world.hub.clear_faults()
                world.restart()
                self._forget_keys()
                assert drain(world.bot, 0), "work was put off instead of resumed"

    def close(self):
        self._file.close()
        self.world.bot.close()


def test_a_kill_at_any_point_loses_and_repeats_nothing(shared_store):
    for nth in itertools.count(1):
        print("point", nth)
        with Hub() as hub, closing(Killer(hub, shared_store, nth)) as killer:
            tell_story(killer.world, killer.settle)
        if not killer.has_struck:
            break

    assert nth > 20


def test_a_kill_just_after_the_run_ends_does_not_leave_a_command_waiting(world):
    pull = world.repo().open_pull()
    run = pull.start_run("benchmarks")
    job(run, "cuda", GAIN)
    assert world.ask(pull, "@bot update-expected").startswith("Waiting")
    job(run, "rocm")
    run.finish()
    world.receive(world.hub.take_deliveries())
    work(world.bot, f"acme/kernels@{pull.head_sha}")

    def die_after_the_look():
        if structlog.contextvars.get_contextvars()["kind"] == "comment":
            raise SystemExit

    with pytest.raises(SystemExit):
        work(world.bot, "acme/kernels#1", die_after_the_look)
    world.settle(patience=0)

    assert_recorded_once(pull)


def test_work_that_keeps_killing_the_process_is_given_up(world):
    pull = improved_pull(world)
    world.settle()
    pull.say("@bot update-expected")
    world.receive(world.hub.take_deliveries())

    def die():
        raise SystemExit

    for _ in range(MAX_STARTS):
        with pytest.raises(SystemExit):
            work(world.bot, "acme/kernels#1", die)
    world.settle()

    (reply,) = replies(pull)
    assert "could not be finished" in reply
    assert pull.read(CUDA) == csv()


# Deliveries


@pytest.mark.parametrize("seed", range(2))
def test_deliveries_in_any_order_and_twice_over(world, seed):
    def settle():
        while deliveries := world.hub.take_deliveries() * 2:
            random.Random(seed).shuffle(deliveries)
            for delivery in deliveries:
                world.receive([delivery])
                drain(world.bot, 0)

    tell_story(world, settle)


def test_a_command_delivered_again_under_another_id_is_not_carried_out_again(world):
    pull = improved_pull(world)
    world.ask(pull, "@bot update-expected")
    for delivery in world.hub.deliveries:
        delivery.guid += "-again"
    world.receive(world.hub.deliveries)
    requests = world.requests_during(world.settle)

    assert_recorded_once(pull)
    assert [r.path for r in requests if r.method != "GET" and r.path != "/graphql"] == []


def test_late_events_of_an_older_commit_do_not_replace_the_report(world):
    pull = improved_pull(world)
    late = world.hub.take_deliveries()
    pull.push()
    bench(pull, cuda={"resnet50": "pass,9"})
    world.settle()
    world.receive(late)
    world.settle()

    assert verdicts(pull) == [("FAIL", "resnet50", "cuda")]


def test_a_check_whose_last_events_were_lost_is_looked_at_again(world):
    pull = world.repo().open_pull()
    run = pull.start_run("benchmarks")
    job(run, "cuda", GAIN)
    world.settle()
    job(run, "rocm")
    run.finish()
    world.hub.take_deliveries()

    chores.tick(world.bot.store)
    world.settle()
    assert pull.check.status == "in_progress"

    world.wait(chores.STALE_CHECK_SECONDS + 1)
    chores.tick(world.bot.store)
    world.settle()
    assert pull.check.conclusion == "failure"


# Writes whose answer is lost


@pytest.mark.parametrize("status", [502, None], ids=["502", "no answer"])
def test_every_write_takes_effect_and_then_fails(world, status):
    for write in (COMMIT, REPLY, REPORT):
        world.hub.fail(**write, status=status, after=True)
    world.hub.fail("POST", "/check-runs$", status, times=2, after=True)
    world.hub.fail("POST", "/reactions$", status, after=True)
    world.hub.fail("PATCH", "/comments/", status, after=True)

    tell_story(world, world.settle)

    assert [rule.times for rule in world.hub.faults.failures] == [0] * 6


def test_a_write_that_failed_without_effect_is_made_again(world):
    for write in (COMMIT, REPLY, REPORT):
        world.hub.fail(**write)

    tell_story(world, world.settle)

    assert [rule.times for rule in world.hub.faults.failures] == [0] * 3


def test_commands_keep_their_order_when_the_first_is_tried_again(world):
    pull = improved_pull(world)
    world.settle()
    world.hub.fail(**COMMIT, times=2)
    pull.say("@bot flaky hf_T5")
    pull.say("@bot unflaky hf_T5")
    world.settle()

    assert len(replies(pull)) == 2
    assert "hf_T5" in pull.repo.read(FLAKY_PATH, pull.repo.log(pull.head_sha)[1].sha)
    assert "hf_T5" not in (pull.read(FLAKY_PATH) or "")


# Reads


@pytest.mark.parametrize("path", ["/jobs$", "/artifacts$", "/zip$", "^(?!/repos/|/app)"])
def test_a_passing_fault_is_never_taken_for_missing_results(world, path):
    pull = improved_pull(world)
    world.hub.fail("GET", path, 503, times=None)
    world.receive([d for d in world.hub.take_deliveries() if d.event == "pull_request"])
    world.settle(patience=0)
    assert (report(pull), pull.check) == (None, None)

    world.hub.clear_faults()
    world.settle()
    assert verdicts(pull) == IMPROVED
    assert pull.check.title == "1 improvement to record"


def test_a_jobs_list_that_fails_at_100_a_page(world):
    world.hub.fail("GET", r"/jobs\?.*per_page=100", times=None)
    pull = world.repo().open_pull()
    run = pull.start_run("benchmarks")
    for number in range(35):
        run.add_job(f"lint {number}").finish()
    job(run, "cuda", GAIN)
    run.finish()
    world.settle()

    assert verdicts(pull) == IMPROVED


def test_a_token_that_expires_just_before_a_write(world):
    world.hub.before(**COMMIT, callback=world.hub.expire_tokens)

    tell_story(world, world.settle)

    assert [r.path for r in world.hub.requests if r.status == 401] == ["/graphql"]


def test_a_persons_token_does_instead_of_an_app(world):
    pull = improved_pull(world)
    pull.repo.roles["helper"] = "write"
    world.bot.login = TokenLogin(Transport(world.hub.api_url), world.hub.user_token("helper"))
    world.hub.fail(**COMMIT, after=True)
    chores.start(world.bot.store)

    assert world.ask(pull, "@bot update-expected").startswith("Updated 1 baseline")
    assert [comment.author for comment in pull.comments] == ["helper", "maintainer", "helper"]
    assert [c.author for c in pull.repo.log(pull.head_sha)[:2]] == ["helper", "contributor"]
    assert (pull.repo.statuses[0].state, pull.repo.statuses[-1].state) == ("failure", "success")


# Rate limits


@pytest.mark.parametrize("secondary", [False, True], ids=["primary", "secondary"])
def test_a_rate_limit_is_waited_out_while_other_installations_carry_on(world, secondary):
    limited, other = improved_pull(world), improved_pull(world, name="other/kernels", installation=2)
    world.hub.limit(1, 3000, secondary)
    chores.start(world.bot.store)
    requests = world.requests_during(lambda: world.settle(patience=0))

    assert (report(limited), verdicts(other)) == (None, IMPROVED)
    assert len([r for r in requests if r.status in (403, 429)]) == 1
    due = world.bot.store.inbox.due_times()
    assert {key.partition("/")[0] for key in due} == {"acme"}
    assert all(2800 < at - world.bot.store.clock() < 3005 for at in due.values())

    world.hub.clear_faults()
    world.restart()  # The client keeps the limit by the real clock.
    world.settle(patience=3005)
    assert verdicts(limited) == IMPROVED


def test_rate_limits_do_not_use_up_a_commands_attempts(world):
    world.hub.fail(**COMMIT, status=429, times=MAX_STARTS + 1, headers={"Retry-After": "0"})

    tell_story(world, world.settle)

    assert world.hub.faults.failures[0].times == 0


def test_a_comment_in_a_flood_costs_one_page_of_comments_however_long_the_flood(world, hub):
    pull = world.repo().open_pull()
    world.settle()
    for _ in range(250):
        pull.say("@bot help", "stranger")
    world.receive(hub.take_deliveries()[20:21])

    asked = world.requests_during(world.settle)

    assert sum(request.path.endswith("/comments") for request in asked) == 1
    assert not replies(pull)


def test_people_without_write_access_get_five_commands_a_minute(world):
    pull = world.repo().open_pull()
    for _ in range(9):
        pull.say("@bot help", "stranger")
    world.settle()
    assert ["the limit is 5 commands a minute" in reply for reply in replies(pull)] == [False] * 5 + [True]

    for _ in range(7):
        pull.say("@bot help")
    world.settle()
    assert replies(pull)[6:] == replies(pull)[:1] * 7

    world.hub.advance(timedelta(minutes=1))
    assert world.ask(pull, "@bot help", "stranger") == replies(pull)[0]


# Failing for good


def test_a_report_that_lacks_a_permission_names_it(world):
    pull = improved_pull(world)
    del world.hub.permissions["actions"]
    world.settle()

    assert "lacks the permission `actions=read`" in report(pull)
    assert (pull.check.conclusion, pull.check.title) == ("failure", "The report could not be made")

    world.hub.permissions["actions"] = "write"
    world.ask(pull, "@bot refresh")
    assert verdicts(pull) == IMPROVED
    assert "could not be made" not in report(pull)


def test_a_command_that_lacks_a_permission_names_it(world):
    pull = improved_pull(world)
    world.hub.permissions["actions"] = "read"

    assert "the permission `actions=write`" in world.ask(pull, "@bot rerun")


def test_a_report_that_may_not_be_posted_says_so_in_the_check(world):
    pull = improved_pull(world)
    world.hub.permissions |= {"issues": "read", "pull_requests": "read"}
    world.settle()

    assert pull.check.conclusion == "failure"
    assert "lacks the permission" in pull.check.summary


def test_a_command_that_keeps_failing_is_answered_once_and_frees_the_next(world):
    pull = improved_pull(world)
    world.settle()
    world.hub.fail(**COMMIT, times=None)
    pull.say("@bot update-expected")
    pull.say("@bot help")
    world.settle()

    failed, helped = replies(pull)
    assert "GitHub answered 502" in failed
    assert "comment again" in failed
    assert "update-expected" in helped


def test_a_command_outlasts_an_outage_in_which_nobody_can_be_told(world):
    pull = improved_pull(world)
    world.settle()
    world.hub.fail("POST", "/(reactions|comments)$", times=2 * MAX_STARTS)
    pull.say("@bot update-expected")
    world.settle()

    (reply,) = replies(pull)
    assert ("Updated 1 baseline" in reply) == (pull.read(CUDA) == csv(GAIN))
    assert world.bot.store.inbox.due_times() == {}


def test_a_failure_after_the_commit_does_not_deny_the_commit(world):
    pull = improved_pull(world)
    world.settle()
    world.hub.fail(**COMMIT, after=True)
    world.hub.after(**COMMIT, callback=lambda: world.hub.permissions.pop("actions"))

    reply = world.ask(pull, "@bot update-expected")

    assert pull.read(CUDA) == csv(GAIN)
    assert "A commit may have been made all the same" in reply


def test_a_burst_of_events_does_not_use_up_a_failing_looks_attempts(world, hub):
    pull = world.repo().open_pull()
    run = pull.start_run("benchmarks")
    world.settle()
    hub.fail("GET", "/artifacts$", times=None)
    for shard in range(MAX_STARTS):
        job(run, "cuda", GAIN, shard=shard)
        world.settle(patience=0)
    assert pull.check.conclusion is None

    hub.clear_faults()
    world.settle()
    assert verdicts(pull) == IMPROVED


def test_a_trunk_artifact_that_keeps_failing_costs_only_the_blame(world, hub):
    world.bot.install = JOB  # As in a job, which has the least time.
    repo = world.repo()
    run = bench(repo, cuda=GAIN)
    hub.take_deliveries()
    hub.fail("GET", f"/artifacts/{run.artifacts[0].id}/zip", 500, times=None)
    pull = repo.open_pull()
    bench(pull, cuda=GAIN)
    world.settle(PATIENCE_SECONDS)
    assert (verdicts(pull), "trunk is unknown" in report(pull)) == (IMPROVED, True)

    hub.clear_faults()
    world.ask(pull, "@bot refresh")
    assert verdicts(pull) == [("ON TRUNK", "hf_T5", "cuda")]
