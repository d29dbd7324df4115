"""An excuse covers the jobs that it was seen in, and no others."""

import pytest

from bot.core.review.on_trunk import blame
from tests.support.evidence import trunk_with
from tests.support.values import CUDA, FLAKY, as_bytes, config, job, judged, result, table

WHOLE, LOST = table("a,pass,0", "m,pass,7"), table("a,pass,0")


@pytest.mark.parametrize(
    ("listed", "blocks"),
    [("rocm: [m]", True), ("cuda: [m]", True), ("cuda: [m]\nrocm: [m]", False), ("all: [m]", False)],
)
def test_a_regression_on_two_platforms_is_flaky_only_if_both_list_it(listed, blocks):
    settings = config(baseline="expected/{suite}.csv")
    results = [result(table("m,pass,8"), job(platform), settings) for platform in ("rocm", "cuda")]
    judgement = judged({"expected/timm.csv": table("m,pass,7"), FLAKY: listed}, *results, settings=settings)
    assert judgement.blocks is blocks


@pytest.mark.parametrize(
    ("here", "on_trunk", "blocks"),
    [
        ((LOST, LOST), (LOST, WHOLE), True),
        ((LOST, WHOLE), (LOST, WHOLE), False),
        ((LOST, LOST), (LOST, LOST), False),
    ],
)
def test_a_row_that_one_of_trunks_job_sets_lost_does_not_excuse_losing_it_in_all(here, on_trunk, blocks):
    def results(texts):
        return [result(text, job(prefix=prefix)) for text, prefix in zip(texts, ("a ", "b "), strict=True)]

    files = as_bytes({CUDA: WHOLE})
    trunk = trunk_with(files, results(on_trunk))
    assert blame(judged(files, *results(here)), trunk, files, files).blocks is blocks
