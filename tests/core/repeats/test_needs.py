"""What is measured again, and what is not. Values are listed oldest first."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bot.core.ci import tested
from bot.core.ci.results import Cause, Why
from bot.core.repeats.needs import requests_for, seen_once
from bot.core.review.on_trunk import TrunkEvidence, blame
from tests.support.evidence import repeated, trunk_with
from tests.support.values import (
    CUDA,
    FLAKY,
    NOON,
    ROCM,
    as_bytes,
    assessed,
    config,
    job,
    judged,
    result,
    run,
    table,
)

BASE = "b" * 40
SETTINGS = config(
    metrics={
        "status": {"good": ["pass"]},
        "count": {"better": "lower"},
        "ms": {"better": "lower", "tolerance": "auto"},
    }
)
MODELS = "mnopqr"


def text(*rows):
    """The first models have these cells. None leaves one out, and the others are as expected."""
    cells = [*rows, *["pass,7,100,1"] * (len(MODELS) - len(rows))]
    lines = (f"{name},{row}" for name, row in zip(MODELS, cells, strict=True) if row)
    return table(*lines, header="name,status,count,ms,unique_graphs")


USUAL, EIGHT, SLOW = text(), text("pass,8,100,1"), text("pass,7,110,1")
CRASH = text("crash,0,0,0")
FILES = as_bytes({CUDA: USUAL, ROCM: USUAL})
OF_BASE = run(9, sha=BASE)


def ours(*actuals, platform="cuda"):
    of_job = job(platform, started_at=NOON)
    return repeated(*(result(actual, of_job, SETTINGS) for actual in actuals)).built_on(
        {1: tested.Tested(BASE)}
    )


def theirs(*actuals, age=timedelta(0)):
    of_job = job(run=OF_BASE, started_at=NOON - age)
    return [repeated(*(result(actual, of_job, SETTINGS) for actual in actuals))]


def needs(*results, trunk=None, files=FILES, fork_point=None):
    trunk = trunk or trunk_with(files, theirs(USUAL), base=BASE)
    judgement = blame(judged(files, *results, settings=SETTINGS), trunk, files, fork_point or files)
    return requests_for(assessed(judgement, trunk=trunk))


def whys(requests):
    return " ".join(request.why.name for request in requests)


@pytest.mark.parametrize(
    ("actuals", "wanted"),
    [
        pytest.param([USUAL], "", id="nothing changed"),
        pytest.param([EIGHT], "CHANCE", id="a count, once"),
        pytest.param([text("pass,6,100,1")], "CHANCE", id="a better count, once"),
        pytest.param([EIGHT, EIGHT], "", id="confirmed"),
        pytest.param([EIGHT, USUAL], "", id="cleared"),
        pytest.param([USUAL, EIGHT], "CHANCE", id="only in the repeat"),
        pytest.param([text(None)], "CHANCE", id="a lost row"),
        pytest.param([SLOW], "UNSURE", id="unsure"),
        pytest.param([SLOW, text("pass,7,111,1")], "CHANCE", id="a timing, twice"),
        pytest.param([SLOW, text("pass,7,111,1"), text("pass,7,112,1")], "", id="a timing, three times"),
        pytest.param([text("pass,7,80,1")], "", id="a gain that does not block"),
        pytest.param([text(*["pass,8,100,1"] * 4)], "CHANCE", id="four rows alike"),
        pytest.param([text(*["pass,8,100,1"] * 5)], "", id="many rows alike"),
        pytest.param([text(*(f"pass,{n},100,1" for n in range(8, 13)))], "CHANCE", id="many rows, not alike"),
        pytest.param([text(*["crash,0,0,0"] * 5)], "", id="many crashes"),
        pytest.param([text(*["OOM,0,0,0"] * 5)], "CHANCE", id="a bad machine"),
        pytest.param([USUAL + "new,pass,1,1,1\n"], "", id="a new row"),
        pytest.param([EIGHT + "new,pass,1,1,1\n"], "", id="the check fails anyway"),
        pytest.param([Cause(Why.NO_ARTIFACT)], "GAP", id="a gap that may go away"),
        pytest.param([Cause(Why.FILTERED_OUT)], "", id="a gap that will not"),
    ],
)
def test_only_what_could_change_the_conclusion_is_repeated(actuals, wanted):
    assert whys(needs(ours(*actuals))) == wanted


@pytest.mark.parametrize(("rocm", "wanted"), [(EIGHT, "BASE BASE"), (text("pass,9,100,1"), "CHANCE CHANCE")])
def test_a_change_that_two_jobs_show_alike_needs_only_its_base(rocm, wanted):
    assert whys(needs(ours(EIGHT), ours(rocm, platform="rocm"), trunk=TrunkEvidence())) == wanted


def test_an_unreadable_file_fails_the_check_anyway():
    assert needs(ours(EIGHT), ours(USUAL, platform="rocm"), files=FILES | {ROCM: b"======="}) == []


@pytest.mark.parametrize(
    ("commits", "fields", "wanted"),
    [
        pytest.param([theirs(USUAL)], {}, None, id="the base is known"),
        pytest.param([theirs(USUAL)], {"behind": 1}, 1, id="an older commit"),
        pytest.param([theirs(USUAL)], {"behind": 1, "runs_of_bases": [OF_BASE]}, 1, id="its run left it out"),
        pytest.param(
            [theirs(USUAL)],
            {"behind": 1, "runs_of_bases": [replace(OF_BASE, conclusion="failure")]},
            9,
            id="its run broke",
        ),
        pytest.param([theirs(USUAL, age=timedelta(days=1))], {}, None, id="a day old"),
        pytest.param([theirs(USUAL, age=timedelta(hours=25))], {}, 9, id="the machines may have changed"),
        pytest.param([theirs(USUAL), theirs(EIGHT)], {}, 9, id="trunk had the value lately"),
        pytest.param([theirs(USUAL, USUAL, USUAL), theirs(EIGHT)], {}, None, id="but the base never has"),
    ],
)
def test_the_base_is_measured_before_a_confirmed_change_is_blamed(commits, fields, wanted):
    requests = needs(ours(EIGHT, EIGHT, EIGHT), trunk=trunk_with(FILES, *commits, base=BASE, **fields))
    assert [(r.why.name, r.job.run.id, r.commit) for r in requests] == (
        [("BASE", wanted, BASE)] if wanted else []
    )


@pytest.mark.parametrize(
    ("behind", "edited", "wanted"), [(1, False, "BASE"), (0, False, "CHANCE"), (1, True, "CHANCE")]
)
def test_trunks_run_of_the_base_is_waited_for_first(behind, edited, wanted):
    going = [replace(OF_BASE, conclusion=None)]
    trunk = trunk_with(FILES, theirs(USUAL), base=BASE, behind=behind, runs_of_bases=going)
    fork_point = as_bytes({CUDA: text("pass,3,100,1")}) if edited else FILES
    (request,) = needs(ours(EIGHT), trunk=trunk, fork_point=fork_point)
    assert (request.why.name, request.job.conclusion is None) == (wanted, wanted == "BASE")


@pytest.mark.parametrize(
    ("entry", "actuals", "trunk", "wanted"),
    [
        pytest.param("{model: m, values: [8]}", [EIGHT], USUAL, "FLAKY", id="trunk has not shown it"),
        pytest.param("{model: m, values: [8]}", [EIGHT], EIGHT, "", id="trunk has"),
        pytest.param("{model: m, values: [8]}", [EIGHT, USUAL], USUAL, "", id="it came back"),
        pytest.param("{model: m, values: [8]}", [EIGHT] * 3, USUAL, "BASE", id="it never did"),
        pytest.param("m", [EIGHT], USUAL, "", id="any value is listed"),
        pytest.param("m", [CRASH], USUAL, "FLAKY", id="a crash left the count unmeasured"),
        pytest.param("m", [CRASH, CRASH], USUAL, "", id="it is tried once"),
        pytest.param("m", [CRASH], CRASH, "", id="it crashes on trunk too"),
        pytest.param("{model: m, may_be_absent: true}", [text(None)], USUAL, "FLAKY", id="a lost row"),
    ],
)
def test_a_listed_flake_is_repeated_where_it_may_hide_harm(entry, actuals, trunk, wanted):
    files = FILES | as_bytes({FLAKY: f"all: [{entry}]"})
    assert (
        whys(needs(ours(*actuals), trunk=trunk_with(files, theirs(trunk), base=BASE), files=files)) == wanted
    )


@pytest.mark.parametrize(
    ("actuals", "models"),
    [
        ([EIGHT], ["m"]),
        ([EIGHT, EIGHT], []),
        ([text(*["pass,8,100,1"] * 5)], []),
        ([USUAL + "x,pass,1,1,1\n"], []),
    ],
)
def test_what_an_update_has_seen_only_once(actuals, models):
    judgement = judged(FILES, ours(*actuals), settings=SETTINGS)
    changed = [f for f in judgement.findings if f.changed]
    assert [finding.model for finding in seen_once(changed, judgement)] == models


@pytest.mark.parametrize(("status", "wanted"), [("ecc_error", "CHANCE"), ("OOM", "")])
def test_the_project_says_which_statuses_a_bad_machine_gives(status, wanted):
    own = config({"update": {"machine_statuses": ["ECC"]}}, metrics={"status": {"good": ["pass"]}})
    judgement = judged(FILES, text(*[f"{status},0,0,0"] * 5), settings=own)
    assert whys(requests_for(assessed(judgement))) == wanted


def test_a_row_whose_key_is_spelt_another_way_is_repeated_too():
    files = as_bytes({CUDA: "name,count\n1024,7\n"})
    of_project = config(metrics={"count": {"better": "lower"}})
    judgement = judged(files, "name,count\n1024.0,8\n", settings=of_project)
    assert whys(requests_for(assessed(judgement))) == "CHANCE"


def test_a_request_names_the_findings_that_it_could_change():
    (request,) = needs(ours(text("pass,8,100,1", "pass,7,100,1", "pass,9,100,1")))
    assert [(f.model, f.metric) for f in request.findings] == [("m", "count"), ("o", "count")]


def test_many_timings_that_moved_alike_may_be_one_slow_machine():
    assert whys(needs(ours(text(*["pass,7,300,1"] * 5)))) == "CHANCE"


def test_counts_are_alike_by_their_step_not_by_their_value():
    files = as_bytes({CUDA: text(*(f"pass,{n},100,1" for n in range(5)))})
    actual = text(*(f"pass,{n + 10},100,1" for n in range(5)))
    judgement = judged(files, ours(actual), settings=SETTINGS)
    changed = [f for f in judgement.findings if f.changed]
    assert (len(changed), seen_once(changed, judgement)) == (5, [])


@pytest.mark.parametrize(("executions", "wanted"), [(2, "BASE"), (3, "")])
def test_a_base_that_may_flake_is_measured_three_times(executions, wanted):
    trunk = trunk_with(FILES, theirs(*[USUAL] * executions), theirs(EIGHT), base=BASE)
    assert whys(needs(ours(EIGHT, EIGHT, EIGHT), trunk=trunk)) == wanted
