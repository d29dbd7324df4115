import gc
import os
from types import SimpleNamespace

import pytest

from bot.sandbox import Hub
from tests.support.schemas import DATA_VARIABLE, RequestValidator
from tests.support.world import SharedStore, World

# All traffic is on loopback. Saying so also spares every request a search for proxy settings.
os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1,localhost"


def pytest_collection_finish():
    """The imported modules never become garbage, and are slow to search for it."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_report_header():
    if not os.environ.get(DATA_VARIABLE):
        return f"{DATA_VARIABLE} is not set, so requests are not checked against GitHub's schemas"
    return None


@pytest.fixture
def hub():
    """The stand-in. Afterwards every request that it got is held against GitHub's own schemas."""
    with Hub() as hub:
        yield hub
    if folder := os.environ.get(DATA_VARIABLE):
        assert RequestValidator(folder).problems(hub.requests) == []


@pytest.fixture(scope="session")
def shared_store(tmp_path_factory):
    return SharedStore(tmp_path_factory.mktemp("store") / "bot.sqlite")


@pytest.fixture
def world(hub, shared_store, monkeypatch):
    # The pauses between a read's quick tries take no real time either.
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=lambda seconds: None))
    shared_store.empty()
    world = World(hub, shared_store)
    yield world
    world.bot.close()
