from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest

from bot.core.events import Address, Commented, Look
from bot.store.inbox import Arrival, State
from bot.store.store import Store

REPO = Address(name="acme/kernels", default_branch="main", installation=2**40)
KEY = "acme/kernels#1"


def look(delivery, number=1, delay=0):
    return Arrival(delivery, Look(repo=REPO, number=number), delay)


@pytest.fixture
def wakes(store):
    wakes = []
    store.inbox.wake = lambda connection, key, delay: wakes.append((key, delay))
    return wakes


def test_an_event_is_stored_once_and_comes_back_whole(store):
    fields = {"number": 1, "on_pull": True, "id": 2**40, "author": "a", "url": "u"}
    said = Commented(repo=REPO, body="@bot \0 ' 🎉", created_at=datetime(2026, 1, 1, tzinfo=UTC), **fields)

    assert store.inbox.add([Arrival("b", said), look("a"), look("a")]) == {"a", "b"}
    items = store.inbox.take(KEY)
    assert [item.event for item in items] == [said, look("a").event]

    store.inbox.close(items)
    assert store.inbox.add([look("a")]) == set()
    assert store.inbox.take(KEY) == []


def test_a_burst_wakes_its_key_once_and_an_arrival_during_work_wakes_it_again(store, wakes):
    for delivery in "abc":
        store.inbox.add([look(delivery)])
    assert wakes == [(KEY, 0)]

    taken = store.inbox.take(KEY)
    store.inbox.add([look("d")])
    store.inbox.close(taken)
    assert wakes == [(KEY, 0)] * 2
    assert [item.delivery for item in store.inbox.take(KEY)] == ["d"]


def test_an_event_whose_wake_up_fails_is_not_stored(store):
    def fail(connection, key, delay):
        raise ConnectionError

    store.inbox.wake = fail
    with pytest.raises(ConnectionError):
        store.inbox.add([look("a")])

    assert not store.inbox.has(["a"])


def test_postponed_work_is_no_backlog_until_it_is_due_and_is_woken_if_overdue(store, clock, wakes):
    store.inbox.add([look("a")])
    store.inbox.postpone(store.inbox.take(KEY), 60, attempts=3)
    store.inbox.wake_overdue(120)
    assert (store.inbox.backlog(), wakes) == ((0, 0), [(KEY, 0), (KEY, 60)])

    clock.now += 200
    store.inbox.wake_overdue(120)
    assert (store.inbox.backlog(), wakes[2:]) == ((1, 140), [(KEY, 0)])
    assert store.inbox.take(KEY)[0].attempts == 3


def test_pruning_spares_whatever_is_still_open(store, clock):
    store.inbox.add([look(state.value, number) for number, state in enumerate(State)])
    for number, state in enumerate(State):
        store.inbox.close(store.inbox.take(f"acme/kernels#{number}"), state)
    store.inbox.prune(clock.now + 1)

    assert [state for state in State if store.inbox.has([state.value])] == [State.PENDING, State.WAITING]


def test_replicas_that_get_the_same_deliveries_accept_each_once(store, database_url):
    arrivals = [look(str(n), n % 3) for n in range(40)]

    def receive(replica):
        return [new for arrival in arrivals for new in replica.inbox.add([arrival])]

    with closing(Store(database_url)) as other, ThreadPoolExecutor(2) as pool:
        first, second = pool.map(receive, [store, other])

    assert sorted(first + second, key=int) == [arrival.delivery for arrival in arrivals]
