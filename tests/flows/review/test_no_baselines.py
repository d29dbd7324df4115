from tests.support.world import CUDA, ROCM, UPDATE, bench


def test_a_repository_without_baselines_is_not_green_until_they_are_recorded(world):
    repo = world.repo({CUDA: None, ROCM: None})
    bench(repo)
    pull = repo.open_pull()
    bench(pull)
    world.settle()
    title = "Nothing blocks; there are no baselines to compare with yet"
    assert (pull.check.conclusion, pull.check.title) == ("neutral", title)

    world.ask(pull, UPDATE)
    assert pull.check.conclusion == "success"
