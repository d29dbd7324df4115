import pytest

from tests.support.workflow import WorkflowWorld


@pytest.fixture(params=["server", "workflow"])
def install(request, world, hub, shared_store):
    """A world in each install."""
    if request.param == "server":
        yield world
        return
    jobs = WorkflowWorld(hub, shared_store)
    yield jobs
    jobs.bot.close()
