"""`update-expected --except`, `--metric` and `--reason`."""

from tests.support.world import CUDA, UPDATE, bench, bot_commits, csv


def test_only_what_is_meant_is_accepted_and_the_commit_says_why(world):
    pull = world.repo().open_pull()
    bench(pull, cuda={"alexnet": "pass,1", "hf_T5": "fail_accuracy,5", "resnet50": "pass,8"})

    assert "no model `alexnt`. Did you mean `alexnet`?" in world.ask(pull, f"{UPDATE} --except alexnt")
    reply = world.ask(pull, f"{UPDATE} --metric graph_breaks --except alexnet --reason `item()` isn't traced")

    assert pull.read(CUDA) == csv({"resnet50": "pass,8"})
    assert "`alexnet`: `--except` names it" in reply
    (commit,) = bot_commits(pull)
    assert commit.message.splitlines()[2] == "Reason: `item()` isn't traced"
    assert pull.check.conclusion == "failure"


def test_the_local_command_in_a_dry_run_selects_the_same(world):
    pull = world.repo().open_pull()
    bench(pull, cuda={"alexnet": "pass,1", "resnet50": "pass,8"})

    reply = world.ask(pull, f"{UPDATE} --except alexnet hf_T5 --metric graph_breaks resnet50 --dry-run")

    assert f"--pr {pull.number} --metric graph_breaks resnet50 --except alexnet hf_T5\n" in reply
