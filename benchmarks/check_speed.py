"""`check` against the least that PyTorch's two checkers cost, and against itself on longer files.

python -m benchmarks.check_speed
"""

import compileall
import resource
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

from benchmarks.targets import Targets, data_folder
from tests.support import synthesis as torch

BASELINE = f"{torch.EXPECTED}/inductor_torchbench_inference.csv"
PANDAS_ONLY = "import sys, pandas; pandas.read_csv(sys.argv[1]); pandas.read_csv(sys.argv[2])"
MOST_OF_TWO_PROCESSES = 0.8
SIZES = (25_000, 100_000)
# Four times the rows: linear growth keeps the cost of a row, and quadratic growth makes it four times.
MOST_GROWTH_PER_ROW = 1.5
ROUNDS, LONG_ROUNDS = 9, 3


class Time(NamedTuple):
    wall: float
    cpu: float


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(commands, folder):
    wall, cpu = perf_counter(), cpu_of_children()
    for command in commands:
        subprocess.run(
            [sys.executable, *map(str, command)], cwd=folder, check=True, stdout=subprocess.DEVNULL
        )
    return Time(perf_counter() - wall, cpu_of_children() - cpu)


def checkout(root, baseline):
    """PyTorch's as it is: the two scripts and no config. Returns the actual's path and the baseline's."""
    files = torch.repo_files({BASELINE: baseline, "actual.csv": torch.accuracy_actual(baseline)})
    del files[".github/baseline-bot.yml"]
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")
    return root / "actual.csv", root / BASELINE


def check(actual, expected):
    return [["-m", "bot", "check", "--actual", actual, "--expected", expected]]


def measure(folder):
    # An installed package has its bytecode, as pandas does here. A checkout may not.
    compileall.compile_dir(shutil.copytree(Path(__file__).parents[1] / "bot", folder / "bot"), quiet=1)
    real = checkout(folder / "real", torch.real_baselines(data_folder())[BASELINE])
    short = {"check": check(*real), "pandas": [["-c", PANDAS_ONLY, *real]] * 2}
    long = {}
    for size in SIZES:
        rows = (f"model_{number},pass,{number % 30}" for number in range(size))
        long[size] = check(*checkout(folder / str(size), torch.baseline_text(*rows)))
    for commands in short.values():
        timed(commands, folder)  # Fills the file cache.
    times = defaultdict(list)
    for number in range(ROUNDS):
        for name, commands in (short | long if number % (ROUNDS // LONG_ROUNDS) == 0 else short).items():
            times[name].append(timed(commands, folder))
    return times


def main():
    with TemporaryDirectory() as folder:
        times = measure(Path(folder))
    targets = Targets()
    typical = {name: Time(*map(median, zip(*taken, strict=True))) for name, taken in times.items()}
    titles = {"check": "check, real baseline", "pandas": "two processes that read the files with pandas"}
    for name, time in typical.items():
        targets.note(
            titles.get(name) or f"check, {name:,} rows", f"{time.wall:.2f} s, {time.cpu:.2f} s of CPU"
        )

    # Each round is set against itself, so that a busy spell slows both sides.
    pairs = list(zip(times["check"], times["pandas"], strict=True))
    wall, cpu = (median(ours[clock] / theirs[clock] for ours, theirs in pairs) for clock in (0, 1))
    figure = f"{wall:.2f}, {cpu:.2f} in CPU"
    targets.hold(
        "check / two processes", figure, f"<= {MOST_OF_TWO_PROCESSES}", wall <= MOST_OF_TWO_PROCESSES
    )

    few, many = ((typical[size].cpu - typical["check"].cpu) / size for size in SIZES)
    what = f"CPU for a row after start-up, at {SIZES[1]:,} rows / at {SIZES[0]:,}"
    figure = f"{many / few:.2f} ({many * 1e6:.0f} µs a row)"
    targets.hold(what, figure, f"<= {MOST_GROWTH_PER_ROW}", many / few <= MOST_GROWTH_PER_ROW)
    targets.exit()


if __name__ == "__main__":
    main()
