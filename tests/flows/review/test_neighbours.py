"""Where trunk's nearest result cannot settle a finding, the results around it do."""

import pytest

from bot.core.review.on_trunk import BaselineEvidence, TrunkEvidence, blame, needs_neighbours
from tests.support import values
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


@pytest.mark.parametrize(
    ("trunk", "here", "blocks"),
    [
        ([118, 121, 120], 122, False),  # The nearest run was a little fast.
        ([118, 118, 119], 122, True),
        ([118, 140, 140], 122, True),  # Those were another level, and no noise.
        ([100, 120, 120], 120, True),  # Trunk has recovered.
        ([None, None, 120], 120, False),
        ([None, 100, 120], 120, True),
        ([None, None], 120, True),
    ],
)
def test_a_measurement_is_compared_with_trunks_present_level(trunk, here, blocks):
    settings = values.config(metrics={"ms": {"better": "lower", "tolerance": "5%"}})

    def result(value):
        return values.result("name,ms\nother,1\n" + (f"m,{value}\n" if value else ""), settings=settings)

    files = values.as_bytes({values.CUDA: "name,ms\nother,1\nm,100\n"})
    judgement = values.judged(files, result(here), settings=settings)
    nearest, *others = (BaselineEvidence("t", files, [result(value)]) for value in trunk)
    others = others if needs_neighbours(judgement.findings, nearest) else []
    evidence = BaselineEvidence("t", files, nearest.results, neighbours=others)
    assert blame(judgement, TrunkEvidence({values.CUDA: evidence}), files, files).blocks is blocks


@pytest.mark.parametrize(
    ("steady", "noisy", "blocks"), [(130, 190, False), (130, 400, True), (160, 130, True)]
)
def test_a_noisy_row_of_a_kernel_that_trunk_slowed_is_judged_from_trunks_level(steady, noisy, blocks):
    metrics = {"ms": {"better": "lower", "tolerance": "auto"}}
    settings = values.config(key=["name", "size"], group=["name"], metrics=metrics)
    others = "".join(f"other,{size},100,5%\n" for size in range(9))

    def text(steady, noisy):
        return f"name,size,ms,ms_tolerance\nk,1,{noisy},40%\nk,2,{steady},5%\nk,3,{steady},5%\n{others}"

    files = values.as_bytes({values.CUDA: text(100, 100)})
    judgement = values.judged(files, values.result(text(steady, noisy), settings=settings), settings=settings)
    evidence = BaselineEvidence("t", files, [values.result(text(130, 120), settings=settings)])
    assert blame(judgement, TrunkEvidence({values.CUDA: evidence}), files, files).blocks is blocks
