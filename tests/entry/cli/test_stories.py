"""Whole stories, across the ways in."""

import json

from tests.support.forked import ForkedServer
from tests.support.world import CONFIG_PATH, CUDA, FLAKY_PATH, MODELS, ROCM, bench, csv, replies, report, rows


def test_from_artifacts_alone_to_a_first_baseline_without_a_server(shell, hub):
    repo = hub.create_repo("acme/kernels", {"README.md": "Kernels"})
    bench(repo)
    shell.log_in(hub)

    assert shell("init --repo acme/kernels").code == 0
    examined = shell("doctor --repo acme/kernels")
    assert (examined.code, examined.out.count("does not exist yet")) == (0, 2)
    repo.commit("main", {CONFIG_PATH: shell.read(CONFIG_PATH)})

    pull = repo.open_pull()
    bench(pull)
    assert shell.handle(repo, "workflow_run").code == 0
    assert {model for _, model, *_ in rows(report(pull))} == set(MODELS)

    pull.say("@bot update-expected")
    assert shell.handle(repo, "issue_comment").code == 0
    assert [pull.read(f"benchmarks/{path}") for path in (CUDA, ROCM)] == [csv(), csv()]
    assert (len(replies(pull)), pull.check.conclusion) == (1, "success")


def test_the_first_report_offers_the_plain_command_that_creates_the_baselines(shell, repo):
    repo.commit("main", {CUDA: None, ROCM: None})
    bench(repo)
    pull = repo.open_pull()
    bench(pull)
    shell.handle(repo, "workflow_run")
    assert "update-expected" in report(pull)

    pull.say("@bot update-expected")
    shell.handle(repo, "issue_comment")
    assert pull.read(CUDA) == csv()


def test_serve_handle_check_and_sweep_find_the_same(shell, repo, hub, tmp_path):
    actual = csv(
        {"vision_maskrcnn": "pass,29", "resnet50": "fail_accuracy,7", "dinov2": "pass,1", "hf_T5": "pass,4"}
    )
    wanted = [
        ("FAIL", "resnet50", "accuracy", "fail_accuracy"),
        ("IMPROVED", "vision_maskrcnn", "graph_breaks", "29"),
        ("NEW", "dinov2", "accuracy", "pass"),
        ("NEW", "dinov2", "graph_breaks", "1"),
    ]
    flaky = {FLAKY_PATH: "cuda: [hf_T5]\n"}
    repo.commit("main", flaky)
    shell.write({**flaky, "vision.csv": actual})

    def in_report(pull):
        return sorted((r[0], r[1], r[3], r[-1]) for r in rows(report(pull)) if r[0] != "FLAKY")

    def in_json(line):
        findings = json.loads(shell(line, "--format", "json").out)["findings"]
        return sorted((f["verdict"], f["model"], f["metric"], f["actual"]) for f in findings if f["blocks"])

    served = repo.open_pull()
    bench(served, cuda=actual)
    with ForkedServer(hub, f"sqlite:///{tmp_path}/bot.sqlite", {"BASELINE_BOT_BATCH_SECONDS": "0"}) as server:
        server.settle()
    assert in_report(served) == wanted

    handled = repo.open_pull()
    bench(handled, cuda=actual)
    shell.handle(repo, "workflow_run")
    assert in_report(handled) == wanted

    assert in_json(f"check --actual vision.csv --expected {CUDA} --complete") == wanted
    assert in_json("check --repo acme/kernels --pr 1") == wanted

    repo.commit("main", {CONFIG_PATH: shell.read(CONFIG_PATH) + "sweep: {regressions: propose}\n"})
    for number in range(3):
        repo.commit("main", {"src/a.py": str(number)})
        bench(repo, cuda=actual)
    assert shell("sweep --repo acme/kernels").code == 0
    # The sweep's findings are the cells that it proposes.
    shell(f"update --actual vision.csv --expected {CUDA}")
    recorded = csv({"vision_maskrcnn": "pass,29", "resnet50": "fail_accuracy,7", "dinov2": "pass,1"})
    assert repo.pulls[-1].read(CUDA) == shell.read(CUDA)
    assert sorted(shell.read(CUDA).splitlines()) == sorted(recorded.splitlines())
