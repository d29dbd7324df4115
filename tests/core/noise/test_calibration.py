"""What `calibrate` learns from a series of runs."""

import random

import pytest

from bot.core.flaky.lists import FlakyList
from bot.core.noise.calibration import calibrate
from bot.core.verdicts.baselines import load_baseline
from bot.core.verdicts.judge_baseline import judge
from tests.support.timings import cells_of, learnt, measured, settings
from tests.support.values import CUDA, as_bytes, result


def calibrated(runs, baseline=None, **options):
    results = [result(text, settings=settings(**options)) for text in runs]
    expected = load_baseline([results[0].feed], as_bytes({CUDA: baseline} if baseline else {}))
    return calibrate(expected, {f"run {number}": [each] for number, each in enumerate(results)})


def one_row(values, baseline=None, **options):
    runs = [measured({"a:1": value}) for value in values.split()]
    return calibrated(runs, baseline and learnt({"a:1": baseline}), **options)


def written(calibration):
    return cells_of(calibration.files[CUDA].new)


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        pytest.param("100 100 100 100", "100,", id="four runs give no tolerance"),
        pytest.param("100 100 100 100 100", "100,5%", id="five do, and never under 5%"),
        pytest.param("100 98 102 100 98 102 100", "100,13%", id="four deviations"),
        pytest.param("100 100 160 " + "100 " * 9, "100,5%", id="one slow run does not blind a row"),
        pytest.param("100 100 60 " + "100 " * 9, "100,5%", id="nor does one fast run"),
        pytest.param("100 100 160 100 100", "100,5%", id="even among five"),
        pytest.param("100 120 100 100 " * 3, "100,32%", id="a level that keeps coming back is covered"),
        pytest.param(
            "130 126 134 128 133 127 131 100 101 99 130 131", "129,47%", id="lucky runs set no level"
        ),
        pytest.param("100 300 100 300 100 300 100", "100,300%", id="never over four times"),
        pytest.param("100 100 900 100 100 100 100", "100,5%", id="one wild run is no noise"),
        pytest.param("100 100 100 100 120 120 120", "120,5%", id="nor is a slowdown that lasted"),
        pytest.param("100 100 100 100 50 50 50", "50,5%", id="nor a gain that lasted"),
        pytest.param("100 100 100 100 100 200", "100,5%", id="a new jump is left out"),
        pytest.param("100 100 100 100 100 200 200", "100,5%", id="after two runs too"),
        pytest.param("100 100 100 100 100 100 120 120", "100,5%", id="a small one too"),
        pytest.param("100 0 100 nan 100 100 100", "100,5%", id="what is not a time is passed over"),
        pytest.param("170 " + "100 " * 20, "100,5%", id="only twenty runs count"),
    ],
)
def test_a_rows_value_and_tolerance(values, cells):
    assert written(one_row(values)) == {"a:1": cells}


def test_a_throughput_may_fall_by_the_same_ratio_that_a_time_may_rise():
    assert written(one_row("100 80 100 100 " * 3, better="higher")) == {"a:1": "100,29%"}


@pytest.mark.parametrize(
    ("values", "baseline", "was", "is_too_noisy"),
    [
        ("100 100 100 100 120 120 120", None, 100, False),
        ("120 120 120 120 120", "100,5%", 100, False),
        ("104 104 104 104 104", "100,5%", None, False),
        ("80 80 80 80 80", "100,5%", None, False),
        ("100 140 100 70 100 100 100", None, None, True),
    ],
)
def test_it_tells_what_got_worse_and_what_is_too_noisy(values, baseline, was, is_too_noisy):
    (row,) = one_row(values, baseline).rows
    assert (row.was and round(row.was), row.is_too_noisy) == (was, is_too_noisy)


def test_rows_that_come_and_go_are_learnt_from_the_runs_that_have_them():
    runs = [measured({"old:1": 1, "gone:1": 2})] * 3 + [measured({"old:1": 1, "new:1": 3})] * 2
    assert written(calibrated(runs)) == {"old:1": "1,5%", "new:1": "3,"}


def test_the_rest_of_the_file_stays_and_a_second_pass_changes_nothing():
    baseline = "kernel,size,ms,note\r\n# tuned\r\na,1,90.0,keep me\r\nb,1,7,not run\r\n"
    runs = [measured({"a:1": 100})] * 5
    text = calibrated(runs, baseline).files[CUDA].new
    assert text == "kernel,size,ms,ms_tolerance,note\r\n# tuned\r\na,1,100.0,5%,keep me\r\nb,1,7,,not run\r\n"
    assert not calibrated(runs, text).files


def test_units_are_converted_before_anything_is_learnt():
    runs = [measured({"a:1": cells}, "ms,unit") for cells in ["2,ms", "2000,us"] * 3]
    assert written(calibrated(runs)) == {"a:1": "2000,5%,us"}


def on_devices(*runs):
    return [measured({"a:1": cells}, "ms,gpu") for cells in runs]


def test_the_newest_runs_device_is_adopted_and_the_others_are_passed_over():
    runs = on_devices("50,H200", "100,H100", "50,H200", "50,H200", "100,H100", "50,H200", "50,H200")
    calibration = calibrated(
        runs, measured({"a:1": "10,30%,H100"}, "ms,ms_tolerance,gpu"), entry={"hardware": "gpu"}
    )

    assert written(calibration) == {"a:1": "50,5%,H200"}
    assert calibration.other_devices == {"run 1": {"H100"}, "run 4": {"H100"}}
    assert (calibration.replaced_devices, calibration.rows[0].was) == ({"H100"}, None)


def test_one_devices_tolerance_is_not_kept_for_another():
    baseline = measured({"a:1": "10,30%,H100"}, "ms,ms_tolerance,gpu")
    assert written(calibrated(on_devices("50,H200"), baseline, entry={"hardware": "gpu"})) == {
        "a:1": "50,,H200"
    }


@pytest.mark.parametrize("seed", range(3))
def test_plain_noise_does_not_block_and_a_slowed_kernel_does(seed):
    chance = random.Random(seed)
    spreads = {f"k{kernel}:{size}": 0.01 if size else 0.1 for kernel in range(10) for size in range(5)}

    def run(slow="none"):
        factors = {name: 1.15 if name.startswith(slow) else 1 for name in spreads}
        return measured({name: factors[name] * chance.lognormvariate(0, spreads[name]) for name in spreads})

    text = calibrated([run() for _ in range(12)]).files[CUDA].new

    def failed(actual):
        new = result(actual, settings=settings())
        findings, _ = judge(load_baseline([new.feed], as_bytes({CUDA: text})), [new], FlakyList())
        return {finding.group for finding in findings if finding.blocks}

    assert (failed(run()), failed(run("k3"))) == (set(), {("k3",)})
