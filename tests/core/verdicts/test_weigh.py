"""How several executions of one job are weighed. Values are listed oldest first."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.core.ci import tested
from bot.core.ci.results import Cause, Why
from bot.core.review.on_trunk import TrunkEvidence, blame
from bot.report.findings.executions import every_value
from tests.support.evidence import repeated, trunk_with
from tests.support.values import (
    CUDA,
    FLAKY,
    as_bytes,
    config,
    job,
    judged,
    planned,
    result,
    run,
    table,
    texts,
)

SETTINGS = config(
    measured=None,
    metrics={
        "status": {"good": ["pass"]},
        "count": {"better": "lower"},
        "ms": {"better": "lower", "tolerance": "5%"},
        "auto": {"better": "lower", "tolerance": "auto"},
        "rate": {"better": "higher", "tolerance": "auto"},
    },
)
LOST = "-"


def text(metric, value):
    """A steady row, and the model `m`, which has several rows for a value such as `7+8`."""
    rows = [] if value == LOST else [f"m,{each}" for each in str(value).split("+")]
    return table(f"a,{'pass' if metric == 'status' else 1}", *rows, header=f"name,{metric}")


def executions(metric, values, of_job=None):
    return repeated(*(result(text(metric, value), of_job, SETTINGS) for value in str(values).split()))


def of_m(judgement):
    (finding,) = (each for each in judgement.findings if each.model == "m")
    return finding


def weighed(metric, expected, values):
    return judged(text(metric, expected), executions(metric, values), settings=SETTINGS)


@pytest.mark.parametrize(
    ("metric", "expected", "values", "label", "actual", "confirmed"),
    [
        ("status", "pass", "oom", "FAIL", "oom", False),
        ("status", "pass", "oom pass", "FLAKE", "pass", False),
        ("status", "pass", "pass oom", "FAIL", "oom", False),
        ("status", "pass", "pass oom pass", "FLAKE", "pass", False),
        ("status", "pass", "pass pass oom", "FLAKE", "pass", False),
        ("status", "pass", "oom OOM", "FAIL", "OOM", True),
        ("status", "pass", "oom oom oom oom pass", "FAIL", "oom", True),
        ("status", "pass", "oom oom pass pass pass", "FAIL", "oom", True),
        ("status", "pass", "oom crash pass", "CONFLICT", None, True),
        ("status", "oom", "pass oom", "FLAKE", "oom", False),
        ("count", 7, "7 7.0", "PASS", "7.0", False),
        ("count", 7, "6 7", "FLAKE", "7", False),
        ("count", 7, "6 6.0", "IMPROVED", "6.0", True),
        ("count", 7, "6 8", "CONFLICT", None, False),
        ("count", 7, "6 8 7", "FLAKE", "7", False),
        ("count", 7, "8 9 8", "FAIL", "8", True),
        ("count", 7, "7+8 7+7", "FLAKE", "7", False),
        ("count", 7, "7+8 8+7", "CONFLICT", None, True),
        ("count", 7, "- 7", "FLAKE", "7", False),
        ("count", 7, "7 -", "NO RESULT", None, False),
        ("count", 7, "- -", "NO RESULT", None, True),
        ("count", 7, "- - 7", "NO RESULT", None, True),
        ("count", 7, "8 -", "FAIL", "8", False),
        ("count", LOST, "8 8", "NEW", "8", True),
        ("count", LOST, "8 9", "CONFLICT", None, True),
        ("ms", LOST, "100 104 101", "NEW", "101", True),
        ("ms", 100, "104 98 101", "PASS", "101", False),
        ("ms", 100, "300 101 99", "NOISE", "100", False),
        ("ms", 100, "101 300", "NOISE", "101", False),
        ("ms", 100, "120 124", "FAIL", "122", False),
        ("ms", 100, "120 124 101", "NOISE", "101", False),
        ("ms", 100, "120 120 101", "FAIL", "120", True),
        ("ms", 100, "300 301 100", "FAIL", "300.5", True),
        ("ms", 100, "125 126 100", "FAIL", "125.5", True),
        ("ms", 100, "125 126.1 100", "NOISE", "100", False),
        ("ms", 100, "106 106.1 100", "NOISE", "100", False),
        ("ms", 100, "120 124 130 101 101", "FAIL", "124", True),
        ("ms", 100, "80 120", "FAIL", "120", False),
        ("auto", 100, "110", "UNSURE", "110", False),
        ("auto", 100, "110 -", "UNSURE", "110", False),
        ("auto", 100, "110 112", "FAIL", "111", False),
        ("auto", 100, "110 80", "NOISE", "80", False),
        ("auto", 100, "80 81 - -", "NO RESULT", None, True),
        ("auto", 100, "200 205 10", "FAIL", "202.5", False),
        ("auto", 100, "10 80", "NOISE", "80", False),
    ],
)
def test_every_execution_counts(metric, expected, values, label, actual, confirmed):
    finding = of_m(weighed(metric, expected, values))
    assert (finding.label, finding.actual, finding.is_confirmed) == (label, actual, confirmed)
    assert finding.blocks is (label in ("FAIL", "IMPROVED", "CONFLICT", "NO RESULT", "NEW"))
    assert len(finding.measurements) == len(values.split())


@pytest.mark.parametrize(
    ("metric", "expected", "values", "words"),
    [
        ("status", "pass", "oom pass", "failed 1 of 2: oom, pass"),
        ("count", 7, "6 6 7", "improved 2 of 3: 6, 6, 7"),
        ("count", 7, "7 - 7", "missing in 1 of 3: 7, no row, 7"),
        ("count", 7, "6 nan 7+8", "differed in 3 of 3: 6, no value, 8 / 7"),
        ("ms", LOST, "1 2", "measured 2 times: 1, 2"),
        ("count", 7, "8 " * 12 + "7", "failed 12 of 13: …, " + "8, " * 11 + "7"),
    ],
)
def test_every_value_is_shown(metric, expected, values, words):
    assert every_value(of_m(weighed(metric, expected, values)), str) == words


@pytest.mark.parametrize(
    ("metric", "values", "written"),
    [
        ("auto", "300 101 99", None),
        ("count", "101 100", None),
        ("ms", "131 128 140 99", 131),
        ("count", "98 99", None),
    ],
)
@pytest.mark.parametrize("names", [(), ("m",)])
def test_an_update_writes_the_level_that_the_measurements_support(metric, values, written, names):
    update = planned(weighed(metric, 100, values), *names)
    assert texts(update) == ({CUDA: text(metric, written)} if written else {})


@pytest.mark.parametrize(
    ("metric", "values", "trunk", "blocks"),
    [
        ("auto", 51, 100, False),
        ("auto", 50, 100, True),
        ("auto", 0.1, 100, True),
        ("auto", "0.1 100", 100, False),
        ("auto", 40, 60, False),
        ("auto", 0.1, 0.1, False),
        ("rate", 199, 100, False),
        ("rate", 200, 100, True),
        ("rate", 200, 50, True),
    ],
)
def test_a_gain_that_is_twice_as_good_blocks_until_it_is_recorded(metric, values, trunk, blocks):
    files = as_bytes({CUDA: text(metric, 100)})
    evidence = trunk_with(files, [executions(metric, trunk)])
    judgement = blame(weighed(metric, 100, values), evidence, files, files)
    assert (judgement.blocks, bool(planned(judgement).files)) == (blocks, blocks)


@pytest.mark.parametrize(
    ("metric", "values", "trunk", "label"),
    [
        pytest.param("count", "102 101", [101], "ON TRUNK", id="a flake on top of trunk's change"),
        pytest.param("count", "102 102 101", [101], "FAIL", id="agreed"),
        pytest.param("count", "102 102 100", [100, 100], "FAIL", id="agreed, and new"),
        pytest.param("count", "102 102 100", [100, 102], "FAIL", id="agreed, and trunk once had it"),
        pytest.param("count", "102 100", [100, 102], "FLAKE", id="once, and trunk once had it"),
        pytest.param("ms", "150 150.5 100", [100, 100, 100, 100], "FAIL", id="twice alike, and new"),
        pytest.param("ms", "150 150.5 100", [100, 100, 100, 150], "NOISE", id="the row's second speed"),
        pytest.param("ms", "150 150.5 151 100", [100, 100, 100, 150], "FAIL", id="three times at that speed"),
        pytest.param("count", "102 -", [LOST], "FAIL", id="a lost row clears nothing"),
        pytest.param("auto", "180 181 182", ["180 100 100", 100], "FAIL", id="the base's repeats outvote it"),
        pytest.param("auto", "180 181 182", ["180 100", 100], "ON TRUNK", id="the base has it half the time"),
        pytest.param("count", "- - -", ["- 100 100"], "NO RESULT", id="the base lost the row once"),
        pytest.param("count", "101 101 101", ["100 100 101"], "ON TRUNK", id="a flake of the base itself"),
        pytest.param("auto", "112", [107], "UNSURE", id="near trunk"),
        pytest.param("auto", "112 112.1 111.9", [107], "FAIL", id="near trunk, repeated"),
        pytest.param("auto", "112 108", [107], "ON TRUNK", id="near trunk by noise"),
        pytest.param("auto", "180", [200, *[100] * 6], "UNSURE", id="after a spike"),
        pytest.param("auto", "180 181", [200, *[100] * 6], "FAIL", id="after a spike, repeated"),
    ],
)
def test_each_execution_is_held_against_trunk(metric, values, trunk, label):
    files = as_bytes({CUDA: text(metric, 100)})
    evidence = trunk_with(files, *([executions(metric, value)] for value in trunk))
    assert of_m(blame(weighed(metric, 100, values), evidence, files, files)).label == label


@pytest.mark.parametrize(
    ("old", "on_old_base", "new", "label"),
    [
        pytest.param("8 8", 8, "7", "ON TRUNK", id="trunk has since mended its bug"),
        pytest.param("8 8", 7, "7", "FAIL", id="a new run does not clear agreed failures"),
        pytest.param("8", 7, "7", "FLAKE", id="once"),
        pytest.param("6 6", 7, "7", "PASS", id="a gain on older code is not recorded"),
        pytest.param("7 7", 7, "8", "FAIL", id="a pass on older code clears nothing"),
    ],
)
def test_executions_on_two_bases(old, on_old_base, new, label):
    files = as_bytes({CUDA: text("count", 7)})
    first, second = (executions("count", values, job(run=run(n))) for n, values in ((1, old), (2, new)))
    both = replace(second, earlier=first.executions).built_on(
        {1: tested.Tested("old"), 2: tested.Tested("new")}
    )
    bases = {}
    for base, value in (("old", on_old_base), ("new", 7)):
        bases |= trunk_with(files, [executions("count", value)], base=base).results[CUDA]
    judgement = blame(judged(files, both, settings=SETTINGS), TrunkEvidence({CUDA: bases}), files, files)
    assert of_m(judgement).label == label


@pytest.mark.parametrize(
    ("metric", "old", "new", "label", "actual"),
    [
        ("count", "108 108", "109", "FAIL", "109"),
        ("auto", "80 81 82", "300 301", "FAIL", "300.5"),
        pytest.param("auto", "110", "112", "FAIL", "112", id="once on each base is twice"),
        pytest.param("auto", "110 111 112 100", "113", "FAIL", "113", id="confirmed stays confirmed"),
    ],
)
def test_the_newest_code_gives_the_value(metric, old, new, label, actual):
    first, second = (executions(metric, values, job(run=run(n))) for n, values in ((1, old), (2, new)))
    both = replace(second, earlier=(*second.earlier, *first.executions))
    code = {1: tested.Tested("old"), 2: tested.Tested("new")}
    finding = of_m(judged(text(metric, 100), both.built_on(code), settings=SETTINGS))
    assert (finding.label, finding.actual) == (label, actual)


def test_a_new_rows_values_in_two_units_are_not_averaged():
    of_project = config(measured=None, metrics={"t": {"better": "lower", "tolerance": "5%"}})
    runs = (result(f"name,t,unit\nm,{cells}\n", settings=of_project) for cells in ("990,us", "1.01,ms"))
    assert texts(planned(judged({}, repeated(*runs), settings=of_project))) == {
        CUDA: "name,t,unit\nm,1.01,ms\n"
    }


@pytest.mark.parametrize(
    ("tolerance", "value", "blocks"), [(41, 50, True), (130, 30, False), (130, 18, True)]
)
def test_a_very_noisy_row_has_more_room_for_a_gain(tolerance, value, blocks):
    baseline = f"name,auto,auto_tolerance\na,1,\nm,100,{tolerance}%\n"
    assert judged(baseline, executions("auto", value), settings=SETTINGS).blocks is blocks


LISTED = "all: [{model: m, values: [8]}]"


@pytest.mark.parametrize(
    ("entry", "values", "trunk", "is_new", "label", "in_doubt"),
    [
        pytest.param(LISTED, "8 8", [7, 7], False, "FLAKY", True, id="twice"),
        pytest.param(LISTED, "8 8 7", [7, 7], False, "FLAKY", False, id="then as expected"),
        pytest.param(LISTED, "8 8 8", [7, 7], False, "FAIL", True, id="every time"),
        pytest.param(LISTED, "8 8 8", [7, 8], False, "FLAKY", False, id="trunk has it lately"),
        pytest.param(LISTED, "8 8 8", [7, 7], True, "FLAKY", False, id="the pull request lists it"),
        pytest.param("all: [m]", "8 8 8", [7, 7], False, "FLAKY", False, id="any value is listed"),
        pytest.param(LISTED, "9 8", [7, 7], False, "FAIL", False, id="a listed value clears nothing"),
    ],
)
def test_a_listed_value_that_shows_every_time_is_no_flake(entry, values, trunk, is_new, label, in_doubt):
    before = as_bytes({CUDA: text("count", 7), FLAKY: "" if is_new else entry})
    files = before | as_bytes({FLAKY: f"{entry}\nrocm: [another]"})
    evidence = trunk_with(files, *([executions("count", value)] for value in trunk))
    judgement = judged(files, executions("count", values), settings=SETTINGS)
    finding = of_m(blame(judgement, evidence, files, before))
    assert (finding.label, finding.listing_in_doubt) == (label, in_doubt)


@pytest.mark.parametrize(
    ("first", "second", "label"),
    [("8 9", "8 9", "CONFLICT"), ("8 7", "7", "FLAKE"), ("8 7", "8 8", "CONFLICT"), ("8 8", "8", "FAIL")],
)
def test_job_sets_are_weighed_apart(first, second, label):
    sets = [
        executions("count", values, job(prefix=prefix)) for prefix, values in (("a ", first), ("b ", second))
    ]
    assert of_m(judged(text("count", 7), *sets, settings=SETTINGS)).label == label


@pytest.mark.parametrize(("times", "confirmed"), [((2, 1), False), ((1, 2), False), ((2, 2), True)])
def test_a_row_that_no_shard_has_is_lost_once_for_each_time_that_all_ran(times, confirmed):
    shards = [executions("count", "- " * n, job(shard=shard)) for shard, n in enumerate(times)]
    finding = of_m(judged(text("count", 7), *shards, settings=SETTINGS))
    assert (finding.label, finding.is_confirmed) == ("NO RESULT", confirmed)


@pytest.mark.parametrize(("why", "is_gap"), [(Why.NO_ARTIFACT, True), (Why.NOT_REACHED, False)])
def test_a_repeat_without_results_hides_no_finding(why, is_gap):
    lost = repeated(executions("count", 8), result(Cause(why), settings=SETTINGS))
    judgement = judged(text("count", 7), lost, settings=SETTINGS)
    assert (of_m(judgement).label, bool(judgement.gaps)) == ("FAIL", is_gap)


def test_a_lost_repeat_on_trunk_takes_no_excuse_away():
    files = as_bytes({CUDA: text("count", 7)})
    theirs = repeated(executions("count", 8), result(Cause(Why.NO_ARTIFACT), settings=SETTINGS))
    assert not blame(weighed("count", 7, 8), trunk_with(files, [theirs]), files, files).blocks


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["6", "7", "8", "9", LOST]), min_size=3, max_size=5), st.randoms())
def test_no_order_of_executions_clears_an_agreed_change(values, random):
    finding = of_m(weighed("count", 7, " ".join(random.sample(values, len(values)))))
    changed = [value for value in values if value != "7"]
    if len(set(changed)) < len(changed) or "7" not in values:
        assert finding.blocks
    if len(changed) < 2:
        assert not finding.blocks
