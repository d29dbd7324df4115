"""What projects say about timings: tolerances, directions, filters, units and devices."""

import gzip

import pytest

from bot.core.ci.results import Why
from bot.core.ci.validity import result_digest, settings_digest
from bot.core.config.feeds import feeds_of
from bot.core.errors import BadInput
from bot.core.review.on_trunk import blame
from bot.core.verdicts.trunk import Trunk
from bot.core.verdicts.wide_tolerances import all_wide_tolerances
from bot.report.pull.comment import is_clean, render_report
from bot.report.terminal.terminal import check_lines
from tests.support.evidence import trunk_with
from tests.support.schemas import data_dir
from tests.support.values import (
    CUDA,
    FLAKY,
    as_bytes,
    assessed,
    config,
    job,
    judged,
    planned,
    reasons,
    result,
    table,
    texts,
)

MS = {"better": "lower", "tolerance": "5%"}


def timed(entry=None, **metric):
    return config(**{"metrics": {"ms": MS | metric}} | (entry or {}))


def times(*rows, header="name,ms"):
    return table(*rows, header=header)


def labels(judgement):
    assert not judgement.errors
    return " ".join(finding.label for finding in judgement.findings)


@pytest.mark.parametrize(
    ("metric", "expected", "actual", "label"),
    [
        ({"tolerance": ["2%", 30]}, 20, 21, "PASS"),
        ({"tolerance": ["2%", 30]}, 20, 51, "FAIL"),
        ({"tolerance": ["2%", 30]}, 5000, 5100, "PASS"),
        ({"tolerance": ["2%", 30]}, 5000, 5101, "FAIL"),
        ({"tolerance": {"worse": "2%", "better": "20%"}}, 100, 103, "FAIL"),
        ({"tolerance": {"worse": "2%", "better": "20%"}}, 100, 80, "PASS"),
        ({"tolerance": {"worse": "2%", "better": "20%"}}, 100, 79, "IMPROVED"),
        ({"tolerance": {"worse": ["2%", 9], "better": 1}, "better": "higher"}, 100, 91, "PASS"),
        ({"tolerance": {"worse": ["2%", 9], "better": 1}, "better": "higher"}, 100, 102, "IMPROVED"),
        ({}, "0.000145", "0e-20", "NO RESULT"),
        ({}, 3, -1, "NO RESULT"),
        ({"ratchet": False}, 3, 0, "NO RESULT"),
        ({}, 0, 0, "PASS"),
        ({}, -3, -5, "IMPROVED"),
        ({"tolerance": 1}, 3, 0, "IMPROVED"),
        ({"tolerance": None}, 3, 0, "IMPROVED"),
        ({"better": "higher"}, 3, 0, "FAIL"),
        ({"blocks": False}, 100, 900, "INFO"),
    ],
)
def test_one_value_against_its_tolerance(metric, expected, actual, label):
    judgement = judged(times(f"k,{expected}"), times(f"k,{actual}"), settings=timed(**metric))
    assert (labels(judgement), judgement.blocks) == (label, label not in ("PASS", "INFO"))


@pytest.mark.parametrize(
    ("entry", "metric", "problem"),
    [
        ({}, {"tolerance": []}, "ms.tolerance: should be a percentage"),
        ({}, {"tolerance": ["2%", "wide"]}, "ms.tolerance: should be a percentage"),
        ({}, {"tolerance": {"worse": "2%"}}, "tolerance.better' is missing"),
        ({}, {"tolerance": {"worse": "2%", "beter": 1}}, "nearest valid key is 'better'"),
        ({}, {"tolerance_as": "percent"}, "describes a 'tolerance_column'"),
        ({}, {"overrides": [{"where": {"size": 1}, "better": "higher"}]}, "'size' is not in 'key'"),
        ({}, {"overrides": [{"model": "a"}]}, "'tolerance' or 'better'"),
        ({"where": {"kind": []}}, {}, "where.kind"),
    ],
)
def test_a_mistake_in_these_keys_is_named(entry, metric, problem):
    with pytest.raises(BadInput, match=problem):
        timed(entry, **metric)


@pytest.mark.parametrize(("metric", "reason"), [({}, "ZERO"), ({"blocks": False, "tolerance": 1}, "INFO")])
def test_a_zero_or_a_metric_that_is_only_shown_is_recorded_only_if_named(metric, reason):
    judgement = judged(times("k,2.50"), times("k,0"), settings=timed(**metric))
    assert (texts(planned(judgement)), reasons(planned(judgement))) == ({}, [("k", reason)])
    assert texts(planned(judgement, "k")) == {CUDA: times("k,0.00")}


def test_a_flaky_entry_for_every_model_is_refused_with_advice():
    files = {CUDA: times("k,1"), FLAKY: "all: [{model: '*', metrics: [ms]}]"}
    (error,) = judged(files, times("k,1"), settings=timed()).errors
    assert "`blocks: false`" in error.cause


@pytest.mark.parametrize(
    ("repeats", "label", "actual"),
    [
        ("217000 52", "CONFLICT", None),
        ("100 101 99 100 900", "PASS", "100"),
        ("10 11 100 900 950", "CONFLICT", None),
        ("60 140", "PASS", "100"),
    ],
)
def test_repeats_take_their_median_only_if_most_lie_near_it(repeats, label, actual):
    rows = (f"map,{value}" for value in repeats.split())
    (finding,) = judged(times("map,100"), times(*rows), settings=timed()).findings
    assert (finding.label, finding.actual) == (label, actual)


def test_repeats_around_zero_agree_within_an_absolute_tolerance():
    judgement = judged(times("k,0"), times("k,-0.1", "k,0.1"), settings=timed(tolerance=0.2))
    assert labels(judgement) == "PASS"


def test_a_rows_direction_comes_from_any_key_column_and_its_tolerances_sign_is_ignored():
    overrides = [{"where": {"Kind": ["*throughput"]}, "better": "higher"}, {"model": "z", "tolerance": "1%"}]
    settings = timed({"key": ["name", "kind"]}, tolerance_column="threshold", overrides=overrides)
    rows = ["a,latency,100,0.1", "a,throughput,100,-0.1", "b,throughput,100,-0.1", "z,throughput,100,"]
    actual = ["a,latency,50", "a,throughput,50", "b,throughput,91", "z,throughput,98"]
    baseline = times(*rows, header="name,kind,ms,threshold")
    judgement = judged(baseline, times(*actual, header="name,kind,ms"), settings=settings)
    assert labels(judgement) == "IMPROVED FAIL PASS FAIL"


@pytest.mark.parametrize(
    ("cell", "read_as", "label", "is_reported"),
    [
        ("1.0", "percent", "FAIL", False),
        ("1.0", "fraction", "PASS", True),
        ("-1.0", "fraction", "PASS", True),
        ("100%", "fraction", "PASS", False),
        ("0.01", "fraction", "FAIL", False),
    ],
)
def test_a_tolerance_column_can_be_in_percent_and_a_fraction_of_one_is_reported(
    cell, read_as, label, is_reported
):
    settings = timed(better="higher", tolerance_column="tolerance_percent", tolerance_as=read_as)
    baseline = times(f"k,50,{cell}", header="name,ms,tolerance_percent")
    judgement = judged(baseline, times("k,1"), settings=settings)
    assert (labels(judgement), bool(all_wide_tolerances(judgement))) == (label, is_reported)
    for text in (render_report(assessed(judgement)), "\n".join(check_lines(judgement, ""))):
        assert ("`tolerance_as: percent`" in text) is is_reported
    assert is_clean(assessed(judgement)) is (label == "PASS" and not is_reported)


@pytest.mark.parametrize(
    ("where", "models"),
    [
        ({"kind": "speed"}, "a a_debug sort[8]"),
        ({"kind": "speed", "name": "!*_debug"}, "a sort[8]"),
        ({"name": ["sort[8]", "b"]}, "b sort[8]"),
    ],
)
def test_where_leaves_rows_out_of_both_files(where, models):
    rows = times("a,speed,1", "a_debug,speed,1", "b,memory,1", "sort[8],speed,1", header="name,kind,ms")
    judgement = judged(rows, rows.replace(",1\n", ",2\n"), settings=timed({"where": where}))
    assert [(f.model, f.label) for f in judgement.findings] == [(model, "FAIL") for model in models.split()]


@pytest.mark.parametrize(
    ("where", "why"), [({"name": "x*"}, Why.FILTERED_OUT), ({"knd": "a"}, Why.UNREADABLE)]
)
def test_a_filter_that_keeps_nothing_or_names_no_column_is_a_gap(where, why):
    judgement = judged(times("k,1"), times("k,1"), settings=timed({"where": where}))
    assert ([gap.cause.why for gap in judgement.gaps], judgement.blocks) == ([why], True)


@pytest.mark.parametrize(
    ("expected", "actual", "label", "written"),
    [
        ("2,us", "2,ms", "FAIL", "2000,us"),
        ("900,us", "1.8,ms", "FAIL", "1800,us"),
        ("900,us", "0.91,ms", "PASS", None),
        ("0.900,ms", "450,us", "IMPROVED", "0.450,ms"),
        ("2,us", "2,GB/s", "NO RESULT", None),
        ("2,us", "2,", "NO RESULT", None),
        ("2,", "2,us", "PASS", None),
        ("2,0.5", "2,0.7", "PASS", None),
    ],
)
def test_a_changed_unit_is_converted_or_refused(expected, actual, label, written):
    before, now = (times(f"k,{cells}", header="name,ms,time_unit") for cells in (expected, actual))
    judgement = judged(before, now, settings=timed())
    assert labels(judgement) == label
    wanted = {CUDA: times(f"k,{written}", header="name,ms,time_unit")} if written else {}
    assert texts(planned(judgement, "k")) == wanted


@pytest.mark.parametrize(
    ("ms", "mb", "wanted"),
    [
        ({}, {}, "NO RESULT NO RESULT"),
        ({"unit_column": "Time_Unit"}, {}, "FAIL PASS"),
        ({"unit_column": False}, {"unit_column": False}, "PASS PASS"),
        ({}, {"tolerance": None}, "FAIL PASS"),
    ],
)
def test_with_two_measurements_a_changed_unit_that_no_metric_names_refuses_both(ms, mb, wanted):
    settings = config(metrics={"ms": MS | ms, "mb": MS | mb})
    before, now = (times(f"k,2,7,{unit}", header="name,ms,mb,time_unit") for unit in ("us", "ms"))
    assert labels(judged(before, now, settings=settings)) == wanted
    assert labels(judged(before, before, settings=settings)) == "PASS PASS"


def test_a_unit_column_in_only_one_file_changes_nothing_unless_the_metric_names_it():
    with_unit, without = times("k,2,us", header="name,ms,unit"), times("k,2")
    assert labels(judged(with_unit, without, settings=timed())) == "PASS"
    assert labels(judged(without, with_unit, settings=timed())) == "PASS"
    named = timed(unit_column="unit")
    assert labels(judged(with_unit, without, settings=named)) == "NO RESULT"
    assert "`unit_column` names" in judged(without, with_unit, settings=named).errors[0].cause


def test_new_rows_and_files_get_their_unit_and_device():
    settings, header = timed({"hardware": "gpu"}), "name,ms,unit,gpu"
    first = times("a,2,us,H100", header=header)
    assert texts(planned(judged({}, first, settings=settings))) == {CUDA: first}
    second = first + "b,3,ms,H100\n"
    assert texts(planned(judged(first, second, settings=settings))) == {CUDA: second}


@pytest.mark.parametrize(
    ("actual", "detail"),
    [
        (["a,9,H200", "b,9,H200"], "H200, where the baseline has H100"),
        (["a,1,H100", "new,9,H200"], "H200, where the baseline has H100"),
        (["a,1,", "b,1,"], "no device, where the baseline has H100"),
    ],
)
def test_another_device_is_one_gap_and_nothing_is_recorded(actual, detail):
    baseline, settings = times("a,1,H100", "b,1,H100", header="name,ms,gpu"), timed({"hardware": "GPU"})
    judgement = judged(baseline, times(*actual, header="name,ms,gpu"), settings=settings)
    assert ([gap.cause.detail for gap in judgement.gaps], judgement.findings) == ([detail], [])
    assert (judgement.blocks, texts(planned(judgement))) == (True, {})


def test_a_baseline_without_the_hardware_column_is_an_error():
    (error,) = judged(times("a,1"), times("a,1"), settings=timed({"hardware": "gpu"})).errors
    assert "`hardware` names" in error.cause


def test_ligers_run_on_another_h100_is_one_gap_that_names_both():
    names = ["2026-01-30_7656bcb.csv.gz", "2025-12-05_3d075fd.csv.gz"]
    runs = [gzip.decompress((data_dir() / "timings/liger" / name).read_bytes()) for name in names]
    key = ["kernel_name", "kernel_provider", "kernel_operation_mode", "metric_name", "x_name", "x_value"]
    settings = config(
        key=[*key, "extra_benchmark_config_str"], hardware="gpu_name", metrics={"y_value_50": MS}
    )
    judgement = judged(*runs, settings=settings)
    assert (len(judgement.gaps), judgement.findings) == (1, [])
    assert "NVIDIA H100 NVL, where the baseline has NVIDIA H100 80GB HBM3" in render_report(
        assessed(judgement)
    )


def against_trunk(settings, baseline, trunk, actual):
    files = as_bytes({CUDA: baseline})
    evidence = trunk_with(files, [result(trunk, settings=settings)])
    return blame(judged(files, actual, settings=settings), evidence, files, files)


@pytest.mark.parametrize(
    ("trunk", "actual", "label"),
    [
        (104.9, 105.1, "ON TRUNK"),
        (105.1, 110, "FAIL"),
        (101, 105.5, "FAIL"),
        (120, 122, "ON TRUNK"),
        (120, 116, "ON TRUNK"),
        (95.1, 94.9, "ON TRUNK"),
        (94.9, 91, "IMPROVED"),
        (94.9, 105.1, "FAIL"),
    ],
)
def test_a_value_close_to_trunks_is_excused_on_either_side_of_the_edge(trunk, actual, label):
    assert labels(against_trunk(timed(), times("k,100"), times(f"k,{trunk}"), times(f"k,{actual}"))) == label


def test_trunks_run_on_another_device_is_no_evidence():
    files = (times(f"k,{cells}", header="name,ms,gpu") for cells in ("1,H100", "2,H200", "2,H100"))
    (finding,) = against_trunk(timed({"hardware": "gpu"}), *files).findings
    assert (finding.label, finding.trunk) == ("FAIL", Trunk.UNKNOWN)


def test_results_that_the_first_release_stored_for_a_measurement_keep_their_digests():
    settings = timed(overrides=[{"model": "a", "tolerance": 2}])
    (feed,) = feeds_of(settings, job().name)
    assert (result_digest(feed, ()), settings_digest(settings)) == ("2a20bed23f", "81d5513c10")
