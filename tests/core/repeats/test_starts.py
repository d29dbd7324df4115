"""Which requested jobs start, and what keeps the others from starting."""

from dataclasses import replace

import pytest

from bot.core.ci.runs import Job
from bot.core.config.project import RepeatSettings
from bot.core.repeats.ledger import DAY, Entry, Ledger, asked
from bot.core.repeats.plan import RunState, Status, plan_repeats
from bot.core.repeats.requests import Need, Request
from bot.core.repeats.workflow_files import Scope, read_workflow, rivals_of, scope_for
from tests.support.values import minute, run

RUN = run(1, "failure")
NOW = 10 * DAY


def listed(name, end="success", repeats=0, **fields):
    earlier = tuple(Job(name, RUN, attempt=attempt) for attempt in range(repeats, 0, -1))
    usual = {"started_at": minute(2), "finished_at": minute(3), "attempt": repeats + 1, "earlier": earlier}
    return Job(name, RUN, listed_id=7, conclusion=end, **usual | fields)


def planned(jobs, wanted, why=Need.CHANCE, spent=0, asked_at=None, times=2, **state):
    requests = [Request(job, why) for job in jobs if job.name in wanted]
    states = {RUN.id: RunState(**{"run": RUN, "jobs": jobs} | state)}
    ledger = Ledger((Entry(NOW, spent, "other"),), NOW)
    return plan_repeats(requests, states, RepeatSettings(times=times, daily=10), ledger, asked_at)


def started(plan):
    return "".join(repeat.job.name for start in plan.starts for repeat in start.repeats)


@pytest.mark.parametrize(
    ("ends", "wanted", "spent", "starts"),
    [
        ({"a": "failure", "b": "success"}, "ab", 0, "a"),
        ({"a": "failure", "b": "timed_out"}, "ab", 0, "ab"),
        ({"a": "failure", "b": "failure", "c": "failure"}, "ab", 0, "a"),
        ({"a": "failure", "b": "failure"}, "ab", 8, "ab"),
        ({"a": "failure", "b": "failure"}, "ab", 9, "a"),
        ({"a": "failure", "b": "failure"}, "ab", 10, ""),
    ],
)
def test_failed_jobs_start_together_if_all_are_wanted_and_the_budget_has_room(ends, wanted, spent, starts):
    assert started(planned([listed(*each) for each in ends.items()], wanted, spent=spent)) == starts


def test_a_failed_build_costs_the_jobs_that_it_stopped():
    skips = [listed(name, "skipped", started_at=minute(at)) for name, at in (("b", 3), ("c", 3), ("d", 1))]
    assert [start.cost for start in planned([listed("a", "failure"), *skips], "a").starts] == [3]
    assert started(planned([listed("a", "failure"), *skips], "a", spent=8)) == ""


def test_the_job_with_the_fewest_repeats_goes_first():
    assert started(planned([listed("a", repeats=1), listed("b")], "ab")) == "b"


OWN, FOREIGN = run(2, None), replace(run(2, None), branch="other")


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"times": 0}, Status.OFF),
        ({"times": 1}, Status.TIMES_USED),
        ({"spent": 10}, Status.BUDGET_SPENT),
        ({"run": run(1, "cancelled")}, Status.CANCELLED),
        ({"run": run(1, "action_required"), "asked_at": minute(9)}, Status.NEEDS_APPROVAL),
        ({"run": run(1, None)}, Status.WAITING),
        ({"rivals": [OWN]}, Status.WAITING),
        ({"rivals": [OWN, FOREIGN], "asked_at": minute(9)}, Status.WOULD_CANCEL),
        ({"why": Need.BASE, "rivals": [OWN]}, Status.WOULD_CANCEL),
        ({"why": Need.BASE, "deploys": True}, Status.DEPLOYS),
        ({"why": Need.BASE, "run": replace(RUN, attempt=3)}, Status.WAITING),
        ({"times": 1, "asked_at": minute(2)}, Status.TIMES_USED),
    ],
)
def test_why_a_job_does_not_start(options, status):
    plan = planned([listed("a", repeats=1)], "a", **options)
    assert ([repeat.status for repeat in plan.repeats], plan.starts) == ([status], [])


@pytest.mark.parametrize(("end", "status"), [("success", Status.TIMES_USED), ("cancelled", Status.WAITING)])
def test_a_repeat_in_another_run_of_the_commit_counts_unless_it_was_cancelled(end, status):
    job = listed("a", repeats=1)
    elsewhere = Job("a on another runner", run(2), attempt=2, conclusion=end)
    request = Request(replace(job, earlier=(*job.earlier, elsewhere)), Need.CHANCE)
    states, settings = {RUN.id: RunState(RUN, [job])}, RepeatSettings(times=2, daily=10)
    plan = plan_repeats([request], states, settings, Ledger((), NOW), None)
    assert ([repeat.status for repeat in plan.repeats], bool(plan.starts)) == ([status], end == "cancelled")


def test_rerun_passes_every_limit_and_costs_nothing():
    plan = planned([listed("a", repeats=5)], "a", Need.ASKED, 99, minute(3), 0, run=run(1, "cancelled"))
    assert [start.cost for start in plan.starts] == [0]


def test_the_ledger_counts_one_day_and_each_start_once():
    names = [f"{NOW - DAY}-5-run-1-2", f"{NOW - 9}-2-run-2-2", f"{NOW}-2-run-2-2", f"{NOW}-1-run-2-3", "mine"]
    ledger = Ledger.of(
        [*names, f"{NOW}-0-{asked('abc', minute(5))}", f"{DAY}-0-{asked('def', minute(5))}"], NOW
    )
    assert (ledger.spent(), ledger.spent("run-2-2"), [each.at for each in ledger.expired]) == (3, 1, [DAY])
    assert (ledger.asked_at(["abc"]), ledger.asked_at(["def"])) == (minute(5), None)


@pytest.mark.parametrize(
    ("text", "scope"),
    [
        ("jobs: {a: {}}", Scope.COMMIT),
        ("jobs: {a: {uses: ./b.yml}}", Scope.BRANCH),
        ("concurrency: 'x-${{ github.head_ref || github.run_id }}'\njobs: {}", Scope.COMMIT),
        ("concurrency: {group: '${{ github.ref }}-${{ inputs.x && github.sha }}'}\njobs: {}", Scope.BRANCH),
        ("concurrency: '${{ github.sha }}'\njobs: {a: {concurrency: gpu}}", Scope.REPOSITORY),
        ("jobs: [", Scope.BRANCH),
        ("", Scope.BRANCH),
    ],
)
def test_how_far_a_concurrency_group_reaches(text, scope):
    file = read_workflow(text.encode())
    on_a_pull = scope_for(replace(RUN, event="pull_request"), file)
    assert (scope_for(RUN, file), on_a_pull) == (scope, max(scope, Scope.BRANCH))


@pytest.mark.parametrize(
    ("scope", "ids"), [(Scope.COMMIT, [2]), (Scope.BRANCH, [2, 3]), (Scope.REPOSITORY, [2, 3, 4])]
)
def test_rivals_are_the_unfinished_runs_within_that_reach(scope, ids):
    others = [run(1, None), OWN, run(3, None, "newer"), replace(FOREIGN, id=4), run(5)]
    assert [rival.id for rival in rivals_of(RUN, scope, others)] == ids
