"""Liger-Kernel's real runs, which are in the test data, and a config that reads their timings."""

import gzip
from pathlib import Path

KEY = [
    "kernel_name",
    "kernel_provider",
    "kernel_operation_mode",
    "metric_name",
    "x_name",
    "x_value",
    "extra_benchmark_config_str",
]
GROUP = KEY[:2]
VALUE = "y_value_50"
BASELINE = "expected/liger.csv"
HBM3 = "NVIDIA H100 80GB HBM3"

CONFIG = f"""version: 1
workflows: [benchmarks]
repeat: {{times: 0}}
benchmarks:
  - job: bench
    artifact: results
    actual: '*.csv'
    baseline: {BASELINE}
    key: [{", ".join(KEY)}]
    group: [{", ".join(GROUP)}]
    hardware: gpu_name
    where: {{metric_name: speed}}
    metrics:
      {VALUE}: {{better: lower, tolerance: auto}}
"""


def runs(data: Path, device: str = "") -> dict[str, str]:
    """Each run's file by its date and commit, oldest first."""
    files = sorted((data / "timings/liger").glob("*.csv.gz"))
    texts = {file.name.removesuffix(".csv.gz"): gzip.decompress(file.read_bytes()).decode() for file in files}
    return {name: text for name, text in texts.items() if device in text}
