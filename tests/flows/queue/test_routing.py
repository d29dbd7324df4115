"""From a run to its pull requests: tags, forks and shared commits."""

import pytest

from tests.support.world import CONFIG, CONFIG_PATH, bench, job, report, verdicts

TAGS = CONFIG + "pull_request_tag: '^ciflow/[^/]+/(?P<number>\\d+)$'\n"
CHANGE = {"hf_T5": "pass,6"}
FOUND = [("FAIL", "hf_T5", "cuda")]
HEARD = pytest.mark.parametrize("heard", [True, False], ids=["pull request events", "only run events"])


def finish(run, changes=CHANGE):
    job(run, "cuda", changes)
    run.finish()


def hear(world, heard):
    """Without `heard`, what has happened so far is never delivered, as before the App was installed."""
    if heard:
        world.settle()
    else:
        world.hub.take_deliveries()


@HEARD
@pytest.mark.parametrize("config", [TAGS, CONFIG], ids=["tag pattern", "no pattern"])
@pytest.mark.parametrize("forked", [False, True])
def test_a_tag_run_finds_its_pull_request(world, heard, config, forked):
    repo = world.repo({CONFIG_PATH: config})
    other, pull = repo.open_pull(), repo.open_pull(fork=repo.fork("ada") if forked else None)
    hear(world, heard)
    finish(pull.start_run("benchmarks", tag=f"ciflow/benchmarks/{pull.number}"))
    world.settle()

    assert verdicts(pull) == FOUND
    assert (other.comments, other.check) == ([], None)


@HEARD
def test_a_tag_that_the_pull_request_has_left_behind_reports_nothing(world, heard):
    pull = world.repo({CONFIG_PATH: TAGS}).open_pull()
    run = pull.start_run("benchmarks", tag="ciflow/benchmarks/1")
    pull.push()
    hear(world, heard)
    finish(run)
    world.settle()

    assert (pull.comments, pull.check) == ([], None)


@pytest.mark.parametrize("number", [0, 2, 3, 404, 10**30])
def test_a_tag_with_a_wrong_number_reports_only_where_its_commit_is_the_head(world, number):
    repo = world.repo({CONFIG_PATH: TAGS})
    pull, other, issue = repo.open_pull(fork=repo.fork("ada")), repo.open_pull(), repo.open_issue("Slow")
    hear(world, False)
    finish(pull.start_run("benchmarks", tag=f"ciflow/benchmarks/{number}"))
    world.settle()

    assert verdicts(pull) == FOUND
    assert other.comments == issue.comments == []


@HEARD
@pytest.mark.parametrize("branch", ["faster", "main"])
def test_a_forks_run_finds_its_pull_request_and_not_its_namesake(world, heard, branch):
    repo = world.repo()
    pull, namesake = (repo.open_pull(branch=branch, fork=repo.fork(owner)) for owner in ("ada", "bob"))
    hear(world, heard)
    bench(pull, cuda=CHANGE)
    world.settle()

    assert verdicts(pull) == FOUND
    assert namesake.comments == []


def test_a_forks_main_is_not_trunk(world):
    repo = world.repo()
    fork = repo.fork("ada")
    bench(repo)
    finish(repo.start_run("benchmarks", head_repo=fork))
    pull = repo.open_pull()
    bench(pull, cuda=CHANGE)
    world.settle()

    assert verdicts(pull) == FOUND
    assert "trunk is unknown" not in report(pull)


@HEARD
@pytest.mark.parametrize(
    ("first_fork", "second_fork", "tag"),
    [
        (None, None, None),
        ("ada", "ada", None),
        (None, None, "ciflow/benchmarks/1"),
        ("ada", "bob", "ciflow/benchmarks/1"),
        (None, "bob", "ciflow/benchmarks/1"),
    ],
)
def test_a_commit_that_heads_two_pull_requests_reports_on_each(world, heard, first_fork, second_fork, tag):
    repo = world.repo({CONFIG_PATH: TAGS})
    first = repo.open_pull(fork=first_fork and repo.fork(first_fork))
    fork = second_fork and repo.fork(second_fork)
    (fork or repo).reset("copy", first.head_sha)
    second = repo.open_pull({}, "copy", fork=fork)
    hear(world, heard)
    finish(first.start_run("benchmarks", tag))
    world.settle()

    assert verdicts(first) == verdicts(second) == FOUND
    assert first.check is not second.check
    assert first.check.conclusion == second.check.conclusion == "failure"


def test_a_jobs_event_alone_finds_a_forks_pull_request(world):
    repo = world.repo()
    pull = repo.open_pull(fork=repo.fork("ada"))
    run = pull.start_run("benchmarks")
    run.add_job("build")
    hear(world, False)
    job(run, "cuda", CHANGE)
    world.settle()

    assert (verdicts(pull), pull.check.status) == (FOUND, "in_progress")


def test_open_pull_requests_are_not_searched_for_a_commit_that_is_known(world, hub):
    pull = world.repo({CONFIG_PATH: TAGS}).open_pull()
    world.settle()
    finish(pull.start_run("benchmarks", tag="ciflow/benchmarks/1"))
    world.settle()

    assert verdicts(pull) == FOUND
    assert [r.query for r in hub.requests if r.query.get("sort") == "updated"] == []


@pytest.mark.parametrize("watched", ["[benchmarks]", "['bench*']"])
def test_runs_with_titles_of_their_own_belong_to_their_workflow(world, watched):
    repo = world.repo({CONFIG_PATH: CONFIG.replace("[benchmarks]", watched)})
    repo.workflow("benchmarks").run_name = "bench round {number}"
    bench(repo, rocm=CHANGE)
    pull = repo.open_pull()
    bench(pull, cuda={"resnet50": "pass,8"})
    bench(pull, cuda=CHANGE, rocm=CHANGE)
    world.settle()
    assert verdicts(pull) == [*FOUND, ("ON TRUNK", "hf_T5", "rocm")]
