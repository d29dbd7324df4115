"""The store as the flows fill it, and the chores that run on a timer."""

from contextlib import closing

import pytest
from sqlalchemy import func, select

from bot.flows.queue import chores
from bot.store.schema import metadata
from bot.store.store import Store
from tests.support.server import reserve_port, until
from tests.support.world import CONFIG, CONFIG_PATH, CUDA, World, bench, csv, verdicts

DAY = chores.DAY


@pytest.fixture
def world(hub, database_url):
    world = World(hub, database_url)
    yield world
    world.bot.close()


def filled_tables(store):
    counts = {n: store.database.read(select(func.count()).select_from(t)) for n, t in metadata.tables.items()}
    return {name for name, ((count,),) in counts.items() if count}


def test_results_and_history_outlive_a_restart_and_are_pruned_in_their_time(world):
    repo = world.repo()
    bench(repo, cuda={"resnet50": "pass,8"})
    pull = repo.open_pull()
    bench(pull, cuda={"resnet50": "pass,8", "hf_T5": "pass,3"})
    world.settle()
    world.restart()
    for artifact in repo.artifacts_by_id.values():
        artifact.expire()
    world.ask(pull, "@bot update-expected")
    assert pull.read(CUDA) == csv({"hf_T5": "pass,3"})
    assert verdicts(pull) == [("ON TRUNK", "resnet50", "cuda")]

    store, kept, age = world.bot.store, set(metadata.tables), 0
    for days, gone in [
        (7, set()),
        (9, {"inbox"}),
        (31, {"job_results"}),
        (91, {"reports"}),
        (401, {"trunk_runs", "trunk_actuals"}),
    ]:
        world.wait((days - age) * DAY)
        age, kept = days, kept - gone
        chores.prune(store, history_days=400)
        assert filled_tables(store) == kept


def test_a_sweep_fires_once_among_replicas_and_once_for_all_the_nights_missed(world, database_url):
    world.repo({CONFIG_PATH: CONFIG + "sweep: {cron: '0 0 30 2 *'}\n"}, name="acme/never")
    repo, store = world.repo(), world.bot.store
    for _ in range(3):
        repo.commit("main", {"src/a.py": str(world.hub.next_id())})
        bench(repo, cuda={"hf_T5": "pass,3"})
    world.hub.take_deliveries()  # A quiet repository is found by itself.
    chores.start(store)
    world.settle()
    assert repo.pulls == []

    world.wait(3 * DAY)
    with closing(Store(database_url, store.clock)) as other:
        chores.tick(store)
        # As the other replica saw it, if both looked at the same moment.
        other.repositories.mark_swept(repo.full_name, 0)
        chores.tick(other)
    assert len(store.inbox.take("acme/kernels sweep")) == 1

    world.settle()
    assert [pull.read(CUDA) for pull in repo.pulls] == [csv({"hf_T5": "pass,3"})]
    chores.tick(store)
    assert store.inbox.take("acme/kernels sweep") == []


def test_after_a_clock_jump_is_corrected_the_next_nights_sweep_runs_and_the_config_is_read(world):
    repo, store = world.repo(), world.bot.store
    chores.start(store)
    world.settle()

    def sweeps_after(seconds):
        world.wait(seconds)
        chores.tick(store)
        due = len(store.inbox.take("acme/kernels sweep"))
        world.settle()
        return due

    assert [sweeps_after(30 * DAY), sweeps_after(-30 * DAY)] == [1, 0]
    repo.commit("main", {CONFIG_PATH: CONFIG + "comment: always\n"})
    world.hub.take_deliveries()
    assert sweeps_after(DAY) == 1
    assert store.repositories.get("acme/kernels").config.endswith(b"always\n")
    assert sweeps_after(29 * DAY) == 1  # The night that the clock had jumped to.


def test_each_missed_delivery_is_asked_for_once_even_if_one_is_refused(world):
    hub, pull = world.hub, world.repo().open_pull()
    for _ in range(3):
        pull.say("@bot help")
    stored, refused, missed = [d for d in hub.take_deliveries() if d.event == "issue_comment"]
    world.receive([stored])
    with reserve_port() as nobody:
        for delivery in (stored, refused, missed):
            hub.send(delivery, f"http://127.0.0.1:{nobody.getsockname()[1]}/webhook")
        hub.fail("POST", f"/{refused.id}/attempts", 422, times=None)
        hub.fail("POST", f"/{missed.id}/attempts", 502)
        for _ in range(2):
            chores.after_outage(world.bot.store)
            world.settle()
        redelivered = sum(r.status == 202 for r in hub.requests)
        until(lambda: len(hub.webhooks.attempts) == 3 + redelivered, "the redeliveries to end")

    asked = [(int(r.path.split("/")[-2]), r.status) for r in hub.requests if r.path.endswith("/attempts")]
    assert [each for each in asked if each[0] <= missed.id] == [
        (refused.id, 422),
        (missed.id, 502),
        (missed.id, 202),
    ]
