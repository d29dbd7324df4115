import pytest

from tests.support.workflow import FIRST_RELEASE, WORKFLOW, WorkflowWorld


@pytest.fixture(params=["server", "workflow"])
def install(request, world, hub, shared_store):
    """A world in each install. A test can also ask for "first release", the workflow that 0.1.0 shipped."""
    if request.param == "server":
        yield world
        return
    jobs = WorkflowWorld(hub, shared_store, WORKFLOW if request.param == "workflow" else FIRST_RELEASE)
    yield jobs
    jobs.bot.close()
