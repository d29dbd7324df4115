"""Every verdict, and the rules for shards, job sets, flaky lists and gaps."""

import pytest

from bot.core.ci.results import Cause, Why
from bot.core.verdicts.judge_commit import judge_all
from bot.core.verdicts.rules import Verdict
from tests.support.values import (
    CUDA,
    FLAKY,
    HEADER,
    ROCM,
    as_bytes,
    changes,
    config,
    job,
    judged,
    merge_checkout,
    result,
    table,
)

COUNTED = f"{HEADER},unique_graphs"
SPEED = "name,speedup"


def verdicts(judgement):
    return [finding.verdict.value for finding in judgement.findings]


@pytest.mark.parametrize(
    ("expected", "actual", "wanted", "blocks"),
    [
        ("pass,7", "pass,7,1", "PASS PASS", False),
        ("pass,7", "pass,7.0,1", "PASS PASS", False),
        ("fail_accuracy,7", "fail_accuracy,7,1", "XFAIL PASS", False),
        ("pass_due_to_skip,0", "pass_due_to_skip,0,0", "XFAIL SKIPPED", False),
        ("pass,7", "fail_accuracy,7,1", "FAIL PASS", True),
        ("pass,7", "PASS,7,1", "PASS PASS", False),
        ("fail_accuracy,7", "fail_to_run,7,1", "FAIL PASS", True),
        ("fail_accuracy,7", "pass_due_to_skip,7,1", "FAIL PASS", True),
        ("fail_accuracy,7", "pass,7,1", "IMPROVED PASS", True),
        ("pass,30", "pass,29,1", "PASS IMPROVED", True),
        ("pass,9", "pass,10,1", "PASS FAIL", True),
        ("fail_accuracy,22", "fail_accuracy,24,1", "XFAIL FAIL", True),
        ("pass,7", "fail_to_run,0,0", "FAIL SKIPPED", True),
        ("fail_to_run,7", "fail_to_run,0,0", "XFAIL SKIPPED", False),
        ("pass,0", "pass,0,0", "PASS SKIPPED", False),
        ("pass,7", "pass,0,0", "PASS NO_RESULT", True),
        ("pass,7", "pass,0,", "PASS IMPROVED", True),
        ("pass,7", ",7,1", "NO_RESULT PASS", True),
        ("pass,7", "pass,,1", "PASS NO_RESULT", True),
        ("pass,7", "pass", "PASS NO_RESULT", True),
        *(("pass,7", f"pass,{cell},1", "PASS NO_RESULT", True) for cell in ("nan", "inf", "x", "1e999", "٧")),
        ("pass,", "pass,9,1", "PASS", False),
        (",7", "fail_accuracy,7,1", "PASS", False),
    ],
)
def test_a_status_and_a_count(expected, actual, wanted, blocks):
    judgement = judged(table(f"m,{expected}"), table(f"m,{actual}", header=COUNTED))
    assert (verdicts(judgement), judgement.blocks) == (wanted.split(), blocks)


@pytest.mark.parametrize(
    ("metric", "expected", "actual", "wanted"),
    [
        ({"better": "higher", "tolerance": "5%"}, "1.1", "1.045", "PASS"),
        ({"better": "higher", "tolerance": "5%"}, "1.1", "1.155", "PASS"),
        ({"better": "higher", "tolerance": "5%"}, "1.1", "1.044999", "FAIL"),
        ({"better": "higher", "tolerance": "5%"}, "1.1", "1.155001", "IMPROVED"),
        ({"better": "higher", "tolerance": "5%"}, "-2", "-2.1", "PASS"),
        ({"better": "higher", "tolerance": "5%"}, "0", "0.001", "IMPROVED"),
        ({"better": "lower", "tolerance": 0.2}, "10", "10.2", "PASS"),
        ({"better": "lower", "tolerance": 0.2}, "10", "10.21", "FAIL"),
        ({"better": "lower", "tolerance": "10%"}, "5468000000", "4919471398", "IMPROVED"),
        ({"better": "lower"}, "9007199254740992", "9007199254740993", "FAIL"),
        ({"better": "higher", "tolerance": "5%", "ratchet": False}, "100", "900", "PASS"),
        ({"better": "higher", "tolerance": "5%", "ratchet": False}, "100", "94", "FAIL"),
        ({"better": "higher", "floor": 4.9}, "9", "4.9", "PASS"),
        ({"better": "higher", "floor": 4.9}, "1", "4.8", "FAIL"),
    ],
)
def test_a_measurement(metric, expected, actual, wanted):
    files = (table(f"m,{cell}", header=SPEED) for cell in (expected, actual))
    assert verdicts(judged(*files, settings=config(metrics={"speedup": metric}))) == [wanted]


def test_a_metric_is_new_if_the_baseline_lacks_it_and_lost_if_the_result_does():
    assert verdicts(judged(table("m,pass", header="name,accuracy"), table("m,pass,9"))) == ["PASS", "NEW"]
    assert verdicts(judged(table("m,pass,9"), table("m,pass", header="name,accuracy"))) == [
        "PASS",
        "NO_RESULT",
    ]


@pytest.mark.parametrize("files", [{CUDA: table()}, {}], ids=["no row", "no file"])
def test_a_new_model_blocks_even_if_it_is_listed_as_flaky(files):
    judgement = judged(files | {FLAKY: "all: [m]"}, table("m,pass,1"))
    assert (verdicts(judgement), judgement.blocks) == (["NEW", "NEW"], True)


def test_ignoring_new_models_does_not_excuse_a_missing_baseline():
    settings = config(new_models="ignore")
    assert verdicts(judged(table(), table("m,pass,1"), settings=settings)) == []
    assert verdicts(judged({}, table("m,pass,1"), settings=settings)) == ["NEW", "NEW"]


def test_names_are_exact_text():
    names = [
        "convnextv2_nano.fcmae_ft_in22k_in1k",
        "Qwen/Qwen3-0.6B",
        "hf_T5",
        "hf_T5_base",
        "NA",
        "007",
        "7",
    ]
    files = {CUDA: table(*(f"{name},pass,1" for name in names)), FLAKY: "all: [hf_T5, 007, NA, 'Qwen/*']"}
    judgement = judged(files, table(*(f"{name},pass,2" for name in names)))
    assert {f.model: f.flaky for f in judgement.findings if f.changed} == {
        name: name in ("hf_T5", "007", "NA") for name in names
    }


TWO = table("a,pass,1", "b,pass,2")
LOST_B = [("b", "accuracy", "NO_RESULT"), ("b", "graph_breaks", "NO_RESULT")]


def test_shards_cover_a_baseline_between_them():
    assert changes(judged(TWO, table("a,pass,1"), result(table("b,pass,2"), job(shard=2)))) == []


def test_a_row_is_lost_only_once_its_set_has_ended():
    assert changes(judged(TWO, table("a,pass,1"))) == LOST_B
    assert changes(judged(TWO, result(table("a,pass,1"), ended=False))) == []
    assert changes(judged(TWO, table("a,pass,1"), settings=config(partial=True))) == []


def test_a_second_job_set_hides_neither_a_lost_row_nor_a_change():
    second = job(prefix="cu13 / ")
    assert changes(judged(TWO, table("a,pass,1"), result(TWO, second))) == LOST_B
    moved = result(table("a,pass,1", "b,pass,3"), second)
    assert changes(judged(TWO, table("a,pass,1"), moved)) == sorted([*LOST_B, ("b", "graph_breaks", "FAIL")])


@pytest.mark.parametrize(
    ("actual", "why"),
    [
        (table(), Why.EMPTY),
        ("", Why.EMPTY),
        ("\n\n", Why.EMPTY),
        ("model,accuracy\na,pass\n", Why.UNREADABLE),
        (b"\x89PNG\xff", Why.UNREADABLE),
        (Cause(Why.CANCELLED), Why.CANCELLED),
        (Cause(Why.EXPIRED), Why.EXPIRED),
    ],
)
def test_a_shard_without_results_is_one_gap_and_not_a_finding_for_each_model(actual, why):
    judgement = judged({CUDA: TWO, FLAKY: "all: [b]"}, table("a,pass,1"), result(actual, job(shard=2)))
    assert [(gap.cause.why, gap.models) for gap in judgement.gaps] == [(why, {("b",)})]
    assert (changes(judgement), judgement.blocks) == ([], True)


def test_a_red_job_is_judged_on_its_rows():
    judgement = judged(TWO, result(TWO, job(conclusion="failure")))
    assert (verdicts(judgement), judgement.blocks) == (["PASS"] * 4, False)


@pytest.mark.parametrize(
    ("one", "other", "wanted"),
    [
        ("pass,7", "pass,7", "PASS PASS"),
        ("pass,8", "pass,8.0", "PASS FAIL"),
        ("pass,7", "pass,8", "PASS CONFLICT"),
        ("pass,8", "pass,9", "PASS CONFLICT"),
        ("pass,7", "fail_accuracy,7", "CONFLICT PASS"),
        ("OOM,7", "fail_accuracy,7", "CONFLICT PASS"),
    ],
)
def test_repeated_rows_and_job_sets_must_agree(one, other, wanted):
    baseline, second = table("m,pass,7"), result(table(f"m,{other}"), job(prefix="cu13 / "))
    assert verdicts(judged(baseline, table(f"m,{one}", f"m,{other}"))) == wanted.split()
    assert verdicts(judged(baseline, table(f"m,{one}"), second)) == wanted.split()


@pytest.mark.parametrize(
    ("sets", "wanted"),
    [
        ([["0.6", "1.01", "9"]], (Verdict.PASS, "1.01")),
        ([["0.5", "1.01", "9"]], (Verdict.CONFLICT, None)),
        ([["1.2", "1.4"]], (Verdict.IMPROVED, "1.3")),
        ([["0.95"], ["1.05"]], (Verdict.PASS, "1.00")),
        ([["1.20"], ["1.22"]], (Verdict.IMPROVED, "1.21")),
        ([["1.2"], ["1.5"]], (Verdict.CONFLICT, None)),
        ([["1.05"], ["1.06"]], (Verdict.CONFLICT, None)),
    ],
)
def test_measurements_take_the_median_within_a_set_and_agree_between_sets(sets, wanted):
    results = [
        result(table(*(f"m,{value}" for value in values), header=SPEED), job(prefix=f"{index} / "))
        for index, values in enumerate(sets)
    ]
    (finding,) = judged(table("m,1", header=SPEED), *results).findings
    assert (finding.verdict, finding.actual) == wanted


@pytest.mark.parametrize(
    ("flaky", "rows", "blocks"),
    [
        ("all: [m]", ["m,fail_accuracy,8"], False),
        ("all: [m]", ["m,pass,6"], False),
        ("all: [m]", ["m,pass,7", "m,OOM,7"], False),
        ("cuda: [m]", ["m,pass,8"], False),
        ("rocm: [m]", ["m,pass,8"], True),
        ("all: [M]", ["m,pass,8"], True),
        ("all: [{model: m, metrics: [accuracy]}]", ["m,fail_accuracy,7"], False),
        ("all: [{model: m, metrics: [accuracy]}]", ["m,fail_accuracy,8"], True),
        ("all: [{model: m, baselines: ['cuda/t*']}]", ["m,pass,8"], False),
        ("all: [{model: m, baselines: [timm]}]", ["m,pass,8"], False),
        ("all: [{model: m, baselines: ['dynamic_*']}]", ["m,pass,8"], True),
        ("all: [m]", [], True),
        ("all: [m]", ["m,pass,"], True),
        ("all: [{model: m, may_be_absent: true}]", [], False),
        ("all: [{model: m, may_be_absent: true, metrics: [accuracy]}]", [], False),
    ],
)
def test_what_a_flaky_entry_excuses(flaky, rows, blocks):
    judgement = judged({CUDA: table("a,pass,1", "m,pass,7"), FLAKY: flaky}, table("a,pass,1", *rows))
    assert changes(judgement)
    assert (judgement.errors, judgement.blocks) == ([], blocks)


@pytest.mark.parametrize(("strays", "blocks"), [("rocm", False), ("cuda", True)])
def test_a_platforms_list_does_not_reach_another_that_shares_its_baseline(strays, blocks):
    settings = config(baseline="expected/{suite}.csv")
    results = [result(table(f"m,pass,{7 + (p == strays)}"), job(p), settings) for p in ("cuda", "rocm")]
    files = {"expected/timm.csv": table("m,pass,7"), FLAKY: "rocm: [m]"}
    assert judged(files, *results, settings=settings).blocks is blocks


@pytest.mark.parametrize("actual", [table("a,OOM,1", "b,pass,2"), table("a,pass,1"), Cause(Why.CANCELLED)])
def test_an_unstable_job_is_reported_and_does_not_block(actual):
    unstable = result(actual, job(prefix="unstable / "))
    judgement = judged(TWO, TWO, unstable)
    assert changes(judgement) or judgement.gaps
    assert not judgement.blocks
    assert judged(TWO, table("a,pass,1", "b,pass,3"), unstable).blocks


def test_a_broken_file_blocks_and_the_others_are_still_judged():
    files = {CUDA: table("a,pass,1", "<<<<<<< HEAD", "b,pass,2"), ROCM: table("a,pass,2"), FLAKY: "all: ["}
    judgement = judged(files, TWO, result(table("a,pass,1"), job("rocm")))
    assert [error.file for error in judgement.errors] == [FLAKY, CUDA]
    assert judgement.errors[1].line == 3
    assert changes(judgement) == [("a", "graph_breaks", "IMPROVED")]


@pytest.mark.parametrize("suite", ["../../.github/workflows/x", "a/b", ".hidden", "a\\b", "a\nb"])
def test_a_jobs_name_cannot_steer_the_path(suite):
    judgement = judged({}, result(TWO, job(suite=suite)))
    assert [gap.cause.why for gap in judgement.gaps] == [Why.MISDIRECTED]
    assert (judgement.findings, judgement.blocks) == ([], True)


def test_nor_can_it_through_the_platforms_template():
    settings = config(platform="{suite}", baseline="{platform}/results.csv")
    assert result(TWO, job(suite=".github"), settings).feed.misdirected


@pytest.mark.parametrize(
    ("head", "base", "actual", "wanted"),
    [
        (["a,pass,1"], ["a,pass,2"], ["a,pass,2"], []),
        (["a,pass,1"], ["a,pass,1", "b,pass,1"], ["a,pass,1", "b,pass,1"], []),
        (["a,pass,1", "b,pass,1"], [], ["b,pass,1"], []),
        (["a,OOM,1"], ["a,pass,2"], ["a,OOM,2"], []),
        (["a,pass,3"], ["a,pass,2"], ["a,pass,2"], [("a", "graph_breaks", "IMPROVED")]),
        (["a,pass,1"], ["a,pass,2"], ["a,pass,1"], [("a", "graph_breaks", "IMPROVED")]),
    ],
)
def test_a_merge_checkout_expects_the_base_where_the_branch_made_no_edit(head, base, actual, wanted):
    head, fork, base = (as_bytes({CUDA: table(*rows)}) for rows in (head, ["a,pass,1"], base))
    assert (
        changes(judge_all(config(), merge_checkout(head, fork, {1: base}), [result(table(*actual))]))
        == wanted
    )


@pytest.mark.parametrize(
    ("head", "fork", "base", "blocks"),
    [("", "", "m", False), ("m", "", "", False), ("m", "m", "", True), ("", "m", "m", True)],
)
def test_a_merge_checkout_merges_the_flaky_lists_too(head, fork, base, blocks):
    head, fork, base = (as_bytes({CUDA: table("m,pass,1"), FLAKY: f"all: [{x}]"}) for x in (head, fork, base))
    assert (
        judge_all(config(), merge_checkout(head, fork, {1: base}), [result(table("m,pass,2"))]).blocks
        is blocks
    )
