"""Under `tolerance: auto`: what noise may explain, and where that ends."""

from collections import Counter

import pytest

from bot.core.review.on_trunk import blame
from bot.core.verdicts.noise import Doubt
from tests.support.evidence import repeated, trunk_with
from tests.support.timings import cells_of, learnt, measured, settings
from tests.support.values import CUDA, as_bytes, job, judged, planned, reasons, result, texts

# Four kernels that hold within 5%, and four short ones that follow the host.
LONG = {f"long{kernel}:{size}": 100 for kernel in range(4) for size in range(4)}
SHORT = {f"short{kernel}:{size}": 1 for kernel in range(4) for size in range(4)}
USUAL = LONG | SHORT
BASELINE = learnt(dict.fromkeys(LONG, "100,5%") | dict.fromkeys(SHORT, "1,20%"))


def slowed(factors):
    """The usual run, with each row multiplied by the factor of the last prefix that fits its name."""
    rows = dict(USUAL)
    for prefix, factor in factors.items():
        rows |= {name: round(value * factor, 6) for name, value in USUAL.items() if name.startswith(prefix)}
    return measured(rows)


def labels(judgement):
    assert not judgement.errors
    return Counter(finding.label for finding in judgement.findings if finding.changed)


def against_trunk(baseline, trunk, ours, of_project):
    files = as_bytes({CUDA: baseline})
    evidence = trunk_with(files, [result(trunk, settings=of_project)])
    return blame(judged(baseline, ours, settings=of_project), evidence, files, files)


def outcome(factors, **options):
    return labels(judged(BASELINE, slowed(factors), settings=settings(**options)))


@pytest.mark.parametrize(
    ("factors", "wanted"),
    [
        pytest.param({"long": 1.05, "short": 1.2}, {}, id="every row on its edge"),
        pytest.param({"long0:0": 1.06}, {"UNSURE": 1}, id="one row just out"),
        pytest.param({"long0:0": 1.31}, {"UNSURE": 1}, id="one row a quarter beyond its tolerance"),
        pytest.param({"long0:0": 1.32}, {"FAIL": 1}, id="one row far out"),
        pytest.param({"short0:0": 1.49}, {"UNSURE": 1}, id="a noisy row has more room"),
        pytest.param({"short0:0": 1.51}, {"FAIL": 1}, id="but not any room"),
        pytest.param({"long0:0": 1.1, "long1:0": 1.1}, {"UNSURE": 2}, id="two rows of two kernels"),
        pytest.param({"long0:0": 1.1, "long0:1": 1.1}, {"FAIL": 2}, id="two rows of one kernel"),
        pytest.param({"short": 3}, {"UNSURE": 16}, id="a slow host"),
        pytest.param(
            {f"short{kernel}:{size}": 1.3 for kernel in range(3) for size in range(2)},
            {"UNSURE": 6},
            id="a host that is a little slow",
        ),
        pytest.param({"short0": 1.3, "short1": 1.3}, {"FAIL": 8}, id="two kernels are no slow host"),
        pytest.param({"short": 4.1}, {"FAIL": 16}, id="slower than any host"),
        pytest.param({"short": 3, "short0:0": 13}, {"UNSURE": 15, "FAIL": 1}, id="a short row beyond it"),
        pytest.param({"short": 3, "long0:0": 1.8}, {"UNSURE": 17}, id="a steady row on a slow host"),
        pytest.param({"short": 3, "long0:0": 1.85}, {"UNSURE": 16, "FAIL": 1}, id="a steady row beyond it"),
        pytest.param({"short": 3, "long0": 1.15}, {"UNSURE": 16, "FAIL": 4}, id="a kernel on a slow host"),
        pytest.param({"": 1.25}, {"FAIL": 32}, id="everything, the steady rows too"),
        pytest.param({"": 0.5}, {"IMPROVED": 32}, id="everything is faster"),
    ],
)
def test_noise_explains_only_so_much(factors, wanted):
    assert outcome(factors) == wanted


def test_without_groups_each_row_is_alone_but_a_slowdown_of_all_still_fails():
    assert outcome({"long0": 1.1}, entry={"group": []}) == {"UNSURE": 4}
    assert outcome({"long": 1.1}, entry={"group": []}) == {"FAIL": 16}


def test_a_fixed_tolerance_is_never_unsure():
    assert outcome({"long0:0": 1.06, "short": 3}, tolerance="5%") == {"FAIL": 17}


def test_without_steady_rows_a_slow_host_cannot_be_told_from_a_slowdown():
    baseline, run = learnt(dict.fromkeys(SHORT, "1,20%")), measured(dict.fromkeys(SHORT, 1.3))
    assert labels(judged(baseline, run, settings=settings())) == {"FAIL": 16}


def test_one_jobs_slow_host_excuses_nothing_in_another_job():
    baseline = BASELINE + "other,0,1,20%\nother,1,1,20%\n"
    first = result(slowed({"short": 3}), job(shard=1), settings())
    second = result(measured({"other:0": 3, "other:1": 1}), job(shard=2), settings())
    assert labels(judged(baseline, first, second, settings=settings())) == {"UNSURE": 16, "FAIL": 1}


@pytest.mark.parametrize(
    ("better", "cells", "actual", "label", "blocks"),
    [
        ("lower", "100,", 105, "PASS", False),
        ("lower", "100,", 106, "UNSURE", False),
        ("lower", "100,", 199, "UNSURE", False),
        ("lower", "100,", 200, "FAIL", True),
        ("higher", "100,", 95, "PASS", False),
        ("higher", "100,", 51, "UNSURE", False),
        ("higher", "100,", 50, "FAIL", True),
        ("higher", "100,5%", 90, "UNSURE", False),
        ("higher", "100,5%", 75, "FAIL", True),
        ("higher", "100,5%", 0, "FAIL", True),
        ("higher", "100,5%", 190, "IMPROVED", False),
        ("higher", "100,5%", 900, "IMPROVED", True),
        ("lower", "100,5%", 60, "IMPROVED", False),
        ("lower", "100,5%", 10, "IMPROVED", True),
        ("lower", "100,5%", 0, "NO RESULT", True),
        ("lower", "0,5%", 1, "FAIL", True),
    ],
)
def test_one_row_before_and_after_its_tolerance_is_learnt(better, cells, actual, label, blocks):
    judgement = judged(learnt({"a:1": cells}), measured({"a:1": actual}), settings=settings(better=better))
    assert ([finding.label for finding in judgement.findings], judgement.blocks) == ([label], blocks)


@pytest.mark.parametrize(
    ("first", "second", "wanted"),
    [
        ({"long0:0": 1.1}, {"long0:0": 1.12}, {"FAIL": 1}),
        ({"long0:0": 1.1}, {}, {"NOISE": 1}),
        ({"long0:0": 1.1}, {"long1:0": 3}, {"NOISE": 2}),
    ],
)
def test_a_repeat_that_agrees_fails(first, second, wanted):
    earlier, repeat = (result(slowed(factors), settings=settings()) for factors in (first, second))
    assert labels(judged(BASELINE, repeated(earlier, repeat), settings=settings())) == wanted


@pytest.mark.parametrize(
    ("trunk", "ours", "wanted"),
    [
        ({"long0": 1.2}, {"long0": 1.21}, {"ON TRUNK": 4}),
        ({"long0": 1.2}, {"long0": 1.25}, {"UNSURE": 4}),
        ({"long0": 1.2}, {"long0": 1.4}, {"FAIL": 4}),
        ({"long0:0": 1.2}, {"long0:0": 1.2, "long0:1": 1.1}, {"ON TRUNK": 1, "UNSURE": 1}),
        ({"short": 3}, {"long0": 1.15}, {"FAIL": 4}),
        pytest.param({"short": 3}, {"short0": 3}, {"ON TRUNK": 4}, id="what trunk showed"),
        ({"long0": 0.5}, {"long0": 1.15}, {"FAIL": 4}),
    ],
)
def test_a_pull_request_answers_only_for_what_it_adds_to_trunk(trunk, ours, wanted):
    assert labels(against_trunk(BASELINE, slowed(trunk), slowed(ours), settings())) == wanted


def test_an_unsure_or_better_value_is_recorded_only_if_named_and_keeps_its_tolerance():
    judgement = judged(BASELINE, slowed({"long0:0": 1.1, "long1:0": 0.6, "long2:0": 2}), settings=settings())

    def written(*names):
        cells = cells_of(texts(planned(judgement, *names))[CUDA])
        return [cells[f"long{kernel}:0"] for kernel in range(3)]

    assert written() == ["100,5%", "100,5%", "200,5%"]
    assert reasons(planned(judgement)) == [("long0", "UNSURE"), ("long1", "GAIN")]
    assert written("long0", "long1") == ["110,5%", "60,5%", "100,5%"]


@pytest.mark.parametrize(
    ("trunk", "ours", "doubt"),
    [
        ({}, {"long0:0": 1.1}, Doubt.ALONE),
        ({}, {"short": 3}, Doubt.SLOW_HOST),
        ({"long0": 1.2}, {"long0": 1.25}, Doubt.NEAR_TRUNK),
        pytest.param({"short0:0": 1.6}, {"short0:0": 1.85}, Doubt.NEAR_TRUNK, id="one row near trunk's"),
    ],
)
def test_an_unsure_value_says_why(trunk, ours, doubt):
    judgement = against_trunk(BASELINE, slowed(trunk), slowed(ours), settings())
    assert {finding.doubt for finding in judgement.findings if finding.changed} == {doubt}


@pytest.mark.parametrize(
    ("trunk", "ours", "label"), [(0.5, 0.48, "UNSURE"), (0.5, 0, "FAIL"), (0, 0.5, "ON TRUNK")]
)
def test_trunks_value_is_a_starting_point_if_it_is_positive(trunk, ours, label):
    files = learnt({"a:1": "1,5%"}), measured({"a:1": trunk}), measured({"a:1": ours})
    assert labels(against_trunk(*files, settings(better="higher"))) == {label: 1}


def test_rows_that_trunk_slowed_do_not_make_a_host_look_slow():
    alone = {"a:0": 1, "b:0": 1, "c:0": 1}
    baseline = learnt(dict.fromkeys(LONG, "100,5%") | dict.fromkeys(SHORT | alone, "1,20%"))
    trunk = LONG | dict.fromkeys(SHORT, 5) | alone
    judgement = against_trunk(
        baseline, measured(trunk), measured(trunk | dict.fromkeys(alone, 2)), settings()
    )
    assert labels(judgement) == {"ON TRUNK": 16, "FAIL": 3}


@pytest.mark.parametrize(("actual", "label"), [(40, "UNSURE"), (39.9, "FAIL")])
def test_a_rate_may_fall_a_quarter_beyond_its_tolerance(actual, label):
    files = learnt({"a:1": "100,50%"}), measured({"a:1": actual + 1e-6})
    assert labels(judged(*files, settings=settings(better="higher"))) == {label: 1}


@pytest.mark.parametrize(("better", "factor", "label"), [("lower", 3, "UNSURE"), ("higher", 1 / 3, "FAIL")])
def test_a_short_time_follows_the_host_even_if_its_tolerance_is_tight(better, factor, label):
    baseline = learnt({name: f"{value},5%" for name, value in USUAL.items()})
    assert labels(judged(baseline, slowed({"short": factor}), settings=settings(better=better))) == {
        label: 16
    }


def test_repeats_in_one_job_count_by_their_median():
    run = measured({"a:1": 101}) + "a,1,102\na,1,150\n"
    (finding,) = judged(learnt({"a:1": "100,5%"}), run, settings=settings()).findings
    assert (finding.label, finding.actual) == ("PASS", "102")


@pytest.mark.parametrize(("on_trunk", "label"), [(100, "FAIL"), (120, "UNSURE")])
def test_a_row_is_measured_from_trunks_value_even_if_that_passes(on_trunk, label):
    baseline = learnt({"k:0": "100,40%"} | dict.fromkeys(LONG, "100,5%"))
    trunk, ours = (measured({"k:0": value} | LONG) for value in (on_trunk, 200))
    assert labels(against_trunk(baseline, trunk, ours, settings())) == {label: 1}
