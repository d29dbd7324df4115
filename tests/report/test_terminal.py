"""What `check` and `update` print."""

import json

import pytest

from bot.report.commands.explanation import explanation
from bot.report.pull.comment import render_files
from bot.report.terminal.terminal import annotations, as_json, check_lines, model_lines, update_lines
from tests.support.values import CUDA, FLAKY, HEADER, judged, planned, table
from tests.support.world import rows


@pytest.mark.parametrize(
    ("expected", "actual", "flaky", "words"),
    [
        ("pass,1", ["pass,1,1"], False, "PASS PASS"),
        ("fail_to_run,0", ["fail_to_run,0,0"], False, "XFAIL EAGER_FAILED"),
        ("pass,1", ["OOM,2,1"], False, "FAIL: FAIL:"),
        ("OOM,2", ["pass,1,1"], False, "IMPROVED: IMPROVED:"),
        (None, ["pass,1,1"], True, "MISSING: MISSING:"),
        ("pass,1", [",,1"], True, "NO_RESULT: NO_RESULT:"),
        ("pass,1", ["pass,1,1", "pass,2,1"], False, "PASS CONFLICT:"),
        ("pass,1", ["OOM,2,1"], True, "FAIL_BUT_FLAKY: FAIL_BUT_FLAKY:"),
        ("OOM,2", ["pass,1,1"], True, "PASS_BUT_FLAKY IMPROVED_BUT_FLAKY:"),
        ("pass,1", ["pass,1,1"], True, "PASS PASS_BUT_FLAKY"),
    ],
)
def test_the_words_are_those_of_pytorchs_checkers(expected, actual, flaky, words):
    files = {CUDA: table(*[f"m,{expected}"] * bool(expected)), FLAKY: "all: [m]" * flaky}
    judgement = judged(files, table(*(f"m,{row}" for row in actual), header=f"{HEADER},unique_graphs"))
    assert [line.split()[1] for line in model_lines(judgement.findings)] == words.split()


def changed():
    return judged(table("", "vision_maskrcnn,pass,30"), table("vision_maskrcnn,fail_accuracy,29"))


def test_the_lines_are_laid_out_as_theirs_and_end_with_what_to_do():
    assert list(check_lines(changed(), "baseline-bot update")) == [
        "vision_maskrcnn                     FAIL:     accuracy=fail_accuracy, expected=pass",
        "vision_maskrcnn                     IMPROVED:           graph_breaks=29, expected=30",
        "",
        "1 model failed: vision_maskrcnn",
        "If these changes are intended, run: baseline-bot update",
    ]


def test_an_actual_without_rows_never_reads_as_a_pass():
    assert list(check_lines(judged(table("a,pass,1"), table()), "")) == [
        "NO_RESULT: bench (cuda, timm, 1): empty (timm.csv)"
    ]


def test_json_holds_cells_as_text_or_null():
    document = json.loads(as_json(judged(table("007,pass,1"), table("007,pass,"))))
    wanted = {"model": "007", "metric": "graph_breaks", "verdict": "NO_RESULT", "flaky": False}
    assert document["findings"][1].items() >= (wanted | {"expected": "1", "actual": None}).items()
    assert document["blocks"] is True


def test_an_annotation_points_at_the_baselines_line():
    assert next(annotations(changed())).startswith(f"::error file={CUDA},line=3,title=FAIL::vision_maskrcnn")


def test_a_cell_cannot_start_a_line_or_move_the_cursor():
    judgement = judged(table("a,pass,1"), table('a,"x\n::stop-commands::y\x1b[2J",1'))
    lines = [*check_lines(judgement, ""), *update_lines(planned(judgement), [], dry_run=True)]
    assert all(line.isprintable() for line in lines)
    assert "\n" not in "".join(annotations(judgement))
    assert lines[-1] == "Would update 1 baseline (1 regression)."


def test_every_output_calls_a_better_count_of_a_failing_model_a_failure():
    judgement = judged(table("m,pass,7"), table("m,fail_accuracy,3"))
    findings = json.loads(as_json(judgement))["findings"]
    assert [(f["verdict"], f["label"]) for f in findings] == [("FAIL", "FAIL"), ("IMPROVED", "FAIL")]
    assert [row[0] for row in rows(render_files(judgement))] == ["FAIL", "FAIL"]
    assert "improved" not in "\n".join(check_lines(judgement, "baseline-bot update"))
    assert "IMPROVED" not in "\n".join(annotations(judgement)) + explanation("m", judgement.findings, [], "")
