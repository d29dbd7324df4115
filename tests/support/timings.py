"""Builders for measurements under `tolerance: auto`. A row is named `kernel:size`."""

from collections.abc import Mapping

from tests.support.values import config, table

AUTO = {"better": "lower", "tolerance": "auto"}

CONFIG = """version: 1
workflows: [benchmarks]
repeat: {times: 0}
benchmarks:
  - job: 'bench \\((?P<platform>\\w+), (?P<suite>\\w+), (?P<shard>\\d+)\\)'
    artifact: 'results-{platform}-{suite}-{shard}'
    actual: '{suite}.csv'
    baseline: 'expected/{platform}/{suite}.csv'
    key: [kernel, size]
    group: [kernel]
    metrics:
      ms: {better: lower, tolerance: auto}
"""


def settings(top=None, entry=None, **metric):
    grouped = {"key": ["kernel", "size"], "group": ["kernel"], "metrics": {"ms": AUTO | metric}}
    return config(top, **grouped | (entry or {}))


def measured(rows: Mapping[str, object], columns: str = "ms") -> str:
    """A run's file."""
    lines = (f"{name.replace(':', ',')},{cells}" for name, cells in rows.items())
    return table(*lines, header=f"kernel,size,{columns}")


def learnt(rows: Mapping[str, str]) -> str:
    """A baseline, from cells such as `100,5%`."""
    return measured(rows, "ms,ms_tolerance")


def cells_of(text: str) -> dict[str, str]:
    """The opposite of `measured` and `learnt`."""
    rows = (line.split(",", 2) for line in text.splitlines()[1:])
    return {f"{kernel}:{size}": cells for kernel, size, cells in rows}
