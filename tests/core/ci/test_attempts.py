"""Which execution of a job counts after re-runs, and which failures may have cost results."""

from dataclasses import replace

import pytest

from bot.core.ci.evidence import counting_execution, may_have_skipped, newest_results, workflow_state
from bot.core.ci.runs import Job, executions
from tests.support.values import config, job, minute, result, results_of, run, table, two_entries

OK, RED, CUT, SKIP = "success", "failure", "cancelled", "skipped"
SHARED = config({"workflows": ["nightly"], "shared_workflows": ["bench"]})


def state(*jobs, settings=None):
    """The state of the runs that these jobs are in."""
    runs = dict.fromkeys(each.run for each in jobs)
    listed = [(of_run, executions(each for each in jobs if each.run == of_run)) for of_run in runs]
    return workflow_state(settings or config(), listed)


def ids(jobs):
    return sorted(each.id for each in jobs)


def times(start, end=None):
    return {"started_at": start and minute(start), "finished_at": end and minute(end)}


@pytest.mark.parametrize(
    ("history", "counts"),
    [
        ([(RED, 2), (OK, 1)], 0),
        ([(None, 2), (OK, 1)], 0),
        ([(OK, 1), (None, 2)], 0),
        ([(None, 1), (OK, 1)], 1),
        ([(CUT, 2), (SKIP, 2), ("timed_out", 1)], 2),
        ([(SKIP, 1), (CUT, 1), (None, 1)], 2),
        ([(SKIP, 1), (CUT, 1)], 1),
    ],
)
def test_which_execution_counts(history, counts):
    jobs = [job(id=index, conclusion=end, attempt=attempt) for index, (end, attempt) in enumerate(history)]
    assert counting_execution(jobs).id == counts


@pytest.mark.parametrize(
    ("failed_at", "skip", "may"),
    [
        (5, times(6, 6), True),
        (5, times(5, 5), True),
        (5, times(4, 4), False),
        (5, times(4, 6), True),
        (5, times(6, 4), True),
        (5, times(4), False),
        (5, {}, True),
        (None, times(4, 4), True),
        (5, times(6, 6) | {"run": run(2)}, False),
    ],
)
def test_a_failure_may_have_skipped_a_job_of_its_run_unless_the_skip_came_first(failed_at, skip, may):
    failure = Job("build", run(), conclusion=RED, **times(1, failed_at))
    assert may_have_skipped(failure, job(conclusion=SKIP, **skip)) is may


@pytest.mark.parametrize(("restarted", "counts"), [(20, 3), (3, 2), (None, 3)])
def test_the_attempt_that_started_last_counts_whichever_run_it_is_in(restarted, counts):
    first = replace(run(1), attempt=2, started_at=minute(30))
    jobs = [
        job(id=1, run=first, **times(1, 2)),
        job(id=2, run=run(10), **times(40, 50)),
        job(id=3, run=first, attempt=2, **times(restarted, 60)),
    ]
    found = state(*jobs)
    (counted,) = found.jobs
    assert (counted.id, found.run) == (counts, counted.run)
    assert [each.id for each in counted.earlier] == [5 - counts, 1]


@pytest.mark.parametrize(("attempt", "number", "counted"), [(2, 1, [2]), (1, 1, [1, 2]), (2, 2, [1, 2])])
def test_a_job_on_another_runner_is_the_same_only_if_it_took_the_others_place(attempt, number, counted):
    old = Job("bench (cuda, timm, 1, a100)", run(), id=1)
    new = Job("bench (cuda, timm, 1, h100)", run(number), id=2, attempt=attempt)
    assert ids(state(old, new).jobs) == counted


def test_jobs_that_ran_side_by_side_each_keep_their_own_history():
    def on(runner, number, id):
        return Job(f"bench (cuda, timm, 1, {runner})", run(number), id=id)

    found = state(on("lf.g5", 1, 1), on("g5", 1, 2), on("g5", 2, 3))
    assert {each.id: ids(each.earlier) for each in found.jobs} == {3: [2], 1: []}
    assert ids(state(on("g5", 1, 1), on("g5", 1, 2)).jobs) == [1, 2]


@pytest.mark.parametrize(("attempt", "conclusion"), [(1, CUT), (2, None)])
def test_a_job_that_its_ended_run_left_queued_was_cancelled(attempt, conclusion):
    found = state(job(conclusion=None, attempt=attempt))
    assert ([each.conclusion for each in found.jobs], found.running) == ([conclusion], conclusion is None)


def test_other_jobs_are_listed_if_they_ran_or_were_skipped():
    others = (Job(f"other {end}", run(), id=n, conclusion=end) for n, end in enumerate([OK, RED, CUT, SKIP]))
    found = state(*others, job(id=4), job(id=5, shard=2, conclusion=SKIP))
    assert (ids(found.jobs), ids(found.unmatched), ids(found.skipped)) == ([4], [0, 1], [3, 5])


@pytest.mark.parametrize(("newest", "older", "shown"), [(OK, OK, 2), (SKIP, OK, 1), (SKIP, SKIP, 2)])
def test_the_run_shown_is_the_newest_that_left_a_result(newest, older, shown):
    assert state(job(conclusion=older), job(run=run(2), conclusion=newest)).run == run(shown)


@pytest.mark.parametrize(
    ("of_run", "build", "benchmarks", "failures"),
    [
        (OK, RED, [OK], []),
        (RED, RED, [OK], ["build"]),
        (None, RED, [], ["build"]),
        (None, OK, [], []),
        (RED, OK, [], ["bench"]),
        (RED, OK, [RED], []),
        (RED, OK, [RED, SKIP], [job().name]),
        (CUT, OK, [RED], ["bench"]),
        (CUT, OK, [CUT], [job().name]),
    ],
)
def test_which_failures_may_have_kept_benchmarks_from_running(of_run, build, benchmarks, failures):
    ran = run(1, of_run)
    jobs = [job(shard=n, run=ran, conclusion=end) for n, end in enumerate(benchmarks, 1)]
    assert [each.name for each in state(Job("build", ran, conclusion=build), *jobs).failures] == failures


@pytest.mark.parametrize(
    ("later", "failures"),
    [
        ({"build": OK, job().name: OK}, []),
        ({"build": SKIP, job().name: OK}, ["build"]),
        ({"build rocm": OK, job().name: OK}, ["build"]),
        ({"build": OK}, ["build"]),
    ],
)
def test_a_failure_stands_until_a_later_run_with_results_completes_that_job(later, failures):
    jobs = [Job(name, run(2), conclusion=end) for name, end in later.items()]
    assert [
        each.name for each in state(Job("build", run(1, RED), conclusion=RED), *jobs).failures
    ] == failures


@pytest.mark.parametrize(("later", "is_cleared"), [(OK, True), (None, False), (CUT, False)])
def test_a_run_that_failed_as_a_whole_is_cleared_by_one_that_ends_with_results(later, is_cleared):
    broken = run(1, RED)
    found = state(Job("setup", broken), job(run=run(2, later)))
    assert (broken.as_job not in found.failures) is is_cleared


@pytest.mark.parametrize(
    ("settings", "skipped_at", "others", "is_listed"),
    [
        (None, 6, [job(shard=2)], True),
        (None, 4, [job(shard=2)], False),
        (None, 6, [], False),
        (SHARED, 6, [], True),
    ],
)
def test_a_skipped_benchmark_is_listed_if_a_failure_may_be_why(settings, skipped_at, others, is_listed):
    ran = run(1, RED)
    jobs = [Job("build", conclusion=RED, **times(1, 5)), job(id=7, conclusion=SKIP, **times(skipped_at))]
    found = state(*(replace(each, run=ran) for each in [*jobs, *others]), settings=settings)
    assert (7 in ids(found.jobs)) is is_listed


def test_stored_results_keep_each_jobs_earlier_executions():
    def left(value, shard, conclusion=OK):
        return result(table(f"m,pass,{value}"), job(shard=shard, conclusion=conclusion))

    newest, older = [left(1, 1), left(2, 2, CUT)], [left(3, 1), left(4, 2), left(5, 3)]
    assert newest_results([newest, older]) == [replace(newest[0], earlier=(older[0],)), *older[1:]]


def test_of_two_entries_that_read_one_file_each_keeps_its_own_earlier_rows():
    settings = two_entries({"where": {"name": "a"}}, {"where": {"name": "b"}})
    files = {"timm.csv": table("a,pass,1", "b,pass,2")}
    found = newest_results([results_of(settings, job(), files)] * 2)
    assert [[each.keys for each in r.executions] for r in found] == [[{("a",)}] * 2, [{("b",)}] * 2]


def test_the_failures_of_every_run_are_kept():
    builds = [Job(f"build {n}", run(n, RED), id=n, conclusion=RED) for n in (1, 2)]
    assert ids(state(*builds).failures) == [1, 2]


@pytest.mark.parametrize(("conclusion", "failures"), [(CUT, []), (RED, [2])])
def test_cancelling_a_run_that_only_repeats_an_earlier_commits_is_no_failure(conclusion, failures):
    build = Job("build", run(2, conclusion), id=2, conclusion=conclusion)
    earlier = run(1, sha="earlier")
    assert ids(state(build, Job("build", earlier), job(run=earlier)).failures) == failures


def test_the_first_of_several_runs_can_be_a_repeat():
    going = Job("build", run(3, None), conclusion=None)
    assert not state(going, job(run=run(2, sha="earlier")), Job("build", run(1, sha="first"))).running


@pytest.mark.parametrize(
    ("earlier_job", "is_repeat"),
    [
        pytest.param({}, True, id="it ran before"),
        pytest.param({"conclusion": "skipped", "finished_at": minute(9)}, True, id="skipped after a failure"),
        pytest.param({"conclusion": "skipped", "finished_at": minute(1)}, False, id="skipped on purpose"),
    ],
)
def test_a_run_with_a_new_job_is_no_repeat(earlier_job, is_repeat):
    earlier, going = run(1, RED, sha="earlier"), Job("rocm", run(2, None), conclusion=None)
    failed = job(run=earlier, conclusion=RED, finished_at=minute(5))
    assert state(going, failed, Job("rocm", earlier, **earlier_job)).running is not is_repeat


def test_a_job_added_by_a_later_attempt_replaces_none_that_the_attempt_still_lists():
    old = replace(job(id=1, last_attempt=2), name="bench (cuda, timm, 1, a100)")
    new = replace(job(id=2, attempt=2, first_attempt=2, last_attempt=2), name="bench (cuda, timm, 1, h100)")
    assert ids(workflow_state(config(), [(run(), [old, new])]).jobs) == [1, 2]
