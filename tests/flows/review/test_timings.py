"""Timings on a pull request, where the bot's store holds results from before it read units."""

import pytest

from tests.support.world import CONFIG, CONFIG_PATH, CUDA, ROCM, land, report, run_of, verdicts

COUNTED = CONFIG.partition("      accuracy")[0] + "      time: {better: lower}\n"
MEASURED = COUNTED.replace("lower}", "lower, tolerance: 5%}")


def times(unit):
    return f"name,time,time_unit\ngemm,2,{unit}\n"


@pytest.fixture
def pull(world):
    """A count keeps no unit column, so its results are stored as release 0.1.0 stored a measurement's."""
    repo = world.repo({CONFIG_PATH: COUNTED, CUDA: times("us"), ROCM: None})
    pull = repo.open_pull()
    run_of(pull, cuda=times("ms"))
    world.settle()
    land(repo, {CONFIG_PATH: MEASURED})
    world.settle()
    return pull


def test_a_result_stored_without_its_unit_is_a_gap_until_it_is_read_again(world, pull):
    assert "1 job left no results" in world.ask(pull, "@bot update-expected")

    world.ask(pull, "@bot refresh")
    assert verdicts(pull) == [("FAIL", "gemm", "cuda")]


def test_a_result_that_cannot_be_read_again_is_kept_and_never_passes(world, pull):
    for artifact in pull.repo.artifacts_by_id.values():
        artifact.expire()
    world.ask(pull, "@bot refresh")

    assert pull.check.conclusion == "failure"
    assert "stored without their `time_unit`" in report(pull)
