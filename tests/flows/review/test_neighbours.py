"""Where trunk's nearest result cannot settle a finding, the results around it do."""

from tests.support.world import bench, land, verdicts

DRIFT, LOST = {"hf_T5": "pass,6"}, {"hf_T5": None}


def test_a_row_that_trunks_nearest_run_lost_is_compared_with_the_run_before_until_trunk_recovers(world):
    repo = world.repo()
    for results in (DRIFT, LOST):
        land(repo)
        bench(repo, cuda=results, rocm=DRIFT)
    pull = repo.open_pull()
    bench(pull, cuda=DRIFT, rocm=DRIFT)
    world.settle()
    assert pull.check.conclusion == "success"

    land(repo)
    bench(repo)
    world.settle()
    assert verdicts(pull) == [("FAIL", "hf_T5", "cuda"), ("ON TRUNK", "hf_T5", "rocm")]
