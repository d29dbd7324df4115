import pytest

from bot.core.commands import COMMANDS
from bot.flows.commands.answer import ON_PULL
from tests.support.world import (
    CONFIG,
    CONFIG_PATH,
    CUDA,
    FLAKY_PATH,
    ROCM,
    bench,
    csv,
    replies,
    report,
    run_of,
    verdicts,
)

SCRIPTS = "flaky:\n  scripts: [{path: ci/check.py, variable: flaky_models}]\n"


def test_every_declared_command_is_carried_out_and_listed(world):
    reply = world.ask(world.repo().open_pull(), "@baseline-bot help", by="visitor")

    assert {*ON_PULL, "help", "sweep", "bisect"} == set(COMMANDS)
    assert all(f"`@bot {name}" in reply for name in COMMANDS)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("@bot update-expectd", "Did you mean `update-expected`?"),
        ("@bot update-expected --dryrun", "Did you mean `--dry-run`?"),
        ("@bot update-expected hf_t5", "Did you mean `hf_T5`?"),
        ("@bot update-expected --platform cdua", "Did you mean `cuda`?"),
        ("@bot flaky alexnt", "Did you mean `alexnet`?"),
        ("@bot explain resnet5", "Did you mean `resnet50`?"),
    ],
)
def test_a_slip_gets_a_suggestion_and_no_action(world, text, answer):
    pull = world.repo().open_pull()
    head = pull.head_sha
    bench(pull, cuda={"hf_T5": "pass,4"})

    assert answer in world.ask(pull, text)
    assert pull.head_sha == head


def test_quotes_code_edits_and_bots_trigger_nothing(world):
    pull = world.repo().open_pull()
    pull.say("> @bot help")
    pull.say("```\n@bot help\n```")
    pull.say("@bottle help")
    pull.say("Nothing yet").edit("@bot help")
    pull.say("@bot help", by="other[bot]")
    world.settle()

    assert replies(pull) == []


def test_a_forged_reply_does_not_silence_the_bot(world):
    pull = world.repo().open_pull()
    command = pull.say("@bot help")
    pull.say(f"<!-- baseline-bot:reply {command.id}-0 -->\nDone", by="contributor")
    world.settle()

    assert pull.comments[-1].author == "baseline-bot[bot]"


def test_a_command_on_an_ordinary_issue_is_told_where_it_works(world):
    assert "works on pull requests" in world.ask(
        world.repo().open_issue("A question"), "@bot update-expected hf_T5"
    )


def test_refresh_restores_an_edited_report_and_looks_again_for_missing_results(world):
    pull = world.repo({ROCM: None}).open_pull()
    run = pull.start_run("benchmarks")
    late = run.add_job("bench (cuda, vision, 1)")
    late.finish()
    run.finish()
    world.settle()
    pull.comments[0].edit(pull.comments[0].body + " Scribble", by="maintainer")
    late.upload("results-cuda-vision-1", {"vision.csv": csv()})

    assert "up to date" in world.ask(pull, "@bot refresh", by="visitor")
    assert "Scribble" not in report(pull)
    assert pull.check.conclusion == "success"


def test_refresh_says_when_there_is_nothing_to_report(world):
    assert "no report to rebuild" in world.ask(world.repo().open_pull(), "@bot refresh")


def test_flaky_lists_a_model_where_it_has_findings_and_keeps_comments(world):
    old = "# Each needs an issue.\nall:\n  - yolov3  # since March\n"
    pull = world.repo({FLAKY_PATH: old}).open_pull()
    bench(pull, rocm={"alexnet": "fail_accuracy,0"})

    reply = world.ask(pull, "@bot flaky alexnet --issue https://github.com/acme/kernels/issues/12")

    assert "`alexnet` on `rocm`, for `accuracy` in `expected/rocm/vision.csv`" in reply
    assert pull.read(FLAKY_PATH).startswith(old + "rocm:\n  - model: alexnet\n")
    assert "issue: https://github.com/acme/kernels/issues/12" in pull.read(FLAKY_PATH)
    assert (verdicts(pull), pull.check.conclusion) == ([("FLAKY", "alexnet", "rocm")], "success")
    assert "loosens 1 expectation" in pull.check.title

    assert "already cover `alexnet`" in world.ask(pull, "@bot flaky alexnet")
    assert "No longer flaky" in world.ask(pull, "@bot unflaky alexnet")
    assert (pull.read(FLAKY_PATH), pull.check.conclusion) == (old, "failure")


def test_one_command_widens_an_entry_to_a_further_baseline(world):
    rows = {"rexnet_100": "pass,7"}
    baselines = {f"expected/cuda/{s}.csv": csv(base=rows) for s in ("dynamic", "static")}
    pull = world.repo(baselines | {CUDA: None, ROCM: None}).open_pull()
    for flaking in (["dynamic"], ["dynamic", "static"]):
        run = pull.start_run("benchmarks")
        for suite in ("dynamic", "static"):
            job = run.add_job(f"bench (cuda, {suite}, 1)")
            cells = "fail_accuracy,7" if suite in flaking else "pass,7"
            job.upload(f"results-cuda-{suite}-1", {f"{suite}.csv": csv(base={"rexnet_100": cells})})
            job.finish()
        run.finish()
        world.settle()
        assert pull.check.conclusion == "failure"
        world.ask(pull, "@bot flaky rexnet_100")
        assert pull.check.conclusion == "success"

    assert pull.read(FLAKY_PATH) == (
        "cuda:\n  - model: rexnet_100\n    metrics: [accuracy]\n    values: [fail_accuracy]\n"
        "    baselines: [expected/cuda/dynamic.csv, expected/cuda/static.csv]\n"
    )


def test_flaky_excuses_the_value_that_was_seen_and_a_second_command_adds_another(world):
    pull = world.repo().open_pull()
    for count in (6, 9):
        bench(pull, cuda={"hf_T5": f"pass,{count}"})
        world.settle()
        assert pull.check.conclusion == "failure"
        assert "Other values still block" in world.ask(pull, "@bot flaky hf_T5")
        assert pull.check.conclusion == "success"

    assert "    values: [6, 9]\n" in pull.read(FLAKY_PATH)


def test_a_model_without_findings_is_not_listed(world):
    pull = world.repo().open_pull()
    bench(pull)

    assert world.ask(pull, "@bot flaky alexnet").startswith("Nothing was changed")
    assert pull.read(FLAKY_PATH) is None


def test_where_ci_reads_its_own_lists_the_reply_says_what_else_to_change(world):
    files = {CONFIG_PATH: CONFIG + SCRIPTS, "ci/check.py": "flaky_models = {'resnet50'}\n"}
    pull = world.repo(files).open_pull()
    bench(pull, rocm={"alexnet": "fail_accuracy,0"})

    assert "add `alexnet` to `flaky_models` in `ci/check.py`\n" in world.ask(pull, "@bot flaky alexnet")
    assert "remove `resnet50` from `flaky_models` in `ci/check.py`" in world.ask(
        pull, "@bot unflaky resnet50"
    )
    assert pull.read("ci/check.py") == files["ci/check.py"]


def test_flaky_on_a_stacked_branch_is_a_patch(world):
    pull = world.repo().open_pull(branch="gh/contributor/1/head")
    bench(pull, rocm={"alexnet": "fail_accuracy,0"})

    assert "+  - model: alexnet" in world.ask(pull, "@bot flaky alexnet")
    assert pull.read(FLAKY_PATH) is None


def test_a_broken_flaky_file_is_named_and_left_as_it_is(world):
    pull = world.repo({FLAKY_PATH: "rocm: [alexnet\n"}).open_pull()
    bench(pull, cuda={"hf_T5": "pass,6"})

    assert "is not valid YAML" in world.ask(pull, "@bot flaky hf_T5")
    assert pull.read(FLAKY_PATH) == "rocm: [alexnet\n"


def test_explain_shows_the_rule_and_trunks_recent_values(world):
    repo = world.repo({CUDA: csv()})
    commits = []
    for cells in ("pass,5", "fail_accuracy,5", "pass,5", "pass,3"):
        commits.append(repo.commit("main", {"src/step.py": f"{len(commits)}\n"}))
        bench(repo, cuda={"hf_T5": cells})
    world.hub.take_deliveries()  # The bot was installed later.
    pull = repo.open_pull()
    bench(pull, cuda={"hf_T5": "pass,6"})

    reply = world.ask(pull, "@bot explain hf_T5", by="visitor")

    assert "**FAIL** for graph_breaks" in reply
    assert "🟩🟥🟩🟩" in reply
    assert "line [5, 5, 5, 3]" in reply
    assert f"/compare/{commits[2]}...{commits[3]}" in reply


def test_unflaky_on_a_platform_tells_of_the_entry_for_all(world):
    pull = world.repo({FLAKY_PATH: "all: [alexnet]\n"}).open_pull()
    assert "Still listed for all platforms: `alexnet`" in world.ask(
        pull, "@bot unflaky alexnet --platform rocm"
    )


def test_a_first_key_column_names_its_rows_to_every_command(world):
    config = CONFIG.replace("    metrics:", "    key: [name, mode]\n    metrics:")
    text = "name,mode,accuracy,graph_breaks\nalexnet,train,pass,0\nalexnet,eval,pass,0\n"
    pull = world.repo({CONFIG_PATH: config, CUDA: text, ROCM: None}).open_pull()
    run_of(pull, cuda=text.replace("train,pass", "train,fail_accuracy"))

    assert "**FAIL** for accuracy of `alexnet:train`" in world.ask(pull, "@bot explain alexnet")
    world.ask(pull, "@bot flaky alexnet")
    assert pull.check.conclusion == "success"
    world.ask(pull, "@bot unflaky alexnet")
    assert pull.check.conclusion == "failure"
