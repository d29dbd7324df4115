"""A repository is known by its id, whatever becomes of its name."""

import pytest

from bot.flows.queue import chores
from bot.flows.queue.work import WAITING_SECONDS, work
from tests.support.world import CUDA, UPDATE, bench, csv, job, land, replies, verdicts

DRIFT = {"resnet50": "pass,8"}


def transfer(repo):
    repo.installation = 2
    repo.rename("globex/kernels")


CHANGES = {
    "rename": lambda repo: repo.rename("acme/gpu-kernels"),
    "transfer": transfer,
    "default branch": lambda repo: repo.rename_default_branch("trunk"),
}


def drifted(world):
    """Only the store knows trunk's results."""
    repo = world.repo()
    run = bench(repo, cuda=DRIFT)
    world.settle()
    for artifact in run.artifacts:
        artifact.expire()
    return repo


@pytest.mark.parametrize("change", CHANGES)
def test_history_and_events_on_their_way_follow_the_repository(world, change):
    repo = drifted(world)
    world.repo(name="acme/other")  # It keeps the first installation alive.
    pull = repo.open_pull()
    bench(pull, cuda=DRIFT)
    late = world.hub.take_deliveries()
    CHANGES[change](repo)
    world.settle()
    world.restart()
    world.receive(late)
    world.settle()

    assert verdicts(pull) == [("ON TRUNK", "resnet50", "cuda")]
    address = world.bot.store.repositories.address("acme/kernels")
    assert (address.name, address.default_branch) == (repo.full_name, repo.default_branch)


def test_a_rename_in_the_middle_of_work_costs_one_attempt(world, hub):
    pull = world.repo().open_pull()
    bench(pull, cuda=DRIFT)
    hub.before("POST", "/check-runs$", lambda: (pull.repo.rename("acme/gpu-kernels"), hub.take_deliveries()))
    world.settle()

    assert (verdicts(pull), pull.check.conclusion) == ([("FAIL", "resnet50", "cuda")], "failure")


def test_another_default_branch_does_not_inherit_the_old_ones_history(world):
    repo = drifted(world)
    repo.commit("develop", {"src/new.py": "1\n"})
    repo.default_branch = "develop"
    chores.start(world.bot.store)
    world.settle()

    store = world.bot.store
    assert store.repositories.address("acme/kernels").default_branch == "develop"
    assert [len(store.history.newest("acme/kernels", b, "benchmarks", 9)) for b in ("main", "develop")] == [
        1,
        0,
    ]


def test_a_new_repository_with_an_old_name_gets_neither_the_history_nor_the_commands(world, hub):
    old = drifted(world)
    land(old)
    waiting = old.open_pull()
    run = waiting.start_run("benchmarks")
    job(run, "cuda", {"hf_T5": "pass,3"})
    world.ask(waiting, UPDATE)
    old.rename("acme/kernels-archive")
    run.finish()
    hub.take_deliveries()
    pull = world.repo().open_pull()
    bench(pull, cuda=DRIFT)
    world.settle()
    world.wait(WAITING_SECONDS)
    work(world.bot, "acme/kernels#1")

    assert (verdicts(pull), replies(pull), pull.read(CUDA)) == ([("FAIL", "resnet50", "cuda")], [], csv())
    assert waiting.read(CUDA) == csv({"hf_T5": "pass,3"})
