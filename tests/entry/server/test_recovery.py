"""Real processes that are killed, stopped and cut off. Each start takes seconds, so the stories are long."""

import signal
import threading
from contextlib import closing

from tests.support.forked import ForkedServer
from tests.support.postgres import Relay, database_or_skip
from tests.support.server import PATIENCE_SECONDS, until
from tests.support.world import CONFIG, CONFIG_PATH, CUDA, ROCM, bench, csv, replies, report

GAIN = {"hf_T5": "pass,3"}
ENV = {"BASELINE_BOT_BATCH_SECONDS": "0"}


def improved_pulls(hub, count):
    repo = hub.create_repo("acme/kernels", {CONFIG_PATH: CONFIG, CUDA: csv(), ROCM: csv()})
    for _ in range(count):
        bench(repo.open_pull(), cuda=GAIN)
    return repo.pulls


def assert_recorded_once(pull):
    assert [c.author for c in pull.repo.log(pull.head_sha)[:2]] == ["baseline-bot[bot]", "contributor"]
    assert pull.read(CUDA) == csv(GAIN)
    assert [reply.partition(".")[0] for reply in replies(pull)] == [
        f"Updated 1 baseline (1 value) in {pull.head_sha}"
    ]
    assert "all as expected" in report(pull)
    assert pull.check.conclusion == "success"


def hold_after_commit(hub, pull):
    """Gives a command, and keeps its worker waiting for the commit's answer until the event is set."""
    reached, released = threading.Event(), threading.Event()
    hub.after("POST", "/graphql", lambda: (reached.set(), released.wait(PATIENCE_SECONDS)), "createCommitOn")
    pull.say("@bot update-expected")
    hub.flush()
    until(reached.is_set, "the commit")
    return released


def test_a_lone_server_is_killed_twice_and_then_stopped(hub, database_url):
    killed, missed, stopped = improved_pulls(hub, 3)
    with ForkedServer(hub, database_url, ENV) as server:
        hub.after("POST", "/issues/1/comments", server.kill)
        hub.flush()
        until(lambda: not server.is_running, "the kill")
        server.start()
        until(lambda: all(map(report, (killed, missed, stopped))), "the reports")

        released = hold_after_commit(hub, killed)
        server.kill()
        released.set()
        missed.say("@bot update-expected")
        assert set(hub.flush()) == {0}
        server.start()
        until(lambda: replies(missed), "the missed command to be asked for again")
        server.settle()

        released = hold_after_commit(hub, stopped)
        server.process.send_signal(signal.SIGTERM)
        until(lambda: "stopping" in [line["event"] for line in server.logs()], "it to stop listening")
        released.set()
        assert server.process.wait(PATIENCE_SECONDS) == 0

        # It found its own work, and did not have to wait until that looked stranded.
        assert "took over" not in server.output
        key_line = hub.private_key.splitlines()[1]
        assert [s for s in (key_line, "eyJ", *hub.credentials.tokens) if s in server.output] == []
    for pull in (killed, missed, stopped):
        assert_recorded_once(pull)


def test_replicas_stand_in_for_one_that_is_cut_off_and_for_one_that_is_dead(hub):
    cut_off, orphaned = improved_pulls(hub, 2)
    with (
        database_or_skip() as url,
        Relay(url) as relay,
        closing(ForkedServer(hub, relay.url, ENV)) as first,
        closing(ForkedServer(hub, url, ENV)) as second,
    ):
        first.start()
        first.settle()
        released = hold_after_commit(hub, cut_off)
        relay.cut()
        assert first.request("GET", "/healthz") == (503, '{"database":"down","workers":"down"}')
        hub.webhook_url = second.webhook_url
        second.start()
        until(lambda: replies(cut_off), "the second replica's reply")
        second.settle()

        also_released = hold_after_commit(hub, orphaned)
        orphaned.repo.open_issue("Help").say("@bot help")
        assert hub.send(hub.take_deliveries()[-1], first.webhook_url) == 503

        # The first one is back, and still believes that it has a reply to write.
        hub.webhook_url = first.webhook_url
        second.kill()
        also_released.set()
        relay.mend()
        first.wait_until_up()
        released.set()
        until(lambda: replies(orphaned) and replies(orphaned.repo.issues[0]), "the takeover")
        first.settle()
        assert "took over stranded work" in first.output
        assert first.stop() == 0

    assert_recorded_once(cut_off)
    assert_recorded_once(orphaned)
    assert len(replies(orphaned.repo.issues[0])) == 1
