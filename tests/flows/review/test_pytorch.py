"""PyTorch as it is, with the two-line config; and the cases from its history that need other keys."""

import re

import pytest

from tests.support.forked import ForkedServer
from tests.support.pytorch_ci import TorchCI
from tests.support.schemas import data_dir
from tests.support.synthesis import (
    ACCURACY_FLAKY,
    DYNAMO,
    EXPECTED,
    PR_TIME,
    baseline_text,
    checker_script,
    full_path,
    torch_job,
)
from tests.support.world import CONFIG, CONFIG_PATH, CUDA, ROCM, csv, job, replies, report, rows, verdicts

MODELS = ("alexnet,pass,0", "hf_T5,pass,5", "moondream,pass,0", "resnet50,pass,7")
AOT, ROCM_AOT = "aot_inductor_torchbench_inference.csv", "rocm/aot_inductor_torchbench_inference.csv"
CPU = "cpu_inductor_torchbench_inference.csv"
JOBS = (
    torch_job("aot_inductor_torchbench", (1, 2)),
    torch_job("aot_inductor_torchbench", (2, 2)),
    torch_job("aot_inductor_torchbench", platform="rocm", workflow="inductor-periodic"),
    torch_job("cpu_inductor_torchbench", platform="cpu", workflow="inductor-nightly"),
)
FEWER = {"hf_T5": {"graph_breaks": 4}}
WRONG = {"accuracy": "fail_accuracy"}


@pytest.fixture
def ci(hub):
    return TorchCI(hub, {full_path(path): baseline_text(*MODELS) for path in (AOT, ROCM_AOT, CPU)}, JOBS)


def test_a_clean_run_of_all_real_jobs_is_green_and_reads_little(world, hub):
    ci = TorchCI.real(hub, data_dir(), zip_bytes=5 * 2**20)
    pull = ci.repo.open_pull(fork=ci.repo.fork("ada"))
    ci.play(pull)
    world.settle()

    assert (pull.check.conclusion, pull.check.title) == ("success", "All as expected")
    assert "86 of 86 jobs finished" in report(pull)
    assert sum(r.sent for r in hub.requests if r.host == "storage") < 0.03 * 86 * ci.zip_bytes


def test_through_the_server_planted_changes_show_once_and_reach_the_right_files(hub, tmp_path):
    ci = TorchCI.real(hub, data_dir())
    before = {path: ci.repo.read(path) for each in ci.jobs for path in each.baselines}
    edits = {
        "inductor_timm_training.csv": ("cspdarknet53", WRONG, "fail_accuracy,7"),
        "rocm/aot_eager_huggingface_training.csv": ("AlbertForMaskedLM", {"graph_breaks": 3}, "pass,3"),
        "cpu_inductor_freezing_timm_inference.csv": ("levit_128", {"graph_breaks": 2}, "pass,2"),
    }
    pull = ci.repo.open_pull()
    tested = pull.head_sha
    ci.play(pull, {path: {model: cells} for path, (model, cells, _) in edits.items()})
    with ForkedServer(hub, f"sqlite:///{tmp_path}/bot.sqlite", {"BASELINE_BOT_BATCH_SECONDS": "0"}) as server:
        # A job's start tells nothing, and the last of each kind is enough to say where to look.
        for delivery in hub.take_deliveries()[-3:]:
            hub.send(delivery)
        server.settle()
        assert sorted(verdicts(pull)) == [
            ("FAIL", "cspdarknet53", "cuda"),
            ("FAIL", "levit_128", "cpu"),
            ("IMPROVED", "AlbertForMaskedLM", "rocm"),
        ]
        pull.say("@bot update-expected")
        server.settle()

    assert {path: pull.read(path) for path in before if pull.read(path) != before[path]} == {
        full_path(path): re.sub(f"(?m)^{model},.*", f"{model},{row}", before[full_path(path)])
        for path, (model, _, row) in edits.items()
    }
    assert ci.repo.log(pull.branch)[1].sha == tested
    assert (len(replies(pull)), pull.check.conclusion) == (1, "success")


def test_several_workflows_make_one_report_that_ends_with_the_last(world, ci):
    pull = ci.repo.open_pull()
    seen = []
    for run in ci.start(pull):
        ci.finish(run, dict.fromkeys((AOT, ROCM_AOT, CPU), FEWER))
        world.settle()
        seen.append((sorted(platform for *_, platform in verdicts(pull)), pull.check.conclusion))

    assert seen == [(["cuda"], None), (["cuda", "rocm"], None), (["cpu", "cuda", "rocm"], "failure")]
    assert len(pull.comments) == len(ci.repo.checks) == 1


def test_a_job_whose_upload_to_the_bucket_failed_is_read_from_github(world, ci):
    pull = ci.repo.open_pull()
    (run,) = ci.start(pull, ["inductor"])
    ci.complete(run.jobs[0], {AOT: FEWER}, store="github")
    ci.finish(run)
    world.settle()

    assert pull.check.title.partition(";")[0] == "1 improvement to record"


def test_an_early_job_is_reported_early_and_the_update_waits_for_the_rest(world, ci):
    pull = ci.repo.open_pull()
    tested, runs = pull.head_sha, ci.start(pull)
    ci.complete(runs[0].jobs[0], {AOT: FEWER})
    world.settle()
    assert (verdicts(pull), pull.check.status) == ([("IMPROVED", "hf_T5", "cuda")], "in_progress")
    assert "1 of 4 jobs finished" in report(pull)

    assert world.ask(pull, "@bot update-expected").startswith("Waiting")
    for run in runs:
        assert pull.head_sha == tested
        ci.finish(run, {CPU: FEWER})
        world.settle()

    (reply,) = replies(pull)
    assert reply.startswith("Updated 2 baselines")
    assert ["hf_T5,pass,4" in pull.read(full_path(path)) for path in (AOT, ROCM_AOT, CPU)] == [
        True,
        False,
        True,
    ]
    assert pull.check.conclusion == "success"


def test_trunks_drift_is_not_blamed_on_a_tag_run(world, ci):
    ci.play(None, {AOT: FEWER})
    pull = ci.repo.open_pull()
    ci.play(pull, {AOT: FEWER})
    world.settle()

    assert (verdicts(pull), pull.check.conclusion) == ([("ON TRUNK", "hf_T5", "cuda")], "success")


def test_the_scripts_flaky_lists_count_by_platform_and_by_metric(world, ci):
    pull = ci.repo.open_pull()
    planted = {"alexnet": WRONG, "moondream": WRONG}
    ci.play(pull, {AOT: planted, ROCM_AOT: planted, CPU: {"moondream": {"graph_breaks": 1}}})
    world.settle()

    assert sorted(verdicts(pull)) == [
        ("FAIL", "alexnet", "cuda"),
        ("FAIL", "moondream", "cpu"),
        ("FLAKY", "alexnet", "rocm"),
        ("FLAKY", "moondream", "cuda"),
        ("FLAKY", "moondream", "rocm"),
    ]


def test_a_pull_request_that_lists_a_model_in_a_script_sees_the_effect(world, ci):
    script = checker_script({**ACCURACY_FLAKY, "all": (*ACCURACY_FLAKY["all"], "hf_T5")})
    pull = ci.repo.open_pull({f"{DYNAMO}/check_accuracy.py": script})
    ci.play(pull, {AOT: {"hf_T5": WRONG}})
    world.settle()

    assert (verdicts(pull), pull.check.conclusion) == ([("FLAKY", "hf_T5", "cuda")], "success")
    assert "loosen" in pull.check.title.lower()


def test_a_performance_job_that_writes_a_file_of_the_same_name_is_not_read(world, hub):
    jobs = [torch_job("aot_inductor_torchbench"), torch_job("aot_inductor_torchbench_perf_compare")]
    ci = TorchCI(hub, {f"{EXPECTED}/{AOT}": baseline_text(*MODELS)}, jobs)
    pull = ci.repo.open_pull()
    (run,) = ci.start(pull)
    ci.upload(run.jobs[1], {"test/test-reports/inference_torchbench.csv": "name,speedup\nhf_T5,1.2\n"})
    run.jobs[1].finish()
    ci.finish(run)
    world.settle()

    assert pull.check.title == "All as expected"
    assert [r.path for r in hub.requests if "perf_compare" in r.path] == []


def test_run_knows_pytorchs_labels(world, ci):
    pull = ci.repo.open_pull()
    world.ask(pull, "@bot run inductor-periodic")

    assert pull.labels == ["ciflow/inductor-periodic"]


def test_an_instruction_count_is_written_in_the_files_style(world, hub):
    row = "add_loop_eager_dynamic,compile_time_instruction_count,{},0.1\n"
    jobs = [torch_job("pr_time_benchmarks", workflow="pull")]
    ci = TorchCI(hub, {PR_TIME: row.format(5468000000)}, jobs, config="workflows: [inductor, pull]\n")
    pull = ci.repo.open_pull()
    ci.play(pull, {PR_TIME: {"add_loop_eager_dynamic": {"value": 4919471398}}})
    world.settle()
    assert [row[0] for row in verdicts(pull)] == ["IMPROVED"]

    world.ask(pull, "@bot update-expected")
    assert (pull.read(PR_TIME), pull.check.conclusion) == (row.format(4919000000), "success")


def on_platforms(pull, **contents):
    run = pull.start_run("benchmarks")
    for platform, content in contents.items():
        job(run, platform, content)
    run.finish()


def test_a_failure_on_cuda_12_4_alone_goes_to_its_own_folder(world):
    config = CONFIG.replace("    metrics:", "    fallback: 'expected/cuda/{suite}.csv'\n    metrics:")
    models = ("cspdarknet53", "eca_botnext26ts_256")
    common, failing = (csv(dict.fromkeys(models, row)) for row in ("pass,7", "fail_accuracy,7"))
    pull = world.repo({CONFIG_PATH: config, CUDA: common, ROCM: None}).open_pull()
    on_platforms(pull, cuda=common, cu121=common, cu124=failing)
    world.settle()
    assert verdicts(pull) == [("FAIL", model, "cu124") for model in models]

    world.ask(pull, "@bot update-expected")
    written = [pull.read(f"expected/{platform}/vision.csv") for platform in ("cuda", "cu121", "cu124")]
    assert (written, pull.check.conclusion) == ([common, None, failing], "success")


@pytest.mark.parametrize(("speedup", "failing"), [(4.8, ["cu121"]), (5.5, [])])
def test_a_floor_differs_by_platform_and_is_never_written(world, speedup, failing):
    metric = "{better: higher, floor: 4.9, overrides: [{platform: cu124, floor: 4.7}]}"
    config = CONFIG.partition("    baseline:")[0] + f"    metrics:\n      speedup: {metric}\n"
    pull = world.repo({CONFIG_PATH: config}).open_pull()
    on_platforms(pull, **dict.fromkeys(("cu121", "cu124"), f"name,speedup\nnanogpt,{speedup}\n"))

    assert world.ask(pull, "@bot update-expected nanogpt").startswith("Nothing to update")
    assert verdicts(pull) == [("FAIL", "nanogpt", platform) for platform in failing]


def test_a_tolerance_differs_by_platform_and_by_model(world):
    wider = "[{platform: xpu, tolerance: 10%}, {platform: xpu, model: 'hf_*', tolerance: 20%}]"
    config = CONFIG.partition("      accuracy:")[0]
    config += f"      speedup: {{better: higher, tolerance: 5%, overrides: {wider}}}\n"
    text = "name,speedup\nalexnet,{}\nhf_T5,{}\nresnet50,{}\n".format
    baselines = {f"expected/{platform}/vision.csv": text(2.0, 2.0, 2.0) for platform in ("cuda", "xpu")}
    pull = world.repo({CONFIG_PATH: config, **baselines}).open_pull()
    on_platforms(pull, cuda=text(1.85, 2.0, 1.95), xpu=text(1.85, 1.7, 1.7))
    world.settle()

    assert sorted(row[1:3] for row in rows(report(pull))) == [
        ("alexnet", "cuda · vision"),
        ("resnet50", "xpu · vision"),
    ]
