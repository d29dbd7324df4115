"""The bot starts jobs by itself: which, how many, and what the check says meanwhile."""

import pytest

from tests.support import timings
from tests.support.repeats import finish_repeat, going, platform_of, play_repeats, repeating
from tests.support.world import (
    CONFIG,
    CONFIG_PATH,
    CUDA,
    NO_REPEATS,
    ROCM,
    UPDATE,
    bench,
    csv,
    job,
    replies,
    report,
    run_of,
    verdicts,
)

WORSE = {"hf_T5": "fail_accuracy,5"}
OTHER = {"alexnet": "fail_accuracy,0"}
WORKFLOW = ".github/workflows/benchmarks.yml"
USUAL = {f"kernel{n}:1": 100 for n in range(20)}


def repo_with(world, settings="{}", files=None):
    repo = world.repo({CONFIG_PATH: repeating(settings), **(files or {})})
    bench(repo)
    world.hub.take_deliveries()  # The run is read when a report needs it.
    return repo


def lose_a_job(pull):
    run = pull.start_run("benchmarks")
    run.add_job("bench (cuda, vision, 1)").finish("failure", "The runner has received a shutdown signal")
    job(run, "rocm")
    run.finish()
    return run


def timed(changes=None):
    return timings.measured(USUAL | (changes or {}))


def unsure_pull(world, settings="{}"):
    baseline = timings.learnt(dict.fromkeys(USUAL, "100,5%"))
    repo = world.repo({CONFIG_PATH: repeating(settings, timings.CONFIG), CUDA: baseline, ROCM: None})
    run_of(repo, cuda=timed())
    pull = repo.open_pull()
    return pull, run_of(pull, cuda=timed({"kernel3:1": 112}))


def test_a_flake_clears_itself_and_the_table_stays_meanwhile(either):
    pull = repo_with(either).open_pull()
    run = bench(pull, cuda=WORSE)
    either.settle()
    assert [platform_of(each) for each in going(run)] == ["cuda"]
    assert (pull.check.conclusion, verdicts(pull)) == (either.while_repeating, [("FAIL", "hf_T5", "cuda")])
    assert "measuring 1 job again" in pull.check.title
    assert "checking that `hf_T5` did not change by chance" in report(pull)

    either.ask(pull, "@bot refresh")
    assert (run.attempt, verdicts(pull)) == (2, [("FAIL", "hf_T5", "cuda")])

    play_repeats(either, run)
    assert pull.check.conclusion == "success"
    assert "Measuring again" not in report(pull)


def test_the_bot_works_through_the_jobs_one_at_a_time(either):
    pull = repo_with(either, "{times: 1}").open_pull()
    run = bench(pull, cuda=WORSE, rocm=OTHER)

    assert play_repeats(either, run, rocm=OTHER) == ["cuda", "rocm"]
    assert (run.attempt, pull.check.conclusion) == (3, "failure")


def test_failed_jobs_start_together(world):
    pull = repo_with(world).open_pull()
    run = pull.start_run("benchmarks")
    job(run, "cuda", WORSE, conclusion="failure")
    job(run, "rocm", OTHER, conclusion="failure")
    run.finish()
    world.settle()
    assert (run.attempt, len(going(run))) == (2, 2)


def test_a_job_that_keeps_losing_its_runner_is_repeated_as_often_as_allowed(either):
    pull = repo_with(either).open_pull()
    run = lose_a_job(pull)
    for _ in range(2):
        either.settle()
        assert pull.check.conclusion == either.while_repeating
        going(run)[0].finish("failure")
        run.finish()
    either.settle()
    assert (run.attempt, pull.check.conclusion) == (3, "failure")
    assert "the repeats that `repeat.times` allows" in report(pull)


def test_a_build_is_repeated_as_often_as_allowed_in_all_runs_of_a_commit(world):
    pull, runs = repo_with(world).open_pull(), []
    for _ in range(2):
        runs.append(run := pull.start_run("benchmarks"))
        run.add_job("build")
        while going(run):
            going(run)[0].finish("failure")
            run.finish()
            world.settle()
    assert ([run.attempt for run in runs], pull.check.conclusion) == ([3, 1], "failure")


def test_with_a_jobs_token_the_check_ends_and_says_how_it_is_brought_up_to_date(jobs_world):
    pull = repo_with(jobs_world).open_pull()
    run = lose_a_job(pull)
    play_repeats(jobs_world, run)
    assert (pull.check.conclusion, "not counted yet" in pull.check.title) == ("failure", True)
    assert "comment `@bot refresh`" in report(pull)

    jobs_world.ask(pull, "@bot refresh")
    assert (run.attempt, pull.check.conclusion) == (2, "success")


def test_what_no_repeat_can_change_fails_the_check_at_once(world):
    pull = repo_with(world).open_pull()
    run = bench(pull, cuda=WORSE, rocm={"new_model": "pass,0"})
    world.settle()
    assert (pull.check.conclusion, run.attempt) == ("failure", 1)
    assert "Seen only once, as the check fails anyway: `hf_T5`." in report(pull)


def test_a_clean_report_costs_no_request_for_repeats(world, hub):
    bench(repo_with(world).open_pull())
    assert [r.path for r in world.requests_during(world.settle) if "refs" in r.path] == []


def test_an_advisory_check_starts_nothing(world):
    pull = world.repo({CONFIG_PATH: CONFIG.replace(NO_REPEATS, "check: advisory\n")}).open_pull()
    assert play_repeats(world, lose_a_job(pull)) == []


def test_the_daily_limit_holds_across_pull_requests_and_ends_after_a_day(either):
    repo = repo_with(either, "{daily: 2}")
    pulls = [repo.open_pull() for _ in range(3)]
    runs = [lose_a_job(pull) for pull in pulls]
    either.settle()
    assert ([run.attempt for run in runs], pulls[2].check.conclusion) == ([2, 2, 1], "failure")
    assert "`repeat.daily`" in report(pulls[2])

    either.wait(4 * 86_400)
    either.ask(pulls[2], "@bot refresh")
    assert (runs[2].attempt, len(repo.other_refs)) == (2, 1)


def test_two_jobs_at_once_cannot_both_spend_the_last_of_the_budget(jobs_world, hub):
    repo = repo_with(jobs_world, "{daily: 1}")
    run = lose_a_job(repo.open_pull())
    rival = f"refs/baseline-bot/started/{jobs_world.bot.store.clock():.0f}-1-run-7-2"
    hub.before("POST", "git/refs", lambda: repo.other_refs.update({rival: repo.tip()}))
    jobs_world.settle()
    assert (run.attempt, list(repo.other_refs)) == (1, [rival])


@pytest.mark.parametrize(
    ("either", "path", "took_effect"),
    [("server", "git/refs", True), ("server", "/rerun", False), ("workflow", "/rerun", True)],
    indirect=["either"],
)
def test_a_lost_answer_starts_and_counts_a_job_once(either, hub, path, took_effect):
    run = lose_a_job(repo_with(either, "{daily: 1}").open_pull())
    hub.fail("POST", path, after=took_effect)
    either.settle()
    assert (run.attempt, len(going(run))) == (2, 1)


@pytest.mark.parametrize(
    ("settings", "arrange", "conclusion", "words"),
    [
        ("{times: 0}", None, "neutral", "`@bot rerun`"),
        ("{}", "refuse", "failure", "over a month ago`. Push a commit"),
        ("{}", "forbid", "failure", "the permission `actions=write`"),
    ],
)
def test_unsure_never_passes_unmeasured(world, hub, settings, arrange, conclusion, words):
    hub.permissions["actions"] = "read" if arrange == "forbid" else "write"
    if arrange == "refuse":
        hub.fail("POST", "rerun", 403, None, message="It was created over a month ago")
    pull, run = unsure_pull(world, settings)
    world.settle()
    assert (run.attempt, pull.check.conclusion, pull.repo.other_refs) == (1, conclusion, {})
    assert words in report(pull)
    assert ("Not blocking" in report(pull)) == (conclusion == "neutral")
    assert ("repeats are off" in pull.check.title) == (conclusion == "neutral")


def test_an_unsure_value_is_settled_by_its_repeat(either):
    pull, run = unsure_pull(either)
    either.settle()
    assert pull.check.conclusion == either.while_repeating
    play_repeats(either, run, cuda=timed())
    assert pull.check.conclusion == "success"


def test_a_run_that_someone_cancelled_is_left_alone(world):
    pull = repo_with(world).open_pull()
    run = pull.start_run("benchmarks")
    run.add_job("bench (cuda, vision, 1)")
    run.finish()
    world.settle()
    assert (run.attempt, pull.check.conclusion) == (1, "failure")


def test_a_run_that_awaits_approval_is_not_released(world):
    repo = repo_with(world)
    pull = repo.open_pull(fork=repo.fork("ada"))
    run = lose_a_job(pull)
    run.rerun([])
    run.finish("action_required")
    reply = world.ask(pull, "@bot rerun")
    assert (run.attempt, "awaits approval" in reply, "awaits approval" in report(pull)) == (2, True, True)


@pytest.mark.parametrize(("either", "asked"), [("server", True), ("workflow", False)], indirect=["either"])
def test_an_inherited_run_waits_for_the_newer_one_that_it_would_cancel(either, asked):
    repo = repo_with(either, "{times: 0}" if asked else "{}")
    repo.workflow("benchmarks").group = "{branch}"
    pull = repo.open_pull()
    old = lose_a_job(pull)
    pull.push({ROCM: csv() + "\n"})
    newer = pull.start_run("benchmarks")
    either.ask(pull, "@bot rerun" if asked else "@bot refresh")
    assert (old.attempt, newer.conclusion) == (1, None)

    newer.add_job("bench").finish("skipped")
    newer.finish()
    either.settle()
    assert old.attempt == 2


def test_a_group_that_all_branches_share_is_respected(world):
    repo = repo_with(world, files={WORKFLOW: "concurrency: {group: gpu}\njobs: {bench: {}}\n"})
    repo.workflow("benchmarks").group = "gpu"
    pull = repo.open_pull()
    run = lose_a_job(pull)
    other = repo.open_pull().start_run("benchmarks")
    world.settle()
    assert (run.attempt, other.conclusion, pull.check.conclusion) == (1, None, "failure")
    assert "could cancel another run" in report(pull)


def test_an_update_records_a_status_at_once_and_ends_its_repeat(either):
    pull = repo_with(either).open_pull()
    run = bench(pull, cuda=WORSE)
    reply = either.ask(pull, UPDATE)

    assert (pull.read(CUDA), run.attempt, run.conclusion) == (csv(WORSE), 2, "cancelled")
    assert "Seen only once, and not measured again: `hf_T5`" in reply
    either.ask(pull, "@bot refresh")
    assert (run.attempt, pull.check.conclusion) == (2, "success")


def test_a_repeat_whose_upload_is_refused_leaves_no_gap(world):
    pull = repo_with(world, "{times: 1}").open_pull()
    run = bench(pull, cuda=WORSE)
    world.settle()
    going(run)[0].finish("failure")
    run.finish()
    world.settle()
    assert (pull.check.title, "github.run_attempt" in report(pull)) == ("1 failure", True)

    world.ask(pull, UPDATE)
    assert pull.check.conclusion == "success"


def test_without_a_server_the_report_tells_of_a_measurement_that_a_repeat_overwrote(jobs_world):
    pull = repo_with(jobs_world).open_pull()
    run = bench(pull)
    jobs_world.settle()
    run.rerun(["bench (cuda, vision, 1)"])
    finish_repeat(run, overwrite=True)
    jobs_world.ask(pull, "@bot refresh")
    assert "whose artifact is missing" in report(pull)


def test_an_update_waits_for_the_repeats_of_a_measurement(world):
    pull, run = unsure_pull(world)
    assert world.ask(pull, f"{UPDATE} kernel3").startswith("Waiting")

    play_repeats(world, run, cuda=timed({"kernel3:1": 112}))
    assert timings.cells_of(pull.read(CUDA))["kernel3:1"].startswith("112")
    assert "only once" not in replies(pull)[0]


def test_rerun_works_through_its_jobs_once_each_whatever_the_limits(either):
    pull = repo_with(either, "{times: 0}").open_pull()
    run = pull.start_run("benchmarks")
    job(run, "cuda", WORSE)
    job(run, "rocm", OTHER)
    assert either.ask(pull, "@bot rerun").startswith("To start when the run that is going has ended:")

    run.finish()
    assert sorted(play_repeats(either, run, cuda=WORSE, rocm=OTHER)) == ["cuda", "rocm"]
    assert pull.check.conclusion == "failure"


def test_a_merge_group_stays_in_the_queue_while_its_flake_is_repeated(world):
    group = repo_with(world).open_pull().enqueue()
    run = bench(group, cuda=WORSE)
    world.settle(patience=0)
    assert (group.check.conclusion, run.attempt) == (None, 2)

    finish_repeat(run)
    world.settle(patience=0)
    while going(run):
        finish_repeat(run)
        world.settle(patience=0)
    assert group.check.conclusion == "success"


def test_a_merge_group_whose_check_cannot_wait_starts_nothing(jobs_world):
    group = repo_with(jobs_world).open_pull().enqueue()
    run = bench(group, cuda=WORSE)
    jobs_world.settle()
    assert (group.check.conclusion, run.attempt) == ("failure", 1)
