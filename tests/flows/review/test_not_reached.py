"""CI's own checker stops a job at its first failed file. Only trunk's changes excuse what comes after."""

import pytest

from tests.support.pytorch_ci import TorchCI
from tests.support.synthesis import baseline_text, full_path, torch_job
from tests.support.world import UPDATE, report, verdicts

INFERENCE, TRAINING = "inductor_timm_inference.csv", "inductor_timm_training.csv"
DRIFT = {"levit_128": {"graph_breaks": 8}}
OWN = {"convit_base": {"graph_breaks": 4}}
BASELINES = {
    full_path(name): baseline_text("convit_base,pass,5", "levit_128,pass,7") for name in (INFERENCE, TRAINING)
}


@pytest.fixture
def ci(hub):
    return TorchCI(hub, BASELINES, [torch_job("inductor_timm")])


def test_trunks_drift_that_stops_every_job_is_neutral_and_lists_the_file(world, ci):
    ci.play(None, {INFERENCE: DRIFT})
    pull = ci.repo.open_pull()
    ci.play(pull, {INFERENCE: DRIFT})
    world.settle()
    assert (pull.check.conclusion, verdicts(pull)) == ("neutral", [("ON TRUNK", "levit_128", "cuda")])
    assert "not reached" in pull.check.title
    assert "so `inductor_timm_training` was not reached" in report(pull)
    assert "left no result for it" in world.ask(pull, "@bot explain convit_base")


def test_the_pull_requests_own_change_still_blocks_once_it_is_recorded(world, ci):
    ci.play(None, {INFERENCE: DRIFT})
    pull = ci.repo.open_pull()
    ci.play(pull, {INFERENCE: DRIFT | OWN})
    world.ask(pull, UPDATE)
    assert (pull.check.conclusion, pull.check.title) == ("failure", "1 job without results")

    ci.play(pull, {INFERENCE: DRIFT})
    world.settle()
    assert pull.check.conclusion == "neutral"


def test_it_blocks_if_trunks_job_went_on(world, ci):
    ci.stops_at_a_failed_check = False
    ci.play(None, {INFERENCE: DRIFT})
    ci.stops_at_a_failed_check = True
    pull = ci.repo.open_pull()
    ci.play(pull, {INFERENCE: DRIFT})
    world.settle()
    assert pull.check.conclusion == "failure"


def test_a_job_that_goes_on_after_a_failed_check_needs_one_round(world, ci):
    ci.stops_at_a_failed_check = False
    pull = ci.repo.open_pull()
    ci.play(pull, {INFERENCE: OWN, TRAINING: OWN})
    assert "second round" not in world.ask(pull, UPDATE)
    assert pull.check.conclusion == "success"
