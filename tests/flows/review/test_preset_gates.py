"""PyTorch's gates beyond the accuracy jobs, and its flaky scripts, on the real baselines."""

import re
import subprocess

import pytest

from tests.support import synthesis as torch
from tests.support.pytorch_ci import TorchCI
from tests.support.schemas import data_dir
from tests.support.world import FLAKY_PATH, UPDATE, report, verdicts

SMOKE = torch.torch_job("inductor_torchbench_smoketest_perf", workflow="inductor-periodic")
WRONG = {"accuracy": "fail_accuracy"}


def ci_with(hub, *jobs, files=None, config=""):
    """Only these jobs' baselines are committed, which keeps the tests quick."""
    real = torch.real_baselines(data_dir())
    own = {path: real[path] for job in jobs for path in job.baselines if path in real}
    return TorchCI(hub, own | (files or {}), jobs, config=config)


def test_instruction_counts_are_reported_while_trunks_other_jobs_run_or_fail(world, hub):
    ci = ci_with(hub, torch.PR_TIME_JOB)
    ci.play(None)
    pull = ci.repo.open_pull()
    before = pull.read(torch.PR_TIME)
    (run,) = ci.start(pull)
    run.add_job("win-vs2022-cpu-py3 / test (default, 1, 4, windows.4xlarge)").finish("failure")
    slow = run.add_job("macos-py3-arm64 / test (default, 1, 3, macos-m1-stable)")
    ci.complete(run.jobs[0], {torch.PR_TIME: {"add_loop_eager": {"value": 3456789012}}})
    world.settle()
    assert ([row[0] for row in verdicts(pull)], pull.check.conclusion) == (["FAIL"], "failure")

    assert world.ask(pull, UPDATE).startswith("Updated 1 baseline")
    assert pull.read(torch.PR_TIME) == re.sub(r"(?m)^(add_loop_eager,\w+,)\d+", r"\g<1>3456000000", before)
    assert (slow.conclusion, pull.check.conclusion) == (None, "success")


def test_a_failed_build_in_trunk_leaves_the_instruction_counts_as_a_gap(world, hub):
    ci = ci_with(hub, torch.PR_TIME_JOB)
    ci.play(None)
    pull = ci.repo.open_pull()
    run = pull.start_run("trunk", f"ciflow/trunk/{pull.number}")
    run.add_job("linux-jammy-cuda13.0-py3.10-gcc11 / build").finish("failure")
    run.add_job("linux-jammy-cuda13.0-py3.10-gcc11").finish("skipped")
    run.finish()
    world.settle()

    assert pull.check.conclusion == "failure"
    assert "linux-jammy-cuda13.0-py3.10-gcc11 / build" in report(pull)


def test_operators_fail_above_twice_the_time_and_improve_from_one_and_a_half_times_the_speed(world, hub):
    before = torch.operators_baseline(sizes=3)
    skipped = "batchnorm_N1_C256_cpu_trainingTrue_cudnnFalse"
    slower = "add_in_one[1,1,64]_in_two[1,64,1]_cpu_dtypetorch.float32"
    script = {"benchmarks/operator_benchmark/check_perf_csv.py": f'SKIP_TEST_LISTS = ["{skipped}"]\n'}
    ci = ci_with(hub, torch.OPERATORS_JOB, files={torch.OPERATORS: before, **script})
    times = {
        "add_M1_N64_K64_cpu": "3.0",  # Twice 1.5.
        slower: "21.51",  # From 10.75.
        "add_M2_N64_K64_cpu": "2.0",  # From 3.0.
        "add_M3_N64_K64_cpu": "3.01",  # From 4.5.
        skipped: "999.5",
    }
    pull = ci.repo.open_pull()
    ci.play(pull, {torch.OPERATORS: {name: {"Execution Time": time} for name, time in times.items()}})
    world.settle()
    assert sorted(row[0] for row in verdicts(pull)) == ["FAIL", "FLAKY", "IMPROVED"]

    world.ask(pull, f"{UPDATE} {slower}")
    assert [row[:2] for row in verdicts(pull) if row[0] != "FLAKY"] == [("IMPROVED", "add_M2_N64_K64_cpu")]
    world.ask(pull, UPDATE)
    assert pull.read(torch.OPERATORS) == before.replace(",10.75,", ",21.51,").replace(",3.0,", ",2.0,")
    assert pull.check.conclusion == "success"


def test_a_model_that_fails_only_from_a_warm_cache_fails_and_is_not_recorded(world, hub):
    cold = torch.torch_job("inductor_huggingface")
    ci = ci_with(hub, SMOKE, cold)
    pull = ci.repo.open_pull()
    before = pull.read(torch.WARM_START)
    ci.play(pull, {torch.WARM_START: {"GoogleFnet": WRONG}}, [SMOKE.workflow])
    world.settle()
    assert (verdicts(pull), pull.check.conclusion) == ([("FAIL", "GoogleFnet", "cuda")], "failure")

    ci.play(pull, workflows=[cold.workflow])
    world.ask(pull, UPDATE)
    assert (verdicts(pull), pull.read(torch.WARM_START)) == ([("CONFLICT", "GoogleFnet", "cuda")], before)


def test_more_benchmarks_adds_a_floor_and_the_presets_gates_stay(world, hub):
    config = """more_benchmarks:
  - job: smoketest_perf
    artifact: 'test-reports-*_{job_id}.zip'
    actual: inductor_inference_smoketest.csv
    platform: cuda
    metrics:
      speedup: {better: higher, floor: 4.9}
"""
    ci = ci_with(hub, SMOKE, config=config)
    pull = ci.repo.open_pull()
    (run,) = ci.start(pull)
    members = ci.reports(run.jobs[0], {torch.WARM_START: {"GoogleFnet": WRONG}}, "github")
    members["inductor_inference_smoketest.csv"] = torch.performance_actual([{"name": "nanogpt"}])
    ci.upload(run.jobs[0], members, "github")
    run.jobs[0].finish()
    run.finish()
    world.settle()

    assert sorted(verdicts(pull)) == [("FAIL", "GoogleFnet", "cuda"), ("FAIL", "nanogpt", "cuda")]


@pytest.mark.parametrize(("platform", "listed_for"), [("rocm", "rocm"), ("cuda", "all")])
def test_flaky_and_unflaky_reply_with_a_patch_for_the_script(world, hub, tmp_path, platform, listed_for):
    job, path = torch.torch_job("aot_inductor_timm", platform=platform), f"{torch.DYNAMO}/check_accuracy.py"
    ci = ci_with(hub, job)
    pull = ci.repo.open_pull()
    before = pull.read(path)
    ci.play(pull, {job.baselines[0]: {"dla102": WRONG}})

    def applied(reply, text):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
        patch = re.search(r"(?s)```diff\n(.*?)```", reply)[1]
        subprocess.run(["git", "apply"], input=patch, text=True, cwd=tmp_path, check=True)
        return (tmp_path / path).read_text()

    reply = world.ask(pull, "@bot flaky dla102")
    lists = {**torch.ACCURACY_FLAKY, listed_for: (*torch.ACCURACY_FLAKY[listed_for], "dla102")}
    assert applied(reply, before) == torch.checker_script(lists)
    assert ("for all platforms" in reply) == (listed_for == "all")
    assert (pull.read(path), "dla102" in pull.read(FLAKY_PATH)) == (before, True)

    ci.repo.commit(pull.branch, {path: torch.checker_script(lists)})
    assert applied(world.ask(pull, "@bot unflaky dla102"), pull.read(path)) == before


def test_trunks_jobs_are_not_listed_again_for_another_workflows_job_until_the_end(world, hub):
    ci = ci_with(hub, torch.PR_TIME_JOB, *(torch.torch_job("aot_inductor_timm", (n, 2)) for n in (1, 2)))
    pull = ci.repo.open_pull()
    trunk, inductor = ci.start(pull)
    trunk.add_job("macos-py3-arm64 / test (default, 1, 3, macos-m1-stable)")
    world.settle()

    ci.complete(inductor.jobs[0])
    assert [r.path for r in world.requests_during(world.settle) if f"/runs/{trunk.id}/jobs" in r.path] == []
    assert "1 of 3 jobs finished" in report(pull)

    ci.complete(trunk.jobs[0], {torch.PR_TIME: {"add_loop_eager": {"value": 3456789012}}})
    hub.take_deliveries()  # Its event is lost.
    ci.finish(inductor)
    world.settle()
    assert pull.check.conclusion == "failure"
