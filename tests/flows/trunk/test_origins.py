"""The sweep tells the merged pull request behind a regression, or lists the candidates."""

import re
from datetime import UTC, datetime

import pytest

from bot.core.ci.pulls import Commit
from bot.core.sweep.origins import resolved_pull
from bot.report.trunk.origins import MARKER
from tests.support import timings
from tests.support.pytorch_ci import TorchCI
from tests.support.repeats import finish_repeat
from tests.support.schemas import data_dir
from tests.support.synthesis import full_path, real_baselines, real_jobs
from tests.support.trunk import rows_of
from tests.support.world import (
    CONFIG,
    CONFIG_PATH,
    CUDA,
    ROCM,
    TWO_WORKFLOWS,
    bench,
    csv,
    land,
    replies,
    report,
    run_of,
)

WORSE = {"hf_T5": "pass,6"}
QUICK = "sweep: {agree: 1}\n"


def told(pull):
    return [comment for comment in pull.comments if comment.body.startswith(MARKER)]


def sweep(world, repo):
    """Returns the health issue."""
    world.hub.take_deliveries()
    world.ask(repo.open_issue("Trunk is red"), "@bot sweep")
    return next(issue for issue in repo.issues if issue.title == "Baseline health")


def merged(repo, files=None):
    pull = repo.open_pull(files)
    pull.merge()
    return pull


def test_a_pull_request_that_is_alone_in_the_range_is_told_once_and_its_command_works(world):
    repo = world.repo({CONFIG_PATH: CONFIG + QUICK})
    bench(repo)
    pull, only_baselines = merged(repo), merged(repo, {ROCM: csv({"alexnet": "pass,1"})})
    bench(repo, cuda=WORSE, rocm={"alexnet": "pass,1"})
    issue = sweep(world, repo)
    (comment,) = told(pull)
    assert told(only_baselines) == [] and f"#{pull.number}, which is the only change" in issue.body

    sweep(world, repo)
    assert told(pull) == [comment]
    comment.delete()
    sweep(world, repo)
    assert told(pull) == []

    world.ask(issue, re.search("@bot .*", comment.body)[0])
    assert "hf_T5,pass,6" in repo.pulls[-1].read(CUDA)


@pytest.mark.parametrize(
    ("setting", "before", "after", "words"),
    [
        ("sweep: {agree: 1, comment_on_merged: false}\n", {}, WORSE, "#1, which is the only change"),
        (QUICK, {"hf_T5": "pass,9"}, WORSE, "Regressions"),  # It made things better.
        (QUICK, {}, {"hf_T5": "OOM,5"}, "Regressions"),
    ],
)
def test_nobody_is_told(world, setting, before, after, words):
    repo = world.repo({CONFIG_PATH: CONFIG + setting})
    bench(repo, cuda=before)
    pull = merged(repo)
    bench(repo, cuda=after)
    assert words in sweep(world, repo).body
    assert pull.comments == []


def test_a_sibling_edit_pins_nothing_if_it_only_records_or_has_other_values(world):
    repo = world.repo({CONFIG_PATH: CONFIG + QUICK})
    bench(repo)
    land(repo)
    other = merged(repo, {"src/a.py": "", ROCM: csv({"resnet50": "pass,9"})})
    recorder = merged(repo, {ROCM: csv(WORSE | {"resnet50": "pass,9"})})
    bench(repo, cuda=WORSE | {"resnet50": "pass,8"}, rocm=WORSE | {"resnet50": "pass,9"})

    body = sweep(world, repo).body

    assert other.comments == recorder.comments == []
    assert "3 candidates" in body and f"`Change 1 (#{other.number})`" in body


def test_a_change_between_two_runs_of_one_commit_has_no_candidate(world):
    repo = world.repo({CONFIG_PATH: CONFIG + QUICK})
    pull = merged(repo)
    bench(repo)
    bench(repo, cuda=WORSE)
    assert "the cause is outside this repository" in sweep(world, repo).body
    assert pull.comments == []


@pytest.mark.parametrize(("again", "words"), [(WORSE, "was not the cause"), ({}, "still good")])
def test_a_lone_pull_request_is_only_the_likely_cause_until_the_good_run_is_repeated(world, again, words):
    repo = world.repo({CONFIG_PATH: CONFIG + QUICK})
    good = bench(repo)
    pull = merged(repo)
    bench(repo, cuda=WORSE)
    issue = sweep(world, repo)
    (comment,) = told(pull)
    assert "a new driver" in comment.body and f"probably #{pull.number}" in issue.body

    good.rerun(["bench (cuda, vision, 1)"])
    finish_repeat(good, cuda=again)
    sweep(world, repo)
    assert told(pull) == [comment] and words in comment.body and ("revert" in comment.body) == (not again)
    assert "probably" not in issue.body and (f"#{pull.number}, which" in issue.body) == (not again)


def test_pytorchs_author_is_warned_before_the_merge_and_told_after_it(world, hub):
    tested, periodic = (full_path(f"{kind}_timm_training.csv") for kind in ("inductor", "aot_eager"))
    baselines, every_job = real_baselines(data_dir()), real_jobs(data_dir())
    ci = TorchCI(hub, baselines, [job for job in every_job if {tested, periodic} & {*job.baselines}])
    repo = ci.repo
    ci.play(None)

    def land_as_merge_bot(pull, files):
        message = (
            f"{pull.title}\n\nPull Request resolved: https://github.com/pytorch/pytorch/pull/{pull.number}"
        )
        repo.commit("main", files, f"{message}\nApproved by: https://github.com/maintainer")
        pull.close()

    edited = baselines[tested].replace("cspdarknet53,pass,7", "cspdarknet53,pass,8")
    changes = [{"torch/a.py": ""}, {"torch/b.py": "", tested: edited}, {"torch/c.py": ""}]
    before, cause, after = pulls = [repo.open_pull(files) for files in changes]
    ci.play(cause, workflows=["inductor"])
    world.settle()
    # Several more files hold that value, but here no job reads them.
    assert sum("cspdarknet53,pass,7" in text for text in baselines.values()) > 2
    (hint,) = (line for line in report(cause).splitlines() if "also has" in line)
    assert re.findall(r"[\w/]+\.csv", hint) == [periodic]

    for pull, files in zip(pulls, changes, strict=True):
        land_as_merge_bot(pull, files)
    planted = {"cspdarknet53": {"graph_breaks": 8}, "levit_128": {"graph_breaks": 20}}
    for _ in range(3):
        ci.play(None, {"aot_eager_timm_training.csv": planted}, ["inductor-periodic"])
        land(repo)
    issue = sweep(world, repo)

    (comment,) = told(cause)
    assert told(before) == told(after) == replies(cause) == []
    assert f"made the same edit in `{tested}`" in comment.body and "levit_128" not in comment.body
    assert "baseline-bot update --repo pytorch/pytorch --latest cspdarknet53" in comment.body
    candidates = issue.body.partition("`levit_128`: 3 candidates")[2]
    assert re.findall(r"`#(\d+)`", candidates) == [str(pull.number) for pull in pulls]

    world.ask(issue, "@bot update-expected --all")
    repaired = baselines[periodic].replace("cspdarknet53,pass,7", "cspdarknet53,pass,8")
    assert repo.pulls[-1].read(periodic) == repaired.replace("levit_128,pass,7", "levit_128,pass,20")


@pytest.mark.parametrize(("sibling", "is_told"), [(240, True), (206, False)])
def test_a_measurement_is_pinned_by_its_factor_though_the_edit_is_a_commit_of_its_own(
    world, sibling, is_told
):
    timed = CONFIG.replace("{better: lower}", "{better: lower, tolerance: 5%}")
    fast, slow = {"hf_T5": "pass,100"}, {"hf_T5": "pass,200"}
    repo = world.repo({CONFIG_PATH: timed + QUICK, CUDA: csv(fast), ROCM: csv(slow)})
    bench(repo, cuda=fast, rocm=slow)
    land(repo)
    pull, edited = repo.open_pull(), {"hf_T5": f"pass,{sibling}"}
    for files in ({"src/a.py": ""}, {ROCM: csv(edited)}):
        repo.commit(
            "main", files, f"Pull Request resolved: https://github.com/acme/kernels/pull/{pull.number}"
        )
    pull.close()
    bench(repo, cuda={"hf_T5": "pass,121"}, rocm=edited)
    sweep(world, repo)
    assert bool(told(pull)) is is_told


def test_a_lost_answer_doubles_no_comment_and_a_refused_one_does_not_stop_the_sweep(world, hub):
    repo = world.repo({CONFIG_PATH: CONFIG + QUICK})
    bench(repo)
    pull = merged(repo)
    bench(repo, cuda=WORSE)
    hub.fail("POST", f"/issues/{pull.number}/comments$", 403, message="Issue is locked")
    assert "#1, which" in sweep(world, repo).body and told(pull) == []

    hub.fail("POST", f"/issues/{pull.number}/comments$", after=True)
    sweep(world, repo)
    assert len(told(pull)) == 1


@pytest.mark.parametrize(
    ("lines", "number"),
    [
        (["Pull Request resolved: {}/pull/1", "", "Pull Request resolved: {}/pull/2", "Approved by: x"], 2),
        (["Pull Request resolved: https://github.com/other/kernels/pull/1"], None),
        (['Revert "Change (#1)"', "", "Reverted {}/pull/1 on behalf of x"], None),
    ],
)
def test_only_the_merge_bots_line_for_this_repository_names_a_pull_request(lines, number):
    url = "https://github.com/acme/kernels"
    commit = Commit("a", (), datetime.now(UTC), "\n".join(line.format(url) for line in lines), "x")
    assert resolved_pull(commit, url) == number


def test_each_step_has_its_own_culprit(world):
    repo = world.repo({CONFIG_PATH: timings.CONFIG, CUDA: timings.learnt({"gemm:1": "100,5%"}), ROCM: None})
    pulls = []
    for ms in (100, 107, 321):
        pulls.append(merged(repo))
        for _ in range(3):
            run_of(repo, cuda=timings.measured({"gemm:1": ms}))
            land(repo, {"expected/cuda/vision.csv": repo.read(CUDA) + "\n"})
    sweep(world, repo)

    (small,), (large,) = map(told, pulls[1:])
    # By the table, since a link's hash or port can hold any digits.
    moves = [row[-2:] for comment in (small, large) for row in rows_of(comment.body)]
    assert moves == [["100 (run)", "107 (+7.0%) (run)"], ["107 (run)", "321 (+221%) (run)"]]


def test_a_pull_request_that_records_trunks_regression_is_not_blamed_for_its_sibling(world):
    repo = world.repo({CONFIG_PATH: TWO_WORKFLOWS + QUICK})
    run_of(repo, "periodic", rocm=None)
    merged(repo)
    run_of(repo, cuda=WORSE)
    recorder = merged(repo, {"src/harmless.py": "", CUDA: csv(WORSE)})
    run_of(repo, "periodic", rocm=WORSE)

    assert "2 candidates" in sweep(world, repo).body
    assert recorder.comments == []


def test_a_long_range_lists_its_likeliest_candidates(world):
    repo = world.repo({CONFIG_PATH: CONFIG + QUICK})
    bench(repo)
    repo.commit("main", {"docs/t5.md": "New.\n"}, "Describe T5")
    for _ in range(11):
        land(repo)
    by_title = repo.commit("main", {"src/dynamo.py": ""}, "Allow more graph breaks")
    by_file = repo.commit("main", {"models/t5.py": ""}, "Tidy up")
    bench(repo, cuda=WORSE)

    body = sweep(world, repo).body

    assert set(re.findall(r"/commit/(\w{40})", body)[:2]) == {by_title, by_file}
    assert "Describe T5" not in body and "and 4 more" in body
