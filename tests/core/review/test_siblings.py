"""Which untested baselines are named as needing the same change, and in which order."""

from dataclasses import replace

import pytest

from bot.core.review.review import with_edits
from bot.core.review.siblings import Siblings, without_below
from bot.core.verdicts.findings import Below
from bot.core.verdicts.judge_commit import BaseFiles
from bot.presets import PRESETS
from tests.support.values import (
    CUDA,
    FLAKY,
    ROCM,
    as_bytes,
    assessed,
    config,
    job,
    judged,
    result,
    table,
    two_entries,
)

OLD, NEW = table("m,pass,7"), table("m,pass,8")
COMMON = "expected/timm.csv"
COUNT = {"better": "lower"}


def named(files, *results, settings=None, before=None, base=None):
    settings = settings or config()
    judgement = judged(files, *results, settings=settings)
    review = assessed(judgement, files=as_bytes(files), merged_with=BaseFiles(as_bytes(base or {}), {}))
    siblings = with_edits(review, settings, as_bytes(before or files), PRESETS).siblings
    return [each.baselines for each in siblings]


@pytest.mark.parametrize(
    ("others", "actual", "wanted"),
    [
        pytest.param({ROCM: OLD}, NEW, [(ROCM,)], id="it holds the old value"),
        pytest.param({ROCM: NEW}, NEW, [], id="it has the new one"),
        pytest.param({ROCM: OLD}, table("m,pass,"), [], id="no value to record"),
        pytest.param({ROCM: OLD, FLAKY: "cuda: [m]"}, NEW, [], id="a flake"),
        pytest.param({"expected/cpu/timm.csv": "=======", ROCM: OLD}, NEW, [(ROCM,)], id="one is unreadable"),
    ],
)
def test_a_sibling_holds_the_old_value_of_a_change_that_blocks(others, actual, wanted):
    assert named({CUDA: OLD} | others, actual) == wanted


def test_a_sibling_that_the_base_has_changed_is_not_named():
    assert named({CUDA: OLD, ROCM: OLD}, NEW, base={CUDA: OLD, ROCM: NEW}) == []


def test_a_sibling_that_the_pull_request_has_changed_is_not_named():
    both = {CUDA: OLD, ROCM: OLD}
    assert named({CUDA: OLD, ROCM: NEW}, NEW, before=both, base=both) == []


@pytest.mark.parametrize(("on_rocm", "wanted"), [("m,pass,7", []), ("other,pass,1", [(ROCM,)])])
def test_a_job_that_runs_a_few_models_has_tested_only_those(on_rocm, wanted):
    settings = config(partial=True)
    files = {CUDA: OLD, ROCM: table("m,pass,7", "other,pass,1")}
    assert named(files, NEW, result(table(on_rocm), job("rocm"), settings), settings=settings) == wanted


def test_a_change_on_a_platform_without_a_file_names_the_others_and_not_the_common_file():
    settings = config(fallback="expected/{suite}.csv")
    assert named({COMMON: OLD, ROCM: OLD}, NEW, settings=settings) == [(ROCM,)]


def test_a_baseline_that_ran_is_no_sibling_even_if_its_job_left_no_rows():
    settings = config(fallback="expected/{suite}.csv")
    empty = result(table(), job("rocm"), settings)
    assert named({CUDA: OLD, ROCM: OLD}, NEW, empty, settings=settings) == []
    assert named({CUDA: OLD, COMMON: OLD}, NEW, empty, settings=settings) == []


def rows(*values):
    return table("m,pass,7", *(f"m{index},pass,{value}" for index, value in enumerate(values)))


@pytest.mark.parametrize(
    ("far", "near", "first"),
    [
        pytest.param(rows(1, 1, 1), rows(1, 1, 1), ROCM, id="equal rows: the closer path"),
        pytest.param(rows(1, 1, 1), rows(2, 2, 2), "expected/cpu/hf.csv", id="many more equal rows"),
        pytest.param(rows(1, 1, 1), rows(1, 1, 2), ROCM, id="one more equal row weighs less than the path"),
    ],
)
def test_siblings_are_ranked_by_their_rows_and_paths(far, near, first):
    files = {CUDA: rows(1, 1, 1), "expected/cpu/hf.csv": far, ROCM: near}
    ((likeliest, _),) = named(files, rows(1, 1, 1).replace("m,pass,7", "m,pass,8"))
    assert likeliest == first


@pytest.mark.parametrize(
    ("below", "is_kept"), [((), True), ((CUDA,), True), ((CUDA, ROCM), False)], ids=["none", "one", "both"]
)
def test_a_change_that_is_wholly_from_below_gets_its_hint_there(below, is_kept):
    judgement = judged({CUDA: OLD, ROCM: OLD}, NEW, result(NEW, job("rocm")))
    findings = [
        replace(f, below=Below(1, "")) if f.changed and f.baseline in below else f for f in judgement.findings
    ]
    hint = Siblings(("m",), "graph_breaks", "7", ("expected/xpu/timm.csv",))
    assert without_below([hint], replace(judgement, findings=findings)) == ([hint] if is_kept else [])


def test_a_sibling_is_read_by_the_entry_whose_metrics_it_has():
    settings = two_entries({"job": "x(?P<platform>.)(?P<suite>.)(?P<shard>.)", "metrics": {"y": COUNT}}, {})
    assert named({CUDA: OLD, ROCM: OLD}, NEW, settings=settings) == [(ROCM,)]


def test_an_equal_row_counts_in_full_in_a_file_of_one_row():
    far = "expected/cpu/hf_large.csv"
    assert named({CUDA: OLD, far: OLD, "expected/cuda/x_timm.csv": table("m,fail,7")}, NEW)[0][0] == far
