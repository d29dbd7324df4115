"""A quiet installation's reports, while another sends every costly input at once. On the stand-in."""

import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.isolation_inputs import DEADLINE_SECONDS, INPUTS, new_repo
from benchmarks.targets import Targets
from bot.sandbox import Hub
from tests.support.server import PATIENCE_SECONDS, Server
from tests.support.world import bench, verdicts

LATENCY = 0.05
USUAL_REPORTS = 9
ENV = {"BASELINE_BOT_BATCH_SECONDS": "0", "BASELINE_BOT_DOWNLOAD_SECONDS": str(DEADLINE_SECONDS)}
OTHERS_PENDING = "SELECT count(*) FROM inbox WHERE state = 'pending' AND key LIKE 'team2/%'"


def report_seconds(hub, repo):
    """From a run's last webhook to the comment, for a new pull request with one regression."""
    written = threading.Event()
    with hub.lock:
        pull = repo.open_pull()
        bench(pull, cuda={"resnet50": "pass,8"})
        delivery = hub.take_deliveries()[-1]
    hub.after("POST", f"/{repo.full_name}/issues/{pull.number}/comments", written.set)
    began = time.perf_counter()
    hub.send(delivery)
    if not written.wait(PATIENCE_SECONDS):
        raise TimeoutError("the quiet installation got no report")
    seconds = time.perf_counter() - began
    assert verdicts(pull) == [("FAIL", "resnet50", "cuda")]
    return seconds


def probe_health(server, is_over):
    """The status and the seconds of each answer."""
    answers = []
    while not is_over.wait(0.2):
        began = time.perf_counter()
        answers.append((server.request("GET", "/healthz")[0], time.perf_counter() - began))
    return answers


def under_load(hub, server, quiet, deliveries):
    """The quiet reports' times and the answers of /healthz, until all of these deliveries are handled."""
    is_over, times = threading.Event(), []
    with ThreadPoolExecutor(2) as threads:
        health = threads.submit(probe_health, server, is_over)
        sending = threads.submit(lambda: [hub.send(delivery) for delivery in deliveries])
        try:
            while not sending.done() or server.query(OTHERS_PENDING)[0][0]:
                times.append(report_seconds(hub, quiet))
        finally:
            is_over.set()
        assert set(sending.result()) == {202}
        return times, health.result()


def main():
    targets = Targets()
    with (
        Hub(LATENCY) as hub,
        TemporaryDirectory() as folder,
        Server(hub, f"sqlite:///{folder}/bot.sqlite", ENV) as server,
    ):
        quiet = new_repo(hub, "kernels", installation=1)
        bench(quiet)
        server.settle()
        usual = median(report_seconds(hub, quiet) for _ in range(USUAL_REPORTS))
        results = {arrange.__name__.replace("_", " "): arrange(hub) for arrange in INPUTS}
        times, health = under_load(hub, server, quiet, hub.take_deliveries())
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024
        for name, is_right in results.items():
            targets.hold(name, "", "the right result", is_right())
    targets.note("a quiet report, usually", f"{usual:.2f} s")
    for what, seconds in (("median", median(times)), ("slowest", max(times))):
        figure = f"{seconds:.2f} s, {seconds / usual:.2f}×"
        targets.hold(f"the {what} of {len(times)} under load", figure, "≤ 2×", seconds <= 2 * usual)
    good, slowest = sum(code == 200 for code, _ in health), max(seconds for _, seconds in health)
    figure = f"{good} of {len(health)}, within {slowest:.2f} s"
    targets.hold("/healthz answers 200", figure, "all, within 5 s", good == len(health) and slowest < 5)
    targets.hold("the server's peak memory", f"{peak:.0f} MB", "< 500 MB", peak < 500)
    targets.exit()


if __name__ == "__main__":
    main()
