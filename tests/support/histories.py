"""Made-up histories of a default branch on the stand-in, and the page that `history` draws of them."""

import json
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from shutil import which

from bot.sandbox import Hub, Repo
from tests.support.server import ROOT, clean_env
from tests.support.world import CONFIG_PATH, land

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
CONFIG = r"""version: 1
workflows: [benchmarks]
benchmarks:
  - job: 'bench \((?P<platform>\w+), (?P<suite>kernels),'
    artifact: 'results-{platform}-{suite}-1'
    actual: '{suite}.csv'
    baseline: 'expected/{platform}/{suite}.csv'
    metrics:
      time: {better: lower, tolerance: 5%}
  - job: 'bench \((?P<platform>\w+), (?P<suite>models),'
    artifact: 'results-{platform}-{suite}-1'
    actual: '{suite}.csv'
    baseline: 'expected/{platform}/{suite}.csv'
    metrics:
      accuracy: {good: [pass]}
      graph_breaks: {better: lower}
"""
KERNELS, MODELS = "expected/h100/kernels.csv", "expected/h100/models.csv"
_TIMES = {
    "flash_attention/4096": 2.31,
    "rms_norm/8192": 0.184,
    "cross_entropy/32000": 1.42,
    "softmax/4096": 0.0912,
    "rope/2048": 0.263,
    "matmul/8192": 11.8,
    "swiglu/11008": 3.05,
}


def kernels(times: dict[str, float]) -> str:
    return "name,time,unit\n" + "".join(f"{name},{time:.4g},ms\n" for name, time in times.items())


def _suites(day: int, random: Random) -> dict[str, str]:
    """Two kernels step, one has spikes, one model gains graph breaks, and another is flaky."""
    times = {name: time * random.gauss(1, 0.011) for name, time in _TIMES.items()}
    times["flash_attention/4096"] *= 1.12 if day < 14 else 1 if day < 43 else 1.46
    times["rms_norm/8192"] *= 0.8 if day >= 30 else 1
    times["softmax/4096"] *= 1.3 if day in (8, 27, 49) else 1
    status = "fail_accuracy" if day in (5, 12, 19, 23, 34, 41, 52) else "pass"
    rows = ["resnet50,pass,0", f"hf_T5,pass,{7 if day < 50 else 8}", f"yolov3,{status},2"]
    return {"kernels": kernels(times), "models": "\n".join(["name,accuracy,graph_breaks", *rows, ""])}


def made_up(hub: Hub) -> Repo:
    """Sixty daily runs of a few kernels and models. The hub must start at `START`."""
    random = Random(1)
    files = {CONFIG_PATH: CONFIG, KERNELS: kernels(_TIMES), MODELS: _suites(0, random)["models"]}
    repo = hub.create_repo("acme/kernels", files)
    play(repo, ((START + timedelta(days=day), _suites(day, random)) for day in range(60)))
    return repo


def play(repo: Repo, runs: Iterable[tuple[datetime, dict[str, str]]]) -> None:
    """Lands a commit at each time, and runs it. A run is its files by suite, on the platform `h100`."""
    for time, suites in runs:
        repo.hub.advance(max(time - repo.hub.now(), timedelta(0)))
        land(repo)
        run = repo.start_run("benchmarks")
        for suite, text in suites.items():
            job = run.add_job(f"bench (h100, {suite}, 1)")
            job.upload(f"results-h100-{suite}-1", {f"{suite}.csv": text})
            job.finish()
        run.finish()


def write_page(repo: Repo, out: Path, *options: str) -> str:
    """Runs `baseline-bot history` in a process of its own, and returns what it printed."""
    env = clean_env() | {
        "GITHUB_API_URL": repo.hub.api_url,
        "GITHUB_TOKEN": repo.hub.user_token("maintainer"),
        "BASELINE_BOT_RESULT_HOSTS": "127.0.0.1",
    }
    command = [sys.executable, "-m", "bot", "history", "--repo", repo.full_name, "--out", str(out), *options]
    return subprocess.check_output(command, cwd=ROOT, env=env, text=True)


def data_in(page: Path) -> dict:
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page.read_text("utf-8"))[1])


@contextmanager
def chromium() -> Iterator:
    """The Chromium on the PATH, driven by Playwright."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        program = which("chromium")
        assert program, "chromium is not on the PATH"
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        yield browser
        browser.close()
