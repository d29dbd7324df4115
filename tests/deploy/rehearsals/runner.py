"""Whole jobs in `act`, a runner for GitHub's workflows, with stubs for the third-party actions."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from bot.flows.trunk.sweep import BRANCH
from tests.support.server import ROOT, clean_env
from tests.support.world import CUDA, UPDATE, bench, bot_commits, csv, land, verdicts

HERE = Path(__file__).parent
GAIN = {"hf_T5": "pass,4"}


@pytest.fixture
def run_job(hub, tmp_path):
    """Runs a workflow file, unedited, for one event."""
    source, workspace = tmp_path / "baseline-bot", tmp_path / "workspace"
    for name in ("bot", "deploy"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "constraints.txt", source)
    workspace.mkdir()

    def run(workflow, repo, event, **secrets):
        payloads = [each.payload for each in hub.deliveries if each.event == event] or [{}]
        (tmp_path / "event.json").write_text(json.dumps(payloads[-1]))
        texts = workflow.read_text() + (ROOT / "deploy/action/action.yml").read_text()
        # Every action has a local folder, so that act fetches nothing.
        folders = {
            f"{owner}/{name}@{ref}": source if owner == "OWNER" else HERE / "stubs" / name
            for owner, name, ref in re.findall(r"uses: ([\w-]+)/([\w-]+)\S*@(\S+)", texts)
        }
        command = [
            *("act", event, "--workflows", workflow, "--eventpath", tmp_path / "event.json"),
            *("--platform=ubuntu-latest=-self-hosted", "--container-daemon-socket=-", "--no-cache-server"),
            *("--action-cache-path", tmp_path / "cache", "--use-new-action-cache"),
            *(f"--local-repository={action}={folder}" for action, folder in folders.items()),
            *(f"--secret={name}={value}" for name, value in secrets.items()),
            *(f"--env=GITHUB_API_URL={hub.api_url}", f"--env=GITHUB_REPOSITORY={repo.full_name}"),
        ]
        env = clean_env() | {"ACT_DISABLE_VERSION_CHECK": "1", "XDG_CONFIG_HOME": str(tmp_path)}
        subprocess.run(command, cwd=workspace, env=env, stdin=subprocess.DEVNULL, check=True, timeout=600)

    return run


def test_the_workflow_posts_a_report(world, run_job):
    pull = world.repo().open_pull()
    bench(pull, cuda=GAIN)
    token = world.hub.actions_token(pull.repo)
    run_job(ROOT / "deploy/baseline-bot.yml", pull.repo, "workflow_run", GITHUB_TOKEN=token)

    assert verdicts(pull) == [("IMPROVED", "hf_T5", "cuda")]


def test_the_workflow_with_an_apps_token_commits_as_the_app(world, run_job):
    pull = world.repo().open_pull()
    bench(pull, cuda=GAIN)
    pull.say(UPDATE)
    token = world.bot.login.app.send("POST", "/app/installations/1/access_tokens").body["token"]
    secrets = {"GITHUB_TOKEN": "has-no-permission", "BASELINE_BOT_PRIVATE_KEY": token}
    run_job(ROOT / "deploy/baseline-bot-app.yml", pull.repo, "issue_comment", **secrets)

    assert (pull.read(CUDA), pull.check.conclusion) == (csv(GAIN), "success")
    assert [commit.author for commit in bot_commits(pull)] == ["baseline-bot[bot]"]


def test_the_sweeps_workflow_opens_a_pull_request(world, run_job):
    repo = world.repo()
    for _ in range(3):
        land(repo)
        bench(repo, cuda=GAIN)
    run_job(
        ROOT / "deploy/baseline-bot-sweep.yml", repo, "schedule", GITHUB_TOKEN=world.hub.actions_token(repo)
    )

    assert [(pull.branch, pull.read(CUDA)) for pull in repo.pulls] == [(BRANCH, csv(GAIN))]
