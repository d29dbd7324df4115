"""What one event costs in the workflow install: `python -m benchmarks.install_speed`.

It runs the action's own scripts as committed: they install from the package index without a cache,
and then report on one pull request. It has no target, since the index sets the pace.
"""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from ruamel.yaml import YAML

from benchmarks.targets import Targets
from bot.sandbox import Hub
from tests.support.server import ROOT, clean_env
from tests.support.world import CONFIG, CONFIG_PATH, CUDA, ROCM, bench, csv, verdicts

API = ("/repos", "/graphql", "/user")


def scripts(source):
    steps = YAML(typ="safe").load(source / "deploy/action/action.yml")["runs"]["steps"]
    return [step["run"] for step in steps if "run" in step]


def job_env(repo, folder):
    """The environment of a job that the stand-in's last `workflow_run` event started."""
    event = [each for each in repo.hub.deliveries if each.event == "workflow_run"][-1]
    (folder / "event.json").write_text(json.dumps(event.payload))
    return clean_env() | {
        # As after `setup-python`, `python` has none of the bot's packages.
        "PATH": f"{Path(sys.base_prefix, 'bin')}{os.pathsep}{os.environ['PATH']}",
        # A fresh runner has no cache and no bytecode.
        "PIP_NO_CACHE_DIR": "1",
        "RUNNER_TEMP": str(folder),
        "GITHUB_API_URL": repo.hub.api_url,
        "GITHUB_EVENT_NAME": event.event,
        "GITHUB_EVENT_PATH": str(folder / "event.json"),
        "GITHUB_TOKEN": repo.hub.actions_token(repo),
        "BASELINE_BOT_RESULT_HOSTS": "127.0.0.1",
    }


def cost(script, source, env):
    """Seconds of CPU, and on the clock."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(["bash", "-e", "-c", script], cwd=source, env=env, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode == 0, done.stdout + done.stderr
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, time.perf_counter() - began


def main():
    targets = Targets()
    with Hub() as hub, TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        source.mkdir()
        archive = subprocess.check_output(["git", "archive", "HEAD"], cwd=ROOT)
        subprocess.run(["tar", "--extract"], input=archive, cwd=source, check=True)
        install, handle = scripts(source)
        pull = hub.create_repo("acme/kernels", {CONFIG_PATH: CONFIG, CUDA: csv(), ROCM: csv()}).open_pull()
        bench(pull, cuda={"hf_T5": "pass,4"})
        env = job_env(pull.repo, Path(scratch))
        costs = {"install": cost(install, source, env), "handle": cost(handle, source, env)}
        assert verdicts(pull) == [("IMPROVED", "hf_T5", "cuda")]
        packages = len(list(Path(scratch).glob("baseline-bot/lib/*/site-packages/*.dist-info")))
    for step, (cpu, wall) in costs.items():
        targets.note(f"{packages} packages: {step}", f"{cpu:.1f} s of CPU, {wall:.1f} s")
    targets.note("API requests", sum(each.path.startswith(API) for each in hub.requests))
    targets.exit()


if __name__ == "__main__":
    main()
