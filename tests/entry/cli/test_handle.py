"""`handle`: each event is a job of its own, with a new token and nothing remembered."""

import pytest

from bot.report.commands.replies import CANNOT_WAIT
from tests.support.cli import writes
from tests.support.stacks import ByHand
from tests.support.world import CONFIG, CONFIG_PATH, CUDA, bench, csv, job, replies, report, verdicts

BETTER = {"vision_maskrcnn": "pass,29"}
READ = {"actions": "read", "contents": "read"}


def test_a_runs_end_makes_one_report_however_often_it_is_handled(shell, repo):
    pull = repo.open_pull()
    bench(pull, cuda=BETTER)

    assert [shell.handle(repo, "workflow_run").code for _ in range(2)] == [0, 0]

    assert verdicts(pull) == [("IMPROVED", "vision_maskrcnn", "cuda")]
    assert [comment.edits for comment in pull.comments] == [0]
    assert [status.state for status in repo.statuses] == ["failure"]
    assert shell.summary.strip() == report(pull).partition("\n")[2].strip()


def test_the_check_turns_green_although_no_event_follows_the_commit(shell, repo):
    pull = repo.open_pull()
    bench(pull, cuda=BETTER)
    shell.handle(repo, "workflow_run")
    pull.say("@bot update-expected")

    assert shell.handle(repo, "issue_comment").code == 0

    assert (pull.read(CUDA), pull.check.conclusion) == (csv(BETTER), "success")
    (reply,) = replies(pull)
    assert reply in shell.summary


def test_a_job_excuses_a_change_from_below(shell, repo):
    bottom, top = ByHand(repo, 2).pulls
    bench(bottom, cuda=BETTER)
    bench(top, cuda=BETTER)
    shell.handle(repo, "workflow_run")
    assert verdicts(top) == [("BELOW", "vision_maskrcnn", "cuda")]


def test_a_command_cannot_wait(shell, repo):
    pull = repo.open_pull()
    job(pull.start_run("benchmarks"), "cuda", BETTER)
    pull.say("@bot update-expected")

    assert shell.handle(repo, "issue_comment").code == 0
    assert (replies(pull), pull.read(CUDA)) == ([CANNOT_WAIT], csv())


def test_a_token_that_cannot_create_checks_sets_a_status(shell, repo):
    pull = repo.open_pull()
    bench(pull, cuda=BETTER)

    assert shell.handle(repo, "workflow_run", **READ, pull_requests="write", statuses="write").code == 0
    assert [(s.context, s.state, s.sha) for s in repo.statuses] == [("baselines", "failure", pull.head_sha)]
    assert (repo.checks, len(verdicts(pull))) == ([], 1)


def test_a_job_that_may_not_set_a_status_names_the_permission(shell, repo):
    pull = repo.open_pull()
    bench(pull)

    shell.handle(repo, "workflow_run", **READ, pull_requests="write", checks="write")

    assert (repo.checks, repo.statuses) == ([], [])
    assert "lacks the permission `statuses=write`" in report(pull)


@pytest.mark.parametrize(
    ("event", "payload"),
    [("schedule", {"schedule": "0 3 * * *"}), ("workflow_dispatch", {"inputs": {"pr": ""}})],
)
def test_a_schedule_or_a_bare_dispatch_sweeps(shell, repo, event, payload):
    for number in range(3):
        repo.commit("main", {"src/a.py": str(number)})
        bench(repo, cuda=BETTER)

    assert shell.handle(repo, event, payload).code == 0
    assert repo.pulls[0].read(CUDA) == csv(BETTER)
    assert "/pull/1" in shell.summary


@pytest.mark.parametrize("number", ["1", " #1", 1])
def test_a_dispatch_reports_on_the_pull_request_that_it_names(shell, repo, number):
    pull = repo.open_pull()
    bench(pull)
    assert shell.handle(repo, "workflow_dispatch", {"inputs": {"pr": number}}).code == 0
    assert pull.check.conclusion == "success"


def test_a_sweep_without_results_fails_the_job(shell, repo):
    done = shell.handle(repo, "schedule", {})
    assert (done.code, done.out.startswith("::error::"), len(repo.issues)) == (1, True, 1)
    assert shell.summary.startswith("🚫")


def test_a_missing_permission_fails_the_job_and_is_named(shell, repo):
    bench(repo.open_pull())
    done = shell.handle(repo, "workflow_run", **READ, pull_requests="read", checks="write")
    assert done.code == 1
    assert "=write" in done.out
    assert "=write" in shell.summary


@pytest.mark.parametrize(("event", "payload"), [("workflow_run", None), ("schedule", {})])
def test_a_long_rate_limit_fails_the_job(shell, repo, hub, event, payload):
    bench(repo.open_pull())
    hub.limit(repo.installation, 3600)
    done = shell.handle(repo, event, payload)
    assert (done.code, "rate limit" in done.out) == (1, True)


def test_chat_costs_no_request(shell, repo, hub):
    repo.open_pull().say("Looks good to me.")
    assert shell.handle(repo, "issue_comment").code == 0
    assert hub.requests == []


def test_a_missing_config_is_pointed_out_in_the_job_only(shell, repo, hub):
    repo.commit("main", {CONFIG_PATH: None})
    bench(repo.open_pull())
    done = shell.handle(repo, "workflow_run")
    assert (done.code, done.out.startswith("::warning::main has no"), writes(hub)) == (0, True, [])


@pytest.mark.parametrize(
    ("event", "payload", "words"),
    [
        ("workflow_dispatch", {"inputs": {"pr": "seven"}}, "not 'seven'"),
        ("workflow_dispatch", {"inputs": {"pr": "7"}}, "has no pull request 7"),
        ("workflow_run", {"action": "completed"}, "not GitHub's payload"),
        ("schedule", [], "not GitHub's payload"),
    ],
)
def test_bad_events(shell, repo, event, payload, words):
    done = shell.handle(repo, event, payload)
    assert (done.code, words in done.err) == (2, True)


def test_outside_actions_it_says_where_it_belongs(shell):
    done = shell("handle")
    assert (done.code, "inside a GitHub Actions job" in done.err) == (2, True)


def test_run_does_not_promise_what_a_jobs_token_cannot_do(shell, repo):
    starters = "run: {rocm: {label: ci-rocm}, again: {dispatch: benchmarks.yml}}\n"
    repo.commit("main", {CONFIG_PATH: CONFIG + starters})
    pull = repo.open_pull()
    bench(pull)
    pull.say("@bot run rocm\n@bot run again")
    shell.handle(repo, "issue_comment")
    label, dispatch = replies(pull)
    assert ("Add `ci-rocm` yourself" in label, "comment `@bot refresh`" in dispatch) == (True, True)


def test_a_pull_request_merged_while_its_run_was_going_keeps_no_check_in_progress(shell, repo):
    pull = repo.open_pull()
    run = pull.start_run("benchmarks")
    shell.handle(repo, "workflow_run")
    assert pull.check.conclusion is None
    pull.merge()
    run.finish()
    shell.handle(repo, "workflow_run")
    assert (pull.check.conclusion, pull.check.title) == ("error", "Not finished")


def test_a_workflow_that_the_config_does_not_name_gets_a_warning(shell, repo):
    repo.open_pull().start_run("Benchmarks").finish()
    assert (
        f"::warning::`workflows` in {CONFIG_PATH} does not name 'Benchmarks'"
        in shell.handle(repo, "workflow_run").out
    )


@pytest.mark.parametrize("from_fork", [False, True])
def test_the_end_of_the_edits_workflow_reports_a_loosening_though_no_benchmark_ran(shell, repo, from_fork):
    fork = repo.fork("stranger") if from_fork else None
    pull = repo.open_pull({CUDA: csv({"resnet50": "pass,9"})}, fork=fork)
    pull.start_run("baseline-bot edits").finish("skipped")

    done = shell.handle(repo, "workflow_run")

    assert (done.code, "::warning" in done.out, "resnet50" in report(pull)) == (0, False, True)


def test_in_a_locked_conversation_the_status_links_to_the_jobs_page_which_has_the_report(shell, repo):
    pull = repo.open_pull()
    pull.locked = True
    bench(pull, cuda=BETTER)
    shell.export(GITHUB_SERVER_URL="https://github.example", GITHUB_RUN_ID="7")

    assert shell.handle(repo, "workflow_run").code == 0
    status = repo.statuses[-1]
    assert (status.state, status.description) == ("failure", "1 improvement to record")
    assert status.target_url == "https://github.example/acme/kernels/actions/runs/7"
    assert (pull.comments, "vision_maskrcnn" in shell.summary) == ([], True)
