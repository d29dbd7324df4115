"""The examples of docs/examples, on real files."""

import re
from pathlib import Path

import pytest

from bot.core.ci.runs import Job
from tests.support import synthesis as torch
from tests.support.schemas import data_dir
from tests.support.values import changes, judged, layout, parsed, planned, reasons, results_of, run, texts

MARCH = "baselines/pytorch-2025-03"


def real(path):
    return (data_dir() / "csv" / path).read_bytes().decode()


def judge(settings, files, jobs):
    found = [r for name, members in jobs.items() for r in results_of(settings, Job(name, run()), members)]
    judgement = judged(files, *found, settings=settings)
    assert (judgement.gaps, judgement.errors) == ([], [])
    assert judgement.findings
    return judgement


def verdicts(judgement):
    return [verdict for _, _, verdict in changes(judgement)]


@pytest.mark.parametrize(
    ("cells", "wanted", "written"),
    [
        ({"calls_captured": 2356}, [], None),
        ({"calls_captured": 9999}, [], None),
        ({"calls_captured": 2355}, ["FAIL"], "2355,0"),
        ({"fallbacks_to_eager": 1}, ["FAIL"], "2480,1"),
    ],
)
@pytest.mark.parametrize("preset", [False, True])
def test_five_columns(cells, wanted, written, preset):
    text = real("baselines/pytorch-later/ci_expected_accuracy/inductor_huggingface_tp_decode.csv")
    actual = torch.accuracy_actual(text, {"Qwen/Qwen3-0.6B": cells})
    if preset:
        job = torch.torch_job("aot_inductor_huggingface")
        settings, path, jobs = (
            parsed(torch.CONFIG),
            job.baselines[0],
            {job.name: {"inference_huggingface.csv": actual}},
        )
    else:
        settings, path, jobs = (
            layout("status-and-counters"),
            "expected/tp.csv",
            {"accuracy (tp)": {"tp.csv": actual}},
        )
    judgement = judge(settings, {path: text}, jobs)
    assert verdicts(judgement) == wanted
    assert texts(planned(judgement)) == ({path: text.replace("2480,0", written)} if written else {})


@pytest.fixture(params=["docs", "preset"])
def gate(request):
    """Judges a PyTorch gate by the example on the page, and again by the preset."""

    def run_gate(example, job_name, config, source, planted):
        job = torch.torch_job(config, platform="cpu" if "cpu" in config else "cuda")
        path = job.baselines[0]
        text = real(source)
        others = dict.fromkeys(job.baselines[1:], torch.baseline_text("GoogleFnet,pass,5"))
        members = job.reports({path: text, **others}, {path: planted})
        if request.param == "preset":
            judgement = judge(parsed(torch.CONFIG), {path: text, **others}, {job.name: members})
        else:
            path = Path(path).name
            judgement = judge(layout(example), {path: text}, {job_name: members})
        return verdicts(judgement), text, texts(planned(judgement)).get(path, text)

    return run_gate


@pytest.mark.parametrize(
    ("cells", "wanted", "written"),
    [
        ({"value": 6406250000}, [], "6250000000"),
        ({"value": 6093750000}, [], "6250000000"),
        ({"value": 6406250001}, ["FAIL"], "6406000000"),
        ({"value": 4919471398}, ["IMPROVED"], "4919000000"),
        (None, ["NO_RESULT"], "6250000000"),
    ],
)
def test_a_margin_in_each_row(gate, cells, wanted, written):
    source = f"{MARCH}/pr_time_benchmarks/expected_results.csv"
    planted = {"add_loop_eager_dynamic": cells}
    found, before, after = gate("margin-in-each-row", "pr_time", "pr_time_benchmarks", source, planted)
    assert (found, after) == (wanted, before.replace("6250000000", written))


def test_pytorchs_own_example_of_margins_with_padded_cells_and_a_new_row():
    folder = f"{MARCH}/pr_time_benchmarks/test_check_result"
    files = {"expected_results.csv": real(f"{folder}/expected_test.csv")}
    jobs = {"pr_time": {"pr_time_benchmarks_results.csv": real(f"{folder}/result_test.csv")}}
    judgement = judge(layout("margin-in-each-row"), files, jobs)
    assert verdicts(judgement) == ["IMPROVED", "FAIL", "FAIL", "NEW"]
    assert texts(planned(judgement))["expected_results.csv"].splitlines() == [
        "a, instruction count, 9011000000, 0.01",
        "b, memory, 20010000000, 0.1",
        "c, something, 107100000000, 0.1",
        "d, missing-test, 10110000000, 0.1",
    ]


@pytest.mark.parametrize(
    ("ratio", "wanted", "written"),
    [
        ("1.244310", [], "1.3098"),
        ("2", [], "1.3098"),
        ("1.201234", ["FAIL"], "1.2012"),
        ("0.000000", ["NO_RESULT"], "1.3098"),
    ],
)
def test_a_smoke_test_of_memory(gate, ratio, wanted, written):
    source, planted = (
        f"{MARCH}/{Path(torch.MEMORY_BASELINE).name}",
        {"hf_Albert": {"compression_ratio": ratio}},
    )
    found, before, after = gate("smoke-test", "smoke", "inductor_torchbench_smoketest_perf", source, planted)
    assert (found, after) == (wanted, before.replace("1.3098", written))


@pytest.mark.parametrize(
    ("model", "speedup", "wanted", "edit"),
    [
        ("hf_Bart", "1.19", [], ("", "")),
        ("hf_Bart", "9", [], ("", "")),
        ("hf_Bart", "1.100000", ["FAIL"], ("1.19515416", "1.10000000")),
        ("resnext50_32x4d", "1.470000", ["FAIL"], ("1.49299689", "1.47000000")),
    ],
)
def test_cpu_targets_with_keys_in_the_file_name(gate, model, speedup, wanted, edit):
    source, config = f"{MARCH}/{Path(torch.CPU_TARGETS).name}", "inductor_torchbench_cpu_smoketest_perf"
    found, before, after = gate(
        "keys-in-file-name", "cpu-smoke", config, source, {model: {"speedup": speedup}}
    )
    assert (found, after) == (wanted, before.replace(*edit))


@pytest.mark.parametrize(
    ("speedup", "failing"), [("4.6", ["cu121", "cu124"]), ("4.8", ["cu121"]), ("5.5", [])]
)
def test_a_floor_that_differs_by_platform(speedup, failing):
    members = {
        "inductor_inference_smoketest.csv": torch.performance_actual(
            [{"name": "nanogpt", "speedup": speedup}]
        )
    }
    judgement = judge(layout("floor"), {}, {f"smoke ({p})": members for p in ("cu121", "cu124")})
    assert {f.platform: f.verdict for f in judgement.findings} == {
        platform: "FAIL" if platform in failing else "PASS" for platform in ("cu121", "cu124")
    }
    assert (planned(judgement).files, reasons(planned(judgement))) == (
        {},
        [("nanogpt", "FLOOR")] * len(failing),
    )


@pytest.mark.parametrize(
    ("platform", "factor", "failing"),
    [("cuda", 0.96, ""), ("cuda", 0.92, ".*"), ("xpu", 0.92, ""), ("xpu", 0.85, "(?!hf_).*")],
)
def test_tolerances_by_platform_and_model(platform, factor, failing):
    text = real(f"{MARCH}/{Path(torch.MEMORY_BASELINE).name}")
    rows = torch.rows_of(text)
    actual = torch.performance_actual(
        row | {"speedup": f"{float(row['speedup']) * factor:f}"} for row in rows
    )
    files, jobs = (
        {f"expected/{platform}/performance.csv": text},
        {f"perf ({platform})": {"performance.csv": actual}},
    )
    assert changes(judge(layout("overrides"), files, jobs)) == sorted(
        (row["name"], "speedup", "FAIL") for row in rows if re.fullmatch(failing, row["name"])
    )


def test_wide_files_change_in_the_jobs_column_and_keep_their_comments():
    root = data_dir() / "csv/baselines/torch-xpu-ops"
    files = {
        f".github/{f.relative_to(root).as_posix()}": f.read_bytes().decode() for f in root.rglob("*.csv")
    }
    jobs = {
        name: members for path, text in files.items() for name, members in torch.xpu_jobs(path, text).items()
    }
    assert (len(files), changes(judge(layout("wide-file"), files, jobs))) == (12, [])

    path = ".github/ci_expected_accuracy/rolling/inductor_torchbench_inference.csv"
    mended = files[path].replace(
        "BERT_pytorch,pass,pass,pass,fail_accuracy", "BERT_pytorch,pass,pass,pass,pass"
    )
    judgement = judge(layout("wide-file"), files, torch.xpu_jobs(path, mended))
    assert changes(judgement) == [("BERT_pytorch", "amp_bf16", "IMPROVED")]
    assert texts(planned(judgement)) == {path: mended}


def test_a_platform_folder_holds_only_the_files_that_differ():
    common = real(f"{MARCH}/ci_expected_accuracy/dynamic_inductor_timm_training.csv")
    own = real(f"{MARCH}/ci_expected_accuracy/cu124/aot_inductor_torchbench_inference.csv")
    files = {
        "expected/cuda/timm.csv": common,
        "expected/cuda/aot.csv": real(f"{MARCH}/ci_expected_accuracy/aot_inductor_torchbench_inference.csv"),
        "expected/cu124/aot.csv": own,
    }
    broken = re.sub("(cspdarknet53|eca_botnext26ts_256),pass", r"\1,fail_accuracy", common)
    jobs = {
        "accuracy (cuda, timm)": {"timm.csv": torch.accuracy_actual(common)},
        "accuracy (cu124, timm)": {"timm.csv": torch.accuracy_actual(broken)},
        "accuracy (cu124, aot)": {"aot.csv": torch.accuracy_actual(own)},
    }
    judgement = judge(layout("fallback-folder"), files, jobs)
    assert [(f.platform, f.verdict) for f in judgement.findings if f.changed] == [("cu124", "FAIL")] * 2
    written = texts(planned(judgement))
    assert written == {"expected/cu124/timm.csv": broken}
    assert changes(judge(layout("fallback-folder"), files | written, jobs)) == []
