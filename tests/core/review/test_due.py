"""Which baselines are due, and whether one without a job is a gap or was not run on purpose."""

from dataclasses import dataclass, field
from functools import partial

import pytest

from bot.core.ci.evidence import WorkflowState, workflow_state
from bot.core.ci.results import Cause, Gap, Why
from bot.core.ci.runs import Job
from bot.core.config.feeds import feeds_of, feeds_of_path
from bot.core.review.conclusion import Caveat, conclude
from bot.core.review.due import (
    Due,
    Missing,
    Upload,
    is_named_for,
    lookalikes,
    missing_files,
    missing_jobs,
    not_skipped,
    owns_every_baseline,
    still_expected,
    without_unrelated_jobs,
)
from bot.core.review.review import with_shortfalls
from tests.support.values import (
    CUDA,
    ROCM,
    assessed,
    config,
    job,
    judged,
    minute,
    result,
    run,
    table,
    two_entries,
)

SEVERAL = config()
ONLY = config({"workflows": ["bench"]})
SHARED = config({"workflows": ["other"], "shared_workflows": ["bench"]})
XPU = "expected/xpu/timm.csv"
RED = run(conclusion="failure")


def trunks(name, settings=SEVERAL):
    """A job that trunk has and this commit lacks."""
    return Missing(feeds_of(settings, name)[0], name)


def committed(path, settings=SEVERAL):
    """A baseline that no job here feeds, with no job of trunk's to go by."""
    return Missing(feeds_of_path(settings, path)[0])


def other(name, conclusion="success", **fields):
    return Job(name, **{"run": RED, "conclusion": conclusion} | fields)


def state_of(*jobs, settings=SEVERAL):
    of_run = RED if any(each.conclusion in ("failure", "cancelled") for each in jobs) else run()
    return workflow_state(settings, [(of_run, jobs)])


@dataclass
class Outcome:
    gaps: list
    not_run: list = field(default_factory=list)
    matches_no_job: bool = False
    unmatched: dict = field(default_factory=dict)


def reviewed(state, due, settings=SEVERAL, edits_workflows=False, judgement=None):
    review = assessed(judgement or judged({}), [state])
    return with_shortfalls(review, settings, {"bench": due}, edits_workflows=edits_workflows)


def outcome_of(jobs, due, settings=SEVERAL, edits_workflows=False):
    review = reviewed(state_of(*jobs, settings=settings), due, settings, edits_workflows)
    matches_no_job = Caveat.NO_MATCHING_JOB in conclude(review).caveats
    return Outcome(review.judgement.gaps, review.not_run, matches_no_job, review.unmatched_jobs)


ON_CUDA, ON_ROCM = job(run=RED), job("rocm").name
RENAMED, LINT, BUILD = other("perf (rocm, timm, 1) bench"), other("lint"), other("build", "failure")
TRUNK_HAS_ROCM = Due([trunks(ON_ROCM)], knows_trunk=True)
NO_TRUNK_RUN = Due([committed(ROCM)])
RENAMED_GAP = Gap(RENAMED, Cause(Why.UNMATCHED), ROCM, "rocm")
RUN_BROKE = Outcome([Gap(BUILD, Cause(Why.RUN_BROKE, "bench"))])


def not_fed(by):
    return Outcome([Gap(by, Cause(Why.NOT_FED), ROCM)])


@pytest.mark.parametrize(
    ("here", "commits", "wanted"),
    [
        pytest.param([job()], [[job(), job("rocm")]], [job("rocm")], id="another platform"),
        pytest.param([job()], [[job(), job(shard=2)]], [job(shard=2)], id="one shard"),
        pytest.param([job(prefix="new ")], [[job()]], [], id="renamed, and the config still matches"),
        pytest.param([], [[job()], [job(prefix="old "), job("rocm")]], [job(), job("rocm")], id="nearest"),
    ],
)
def test_trunks_jobs_that_are_missing(here, commits, wanted):
    names = [[each.name for each in jobs] for jobs in (here, *commits)]
    missing = missing_jobs(names[0], names[1:], partial(feeds_of, SEVERAL))
    assert sorted(each.name for each in missing) == [each.name for each in wanted]


@pytest.mark.parametrize(
    ("settings", "files", "wanted"),
    [
        (SEVERAL, [CUDA, ROCM, XPU, "README.md"], [ROCM, XPU]),
        (config(fallback="expected/{suite}.csv"), ["expected/timm.csv", ROCM], [ROCM]),
        (config(partial=True), [CUDA], []),
    ],
)
def test_committed_baselines_that_no_job_reads(settings, files, wanted):
    missing = missing_files(settings, feeds_of(settings, job().name), dict.fromkeys(files, b""))
    assert missing == [committed(path, settings) for path in wanted]


def test_a_job_that_runs_a_few_models_does_not_stand_for_the_baseline():
    settings = two_entries({}, {"job": SEVERAL.benchmarks[0].job.replace("bench", "smoke"), "partial": True})
    missing = missing_files(settings, feeds_of(settings, "smoke (cuda, timm, 1)"), {CUDA: b""})
    assert {each.feed.baseline for each in missing} == {CUDA}


@pytest.mark.parametrize(
    ("settings", "files", "is_expected"),
    [
        pytest.param(SEVERAL, [ROCM], True, id="its file is there"),
        pytest.param(SEVERAL, [CUDA], False, id="deleted with its job"),
        pytest.param(config(fallback="expected/{suite}.csv"), ["expected/timm.csv"], True, id="a fallback"),
        pytest.param(config(baseline=None, metrics={"x": {"better": "higher", "floor": 1}}), [], True),
    ],
)
def test_a_missing_job_is_expected_while_it_has_something_to_compare_with(settings, files, is_expected):
    missing = [trunks(ON_ROCM, settings)]
    assert still_expected(missing, dict.fromkeys(files, b"")) == (missing if is_expected else [])


@pytest.mark.parametrize(
    ("top", "owns"),
    [
        ({"workflows": ["bench"]}, True),
        ({"workflows": ["bench*"]}, False),
        ({"workflows": ["bench", "nightly"]}, False),
        ({"workflows": ["bench"], "shared_workflows": ["trunk"]}, False),
    ],
)
def test_only_the_one_watched_workflow_owns_every_baseline(top, owns):
    assert owns_every_baseline(config(top), "bench") is owns


@pytest.mark.parametrize(
    ("jobs", "due", "settings", "wanted"),
    [
        pytest.param([ON_CUDA, LINT], TRUNK_HAS_ROCM, SEVERAL, Outcome([], [ROCM]), id="left out by choice"),
        pytest.param([ON_CUDA, RENAMED], TRUNK_HAS_ROCM, SEVERAL, Outcome([RENAMED_GAP], []), id="renamed"),
        pytest.param([ON_CUDA, RENAMED], NO_TRUNK_RUN, SEVERAL, Outcome([RENAMED_GAP], []), id="no trunk"),
        pytest.param([ON_CUDA, RENAMED], TRUNK_HAS_ROCM, SHARED, Outcome([], [ROCM]), id="shared: no names"),
        pytest.param([ON_CUDA], NO_TRUNK_RUN, SEVERAL, Outcome([], [ROCM]), id="no trunk history"),
        pytest.param([ON_CUDA], NO_TRUNK_RUN, ONLY, Outcome([], [ROCM]), id="none, and one workflow"),
        pytest.param([ON_CUDA], Due([committed(ROCM)], True), ONLY, Outcome([], []), id="trunk has no job"),
    ],
)
def test_a_baseline_without_a_job_in_a_run_that_passed(jobs, due, settings, wanted):
    assert outcome_of(jobs, due, settings) == wanted


@pytest.mark.parametrize(
    ("jobs", "due", "settings", "wanted"),
    [
        pytest.param([BUILD], Due(), SEVERAL, RUN_BROKE.gaps, id="no benchmark ran"),
        pytest.param([BUILD], TRUNK_HAS_ROCM, SHARED, not_fed(BUILD).gaps, id="shared: only what is due"),
        pytest.param([BUILD], Due(), SHARED, [], id="shared: nothing is due"),
        pytest.param([ON_CUDA, BUILD], TRUNK_HAS_ROCM, SEVERAL, not_fed(BUILD).gaps, id="trunk feeds it"),
        pytest.param([ON_CUDA, BUILD], NO_TRUNK_RUN, ONLY, not_fed(BUILD).gaps, id="the only workflow"),
        pytest.param([ON_CUDA, BUILD], NO_TRUNK_RUN, SEVERAL, [], id="maybe another workflow's"),
        pytest.param(
            [ON_CUDA, BUILD],
            Due([committed(XPU), trunks(ON_ROCM)], knows_trunk=True),
            ONLY,
            not_fed(BUILD).gaps,
            id="trunk feeds one of two",
        ),
    ],
)
def test_a_baseline_without_a_job_after_a_failure(jobs, due, settings, wanted):
    assert outcome_of(jobs, due, settings).gaps == wanted


@pytest.mark.parametrize(
    ("due", "settings", "whys"),
    [
        pytest.param(NO_TRUNK_RUN, SEVERAL, [Why.RUN_BROKE], id="nobody knows what it would have fed"),
        pytest.param(NO_TRUNK_RUN, ONLY, [Why.NOT_FED], id="the config tells"),
        pytest.param(TRUNK_HAS_ROCM, SEVERAL, [Why.NOT_FED], id="trunk tells"),
        pytest.param(Due(), SEVERAL, [], id="the other run fed every baseline"),
    ],
)
def test_one_run_broke_and_another_has_results(due, settings, whys):
    state = workflow_state(settings, [(RED, [BUILD]), (run(2), [job(run=run(2))])])
    assert [gap.cause.why for gap in reviewed(state, due, settings).judgement.gaps] == whys


def test_a_gap_names_the_failed_build_before_a_cancelled_job_or_a_benchmark():
    cancelled, benchmark = other("docs", "cancelled"), job(run=RED, conclusion="cancelled")
    for jobs, wanted in [([benchmark, cancelled, BUILD], BUILD), ([benchmark, cancelled], cancelled)]:
        assert outcome_of(jobs, TRUNK_HAS_ROCM).gaps == not_fed(wanted).gaps


@pytest.mark.parametrize(("skipped_at", "not_run"), [(1, [ROCM]), (5, [])])
def test_a_job_that_was_skipped_before_the_failure_was_skipped_on_purpose(skipped_at, not_run):
    build = other("build", "failure", finished_at=minute(5))
    skipped = other("bench (rocm, ${{ matrix.suite }})", "skipped", finished_at=minute(skipped_at))
    outcome = outcome_of([ON_CUDA, build, skipped], TRUNK_HAS_ROCM)
    assert (outcome.not_run, outcome.gaps) == (not_run, [] if not_run else not_fed(build).gaps)


@pytest.mark.parametrize(
    ("due", "conclusion", "summary_began", "is_gap"),
    [
        pytest.param(NO_TRUNK_RUN, "failure", 5, False, id="a summary of the red benchmark"),
        pytest.param(NO_TRUNK_RUN, "failure", 4, True, id="it began before"),
        pytest.param(NO_TRUNK_RUN, "success", 5, True, id="no benchmark was red"),
        pytest.param(TRUNK_HAS_ROCM, "failure", 5, True, id="trunk has the job"),
    ],
)
def test_a_failure_that_follows_a_red_benchmark_explains_no_guess(due, conclusion, summary_began, is_gap):
    benchmark = job(run=RED, conclusion=conclusion, finished_at=minute(5))
    summary = other("summary", "failure", started_at=minute(summary_began))
    assert outcome_of([benchmark, summary], due, ONLY).gaps == (not_fed(summary).gaps if is_gap else [])


def test_a_cancelled_benchmark_explains_no_guess():
    assert outcome_of([job(run=RED, conclusion="cancelled")], NO_TRUNK_RUN, ONLY).gaps == []


@pytest.mark.parametrize(
    ("jobs", "settings", "edits_workflows", "is_gap", "matches_no_job"),
    [
        pytest.param([LINT], SEVERAL, True, True, False, id="the pull request took the jobs away"),
        pytest.param([LINT], SEVERAL, False, False, True, id="it did not edit a workflow"),
        pytest.param([], SEVERAL, False, False, False, id="no job at all"),
        pytest.param([LINT, other("gpu", "skipped")], SEVERAL, True, False, False, id="a job was skipped"),
        pytest.param([LINT, ON_CUDA], SEVERAL, True, False, False, id="another benchmark ran"),
        pytest.param([LINT], SHARED, True, False, False, id="a shared workflow"),
    ],
)
def test_a_run_with_only_other_jobs(jobs, settings, edits_workflows, is_gap, matches_no_job):
    outcome = outcome_of(jobs, TRUNK_HAS_ROCM, settings, edits_workflows)
    assert outcome.gaps == (not_fed(run().as_job).gaps if is_gap else [])
    assert (outcome.not_run, outcome.matches_no_job) == ([] if is_gap else [ROCM], matches_no_job)


def test_a_job_that_trunk_runs_beside_the_missing_one_is_another_job():
    due = Due([trunks(ON_ROCM)], True, beside={RENAMED.name: [ON_ROCM]})
    assert outcome_of([ON_CUDA, RENAMED], due) == Outcome([], [ROCM])


@pytest.mark.parametrize(("beside", "matches_no_job"), [(ON_CUDA, False), (other("gpu", "skipped"), True)])
def test_a_rename_that_trunk_has_too_is_named_and_does_not_block(beside, matches_no_job):
    due = Due([committed(ROCM)], True, beside={RENAMED.name: []})
    assert outcome_of([beside, RENAMED], due) == Outcome([], [], matches_no_job, {ROCM: RENAMED})


def test_each_renamed_job_is_named_for_its_own_baseline():
    due = Due(
        [committed(XPU), committed(ROCM)],
        True,
        beside={RENAMED.name: [], (xpu := other("bench xpu timm")).name: []},
    )
    assert outcome_of([ON_CUDA, RENAMED, xpu], due).unmatched == {ROCM: RENAMED, XPU: xpu}


@pytest.mark.parametrize(("unless", "gaps"), [("perf", []), ("nightly", [RENAMED_GAP])])
def test_a_job_that_the_config_leaves_out_is_no_rename(unless, gaps):
    settings = config(unless=unless)
    assert outcome_of([ON_CUDA, RENAMED], Due([committed(ROCM, settings)]), settings).gaps == gaps


@pytest.mark.parametrize(
    ("missing", "artifact", "files", "is_gap"),
    [
        (trunks(ON_ROCM), "anything", ["out/timm.csv"], True),
        (trunks(ON_ROCM), "results-rocm-timm-1", ["hf.csv"], False),
        (committed(ROCM), "results-rocm-timm-1", ["timm.csv"], True),
        (committed(ROCM), "results-cuda-timm-1", ["timm.csv"], False),
    ],
)
def test_a_job_is_recognised_by_the_files_that_it_uploaded(missing, artifact, files, is_gap):
    due = Due([missing], bool(missing.name), uploads=[Upload(LINT, artifact, files)])
    assert [gap.job for gap in outcome_of([ON_CUDA, LINT], due).gaps] == ([LINT] if is_gap else [])
    assert is_named_for(missing, artifact) is ("rocm" in artifact)


TEN_WORDS = trunks("a b c d e f bench (rocm, timm, 1)")


@pytest.mark.parametrize(
    ("missing", "names", "wanted"),
    [
        pytest.param([TEN_WORDS], ["a b c d e f bench"], {0: 0}, id="seven words of ten"),
        pytest.param([TEN_WORDS], ["a b c d e f"], {}, id="six of ten"),
        pytest.param([trunks(ON_ROCM)], ["rocm timm 1", "bench rocm timm 1"], {0: 1}, id="the closer job"),
        pytest.param([trunks(ON_ROCM)], ["bench rocm timm 1", "rocm timm 1"], {0: 0}, id="in any order"),
        pytest.param([trunks(ON_ROCM)], ["rocm timm 1", "timm rocm 1"], {0: 0}, id="the first of equals"),
        pytest.param([trunks(job().name), trunks(ON_ROCM)], ["bench rocm timm 1"], {1: 0}, id="one for one"),
        pytest.param([committed(ROCM)], ["rocm timm", "timm-rocm bench"], {0: 1}, id="the path's words"),
        pytest.param(
            [committed(ROCM, config(job=r"^gpu perf \((?P<platform>\w+), (?P<suite>\w+), (?P<shard>\d)"))],
            ["rocm timm", "perf rocm timm"],
            {0: 1},
            id="an anchored regex",
        ),
        pytest.param(
            [committed(ROCM, config(job="bench", artifact="results", actual="timm.csv", baseline=ROCM))],
            ["bench"],
            {},
            id="a path without fields says too little",
        ),
    ],
)
def test_a_job_is_recognised_by_its_name(missing, names, wanted):
    jobs = list(map(other, names))
    assert lookalikes(missing, jobs) == {index: jobs[place] for index, place in wanted.items()}


def test_an_artifacts_name_tells_which_of_several_jobs_it_is():
    missing = [trunks(job().name), trunks(ON_ROCM)]
    assert lookalikes(missing, [], [Upload(LINT, "out-rocm", ["timm.csv"])]) == {1: LINT}
    assert lookalikes(missing, [RENAMED], [Upload(LINT, "out-cuda", ["timm.csv"])]) == {0: LINT, 1: RENAMED}


@pytest.mark.parametrize(
    ("name", "skipped", "explains"),
    [
        (ON_ROCM, ON_ROCM, True),
        (ON_ROCM, "bench", True),
        (f"gpu / {ON_ROCM}", "gpu", True),
        (ON_ROCM, "bench (${{ matrix.platform }}, ${{ matrix.suite }})", True),
        (ON_ROCM, "bench (cuda, ${{ matrix.suite }})", False),
        (ON_ROCM, "${{ matrix.name }}", False),
        (ON_ROCM, "ben", False),
    ],
)
def test_a_skipped_job_stands_for_its_whole_matrix(name, skipped, explains):
    state = WorkflowState(run(), (), (), False, skipped=(other(skipped, "skipped"),))
    assert not_skipped([trunks(name)], state) == ([] if explains else [trunks(name)])


GOING = run(conclusion=None)
DONE = job(run=GOING)


@pytest.mark.parametrize(
    ("settings", "jobs", "due", "waits"),
    [
        pytest.param(SHARED, [DONE], Due([], True), False, id="every due job has ended"),
        pytest.param(SEVERAL, [DONE], Due([], True), True, id="not shared"),
        pytest.param(SHARED, [DONE], None, True, id="what is due is not known"),
        pytest.param(SHARED, [job(run=GOING, conclusion=None)], Due([], True), True, id="one is going"),
        pytest.param(SHARED, [DONE], TRUNK_HAS_ROCM, True, id="one has not begun"),
        pytest.param(SHARED, [DONE, other("bench", "skipped")], TRUNK_HAS_ROCM, False, id="it was skipped"),
        pytest.param(SHARED, [DONE], Due([committed(ROCM)], True), False, id="trunk has no job for it"),
        pytest.param(SHARED, [DONE], NO_TRUNK_RUN, True, id="without trunk, any baseline may be next"),
        pytest.param(SHARED, [], Due(), True, id="without trunk, the first job may be next"),
        pytest.param(SHARED, [DONE], Due(), False, id="without trunk, every baseline is fed"),
    ],
)
def test_a_shared_workflow_is_waited_for_only_while_a_benchmark_may_come(settings, jobs, due, waits):
    state = workflow_state(settings, [(GOING, jobs)])
    unfinished = result(table("m,pass,1"), DONE, settings, ended=False)
    (after,), (of_job,) = without_unrelated_jobs(
        settings, [state], {"bench": due} if due else {}, [unfinished]
    )
    assert (after.running, of_job.ended) == (waits, not waits)


@pytest.mark.parametrize(("is_partial", "not_run"), [(False, [ROCM]), (True, [CUDA, ROCM])])
def test_a_baseline_that_another_workflow_fed_in_full_was_run(is_partial, not_run):
    judgement = judged(table("m,pass,1"), table("m,pass,1"), settings=config(partial=is_partial))
    due = Due([trunks(job().name), trunks(ON_ROCM)], knows_trunk=True)
    assert reviewed(state_of(), due, judgement=judgement).not_run == not_run


@pytest.mark.parametrize(
    ("jobs", "due", "caveats"),
    [
        ([ON_CUDA], Due(), ()),
        ([ON_CUDA], TRUNK_HAS_ROCM, (Caveat.NOT_RUN,)),
        ([ON_CUDA, RENAMED], Due([committed(ROCM)], True, {RENAMED.name: []}), (Caveat.UNMATCHED_JOB,)),
        ([LINT, other("gpu", "skipped")], Due(), (Caveat.NOT_TESTED,)),
        ([LINT], Due(), (Caveat.NOT_TESTED, Caveat.NO_MATCHING_JOB)),
    ],
)
def test_the_check_says_when_a_job_did_not_run_or_the_config_misses_it(jobs, due, caveats):
    assert conclude(reviewed(state_of(*jobs), due)).caveats == caveats


@pytest.mark.parametrize("jobs", [[ON_CUDA, BUILD], [LINT]], ids=["a failure", "an edited workflow"])
def test_each_missing_baseline_is_its_own_gap(jobs):
    due = Due([trunks(job("xpu").name), trunks(ON_ROCM)], knows_trunk=True)
    assert [gap.baseline for gap in outcome_of(jobs, due, edits_workflows=True).gaps] == [ROCM, XPU]
