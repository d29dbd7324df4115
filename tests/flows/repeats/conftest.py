import pytest

from tests.support.workflow import WorkflowWorld


@pytest.fixture
def jobs_world(world, shared_store):
    """The install without a server, where the end of the bot's re-run starts no job."""
    made = WorkflowWorld(world.hub, shared_store)
    yield made
    made.bot.close()


@pytest.fixture(params=["server", "workflow"])
def either(request):
    """Each install, with the end of a re-run reaching the bot."""
    chosen = request.getfixturevalue("world" if request.param == "server" else "jobs_world")
    chosen.hub.reruns_by_jobs_start_workflows = True
    chosen.while_repeating = None if request.param == "server" else "failure"  # The check's conclusion.
    return chosen
