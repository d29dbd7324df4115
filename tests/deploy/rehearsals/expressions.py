"""Which events start a runner, and which jobs take turns, as GitHub's own code reads the workflows."""

import json
import shutil
import subprocess
from itertools import product
from pathlib import Path

import pytest

from bot.core.commands import parse_commands
from tests.support.server import ROOT

PACKAGES = ["@actions/expressions@0.3.61", "@actions/workflow-parser@0.3.61", "esbuild@0.28.2"]
SLUGS = {"baseline-bot.yml": "github-actions", "baseline-bot-app.yml": "acme-baselines"}
NO_COMMAND = [
    "LGTM",
    "@alice could you look at this?",
    'File "/usr/lib/python3/site-packages/botocore/client.py", line 5',
    "See tools/update-expected.py and https://example.com/bot",
]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """The parser imports JSON in a way that node refuses, so it has to be bundled."""
    folder = tmp_path_factory.mktemp("node")
    shutil.copy(Path(__file__).with_name("evaluate.mjs"), folder)
    for command in (
        ["npm", "install", "--prefix", ".", "--silent", "--ignore-scripts", "--no-audit", *PACKAGES],
        ["node_modules/.bin/esbuild", "evaluate.mjs", "--bundle", "--format=esm", "--external:node:fs"],
    ):
        output = subprocess.check_output(command, cwd=folder)
    (folder / "bundle.mjs").write_bytes(output)
    return folder / "bundle.mjs"


class Workflow:
    def __init__(self, program, file):
        self._program, self._text = program, (ROOT / "deploy" / file).read_text()
        self.slug = SLUGS[file]
        self.variables = {"BASELINE_BOT_APP_SLUG": self.slug}

    def _evaluate(self, events, field):
        contexts = [
            {
                "github": {"event_name": name, "event": payload, "repository": "acme/kernels"},
                "inputs": payload.get("inputs", {}),
                "vars": self.variables,
            }
            for name, payload in events
        ]
        question = json.dumps({"workflow": self._text, "contexts": contexts})
        answers = json.loads(subprocess.check_output(["node", self._program], input=question, text=True))
        return [answer[field] for answer in answers]

    def starts(self, events):
        return self._evaluate(events, "starts")

    def groups(self, events):
        return self._evaluate(events, "group")


@pytest.fixture(params=SLUGS)
def workflow(request, program):
    return Workflow(program, request.param)


@pytest.fixture
def repo(hub):
    return hub.create_repo("acme/kernels")


def last(repo, event, action=None):
    """The stand-in's newest event of a kind, as a workflow gets it."""
    sent = [each.payload for each in repo.hub.deliveries if each.event == event]
    return event, [payload for payload in sent if action in (None, payload["action"])][-1]


def said(issue, text, by="maintainer"):
    issue.say(text, by)
    return last(issue.repo, "issue_comment")


def ended(run):
    run.add_job("bench").finish()
    run.finish()
    return last(run.repo, "workflow_run")


def by_hand(number):
    return "workflow_dispatch", {"inputs": {"pr": number}}


def test_a_comment_with_a_command_starts_a_runner(workflow, repo):
    pull, slug = repo.open_pull(), workflow.slug
    before = ["", "  ", "Thanks!\n", "Thanks!\r\n\r\n", "Thanks!\n ", "Thanks!\n\t"]
    commands = ["@bot help", "@BOT, help", "/bot", "/Bot: help", "/update-expected", f"@{slug}[bot] help"]
    texts = ["".join(parts) for parts in product(before, commands)]
    starts = workflow.starts([said(pull, text) for text in texts])

    assert all(parse_commands(text, slug) for text in texts)
    assert dict(zip(texts, starts, strict=True)) == dict.fromkeys(texts, True)


@pytest.mark.parametrize("is_slug_set", [True, False])
def test_other_comments_start_none(workflow, repo, is_slug_set):
    pull = repo.open_pull()
    if not is_slug_set:
        workflow.variables.clear()
    events = [*(said(pull, text) for text in NO_COMMAND), said(pull, "@bot help", "another[bot]")]

    assert workflow.starts(events) == [False] * len(events)


def test_a_run_starts_a_runner_unless_it_is_trunks_own(workflow, repo):
    run = repo.open_pull().start_run("benchmarks")
    cases = {"begun": (last(repo, "workflow_run", "requested"), True), "ended": (ended(run), True)}
    cases["in progress"] = last(repo, "workflow_run", "in_progress"), False
    run.rerun(["bench"])
    cases["in progress again"] = last(repo, "workflow_run", "in_progress"), True
    cases["trunk"] = ended(repo.start_run("benchmarks")), False
    cases["a tag"] = ended(repo.open_pull().start_run("benchmarks", tag="ciflow/bench/2")), True
    from_main = repo.open_pull(fork=repo.fork("stranger"), branch="main")
    cases["a fork's main"] = ended(from_main.start_run("benchmarks")), True
    edit = repo.open_pull().start_run("baseline-bot edits")
    cases["an edit begun"] = last(repo, "workflow_run", "requested"), False
    cases["an edit"] = ended(edit), True
    group = repo.open_pull().enqueue()
    cases["a merge group"] = last(repo, "merge_group"), True
    cases["a merge group's run"] = ended(group.start_run("benchmarks")), True
    cases["by hand"] = by_hand("1"), True
    starts = workflow.starts([event for event, _ in cases.values()])

    assert dict(zip(cases, starts, strict=True)) == {name: right for name, (_, right) in cases.items()}


def test_another_base_or_a_close_without_a_merge_starts_a_runner(workflow, repo):
    repo.reset("release", repo.tip())
    pull, from_fork = repo.open_pull(), repo.open_pull(fork=repo.fork("stranger"))
    pull.announce("edited", "contributor", changes={"body": {"from": ""}})
    events = [last(repo, "pull_request")]
    for step in (from_fork.close, repo.open_pull().merge, lambda: pull.change_base("release"), pull.close):
        step()
        events.append(last(repo, "pull_request"))
    repo.open_pull().close("dependabot[bot]")
    events.append(last(repo, "pull_request"))

    assert workflow.starts(events) == [False, False, False, True, True, False]


def test_only_jobs_that_can_do_each_others_work_share_a_group(workflow, repo):
    """GitHub cancels a pending job when another joins its group."""
    kinds = [[by_hand("1")], [by_hand("2")]]
    for fork in (None, repo.fork("stranger"), repo.fork("another")):
        pull = repo.open_pull(fork=fork, branch="faster")
        kinds.append([ended(pull.start_run("baseline-bot edits")), ended(pull.start_run("benchmarks"))])
        kinds += [[said(pull, "@bot help")] for _ in range(2)]
    for _ in range(2):
        pull = repo.open_pull()
        kinds.append([ended(pull.start_run("benchmarks"))])
        pull.enqueue()
        kinds.append([last(repo, "merge_group")])
    groups = iter(workflow.groups([event for kind in kinds for event in kind]))
    found = [{next(groups) for _ in kind} for kind in kinds]

    assert [len(each) for each in found] == [1] * len(kinds)
    assert len(set.union(*found)) == len(kinds)
