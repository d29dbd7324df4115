import re

import pytest

from bot.core.errors import BadInput
from bot.core.noise.trend import CLEAN_RUNS
from bot.core.tables.formulas import is_formula
from bot.report.text.markdown import MAX_BYTES, size
from bot.report.trunk import sweep as texts
from tests.support.trunk import (
    CUDA,
    CUDA_JOB,
    FLAKY,
    HOSTILE,
    REPO_URL,
    ROCM,
    ROCM_JOB,
    assert_inert,
    config_with,
    counts,
    csv,
    files_with,
    html_of,
    quoted,
    rows_of,
    run_at,
    speedups,
    statuses,
    sweep,
)

PASSING = "m,pass,7 other,pass,0"
CLEAN = statuses("P" * CLEAN_RUNS)
SHA = [run_at(index).sha[:7] for index in range(10)]


def pull(files, runs, **options):
    return texts.pull_body(sweep(files, runs, **options)[1], REPO_URL)


def issue(files, runs, **options):
    return texts.issue_body(*sweep(files, runs, **options), REPO_URL)


@pytest.mark.parametrize(
    ("files", "runs", "title"),
    [
        (files_with("m,pass,7"), counts("666"), "Update 1 baseline value"),
        (files_with(PASSING), statuses("PFPFP"), "Update 1 flaky entry"),
        (files_with(PASSING), statuses("P-P-P"), "Update 1 flaky entry"),
        (files_with(PASSING, flaky="cuda: [m, other]"), CLEAN, "Update 2 flaky entries"),
        (
            files_with("m,pass,7 other,fail,1"),
            statuses("PFPFP"),
            "Update 2 baseline values and 1 flaky entry",
        ),
    ],
)
def test_title(files, runs, title):
    assert texts.title(sweep(files, runs)[1]) == title


def test_each_change_proves_itself():
    body = pull(files_with("m,pass,7"), counts("77666"))
    assert rows_of(body) == [
        ["🎉 IMPROVED", "m", "cuda · timm", "graph_breaks", "7", "6", f"{SHA[1]}...{SHA[2]}", "1 2 3"]
    ]
    assert re.findall('href="(.*?)"', html_of(body)) == [
        f"{REPO_URL}/compare/{run_at(1).sha}...{run_at(2).sha}",
        *(run_at(index).url for index in (2, 3, 4)),
    ]


def test_the_gain_of_a_flaking_cell_says_how_often_it_shows():
    (row,) = rows_of(pull(files_with("m,pass,7", flaky="cuda: [m]"), counts("87777" * 8 + "55556" * 4)))
    moved = f"probably {run_at(39).sha[:7]}...{run_at(40).sha[:7]}"
    assert row[4:] == ["7", "5", moved, "1 2 3 still flaky: in 16 of 20 runs since"]


def test_a_proposed_regression_is_labelled_and_leaves_the_issue():
    files, runs, config = files_with("m,pass,7"), counts("7888"), config_with("sweep: {regressions: propose}")
    assert rows_of(pull(files, runs, config=config))[0][0] == "❌ FAIL"
    assert issue(files, runs, config=config) == ""


def test_a_flaky_entry_comes_with_its_evidence():
    body = pull(files_with(PASSING), statuses("PFPPCPFP"))
    record = "🟩🟥🟩🟩🟥🟩🟥🟩 fail_accuracy, fail_to_run in 3 of 8 runs"
    assert rows_of(body) == [["m", "cuda · timm", "accuracy", record, "1 2 3"]]
    assert re.findall('href="(.*?)"', html_of(body)) == [run_at(index).url for index in (1, 4, 6)]


def test_a_removal_says_since_when():
    body = pull(files_with(PASSING, flaky="cuda: [m]"), statuses("F") + CLEAN)
    assert "after 59 clean runs" in body
    assert f"- `m` on `cuda` in `{FLAKY}`, clean since [{SHA[1]}]({run_at(1).url})" in body


@pytest.mark.parametrize("runs", [counts("777"), counts("666"), counts("778"), counts("78787")])
def test_there_is_no_issue_when_nothing_needs_a_person(runs):
    assert issue(files_with("m,pass,7"), runs) == ""


@pytest.mark.parametrize(
    ("runs", "commits"), [("77888", [SHA[1], SHA[2]]), ("888", ["unknown", f"{SHA[0]} or earlier"])]
)
def test_a_regression_has_its_last_good_and_first_bad_commit(runs, commits):
    body = issue(files_with("m,pass,7"), counts(runs))
    assert rows_of(body) == [["m", "cuda · timm", "graph_breaks", "7", "8", *commits]]
    assert all(
        f"`@bot {c}`" in body for c in ("update-expected MODEL", "update-expected --all", "flaky MODEL")
    )


TEN = " ".join(f"m{index},pass,7" for index in range(10))
SECTIONS = {
    "Rows that never report": (files_with(PASSING), statuses("---"), f"- `m` in `{CUDA}`"),
    "Baselines without a job": (files_with(PASSING, PASSING), [PASSING], f"- `{ROCM}`"),
    "Jobs without a baseline": (files_with(PASSING), [{CUDA_JOB: PASSING, ROCM_JOB: PASSING}], f"- `{ROCM}`"),
    "Baselines whose newest runs all lack results": (
        files_with(PASSING, PASSING),
        [{CUDA_JOB: PASSING, ROCM_JOB: None}] * 3,
        f"- `{ROCM}`",
    ),
    "Other lasting changes that are not proposed": (files_with("m,pass,7"), ["m,OOM,3"] * 3, "| 7 | **3** |"),
    "Flaky values that usually differ from their baseline": (
        files_with("m,pass,7"),
        counts("5565565"),
        "| 7 | **5** |",
    ),
    "Runs passed over, because many of their models crashed": (
        files_with(TEN),
        [TEN, TEN.replace("pass", "fail")],
        f"- [{SHA[1]}]({run_at(1).url})",
    ),
}


@pytest.mark.parametrize("heading", SECTIONS)
def test_loose_ends_are_listed_once(heading):
    files, runs, line = SECTIONS[heading]
    assert issue(files, runs).partition(f"**{heading}:**")[2].count(line) == 1


def test_a_clean_entry_in_a_python_list_is_left_to_a_person():
    config = config_with("flaky: {scripts: [{path: check.py, variable: flaky_models}]}")
    body = issue(files_with(PASSING) | {"check.py": b"flaky_models = {'m'}"}, CLEAN, config=config)
    assert "to remove by hand:**\n\n- `m` on `all` in `check.py`" in body


@pytest.mark.parametrize("runs", [[], [None] * 3])
def test_no_results_is_an_error_and_keeps_the_notes(runs):
    body = texts.issue_body(*sweep(files_with(PASSING), runs), REPO_URL, [texts.hands_off("sweep")])
    assert body.startswith(f"🚫 **{texts.NO_RESULTS}.**")
    assert "Someone has committed to `sweep`" in body


def test_an_unreadable_file_is_named_once():
    assert issue(files_with(PASSING, flaky="cuda: ["), statuses("PFPFP")).count(f"🚫 `{FLAKY}`") == 1


@pytest.mark.parametrize(
    ("baseline", "runs", "later"),
    [
        ("m,pass,7", counts("7888"), counts("88")),
        ("m,pass,7,1.00", speedups("1.00 0.80 0.81 0.79"), speedups("0.82 0.82")),
        ("m,pass,7,1.00", speedups("1.3 1 1.31 1.3 1 1.32"), speedups("1.33")),
    ],
)
def test_the_issue_does_not_change_with_more_of_the_same(baseline, runs, later):
    assert issue(files_with(baseline), runs) == issue(files_with(baseline), runs + later) != ""


@pytest.mark.parametrize("text", list(filter(is_formula, HOSTILE)))
def test_a_strangers_text_that_is_not_proposed_stays_text(text):
    name = quoted(text)
    files = files_with(f"{name},pass,7")
    runs = [f"{name},{status},7 {quoted(text + 'n')},{name},1" for status in ("pass", name)] * 3
    found, proposal = sweep(files, runs)
    body = texts.issue_body(found, proposal, REPO_URL)
    assert proposal.flakes and "a spreadsheet would run" in body
    assert_inert(texts.pull_body(proposal, REPO_URL))
    assert_inert(body)


# A cell or a line that starts with `@` is a formula, which would not be proposed.
@pytest.mark.parametrize("text", [text.replace("@", "cc @") for text in HOSTILE])
def test_a_strangers_text_stays_text(text):
    def rows(status):
        name = quoted(text)
        return f"{name},{status},7 {quoted('n' + text)},{name},1 {quoted('r' + text)},{name},1"

    files = files_with(f"{quoted(text)},pass,7 {quoted('r' + text)},pass,1 {quoted('g' + text)},pass,1")
    files[f"expected/cuda/{text.replace('/', '')}.csv"] = csv("m,pass,1").encode()
    found, proposal = sweep(files, [rows("pass"), rows(quoted(text))] * 3)
    assert proposal.changes and proposal.flakes
    notes = [texts.hands_off(text), texts.could_not_propose(text), texts.error_line(BadInput(text, text))]
    body = texts.issue_body(found, proposal, REPO_URL, notes)
    assert [len(row) for row in rows_of(texts.pull_body(proposal, REPO_URL))] == [8, 8, 5]
    assert [len(row) for row in rows_of(body)] == [7]
    assert_inert(texts.pull_body(proposal, REPO_URL))
    assert_inert(body)
    assert_inert(texts.asked_for(text, f"{REPO_URL}/issues/1", ""))


def test_long_texts_fit_and_count_what_they_leave_out():
    def rows(kind, cells, count=300):
        return " ".join(f"{kind}{index}{'é' * 150},{cells}" for index in range(count))

    files = files_with(" ".join(rows(kind, "pass,7") for kind in ("better", "worse", "gone", "machine")))
    files |= {f"expected/xpu/{index}{'é' * 100}.csv": b"" for index in range(100)}
    run = " ".join([rows("better", "pass,6"), rows("worse", "pass,8"), rows("machine", "OOM,6", 100)])
    found, proposal = sweep(files, [run] * 3)
    body = texts.pull_body(proposal, REPO_URL)
    left_out = int(re.search(r"(\d+) more rows left out", body)[1])
    assert len(rows_of(body)) + left_out == len(proposal.changes) == 300
    health = texts.issue_body(found, proposal, REPO_URL, ["🚫 " + "x" * 300] * 50)
    assert all(
        f"<summary>{part}" in health for part in ("Problems", "Regressions", "Other", "Rows", "Baselines")
    )
    assert len(health.partition("<details>")[0].strip().splitlines()) <= 40
    assert max(size(body), size(health)) <= MAX_BYTES


def test_many_changes_are_summed_up_with_statuses_first_and_listed_with_their_commits():
    def run(breaks, status="pass"):
        rows = " ".join(f"m{index},pass,{breaks}" for index in range(40))
        return dict.fromkeys([CUDA_JOB, ROCM_JOB], f"{rows} z,{status},0")

    files = files_with(run(7)[CUDA_JOB], run(7)[CUDA_JOB])
    health, _, folded = issue(files, [run(7), *[run(8, "fail_accuracy")] * 3]).partition("<details>")
    order = [
        SHA[1],
        "`fail_accuracy`: `z` in 2 files",
        "graph_breaks +1: 40 models in 2 files",
        "@bot update",
    ]
    assert sorted(order, key=health.index) == order
    assert [row[-1] for row in rows_of(folded)] == [SHA[1]] * 41
    proposal, _, folded = pull(files, [run(7), *[run(6)] * 3]).partition("<details>")
    assert "graph_breaks -1: 40 models in 2 files" in proposal
    assert [row[-1] for row in rows_of(folded)] == [f"{SHA[0]}...{SHA[1]}"] * 40
