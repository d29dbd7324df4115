"""Judging a whole commit: which files are expected, and which shards count."""

import pytest

from bot.core.ci.results import Cause, Gap, Why
from bot.core.verdicts.judge_commit import Checkout, judge_all
from tests.support.values import (
    CUDA,
    FLAKY,
    ROCM,
    as_bytes,
    changes,
    config,
    job,
    judged,
    merge_checkout,
    result,
    results_of,
    run,
    table,
    two_entries,
)

ONE, TWO, THREE = (table(f"m,pass,{count}") for count in (1, 2, 3))


@pytest.mark.parametrize(
    ("files", "actual", "wanted"),
    [
        ({}, ONE, True),
        ({CUDA: table()}, ONE, False),
        ({ROCM: ONE}, ONE, False),
        ({}, Cause(Why.EXPIRED), False),
    ],
)
def test_there_are_no_baselines_if_there_are_results_and_no_judged_file_exists(files, actual, wanted):
    assert judged(files, result(actual), result(actual, job("rocm"))).has_no_baselines is wanted


def test_a_floor_needs_no_baseline():
    settings = config(baseline=None, metrics={"graph_breaks": {"better": "higher", "floor": 1}})
    assert not judged({}, ONE, settings=settings).has_no_baselines


def test_an_unreadable_flaky_list_blocks_and_is_told_apart_from_an_unreadable_baseline():
    assert judged({CUDA: ONE, FLAKY: "all: ["}, ONE).blocks
    judgement = judged({CUDA: table("m,pass,x"), FLAKY: "all: ["}, ONE)
    assert [error.file for error in judgement.unread_lists] == [FLAKY]


def test_a_broken_fallback_is_one_error_however_many_baselines_use_it():
    settings = config(fallback="expected/{suite}.csv")
    results = [result(ONE, job(platform), settings) for platform in ("cuda", "rocm")]
    judgement = judged({"expected/timm.csv": table("m,pass,x")}, *results, settings=settings)
    assert [error.file for error in judgement.errors] == ["expected/timm.csv"]


def test_a_misdirected_job_is_a_gap_that_names_the_path():
    misdirected = job(suite="a/b")
    gaps = judged(ONE, ONE, result(ONE, misdirected)).gaps
    assert gaps == [Gap(misdirected, Cause(Why.MISDIRECTED, "expected/cuda/a/b.csv"))]


def expected_count(checkout, *jobs, settings=None):
    settings = settings or config()
    judgement = judge_all(settings, checkout, [result(ONE, each, settings) for each in jobs])
    return judgement.baselines[CUDA].cell(("m",), "graph_breaks")


@pytest.mark.parametrize(
    ("jobs", "count"),
    [
        pytest.param([job(run=run(1))], "2", id="its own run's base"),
        pytest.param([job(run=run(2)), job(run=run(1))], "3", id="the newest run's base"),
        pytest.param([job(run=run(2), conclusion=None), job(run=run(1))], "2", id="a job that is going"),
        pytest.param([job(run=run(3)), job(run=run(1))], "1", id="the newest run tested no merge"),
        pytest.param([job(run=None)], "1", id="no run"),
    ],
)
def test_a_baseline_is_merged_with_the_base_of_the_newest_run_that_fed_it(jobs, count):
    head, first, second = (as_bytes({CUDA: text}) for text in (ONE, TWO, THREE))
    assert expected_count(merge_checkout(head, head, {1: first, 2: second}), *jobs) == count


def test_the_bases_edit_to_a_fallback_is_expected_too():
    head, base = (as_bytes({"expected/timm.csv": text}) for text in (ONE, TWO))
    settings = config(fallback="expected/{suite}.csv")
    assert expected_count(merge_checkout(head, head, {1: base}), job(), settings=settings) == "2"


def test_a_broken_baseline_on_the_base_does_not_fail_the_pull_request_that_mends_it():
    head, fork, base = (as_bytes({CUDA: text}) for text in (TWO, ONE, table("m,pass,x")))
    assert expected_count(merge_checkout(head, fork, {1: base}), job()) == "2"


@pytest.mark.parametrize(("older", "newer", "blocks"), [("", "m", False), ("m", "", True)])
def test_flaky_lists_are_merged_with_the_newest_base(older, newer, blocks):
    head, first, second = (as_bytes({CUDA: ONE, FLAKY: f"all: [{name}]"}) for name in ("", older, newer))
    assert (
        judge_all(config(), merge_checkout(head, head, {2: second, 1: first}), [result(TWO)]).blocks is blocks
    )


BOTH = table("a,pass,1", "b,pass,1")
B_FAILS, B_CONFLICTS = [("b", "graph_breaks", "FAIL")], [("b", "graph_breaks", "CONFLICT")]
B_FLAKES = [("b", "graph_breaks", "PASS")]
C_IS_NEW = [("c", "accuracy", "NEW"), ("c", "graph_breaks", "NEW")]


@pytest.mark.parametrize(
    ("newer", "older", "entry", "wanted"),
    [
        pytest.param(BOTH, table("b,pass,2"), {}, B_FLAKES, id="the newer run has every row"),
        pytest.param(BOTH, Cause(Why.EXPIRED), {}, [], id="and the older one a gap"),
        pytest.param(table("a,pass,1"), table("b,pass,2"), {}, B_FAILS, id="it lacks one of the baseline's"),
        pytest.param(BOTH, table("c,pass,1"), {}, C_IS_NEW, id="it lacks a new one"),
        pytest.param(BOTH, table("b,pass,2"), {"partial": True}, B_FLAKES, id="partial"),
    ],
)
def test_an_older_runs_shard_counts_and_so_does_its_gap_unless_the_newest_run_measured_every_row(
    newer, older, entry, wanted
):
    settings = config(**entry)
    results = result(newer, job(run=run(2)), settings), result(older, job(shard=2, run=run(1)), settings)
    judgement = judged(BOTH, *results, settings=settings)
    assert (changes(judgement), judgement.gaps) == (wanted, [])


def test_a_newer_run_displaces_no_shard_of_another_set():
    results = result(BOTH, job(run=run(2))), result(table("a,pass,1", "b,pass,2"), job(prefix="cu13 / "))
    assert changes(judged(BOTH, *results)) == B_CONFLICTS


def test_without_a_baseline_an_older_shards_gap_stands():
    results = result(BOTH, job(run=run(2))), result(Cause(Why.EXPIRED), job(shard=2))
    assert [gap.cause.why for gap in judged({}, *results).gaps] == [Why.EXPIRED]


@pytest.mark.parametrize(
    ("base", "count"), [({CUDA: TWO, "expected/timm.csv": THREE}, "2"), ({}, None)], ids=["edited", "deleted"]
)
def test_the_bases_change_to_a_baseline_and_its_fallback_is_expected(base, count):
    head, settings = as_bytes({CUDA: ONE, "expected/timm.csv": ONE}), config(fallback="expected/{suite}.csv")
    assert expected_count(merge_checkout(head, head, {1: as_bytes(base)}), job(), settings=settings) == count


def test_without_a_merge_there_is_no_base():
    assert Checkout(as_bytes({CUDA: ONE})).newest_merge is None


def test_one_entrys_newer_run_displaces_no_shard_of_another_entry():
    metrics = {"accuracy": {"good": ["pass"]}}, {"graph_breaks": {"better": "lower"}}
    settings = two_entries(*({"metrics": each} for each in metrics))
    newer, _ = results_of(settings, job(run=run(2)), {"timm.csv": BOTH})
    _, older = results_of(settings, job(shard=2), {"timm.csv": table("a,pass,1", "b,pass,2")})
    assert changes(judged(BOTH, newer, older, settings=settings)) == B_FAILS
