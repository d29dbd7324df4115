"""How long the history page takes to open: `python -m benchmarks.history_page [FOLDER]`.

It needs Chromium and Playwright. The pages are kept in FOLDER, if one is given. With the test data,
CUDA.jl's real history is drawn too.
"""

import csv
import gzip
import os
import sys
import time
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.targets import Targets, data_folder
from bot.sandbox import Hub
from tests.support.histories import CONFIG, KERNELS, START, chromium, kernels, play, write_page
from tests.support.world import CONFIG_PATH

ROWS, RUNS = 7_000, 30
MOST_SECONDS = 3


def many_rows():
    """One row in fifty has a step, and one value in a thousand is a spike."""
    random = Random(1)
    times = {f"kernel_{row // 20}/size={2 ** (row % 20)}": random.lognormvariate(0, 2) for row in range(ROWS)}
    steps = {name: (random.randrange(RUNS), random.uniform(0.5, 2)) for name in list(times)[::50]}

    def measured(name, day):
        since, size = steps.get(name, (0, 1))
        spike = 1.5 if random.random() < 0.001 else 1
        return times[name] * random.gauss(1, 0.01) * spike * (size if day >= since else 1)

    runs = [(START + timedelta(days=d), kernels({n: measured(n, d) for n in times})) for d in range(RUNS)]
    return CONFIG, kernels(times), runs


def cuda():
    """The baseline holds the median of the newest 20 runs."""
    with gzip.open(data_folder() / "timings/histories/cuda.csv.gz", "rt") as file:
        runs = [list(rows) for _, rows in groupby(csv.DictReader(file), lambda row: row["run"])]
    times = [{row["name"]: float(row["value"]) / 1e6 for row in run} for run in runs]
    expected = {name: median(run[name] for run in times[-20:] if name in run) for name in times[-1]}
    dated = [(datetime.fromisoformat(run[0]["date"]), kernels(t)) for run, t in zip(runs, times, strict=True)]
    return CONFIG.replace("5%", "auto"), kernels(expected), dated


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def measure(targets, name, scenario, file):
    config, baseline, runs = scenario()
    with Hub(start=runs[0][0]) as hub:
        repo = hub.create_repo("acme/kernels", {CONFIG_PATH: config, KERNELS: baseline})
        play(repo, ((at, {"kernels": text}) for at, text in runs))
        seconds = timed(lambda: write_page(repo, file, "--runs", str(len(runs))))
    targets.note(f"{name}: writing it from artifacts", f"{seconds:.1f} s, {file.stat().st_size / 1e6:.1f} MB")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 800, "height": 1000})

        def open_it():
            page.goto(file.as_uri())
            page.wait_for_selector(".chart .committed")

        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        seconds = timed(open_it)
        metrics = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
        listed = page.evaluate("performance.getEntriesByName('first-contentful-paint')[0].startTime") / 1000
    targets.note(f"{name}: the first paint", f"{listed:.1f} s")
    targets.note(f"{name}: CPU time of the page's thread", f"{metrics['TaskDuration']:.1f} s")
    figure = f"{seconds:.1f} s"
    targets.hold(
        f"{name}: opening, until the first chart", figure, f"{MOST_SECONDS} s", seconds <= MOST_SECONDS
    )


def main():
    targets = Targets()
    with TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch).absolute()
        if os.environ.get("BASELINE_BOT_TEST_DATA"):
            measure(targets, "CUDA.jl, 56 rows in 300 runs", cuda, folder / "cuda.html")
        measure(targets, f"{ROWS:,} rows in {RUNS} runs", many_rows, folder / "many.html")
    targets.exit()


if __name__ == "__main__":
    main()
