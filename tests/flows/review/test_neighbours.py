"""Where trunk's nearest result cannot settle a finding, the results around it do."""

from dataclasses import replace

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
    ("tolerance", "trunk", "here", "blocks"),
    [
        ("5%", [118, 121, 120], 122, False),  # The nearest run was a little fast.
        ("5%", [118, 118, 119], 122, True),
        ("5%", [118, 140, 140], 122, True),  # Those were another level, and no noise.
        ("5%", [100, 120, 120], 120, True),  # Trunk has recovered.
        ("5%", [None, None, 120], 120, False),
        ("5%", [None, 100, 120], 120, True),
        ("5%", [None, None], 120, True),
        ("auto", [104, 108, 108], 108, False),  # The nearest run passed by luck.
        ("auto", [104, 100, 100], 108, True),
        ("auto", [100, 108, 108], 108, True),
        ("auto", [104, 108, 108], 130, True),
    ],
)
def test_a_measurement_is_compared_with_trunks_present_level(tolerance, trunk, here, blocks):
    settings = values.config(metrics={"ms": {"better": "lower", "tolerance": tolerance}})

    def result(value):
        return values.result("name,ms\nother,1\n" + (f"m,{value}\n" if value else ""), settings=settings)

    files = values.as_bytes({values.CUDA: "name,ms\nother,1\nm,100\n"})
    twice = replace(result(here), earlier=result(here).actual)
    judgement = values.judged(files, twice, settings=settings)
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
