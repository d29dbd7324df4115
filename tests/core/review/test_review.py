"""What trunk excuses, what a pull request loosens, and what it forgot."""

from functools import partial

import pytest

from bot.core.ci.evidence import WorkflowState
from bot.core.ci.results import Cause, Why
from bot.core.ci.runs import Job
from bot.core.config.feeds import feeds_of
from bot.core.config.project import CONFIG_PATH
from bot.core.review.due import Due, missing_jobs
from bot.core.review.on_trunk import TrunkEvidence, blame
from bot.core.review.review import with_edits, with_shortfalls
from bot.core.verdicts.trunk import Trunk
from bot.presets import PRESETS
from tests.support.evidence import trunk_with
from tests.support.values import (
    CUDA,
    FLAKY,
    METRICS,
    ROCM,
    as_bytes,
    assessed,
    config,
    config_text,
    job,
    judged,
    result,
    run,
    table,
)


def counts(*values):
    return table("a,pass,0", *(f"m,pass,{value}" for value in values))


def speed(value):
    return f"name,speedup\nm,{value}\n"


def blamed(expected, actual, trunk_expected, trunk_actual, fork_point=None):
    head, trunk, fork = (
        as_bytes({CUDA: text}) for text in (expected, trunk_expected, fork_point or expected)
    )
    view = trunk_with(trunk, [result(trunk_actual)])
    return blame(judged(head, actual), view, head, fork)


@pytest.mark.parametrize(
    ("texts", "shared"),
    [
        ((counts(6), counts(7), counts(6), counts(7)), True),
        ((counts(6), counts(7), counts("6.0"), counts("7.0")), True),
        ((counts(7), counts(30), counts(7), counts(8)), False),
        ((counts(7), counts(8), counts(7), counts(7)), False),
        ((counts(7), counts(8), counts(6), counts(8)), False),
        ((counts(7), counts(8), counts(7), counts(8), counts(5)), False),
        ((counts(7), counts(), counts(7), counts()), True),
        ((counts(7), counts(), counts(7), counts(7)), False),
        ((counts(), counts(7), counts(), counts(7)), True),
        ((counts(), counts(7), counts(6), counts(7)), False),
        ((counts(7), counts(7, 8), counts(7), counts(8, 7)), True),
        ((counts(7), counts(7, 9), counts(7), counts(7, 8)), False),
        ((counts(7), counts(8), counts(7), counts(7, 8)), False),
        ((speed(1), speed(0.8), speed(1), speed(0.81)), True),
        ((speed(1), speed(0.5), speed(1), speed(0.81)), False),
    ],
)
def test_trunk_excuses_only_the_same_expected_and_the_same_actual(texts, shared):
    judgement = blamed(*texts)
    assert {f.trunk for f in judgement.findings if f.changed} == {Trunk.SAME if shared else Trunk.DIFFERS}
    assert judgement.blocks is not shared


def test_without_evidence_a_finding_blocks_and_trunk_is_unknown():
    files = as_bytes({CUDA: counts(6)})
    without = blame(judged(files, counts(7)), TrunkEvidence(), files, files)
    for judgement in (without, blamed(counts(6), counts(7), "=======", counts(7))):
        assert [f.trunk for f in judgement.findings if f.blocks] == [Trunk.UNKNOWN]


def test_a_gap_that_trunk_shares_still_blocks():
    view = TrunkEvidence(gaps=frozenset({("bench", CUDA)}))
    judgement = blame(judged(counts(1), result(Cause(Why.TIMED_OUT))), view, {}, {})
    assert ([gap.on_trunk for gap in judgement.gaps], judgement.blocks) == ([True], True)


BUILD = Job("build", run(), conclusion="failure")


@pytest.mark.parametrize(
    ("broken", "running", "failed_before_benchmarks", "gaps", "not_run"),
    [
        ((), False, False, [], [ROCM]),
        ((BUILD,), False, False, [(Why.NOT_FED, ROCM, "build")], []),
        ((BUILD,), True, False, [], []),
        ((BUILD,), False, True, [(Why.RUN_BROKE, "", "build")], []),
    ],
)
def test_a_baseline_that_trunk_feeds_is_a_gap_only_if_the_run_broke(
    broken, running, failed_before_benchmarks, gaps, not_run
):
    files = as_bytes({CUDA: counts(1), ROCM: counts(1)})
    jobs = () if failed_before_benchmarks else (job(),)
    state = WorkflowState(run(), jobs, broken, running, failed_before_benchmarks)
    on_trunk = [{job().name, job("rocm").name}]
    due = Due(missing_jobs([job().name], on_trunk, partial(feeds_of, config())), knows_trunk=True)
    after = with_shortfalls(
        assessed(judged(files, counts(1)), [state]), config(), {"bench": due}, edits_workflows=False
    )
    assert [(gap.cause.why, gap.baseline, gap.job.name) for gap in after.judgement.gaps] == gaps
    assert after.not_run == not_run


def edited(before, after, *results, settings=None):
    settings = settings or config()
    review = assessed(judged(after, *results, settings=settings), files=as_bytes(after))
    return with_edits(review, settings, as_bytes(before), PRESETS)


def tolerance(text):
    return config_text(metrics=METRICS | {"speedup": {"better": "higher", "tolerance": text}})


@pytest.mark.parametrize(
    ("path", "before", "after", "wanted"),
    [
        (CUDA, counts(7), counts(8), "WORSENED"),
        (CUDA, counts(7), counts(6), ""),
        (CUDA, counts(7), counts("7.0"), ""),
        (CUDA, counts(7), counts(""), "BLANKED"),
        (CUDA, counts(7), counts(), "DELETED"),
        (CUDA, counts(7), None, "DELETED DELETED"),
        (CUDA, counts(), counts(7), ""),
        (CUDA, table("m,pass,1"), table("m,fail_accuracy,1"), "WORSENED"),
        (CUDA, table("m,pass,1"), "name,accuracy\nm,pass\n", "BLANKED"),
        (CUDA, speed(1), speed(0.99), "WORSENED"),
        (CUDA, "=======", counts(7), ""),
        (FLAKY, None, "rocm: [m]", "LISTED_FLAKY"),
        (FLAKY, "rocm: [m]", "all: [m]", "LISTED_FLAKY"),
        (FLAKY, "all: [m]", "rocm: [{model: m, metrics: [x]}]", ""),
        (FLAKY, "all: [{model: m, metrics: [x]}]", "all: [m]", "LISTED_FLAKY"),
        (FLAKY, "all: [m]", "all: [{model: m, may_be_absent: true}]", "LISTED_FLAKY"),
        (FLAKY, "all: [{model: m, values: [8]}]", "all: [{model: m, values: [8, 9]}]", "LISTED_FLAKY"),
        (FLAKY, "all: [{model: m, values: [8]}]", "all: [m]", "LISTED_FLAKY"),
        (CONFIG_PATH, config_text(), tolerance("9%"), "WIDENED"),
        (CONFIG_PATH, config_text(), tolerance("1%"), ""),
        (CONFIG_PATH, config_text(), None, "SETTING"),
        (CONFIG_PATH, config_text(), config_text(metrics={"accuracy": {"good": "pass"}}), "BLANKED BLANKED"),
    ],
)
def test_what_counts_as_loosening(path, before, after, wanted):
    review = edited(*({} if text is None else {path: text} for text in (before, after)))
    assert [edit.kind.name for edit in review.loosenings] == wanted.split()
    assert (review.edited_files, review.judgement.errors) == ([path], [])


def test_a_wider_margin_in_a_row_is_loosening():
    settings = config(metrics={"x": {"better": "lower", "tolerance_column": "margin"}})
    files = ({CUDA: f"name,x,margin\nm,100,{margin}\n"} for margin in (0.015, 0.1))
    (edit,) = edited(*files, settings=settings).loosenings
    assert (edit.kind.name, edit.old, edit.new) == ("WIDENED", "1.5%", "10%")


@pytest.mark.parametrize("path", [CUDA, FLAKY, CONFIG_PATH])
def test_breaking_a_file_blocks_though_no_job_read_it(path):
    assert [error.file for error in edited({}, {path: "<<<<<<< HEAD\n"}).judgement.errors] == [path]


@pytest.mark.parametrize("recorded", [False, True])
def test_untested_baselines_that_hold_the_old_value_are_named_likeliest_first(recorded):
    far, other = "expected/cpu/hf.csv", "expected/xpu/timm.csv"
    before = {CUDA: counts(30), far: table("m,pass,30"), ROCM: counts(30), other: counts(12)}
    (siblings,) = edited(before, before | ({CUDA: counts(29)} if recorded else {}), counts(29)).siblings
    assert (siblings.key, siblings.old, siblings.baselines) == (("m",), "30", (ROCM, far))


def test_edits_and_errors_of_several_files_are_all_kept():
    before = {CUDA: counts(7), CONFIG_PATH: config_text()}
    review = edited(before, {CUDA: counts(8), CONFIG_PATH: tolerance("9%"), ROCM: "=======", FLAKY: "["})
    assert [edit.file for edit in review.loosenings] == [CUDA, CONFIG_PATH]
    assert sorted(error.file for error in review.judgement.errors) == [FLAKY, ROCM]
