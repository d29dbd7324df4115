"""`undo`."""

from tests.support.world import CUDA, FLAKY_PATH, ROCM, UPDATE, bench, bot_commits, csv

UNDO = "@bot undo"
WORSE = {"alexnet": "pass,1", "resnet50": "pass,8"}


def test_each_undo_takes_back_one_more_commit_and_the_check_is_red_again(world):
    pull = world.repo({ROCM: None}).open_pull()
    bench(pull, cuda=WORSE)
    world.ask(pull, "@bot flaky alexnet")
    world.ask(pull, UPDATE)
    update = pull.head_sha
    assert (pull.read(ROCM), pull.check.conclusion) == (csv(), "success")
    assert "needs write access" in world.ask(pull, UNDO, by="stranger")

    world.hub.fail("POST", "/graphql", after=True, body_contains="createCommitOnBranch")
    reply = world.ask(pull, UNDO)

    assert reply.startswith(f"Took back {update} in {pull.head_sha}")
    assert (pull.read(CUDA), pull.read(ROCM), pull.check.conclusion) == (csv(), None, "failure")
    assert "alexnet" in pull.read(FLAKY_PATH)
    world.ask(pull, UNDO)
    assert pull.read(FLAKY_PATH) is None
    assert world.ask(pull, UNDO).startswith("Nothing to undo")
    assert len(bot_commits(pull)) == 4


def test_a_cell_that_someone_has_edited_since_stays(world):
    pull = world.repo().open_pull()
    bench(pull, cuda=WORSE)
    world.ask(pull, UPDATE)
    pull.push({CUDA: csv({**WORSE, "alexnet": "pass,2"})})

    reply = world.ask(pull, UNDO)

    assert pull.read(CUDA) == csv({"alexnet": "pass,2"})
    assert f"- `graph_breaks` of `alexnet` of `{CUDA}`" in reply


def test_the_bots_commits_on_trunk_are_not_this_pull_requests(world):
    repo = world.repo()
    merged = repo.open_pull()
    bench(merged, cuda=WORSE)
    world.ask(merged, UPDATE)
    merged.merge()
    pull = repo.open_pull()

    assert world.ask(pull, UNDO).startswith("Nothing to undo")
    assert pull.read(CUDA) == csv(WORSE)
