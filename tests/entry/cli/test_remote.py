"""`check`, `update` and `sweep` with `--repo`, and nothing but a token."""

import pytest

from tests.support import synthesis as torch
from tests.support.cli import writes
from tests.support.pytorch_ci import TorchCI
from tests.support.world import CONFIG_PATH, CUDA, ROCM, bench, csv, job, run_of

BETTER = {"vision_maskrcnn": "pass,29"}
PULL = "--repo acme/kernels --pr 1"


@pytest.mark.parametrize("by", ["--pr 1", "--sha {}"])
def test_update_brings_cis_results_into_the_checkout(shell, repo, hub, by):
    pull = repo.open_pull()
    bench(pull, cuda=BETTER)
    source = f"--repo acme/kernels {by.format(pull.head_sha[:9])}"

    before = shell(f"check {source}")
    assert before.code == 1
    assert before.lines[:2] == [CUDA, "vision_maskrcnn IMPROVED: graph_breaks=29, expected=30"]
    assert before.lines[-1].endswith(f"baseline-bot update {source}")

    assert shell(f"update {source}").code == 0
    assert (shell.read(CUDA), shell.read(ROCM)) == (csv(BETTER), csv())
    assert shell(f"check {source}").code == 0
    assert writes(hub) == []


def test_trunks_drift_is_written_only_with_all(shell, repo):
    bench(repo, cuda=BETTER, rocm=BETTER)
    bench(repo.open_pull(), cuda=BETTER, rocm=BETTER)

    done = shell(f"check {PULL}")
    assert (done.code, done.lines[1].split()[1]) == (0, "IMPROVED_ON_TRUNK:")
    shell(f"update {PULL}")
    assert shell.read(CUDA) == csv()
    shell(f"update {PULL} --all --platform rocm")
    assert (shell.read(CUDA), shell.read(ROCM)) == (csv(), csv(BETTER))


def test_results_for_a_former_base_do_not_pass_and_are_not_written(shell, repo):
    repo.commit("release", {"VERSION": "2\n"})
    pull = repo.open_pull()
    bench(pull, cuda=BETTER)
    pull.change_base("release")

    assert "not tested against this base" in shell(f"check {PULL}").out
    assert (shell(f"update {PULL}").code, shell.read(CUDA)) == (2, csv())


def test_a_commit_of_trunk_has_nobody_else_to_blame(shell, repo):
    bench(repo, cuda=BETTER)
    assert shell("update --repo acme/kernels --sha main").code == 0
    assert shell.read(CUDA) == csv(BETTER)


@pytest.mark.parametrize("command", ["check", "update"])
def test_missing_results_are_never_a_pass(shell, repo, command):
    pull = repo.open_pull()
    untested = shell(f"{command} {PULL}")
    assert (untested.code, "benchmarks: no run has results" in untested.out) == (1, True)

    run = pull.start_run("benchmarks")
    job(run)
    running = shell(f"{command} {PULL}")
    assert (running.code, "benchmarks: still running" in running.out) == (1, True)
    assert "Nothing blocks" not in running.out

    run.add_job("bench (rocm, vision, 1)").finish("failure", "HIP out of memory")
    run.finish()
    broken = shell(f"{command} {PULL}")
    assert (broken.code, "ran out of GPU memory" in broken.out) == (1, True)


def test_json_blocks_when_nothing_was_tested(shell, repo):
    repo.open_pull()
    assert '"blocks": true' in shell(f"check {PULL} --format json").out


def test_another_projects_checkout_is_neither_read_nor_written(shell, repo, tmp_path, monkeypatch):
    bench(repo.open_pull(), cuda=BETTER)
    (tmp_path / "other/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "other")

    assert shell(f"check {PULL} --format json").changes == [("IMPROVED", "vision_maskrcnn", "graph_breaks")]
    refused = shell(f"update {PULL}")
    assert (refused.code, "in a checkout of acme/kernels" in refused.err) == (2, True)
    assert not (tmp_path / "other/expected").exists()


def test_pytorchs_bucket(shell, hub):
    built = torch.torch_job("aot_inductor_torchbench")
    (path,) = built.baselines
    files = torch.repo_files({path: csv()}, hub.bucket_url)
    run = hub.create_repo("pytorch/pytorch", files).open_pull().start_run("inductor", "ciflow/inductor/1")
    ran = run.add_job(built.name)
    reports = built.reports(files, {path: {"hf_T5": {"graph_breaks": 4}}})
    hub.put_object(built.bucket_key("pytorch/pytorch", run.id, ran.id), torch.zipped(reports))
    ran.finish("failure")
    run.finish()
    shell.write(files)
    shell.log_in(hub, hub.user_token("contributor"))

    assert shell("update --repo pytorch/pytorch --pr 1").code == 0
    assert shell.read(path) == csv({"hf_T5": "pass,4"})


@pytest.mark.parametrize(
    ("line", "variables", "words"),
    [
        ("check --repo acme/kernels --pr 9", {}, "acme/kernels has no pull request 9"),
        ("check --repo acme/kernels --sha 1234567", {}, "1234567"),
        ("check --repo acme/kernel --pr 1", {}, "there is no repository acme/kernel,"),
        ("check --repo kernels --pr 1", {}, "--repo takes OWNER/NAME"),
        (f"check {PULL}", {"GITHUB_TOKEN": ""}, "set GITHUB_TOKEN"),
        (f"check {PULL}", {"GITHUB_TOKEN": "ghp_wrong"}, "Bad credentials"),
        (f"check {PULL}", {"GITHUB_API_URL": "not-a-url"}, "GITHUB_API_URL"),
        (f"check {PULL} --actual a.csv", {}, "for local files"),
    ],
)
def test_what_goes_wrong_is_one_line(shell, repo, line, variables, words):
    shell.export(**variables)
    done = shell(line)
    assert (done.code, done.err.count("\n")) == (2, 1)
    assert words in done.err


def test_a_refusal_names_the_permission(shell, repo, hub):
    bench(repo.open_pull())
    shell.log_in(hub, hub.actions_token(repo, contents="read", pull_requests="read"))
    assert "the token needs actions=read" in shell(f"check {PULL}").err


def test_the_sweep_shows_its_plan_and_then_carries_it_out(shell, repo, hub):
    for number in range(3):
        repo.commit("main", {"src/a.py": str(number)})
        bench(repo, cuda=BETTER)

    plan = shell("sweep --repo acme/kernels --dry-run")
    assert (plan.code, "+vision_maskrcnn,pass,29" in plan.lines, writes(hub)) == (0, True, [])

    assert shell("sweep --repo acme/kernels").code == 0
    assert shell("sweep --repo acme/kernels").code == 0
    (pull,) = repo.pulls
    assert pull.read(CUDA) == csv(BETTER)


@pytest.mark.parametrize(("option", "issues"), [("--dry-run", 0), ("", 1)])
def test_a_sweep_without_results_fails(shell, repo, option, issues):
    assert shell(f"sweep --repo acme/kernels {option}").code == 1
    assert len(repo.issues) == issues


def test_a_sweep_whose_pull_request_is_refused_fails_and_without_issues_prints_its_text(shell, repo, hub):
    for number in range(3):
        repo.commit("main", {"src/a.py": str(number)})
        bench(repo, cuda=BETTER)
    repo.has_issues = False
    hub.fail(
        "POST", "/pulls$", 403, message="GitHub Actions is not permitted to create or approve pull requests."
    )

    done = shell("sweep --repo acme/kernels")
    assert (done.code, "is not permitted" in done.lines[-1], "vision_maskrcnn" in done.out) == (1, True, True)


def test_a_sweep_needs_a_config(shell, repo):
    repo.commit("main", {CONFIG_PATH: None})
    done = shell("sweep --repo acme/kernels")
    assert (done.code, "`baseline-bot init` writes one" in done.err) == (2, True)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_progress_bar_shows_on_a_terminal_only(shell, repo, is_terminal):
    bench(repo.open_pull())
    shell.export(TTY_COMPATIBLE=str(int(is_terminal)), TERM="xterm")
    done = shell(f"check {PULL} --format json")
    assert (done.code, done.changes) == (0, [])
    assert ("Reading results" in done.err, "100%" in done.err) == (is_terminal, is_terminal)


@pytest.mark.parametrize("on_trunk", [True, False])
def test_a_commit_is_judged_on_all_its_runs(shell, repo, on_trunk):
    where = repo if on_trunk else repo.open_pull()
    sha = run_of(where, cuda=BETTER).head_sha
    run_of(where, rocm=None)
    done = shell(f"check --repo acme/kernels --sha {sha}")
    assert (done.code, done.lines[0]) == (1, CUDA)


def test_not_reached_names_the_file_that_was_not_reached(shell, hub):
    inference, training = (torch.full_path(f"inductor_timm_{mode}.csv") for mode in ("inference", "training"))
    baselines = dict.fromkeys((inference, training), torch.baseline_text("levit_128,pass,7"))
    ci = TorchCI(hub, baselines, [torch.torch_job("inductor_timm")])
    ci.play(ci.repo.open_pull(), {inference: {"levit_128": {"graph_breaks": 8}}})
    shell.log_in(hub)
    assert f"not reached ({training})" in shell("check --repo pytorch/pytorch --pr 1").out


@pytest.mark.parametrize("excepted", ["--except alexnet hf_T5", "--except=alexnet hf_T5"])
def test_update_takes_one_metric_and_leaves_out_every_model_after_except(shell, repo, excepted):
    changes = {"alexnet": "pass,1", "hf_T5": "pass,6", "resnet50": "fail_accuracy,7", **BETTER}
    bench(repo.open_pull(), cuda=changes)

    assert shell(f"update {excepted} {PULL} --metric graph_breaks").code == 0
    assert shell.read(CUDA) == csv(BETTER)


@pytest.mark.parametrize(
    ("measured", "on_main", "right"),
    [
        ("pass,7", "pass,5", "pass,5"),
        ("pass,6", "pass,5", "pass,5"),
        ("pass,7", None, None),
        ("fail_accuracy,7", "pass,5", "fail_accuracy,5"),
    ],
    ids=["main's gain", "both changed it", "main removed it", "another cell of the row"],
)
def test_after_a_rebase_older_results_write_only_the_pull_requests_own_changes(
    shell, repo, measured, on_main, right
):
    bench(repo.open_pull(), cuda=BETTER | {"resnet50": measured})
    repo.commit("main", {CUDA: csv({"resnet50": on_main})})
    shell.write({CUDA: csv({"resnet50": on_main})})

    assert "Left out resnet50: the checkout's values have changed" in shell(f"update {PULL}").err
    assert shell.read(CUDA) == csv(BETTER | {"resnet50": right})
    shell(f"update {PULL} resnet50")
    assert f"resnet50,{measured}\n" in shell.read(CUDA)
