"""A PyTorch-like repository, and what its jobs upload, synthesised from baselines.

It shares no code with the bot, so the two cannot be wrong together. Only `real_jobs` and `real_baselines`
need the folder of outside data.
"""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

DYNAMO = "benchmarks/dynamo"
EXPECTED = f"{DYNAMO}/ci_expected_accuracy"
MEMORY_BASELINE = f"{DYNAMO}/expected_ci_perf_inductor_torchbench.csv"
CPU_TARGETS = f"{DYNAMO}/expected_ci_speedup_inductor_torchbench_cpu.csv"
PR_TIME = f"{DYNAMO}/pr_time_benchmarks/expected_results.csv"
WARM_START = f"{EXPECTED}/inductor_huggingface_training.csv"
OPERATORS = "benchmarks/operator_benchmark/x86_64_expected_ci_operator_benchmark_eager_float32_cpu.csv"
CONFIG = "version: 1\npreset: pytorch\nrepeat: {times: 0}\n"

_COUNTERS = (
    "calls_captured,unique_graphs,fallbacks_to_eager,graph_breaks,unique_graph_breaks,"
    "autograd_captures,autograd_compiles,cudagraph_skips"
)
ACCURACY_HEADER = f"dev,name,batch_size,accuracy,{_COUNTERS},compilation_latency"
PERFORMANCE_HEADER = (
    "dev,name,batch_size,speedup,abs_latency,compilation_latency,compression_ratio,"
    f"eager_peak_mem,dynamo_peak_mem,{_COUNTERS}"
)
MEMORY_MODELS = ("hf_Albert", "timm_vision_transformer")
WARM_START_MODELS = (
    "AlbertForQuestionAnswering",
    "AllenaiLongformerBase",
    "DistilBertForMaskedLM",
    "DistillGPT2",
    "GoogleFnet",
    "YituTechConvBert",
)
OPERATORS_HEADER = (
    "Benchmarking Framework,Benchmarking Module Name,Case Name,tag,run_backward,Execution Time,"
    "Peak Memory (KB),Memory Bandwidth (GB/s)"
)

ACCURACY_FLAKY = {
    "all": ("yolov3", "moondream", "vision_maskrcnn"),
    "rocm": ("alexnet", "resnet18", "demucs"),
}
GRAPH_BREAKS_FLAKY = {"all": ("yolov3", "detectron2_fcos_r_50_fpn"), "rocm": ("alexnet", "densenet121")}

Row = dict[str, str]
Files = Mapping[str, str]
# By model: the cells that differ from the baseline, or None to leave the row out. An unknown model is added.
Changes = Mapping[str, Mapping[str, object] | None]
# By baseline, named by its path or by its path below EXPECTED.
Planted = Mapping[str, Changes]


@dataclass(frozen=True)
class TorchJob:
    workflow: str
    name: str
    platform: str
    store: str  # "s3" or "github".
    baselines: tuple[str, ...]  # Paths from the repository's root.

    @property
    def _parts(self) -> list[str]:
        step, _, matrix = self.name.rpartition(" / ")[2].partition(" (")
        return [step, *matrix.removesuffix(")").split(", ")[:4]]

    @property
    def config(self) -> str:
        return self._parts[1]

    @property
    def shard(self) -> tuple[int, int]:
        """Which one, from 1, and of how many."""
        return int(self._parts[2]), int(self._parts[3])

    @property
    def runner(self) -> str:
        return self._parts[4]

    def bucket_key(self, repo: str, run_id: int, job_id: int, attempt: int = 1) -> str:
        return f"{repo}/{run_id}/{attempt}/artifact/test-reports-{'-'.join(self._parts)}_{job_id}.zip"

    def artifact_name(self, job_id: int, attempt: int = 1) -> str:
        return f"test-reports-runattempt{attempt}-{'-'.join(self._parts)}_{job_id}.zip"

    def reports(
        self, files: Files, planted: Planted | None = None, store: str | None = None
    ) -> dict[str, str]:
        """The members of the job's zip, by inner path: results that match `files`, but for those planted."""
        changes = {full_path(path): models for path, models in (planted or {}).items()}
        if self.config == "pr_time_benchmarks":
            made = {"pr_time_benchmarks_results.csv": pr_time_actual(files[PR_TIME], changes.get(PR_TIME))}
        elif self.config.endswith("cpu_smoketest_perf"):
            made = cpu_smoke_actuals(files[CPU_TARGETS], changes.get(CPU_TARGETS))
        elif self.config.endswith("smoketest_perf"):
            made = smoke_actuals(files[MEMORY_BASELINE], changes.get(MEMORY_BASELINE))
            made |= warm_start_actuals(files[WARM_START], changes.get(WARM_START))
        elif self.config == "cpu_operator_benchmark_short":
            actual = operators_actual(files[OPERATORS], changes.get(OPERATORS))
            made = {"operator_benchmark_eager_float32_cpu.csv": actual}
        else:
            made = {}
            suite = self.config.rpartition("_")[2].replace("timm", "timm_models")
            device = "cpu" if self.platform == "cpu" else "cuda"
            for path in self.baselines:
                name = f"{path.removesuffix('.csv').rpartition('_')[2]}_{suite}"
                made[f"{name}.csv"] = accuracy_actual(files[path], changes.get(path), self.shard, device)
                made[f"{name.rstrip('.csv')}_graph_breaks.csv"] = "model,reason,user_stack\n"
        folder = "test/test-reports" if (store or self.store) == "s3" else "test-reports"
        return {f"{folder}/{name}": text for name, text in made.items()}


def full_path(baseline: str) -> str:
    return baseline if baseline.startswith("benchmarks/") else f"{EXPECTED}/{baseline}"


def torch_job(
    config: str, shard: tuple[int, int] = (1, 1), platform: str = "cuda", workflow: str = "inductor"
) -> TorchJob:
    """A job of one's own, named and fed as PyTorch's would be."""
    prefix, runner = {
        "cuda": ("cuda12.4-py3.10-gcc9-sm86", "linux.g5.4xlarge.nvidia.gpu"),
        "rocm": ("rocm6_3-py3_10-periodic-dynamo-benchmarks", "linux.rocm.gpu.mi300.2"),
        "cpu": ("linux-jammy-cpu-py3.9-gcc11-inductor", "linux.8xlarge.amx"),
    }[platform]
    modes = ["inference"] if re.search("cpu|aot_inductor|max_autotune", config) else ["inference", "training"]
    stem = ("rocm/" if platform == "rocm" else "") + re.sub("_avx2|_avx512", "", config)
    baselines = _gates(config) or tuple(full_path(f"{stem}_{mode}.csv") for mode in modes)
    name = f"{prefix} / test ({config}, {shard[0]}, {shard[1]}, {runner})"
    return TorchJob(workflow, name, platform, "github" if platform == "rocm" else "s3", baselines)


def _gates(name: str) -> tuple[str, ...]:
    gates = {
        "cpu_smoketest_perf": (CPU_TARGETS,),
        "smoketest_perf": (MEMORY_BASELINE, WARM_START),
        "pr_time": (PR_TIME,),
    }
    return next((paths for word, paths in gates.items() if word in name), ())


PR_TIME_JOB = TorchJob(
    "trunk",
    "linux-jammy-cuda13.0-py3.10-gcc11 / test (pr_time_benchmarks, 1, 1, lf.linux.g4dn.metal.nvidia.gpu)",
    "cuda",
    "s3",
    (PR_TIME,),
)
OPERATORS_JOB = TorchJob(
    "operator_benchmark",
    "x86-opbenchmark-test / test (cpu_operator_benchmark_short, 1, 1, mt-l-x86iavx512-48-384)",
    "cpu",
    "s3",
    (OPERATORS,),
)


@cache
def real_jobs(data: Path) -> tuple[TorchJob, ...]:
    """The 86 jobs of PyTorch's `inductor` and `inductor-periodic` workflows in March 2025."""
    lines = (data / "pytorch-jobs.tsv").read_text(encoding="utf-8").splitlines()
    return tuple(
        TorchJob(
            row["workflow"],
            row["job"],
            row["platform"],
            row["store"],
            _gates(row["job"]) or tuple(map(full_path, row["baselines"].split())),
        )
        for row in csv.DictReader(lines, delimiter="\t")
    )


def real_baselines(data: Path) -> dict[str, str]:
    """The baselines that those jobs ran against, at their real paths."""
    root = data / "csv/baselines/pytorch-2025-03"
    return {
        f"{DYNAMO}/{file.relative_to(root).as_posix()}": file.read_bytes().decode()
        for file in sorted(root.rglob("*.csv"))
    }


def repo_files(baselines: Files, bucket: str | None = None) -> dict[str, str]:
    """A whole checkout: these baselines, the two checker scripts and the config."""
    return {
        **baselines,
        f"{DYNAMO}/check_accuracy.py": checker_script(ACCURACY_FLAKY),
        f"{DYNAMO}/check_graph_breaks.py": checker_script(GRAPH_BREAKS_FLAKY),
        ".github/baseline-bot.yml": CONFIG + (f"vars: {{bucket: '{bucket}'}}\n" if bucket else ""),
    }


def checker_script(flaky: Mapping[str, Sequence[str]]) -> str:
    """A script that keeps its flaky lists as PyTorch's checkers do, and fails if it is ever run."""
    everywhere = "".join(f'    "{model}",\n' for model in flaky["all"])
    on_rocm = "".join(f'                "{model}",\n' for model in flaky["rocm"])
    return f"""\
import sys

# These sometimes fail.
flaky_models = {{
{everywhere}}}


def check(actual_csv, expected_csv, expected_filename):
    failed = []
    if "rocm" in expected_filename:
        flaky_models.update(
            {{
{on_rocm}            }}
        )
    for model in actual_csv["name"]:
        if model not in flaky_models:
            failed.append(model)
    return failed


sys.exit("a checker script must never be run")
"""


def baseline_text(*rows: str, header: str = "name,accuracy,graph_breaks") -> str:
    """A baseline with the three blank lines between rows that PyTorch's linter asks for."""
    return "\n\n\n\n".join([header, *rows]) + "\n"


def rows_of(text: str, columns: Sequence[str] | None = None) -> list[Row]:
    lines = (line for line in text.splitlines() if line.strip() and not line.startswith("#"))
    return list(csv.DictReader(lines, columns, skipinitialspace=True))


def shard_of(rows: Sequence[Row], shard: tuple[int, int]) -> Sequence[Row]:
    """A contiguous slice; the last shard takes the remainder."""
    index, shards = shard
    size = len(rows) // shards
    return rows[(index - 1) * size : None if index == shards else index * size]


def accuracy_actual(
    baseline: str, changes: Changes | None = None, shard: tuple[int, int] = (1, 1), device: str = "cuda"
) -> str:
    rows = rows_of(baseline)
    known = {row["name"] for row in rows}
    new = [{"name": name} for name in changes or () if name not in known and shard[0] == shard[1]]
    changed = _changed([*shard_of(rows, shard), *new], changes)
    return _csv(ACCURACY_HEADER, (_accuracy_row(row, device) for row in changed))


def _accuracy_row(row: Row, device: str) -> Row:
    status, breaks = row.get("accuracy", "pass"), row.get("graph_breaks", "0")
    made = {"dev": device, "batch_size": "4", "accuracy": status, "compilation_latency": "12.345678"}
    if status in ("pass", "fail_accuracy") or breaks != "0":
        made |= {"calls_captured": "500", "unique_graphs": "2", "unique_graph_breaks": breaks}
    return made | row


def smoke_actuals(baseline: str, changes: Changes | None = None) -> dict[str, str]:
    """The CUDA gates. A change to BERT_pytorch's `speedup` goes to the file that has a floor."""
    rows = {row["name"]: row for row in _changed(rows_of(baseline), changes)}
    names = {model: f"inductor_training_smoketest_{model}" for model in MEMORY_MODELS}
    names["BERT_pytorch"] = "inductor_training_smoketest"
    made = {}
    for model in filter(rows.__contains__, names):
        made[f"{names[model]}.csv"] = performance_actual([rows[model]])
        made[f"{names[model]}_compilation_metrics.csv"] = f"dev,name,batch_size,frame_key\ncuda,{model},4,1\n"
    return made


def warm_start_actuals(baseline: str, changes: Changes | None = None) -> dict[str, str]:
    rows = (row for row in _changed(rows_of(baseline), changes) if row["name"] in WARM_START_MODELS)
    made = {}
    for row in rows:
        name = f"inductor_warm_start_smoketest_{row['name']}"
        made[f"{name}.csv"] = _csv(ACCURACY_HEADER, [_accuracy_row(row, "cuda")])
        made[f"{name}_graph_breaks.csv"] = "model,reason,user_stack\n"
    return made


def operators_baseline(sizes: int = 200) -> str:
    """Made-up times in the layout of PyTorch's file, which has over a thousand rows, some of them quoted."""
    cases = (
        (module, name.format(size), size * factor)
        for size in range(1, sizes + 1)
        for module, name, factor in (
            ("add", "add_M{0}_N64_K64_cpu", 1.5),
            ("add", "add_M{0}_N64_K64_cpu_bwdall_BACKWARD", 4200.25),
            ("add", "add_in_one[{0},1,64]_in_two[1,64,1]_cpu_dtypetorch.float32", 10.75),
            ("as_strided", "as_strided_M{0}_N8_size(2,2)_stride(1,1)_storage_offset0_cpu", 1.25),
            ("batchnorm", "batchnorm_N{0}_C256_cpu_trainingTrue_cudnnFalse", 116.5),
            ("bmm", "bmm_B{0}_M64_N32_K64_cpu_dtypetorch.bfloat16", 27.125),
        )
    )
    rows = (
        ("PyTorch", module, name, "short", str("BACKWARD" in name), str(time), "0.0", "")
        for module, name, time in cases
    )
    return _csv(OPERATORS_HEADER, (dict(zip(OPERATORS_HEADER.split(","), row, strict=True)) for row in rows))


def operators_actual(baseline: str, changes: Changes | None = None) -> str:
    rows = (row | {"name": row["Case Name"]} for row in rows_of(baseline))
    return _csv(OPERATORS_HEADER, _changed(rows, changes))


def cpu_smoke_actuals(targets: str, changes: Changes | None = None) -> dict[str, str]:
    rows = rows_of(targets, ("name", "backend", "data_type", "shape", "wrapper", "speedup"))
    name = "inductor_inference_{name}_{backend}_{data_type}_{shape}_cpu_smoketest.csv"
    return {name.format(**row): performance_actual([row | {"dev": "cpu"}]) for row in _changed(rows, changes)}


def performance_actual(rows: Iterable[Row]) -> str:
    usual = {
        "dev": "cuda",
        "batch_size": "4",
        "speedup": "1.5",
        "compression_ratio": "1",
        "unique_graphs": "1",
    }
    return _csv(PERFORMANCE_HEADER, (usual | row for row in rows))


def pr_time_actual(baseline: str, changes: Changes | None = None) -> str:
    rows = _changed(rows_of(baseline, ("name", "metric", "value", "margin")), changes)
    return "".join(f"{row['name']},{row['metric']},{row['value']}\r\n" for row in rows)


def xpu_jobs(path: str, wide_baseline: str) -> dict[str, dict[str, str]]:
    """By job name, what torch-xpu-ops uploads for each data type of a wide baseline."""
    driver, name = path.removesuffix(".csv").split("/")[-2:]
    suite, _, mode = name.removeprefix("inductor_").rpartition("_")
    rows = rows_of(wide_baseline)
    return {
        f"e2e ({driver}, {suite}, {dtype}, {mode})": {
            f"inductor_{suite}_{dtype}_{mode}_xpu_accuracy.csv": _csv(
                ACCURACY_HEADER, (_accuracy_row(row | {"accuracy": row[dtype]}, "xpu") for row in rows)
            )
        }
        for dtype in list(rows[0])[1:]
    }


def _changed(rows: Iterable[Row], changes: Changes | None) -> list[Row]:
    paired = ((row, (changes or {}).get(row["name"], {})) for row in rows)
    return [row | {c: str(v) for c, v in cells.items()} for row, cells in paired if cells is not None]


def _csv(header: str, rows: Iterable[Row]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, header.split(","), restval="0", extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def zipped(members: Files) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, text in members.items():
            archive.writestr(path, text)
    return data.getvalue()


def encoded(files: Files) -> dict[str, bytes]:
    return {path: text.encode() for path, text in files.items()}
