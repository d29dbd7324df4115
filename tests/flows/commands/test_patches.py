"""Where an update goes: to a fork's branch, or into a patch."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.world import CONFIG_PATH, CUDA, MODELS, ROCM, bench, csv

CHANGES = {"hf_T5": "pass,4", "dinov2": "pass,1"}
UPDATED = csv(base=dict(sorted((MODELS | CHANGES).items())))
ROOT = Path(__file__).parents[3]


def blocked(world, obstacle, files=None):
    repo = world.repo(files)
    if obstacle == "ghstack":
        repo.reset("gh/ada/7/base", repo.tip())
        return repo.open_pull(branch="gh/ada/7/head", base="gh/ada/7/base")
    if obstacle == "protected":
        repo.protected.add("staging")
        return repo.open_pull(branch="staging")
    return repo.open_pull(fork=repo.fork("ada", obstacle == "refuses"), allow_edits=obstacle != "forbids")


def check_out(pull, folder):
    folder.mkdir()
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    for path in (CONFIG_PATH, CUDA, ROCM):
        if (text := pull.read(path)) is not None:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(text.encode())
    return folder


def apply(reply, folder):
    command, patch = re.search(r"`(git apply[^`]*)`:\n```diff\n(.*?\n)```", reply, re.DOTALL).groups()
    subprocess.run(command.split(), input=patch.encode(), cwd=folder, check=True)


@pytest.mark.parametrize("branch", ["faster", "main"])
@pytest.mark.parametrize("answer_is_lost", [False, True])
def test_a_fork_that_allows_edits_gets_one_commit(world, hub, branch, answer_is_lost):
    repo = world.repo()
    pull = repo.open_pull(branch=branch, fork=repo.fork("ada"))
    tested, branches = pull.head_sha, dict(repo.branches)
    bench(pull, cuda=CHANGES)
    if answer_is_lost:
        hub.fail("POST", "/graphql", after=True, body_contains="createCommitOnBranch")
    reply = world.ask(pull, "@bot update-expected")

    assert f"in {pull.head_sha}" in reply
    assert pull.head_repo.log(branch)[1].sha == tested
    assert (pull.read(CUDA), pull.check.conclusion) == (UPDATED, "success")
    assert repo.branches == branches


@pytest.mark.parametrize(
    ("obstacle", "words", "tries"),
    [
        ("forbids", "does not allow edits by maintainers", 0),
        ("refuses", "GitHub refused the commit", 1),
        ("protected", "GitHub refused the commit", 1),
        ("ghstack", "belongs to a stack", 0),
    ],
)
def test_where_it_cannot_push_the_reply_is_a_patch_that_git_takes(world, tmp_path, obstacle, words, tries):
    pull = blocked(world, obstacle, {ROCM: None})
    tested = pull.head_sha
    bench(pull, cuda=CHANGES)
    reply = world.ask(pull, "@bot update-expected")

    assert words in reply
    assert "baseline-bot update --repo acme/kernels --pr 1\n" in reply
    assert pull.head_sha == tested
    assert sum(b"createCommitOnBranch" in request.body for request in world.hub.requests) == tries

    folder = check_out(pull, tmp_path / "checkout")
    apply(reply, folder)
    files = {path: (folder / path).read_bytes().decode() for path in (CUDA, ROCM)}
    assert files == {CUDA: UPDATED, ROCM: csv()}

    pull.push(files)
    world.settle()
    assert pull.check.conclusion == "success"


@pytest.mark.parametrize(
    "style",
    [
        lambda text: text.replace("\n", "\n\n\n\n").rstrip() + "\n",
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text.rstrip(),
    ],
    ids=["blank lines", "CRLF", "mark and no last line end"],
)
def test_a_patch_keeps_the_files_style(world, tmp_path, style):
    pull = blocked(world, "ghstack", {CUDA: style(csv())})
    bench(pull, cuda=CHANGES)
    folder = check_out(pull, tmp_path / "checkout")
    apply(world.ask(pull, "@bot update-expected"), folder)

    assert (folder / CUDA).read_bytes().decode() == style(UPDATED)


def test_the_local_command_in_the_reply_does_what_the_patch_does(world, hub, tmp_path):
    pull = blocked(world, "ghstack")
    bench(pull, cuda=CHANGES, rocm=CHANGES)
    reply = world.ask(pull, "@bot update-expected --platform cuda")
    folder = check_out(pull, tmp_path / "checkout")
    env = {name: value for name, value in os.environ.items() if not name.startswith(("BASELINE_", "GITHUB_"))}
    env |= {"GITHUB_API_URL": hub.api_url, "GITHUB_TOKEN": hub.user_token("ada"), "PYTHONPATH": str(ROOT)}
    words = re.search(r"```sh\nbaseline-bot (.*)\n", reply)[1].split()
    subprocess.run([sys.executable, "-m", "bot", *words], cwd=folder, env=env, check=True)

    assert [(folder / path).read_text() for path in (CUDA, ROCM)] == [UPDATED, csv()]
