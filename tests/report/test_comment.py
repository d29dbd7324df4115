"""The comment and the check."""

import re
from dataclasses import replace

import pytest

from bot.core.ci.evidence import WorkflowState
from bot.core.ci.results import Cause, Gap, Why
from bot.core.review.on_trunk import blame
from bot.core.review.review import with_edits
from bot.report.findings.gaps import gap_lines
from bot.report.pull.check import check_for
from bot.report.pull.comment import MARKER, is_clean, outdated, render_pages, render_report
from tests.support.evidence import trunk_with
from tests.support.values import (
    CUDA,
    FLAKY,
    ROCM,
    as_bytes,
    assessed,
    config,
    job,
    judged,
    result,
    run,
    table,
)

BASELINE = table("a,pass,7", "b,pass,30")


def check(review):
    if review.judgement.results and not review.workflows:
        review = replace(review, workflows=[WorkflowState(run(), (job(),), (), False, False)])
    found = check_for(review, render_report(review))
    return found.conclusion, found.title


def rows(report):
    """Each finding's label and model."""
    return re.findall(r"^\| \S+ ([A-Z ]+) \| `(.+?)` \|", report, re.MULTILINE)


def test_a_report_reads_worst_first_and_folds_what_the_pull_request_did_not_cause():
    files = as_bytes(
        {
            CUDA: table("better,pass,30", "drift,pass,6", "flake,pass,1", "worse,pass,7"),
            FLAKY: "cuda: [flake]",
        }
    )
    actual = table("better,pass,29", "drift,pass,7", "flake,OOM,1", "worse,fail_accuracy,7")
    on_trunk = result(table("better,pass,30", "drift,pass,7", "flake,pass,1", "worse,pass,7"))
    trunk = trunk_with(files, [on_trunk], sha="9f8e7d6" + "0" * 33)
    judgement = blame(judged(files, actual), trunk, files, files)
    state = WorkflowState(run(), (job(), job(shard=2, conclusion=None)), (), True, False)
    report = render_report(assessed(judgement, [state], trunk=trunk))
    where = "[cuda · timm](https://ci.test/jobs/1)"
    assert report.splitlines()[:9] == [
        "### ❌ Baselines: 1 failure, 1 improvement to record",
        "`a1b2c3d` · 1 of 2 jobs finished · trunk `9f8e7d6`",
        "",
        "|  | Model | Where | Metric | Expected | Trunk | This PR |",
        "|---|---|---|---|--:|--:|--:|",
        f"| ❌ FAIL | `worse` | {where} | accuracy | `pass` | `pass` | **`fail_accuracy`** |",
        f"| 🎉 IMPROVED | `better` | {where} | graph_breaks | 30 | 30 | **29** |",
        "",
        "If these changes are intended, comment `@bot update-expected`.",
    ]
    folded = report.partition("Not caused by this PR: 1 on trunk, 1 flaky")[2]
    assert rows(folded) == [("FLAKY", "flake"), ("ON TRUNK", "drift")]
    assert "✅ PASS: 4 results" in folded


@pytest.mark.parametrize(
    ("actual", "conclusion", "title"),
    [
        (BASELINE, "success", "All as expected"),
        (table("a,pass,7", "b,pass,29"), "failure", "1 improvement to record"),
        (table("a,pass,7"), "failure", "1 missing result"),
        (BASELINE + "c,pass,1\n", "failure", "1 new model"),
        (BASELINE + "a,pass,8\n", "failure", "1 conflict"),
        (table("a,fail_accuracy,3", "b,pass,30"), "failure", "1 failure"),
        (table(), "failure", "1 job without results"),
    ],
)
def test_the_checks_conclusion_and_title(actual, conclusion, title):
    review = assessed(judged(BASELINE, actual))
    assert check(review) == (conclusion, title)
    assert is_clean(review) is (conclusion == "success")


def test_the_check_is_in_progress_until_the_runs_end_and_neutral_if_there_are_none():
    going = [WorkflowState(run(conclusion=None), (job(),), (), True, False)]
    assert check(assessed(judged(BASELINE, BASELINE), going)) == (None, "All as expected so far")
    assert check(assessed(judged({}), going))[0] is None
    assert check(assessed(judged({})))[0] == "neutral"
    assert check(assessed(judged({FLAKY: "["})))[0] == "failure"


def test_a_model_whose_status_failed_is_not_celebrated_for_its_counts():
    report = render_report(assessed(judged(table("a,pass,7"), table("a,fail_accuracy,3"))))
    assert rows(report) == [("FAIL", "a"), ("FAIL", "a")]


def test_a_conflict_shows_each_value_with_its_job():
    second = result(table("a,pass,8"), job(prefix="cu13 / ", url="https://ci.test/second"))
    report = render_report(assessed(judged(table("a,pass,7"), table("a,pass,7"), second)))
    assert "**8** in [cu13 / bench (cuda, timm, 1)](https://ci.test/second)<br>**7** in [bench" in report
    assert "`@bot flaky MODEL`" in report


def test_a_green_check_says_what_was_loosened_and_which_files_were_forgotten():
    after = as_bytes({CUDA: table("a,pass,8"), ROCM: table("a,pass,7")})
    review = assessed(judged(after, table("a,pass,8")), files=after, starters={ROCM: "periodic"})
    review = with_edits(review, config(), after | as_bytes({CUDA: table("a,pass,7")}), {})
    assert check(review) == ("success", "All as expected; loosens 1 expectation")
    assert not is_clean(review)
    report = render_report(review)
    assert f"`a`: graph_breaks 7 → 8 in `{CUDA}`" in report
    assert f"7 in `{ROCM}`, which did not run here. To test that: `@bot run periodic`." in report


def test_results_of_an_earlier_commit_say_so():
    earlier = job(run=run(sha="0ddba11" + "0" * 33))
    review = assessed(judged(BASELINE, BASELINE), [WorkflowState(run(), (earlier,), (), False, False)])
    assert "results from `0ddba11`" in render_report(review)


def test_an_outdated_report_is_folded_once():
    comment = f"{MARKER}\n{render_report(assessed(judged(BASELINE, table('a,pass,8'))))}"
    once = outdated(comment, "2" * 40)
    assert once.startswith(MARKER)
    assert once.index("no results yet for `2222222`") < once.index("<details>") < once.index("FAIL")
    assert outdated(outdated(comment, "1" * 40), "2" * 40) == once


def test_a_gap_is_one_line_with_cause_runner_link_and_trunk():
    cause = Cause(Why.NO_FILE, "timm.csv", "ran out of GPU memory", "RuntimeError: CUDA error: out of memory")
    (gap,) = judged(BASELINE, result(cause, job(runner="g5-7", conclusion="failure"))).gaps
    assert gap_lines([replace(gap, on_trunk=True)]) == [
        "⚠️ **NO RESULT** for 2 models: [bench (cuda, timm, 1)](https://ci.test/jobs/1) ran out of GPU memory "
        "(runner `g5-7`): `RuntimeError: CUDA error: out of memory`. Trunk has this gap too."
    ]


def test_every_kind_of_gap_has_its_own_words():
    lines = [line for why in Why for line in gap_lines([Gap(job(), Cause(why, "detail"), CUDA)])]
    assert len(set(lines)) == len(lines) == len(Why)


def test_many_cancelled_jobs_are_one_line_that_hides_no_other_cause():
    gaps = [Gap(job(shard=n), Cause(Why.CANCELLED if n else Why.TIMED_OUT), CUDA) for n in range(41)]
    timed_out, cancelled = gap_lines(gaps)
    assert timed_out.endswith("timed out.")
    assert "39 other jobs were cancelled" in cancelled


def test_a_long_report_fits_keeps_the_worst_and_counts_exactly_what_it_left_out():
    names = [f"{'模型' * 20}{number:04}" for number in range(900)]
    files = {CUDA: table(*(f"{name},pass,5" for name in names)), FLAKY: f"all: [{', '.join(names[:100])}]"}
    actual = table(*(f"{name},pass,4" for name in names[:-3]), *(f"{name},pass,6" for name in names[-3:]))
    gaps = [result(Cause(Why.UNREADABLE, "é" * 500), job(shard=n)) for n in range(200)]
    report, rest = render_pages(assessed(judged(files, actual, *gaps)))
    assert len(outdated(f"{MARKER}\n{report}", "1" * 40).encode()) <= 65_535
    assert len(rest.encode()) <= 65_535
    assert rows(report)[:4] == [*(("FAIL", name) for name in names[-3:]), ("IMPROVED", names[100])]
    for title, total, item in [
        ("All 800 findings", 800, r"\| (❌|🎉)"),
        ("Not caused by this PR", 100, r"\| 🎲"),
        ("All 200 jobs", 200, "cannot be read"),
    ]:
        for page in (report, rest):
            fold = page.partition(f"<summary>{title}")[2].partition("</details>")[0]
            total -= len(re.findall(item, fold))
            assert re.findall(r"\n(\d+) more \w+ left out", fold) == [str(total)] * bool(total)
