"""A failed job with part of its results: stopped by CI's own checker, or cut short."""

import json
from dataclasses import replace

import pytest

from bot.core.ci.results import Actual, Cause, Why
from bot.core.verdicts.judge_commit import Checkout
from bot.core.verdicts.stopped_jobs import (
    checker_stops,
    jobs_with_caught_errors,
    mark_not_reached,
    may_be_cut_short,
)
from tests.support.values import (
    CUDA,
    FLAKY,
    ROCM,
    as_bytes,
    config,
    config_text,
    job,
    parsed,
    result,
    results_of,
    table,
)

SAME, WORSE, SHORT = table("a,pass,1", "b,pass,1"), table("a,pass,2", "b,pass,1"), table("a,pass,1")
FAILED = job(conclusion="failure")

# One job writes these files in turn, and checks each before it starts on the next.
STEPS = ("first", "second", "third", "fourth")
ENTRIES = [
    json.loads(config_text(actual=f"{step}.csv", baseline=f"expected/{step}.csv"))["benchmarks"][0]
    for step in STEPS
]
IN_STEPS = parsed(config_text({"benchmarks": ENTRIES}))
BASELINES = {f"expected/{step}.csv": SAME for step in STEPS}


def left(*files, of_job=FAILED):
    """The results of a job that wrote these files, and none for the later steps."""
    written = {f"{step}.csv": text for step, text in zip(STEPS, files, strict=False) if text is not None}
    return results_of(IN_STEPS, of_job, written)


def stops(results, flaky=""):
    return checker_stops(IN_STEPS, Checkout(as_bytes(BASELINES | {FLAKY: flaky})), results)


def stopped_at(results, flaky=""):
    return {each: [f.baseline for f in findings] for each, findings in stops(results, flaky).items()}


@pytest.mark.parametrize(
    ("files", "steps"),
    [
        pytest.param([WORSE], ["first"], id="a change in the first file"),
        pytest.param([SAME, SAME, WORSE], ["third"], id="a change just before the last file"),
        pytest.param([WORSE, WORSE], ["first", "second"], id="changes in two files"),
        pytest.param([None, None, WORSE], ["third"], id="files missing on both sides of the change"),
        pytest.param([SAME], [], id="no change"),
        pytest.param([SHORT], [], id="a lost row, which the checker does not see"),
        pytest.param([WORSE, SAME, SAME, SAME], [], id="no file is missing"),
        pytest.param([SAME, None, WORSE, SAME], [], id="the change comes after the missing file"),
        pytest.param([WORSE, "", "", ""], [], id="the later files are empty"),
    ],
)
def test_the_checker_stopped_a_failed_job_at_a_blocking_change_before_a_missing_file(files, steps):
    assert stopped_at(left(*files)) == ({FAILED: [f"expected/{step}.csv" for step in steps]} if steps else {})


@pytest.mark.parametrize("conclusion", ["success", "cancelled", "timed_out", None])
def test_the_checker_stopped_no_job_that_did_not_fail(conclusion):
    assert stopped_at(left(WORSE, of_job=job(conclusion=conclusion))) == {}


def test_an_excused_change_stops_nothing():
    assert stopped_at(left(WORSE), flaky="all: [a]") == {}


def test_a_job_that_was_cut_short_was_not_stopped_by_the_checker():
    first, *others = left(WORSE)
    cut = replace(first, actual=Actual(first.actual.rows, Cause(Why.CUT_SHORT)))
    assert stopped_at([cut, *others]) == {}


def test_each_job_is_stopped_by_its_own_rows_only():
    other = job(shard=2, conclusion="failure")
    assert stopped_at([*left(SAME, of_job=other), *left(WORSE)]) == {FAILED: ["expected/first.csv"]}


NO_FILE = Cause(Why.NO_FILE, "timm.csv")
AFTER_FIRST, AFTER_SECOND = (Cause(Why.NOT_REACHED, f"expected/{step}.csv") for step in STEPS[:2])


@pytest.mark.parametrize(
    ("files", "causes"),
    [
        ([WORSE], [None, AFTER_FIRST, AFTER_FIRST, AFTER_FIRST]),
        ([SAME, WORSE], [None, None, AFTER_SECOND, AFTER_SECOND]),
        ([WORSE, WORSE], [None, None, AFTER_FIRST, AFTER_FIRST]),
        ([None, WORSE], [NO_FILE, None, AFTER_SECOND, AFTER_SECOND]),
        ([WORSE, "", SAME], [None, Cause(Why.EMPTY, "second.csv"), None, AFTER_FIRST]),
        ([SAME], [None, NO_FILE, NO_FILE, NO_FILE]),
    ],
)
def test_missing_files_after_the_first_stop_are_not_reached(files, causes):
    results = left(*files)
    wanted = [replace(r, actual=Actual(r.actual.rows, c)) for r, c in zip(results, causes, strict=True)]
    assert mark_not_reached(results, stops(results)) == wanted


def test_one_jobs_stop_does_not_explain_another_jobs_missing_files():
    others = left(SAME, of_job=job(shard=2, conclusion="failure"))
    results = [*left(WORSE), *others]
    assert mark_not_reached(results, stops(results))[len(STEPS) :] == others


FLOOR = {"baseline": None, "metrics": {"graph_breaks": {"better": "higher", "floor": 1}}}


@pytest.mark.parametrize(
    ("actual", "conclusion", "entry", "flaky", "is_suspect"),
    [
        pytest.param(SHORT, "failure", {}, "", True, id="a row is missing"),
        pytest.param(SHORT, "success", {}, "", False, id="the job did not fail"),
        pytest.param(WORSE, "failure", {}, "", False, id="every row is there"),
        pytest.param(table("a,pass,", "b,pass,1"), "failure", {}, "", False, id="only a cell is blank"),
        pytest.param(SHORT, "failure", {}, "all: [{model: b, may_be_absent: true}]", False, id="flaky"),
        pytest.param(SAME, "failure", {"partial": True}, "", True, id="partial, so no way to tell"),
        pytest.param(SAME, "failure", FLOOR, "", True, id="no baseline, so no way to tell"),
        pytest.param(NO_FILE, "failure", {"partial": True}, "", False, id="no rows is a gap already"),
    ],
)
def test_a_failed_job_may_be_cut_short_unless_it_has_every_row(actual, conclusion, entry, flaky, is_suspect):
    settings = config(**entry)
    results = [result(actual, job(conclusion=conclusion), settings)]
    checkout = Checkout(as_bytes({CUDA: SAME, FLAKY: flaky}))
    assert may_be_cut_short(settings, checkout, results) == (results if is_suspect else [])


@pytest.mark.parametrize(
    ("other", "is_suspect"),
    [
        pytest.param(job(shard=2), False, id="another shard has the row"),
        pytest.param(job(prefix="cu13 / "), True, id="another set has it"),
        pytest.param(job("rocm"), True, id="another baseline has it"),
    ],
)
def test_a_row_is_missing_only_if_no_shard_of_the_set_has_it(other, is_suspect):
    failed, checkout = result(SHORT, FAILED), Checkout(as_bytes({CUDA: SAME, ROCM: SAME}))
    results = [failed, result(table("b,pass,1"), other)]
    assert may_be_cut_short(config(), checkout, results) == ([failed] if is_suspect else [])


def test_a_row_that_another_set_lost_does_not_put_a_complete_job_in_doubt():
    results = [result(SAME, FAILED), result(SHORT, job(prefix="cu13 / "))]
    assert may_be_cut_short(config(), Checkout(as_bytes({CUDA: SAME})), results) == []


@pytest.mark.parametrize(
    ("actual", "is_caught"),
    [
        (table("a,pass,1", "b,OOM,0"), True),
        (table("a,eager_OOM,0"), True),
        (table("a,oom,0"), True),
        (table("a,timeout,0"), True),
        (table("a,fail_accuracy,1"), False),
        (table("a,pass,OOM"), False),
        (table("OOM,1", header="name,graph_breaks"), False),
    ],
)
def test_a_machine_status_in_a_row_shows_that_the_job_caught_the_error(actual, is_caught):
    results = [result(SAME, job(shard=2)), result(actual)]
    assert jobs_with_caught_errors(config(), results) == ({job()} if is_caught else set())
