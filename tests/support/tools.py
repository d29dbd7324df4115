"""Files of benchmark tools.

Those in tests/fixtures/tools were written by Google Benchmark 1.9.5, pytest-benchmark 5.3.1, hyperfine 1.20.0
and llama.cpp b9222; only the description of the machine was cut. The others are other projects' real files.
"""

import gzip
from pathlib import Path

from tests.support.schemas import data_dir


def sample(name: str) -> bytes:
    return (Path(__file__).parents[1] / "fixtures/tools" / name).read_bytes()


def real(path: str) -> bytes:
    data = (data_dir() / "timings" / path).read_bytes()
    return gzip.decompress(data) if path.endswith(".gz") else data


def triton_files() -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in sorted((data_dir() / "timings/triton").glob("*.csv"))}
