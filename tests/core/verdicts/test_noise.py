"""The bounds within which noise explains a value outside its tolerance."""

from math import log

import pytest

from bot.core.verdicts.noise import Doubt, Sample, doubts

ALONE, SLOW_HOST, NOT_LEARNT, FAIL = Doubt.ALONE, Doubt.SLOW_HOST, Doubt.NOT_LEARNT, None


def row(factor=1.0, group="kernel", limit=1.05, *, host="one", time=None):
    """A row that takes `factor` times as long as expected, and may take `limit` times as long."""
    tolerance = log(limit) if limit else None
    return Sample(log(factor), tolerance, factor > (limit or 1.05), group, host, time and log(time))


def noisy(*factors, **fields):
    """Rows with a tolerance of 20%, each in a group of its own."""
    return [row(factor, index, 1.2, **fields) for index, factor in enumerate(factors)]


def outside(*rows):
    """What becomes of each row that is outside its tolerance."""
    found = doubts(rows)
    assert all(rows[index].is_out for index in found)
    return [found.get(index) for index, sample in enumerate(rows) if sample.is_out]


HOLDING = [row(group="holds")] * 8


@pytest.mark.parametrize(("limit", "is_noisy"), [(1.05, False), (1.1, False), (1.101, True), (None, True)])
def test_a_row_is_noisy_if_its_tolerance_is_over_a_tenth_or_not_learnt(limit, is_noisy):
    assert row(limit=limit).is_noisy is is_noisy


@pytest.mark.parametrize(
    ("factor", "limit", "wanted"),
    [
        (1.31, 1.05, ALONE),
        (1.32, 1.05, FAIL),
        (1.25, 1, ALONE),
        (1.26, 1, FAIL),
        (1.99, None, NOT_LEARNT),
        (2, None, FAIL),
    ],
)
def test_one_row_alone(factor, limit, wanted):
    assert outside(row(limit=None), row(factor, limit=limit)) == [wanted]


def test_rows_that_are_not_learnt_fail_no_group():
    steady = [row(1, limit=None)] * 3
    assert outside(*[row(1.1, limit=None)] * 3, row(1.1), *steady) == [NOT_LEARNT] * 3 + [ALONE]


def test_rows_that_are_not_learnt_fail_if_most_of_them_are_out():
    assert outside(*[row(1.9, limit=None)] * 3, *[row(1, limit=None)] * 2) == [FAIL] * 3


@pytest.mark.parametrize(
    ("out", "steady", "noisy_rows", "wanted"),
    [
        (1, 0, 0, ALONE),
        (2, 6, 0, FAIL),
        (2, 7, 0, ALONE),
        (3, 9, 0, FAIL),
        (3, 10, 0, ALONE),
        (2, 6, 9, FAIL),
    ],
)
def test_a_group_fails_with_two_rows_out_and_a_quarter_of_its_quiet_rows(out, steady, noisy_rows, wanted):
    group = [row(1.1)] * out + [row()] * steady + [row(limit=1.2)] * noisy_rows
    assert outside(*HOLDING, *group) == [wanted] * out


@pytest.mark.parametrize(
    ("out", "holding", "wanted"), [(2, 1, FAIL), (2, 2, ALONE), (3, 2, FAIL), (3, 3, ALONE)]
)
def test_every_row_that_is_out_fails_if_most_steady_rows_are(out, holding, wanted):
    steady = [row(1.1, f"kernel{index}") for index in range(out)] + HOLDING[:holding]
    assert outside(*steady, *noisy(1.3, 1, 1, 1)) == [wanted] * (out + 1)


@pytest.mark.parametrize(
    ("factors", "wanted"),
    [
        pytest.param([1.3] * 3, [SLOW_HOST] * 3, id="three groups"),
        pytest.param([1.3] * 2 + [1.1], [ALONE] * 2, id="two groups"),
        pytest.param([1.3] * 3 + [1] * 6, [SLOW_HOST] * 3, id="a third of the rows"),
        pytest.param([1.3] * 3 + [1] * 10, [ALONE] * 3, id="under a quarter of the rows"),
        pytest.param([1.3] * 3 + [1.051] + [1] * 9, [SLOW_HOST] * 3, id="a quarter is over 5% slower"),
        pytest.param([1.3] * 3 + [1.05] + [1] * 9, [ALONE] * 3, id="a quarter is just 5% slower"),
        pytest.param([1.3] * 8 + [1] * 60, [SLOW_HOST] * 8, id="few rows, but in eight groups"),
        pytest.param([1.3] * 7 + [1] * 60, [ALONE] * 7, id="few rows, in seven groups"),
        pytest.param([2, 4, 9], [SLOW_HOST] * 3, id="the median is four times as slow"),
        pytest.param([2, 4.1, 9], [FAIL] * 3, id="the median is slower still"),
        pytest.param([2, 2, 11.9], [SLOW_HOST] * 3, id="under ten times a row's limit"),
        pytest.param([2, 2, 12.1], [SLOW_HOST, SLOW_HOST, FAIL], id="over ten times"),
    ],
)
def test_a_host_is_slow_if_steady_rows_hold_and_the_others_slow_together(factors, wanted):
    assert outside(*HOLDING, *noisy(*factors)) == wanted


def test_without_steady_rows_no_host_is_slow():
    assert outside(*noisy(1.3, 1.3, 1.3, 1, 1, 1)) == [ALONE] * 3


@pytest.mark.parametrize(
    ("factors", "wanted"),
    [
        ([1.83], [SLOW_HOST]),
        ([1.84], [FAIL]),
        ([1.1, 1.1, 1, 1], [SLOW_HOST] * 2),
        ([1.1, 1.1, 1], [FAIL] * 2),
    ],
)
def test_steady_rows_on_a_slow_host_fail_far_out_or_as_most_of_their_group(factors, wanted):
    assert outside(*HOLDING, *noisy(2, 2, 2), *map(row, factors)) == [SLOW_HOST] * 3 + wanted


@pytest.mark.parametrize(("time", "wanted"), [(0.3, SLOW_HOST), (0.6, FAIL)])
def test_a_row_under_half_the_geometric_mean_is_short_and_follows_the_host(time, wanted):
    around_one = [row(time=0.01), row(time=100), row(time=1 / time)]
    assert outside(*around_one, *noisy(2, 2, 2, time=1), row(3, time=time)) == [SLOW_HOST] * 3 + [wanted]


def test_each_host_is_judged_on_its_own_rows():
    slowed_throughout = [row(1.1, group, host="two") for group in "ab"]
    sound = [row(host="three"), row(1.1, "c", host="three")]
    rows = *slowed_throughout, *HOLDING, *noisy(2, 2, 2), *sound
    assert outside(*rows) == [FAIL] * 2 + [SLOW_HOST] * 3 + [ALONE]
