"""The text that an update writes: new files, the cells beside a value, and copies of a common file."""

import pytest

from bot.core.ci.results import Cause, Why
from bot.core.update.rewrite import CellUpdate, FileUpdate, SideCell, rewrite
from bot.core.verdicts.judge_commit import judge_all
from tests.support.values import (
    CUDA,
    HEADER,
    ROCM,
    as_bytes,
    config,
    job,
    judged,
    merge_checkout,
    planned,
    result,
    results_of,
    table,
    texts,
    two_entries,
)

MS = {"better": "lower", "tolerance": "5%"}
AUTO = MS | {"tolerance": "auto"}
COMMON = config(fallback="expected/cuda/{suite}.csv")


def written(files, actual, metric=MS, **entry):
    settings = config(metrics={"MS": metric}, **entry)
    return texts(planned(judged(files, actual, settings=settings), "m"))[CUDA]


def test_an_update_keeps_the_old_text_and_the_value_as_written():
    judgement = judged("name,speedup\nm,1.00\n", "name,speedup\nm,2.345678\n")
    assert rewrite(judgement, judgement.findings, []) == (
        {CUDA: FileUpdate("name,speedup\nm,1.00\n", "name,speedup\nm,2.35\n")},
        [CellUpdate(judgement.findings[0], "2.35")],
    )


def test_a_file_that_would_stay_the_same_is_not_written():
    judgement = judged(table("m,pass,1"), table("m,pass,1"))
    assert rewrite(judgement, judgement.findings, [])[0] == {}


@pytest.mark.parametrize(
    ("metric", "entry", "wanted"),
    [
        (MS, {}, "name,MS,unit\nm,2.50,us\n"),
        (MS, {"hardware": "GPU"}, "name,MS,unit,gpu\nm,2.50,us,H100\n"),
        (MS, {"hardware": "GPU", "key": ["name", "GPU"]}, "name,GPU,MS,unit\nm,H100,2.50,us\n"),
        (MS, {"columns": ["name", "ms"]}, "m,2.50\n"),
        (MS | {"tolerance_column": "t"}, {}, "name,MS,unit\nm,2.50,us\n"),
        (AUTO, {}, "name,MS,MS_tolerance,unit\nm,2.5,,us\n"),
    ],
)
def test_a_first_file_has_the_columns_that_its_values_need(metric, entry, wanted):
    assert written({}, "name,gpu,unit,ms,notes\nm,H100,us,2.50,x\n", metric, **entry) == wanted


@pytest.mark.parametrize(
    ("metric", "cells", "wanted"),
    [
        (MS, ["9%", "7%", "7%", "", "", ""], "7%"),
        (MS, [""], ""),
        (AUTO, ["7%"], ""),
    ],
)
def test_a_new_row_gets_the_usual_tolerance_unless_its_own_is_to_be_learnt(metric, cells, wanted):
    before = table(*(f"a{number},1,{cell}" for number, cell in enumerate(cells)), header="name,ms,t")
    assert written(before, "name,ms\nm,2\n", metric | {"tolerance_column": "t"}) == f"{before}m,2,{wanted}\n"


def test_a_changed_row_keeps_its_own_tolerance_and_unit():
    before = "name,ms,unit,t\na,1,us,7%\nb,1,us,7%\nm,1,us,9%\n"
    after = written(before, "name,ms,unit\nm,2,ms\n", MS | {"tolerance_column": "t"})
    assert after == before.replace("m,1,", "m,2000,")


@pytest.mark.parametrize(
    ("metric", "before", "actual", "after"),
    [
        (MS, "a,\nb,1.000\n", "2.34567", "2.346"),
        (MS, "m,1.2E+03\n", "2345.6", "2.3E+03"),
        (MS | {"tolerance": "0.5%"}, "m,1.2e+03\n", "2345.6", "2.35e+03"),
        (MS | {"tolerance": "0.5%"}, "m,1\n", "2.55", "2.55"),
        (MS | {"tolerance": 0}, "m,1.0\n", "2.50", "2.5"),
        (MS, "", "2.50", "2.50"),
        ({"better": "lower"}, "", "2.0", "2"),
        (AUTO, "", "2.345678", "2.346"),
        (AUTO, "m,1.0\n", "2.345678", "2.346"),
        (AUTO, "m,1.0\n", "10.01", "10.0"),
        (AUTO, "m,1.0\n", "10.02", "10.02"),
        (AUTO | {"digits": 2}, "m,1.0\n", "2.345678", "2.3"),
    ],
)
def test_how_many_digits_a_number_gets(metric, before, actual, after):
    assert written(f"name,ms\n{before}", f"name,ms\nm,{actual}\n", metric).endswith(f"\nm,{after}\n")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("name,speedup,notes\na,1,x\nm,1,y\n", "name,speedup,Noise,notes\na,1,,x\nm,1,9%,y\n"),
        ("name,noise,speedup\na,5%,1\nm,5%,1\n", "name,noise,speedup\na,5%,1\nm,9%,1\n"),
    ],
)
def test_a_side_cell_goes_in_its_column_which_is_added_after_the_metric_if_need_be(before, after):
    judgement = judged(before, "name,speedup\na,1\nm,1\n")
    cell = SideCell(judgement.findings[-1], "Noise", "9%")
    assert rewrite(judgement, [], [], [cell]) == ({CUDA: FileUpdate(before, after)}, [])


def on_rocm(actual, settings=COMMON, **options):
    return result(actual, job("rocm"), settings, **options)


@pytest.mark.parametrize(
    ("rocm", "gets_a_copy"),
    [
        (on_rocm(table("a,pass,1")), True),
        (on_rocm(table("a,pass,1", "m,pass,1")), False),
        (on_rocm(table("a,pass,1"), ended=False), False),
        (on_rocm(table("a,pass,1"), config(fallback="expected/cuda/{suite}.csv", partial=True)), False),
        (on_rocm(Cause(Why.CANCELLED)), False),
    ],
)
def test_a_platform_known_to_lack_a_new_model_keeps_the_common_file_as_it_was(rocm, gets_a_copy):
    before, after = table("a,pass,1"), table("a,pass,1", "m,pass,1")
    update = planned(judged(before, after, rocm, settings=COMMON), platform="cuda")
    assert update.files == {CUDA: FileUpdate(before, after)} | (
        {ROCM: FileUpdate(None, before)} if gets_a_copy else {}
    )


@pytest.mark.parametrize(("row", "gets_a_copy"), [("m,pass,1", True), ("m,fail,", True), ("", False)])
def test_a_platform_that_still_has_a_removed_model_keeps_the_common_file_as_it_was(row, gets_a_copy):
    before, after = table("a,pass,1", row or "m,pass,1"), table("a,pass,1")
    judgement = judged(before, after, on_rocm(table("a,pass,1", row)), settings=COMMON)
    update = planned(judgement, "m", platform="cuda", remove=True)
    assert texts(update) == {CUDA: after} | ({ROCM: before} if gets_a_copy else {})


def test_a_copy_of_the_common_file_has_the_bases_later_changes():
    branch = as_bytes({CUDA: table("a,pass,1", "gone,pass,1", "m,pass,1")})
    base = table("a,pass,5,", "b,pass,1,2", "m,pass,1,", header=f"{HEADER},notes")
    found = on_rocm(table("a,pass,5", "b,pass,1", "m,pass,2"))
    judgement = judge_all(COMMON, merge_checkout(branch, branch, {1: as_bytes({CUDA: base})}), [found])
    assert texts(planned(judgement)) == {ROCM: table("a,pass,5", "b,pass,1", "m,pass,2")}


@pytest.mark.parametrize(
    ("metric", "expected", "actual", "wanted"),
    [
        pytest.param({"better": "lower"}, "1", "2.50", "2.5", id="no more digits than it needs"),
        pytest.param(MS, "1", "2.54", "2.5", id="within its tolerance"),
        pytest.param({"better": "lower"}, "1.0", "2.25", "2.25", id="every digit"),
        pytest.param({"better": "lower"}, "1.0", "2.1234e-3", "0.0021234", id="an exponent"),
        pytest.param(
            MS | {"tolerance": {"worse": "50%", "better": "1%"}}, "1", "2.6", "2.6", id="no false gain"
        ),
        pytest.param({"better": "lower"}, "1e0", f"2.{'1' * 20}", f"2.{'1' * 20}", id="beyond a float"),
    ],
)
def test_a_value_is_written_with_enough_digits_to_pass(metric, expected, actual, wanted):
    assert written(f"name,MS\nm,{expected}\n", f"name,MS\nm,{actual}\n", metric) == f"name,MS\nm,{wanted}\n"


def test_a_new_file_has_the_unit_column_of_each_entry():
    metrics = [{"ms": MS | {"unit_column": "ms_unit"}}, {"size": MS | {"unit_column": "size_unit"}}]
    settings = two_entries(*({"metrics": each} for each in metrics))
    results = results_of(settings, job(), {"timm.csv": "name,ms,ms_unit,size,size_unit\nm,1,ms,2,MB\n"})
    header = texts(planned(judged({}, *results, settings=settings)))[CUDA].splitlines()[0]
    assert header == "name,ms,size,ms_unit,size_unit"


def test_a_platform_gets_no_copy_of_the_common_file_if_nothing_in_it_changes():
    judgement = judged(
        {CUDA: table("m,pass,1")}, result(table("m,pass,1"), job("rocm"), COMMON), settings=COMMON
    )
    assert rewrite(judgement, [], [(ROCM, ("absent",))])[0] == {}


@pytest.mark.parametrize("cells", [",1", "1,"])
def test_a_new_row_waits_for_a_value_that_another_entry_gives_every_row(cells):
    settings = two_entries({"metrics": {"a": MS}}, {"metrics": {"b": MS}})
    results = results_of(settings, job(), {"timm.csv": f"name,a,b\nm,1,1\nnew,{cells}\n"})
    assert texts(planned(judged("name,a,b\nm,1,1\n", *results, settings=settings))) == {}


@pytest.mark.parametrize(("a", "b"), [("new,1\n", ""), ("", "new,1\n")])
def test_a_new_row_waits_while_another_entrys_file_lacks_it(a, b):
    settings = two_entries(*({"actual": f"{name}.csv", "metrics": {name: MS}} for name in "ab"))
    results = results_of(settings, job(), {"a.csv": f"name,a\nm,1\n{a}", "b.csv": f"name,b\nm,1\n{b}"})
    assert texts(planned(judged("name,a,b\nm,1,1\n", *results, settings=settings))) == {}
