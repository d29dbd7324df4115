from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.core.noise.trend import CLEAN_RUNS, Trend, new_usual_value, newest_streak, trend_of
from bot.core.sweep.outages import is_outage

SETTLED, FLAPPING, TOO_EARLY = Trend.SETTLED, Trend.FLAPPING, Trend.TOO_EARLY

# One letter a run, oldest first.
TRENDS = {
    "never moved": ("AAAA", SETTLED),
    "too short a history": ("BB", TOO_EARLY),
    "a step, two runs old": ("AAABB", TOO_EARLY),
    "a step, three runs old": ("AAABBB", SETTLED),
    "steps in quick succession": ("AAABCDDD", SETTLED),
    "a change and its quick revert": ("AAABA", TOO_EARLY),
    "a change and its revert in three runs": ("ABA", TOO_EARLY),
    "a change and its revert, later": ("AAABBBBAAA", SETTLED),
    "landed, reverted, landed again": ("AAABBBAAABBB", SETTLED),
    "the same in quick succession": ("AAABAB", TOO_EARLY),
    "a value that once blinked needs twice as long": ("AAABAAABBBBB", TOO_EARLY),
    "and then counts": ("AAABAAABBBBBB", SETTLED),
    "two different changes, each reverted": ("AAABAAACAAA", SETTLED),
    "two slow attempts at one change": ("AAABBBAAABBBAAA", SETTLED),
    "every other run, from the start": ("ABAB", FLAPPING),
    "two blips": ("AAABAAAAAABA", FLAPPING),
    "three blips that all differ": ("AAABAACAADA", FLAPPING),
    "long bursts, again and again": ("AAABBBAAABBBAAABBB", FLAPPING),
    "a flake's lucky streak": ("ABABAABABBB", FLAPPING),
    "a young flake's lucky streak, after a long calm": ("A" * 90 + "BABABBB", FLAPPING),
    "a flake that was mended for the better": ("ABABAABA" + "B" * 12, SETTLED),
    "a flaky cell moves to a value never seen": ("ABABAABACCC", SETTLED),
    "a rare flake, quiet for a while": ("A" * 20 + "BAAAAB" + "A" * (CLEAN_RUNS - 1), FLAPPING),
    "a rare flake, quiet for long": ("A" * 20 + "BAAAAB" + "A" * CLEAN_RUNS, SETTLED),
}


@pytest.mark.parametrize(("values", "trend"), TRENDS.values(), ids=TRENDS)
def test_trend(values, trend):
    assert trend_of(values, agree=3) is trend


@pytest.mark.parametrize(("values", "streak"), [("", 0), ("A", 1), ("AAB", 1), ("ABB", 2), ("BABBB", 3)])
def test_streak(values, streak):
    assert newest_streak(values) == streak


@given(st.text("ABC", min_size=1, max_size=40), st.integers(1, 10))
def test_nothing_settles_in_fewer_runs_than_must_agree(values, agree):
    assert trend_of(values, agree) is not SETTLED or newest_streak(values) >= agree


@given(st.text("ABC", max_size=40))
def test_whatever_came_before_a_clean_record_settles(past):
    assert trend_of(past + "A" * CLEAN_RUNS, 3) is SETTLED


# The baseline is A. Each has the new usual value, and how many runs came before the move.
MOVES = {
    "a count falls and takes its flake along": ("AAAAB" * 8 + "CCCCD" * 4, ("C", 39)),
    "too soon to tell": ("AAAAB" * 8 + "CCCCD" * 3, None),
    "the flake's value becomes the usual one": ("BAAAA" * 8 + "BBBBC" * 4, ("B", 40)),
    "the usual value and the flake trade places": ("BAAAA" * 8 + "BBBBA" * 9, ("B", 40)),
    "the same, too soon to tell": ("BAAAA" * 8 + "BBBBA" * 5, None),
    "a frequent flake delays it": ("ABABA" * 8 + "CDCDC" * 11, None),
    "until one value is far enough ahead": ("ABABA" * 8 + "CDCDC" * 12, ("C", 40)),
    "the baseline is gone, and nothing is usual": ("A" * 40 + "BC" * 30, None),
    "the newest run is a flake": ("A" * 40 + "BBBBC" * 5 + "C", ("B", 40)),
    "the newest runs are back": ("A" * 40 + "BBBBC" * 10 + "AA", None),
    "the second of two moves": ("A" * 20 + "BBBBC" * 10 + "DDDDE" * 4, ("D", 20)),
    "the baseline has long not shown": (("BBBBC" * 12)[:CLEAN_RUNS], ("B", 0)),
    "nor for quite so long": (("BBBBC" * 12)[: CLEAN_RUNS - 1], None),
    "every other run": ("AB" * 50, None),
    "every other run, after a long calm": ("A" * 50 + "BA" * 25, None),
    "two runs in five, after a long calm": ("A" * 50 + "BBAAA" * 10, None),
    "a flake's long burst": ("AAAAB" * 16 + "A" + "B" * 13, None),
    "a flake that comes in long spells": (("A" * 30 + "B" * 20) * 2, None),
    "mostly another value, and always was": ("BBBBA" * 20, None),
    "no runs": ("", None),
}


@pytest.mark.parametrize(("values", "move"), MOVES.values(), ids=MOVES)
def test_move(values, move):
    assert new_usual_value(values, "A", agree=3) == move


@pytest.mark.parametrize("rate", [0.1, 0.4])
def test_a_year_of_flaking_is_no_move(rate):
    random = Random(0)
    values = ["A"] * 100 + ["B" if random.random() < rate else "A" for _ in range(4 * 365)]
    assert not any(new_usual_value(values[night : night + 100], "A", 3) for night in range(0, 4 * 365, 4))


def test_the_clean_record_is_the_shortest_that_rules_out_a_flake_of_one_in_twenty():
    assert 0.95**CLEAN_RUNS < 0.05 < 0.95 ** (CLEAN_RUNS - 1)


@pytest.mark.parametrize(
    ("crashed", "models", "outage"),
    [(0, 0, False), (2, 2, False), (3, 10, True), (3, 11, False), (29, 100, False), (30, 100, True)],
)
def test_outage(crashed, models, outage):
    assert is_outage(crashed, models) is outage
