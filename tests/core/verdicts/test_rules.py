"""How one cell is compared, and which settings apply to it."""

from decimal import Decimal

import pytest

from bot.core.config.benchmarks import MetricSettings
from bot.core.config.feeds import feeds_of
from bot.core.tables.numbers import Tolerance
from bot.core.verdicts.rules import Rule, rule_for, rule_with
from tests.support.values import config, job

percent = Tolerance.parse
STATUS, COUNT = Rule(good=("pass",)), Rule()
TIME = Rule(tolerance=percent("10%"))
UNEVEN = Rule(tolerance=percent("10%"), better_tolerance=percent("20%"))
FLOOR = Rule(higher_is_better=True, floor=Decimal(5))


def rule(own=None, **metric):
    return rule_with(MetricSettings.model_validate(metric), (), own)


@pytest.mark.parametrize(
    ("of_cell", "values", "agree"),
    [
        (STATUS, "pass PASS", True),
        (STATUS, "pass OOM", False),
        (COUNT, "7 7.0", True),
        (COUNT, "7 8", False),
        (TIME, "100 95 90", True),
        (TIME, "100 95 89.9", False),
        (TIME, "-100 -90", True),
        (UNEVEN, "100 89.9", False),
        (FLOOR, "6 60", True),
    ],
)
def test_values_agree_if_one_is_within_the_tolerance_of_the_other(of_cell, values, agree):
    assert of_cell.agree(values.split()) is agree


@pytest.mark.parametrize(
    ("of_cell", "trunk", "actual", "is_close"),
    [
        (TIME, "120", "120", True),
        (TIME, "120", "126", True),
        (TIME, "120", "126.1", False),
        (TIME, "200", "180", True),
        (TIME, "200", "120", True),
        (TIME, "50", "55", True),
        (TIME, "50", "56", False),
        (TIME, "100.5", "101", True),
        (TIME, "100", "101", False),
        (TIME, "101", "100", False),
        (TIME, "99", "101", False),
        (TIME, "80", "76", True),
        (TIME, "80", "75.9", False),
        (UNEVEN, "80", "72", True),
        (UNEVEN, "80", "71.9", False),
        (UNEVEN, "120", "126.1", False),
    ],
)
def test_a_value_may_go_half_a_tolerance_further_than_trunks_in_the_same_direction(
    of_cell, trunk, actual, is_close
):
    assert of_cell.is_close_to_trunk("100", trunk, actual) is is_close


def test_an_exact_rule_keeps_only_the_direction_or_the_good_statuses():
    assert rule(better="higher", tolerance="5%", ratchet=False).exact == Rule(higher_is_better=True)
    assert rule(good=["pass"], blocks=False).exact == STATUS


@pytest.mark.parametrize(
    ("metric", "own", "wanted"),
    [
        ({}, None, COUNT),
        ({"ratchet": False, "digits": 3, "blocks": False}, None, Rule(ratchet=False, digits=3, blocks=False)),
        ({"better": "higher", "floor": 5}, None, FLOOR),
        ({"tolerance": "10%"}, None, TIME),
        ({"tolerance": "10%"}, "50%", TIME),
        ({"tolerance": {"worse": "10%", "better": "20%"}}, None, UNEVEN),
        ({"tolerance": {"worse": "1%", "better": "2%"}, "tolerance_column": "t"}, "0.1", TIME),
        ({"tolerance": "10%", "tolerance_column": "t"}, "", TIME),
        ({"tolerance_column": "t", "tolerance_as": "percent"}, "10", TIME),
        ({"tolerance": "auto"}, "", Rule(tolerance=percent("5%"), is_auto=True)),
        ({"tolerance": "auto"}, "0.05", Rule(tolerance=percent("5%"), is_auto=True, is_learnt=True)),
        (
            {"tolerance": "auto", "tolerance_column": "t", "tolerance_as": "percent"},
            "5",
            Rule(tolerance=percent("5%"), is_auto=True, is_learnt=True),
        ),
    ],
)
def test_a_metrics_settings_and_a_rows_own_tolerance_make_the_rule(metric, own, wanted):
    assert rule(own, **{"better": "lower"} | metric) == wanted


@pytest.mark.parametrize(
    ("better", "worse", "gain"),
    [
        ("lower", "5%", 5),
        ("lower", "10%", 9),
        ("lower", "100%", 50),
        ("lower", "300%", 75),
        ("higher", "5%", 5),
        ("higher", "10%", 11),
        ("higher", "50%", 100),
        ("higher", "100%", 100),
        ("higher", "150%", 150),
    ],
)
def test_a_learnt_tolerance_allows_the_same_ratio_in_both_directions(better, worse, gain):
    assert rule(worse, better=better, tolerance="auto").slack("100", better=True) == gain


def rule_of(key, platform="cuda", **metric):
    (feed,) = feeds_of(config(key=["Kernel", "Size"], metrics={"x": metric}), job(platform).name)
    return rule_for(feed, feed.metrics[0], key, None)


@pytest.mark.parametrize(
    ("key", "platform", "tolerance", "higher"),
    [
        (("gemm", "1"), "cuda", "1%", False),
        (("gemm", "1"), "rocm", "2%", False),
        (("norm", "1"), "rocm", "3%", False),
        (("gemm", "norm"), "cuda", "1%", False),
        (("gemm", "8"), "rocm", "2%", True),
        (("norm", "8"), "cuda", "3%", True),
    ],
)
def test_for_each_setting_the_last_matching_override_wins(key, platform, tolerance, higher):
    overrides = [
        {"platform": "roc*", "tolerance": "2%"},
        {"where": {"size": "8"}, "better": "higher"},
        {"model": "n*", "tolerance": "3%"},
    ]
    found = rule_of(key, platform, better="lower", tolerance="1%", overrides=overrides)
    assert found == Rule(higher_is_better=higher, tolerance=percent(tolerance))


@pytest.mark.parametrize(("kernel", "floor"), [("gemm", 5), ("norm", 0)])
def test_an_override_can_lower_a_floor_to_zero(kernel, floor):
    overrides = [{"model": "norm", "floor": 0}]
    assert rule_of((kernel, "1"), better="higher", floor=5, overrides=overrides).floor == floor
