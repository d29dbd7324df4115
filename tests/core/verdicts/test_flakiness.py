"""A flaky entry with `values` excuses those values and no others."""

import pytest

from bot.core.flaky.editor import add_entries
from bot.core.flaky.lists import FlakyEntry
from bot.core.update.flaky_lists import entries_covering
from bot.core.verdicts.judge_commit import Checkout, judge_all
from tests.support.trunk import CONFIG, CUDA_JOB, FLAKY, files_with, result_of, run_at

BASELINE = "m,pass,7,2.00 other,pass,0"


def judged(flaky, *rows):
    results = [result_of(f"{n} / {CUDA_JOB}", f"{row} other,pass,0", run_at(0)) for n, row in enumerate(rows)]
    return judge_all(CONFIG, Checkout(files_with(BASELINE, flaky=flaky)), results)


CASES = {
    "the listed status": ("values: [fail_accuracy]", ["m,fail_accuracy,7,2"], False),
    "another status": ("values: [fail_accuracy]", ["m,fail_to_run,7,2"], True),
    "one value needs no list": ("values: 8", ["m,pass,8,2"], False),
    "a count in another spelling": ("values: [8.0]", ["m,pass,8,2"], False),
    "a larger count": ("values: [8]", ["m,pass,9,2"], True),
    "a count in between": ("values: [9]", ["m,pass,8,2"], True),
    "another metric": ("values: [8], metrics: [speedup]", ["m,pass,8,2"], True),
    "a status among the numbers": ("values: [fail_accuracy, 8]", ["m,fail_accuracy,8,2"], False),
    "a measurement on the way to the listed one": ("values: [1.5]", ["m,pass,7,1.8"], False),
    "within tolerance of it": ("values: [1.5]", ["m,pass,7,1.43"], False),
    "the furthest of several": ("values: [1.8, 1.2, 2.5]", ["m,pass,7,1.3"], False),
    "on the edge of that tolerance": ("values: [1.5]", ["m,pass,7,1.425"], False),
    "on its upper edge": ("values: [2.5]", ["m,pass,7,2.625"], False),
    "above it": ("values: [2.5]", ["m,pass,7,2.63"], True),
    "beyond it": ("values: [1.5]", ["m,pass,7,1.4"], True),
    "in the other direction": ("values: [2.5]", ["m,pass,7,1.8"], True),
    "jobs disagree by a listed value": ("values: [8]", ["m,pass,8,2", "m,pass,7,2"], False),
    "and by another": ("values: [8]", ["m,pass,8,2", "m,pass,9,2"], True),
    "only its absence is listed": ("values: [], may_be_absent: true", [""], False),
    "which excuses no value": ("values: [], may_be_absent: true", ["m,pass,7,0.2"], True),
    "a blank cell of a listed metric": ("metrics: [speedup], may_be_absent: true", ["m,pass,7,"], False),
    "a blank cell of another": ("metrics: [speedup], may_be_absent: true", ["m,pass,,2"], True),
    "a value does not excuse absence": ("values: [8]", [""], True),
    "without values, any": ("issue: u", ["m,fail_to_run,70,0.2"], False),
}


@pytest.mark.parametrize(("keys", "rows", "blocks"), CASES.values(), ids=CASES)
def test_what_an_entry_excuses(keys, rows, blocks):
    judgement = judged(f"cuda: [{{model: m, {keys}}}]", *rows)
    assert (judgement.errors, judgement.blocks) == ([], blocks)


@pytest.mark.parametrize(("keys", "rows"), [case[:2] for case in CASES.values()], ids=CASES)
def test_listing_the_findings_always_excuses_them(keys, rows):
    flaky = f"cuda: [{{model: m, {keys}}}]"
    flaky = add_entries(FLAKY, flaky, entries_covering(judged(flaky, *rows).findings, FLAKY))
    assert not judged(flaky, *rows).blocks


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{model: m}", "{model: m}"),
        ("{model: m, values: []}", "{model: m, values: [8]}"),
        ("{model: m, values: 6}", "{model: m, values: [6, 8]}"),
        ("{model: m, metrics: [a], values: [x]}", "{model: m, metrics: [a, b], values: [x, 8]}"),
        ("{model: m, metrics: [a]}", "{model: m, metrics: [a]}, {model: m, metrics: [b], values: [8]}"),
    ],
)
def test_an_edit_neither_limits_an_entry_without_values_nor_gives_it_a_metric(before, after):
    added = FlakyEntry("cuda", "m", ("b",), values=("8",))
    assert add_entries(FLAKY, f"cuda: [{before}]", [added]) == f"cuda: [{after}]"
