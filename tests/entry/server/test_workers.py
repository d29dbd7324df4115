"""No installation holds all the workers, and no key is forgotten while it waits for one."""

import random

from bot.entry.server.workers import WORKERS, Workers


def test_busy_installations_leave_workers_for_others():
    workers = Workers()
    taken = [
        sum(workers.take(installation, f"{installation}#{n}") for n in range(50))
        for installation in (1, 2, 3)
    ]

    assert taken == [8, 3, 1]


def test_every_key_is_worked_on_once_even_if_another_replica_takes_some():
    rng, workers = random.Random(0), Workers()
    keys = [f"{rng.choice('1112')}#{n}" for n in range(300)]
    queued, running, done = list(keys), [], []
    while queued or running:
        if queued and rng.random() < 0.2:
            done.append(queued.pop(0))
        elif queued and len(running) < WORKERS and rng.random() < 0.8:
            key = queued.pop(0)
            running += [key] * workers.take(int(key[0]), key)
        elif running:
            done.append(running.pop(rng.randrange(len(running))))
            queued += workers.release(int(done[-1][0]))

    assert sorted(done) == sorted(keys)
