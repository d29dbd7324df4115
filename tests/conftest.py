import os

import pytest

from bot.sandbox import Hub
from tests.support.schemas import DATA_VARIABLE, RequestValidator
from tests.support.world import World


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


@pytest.fixture
def world(hub, tmp_path):
    world = World(hub, tmp_path / "bot.sqlite")
    yield world
    world.bot.close()
