"""The check always arrives and always ends, and nothing stays doubled."""

import pytest

from bot.flows.queue.work import work
from bot.report.pull.comment import MARKER
from tests.support.world import CONFIG, CONFIG_PATH, bench, csv, job, replies, report, verdicts

WORSE = {"resnet50": "fail_accuracy,7"}
ADVISORY = CONFIG + "check: advisory\n"


def neutral(repo):
    """A commit status has no neutral."""
    return "success" if repo.statuses else "neutral"


@pytest.mark.parametrize("seen_queued", [False, True])
@pytest.mark.parametrize("whole_run", [False, True])
def test_a_run_that_skips_its_benchmarks_is_neutral(install, seen_queued, whole_run):
    pull = install.repo().open_pull({"README.md": "Docs only.\n"})
    run = pull.start_run("benchmarks")
    if seen_queued:
        install.settle()
        assert pull.check.status == "in_progress"
    run.add_job("changes").finish("skipped" if whole_run else "success")
    run.add_job("bench").finish("skipped")
    run.finish("skipped" if whole_run else "success")
    install.settle()

    assert (pull.check.conclusion, pull.check.title, pull.comments) == (neutral(pull.repo), "Not tested", [])


def test_a_run_that_awaits_approval_is_not_a_skip(install):
    repo = install.repo()
    pull = repo.open_pull(fork=repo.fork("newcomer"))
    run = pull.start_run("benchmarks")
    run.finish("action_required")
    install.settle()
    assert pull.check.conclusion == ("failure" if repo.statuses else "action_required")

    run.rerun([])
    job(run, "cuda")
    job(run, "rocm")
    run.finish()
    install.settle()
    assert pull.check.conclusion == "success"


def test_a_run_that_is_started_again_puts_the_check_back_in_progress(install):
    pull = install.repo().open_pull()
    run = bench(pull)
    install.settle()

    (again,) = run.rerun(["bench (cuda, vision, 1)"]).values()
    install.settle()
    assert pull.check.status == "in_progress"

    again.upload("results-cuda-vision-1", {"vision.csv": csv(WORSE)})
    again.finish()
    run.finish()
    install.settle()
    assert pull.check.conclusion == "failure"


@pytest.mark.parametrize(("whole_suite", "from_fork"), [(False, False), (True, False), (True, True)])
def test_the_rerun_buttons_look_again_for_missing_results(world, whole_suite, from_fork):
    repo = world.repo()
    pull = repo.open_pull(fork=repo.fork("stranger") if from_fork else None)
    late = bench(pull).artifacts[0]
    late.expired = True
    world.settle()
    assert pull.check.conclusion == "failure"

    late.expired = False
    repo.rerequest(pull.check, whole_suite)
    world.settle()

    assert pull.check.conclusion == "success"


@pytest.mark.parametrize("is_older", [False, True])
def test_a_report_that_github_stored_late_is_deleted_at_the_next_look(install, hub, is_older):
    pull = install.repo().open_pull()
    first_id = hub.next_id()
    hub.fail("POST", r"/issues/1/comments$")
    run = bench(pull, cuda=WORSE)
    install.settle()
    late = pull.say(f"{MARKER}\nThe report of the first try", by=install.bot.login.user)
    if is_older:
        late.id = first_id
        pull.repo.comments_by_id[late.id] = late
    imitation = pull.say(late.body, by="contributor")

    run.announce("completed")
    install.settle()

    assert verdicts(pull) == [("FAIL", "resnet50", "cuda")]
    assert imitation in pull.comments


def test_a_reply_that_github_stored_late_is_deleted(world, hub):
    pull = world.repo().open_pull()
    command = pull.say("@bot help")
    hub.fail("POST", r"/issues/1/comments$")
    first_try = f"<!-- baseline-bot:reply {command.id}-0 -->\nThe reply of the first try"
    hub.after("POST", r"/issues/1/comments$", lambda: pull.say(first_try, by=hub.app.login))
    world.settle()

    assert len(replies(pull)) == 1


def test_an_older_events_look_that_comes_last_does_not_bring_the_old_head_back(world, hub):
    pull = world.repo().open_pull()
    hub.take_deliveries()
    job(pull.start_run("benchmarks"))

    def another_worker_reports_a_push():
        pull.push()
        job(pull.start_run("benchmarks"), "cuda", WORSE)
        world.receive([each for each in hub.take_deliveries() if each.event == "pull_request"])
        work(world.bot, f"{pull.repo.full_name}#{pull.number}")

    hub.after("GET", "/pulls$", another_worker_reports_a_push)
    world.settle()

    assert (pull.check.conclusion, verdicts(pull)) == (None, [("FAIL", "resnet50", "cuda")])


def test_advisory_reports_everything_and_never_fails(install):
    pull = install.repo({CONFIG_PATH: ADVISORY}).open_pull()
    bench(pull, cuda=WORSE)
    install.settle()
    assert (pull.check.conclusion, pull.check.title) == (
        neutral(pull.repo),
        "1 failure; advisory, so it does not block",
    )
    assert "❌ Baselines: 1 failure" in report(pull)

    pull.push()
    bench(pull)
    install.settle()
    assert pull.check.conclusion == "success"


@pytest.mark.parametrize("is_config_broken", [False, True])
def test_advisory_also_covers_the_bots_own_trouble(install, hub, is_config_broken):
    pull = install.repo({CONFIG_PATH: ADVISORY + "coment: changes\n" * is_config_broken}).open_pull()
    if not is_config_broken:
        hub.fail("GET", "/compare/", 400, times=None)
    bench(pull)
    install.settle()

    trouble = "The config is not valid" if is_config_broken else "The report could not be made"
    assert (pull.check.conclusion, pull.check.title.partition(";")[0]) == (neutral(pull.repo), trouble)


def test_a_pull_request_cannot_make_its_own_check_advisory(world):
    pull = world.repo().open_pull({CONFIG_PATH: ADVISORY})
    bench(pull, cuda=WORSE)
    world.settle()

    assert pull.check.conclusion == "failure"
