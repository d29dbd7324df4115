"""What the manifest and the workflows ask for is what the bot uses."""

import json
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from bot.core.events import Address, SweepDue
from bot.entry.action import EDITS_WORKFLOW
from bot.flows.trunk.sweep import BRANCH
from bot.github import manifest, webhooks
from bot.github.login import TokenLogin
from bot.github.transport import Transport
from bot.store.inbox import Arrival
from tests.support.world import CUDA, bench, csv, verdicts

DEPLOY = Path(__file__).parents[2] / "deploy"
FILES = {file.stem: YAML(typ="safe").load(file) for file in DEPLOY.glob("baseline-bot*.yml")}
WORKFLOW, APP_WORKFLOW = FILES["baseline-bot"], FILES["baseline-bot-app"]
ACTION = YAML(typ="safe").load(DEPLOY / "action/action.yml")
BETTER, WORSE = {"hf_T5": "pass,4"}, {"resnet50": "fail_accuracy,7"}


def as_in_the_api(permissions):
    return {name.replace("-", "_"): level for name, level in permissions.items()}


@pytest.mark.parametrize("install", ["app", "workflow"])
def test_the_permissions_suffice_for_a_report_its_commands_and_a_sweep(world, install):
    hub, repo = world.hub, world.repo()
    if install == "app":
        hub.permissions = json.loads((DEPLOY / "app-manifest.json").read_text())["default_permissions"]
    else:
        token = hub.actions_token(repo, **as_in_the_api(WORKFLOW["permissions"]))
        object.__setattr__(world.bot, "login", TokenLogin(Transport(hub.api_url), token))

    pull = repo.open_pull()
    bench(pull, cuda=BETTER)
    world.settle()
    assert verdicts(pull) == [("IMPROVED", "hf_T5", "cuda")]
    world.ask(pull, "@bot update-expected")
    assert (pull.read(CUDA), pull.check.conclusion) == (csv(BETTER), "success")

    pull = repo.open_pull()
    run = bench(pull, cuda=WORSE)
    world.ask(pull, "@bot rerun")
    assert run.attempt == 2

    for step in range(3):
        repo.commit("main", {"src/step.py": f"{step}\n"})
        bench(repo, cuda=BETTER, rocm=WORSE)
    address = Address(name=repo.full_name, default_branch="main", installation=repo.installation)
    world.bot.store.inbox.add([Arrival("night", SweepDue(repo=address))])
    world.settle()
    assert repo.pulls[-1].branch == BRANCH
    assert ["resnet50" in issue.body for issue in repo.issues] == [True]
    # A job's token may not ask who it is.
    assert {request.path for request in hub.requests if request.status == 403} <= {"/user"}


def test_no_permission_is_asked_for_beyond_those_of_that_story():
    # Its check, commit, rerun, pull request and issue need one each.
    used = dict.fromkeys(("checks", "contents", "actions", "pull_requests", "issues"), "write")
    inputs = APP_WORKFLOW["jobs"]["handle"]["steps"][0]["with"]
    narrowed = {k.removeprefix("permission-"): v for k, v in inputs.items() if k.startswith("permission-")}
    assert as_in_the_api(narrowed) == used
    assert as_in_the_api(WORKFLOW["permissions"]) == used | {"statuses": "write"}
    assert used | {"merge_queues": "read", "metadata": "read"} == manifest.PERMISSIONS


def test_the_app_subscribes_to_the_events_that_are_handled():
    sent_unasked = {"installation", "installation_repositories"}
    assert set(manifest.EVENTS) == webhooks._PARSERS.keys() - sent_unasked


def test_the_manifest_file_is_current():
    assert (DEPLOY / "app-manifest.json").read_text() == manifest.example(), "make deploy/app-manifest.json"


def test_both_workflows_start_on_the_same_handled_events():
    assert WORKFLOW["on"] == APP_WORKFLOW["on"]
    assert WORKFLOW["jobs"]["handle"]["concurrency"] == APP_WORKFLOW["jobs"]["handle"]["concurrency"]
    for name in WORKFLOW["on"].keys() - {"workflow_dispatch"}:
        assert all(webhooks.matters(name, t) for t in WORKFLOW["on"][name]["types"])


def test_no_step_checks_out_code_or_expands_an_expression_in_a_script():
    jobs = [job for file in FILES.values() for job in file["jobs"].values()]
    for step in (step for each in (ACTION["runs"], *jobs) for step in each["steps"]):
        assert "checkout" not in step.get("uses", "")
        assert "${{" not in step.get("run", "")


@pytest.mark.parametrize("name", ["baseline-bot", "baseline-bot-app"])
def test_github_can_disable_only_the_sweep_and_its_default_policy_blocks_nothing(name):
    reports, sweep, edits = FILES[name], FILES[f"{name}-sweep"], FILES["baseline-bot-edits"]

    assert set(sweep["on"]) == {"schedule", "workflow_dispatch"}
    assert {*reports["on"], *edits["on"]}.isdisjoint({"schedule", "pull_request_target"})
    assert edits["name"] == EDITS_WORKFLOW
    assert EDITS_WORKFLOW in reports["on"]["workflow_run"]["workflows"]
    assert sweep["permissions"] == {k: v for k, v in reports["permissions"].items() if k != "statuses"}
    assert all(step in sweep["jobs"]["sweep"]["steps"] for step in reports["jobs"]["handle"]["steps"][:-1])
