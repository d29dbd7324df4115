"""Why a value moved, and the command that reproduces it."""

import re

import pytest

from tests.support.graph_breaks import TRACEBACK, side_file
from tests.support.pytorch_ci import TorchCI
from tests.support.synthesis import baseline_text, full_path, torch_job
from tests.support.world import CONFIG, CONFIG_PATH, csv, report

ENCODERS = [f"encoder_{number}" for number in range(40)]
LIKE = dict.fromkeys(ENCODERS, "encoder") | {"chatty": "chatty", "detector": "detector"}
WITH_DETAILS = CONFIG + "    details: {file: why.csv}\n    reproduce: 'bench.py {suite} --only {name}'\n"
SPILL = "name,reason,place\nalexnet,register spill,conv.cu:12\n"


def play_timm(ci, pull, planted=None, log=""):
    (run,) = ci.start(pull)
    (job,) = run.jobs
    breaks = side_file("pull" if pull else "trunk", LIKE)
    ci.upload(
        job, ci.reports(job, planted) | {"test/test-reports/training_timm_model_graph_breaks.csv": breaks}
    )
    job.finish("failure" if planted else "success", log)
    run.finish()


def pytorch_pull(hub):
    rows = baseline_text(*(f"{name},pass,3" for name in LIKE))
    baselines = {full_path(f"inductor_timm_{mode}.csv"): rows for mode in ("inference", "training")}
    ci = TorchCI(hub, baselines, [torch_job("inductor_timm")])
    play_timm(ci, None)
    pull = ci.repo.open_pull()
    planted = {name: {"graph_breaks": 5} for name in ENCODERS}
    planted |= {"chatty": {"graph_breaks": 2}, "detector": {"accuracy": "fail_to_run"}}
    log = f"cuda train chatty\npass\ncuda train detector\n{TRACEBACK}fail_to_run\n" + "compiling\n" * 30_000
    play_timm(ci, pull, {"inductor_timm_training.csv": planted}, log)
    return pull


def test_forty_models_with_one_new_graph_break_are_one_reason(world, hub):
    pull = pytorch_pull(hub)
    world.settle()

    first_screen, _, folds = report(pull).partition("<details>")
    assert re.search(
        r"\*\*New\*\* in 40 models: `+ Unsupported Tensor.item.* at `zoo/models.py:10 in attention`",
        first_screen,
    )
    assert re.search(r"log of `detector`: .*NotImplementedError: no kernel for aten.softmax", first_screen)
    assert "Why: 3 reasons" in folds
    assert "**Gone** from `chatty`: `` Failed to trace builtin operator" in folds
    assert (
        "timm_models.py --only detector --ci --accuracy --explain --inductor --device cuda --training --amp\n"
        in folds
    )

    world.restart()
    again = world.requests_during(lambda: (pull.close(), pull.reopen(), world.settle()))
    assert [r.path for r in again if re.search(r"\.zip$|/logs$", r.path)] == []
    assert any("/jobs" in request.path for request in again)


def run_with(where, why, changes=None):
    run = where.start_run("benchmarks")
    job = run.add_job("bench (cuda, vision, 1)")
    artifact = job.upload(
        "results-cuda-vision-1", {"vision.csv": csv(changes)} | ({"why.csv": why} if why else {})
    )
    job.finish()
    run.finish()
    return artifact


def test_a_side_file_stays_text_and_trunk_needs_none(install):
    repo = install.repo({CONFIG_PATH: WITH_DETAILS})
    run_with(repo, None)
    pull = repo.open_pull()
    run_with(pull, SPILL.replace("register spill", '"`@team\n</details>"'), {"alexnet": "pass,1"})
    install.settle()

    assert "**New** in `alexnet`: `` `@team · </details> `` at `conv.cu:12`" in report(pull)
    assert report(pull).count("conv.cu:12") == 1
    assert "```sh\nbench.py vision --only alexnet\n```" in report(pull)


@pytest.mark.parametrize(
    ("why", "words"),
    [
        (b"\xff\x00\x01", "why.csv"),
        ("name,cause\nalexnet,x\n", "has no column 'reason'"),
        (SPILL + "m,x,y\n" * 20_000, "limit of 20,000 rows"),
    ],
    ids=["binary", "other columns", "large"],
)
def test_a_bad_side_file_costs_only_the_explanation(world, why, words):
    pull = world.repo({CONFIG_PATH: WITH_DETAILS, "expected/rocm/vision.csv": None}).open_pull()
    run_with(pull, why, {"alexnet": "pass,1"})
    world.settle()

    assert (pull.check.conclusion, pull.check.title) == ("failure", "1 failure")
    assert re.search(f"No details from .*{words}", report(pull))


def test_without_trunks_file_no_line_is_called_new(world):
    repo = world.repo({CONFIG_PATH: WITH_DETAILS})
    on_trunk = run_with(repo, SPILL)
    world.settle()
    on_trunk.expire()
    pull = repo.open_pull()
    run_with(pull, SPILL, {"alexnet": "pass,1"})
    world.settle()

    assert "In `alexnet` (not compared with trunk): `register spill`" in report(pull)
    assert "**New**" not in report(pull)


def test_a_log_that_cannot_be_fetched_does_not_hold_up_the_verdict(world):
    pull = world.repo({"expected/rocm/vision.csv": None}).open_pull()
    run_with(pull, None, {"alexnet": "fail_to_run,0"})
    world.hub.fail("GET", "/logs$", 403, times=None)
    world.settle()

    assert (pull.check.conclusion, pull.check.title) == ("failure", "1 failure")


def test_side_files_need_no_second_listing_of_the_artifacts(world):
    pull = world.repo({CONFIG_PATH: WITH_DETAILS}).open_pull()
    run_with(pull, SPILL, {"alexnet": "pass,1"})
    paths = [request.path for request in world.requests_during(world.settle)]

    assert "`register spill`" in report(pull)
    assert sum(path.endswith("/artifacts") for path in paths) == 1


def test_a_report_without_findings_costs_no_more_requests(world):
    def requests(name, config):
        run_with(world.repo({CONFIG_PATH: config, "expected/rocm/vision.csv": None}, name).open_pull(), SPILL)
        return len(world.requests_during(world.settle))

    requests("acme/first", CONFIG)  # It pays for the token, and for files that are then cached.
    requests("acme/second", WITH_DETAILS)
    assert requests("acme/plain", CONFIG) == requests("acme/detailed", WITH_DETAILS)
