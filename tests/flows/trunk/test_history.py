"""Trunk's history keeps every execution of a job, in the order of the commits."""

import json
import sqlite3
import zlib
from contextlib import closing
from dataclasses import replace

import pytest

from bot.core.sweep.commit_runs import with_other_jobs
from bot.core.sweep.health import trunk_health
from bot.store.store import Store
from tests.fixtures import stored
from tests.flows.trunk.test_sweep import WORSE, night, runs
from tests.support import trunk
from tests.support.world import bench, csv, job, land


@pytest.mark.parametrize("is_heard", [True, False])
def test_a_job_that_is_run_again_keeps_both_values(world, is_heard):
    repo = world.repo()
    (run,) = runs(repo, 1, cuda=WORSE)
    if is_heard:
        world.settle()
        for artifact in run.artifacts:
            artifact.expire()
    (again,) = run.rerun(["bench (cuda, vision, 1)"]).values()
    again.upload("results-cuda-vision-1", {"vision.csv": csv()})
    again.finish()
    run.finish()

    reply = world.ask(repo.open_pull(), "@bot explain resnet50")

    assert "`cuda · vision` | accuracy | 🟥🟩 |" in reply
    assert "`rocm · vision` | accuracy | 🟩 |" in reply


def test_a_passing_run_of_an_older_commit_does_not_hide_a_regression(world):
    repo = world.repo()
    old = land(repo)
    bench(repo)
    runs(repo, 3, cuda=WORSE)
    late = repo.start_run("benchmarks", sha=old)
    job(late, "cuda")
    job(late, "rocm")
    late.finish()
    night(world, repo)

    assert "`resnet50`" in repo.issues[0].body


def test_repeating_one_shard_does_not_confirm_another_shards_change():
    first, second = trunk.CUDA_JOB, trunk.CUDA_JOB.replace("1", "2")
    made = trunk.history([{first: "a,pass,1", second: "b,pass,1"}, {first: "a,pass,1"}, {first: "a,pass,1"}])
    of_one_commit = [replace(each, run=replace(each.run, sha="c")) for each in made]

    found = trunk_health(trunk.CONFIG, trunk.files_with("a,pass,0 b,pass,0"), with_other_jobs(of_one_commit))

    assert [change.finding.model for change in found.changes] == ["a"]


@pytest.mark.parametrize(("release", "reruns"), [("0.1.0", False), ("0.2.0", False), ("0.2.0", True)])
def test_an_earlier_releases_runs_keep_their_results(tmp_path, release, reruns):
    with closing(sqlite3.connect(tmp_path / "bot.sqlite")) as connection, connection:
        connection.executescript((stored.FOLDER / f"{release}.sql").read_text("utf-8"))
        repo, packed = connection.execute("SELECT repo, record FROM trunk_runs").fetchone()
        old = json.loads(zlib.decompress(packed))
        if reruns:
            old["run"]["attempt"], old["reruns"] = 2, {"bench (rocm, vision, 1)": "2026-12-02T00:00:00Z"}
            connection.execute("UPDATE trunk_runs SET record = ?", [zlib.compress(json.dumps(old).encode())])

    with closing(Store(f"sqlite:///{tmp_path / 'bot.sqlite'}")) as store:
        (record,) = store.history.newest(repo, "main", "benchmarks", 9)
        actuals = store.history.actuals([digest for _, digest in record.actuals])

    held = [(s.job, a.number, len(actuals[digest].rows)) for a in record.attempts for s, digest in a.actuals]
    assert held == [("bench (cuda, vision, 1)", 1, 3), ("bench (rocm, vision, 1)", 1 + reruns, 3)]
    assert (record.committed_at, record.settings_digest) == (record.run.created_at, old["recipe"])
