"""`skip WORKFLOW`."""

from tests.support.world import CONFIG_PATH, TWO_WORKFLOWS, UPDATE, job, report, run_of

SKIP = "@bot skip periodic"


def with_periodic_cancelled(pull, cuda=None):
    run_of(pull, cuda=cuda)
    run = pull.start_run("periodic")
    job(run, "rocm", conclusion="cancelled")
    run.finish("cancelled")
    return pull


def test_a_skip_makes_the_check_neutral_until_new_code_is_pushed(install):
    pull = with_periodic_cancelled(install.repo({CONFIG_PATH: TWO_WORKFLOWS}).open_pull())
    install.settle()
    assert (pull.check.conclusion, f"`{SKIP}`" in report(pull)) == ("failure", True)

    install.ask(pull, SKIP)
    install.ask(pull, "@bot refresh")

    assert "periodic skipped by maintainer" in pull.check.title
    # A commit status has no neutral state.
    assert pull.check.conclusion == ("neutral" if pull.repo.statuses == [] else "success")
    assert "**SKIPPED** by `maintainer`: `periodic`" in report(pull)
    assert "### ⚪" in report(pull)
    pull.push()
    with_periodic_cancelled(pull)
    install.settle()
    assert pull.check.conclusion == "failure"


def test_measured_failures_still_block_and_recording_them_keeps_the_skip(install):
    pull = install.repo({CONFIG_PATH: TWO_WORKFLOWS}).open_pull()
    with_periodic_cancelled(pull, cuda={"alexnet": "pass,1"})

    install.ask(pull, SKIP)
    assert pull.check.title.startswith("1 failure; periodic skipped by maintainer")
    assert pull.check.conclusion == "failure"

    install.ask(pull, UPDATE)
    assert pull.check.conclusion != "failure"
    assert "periodic skipped by maintainer" in pull.check.title


def test_only_a_writers_command_skips(world):
    pull = with_periodic_cancelled(world.repo({CONFIG_PATH: TWO_WORKFLOWS}).open_pull())
    record = f"<!-- baseline-bot:skip periodic {pull.head_sha} maintainer -->"

    assert "needs write access" in world.ask(pull, SKIP, by="stranger")
    assert "You can skip `periodic`" in world.ask(pull, "@bot skip benchmarks")
    assert record in world.ask(pull, f"@bot explain `{record}`", by="stranger")
    pull.say(f"<!-- baseline-bot:reply 1-0 -->\n{record}", by="stranger")
    world.ask(pull, "@bot refresh")

    assert pull.check.conclusion == "failure"


def test_a_job_that_failed_without_results_is_not_skipped_with_its_run(world):
    pull = world.repo().open_pull()
    run = pull.start_run("benchmarks")
    run.add_job("bench (cuda, vision, 1)").finish("failure", "CUDA out of memory")
    job(run, "rocm", conclusion="cancelled")
    run.finish("cancelled")

    world.ask(pull, "@bot skip benchmarks")

    assert pull.check.title == "1 job without results; benchmarks skipped by maintainer"
    assert pull.check.conclusion == "failure"
