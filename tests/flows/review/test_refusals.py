"""Where GitHub withholds a comment or a log, the check is still right."""

from tests.support.world import CUDA, UPDATE, bench, bot_commits, csv, job, report

BETTER = {"hf_T5": "pass,4"}


def test_a_locked_conversation_gets_the_report_on_the_checks_page_and_commands_work(world):
    pull = world.repo().open_pull()
    pull.locked = True
    bench(pull, cuda=BETTER)
    world.settle()
    assert (pull.check.conclusion, pull.check.title) == ("failure", "1 improvement to record")
    assert ("hf_T5" in pull.check.summary, report(pull)) == (True, None)

    pull.say(UPDATE)
    world.settle()
    assert (pull.read(CUDA), len(bot_commits(pull)), pull.check.conclusion) == (csv(BETTER), 1, "success")

    pull.locked = False
    world.ask(pull, "@bot refresh")
    assert report(pull)


def test_a_lost_runner_is_named_though_the_link_to_its_log_leads_nowhere(world, hub):
    pull = world.repo().open_pull()
    run = pull.start_run("benchmarks")
    note = "The self-hosted runner: i-0abc lost communication with the server."
    run.add_job("bench (cuda, vision, 1)", runner="i-0abc").finish("failure", "never stored", [note])
    job(run, "rocm")
    run.finish()
    hub.fail("GET", "^/logs/", 404, times=None, message="BlobNotFound")
    world.settle()

    assert "lost its runner (runner `i-0abc`)" in report(pull)
    assert [request.status for request in hub.requests if request.path.startswith("/logs/")] == [404]
