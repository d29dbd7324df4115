"""What the health issue gives whoever is on call."""

from datetime import timedelta

import pytest

from bot.core.errors import BadInput
from bot.report.trunk.sweep import issue_body
from tests.flows.trunk.test_sweep import WORSE, night, runs
from tests.support import trunk
from tests.support.world import CONFIG, CONFIG_PATH, FLAKY_PATH, land


def news(issue):
    return [comment.body for comment in issue.comments if comment.body.startswith("<!-- baseline-bot:news")]


def test_each_new_regression_gets_one_comment_that_mentions_who_is_on_call(world, hub):
    repo = world.repo({CONFIG_PATH: CONFIG + "sweep: {agree: 1, notify: [acme/on-call, '@octocat']}\n"})
    runs(repo, 1)
    runs(repo, 1, cuda=WORSE)
    hub.fail("POST", "/issues/1/comments$", after=True)
    night(world, repo)
    (issue,) = repo.issues
    (first,) = news(issue)
    assert "`resnet50`" in first and "cc @acme/on-call @octocat" in first
    assert night(world, repo) == []

    runs(repo, 1, cuda=WORSE | {"hf_T5": "pass,6"})
    night(world, repo)
    _, second = news(issue)
    assert "`hf_T5`" in second and "resnet50" not in second


def test_what_is_not_confirmed_is_listed_with_the_flaky_entries_and_reopens_nothing(world, hub):
    repo = world.repo({FLAKY_PATH: "cuda: [alexnet]\n"})
    world.wait(9.5 * 86_400 + hub.now().timestamp() - world.bot.store.clock())
    hub.advance(timedelta(days=7))
    land(repo, {FLAKY_PATH: "cuda: [alexnet, hf_T5]\n"})
    runs(repo, 2)
    runs(repo, 1, cuda=WORSE | {"alexnet": "fail_accuracy,0"})
    assert night(world, repo) == []

    runs(repo, 1, cuda=WORSE)
    night(world, repo)
    (issue,) = repo.issues
    assert ("Nothing is confirmed yet" in issue.body, news(issue)) == (True, [])
    seen, *entries = trunk.rows_of(issue.body)
    assert (seen[0], seen[-1]) == ("resnet50", "2 runs")
    assert entries == [
        ["alexnet", "cuda", "9 days ago", "1 of 4 (25%)"],
        ["hf_T5", "cuda", "2 days ago", "0 of 4 (0%)"],
    ]

    runs(repo, 1, cuda=WORSE)
    night(world, repo)
    issue.close()
    runs(repo, 1, cuda={"resnet50": "fail_accuracy,9"})
    night(world, repo)
    assert (issue.state, "graph_breaks" in issue.body) == ("closed", True)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (["m,fail_accuracy,7"] * 3, "Failing in unstable jobs"),
        ([None] * 3, "Unstable jobs whose newest runs all lack results"),
        (["m,fail_accuracy,7", "m,pass,7", "m,fail_accuracy,7"], ""),
    ],
)
def test_what_keeps_failing_in_an_unstable_job_is_listed_and_never_proposed(rows, words):
    history = [{trunk.CUDA_JOB: "m,pass,7", "bench (cuda, timm, 2, unstable)": each} for each in rows]
    found, proposal = trunk.sweep(trunk.files_with("m,pass,7"), history)
    body = issue_body(found, proposal, trunk.REPO_URL)
    assert (words in body, bool(body), proposal.files) == (True, bool(words), {})


def test_notify_takes_only_accounts():
    with pytest.raises(BadInput, match="users or teams"):
        trunk.config_with("sweep: {notify: ['a [link](x)']}")
