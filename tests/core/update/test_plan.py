"""What an update writes, what it leaves out, and how the files look afterwards."""

import pytest

from bot.core.ci.results import Cause, Why
from bot.core.review.on_trunk import blame
from bot.core.update.plan import UnknownName
from bot.core.verdicts.judge_commit import judge_all
from tests.support.evidence import trunk_with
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
    minute,
    planned,
    reasons,
    result,
    table,
    texts,
)

COUNTED = f"{HEADER},unique_graphs"
NAMED = config({"update": {"regressions": "named"}})


def test_failures_improvements_and_new_models_are_written_with_regressions_first():
    update = planned(judged(table("a,pass,7", "c,pass,7"), table("a,pass,6.0", "b,pass,0", "c,pass,8")))
    assert texts(update) == {CUDA: table("a,pass,6", "b,pass,0", "c,pass,8")}
    assert [change.finding.model for change in update.changes] == ["c", "b", "b", "a"]


@pytest.mark.parametrize(
    ("rows", "flaky", "unnamed", "reason", "named"),
    [
        (["m,pass,8,1", "m,pass,9,1"], "", None, "CONFLICT", None),
        ([], "", None, "NO_RESULT", None),
        (["m,pass,0,0"], "", None, "NO_RESULT", None),
        (["m,fail_to_run,0,0"], "", "m,fail_to_run,7", "SKIPPED", "m,fail_to_run,7"),
        (["m,pass,8,1"], "m", None, "FLAKY", "m,pass,8"),
        (["m,eager_1st_run_OOM,3,1"], "", None, "MACHINE", "m,eager_1st_run_OOM,3"),
        (["m,timeout,3,1"], "", None, "MACHINE", "m,timeout,3"),
        (["m,infra_error,7,1"], "", None, "MACHINE", "m,infra_error,7"),
    ],
)
def test_what_is_left_out_and_whether_naming_the_model_writes_it(rows, flaky, unnamed, reason, named):
    files = {CUDA: table("a,pass,1", "m,pass,7"), FLAKY: f"all: [{flaky}]"}
    judgement = judged(files, table("a,pass,1,1", *rows, header=COUNTED))
    assert reasons(planned(judgement)) == [("m", reason)]
    for models, row in (((), unnamed), (("m",), named)):
        assert texts(planned(judgement, *models)) == ({CUDA: table("a,pass,1", row)} if row else {})


def test_a_change_that_trunk_shares_needs_all_or_a_name():
    files, found = as_bytes({CUDA: table("m,pass,6")}), result(table("m,pass,7"))
    judgement = blame(judged(files, found), trunk_with(files, [found]), files, files)
    assert (texts(planned(judgement)), reasons(planned(judgement))) == ({}, [("m", "ON_TRUNK")])
    assert (
        texts(planned(judgement, with_trunk=True))
        == texts(planned(judgement, "m"))
        == {CUDA: table("m,pass,7")}
    )


def test_a_regression_may_need_its_name_and_the_failed_models_counts_wait_with_it():
    judgement = judged(table("a,pass,7", "m,pass,7"), table("a,pass,6", "m,fail_accuracy,3"))
    update = planned(judgement, settings=NAMED)
    assert (texts(update), reasons(update)) == (
        {CUDA: table("a,pass,6", "m,pass,7")},
        [("m", "UNNAMED_REGRESSION")],
    )
    assert texts(planned(judgement, "m", settings=NAMED)) == {CUDA: table("a,pass,7", "m,fail_accuracy,3")}


def test_a_regression_that_turned_up_after_the_command_needs_a_new_one():
    late = result(table("a,pass,6", "m,fail_accuracy,3", "n,fail_accuracy,1"), job(finished_at=minute(9)))
    judgement = judged(table("a,pass,7", "m,pass,7"), late)
    update = planned(judgement, asked_at=minute(8))
    assert texts(update) == {CUDA: table("a,pass,6", "m,pass,7")}
    assert reasons(update) == [("m", "UNSEEN_REGRESSION"), ("n", "UNSEEN_REGRESSION")]
    assert planned(judgement, asked_at=minute(9)).left_out == []


def test_an_unstable_job_writes_only_named_models_and_never_against_a_stable_one():
    unstable = result(table("m,pass,8"), job(prefix="unstable / "))
    alone, beside = (
        judged(table("m,pass,7"), unstable),
        judged(table("m,pass,7"), table("m,pass,7"), unstable),
    )
    assert reasons(planned(alone)) == reasons(planned(beside, "m")) == [("m", "UNSTABLE")]
    assert texts(planned(alone, "m")) == {CUDA: table("m,pass,8")}


def test_a_floor_is_never_written():
    settings = config(metrics={"graph_breaks": {"better": "higher", "floor": 5}})
    update = planned(judged(table("m,pass,7"), table("m,pass,4"), settings=settings), "m")
    assert (update.files, reasons(update)) == ({}, [("m", "FLOOR")])


def test_half_a_new_row_is_not_written():
    update = planned(judged(table(), table("m,pass,1", "m,pass,2")))
    assert (update.files, reasons(update)) == ({}, [("m", "CONFLICT")])


def test_the_rows_of_a_missing_shard_stay():
    gap = result(Cause(Why.NO_ARTIFACT), job(shard=2))
    update = planned(judged(table("a,pass,1", "b,pass,2"), table("a,pass,0"), gap))
    assert texts(update) == {CUDA: table("a,pass,0", "b,pass,2")}


def on_two_platforms():
    before, after = table("hf_T5,pass,1", "hf_T5_base,pass,1"), table("hf_T5,pass,2", "hf_T5_base,pass,2")
    return judged({CUDA: before, ROCM: before}, after, result(after, job("rocm")))


def test_models_and_a_platform_narrow_the_update():
    update = planned(on_two_platforms(), "hf_T5", platform="rocm")
    assert texts(update) == {ROCM: table("hf_T5,pass,2", "hf_T5_base,pass,1")}


@pytest.mark.parametrize(
    ("models", "platform", "wanted"),
    [
        (["hf_T5", "hf_t5"], None, ("model", "hf_T5")),
        (["hf_*"], None, ("model", "hf_T5")),
        ([], "rcom", ("platform", "rocm")),
    ],
)
def test_a_mistyped_name_gets_a_suggestion_and_no_update(models, platform, wanted):
    with pytest.raises(UnknownName) as caught:
        planned(on_two_platforms(), *models, platform=platform)
    assert (caught.value.kind, caught.value.suggestion) == wanted


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (result(table("a,pass,1", "b,pass,2"), job(prefix="second / ")), "STILL_REPORTS"),
        (result(Cause(Why.CANCELLED), job(prefix="second / ")), "INCOMPLETE"),
        (result(table("a,pass,1"), job(prefix="second / "), ended=False), "INCOMPLETE"),
    ],
)
def test_a_row_is_removed_only_if_every_set_ended_whole_and_lacks_it(other, reason):
    update = planned(judged(table("a,pass,1", "b,pass,2"), table("a,pass,1"), other), "b", remove=True)
    assert (update.files, reasons(update)) == ({}, [("b", reason)])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("H\n\n\n\nx,pass,1\n\n\n\na,pass,1\n", "H\n\n\n\na,pass,1\n"),
        ("H\n\n\n\na,pass,1\n\n\n\nx,pass,1\n", "H\n\n\n\na,pass,1\n"),
        ("H\r\na,pass,1\r\nx,pass,1", "H\r\na,pass,1"),
        ("H\n# why\nx,pass,1\na,pass,1\n", "H\n# why\na,pass,1\n"),
    ],
)
def test_removal_takes_the_row_with_its_spacing_and_writes_nothing_else(before, after):
    update = planned(judged(before.replace("H", HEADER), table("a,pass,2")), "x", remove=True)
    assert texts(update) == {CUDA: after.replace("H", HEADER)}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("H\na,pass,1\nz,pass,1\n", "H\na,pass,1\nm,pass,2\nz,pass,1\n"),
        ("H\nz,pass,1\na,pass,1\n", "H\nz,pass,1\na,pass,1\nm,pass,2\n"),
        ("H\nZ,pass,1\na,pass,1\nz,pass,1\n", "H\nZ,pass,1\na,pass,1\nm,pass,2\nz,pass,1\n"),
        ("H\na,pass,1\nZ,pass,1\n", "H\na,pass,1\nm,pass,2\nZ,pass,1\n"),
        ("H\n\n\n\nz,pass,1\n", "H\n\n\n\nm,pass,2\n\n\n\nz,pass,1\n"),
        ("H\na,pass,1\n# about z\nz,pass,1\n", "H\na,pass,1\nm,pass,2\n# about z\nz,pass,1\n"),
        ("H\r\na,pass,1", "H\r\na,pass,1\r\nm,pass,2"),
        ("H", "H\nm,pass,2"),
        ("H\na, pass, 1.0\n", "H\na, pass, 1.0\nm, pass, 2.0\n"),
        ('H\n"a","pass",1\n', 'H\n"a","pass",1\n"m","pass",2\n'),
        ("H,note\na,pass,1,x\n", "H,note\na,pass,1,x\nm,pass,2,\n"),
    ],
)
def test_a_new_row_goes_where_it_sorts_in_the_files_style(before, after):
    update = planned(judged(before.replace("H", HEADER), table("m,pass,2")))
    assert texts(update) == {CUDA: after.replace("H", HEADER)}


def test_a_name_that_looks_like_a_number_gets_no_decimal_comma():
    update = planned(judged("name;speedup\n0.1;1,50\n", "name,speedup\n0.1,1.5\n0.2,2.25\n"))
    assert texts(update) == {CUDA: "name;speedup\n0.1;1,50\n0.2;2,25\n"}


@pytest.mark.parametrize(
    ("neighbours", "wanted"),
    [
        ({}, table("a,pass,1", "b,pass,2")),
        (
            {ROCM: table("x,pass,1"), "expected/cuda/hf.csv": "Name;Accuracy\r\n\r\nx;pass\r\n"},
            "Name;Accuracy;graph_breaks\r\n\r\na;pass;1\r\n\r\nb;pass;2\r\n",
        ),
    ],
)
def test_a_new_file_takes_the_style_of_its_neighbours(neighbours, wanted):
    (edit,) = planned(judged(neighbours, table("b,pass,2", "a,pass,1"))).files.values()
    assert (edit.old, edit.new) == (None, wanted)


def test_a_new_file_without_a_header_takes_its_neighbours_delimiter():
    settings = config(columns=["name", "speedup"])
    judgement = judged({ROCM: "x;1,50\n"}, "name,speedup\nm,2.25\n", settings=settings)
    assert texts(planned(judgement)) == {CUDA: "m;2,25\n"}


@pytest.mark.parametrize(
    ("metric", "expected", "actual", "written"),
    [
        ({"tolerance": "5%"}, "1.20", "1.512345", "1.51"),
        ({"tolerance": "5%"}, "1.2000", "2", "2.0000"),
        ({"tolerance": "1%"}, "1", "1.512345", "1.5"),
        ({"tolerance": "5%"}, "1.0", "0.001234", "0.0012"),
        ({"tolerance": "5%"}, "1.20e+03", "2345.6", "2.35e+03"),
        ({"tolerance": "10%", "digits": 4}, "5468000000", "4919471398", "4919000000"),
        ({"digits": 2}, "100", "1234", "1234"),
        ({}, "7", "1e1", "10"),
    ],
)
def test_a_number_is_written_in_its_cells_style_as_far_as_it_still_passes(metric, expected, actual, written):
    settings = config(metrics={"x": {"better": "lower", **metric}})
    update = planned(judged(f"name,x\nm,{expected}\n", f"name,x\nm,{actual}\n", settings=settings))
    assert texts(update) == {CUDA: f"name,x\nm,{written}\n"}


@pytest.mark.parametrize(
    ("branch", "base", "actual"),
    [
        ({CUDA: table("m,pass,1")}, table("m,pass,2"), table("m,pass,1")),
        ({CUDA: table()}, table("m,pass,2"), table("m,pass,3")),
        ({CUDA: table("m,pass,1")}, table(), table("m,pass,1")),
        ({}, table("a,pass,1"), table("a,pass,1", "m,pass,1")),
    ],
)
def test_a_row_that_only_the_base_can_change_asks_for_a_merge(branch, base, actual):
    checkout = merge_checkout(as_bytes(branch), as_bytes(branch), {1: as_bytes({CUDA: base})})
    update = planned(judge_all(config(), checkout, [result(actual)]))
    assert (update.files, reasons(update)) == ({}, [("m", "BEHIND_BASE")])


@pytest.mark.parametrize(
    ("cuda", "rocm", "platform", "wanted"),
    [
        (7, 8, None, {ROCM: 8}),
        (8, 8, None, {CUDA: 8}),
        (8, 9, None, {CUDA: 8, ROCM: 9}),
        (8, 7, None, {CUDA: 8, ROCM: 7}),
        (8, 8, "rocm", {ROCM: 8}),
        (8, 8, "cuda", {CUDA: 8}),
    ],
)
def test_a_platform_gets_its_own_file_only_when_it_differs_from_the_common_one(cuda, rocm, platform, wanted):
    settings, files = config(fallback="expected/cuda/{suite}.csv"), {CUDA: table("m,pass,7")}
    found = [result(table(f"m,pass,{n}"), job(p), settings) for p, n in (("cuda", cuda), ("rocm", rocm))]
    written = texts(planned(judged(files, *found, settings=settings), platform=platform))
    assert written == {path: table(f"m,pass,{count}") for path, count in wanted.items()}
    assert platform or changes(judged(files | written, *found, settings=settings)) == []


def test_a_failing_new_model_needs_its_name_where_regressions_do():
    judgement = judged(table("a,pass,7"), table("a,pass,7", "b,fail_accuracy,2"))
    assert texts(planned(judgement, settings=NAMED)) == {}
    assert texts(planned(judgement, "b", settings=NAMED)) == {CUDA: table("a,pass,7", "b,fail_accuracy,2")}


@pytest.mark.parametrize(
    ("before", "new", "is_written"),
    [("a,pass,7", "b,pass,", False), ("a,pass,", "b,pass,", True), ("a,pass,7", "b,fail_to_run,", True)],
)
def test_a_new_row_has_a_blank_cell_only_where_that_is_usual(before, new, is_written):
    update = planned(judged(table(before), table(before, new)))
    assert texts(update) == ({CUDA: table(before, new)} if is_written else {})
    assert reasons(update) == ([] if is_written else [("b", "HALF_A_ROW")])


def test_a_comment_at_the_end_of_a_row_is_refused_and_a_status_like_it_is_quoted():
    commented, plain = table("a,failed # see 12", header="name,accuracy"), "name,accuracy\na,pass\n"
    (error,) = judged(commented, plain).errors
    assert (error.line, "may be a comment" in error.cause) == (2, True)

    written = texts(planned(judged(plain, commented)))[CUDA]
    assert (written, changes(judged(written, commented))) == ('name,accuracy\na,"failed # see 12"\n', [])
