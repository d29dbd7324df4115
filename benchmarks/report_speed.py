"""From webhook to comment for PyTorch's periodic workflow, through the real server, on the stand-in."""

import argparse
import re
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import requests

from benchmarks.targets import Targets, data_folder
from bot.sandbox import Hub
from tests.support import world
from tests.support.pytorch_ci import TorchCI
from tests.support.server import Server, until

LATENCY, BANDWIDTH, ZIP_BYTES = 0.05, 50e6, 5_000_000
PERIODIC = ["inductor-periodic"]
PLANTED = {
    "aot_eager_timm_training.csv": {"cspdarknet53": {"accuracy": "fail_accuracy"}},
    "rocm/dynamo_eager_torchbench_inference.csv": {"vision_maskrcnn": {"graph_breaks": "1"}},
}


@contextmanager
def served():
    with Hub(LATENCY, BANDWIDTH) as hub, TemporaryDirectory() as folder:
        server = Server(hub, f"sqlite:///{folder}/bot.sqlite", {"BASELINE_BOT_BATCH_SECONDS": "0"})
        try:
            yield hub, server
        finally:
            server.close()


@dataclass
class Cost:
    seconds: float
    requests: list

    @property
    def api(self):
        return sum(request.host == "api" for request in self.requests)

    @property
    def downloads(self):
        return [request for request in self.requests if request.host == "storage"]

    @property
    def writes(self):
        return sum(r.method != "GET" and r.path.startswith("/repos") for r in self.requests)


def cost_of_last_event(hub, server, comments=True):
    """Sends only the newest delivery, and times it until the comment is written."""
    delivery, first, written = hub.take_deliveries()[-1], len(hub.requests), threading.Event()
    for method in ("POST", "PATCH"):
        hub.after(method, r"/issues/.*comments", written.set)
    start = time.perf_counter()
    hub.send(delivery)
    if comments and not written.wait(120):
        raise TimeoutError(f"no comment was written:\n{server.output}")
    seconds = time.perf_counter() - start
    until(lambda: not server.pending(), "the inbox to empty")
    return Cost(seconds, hub.requests[first:])


def fetch_whole(hub, ci, run):
    """What a download script does: each zip whole, one after another."""
    http, token = requests.Session(), {"Authorization": f"Bearer {hub.user_token('maintainer')}"}
    http.trust_env = False
    api = f"{hub.api_url}/repos/{ci.repo.full_name}/actions/artifacts"
    wanted = [(f"{hub.bucket_url}/{ci.key(job)}", {}) for job in run.jobs if ci.kind(job).store == "s3"]
    wanted += [(f"{api}/{artifact.id}/zip", token) for artifact in run.artifacts]
    start, size = time.perf_counter(), 0
    for url, headers in wanted:
        with http.get(url, headers=headers, stream=True) as response:
            response.raise_for_status()
            size += sum(map(len, response.iter_content(2**20)))
    return time.perf_counter() - start, size


def first_report(planted, knows_trunk):
    """A server that has just started: nothing of these commits is in its memory."""
    with served() as (hub, server):
        ci = TorchCI.real(hub, data_folder(), zip_bytes=ZIP_BYTES)
        (trunk,) = ci.play(None, workflows=PERIODIC)
        ended = hub.take_deliveries()[-1]
        server.start()
        if knows_trunk:
            hub.send(ended)
            server.settle()
            server.restart()
        server.settle()
        pull = ci.repo.open_pull()
        (run,) = ci.play(pull, planted, PERIODIC)
        cost = cost_of_last_event(hub, server)
        assert len(world.verdicts(pull)) == len(planted or ()), world.report(pull)
        assert pull.check.conclusion == ("failure" if planted else "success")
        hosted = len(run.artifacts) + (len(trunk.artifacts) if planted and not knows_trunk else 0)
        return cost, *fetch_whole(hub, ci, run), hosted, len(run.jobs)


def periodic(targets, repeats):
    cases = [
        ("two changes, trunk's run stored", PLANTED, True, True),
        ("no change, nothing stored", None, False, True),
        ("two changes, trunk's run fetched too", PLANTED, False, False),
    ]
    for title, planted, knows_trunk, has_target in cases:
        rounds = [first_report(planted, knows_trunk) for _ in range(repeats)]
        cost, _, size, hosted, jobs = max(rounds, key=lambda each: each[0].api)
        ours, whole = median(each[0].seconds for each in rounds), median(each[1] for each in rounds)
        ratio = median(each[1] / each[0].seconds for each in rounds)
        share = sum(request.sent for request in cost.downloads) / size
        print(f"\nPeriodic workflow, {jobs} jobs: {title}")
        speed = f"{ours:.2f} s, {whole:.1f} s: {ratio:.1f}x"
        if has_target:
            targets.hold("  webhook to comment, and whole zips one by one", speed, "5x", ratio >= 5)
            targets.hold("  share of the zips' bytes", f"{share:.1%}", "3%", share <= 0.03)
        else:
            targets.note("  webhook to comment, and one run's whole zips one by one", speed)
        calls = f"{cost.api - hosted} + {hosted}"
        targets.hold(
            "  API requests, plus one for each hosted artifact", calls, "25", cost.api - hosted <= 25
        )


def later_events(targets):
    print("\nLater events")
    with served() as (hub, server):
        ci = TorchCI.real(hub, data_folder(), zip_bytes=ZIP_BYTES)
        ci.play(None, workflows=PERIODIC)
        pull = ci.repo.open_pull()
        (run,) = ci.start(pull, PERIODIC)
        last = next(job for job in run.jobs if ci.kind(job).store == "github")
        for job in (job for job in run.jobs if job is not last):
            ci.complete(job, PLANTED)
        server.start()
        cost_of_last_event(hub, server)

        ci.complete(last)
        cost = cost_of_last_event(hub, server)
        zips = len({request.path for request in cost.downloads})
        figure = f"{cost.api} requests, {zips} zip"
        targets.hold("  one more job finishes", figure, "10, 1", cost.api <= 10 and zips == 1)

        run.finish()
        cost_of_last_event(hub, server, comments=False)
        run.announce("completed")
        cost = cost_of_last_event(hub, server, comments=False)
        figures = (cost.api, len(cost.downloads), cost.writes)
        is_met = cost.api <= 10 and figures[1:] == (0, 0)
        targets.hold("  the same event again: requests, downloads, writes", str(figures), "10, 0, 0", is_met)

        first, lint = len(hub.requests), pull.start_run("lint")
        for number in range(100):
            lint.add_job(f"lint {number}").finish()
        lint.finish()
        server.settle()
        spent = len(hub.requests) - first
        targets.hold("  an unwatched run of 100 jobs: requests", str(spent), "0", spent == 0)


def scaled(jobs, rows):
    """Seconds to the comment, and the server's peak memory in MB. One row in a hundred has changed."""
    with served() as (hub, server):
        models = {f"model_{number:06}": "pass,7" for number in range(rows)}
        changed = dict.fromkeys(list(models)[::100], "pass,6")
        baselines = {f"expected/p{number}/vision.csv": world.csv(base=models) for number in range(jobs)}
        repo = hub.create_repo("acme/kernels", {world.CONFIG_PATH: world.CONFIG, **baselines})
        pull = repo.open_pull()
        run = pull.start_run("benchmarks")
        for number in range(jobs):
            world.job(run, f"p{number}", world.csv(changed, models))
        run.finish()
        server.start()
        until(lambda: not server.pending(), "start-up")
        seconds = cost_of_last_event(hub, server).seconds
        assert f"{jobs * len(changed):,} improvements" in pull.check.title
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())
        return seconds, int(peak[1]) / 1000


def scaling(targets):
    print("\nTen times PyTorch's size (72 jobs of 100 rows)")
    usual, _ = scaled(72, 100)
    for what, jobs, rows in (("720 jobs", 720, 100), ("1,000 rows a job", 72, 1000)):
        seconds, peak = scaled(jobs, rows)
        figure = f"{seconds / usual:.1f}x, {peak:.0f} MB"
        targets.hold(
            f"  {what}: time and peak memory", figure, "12x, 500 MB", seconds <= 12 * usual and peak < 500
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats, targets = parser.parse_args().repeats, Targets()
    periodic(targets, repeats)
    later_events(targets)
    scaling(targets)
    targets.exit()
