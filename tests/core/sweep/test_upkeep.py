"""How the sweep keeps measurements' values and tolerances current."""

import random

import pytest

from bot.core.sweep.health import trunk_health, without_outdated
from bot.core.sweep.history import TrunkRun
from bot.core.sweep.items import Drift
from bot.core.sweep.proposal import propose
from bot.core.verdicts.rules import Verdict
from bot.report.trunk.sweep import issue_body
from tests.support.timings import cells_of, learnt, measured, settings
from tests.support.trunk import REPO_URL, run_at
from tests.support.values import CUDA, as_bytes, job, judged, planned, result, texts


def swept(baseline, runs, edited=(0, None), **options):
    """`edited` is the first run that had this baseline, and the cells of `a:1` before it."""
    config, files = settings(**options), as_bytes({CUDA: baseline} if baseline else {})
    history = [
        TrunkRun(run_at(index), {CUDA: [result(text, job(run=run_at(index)), config)]})
        for index, text in enumerate(runs)
    ]
    older = as_bytes({CUDA: learnt({"a:1": edited[1]})})
    then = {each.run.sha: older if each.run.id < edited[0] else files for each in history}
    found = without_outdated(trunk_health(config, files, history), config, then)
    return found, propose(found, config, files)


def one_row(cells, values, **options):
    runs = [measured({"a:1": value}) for value in values.split()]
    return swept(cells and learnt({"a:1": cells}), runs, **options)


def proposed(proposal):
    assert set(proposal.files) <= {CUDA}, "a measurement is never listed as flaky"
    return cells_of(proposal.files[CUDA].new)["a:1"] if proposal.files else None


def regressions(found):
    return [change.finding.actual for change in found.changes if change.finding.verdict is Verdict.FAIL]


@pytest.mark.parametrize(
    ("cells", "values", "wanted"),
    [
        pytest.param(None, "100 100", None, id="a new row waits"),
        pytest.param(None, "101 100 99", "100,", id="three runs give its value"),
        pytest.param(None, "100 " * 5, "100,5%", id="five give its tolerance"),
        pytest.param("100,", "100 " * 4, None, id="no first tolerance from four"),
        pytest.param("100,", "100 " * 5, "100,5%", id="a first tolerance"),
        pytest.param("104,", "100 " * 5, "100,5%", id="which centres the value"),
        pytest.param("100,5%", "101 102 101 100 101 102 101", None, id="a value barely changed"),
        pytest.param("100,16%", "100 98 102 " * 4, None, id="a tolerance barely changed"),
        pytest.param("100,5%", "100 100 160 " + "100 " * 9, None, id="one spike widens nothing"),
        pytest.param("100,5%", "100 110 90 " * 4, "100,76%", id="noise widens"),
        pytest.param("100,40%", "100 " * 9, None, id="nine quiet runs do not narrow"),
        pytest.param("100,40%", "100 " * 10, "100,5%", id="ten do"),
        pytest.param("100,5%", "100 " * 5 + "80 80", None, id="a gain waits"),
        pytest.param("100,5%", "100 " * 5 + "80 80 80", "80,5%", id="until it lasts"),
    ],
)
def test_what_the_pull_request_holds(cells, values, wanted):
    assert proposed(one_row(cells, values)[1]) == wanted


@pytest.mark.parametrize("level", [107, 120, 200, 1000])
@pytest.mark.parametrize("cells", ["100,5%", "100,"])
def test_a_slowdown_never_widens_a_tolerance_on_any_night(cells, level):
    for nights in (1, 2, 3, 6, 25):
        found, proposal = one_row(cells, "100 " * 8 + f"{level} " * nights)
        assert proposed(proposal) in (None, "100,5%")
        assert regressions(found) == ([str(level)] if nights >= 3 else [])


@pytest.mark.parametrize("before", [1, 2, 8])
@pytest.mark.parametrize("old", ["80 ", "130 ", "93 96 "])
def test_the_level_before_an_accepted_change_is_no_noise(old, before):
    edited = len(old.split()) * before, f"{old.split()[0]},5%"
    for nights in (4, 7, 10, 14):
        assert proposed(one_row("100,5%", old * before + "100 " * nights, edited=edited)[1]) is None


@pytest.mark.parametrize("before", ["100,5%", "108,5%", "100,20%"])
@pytest.mark.parametrize(("newer_runs", "wanted"), [(0, None), (9, None), (10, "100,5%")])
def test_a_hand_edit_stays_until_newer_runs_contradict_it(before, newer_runs, wanted):
    assert proposed(one_row("108,20%", "100 " * (12 + newer_runs), edited=(12, before))[1]) == wanted


def test_a_slowdown_that_was_mended_is_no_noise():
    assert proposed(one_row("100,5%", "100 100 100 130 130 130 130 100 100 100 100")[1]) is None


@pytest.mark.parametrize("seed", [0, 1, 7])
def test_merging_every_night_does_not_swallow_a_noisy_slowdown(seed):
    chance, cells, values = random.Random(seed), "100,10%", []
    for night in range(18):
        values.append(f"{(100 if night < 10 else 114) * chance.lognormvariate(0, 0.025):.1f}")
        found, proposal = one_row(cells, " ".join(values))
        cells = proposed(proposal) or cells
    assert cells.startswith("100,")
    assert regressions(found) or found.of(Drift)


def test_a_lasting_slowdown_is_proposed_only_if_the_config_asks():
    values = "100 " * 5 + "120 " * 3
    assert proposed(one_row("100,5%", values, top={"sweep": {"regressions": "propose"}})[1]) == "120,5%"


def test_spikes_over_a_fixed_tolerance_get_advice_and_no_flaky_entry():
    values = ["174"] * 60
    values[20] = values[45] = "200"
    found, proposal = one_row("174,", " ".join(values), tolerance="5%")

    assert not proposal.files
    assert "Set `tolerance: auto`" in issue_body(found, proposal, REPO_URL)
    assert judged(learnt({"a:1": "174,"}), measured({"a:1": 1740}), settings=settings(tolerance="5%")).blocks


@pytest.mark.parametrize(
    ("tolerance", "cells", "values", "recentred"),
    [
        ("auto", "100,20%", "100 101 102 103 110 110 111 110 111", "110,20%"),
        ("auto", "100,20%", "100 102 104 106 108 110 112 114 116 116 117 116", "116,20%"),
        pytest.param("auto", "100,44%", "100 120 100 120 120 120 120 120", "120,44%", id="taken for noise"),
        ("auto", "100,5%", "103 " * 5, None),
        ("auto", "100,20%", "100 102 104 106 106 106 106 106 106", None),
        ("auto", "100,20%", "100 100 100 100 100 118 118", None),
        ("5%", "100.0,", "104.9 " * 5, "104.9,"),
        ("5%", "100,", "103 " * 5, None),
        ("5%", "100,", "95.1 " * 5, None),
    ],
)
def test_drift_goes_in_the_issue_and_naming_the_model_recentres_it(tolerance, cells, values, recentred):
    found, proposal = one_row(cells, values, tolerance=tolerance)
    named = texts(planned(found.as_shown(), "a"))

    assert not proposal.files
    assert ("near the edge" in issue_body(found, proposal, REPO_URL)) == bool(recentred)
    assert named == ({CUDA: learnt({"a:1": recentred})} if recentred else {})


def test_a_first_baseline_is_learnt_on_the_newest_device_alone():
    runs = [measured({"a:1": cells}, "ms,gpu") for cells in ["100,H100"] * 6 + ["50,H200"] * 5]
    assert proposed(swept(None, runs, entry={"hardware": "gpu"})[1]) == "50,5%,H200"


@pytest.mark.parametrize(("level", "wanted"), [(51, "51,5%"), (50, None), (0.1, None)])
def test_a_gain_that_is_too_good_is_a_question_and_no_proposal(level, wanted):
    found, proposal = one_row("100,5%", "100 " * 5 + f"{level} " * 12)
    assert proposed(proposal) == wanted
    assert ("still do its work?" in issue_body(found, proposal, REPO_URL)) == (wanted is None)


def test_a_row_that_is_below_its_floor_and_later_absent():
    runs = [measured({"a:1": 1, "b:1": 3}), measured({"b:1": 3}), measured({"b:1": 3})]
    found, proposal = swept(None, runs, better="higher", tolerance=None, floor=2)
    assert (found.changes, proposal.files) == ([], {})
