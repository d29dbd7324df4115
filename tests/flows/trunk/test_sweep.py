from datetime import timedelta

import pytest

from bot.core.events import Address, SweepDue
from bot.flows.queue import chores
from bot.flows.trunk.sweep import BRANCH
from bot.store.inbox import Arrival
from tests.support.world import (
    CONFIG,
    CONFIG_PATH,
    CUDA,
    FLAKY_PATH,
    ROCM,
    TWO_WORKFLOWS,
    UPDATE,
    bench,
    csv,
    docs_only_run,
    job,
    land,
    rows,
    run_of,
)

BETTER, WORSE = {"hf_T5": "pass,4"}, {"resnet50": "fail_accuracy,7"}


def runs(repo, count, **results):
    made = []
    for _ in range(count):
        land(repo)
        made.append(bench(repo, **results))
    return made


def night(world, repo):
    """The bot hears of no run, so the sweep has to fetch them all."""
    world.hub.take_deliveries()
    address = Address(name=repo.full_name, default_branch="main", installation=repo.installation)
    world.bot.store.inbox.add([Arrival(f"night {world.hub.next_id()}", SweepDue(repo=address))])
    requests = world.requests_during(world.settle)
    return [r for r in requests if r.method != "GET" and r.path.startswith("/repos")]


def test_a_lasting_improvement_is_proposed_once_with_its_evidence(world):
    repo = world.repo()
    before, *after = runs(repo, 1) + runs(repo, 2, cuda=BETTER)
    assert night(world, repo) == []

    after += runs(repo, 1, cuda=BETTER)
    night(world, repo)
    (pull,) = repo.pulls
    assert (pull.branch, pull.read(CUDA), pull.read(ROCM)) == (BRANCH, csv(BETTER), csv())
    assert rows(pull.body)[0][:6] == ("IMPROVED", "hf_T5", "cuda · vision", "graph_breaks", "5", "4")
    assert f"/compare/{before.head_sha}...{after[0].head_sha}" in pull.body
    assert all(f"/actions/runs/{run.id}" in pull.body for run in after)

    runs(repo, 1, cuda=BETTER)
    assert night(world, repo) == []
    pull.merge()
    assert night(world, repo) == []
    assert repo.issues == []


def test_the_one_pull_request_is_rebuilt_on_the_tip_and_closed_when_nothing_is_left(world):
    repo = world.repo()
    runs(repo, 3, cuda=BETTER)
    night(world, repo)
    runs(repo, 3, cuda=BETTER, rocm={"dinov2": "pass,1"})
    night(world, repo)
    (pull,) = repo.pulls
    assert list(repo.log(BRANCH)[0].parents) == [repo.tip()]
    assert "dinov2,pass,1" in pull.read(ROCM)

    runs(repo, 3)
    night(world, repo)
    assert pull.state == "closed"

    runs(repo, 3, cuda=BETTER)  # The bot's own closing was no refusal.
    night(world, repo)
    assert [each.state for each in repo.pulls] == ["closed", "open"]


def test_a_proposal_that_a_person_closed_is_not_made_again(world):
    repo = world.repo()
    runs(repo, 3, cuda=BETTER)
    night(world, repo)
    repo.pulls[0].close()
    night(world, repo)
    assert len(repo.pulls) == 1

    runs(repo, 3, cuda=BETTER, rocm=BETTER)
    night(world, repo)
    assert (repo.pulls[1].read(CUDA), repo.pulls[1].read(ROCM)) == (csv(), csv(BETTER))


def test_a_branch_that_a_person_committed_to_is_left_alone_until_it_is_merged(world):
    repo = world.repo()
    runs(repo, 3, cuda=BETTER)
    night(world, repo)
    theirs = repo.commit(BRANCH, {"NOTES": "Checked.\n"})
    runs(repo, 3, cuda=BETTER, rocm=BETTER)
    night(world, repo)
    assert repo.tip(BRANCH) == theirs
    assert "leaves it alone" in repo.issues[0].body

    repo.pulls[0].merge()
    night(world, repo)
    assert repo.pulls[-1].read(ROCM) == csv(BETTER)


def test_an_edit_newer_than_the_evidence_is_not_undone(world):
    repo = world.repo()
    runs(repo, 3, cuda=BETTER)
    repo.commit("main", {CUDA: csv({"hf_T5": "pass,9"})})

    assert night(world, repo) == []


def test_a_stable_regression_is_a_row_in_one_issue_until_it_is_mended(world):
    repo = world.repo()
    good, bad, *_ = runs(repo, 1) + runs(repo, 3, cuda=WORSE)
    night(world, repo)
    (issue,) = repo.issues
    assert (issue.title, repo.pulls) == ("Baseline health", [])
    assert issue.body.index(good.head_sha[:7]) < issue.body.index(bad.head_sha[:7])

    issue.close()
    runs(repo, 1, cuda=WORSE)
    assert night(world, repo) == []

    runs(repo, 3, cuda=WORSE, rocm=WORSE)
    night(world, repo)
    assert issue.state == "open"

    runs(repo, 3)
    night(world, repo)
    assert (repo.issues, issue.state) == ([issue], "closed")


def test_regressions_can_be_proposed_and_the_proposal_shows_its_loosening(world):
    repo = world.repo({CONFIG_PATH: CONFIG + "sweep: {regressions: propose}\n"})
    runs(repo, 3, cuda=WORSE)
    night(world, repo)

    assert repo.pulls[0].read(CUDA) == csv(WORSE)
    assert "loosens 1 expectation" in repo.pulls[0].check.title


def test_a_model_that_fails_one_night_and_passes_the_next_is_listed_and_not_recorded(world):
    repo = world.repo()
    for _ in range(3):
        runs(repo, 1)
        runs(repo, 1, rocm=WORSE)
    night(world, repo)

    (pull,) = repo.pulls
    assert pull.read(FLAKY_PATH).startswith("rocm:\n  - model: resnet50\n")
    assert pull.read(ROCM) == csv()


def test_a_long_clean_record_takes_a_model_off_the_list(world):
    repo = world.repo({FLAKY_PATH: "# Flakes.\nall: [alexnet]\n"})
    runs(repo, 58)
    assert night(world, repo) == []

    runs(repo, 1)
    night(world, repo)
    assert repo.pulls[0].read(FLAKY_PATH) == "# Flakes.\nall: []\n"


def test_loose_ends_are_listed_and_missing_baselines_are_created(world):
    repo = world.repo({ROCM: None, "expected/xpu/vision.csv": csv()})
    runs(repo, 3, cuda={"alexnet": None})
    night(world, repo)

    body = repo.issues[0].body
    assert "without a job:**\n\n- `expected/xpu/vision.csv`" in body
    assert "without a baseline" not in body
    assert f"never report:**\n\n- `alexnet` in `{CUDA}`" in body
    assert repo.pulls[0].read(ROCM) == csv()
    assert "**New results on the default branch:**" in repo.pulls[0].body

    repo.pulls[0].close()
    night(world, repo)
    assert f"without a baseline:**\n\n- `{ROCM}`" in repo.issues[0].body


@pytest.mark.parametrize("history", ["none", "expired", "stopped"])
def test_no_results_is_an_error_that_someone_sees(world, history):
    repo = world.repo()
    made = runs(repo, 0 if history == "none" else 3)
    if history == "expired":
        for artifact in (artifact for run in made for artifact in run.artifacts):
            artifact.expire()
    if history == "stopped":
        world.hub.advance(timedelta(days=40))
        repo.commit("main", {"src/untested.py": "1\n"})
    night(world, repo)

    assert "could read no results" in repo.issues[0].body


def test_runs_that_a_newer_push_cancelled_are_passed_over(world):
    repo = world.repo()
    runs(repo, 3, cuda=BETTER)
    for _ in range(3):
        run = repo.start_run("benchmarks")
        job(run, "cuda", conclusion="cancelled")
        run.finish()
    night(world, repo)

    assert (len(repo.pulls), repo.issues) == (1, [])


def test_a_refused_pull_request_is_told_in_the_issue(world, hub):
    repo = world.repo()
    hub.permissions["pull_requests"] = "read"
    runs(repo, 3, cuda=BETTER)
    night(world, repo)

    assert "pull_requests=write" in repo.issues[0].body


@pytest.mark.parametrize("path", ["/git/refs", "/pulls", "/issues"])
def test_a_write_whose_answer_is_lost_is_not_made_twice(world, hub, path):
    repo = world.repo()
    runs(repo, 3, cuda=BETTER | WORSE)
    hub.fail("POST", f"{path}$", after=True)
    night(world, repo)

    assert (len(repo.pulls), len(repo.issues)) == (1, 1)
    assert list(repo.log(BRANCH)[0].parents) == [repo.tip()]


@pytest.fixture
def health(world):
    repo = world.repo()
    runs(repo, 1)
    runs(repo, 3, cuda=WORSE | {"alexnet": "pass,2"})
    night(world, repo)
    return repo.issues[0]


def test_update_expected_on_the_issue_opens_a_small_pull_request(world, hub, health):
    assert "name the models" in world.ask(health, "@bot update-expected")
    assert "needs write access" in world.ask(health, "@bot update-expected resnet50", by="visitor")
    assert "+resnet50,fail_accuracy,7" in world.ask(health, "@bot update-expected resnet50 --dry-run")
    hub.fail("POST", "/pulls$", after=True)

    reply = world.ask(health, "@bot update-expected resnet50")

    (pull,) = health.repo.pulls
    assert f"/pull/{pull.number}" in reply
    assert pull.read(CUDA) == csv(WORSE)


def test_flaky_and_explain_work_on_the_issue(world, health):
    assert "🟩🟥🟥🟥" in world.ask(health, "@bot explain resnet50")
    world.ask(health, "@bot flaky resnet50")

    assert health.repo.pulls[0].read(FLAKY_PATH).startswith("cuda:\n  - model: resnet50\n")


def test_on_the_issue_a_flaky_models_usual_value_is_recorded_not_its_latest(world):
    repo = world.repo({FLAKY_PATH: "all: [hf_T5]\n"})
    for count in (8, 8, 9, 8, 8, 9):
        runs(repo, 1, cuda={"hf_T5": f"pass,{count}"})
    night(world, repo)

    world.ask(repo.issues[0], "@bot update-expected hf_T5")

    assert repo.pulls[0].read(CUDA) == csv({"hf_T5": "pass,8"})


def test_changes_to_the_docs_are_not_a_lack_of_results(world, hub):
    repo = world.repo()
    runs(repo, 3, cuda=BETTER)
    hub.advance(timedelta(days=15))
    for _ in range(3):
        docs_only_run(repo)
    night(world, repo)
    assert (repo.issues, repo.pulls[0].read(CUDA)) == ([], csv(BETTER))


def test_a_workflow_that_has_stopped_is_noticed_and_proposes_nothing(world, hub):
    repo = world.repo({CONFIG_PATH: TWO_WORKFLOWS})
    for _ in range(3):
        run_of(repo, "periodic", rocm=BETTER)
    hub.advance(timedelta(days=15))
    land(repo)
    run_of(repo, cuda=None)
    night(world, repo)
    assert (repo.pulls, f"without a job:**\n\n- `{ROCM}`" in repo.issues[0].body) == ([], True)


def test_remove_on_the_issue_keeps_the_row_of_a_baseline_with_a_gap(world):
    repo = world.repo()
    runs(repo, 3, cuda={"alexnet": None}, rocm="")
    night(world, repo)
    world.ask(repo.issues[0], f"{UPDATE} --remove alexnet")
    assert (repo.pulls[0].read(CUDA), repo.pulls[0].read(ROCM)) == (csv({"alexnet": None}), csv())


def test_an_update_on_the_issue_records_only_what_the_issue_shows(world):
    repo = world.repo()
    runs(repo, 3, cuda=WORSE)
    night(world, repo)
    runs(repo, 1, cuda=WORSE, rocm={"resnet50": "fail_to_run,7"})
    world.ask(repo.issues[0], f"{UPDATE} resnet50")
    assert (repo.pulls[0].read(CUDA), repo.pulls[0].read(ROCM)) == (csv(WORSE), csv())


def test_an_update_on_the_issue_does_not_undo_a_newer_edit(world):
    repo = world.repo()
    runs(repo, 3, cuda={"hf_T5": "pass,8"})
    night(world, repo)
    land(repo, {CUDA: csv({"hf_T5": "pass,2"}), "src/fix.py": "1\n"})
    assert "was edited after the runs" in world.ask(repo.issues[0], f"{UPDATE} hf_T5")
    assert repo.pulls == []


def test_a_taken_over_branch_hides_nothing_and_deleting_it_is_no_refusal(world):
    repo = world.repo({CONFIG_PATH: CONFIG + "sweep: {regressions: propose}\n"})
    runs(repo, 3, cuda=BETTER)
    night(world, repo)
    repo.merge_into(BRANCH, land(repo))  # The "Update branch" button.
    runs(repo, 3, cuda=BETTER | WORSE)
    night(world, repo)
    assert "resnet50" in repo.issues[0].body

    repo.delete_branch(BRANCH)
    night(world, repo)
    assert repo.pulls[1].read(CUDA) == csv(BETTER | WORSE)


def test_a_value_that_left_and_came_back_is_proposed_again(world):
    repo = world.repo()
    runs(repo, 3, cuda=BETTER)
    night(world, repo)
    repo.pulls[0].close()  # As a merge bot does, after pushing the commit itself.
    runs(repo, 3)
    runs(repo, 3, cuda=BETTER)
    night(world, repo)
    assert [pull.state for pull in repo.pulls] == ["closed", "open"]


def test_a_persons_commit_during_the_sweep_is_not_overwritten(world, hub):
    repo = world.repo()
    runs(repo, 3, cuda=BETTER)
    night(world, repo)
    runs(repo, 3, cuda=BETTER, rocm=BETTER)
    hub.before("POST", "/git/trees$", lambda: repo.commit(BRANCH, {"NOTES": "Checked.\n"}))
    night(world, repo)
    assert repo.read("NOTES", BRANCH) == "Checked.\n"


def test_a_failed_sweep_is_told_once_above_the_last_ones_findings(world):
    repo = world.repo()
    runs(repo, 3, cuda=WORSE)
    night(world, repo)
    land(repo, {CONFIG_PATH: CONFIG + "coment: changes\n"})
    night(world, repo)
    for _ in range(2):
        world.wait(86_400)
        chores.tick(world.bot.store)
        world.settle()
    body = repo.issues[0].body
    assert (body.count("The sweep failed"), "coment" in body, "resnet50" in body) == (1, True, True)


def test_one_old_run_that_keeps_failing_does_not_stop_the_sweep(world, hub):
    repo = world.repo()
    old, *_ = runs(repo, 1) + runs(repo, 3, cuda=BETTER)
    hub.fail("GET", f"/artifacts/{old.artifacts[0].id}/zip", 500, times=None)
    night(world, repo)
    assert repo.pulls[0].read(CUDA) == csv(BETTER)


def test_a_job_set_without_results_hides_no_regression(world):
    repo = world.repo({CONFIG_PATH: CONFIG.replace("expected/{platform}/", "expected/cuda/"), ROCM: None})
    runs(repo, 4, cuda=WORSE, rocm="")
    night(world, repo)
    assert "`resnet50`" in repo.issues[0].body
    assert "🟥" * 4 in world.ask(repo.issues[0], "@bot explain resnet50")


def test_unflaky_on_the_issue_opens_a_pull_request_without_reading_history(world):
    repo = world.repo({FLAKY_PATH: "rocm: [alexnet, hf_T5]\n"})
    runs(repo, 3, cuda=WORSE)
    night(world, repo)
    requests = world.requests_during(lambda: world.ask(repo.issues[0], "@bot unflaky alexnet"))
    assert repo.pulls[0].read(FLAKY_PATH) == "rocm: [hf_T5]\n"
    assert [r.path for r in requests if "/actions/workflows" in r.path] == []


def test_many_models_that_keep_failing_are_a_regression_and_never_a_pass(world):
    passing = {f"model_{index:02}": "pass,0" for index in range(20)}
    failing = csv(dict.fromkeys(list(passing)[:7], "fail_accuracy,0"), passing)
    repo = world.repo({CUDA: csv(base=passing)})
    good, bad, *_ = runs(repo, 1, cuda=csv(base=passing)) + runs(repo, 3, cuda=failing)
    night(world, repo)
    (issue,) = repo.issues
    assert "Runs passed over" in issue.body and "`model_03`" in issue.body
    assert "**FAIL** for accuracy" in world.ask(issue, "@bot explain model_03")
    reply = world.ask(issue, f"{UPDATE} model_03")
    assert "it was passed over" in reply and "already match" not in reply

    runs(repo, 3, cuda=failing)
    night(world, repo)
    assert "passed over" not in issue.body
    assert all(f"`{model}`" in issue.body for model in list(passing)[:7])
    assert issue.body.index(good.head_sha[:7]) < issue.body.index(bad.head_sha[:7])
    world.ask(issue, f"{UPDATE} model_03")
    assert "model_03,fail_accuracy,0" in repo.pulls[0].read(CUDA)


def test_explain_claims_no_pass_for_a_model_that_the_newest_run_lost(world, health):
    runs(health.repo, 1, cuda="", rocm="")
    reply = world.ask(health, "@bot explain hf_T5")
    assert "left no result for it" in reply and "PASS" not in reply


def test_spikes_in_a_timing_get_no_flaky_entry_and_a_slowdown_still_fails(world):
    config = CONFIG.partition("      accuracy")[0] + "      ms: {better: lower, tolerance: 5%}\n"
    repo = world.repo({CONFIG_PATH: config, CUDA: "name,ms\ngemm,174\n", ROCM: None})
    for ms in (174, 173, 175, 200, 174, 176, 172, 200, 174):
        land(repo)
        run_of(repo, cuda=f"name,ms\ngemm,{ms}\n")
    night(world, repo)
    assert repo.pulls == []
    assert "`gemm`" in repo.issues[0].body and "`tolerance: auto`" in repo.issues[0].body

    pull = repo.open_pull({"src/gemm.py": "slow\n"})
    run_of(pull, cuda="name,ms\ngemm,1740\n")
    world.settle()
    assert pull.check.conclusion == "failure"
