"""Repairing the default branch from a terminal, and in the install without a server."""

import json

import pytest

from tests.support.cli import writes
from tests.support.pytorch_ci import TorchCI
from tests.support.schemas import data_dir
from tests.support.synthesis import full_path, real_baselines, real_jobs, repo_files
from tests.support.world import CONFIG, CONFIG_PATH, CUDA, ROCM, World, bench, csv, job, land, replies, run_of

WORSE = {"hf_T5": "pass,6"}
LATEST = "--repo acme/kernels --latest"


def test_pytorchs_trunk_is_repaired_from_two_workflows_at_two_commits(shell, hub):
    paths = [full_path(f"{kind}_timm_training.csv") for kind in ("inductor", "aot_eager")]
    baselines = real_baselines(data_dir())
    ci = TorchCI(hub, baselines, [job for job in real_jobs(data_dir()) if {*paths} & {*job.baselines}])
    shell.write(repo_files(baselines, hub.bucket_url))
    shell.log_in(hub)
    planted = {
        f"{kind}_timm_training.csv": {"cspdarknet53": {"graph_breaks": 8}}
        for kind in ("inductor", "aot_eager")
    }
    ci.play(None)
    runs = []
    for workflow in ("inductor-periodic", "inductor"):
        land(ci.repo)
        runs += ci.play(None, planted, [workflow])
    land(ci.repo)
    ci.start(None)
    latest = "--repo pytorch/pytorch --latest"

    before = shell(f"check {latest}")
    assert (before.code, before.lines[-1].endswith(f"baseline-bot update {latest}")) == (1, True)
    sources = [line.split()[1:4] for line in before.lines if line.startswith("From ")]
    assert sources == [[run.workflow.name, "at", f"{run.head_sha[:7]},"] for run in reversed(runs)]

    assert shell(f"update {latest}").code == 0
    assert {path: shell.read(path) for path in baselines if shell.read(path) != baselines[path]} == {
        path: baselines[path].replace("cspdarknet53,pass,7", "cspdarknet53,pass,8") for path in paths
    }
    assert (shell(f"check {latest}").code, writes(hub)) == (0, [])


@pytest.mark.parametrize(("conclusion", "code"), [("cancelled", 0), ("failure", 1)])
def test_a_newer_run_without_results_is_passed_over_but_a_broken_job_is_not_green(
    shell, repo, conclusion, code
):
    bench(repo, rocm=WORSE)
    land(repo)
    run = repo.start_run("benchmarks")
    job(run, "cuda", WORSE)
    run.add_job("bench (rocm, vision, 1)").finish(conclusion)
    run.finish()

    assert shell(f"update {LATEST}").code == code
    assert shell.read(CUDA) == shell.read(ROCM) == csv(WORSE)


def test_an_edit_that_is_newer_than_the_run_is_kept(shell, repo):
    run_of(repo, cuda=WORSE)
    edited = {CUDA: csv({"alexnet": "pass,3"})}
    land(repo, edited)
    shell.write(edited)

    done = shell(f"update {LATEST} --format json")

    assert shell.read(CUDA) == csv(WORSE | {"alexnet": "pass,3"})
    assert f"alexnet graph_breaks in {CUDA}" in done.err and f"1 baseline\n  {ROCM}" in done.err
    assert json.loads(done.out)["gaps"] == []


def test_latest_is_never_green_without_a_run_and_takes_no_other_source(shell, repo):
    done = shell(f"check {LATEST}")
    assert (done.code, "no recent run" in done.out) == (1, True)
    assert shell(f"check {LATEST} --sha main").code == shell("check --latest --actual a.csv").code == 2


def test_a_sweep_by_hand_reads_the_servers_history_and_leaves_it_unchanged(shell, repo, hub, tmp_path):
    database = tmp_path / "server.sqlite"
    shell.export(BASELINE_BOT_DATABASE_URL=f"sqlite:///{database}")
    assert "does not exist" in shell("sweep --repo acme/kernels").err
    server = World(hub, database)
    for _ in range(3):
        land(repo)
        bench(repo, cuda={"hf_T5": "pass,4"})
    server.settle()
    server.bot.close()
    stored, asked = database.read_bytes(), len(hub.requests)

    done = shell("sweep --repo acme/kernels")

    assert (done.code, done.lines[0]) == (0, "Read 3 runs from the server's history.")
    assert repo.pulls[0].read(CUDA) == csv({"hf_T5": "pass,4"})
    assert not any("artifacts" in request.path for request in hub.requests[asked:])
    assert database.read_bytes() == stored


def test_without_a_server_two_comments_repair_trunk(shell, repo):
    bench(repo)
    cause = repo.open_pull()
    cause.merge()
    for _ in range(3):
        bench(repo, cuda=WORSE)
    anywhere = repo.open_issue("Trunk is red")
    anywhere.say("@bot sweep")
    assert shell.handle(repo, "issue_comment").code == 0
    health = repo.issues[-1]
    assert f"/issues/{health.number}" in replies(anywhere)[0]
    assert "got worse after this merge" in cause.comments[0].body

    health.say("@bot update-expected --all")
    assert shell.handle(repo, "issue_comment").code == 0
    assert repo.pulls[-1].read(CUDA) == csv(WORSE)


def test_a_newer_job_that_runs_a_few_models_does_not_stand_for_the_baseline(shell, repo):
    entry = CONFIG.partition("benchmarks:\n")[2]
    shell.write({CONFIG_PATH: CONFIG + entry.replace("bench ", "warm ") + "    partial: true\n"})

    def warm_start():
        land(repo)
        run = repo.start_run("benchmarks")
        warm = run.add_job("warm (cuda, vision, 1)")
        warm.upload("results-cuda-vision-1", {"vision.csv": csv(base={"alexnet": "pass,0"})})
        warm.finish()
        run.finish()

    warm_start()
    assert f"2 baselines\n  {CUDA}\n  {ROCM}" in shell(f"check {LATEST}").out

    run_of(repo, cuda=WORSE)
    warm_start()
    assert (shell(f"update {LATEST}").code, shell.read(CUDA)) == (0, csv(WORSE))
