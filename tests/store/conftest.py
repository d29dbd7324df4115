from contextlib import closing

import pytest

from bot.store.store import Store
from tests.support.postgres import database_or_skip


class Clock:
    now = 1_800_000_000.0

    def __call__(self):
        return self.now


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path}/bot.sqlite"
    else:
        with database_or_skip() as url:
            yield url


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def store(database_url, clock):
    with closing(Store(database_url, clock)) as store:
        yield store
