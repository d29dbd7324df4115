"""The queue in this process, where the test can hold a key and move the clock."""

from contextlib import closing

from dbos import DBOS

from bot.core.events import Address, ConfigChanged
from bot.entry.server.queue import Queue
from bot.store.inbox import Arrival
from bot.store.locks import locks_on
from tests.support.server import until
from tests.support.world import World


def test_a_key_that_someone_holds_waits_and_ended_work_is_pruned(hub, database_url):
    world = World(hub, database_url)
    store, queue = world.bot.store, Queue(world.bot, 400)
    event = ConfigChanged(repo=Address(name="acme/kernels", default_branch="main", installation=1))

    def ended():
        return [w for w in DBOS.list_workflows(status="SUCCESS") if w.queue_partition_key == event.key]

    with closing(world.bot), closing(locks_on(store.database)) as locks:
        try:
            queue.start()
            until(lambda: not store.inbox.due_times(), "the chores of start-up")
            world.repo()
            lock = until(lambda: locks.take(event.key), "the lock")
            store.inbox.add([Arrival("held", event)])
            until(ended, "a worker to find the key held")
            assert event.key in store.inbox.due_times()

            lock.release()
            until(lambda: store.repositories.get("acme/kernels"), "the work")
            before = {workflow.workflow_id for workflow in ended()}
            queue.prune()
            assert before <= {workflow.workflow_id for workflow in ended()}
            world.wait(2 * 3600)
            queue.prune()
            assert not before & {workflow.workflow_id for workflow in ended()}
        finally:
            queue.stop()
