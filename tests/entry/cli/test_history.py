"""`history`, and the page that the sweep's workflow uploads. tests/browser has the page at work."""

import re
from datetime import timedelta

import pytest

from bot.core.flaky.lists import FlakyList
from bot.core.noise.segments import segments
from bot.core.sweep.history import replay
from bot.report.history.tracks import track_of
from tests.support.cli import writes
from tests.support.histories import CONFIG, KERNELS, MODELS, data_in, kernels, play
from tests.support.trunk import files_with, history, speedups
from tests.support.world import CONFIG_PATH, World, bench, land

ACCURACY = ["pass", "fail", "pass", "pass", "fail", "pass", "fail", "pass"]
HOSTILE = "</script><script>alert(1)</script><!--$data"


def models(status, breaks):
    return f"name,accuracy,graph_breaks\nyolov3,{status},2\n{HOSTILE},pass,{breaks}\n"


def test_the_page_ranks_steps_and_flakes_and_keeps_names_as_text(shell, hub):
    files = {CONFIG_PATH: CONFIG, KERNELS: kernels({"add": 1, "mul": 2}), MODELS: models("pass", 7)}
    repo = hub.create_repo("acme/kernels", files)
    runs = [
        {"kernels": kernels({"add": 1 + (day > 3), "mul": 2.01}), "models": models(status, 7 - (day > 4))}
        for day, status in enumerate(ACCURACY)
    ]
    play(repo, ((hub.now() + timedelta(hours=1), suites) for suites in runs))
    shell.log_in(hub)

    done = shell("history --repo acme/kernels --out page.html")

    assert re.fullmatch(r"Wrote page.html: 2 baselines in 8 runs, [\d-]+ to [\d-]+\.\n", done.out)
    assert (done.code, writes(hub)) == (0, [])
    data = data_in(shell.folder / "page.html")
    moved = sorted((*row["moved"].values(), row["name"]) for row in data["rows"] if "moved" in row)
    assert moved == [(0, "+100%", "1 → 2 ms", "worse", "add"), (1, "-1", "7 → 6", "better", HOSTILE)]
    (flaky,) = (row for row in data["rows"] if "flaky" in row)
    assert (flaky["name"], flaky["flaky"]["detail"], flaky["marks"]) == ("yolov3", "3 of 8 runs", ".w..w.w.")
    add = next(row for row in data["rows"] if row["name"] == "add")
    assert (add["expected"], add["band"], add["values"]) == (1, [0.95, 1.05], [1] * 4 + [2] * 4)
    first_bad = data["runs"][data["axes"][add["axis"]][add["steps"][0]["at"]]]
    assert (first_bad["sha"], first_bad["name"]) == (repo.runs[4].head_sha, f"run {repo.runs[4].id}")
    page = shell.read("page.html")
    assert "<script>alert" not in page
    assert "Permission is hereby granted" in page


@pytest.mark.parametrize("newest", ["1 1", "1 0.7"])
def test_an_earlier_level_is_not_counted_as_flakes(newest):
    values = "0.5 " * 10 + "1 1 1 0.7 1 1 1 0.7 1 1 0.7 1 1 " + newest
    (timeline,) = replay(history(speedups(values)), files_with("m,pass,7,1"), FlakyList()).timelines.values()
    track = track_of(segments(timeline.series(lambda finding: finding.metric == "speedup"), 3)[0])
    assert (track.flakes, track.ends) == (3, ("0.5", "1"))


def test_the_servers_history_outlasts_the_artifacts(shell, hub, tmp_path):
    world = World(hub, tmp_path / "server.sqlite")
    repo = world.repo()
    for breaks in (5, 5, 6):
        land(repo)
        run = bench(repo, cuda={"hf_T5": f"pass,{breaks}"})
        world.settle()
        for artifact in run.artifacts:
            artifact.expire()
    world.bot.close()
    shell.log_in(hub)
    shell.export(BASELINE_BOT_DATABASE_URL=f"sqlite:///{tmp_path / 'server.sqlite'}")

    done = shell("history --repo acme/kernels --out page.html --runs 2")

    assert done.lines[0] == "Read 2 runs from the server's history."
    rows = data_in(shell.folder / "page.html")["rows"]
    assert [r["values"] for r in rows if (r["name"], r["metric"]) == ("hf_T5", "graph_breaks")] == [
        [5, 6],
        [5, 5],
    ]


@pytest.mark.parametrize(
    ("out", "said"),
    [("page.html", "no run on main has results"), ("no/page.html", "folder no does not exist")],
)
def test_a_failure_names_its_cause_and_keeps_the_old_page(shell, repo, out, said):
    shell.write({"page.html": "old"})
    shell.log_in(repo.hub)
    done = shell(f"history --repo acme/kernels --out {out}")
    assert (done.code, said in done.err, shell.read("page.html")) == (2, True, "old")


def test_the_sweeps_job_writes_the_page_and_the_issue_links_to_the_newest_one(shell, repo):
    for _ in range(3):
        land(repo)
        bench(repo, cuda={"resnet50": "fail_accuracy,7"})
    shell.handle(repo, "schedule", {})
    (issue,) = repo.issues
    assert "run `baseline-bot history --repo acme/kernels --out history.html`" in issue.body

    issue.close()
    shell.export(
        BASELINE_BOT_HISTORY_FILE="page.html", GITHUB_SERVER_URL="https://ci.test", GITHUB_RUN_ID="7"
    )
    assert shell.handle(repo, "schedule", {}).code == 0
    link = "(https://ci.test/acme/kernels/actions/runs/7#artifacts)"
    assert (link in issue.body, issue.state) == (True, "closed")
    rows = data_in(shell.folder / "page.html")["rows"]
    assert [row["name"] for row in rows if row["marks"] == "www"] == ["resnet50"]

    shell.export(BASELINE_BOT_HISTORY_FILE="", GITHUB_RUN_ID="8")
    shell.handle(repo, "schedule", {})
    assert (link in issue.body, "runs/8#" in issue.body) == (True, False)
