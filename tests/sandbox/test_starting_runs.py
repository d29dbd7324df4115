"""What GitHub does when a run is started again, cancelled or dispatched."""

import pytest

WORKFLOW = "on:\n  workflow_dispatch:\n    inputs:\n      commit: {}\n"


def ended_run(repo, **options):
    run = repo.start_run("bench", **options)
    run.add_job("a").finish("failure")
    run.finish()
    return run


def rerun(api, run):
    return api.post(f"actions/jobs/{run.jobs[0].id}/rerun")


def test_a_rerun_keeps_its_actor_and_takes_only_the_newest_attempts_ids(repo, api):
    run = ended_run(repo, actor="ada")
    first = run.jobs[0]
    assert [rerun(api, run).status_code for _ in range(2)] == [201, 403]
    run.finish()

    shown = api.get(f"actions/runs/{run.id}").json()
    assert (shown["actor"]["login"], shown["triggering_actor"]["login"]) == ("ada", "baseline-bot[bot]")
    assert api.post(f"actions/jobs/{first.id}/rerun").status_code == 403


def test_a_run_has_fifty_reruns(repo, api):
    run = ended_run(repo)
    for _ in range(50):
        run.rerun(["a"])
    run.finish()
    assert "limit of 50" in rerun(api, run).json()["message"]


def test_a_rerun_releases_a_run_that_awaits_approval(repo, api):
    run = repo.start_run("bench")
    run.finish("action_required")
    api.post(f"actions/runs/{run.id}/rerun-failed-jobs")
    assert run.status == "in_progress"


def test_a_rerun_cancels_the_newer_run_in_its_concurrency_group(repo, api):
    repo.workflow("bench").group = "bench-{branch}"
    old = ended_run(repo)
    newer, elsewhere = repo.start_run("bench"), repo.start_run("bench", repo.tip(), "other")
    rerun(api, old)
    assert (newer.conclusion, elsewhere.conclusion) == ("cancelled", None)


def test_only_a_run_that_is_going_can_be_cancelled(repo, api):
    run = repo.start_run("bench")
    job = run.add_job("a")
    assert [api.post(f"actions/runs/{run.id}/cancel").status_code for _ in range(2)] == [202, 409]
    assert (run.conclusion, job.conclusion) == ("cancelled", "cancelled")


@pytest.mark.parametrize("starts", [False, True])
def test_the_end_of_a_rerun_by_a_jobs_token_may_start_a_workflow(hub, repo, client, starts):
    hub.reruns_by_jobs_start_workflows = starts
    run = ended_run(repo)
    hub.take_deliveries()
    rerun(client(hub.actions_token(repo)), run)
    run.finish()
    heard = [(d.event, d.payload["action"]) for d in hub.take_deliveries() if d.starts_workflows]
    assert heard == [("workflow_run", "completed")] * starts


def test_a_dispatch_takes_a_branch_or_a_tag_whose_file_has_the_trigger_and_the_inputs(repo, api):
    repo.tags["old"] = repo.commit("main", {".github/workflows/bench.yml": "on: push\n"})
    repo.tags["new"] = repo.commit("main", {".github/workflows/bench.yml": WORKFLOW})
    tip = repo.commit("main", {"a": "b"})
    repo.workflow("bench").run_name = "bench {commit}"
    asked = [("old", {}), (tip, {}), ("main", {"other": "x"}), ("new", {}), ("main", {"commit": "abc"})]
    answers = [
        api.post("actions/workflows/bench.yml/dispatches", json={"ref": ref, "inputs": inputs}).status_code
        for ref, inputs in asked
    ]
    assert answers == [422, 422, 422, 204, 204]
    assert [(run.head_branch, run.head_sha, run.title) for run in repo.runs] == [
        ("new", repo.tags["new"], "bench "),
        ("main", tip, "bench abc"),
    ]


def test_a_ref_outside_branches_and_tags_is_made_once_and_sends_no_event(hub, repo, api):
    body = {"ref": "refs/own/a/b", "sha": repo.tip()}
    assert [api.post("git/refs", json=body).status_code for _ in range(2)] == [201, 422]
    assert [each["ref"] for each in api.get("git/matching-refs/own/").json()] == ["refs/own/a/b"]
    assert [api.delete("git/refs/own/a/b").status_code for _ in range(2)] == [204, 422]
    assert hub.take_deliveries() == []
