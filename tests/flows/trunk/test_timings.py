"""`tolerance: auto` on pull requests and in the sweep."""

from tests.flows.trunk.test_sweep import night
from tests.support.timings import CONFIG, cells_of, learnt, measured
from tests.support.world import CONFIG_PATH, CUDA, ROCM, UPDATE, land, report, run_of

USUAL = {"gemm:1": 100, "gemm:2": 200, "norm:1": 10, "norm:2": 20}
BASELINE = {name: f"{value},20%" for name, value in USUAL.items()}


def timed_repo(world):
    return world.repo({CONFIG_PATH: CONFIG, CUDA: learnt(BASELINE), ROCM: None})


def on_trunk(repo, count, changes):
    for _ in range(count):
        land(repo)
        run_of(repo, cuda=measured(USUAL | changes))


def test_an_unsure_value_is_counted_and_neither_it_nor_a_gain_blocks_or_is_recorded_unasked(world):
    repo = timed_repo(world)
    on_trunk(repo, 1, {})
    pull = repo.open_pull()
    run_of(pull, cuda=measured(USUAL | {"gemm:1": 130, "norm:1": 6}))
    world.settle()
    assert (pull.check.conclusion, "1 unsure" in pull.check.title) == ("neutral", True)
    assert "UNSURE" in report(pull)

    world.ask(pull, UPDATE)
    assert cells_of(pull.read(CUDA)) == BASELINE
    world.ask(pull, f"{UPDATE} gemm")
    assert cells_of(pull.read(CUDA)) == BASELINE | {"gemm:1": "130,20%"}


def test_the_sweep_records_a_gain_and_reports_drift_until_the_kernel_is_named(world):
    repo = timed_repo(world)
    on_trunk(repo, 5, {"gemm:1": 115, "norm:1": 6})
    night(world, repo)
    (proposal,), (issue,) = repo.pulls, repo.issues
    assert cells_of(proposal.read(CUDA)) == BASELINE | {"norm:1": "6,20%"}
    assert "near the edge" in issue.body
    assert ("gemm" in issue.body, "norm" in issue.body) == (True, False)

    proposal.merge()
    world.ask(issue, f"{UPDATE} gemm")
    assert cells_of(repo.pulls[-1].read(CUDA)) == BASELINE | {"gemm:1": "115,20%", "norm:1": "6,20%"}

    repo.pulls[-1].merge()
    night(world, repo)
    assert (issue.state, len(repo.pulls)) == ("closed", 2)


def test_rejected_tolerances_are_not_proposed_again(world):
    repo = timed_repo(world)
    on_trunk(repo, 10, {})
    night(world, repo)
    (proposal,) = repo.pulls
    assert (proposal.title, cells_of(proposal.read(CUDA))["gemm:1"]) == ("Update 4 tolerances", "100,5%")

    proposal.close()
    world.settle()
    on_trunk(repo, 1, {})
    night(world, repo)
    assert (repo.pulls, proposal.state) == ([proposal], "closed")


def test_the_health_issue_calls_no_kernel_a_model_and_offers_no_flaky_entry(world):
    repo = timed_repo(world)
    on_trunk(repo, 3, {"gemm:1": 200, "gemm:2": 400})
    land(repo)
    run_of(repo, cuda=measured({"gemm:1": 200}))
    night(world, repo)
    body = repo.issues[0].body
    assert "many of their benchmarks crashed" in body and "update-expected NAME" in body
    assert "model" not in body.casefold() and "@bot flaky" not in body


def test_the_reply_that_creates_a_baseline_calls_its_rows_new(world):
    repo = world.repo({CONFIG_PATH: CONFIG, CUDA: None, ROCM: None})
    on_trunk(repo, 1, {})
    pull = repo.open_pull()
    run_of(pull, cuda=measured(USUAL))
    assert world.ask(pull, UPDATE).count("NEW |") == len(USUAL)
