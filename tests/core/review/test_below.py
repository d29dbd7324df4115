"""Which pull request of a stack a finding is blamed on."""

import pytest

from bot.core.ci.pulls import Pull
from bot.core.review.below import blame_below
from bot.core.verdicts.judge_commit import Judgement
from tests.support.values import judged, table


def measured(metric, expected, actual):
    header = f"name,{metric}"
    return judged(table(f"vit,{expected}", header=header), table(f"vit,{actual}", header=header))


def count(actual, expected=5):
    return measured("graph_breaks", expected, actual)


def speedup(actual):
    return measured("speedup", 100, actual)


def stack(judgements):
    return (
        (Pull("", "", "", "", number, url=f"/{number}"), each) for number, each in enumerate(judgements, 1)
    )


@pytest.mark.parametrize(
    ("own", "lower", "blamed", "read"),
    [
        pytest.param(count(6), [count(6), count(6)], 2, 2, id="the lowest that has it"),
        pytest.param(count(6), [count(6), count(5), count(6)], 1, 2, id="fixed, and made again"),
        pytest.param(count(6), [Judgement(), count(6)], 2, 2, id="one in between is untested"),
        pytest.param(count(6), [Judgement()], None, 1, id="no result below"),
        pytest.param(count(7), [count(6), count(7)], None, 1, id="another actual"),
        pytest.param(count(6, expected=4), [count(6)], None, 1, id="another expected value"),
        pytest.param(count(6), [count(6, expected=6)], None, 1, id="recorded below"),
        pytest.param(count(5), [count(6)], None, 0, id="nothing blocks"),
        pytest.param(speedup(79.5), [speedup(80)], 1, 1, id="a measurement, as noisy as ever"),
        pytest.param(speedup(77), [speedup(78.5), speedup(80)], None, 2, id="small steps do not add up"),
    ],
)
def test_the_pull_request_that_is_blamed_and_how_many_are_read(own, lower, blamed, read):
    unread = stack(lower)
    (finding,) = (f for f in blame_below(own, unread).findings if f.expected)

    assert (finding.below and finding.below.number) == blamed
    assert (finding.below and finding.below.url) == (blamed and f"/{blamed}")
    assert finding.blocks is (finding.changed and blamed is None)
    assert len(list(unread)) == len(lower) - read
