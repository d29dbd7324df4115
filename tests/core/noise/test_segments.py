"""The steps, flakes and drift that `segments` finds in one cell's series."""

from random import Random

import pytest

from bot.core.noise.segments import segments
from bot.report.trunk.sweep import issue_body, pull_body
from tests.core.sweep.test_upkeep import one_row, swept
from tests.support.timings import learnt, measured
from tests.support.trunk import REPO_URL
from tests.support.values import CUDA


def examined(values, **options):
    found, _ = one_row("100,5%", values, **options)
    (only,) = segments(found.history.timelines[CUDA].series(), agree=3)
    return only


@pytest.mark.parametrize(
    ("values", "steps"),
    [
        pytest.param(
            "100 " * 5 + "107 " * 10 + "321 " * 3, [(5, "107"), (15, "321")], id="small, then large"
        ),
        pytest.param("100 " * 5 + "150 " * 3 + "200 " * 3, [(5, "150"), (8, "200")], id="close together"),
        pytest.param("100 " * 5 + "150 " * 3 + "100 " * 3, [(5, "150"), (8, "100")], id="and its revert"),
        pytest.param("100 " * 5 + "104 300 300 300", [(6, "300")], id="it is where the jump is"),
        pytest.param("100 " * 5 + "150 150 " + "100 " * 5, [], id="two spikes are none"),
        pytest.param("100 " * 5 + "150 100 150 150 " + "100 " * 6, [], id="nor are three apart"),
        pytest.param(" ".join(str(100 + run) for run in range(30)), [], id="nor is slow drift"),
    ],
)
@pytest.mark.parametrize("tolerance", ["auto", "5%"])
def test_each_step_has_its_own_runs(values, steps, tolerance):
    found = examined(values, tolerance=tolerance).steps
    assert [(step.at, step.new) for step in found] == steps
    assert all(step.before == step.at - 1 for step in found)


def test_two_gains_that_noise_could_explain_make_one_clear_step():
    values = " ".join(f"{level * factor:.0f}" for level in (200, 160, 125) for factor in [1, 1.04, 0.97] * 3)
    (step,) = examined(values).steps
    assert step.at in (9, 18)


@pytest.mark.parametrize("seed", range(40))
def test_any_history_can_be_swept_and_nothing_worse_is_proposed(seed):
    chance = Random(seed)
    rule = chance.choice([{}, {"tolerance": "5%"}, {"tolerance": 2}, {"tolerance": None, "floor": 90}])
    options = rule | {"better": "higher" if "floor" in rule else chance.choice(["higher", "lower"])}
    cells = ["100", "101", "97", "130", "60", "0", "-5", "", "1e90", None]
    values = [value for value in chance.choices(cells, k=7) for _ in range(chance.randint(1, 6))]
    runs = [measured({"b:1": 100} | ({} if value is None else {"a:1": value})) for value in values]
    baseline = chance.choice([{"a:1": "100,5%"}, {"a:1": "100,"}, {"a:1": "0,"}, {}])
    top = {"sweep": {"agree": chance.randint(1, 4)}}

    found, proposal = swept(learnt(baseline | {"b:1": "100,5%"}), runs, top=top, **options)

    assert len(issue_body(found, proposal, REPO_URL) + pull_body(proposal, REPO_URL, found)) < 10_000
    assert not any(change.finding.is_worse for change, _ in proposal.changes)
