"""`check` and `update` on local files."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import synthesis as torch
from tests.support.schemas import data_dir
from tests.support.world import CONFIG, CONFIG_PATH, CUDA, FLAKY_PATH, ROCM, csv

ROOT = Path(__file__).parents[3]
FILES = "--actual a.csv --expected e.csv"
BROKEN = {"alexnet": "fail_accuracy,0"}


def test_it_prints_the_lines_of_pytorchs_checkers(shell):
    expected = csv({"hf_T5": "fail_to_run,5"})
    changes = {"alexnet": {"accuracy": "fail_accuracy"}, "vision_maskrcnn": {"graph_breaks": 29}}
    changes["hf_T5"] = {"graph_breaks": 0, "unique_graphs": 0}
    shell.write({"e.csv": expected, "a.csv": torch.accuracy_actual(expected, changes)})

    done = shell(f"check {FILES}")

    assert done.code == 1
    assert done.out.splitlines() == [
        "alexnet                             FAIL:     accuracy=fail_accuracy, expected=pass",
        "hf_T5                               XFAIL",
        "resnet50                            PASS",
        "vision_maskrcnn                     PASS",
        "alexnet                             PASS",
        "hf_T5                               EAGER_FAILED",
        "resnet50                            PASS",
        "vision_maskrcnn                     IMPROVED:           graph_breaks=29, expected=30",
        "",
        "1 model failed: alexnet",
        "1 model improved: vision_maskrcnn",
        f"If these changes are intended, run: baseline-bot update {FILES}",
    ]


def test_the_command_that_check_suggests_makes_it_pass(shell):
    before = torch.baseline_text("alexnet,pass,0", "resnet50,pass,7").replace("\n", "\r\n")
    shell.write({"e.csv": before, "a.csv": csv({"resnet50": "pass,6"}, {"alexnet": "pass,0"})})

    suggested = shell(f"check {FILES}").lines[-1].partition("baseline-bot ")[2]
    preview = shell(suggested, "--dry-run")
    assert "+resnet50,pass,6" in preview.lines
    assert shell.read("e.csv") == before

    assert shell(suggested).code == 0
    assert shell.read("e.csv") == before.replace("pass,7", "pass,6")
    assert shell(f"check {FILES}").code == 0
    assert shell(suggested).lines == ["Nothing to update."]


def test_absent_models_do_not_count_in_partial_results(shell):
    first, second = csv({"resnet50": None, "vision_maskrcnn": None}), csv({"alexnet": None, "hf_T5": None})
    shell.write({"e.csv": csv(), "a.csv": first, "b.csv": second})

    lacking = "Not checked: 2 rows of the baseline that these results lack."
    shard = shell(f"check {FILES} --partial")
    assert (shard.code, lacking in shard.out, shard.lines[-1]) == (
        0,
        True,
        "Nothing blocks: 4 results checked.",
    )
    assert lacking in shell(f"check {FILES} --partial --format json").err
    assert shell(f"check {FILES} --actual b.csv").lines[-1] == "Nothing blocks: 8 results checked."
    assert shell(f"check {FILES} --actual b.csv --complete").code == 0
    lost = shell(f"check {FILES} --complete")
    assert (lost.code, lost.lines[-1]) == (1, "2 models left no result: resnet50 vision_maskrcnn")


def test_a_row_that_has_vanished_fails_and_the_printed_line_removes_it(shell):
    shell.write({"e.csv": "name,ms\na,1.5\nb,2.5\n", "a.csv": "name,ms\na,1.5\n"})
    lost = shell(f"check {FILES}")
    assert (lost.code, "add --partial" in lost.out) == (1, True)

    shell(lost.lines[-1].partition("baseline-bot ")[2].replace("NAME", "b"))
    assert shell(f"check {FILES}").code == 0


@pytest.mark.parametrize(
    ("config", "expected", "code"),
    [
        pytest.param(CONFIG, CUDA, 0, id="jobs with shards"),
        pytest.param(CONFIG.replace(r", (?P<shard>\d+)", "").replace("-{shard}", ""), CUDA, 1, id="one job"),
        pytest.param(None, f"{torch.EXPECTED}/inductor_torchbench_inference.csv", 0, id="PyTorch"),
        pytest.param(None, "e.csv", 0, id="PyTorch's files elsewhere"),
    ],
)
def test_results_are_taken_for_a_shard_only_where_shards_are_known(shell, config, expected, code):
    shell.write({expected: csv(), "a.csv": torch.accuracy_actual(csv({"hf_T5": None}))})
    shell.write({CONFIG_PATH: config} if config else {})
    done = shell(f"check --actual a.csv --expected {expected}")
    assert (done.code, "Not checked: 1 row" in done.out) == (code, not code)


@pytest.mark.parametrize("command", ["check", "update"])
@pytest.mark.parametrize("text", ["", "name,accuracy,graph_breaks\n"])
def test_an_actual_without_rows_fails(shell, command, text):
    shell.write({"e.csv": csv(), "a.csv": text})
    done = shell(f"{command} {FILES}")
    assert done.code == 1
    assert "a.csv: empty" in done.out


def test_update_takes_names_and_removes_only_on_request(shell):
    shell.write({"e.csv": csv(), "a.csv": csv({"alexnet": None, "hf_T5": "pass,4", "resnet50": "pass,9"})})

    shell(f"update {FILES} --complete hf_T5")
    assert shell.read("e.csv") == csv({"hf_T5": "pass,4"})
    shell(f"update {FILES} --remove alexnet")
    assert shell.read("e.csv") == csv({"hf_T5": "pass,4"})
    shell(f"update {FILES} --complete --remove alexnet")
    assert shell.read("e.csv") == csv({"hf_T5": "pass,4", "alexnet": None})


def test_update_creates_a_baseline(shell):
    shell.write({CONFIG_PATH: CONFIG, "a.csv": csv()})
    first = shell(f"check --actual a.csv --expected {CUDA}")
    assert (first.code, first.err) == (1, f"note: {CUDA} does not exist yet\n")
    assert shell(f"update --actual a.csv --expected {CUDA}").code == 0
    assert shell.read(CUDA) == csv()


def test_metric_narrows_the_comparison(shell):
    shell.write({"e.csv": csv(), "a.csv": csv(BROKEN)})
    assert shell(f"check {FILES} --metric graph_breaks").code == 0
    assert shell(f"check {FILES} --metric Accuracy").code == 1


@pytest.mark.parametrize("config", [{}, {CONFIG_PATH: CONFIG}])
@pytest.mark.parametrize(
    ("path", "text", "option"),
    [
        (FLAKY_PATH, "rocm: [alexnet]\n", ""),
        ("lists.yml", "rocm: [alexnet]\n", "--flaky lists.yml"),
        ("mine.py", torch.checker_script(torch.ACCURACY_FLAKY), "--flaky mine.py"),
    ],
    ids=["default", "yaml", "script"],
)
def test_the_baselines_folder_picks_the_flaky_list(shell, config, path, text, option):
    shell.write({**config, path: text, CUDA: csv(), ROCM: csv(), "a.csv": csv(BROKEN)})

    rocm = shell(f"check --actual a.csv --expected {ROCM} {option}")
    assert (rocm.code, rocm.lines[0]) == (0, "alexnet FAIL_BUT_FLAKY: accuracy=fail_accuracy, expected=pass")
    assert shell(f"check --actual a.csv --expected {CUDA} {option}").code == 1
    assert shell(f"check --actual a.csv --expected {CUDA} {option} --platform rocm").code == 0


def test_in_a_pytorch_checkout_each_script_excuses_its_own_metrics(shell, tmp_path):
    path = f"{torch.EXPECTED}/rocm/inductor_torchbench_inference.csv"
    models = {"demucs": "pass,3", "densenet121": "pass,0"}
    files = torch.repo_files({path: csv(base=models)})
    del files[CONFIG_PATH]
    # CI runs the checkers from elsewhere, and an installed copy has no `.git`.
    shell.write({f"../pytorch/{name}": text for name, text in files.items()})
    shell.write({"a.csv": csv(base={"demucs": "fail_to_run,4", "densenet121": "fail_to_run,1"})})

    done = shell(f"check --actual a.csv --expected {tmp_path}/pytorch/{path}")

    assert [line.split()[:2] for line in done.lines[:4]] == [
        ["demucs", "FAIL_BUT_FLAKY:"],
        ["densenet121", "FAIL:"],
        ["demucs", "FAIL:"],
        ["densenet121", "FAIL_BUT_FLAKY:"],
    ]


def test_json_and_markdown(shell):
    shell.write({"e.csv": csv(), "a.csv": csv({"resnet50": "pass,8"})})
    shell.export(GITHUB_ACTIONS="true")

    document = json.loads(shell(f"check {FILES} --format json").out)
    assert document["blocks"] is True
    assert [f for f in document["findings"] if f["blocks"]] == [
        {"model": "resnet50", "metric": "graph_breaks", "verdict": "FAIL", "flaky": False}
        | {"expected": "7", "actual": "8", "baseline": "e.csv", "platform": None}
        | {"on_trunk": False, "blocks": True, "label": "FAIL", "values": ["8"]}
    ]
    assert shell(f"check {FILES} --format markdown").lines[0] == "### ❌ Baselines: 1 failure"


def test_it_annotates_the_baselines_line_in_actions_only(shell):
    shell.write({CUDA: csv(), "a.csv": csv({"resnet50": "pass,8"})})
    line = f"check --actual a.csv --expected {CUDA}"
    assert "::error" not in shell(line).out
    shell.export(GITHUB_ACTIONS="true")
    assert (
        shell(line).lines[-1]
        == f"::error file={CUDA},line=4,title=FAIL::resnet50: graph_breaks=8, expected=7"
    )


@pytest.mark.parametrize("command", ["check", "update"])
@pytest.mark.parametrize(
    ("arguments", "files", "words"),
    [
        ("--actual no.csv --expected e.csv", {}, "no.csv: No such file"),
        ("--actual .git --expected e.csv", {}, ".git: Is a directory"),
        ("--actual a.csv --expected .git", {}, ".git: Is a directory"),
        ("--actual a.csv", {}, "--expected is missing"),
        ("--expected e.csv", {}, "give --actual and --expected"),
        (FILES, {"a.csv": csv().encode("utf-16")}, "a.csv, line 1: is not UTF-8 text"),
        (FILES, {"e.csv": csv().encode("utf-16")}, "e.csv, line 1: is not UTF-8 text"),
        (FILES, {"e.csv": csv().encode("utf-16-le")}, "e.csv, line 1: holds NUL bytes"),
        (FILES, {"a.csv": gzip.compress(csv().encode(), mtime=0)}, "a.csv: is compressed with gzip"),
        (FILES, {"e.csv": b"PK\x03\x04\x14\x00\x9c"}, "e.csv: is a zip archive or a spreadsheet"),
        (FILES, {"e.csv": ""}, "e.csv: is empty"),
        (FILES, {"e.csv": csv() + "<<<<<<< HEAD\n"}, "e.csv, line 6: holds the merge conflict marker"),
        (FILES, {"e.csv": "name,team\nalexnet,vision\n"}, "e.csv: has no column of numbers or statuses"),
        (FILES, {"a.csv": "model,accuracy\nalexnet,pass\n"}, "a.csv: has no header with the key column"),
        (FILES, {CONFIG_PATH: CONFIG.replace("actual:", "actaul:")}, "the nearest valid key is 'actual'"),
        (FILES, {FLAKY_PATH: "all: [a"}, "baseline-flaky.yml, line 1: is not valid YAML"),
        (f"{FILES} --flaky no.yml", {}, "no.yml: No such file"),
        (f"{FILES} --flaky s.py", {"s.py": "def ("}, "s.py, line 1: is not valid Python"),
        (f"{FILES} --metric graph_break", {}, "the nearest is 'graph_breaks'"),
        (f"{FILES} --pr 3", {}, "or --repo with --pr, --sha or --latest"),
        ("--repo acme/kernels", {}, "--repo goes with either --pr or --sha"),
    ],
)
def test_bad_input_is_one_line_that_names_the_cause(shell, command, arguments, files, words):
    shell.write({"e.csv": csv(), "a.csv": csv(BROKEN), **files})
    before = (shell.folder / "e.csv").read_bytes()

    done = shell(f"{command} {arguments}")

    assert (done.code, done.out, done.err.count("\n")) == (2, "", 1)
    assert words in done.err
    assert (shell.folder / "e.csv").read_bytes() == before


def test_a_mistyped_model_gets_a_suggestion(shell):
    shell.write({"e.csv": csv(), "a.csv": csv(BROKEN)})
    done = shell(f"update {FILES} alexnt")
    assert (done.code, shell.read("e.csv")) == (2, csv())
    assert "did you mean 'alexnet'?" in done.err


def layout(example):
    return (ROOT / f"docs/examples/{example}.yml").read_text(encoding="utf-8")


CPU_TARGETS = "#name,backend,data_type,shape,wrapper,target\nresnet50,inductor,float32,dynamic,default,1.60\n"
CPU_ACTUAL = "inductor_inference_resnet50_inductor_float32_dynamic_cpu_smoketest.csv"
LAYOUTS = {
    "status-and-counters": (
        ("expected/tp.csv", "name,accuracy,graph_breaks,calls_captured\nm,pass,0,2480\n"),
        ("tp.csv", "name,accuracy,graph_breaks,calls_captured,unique_graphs\nm,pass,0,2355,1\n"),
        ("2480", "2355"),
    ),
    "margin-in-each-row": (
        ("expected_results.csv", "add_loop,instructions,2892000000,0.015\n"),
        ("pr_time_benchmarks_results.csv", "add_loop,instructions,2991234567\n"),
        ("2892", "2991"),
    ),
    "smoke-test": (
        ("expected_ci_perf_inductor_torchbench.csv", "name,compression_ratio\na,1.20\nb,1.10\n"),
        ("inductor_training_smoketest_a.csv", "name,compression_ratio\na,1.01\nunlisted,1\n"),
        ("1.20", "1.01"),
    ),
    "keys-in-file-name": (
        ("expected_ci_speedup_inductor_torchbench_cpu.csv", CPU_TARGETS),
        (CPU_ACTUAL, "name,speedup\nresnet50,1.41\n"),
        ("1.60", "1.41"),
    ),
    "overrides": (
        ("expected/xpu/performance.csv", "name,speedup\nhf_T5,1.00\nvgg,2.00\n"),
        ("performance.csv", "name,speedup\nhf_T5,0.85\nvgg,1.70\n"),
        ("2.00", "1.70"),
    ),
    "wide-file": (
        (
            ".github/ci_expected_accuracy/lts/inductor_timm_training.csv",
            "name,float32,float16\n#\nm,pass,pass\n",
        ),
        ("inductor_timm_float16_training_xpu_accuracy.csv", "name,accuracy\nm,fail_accuracy\n"),
        ("pass,pass", "pass,fail_accuracy"),
    ),
}


@pytest.mark.parametrize("example", LAYOUTS)
def test_the_documented_layouts(shell, example):
    expected, actual, change = LAYOUTS[example]
    shell.write(dict([(CONFIG_PATH, layout(example)), expected, actual]))
    files = f"--actual {actual[0]} --expected {expected[0]} --complete"

    assert [verdict for verdict, *_ in shell(f"check {files} --format json").changes] == ["FAIL"]
    assert shell(f"update {files}").code == 0
    assert shell.read(expected[0]) == expected[1].replace(*change)
    assert shell(f"check {files}").code == 0


def test_a_floor_needs_no_baseline_and_is_never_written(shell):
    name = "inductor_inference_smoketest.csv"
    shell.write({CONFIG_PATH: layout("floor"), name: "name,speedup\nnanogpt,4.8\n"})

    assert shell(f"check --actual {name}").lines[0] == "nanogpt FAIL: speedup=4.8, expected=4.9 (-2.0%)"
    assert shell(f"check --actual {name} --platform cu124").code == 0
    assert shell(f"update --actual {name}").lines[-1] == "Nothing to update."
    assert shell.read(name) == "name,speedup\nnanogpt,4.8\n"


def test_a_platform_without_a_file_reads_the_common_one_and_never_changes_it(shell):
    shell.write({CONFIG_PATH: layout("fallback-folder"), CUDA: csv(), "a.csv": csv(BROKEN)})

    done = shell(f"check --actual a.csv --expected {ROCM} --format json")
    assert (done.changes, done.err) == ([("FAIL", "alexnet", "accuracy")], "")
    common = json.loads(shell(f"check --actual a.csv --expected {CUDA} --format json").out)
    assert common["findings"][0]["platform"] == "cuda"
    shell(f"update --actual a.csv --expected {ROCM}")
    assert (shell.read(CUDA), shell.read(ROCM)) == (csv(), csv(BROKEN))


def test_the_actuals_name_picks_among_entries_that_share_a_baseline(shell):
    entry = "  - {job: %s, artifact: r, actual: %s.csv, baseline: e.csv, metrics: {%s: {better: lower}}}\n"
    entries = "".join(entry % (name, name, name) for name in ("breaks", "spills"))
    shell.write({CONFIG_PATH: f"version: 1\nworkflows: [b]\nbenchmarks:\n{entries}"})
    shell.write({"e.csv": "name,breaks,spills\nm,1,2\n", "spills.csv": "name,spills\nm,3\n"})

    assert shell("check --actual spills.csv --expected e.csv --format json").changes == [
        ("FAIL", "m", "spills")
    ]


def test_pytorchs_real_baselines_pass_against_their_own_values(shell):
    baselines = torch.real_baselines(data_dir())
    shell.write(baselines)
    # Every sixth is enough for each folder and platform: the preset is parsed on each run.
    for path in sorted(path for path in baselines if path.startswith(torch.EXPECTED))[::6]:
        shell.write({"a.csv": torch.accuracy_actual(baselines[path])})
        assert shell(f"check --actual a.csv --expected {path} --complete").code == 0, path
    shell.write({"a.csv": torch.pr_time_actual(baselines[torch.PR_TIME])})
    assert shell(f"check --actual a.csv --expected {torch.PR_TIME} --complete").code == 0


@pytest.mark.parametrize(
    ("command", "form"), [("check", "markdown"), ("update", "markdown"), ("check", "text")]
)
def test_a_real_process_loads_only_what_it_needs_and_prints_in_any_locale(shell, command, form):
    shell.write({"e.csv": csv(), "a.csv": csv(BROKEN)})
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bot", command, *FILES.split(), "--format", form],
        env=os.environ | {"PYTHONPATH": str(ROOT), "PYTHONIOENCODING": "ascii"},
        capture_output=True,
        text=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    name = "`alexnet`" if form == "markdown" else "alexnet"
    assert (done.returncode, name in done.stdout) == (int(command == "check"), True)
    assert form == "markdown" or not imported & {"bot.core.review.review", "bot.report.pull", "markdown_it"}
    assert "bot.core.verdicts.judge_baseline" in imported
    heavy = {"bot.github", "bot.flows", "bot.store", "github", "requests", "fastapi", "dbos", "sqlalchemy"}
    assert imported & heavy == set()


def test_a_header_says_more_than_a_name_that_the_preset_knows(shell):
    shell.write({"expected_results.csv": csv(), "a.csv": csv(BROKEN)})
    done = shell("check --actual a.csv --expected expected_results.csv --format json")
    assert done.changes == [("FAIL", "alexnet", "accuracy")]


def test_without_a_config_every_column_of_the_baseline_counts(shell):
    header = "name,accuracy,compression_ratio,latency_ms\n"
    shell.write({"e.csv": f"{header}m,pass,1.2,1\n", "a.csv": f"{header}m,pass,0.1,99\n"})
    done = shell(f"check {FILES} --format json")
    assert done.changes == [("FAIL", "m", "compression_ratio"), ("FAIL", "m", "latency_ms")]


def test_complete_results_that_share_no_model_with_the_baseline_fail(shell):
    shell.write({"e.csv": "name,compression_ratio\nm,1.2\n", "a.csv": "name,compression_ratio\nother,0.1\n"})
    assert shell(f"check {FILES} --complete").code == 1


def test_an_update_of_one_metric_writes_no_half_row(shell):
    shell.write({"e.csv": csv(), "a.csv": csv({"dinov2": "pass,3"})})
    assert (
        "Left out dinov2: its row would have a blank cell" in shell(f"update {FILES} --metric accuracy").out
    )
    assert shell.read("e.csv") == csv()


def test_an_update_does_not_write_through_a_link(shell):
    shell.write({"common.csv": csv(), "a.csv": csv(BROKEN)})
    (shell.folder / "e.csv").symlink_to("common.csv")
    done = shell(f"update {FILES}")
    assert (done.code, "is a link to common.csv" in done.err, shell.read("common.csv")) == (2, True, csv())


def test_without_a_config_a_header_of_two_rows_is_refused(shell):
    shell.write({"a.csv": ",latency,latency,memory\nkernel,mean,std,mean\ngemm,1.5,0.1,200.5\n"})
    done = shell(f"update {FILES}")
    assert (done.code, "a.csv: its header has two rows" in done.err) == (2, True)
    assert not (shell.folder / "e.csv").exists()
