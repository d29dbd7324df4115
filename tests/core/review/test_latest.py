"""Each baseline's newest results on the default branch."""

import pytest

from bot.core.ci.results import Cause, Gap, Why
from bot.core.review.latest import could_improve, judge_latest, newest_whole, run_of
from tests.support.values import CUDA, FLAKY, ROCM, as_bytes, changes, config, job, result, run, table

SEVEN, EIGHT = table("m,pass,7"), table("m,pass,8")
LEFT = {"whole": EIGHT, "broken": Cause(Why.TIMED_OUT), "cancelled": Cause(Why.CANCELLED)}


def history(*kinds):
    """Runs of the CUDA baseline, newest first. Each says what its shards left, as in `unstable whole`."""
    runs = []
    for age, kind in enumerate(kinds):
        of_run, words = run(9 - age, sha=f"c{age}"), kind.split()
        settings, prefix = config(partial="partial" in words), "unstable " * ("unstable" in words)
        shards = enumerate(LEFT[word] for word in words if word in LEFT)
        results = [result(left, job(shard=n, prefix=prefix, run=of_run), settings) for n, left in shards]
        runs.append(results)
    return runs


def latest(runs, then=SEVEN, now=SEVEN, others=None):
    tip = as_bytes({CUDA: now, **(others or {})})
    tested = {run_of(each).sha: as_bytes({CUDA: then}) for each in runs}
    return judge_latest(config(), {CUDA: runs}, as_bytes({CUDA: SEVEN}), tip, tested)


@pytest.mark.parametrize(
    ("kinds", "chosen", "with_gap"),
    [
        (["whole", "whole"], 0, None),
        (["whole", "broken"], 0, None),
        (["broken", "broken", "whole"], 2, 0),
        (["whole broken", "whole"], 1, 0),
        (["cancelled", "whole"], 1, None),
        (["whole cancelled", "whole"], 1, None),
        (["cancelled", "broken", "whole"], 2, 1),
        (["cancelled", "broken"], 1, 1),
        (["cancelled", "cancelled"], 0, 0),
        (["partial whole", "broken"], 1, 1),
        (["unstable whole", "whole"], 1, None),
        (["unstable broken", "whole"], 1, None),
        (["unstable broken", "unstable whole"], 1, 0),
    ],
)
def test_the_newest_whole_run_is_judged_and_a_job_that_is_broken_now_stays_a_gap(kinds, chosen, with_gap):
    runs = history(*kinds)
    found = latest(runs)
    assert (newest_whole(runs), found.sources) == (runs[chosen], {CUDA: run_of(runs[chosen])})
    assert [gap.job.run for gap in found.judgement.gaps] == (
        [] if with_gap is None else [run_of(runs[with_gap])]
    )


@pytest.mark.parametrize("kind", ["", "unstable"])
def test_a_newer_gap_names_its_job_cause_and_baseline(kind):
    runs = history(f"{kind} broken cancelled", f"{kind} whole")
    assert latest(runs).judgement.gaps == [
        Gap(each.job, each.actual.cause, CUDA, "cuda", unstable=bool(kind)) for each in runs[0]
    ]


@pytest.mark.parametrize(
    ("read", "older", "is_worth_reading"),
    [
        ([], "whole", True),
        (["broken", "cancelled"], "whole", True),
        (["broken", "whole"], "whole", False),
        (["partial whole"], "whole", True),
        (["partial whole"], "unstable whole", False),
        (["whole"], "partial whole", False),
        (["partial broken"], "partial whole", True),
    ],
)
def test_older_runs_are_read_until_one_is_whole_and_as_good(read, older, is_worth_reading):
    assert could_improve(history(older)[0][0].feed, history(*read)) is is_worth_reading


@pytest.mark.parametrize(
    ("then", "now", "outdated"),
    [
        pytest.param(SEVEN, SEVEN, [], id="unchanged"),
        pytest.param(SEVEN, table("m,pass,6"), ["graph_breaks"], id="edited"),
        pytest.param(table("m,pass,6"), SEVEN, ["graph_breaks"], id="edited before the files judged"),
        pytest.param(SEVEN, table("m,fail_accuracy,7"), [], id="another cell edited"),
        pytest.param("=======", SEVEN, ["graph_breaks"], id="unreadable then"),
    ],
)
def test_a_change_is_left_out_if_trunk_has_edited_the_cell_since(then, now, outdated):
    found = latest(history("whole"), then, now)
    assert [finding.metric for finding in found.outdated] == outdated
    assert changes(found.judgement) == ([] if outdated else [("m", "graph_breaks", "FAIL")])


def test_baselines_that_no_run_fed_are_listed():
    assert latest(history("whole"), others={ROCM: SEVEN, FLAKY: ""}).without_run == [ROCM]


def test_a_run_of_a_few_models_counts_if_no_entry_runs_them_all():
    assert latest(history("partial whole")).without_run == [CUDA]
    settings = config(partial=True)
    runs = {CUDA: [[result(SEVEN, settings=settings)]]}
    files = as_bytes({CUDA: SEVEN})
    assert judge_latest(settings, runs, files, files, {run().sha: files}).without_run == []
