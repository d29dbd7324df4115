"""Names, numbers and headings that a reader could misread."""

import pytest

from bot.core.tables.sparse_names import full_name, readable_name
from bot.report.pull.comment import render_report
from tests.support.values import CUDA, assessed, config, job, judged, result, table, two_entries
from tests.support.world import rows

MS = {"better": "lower", "tolerance": "5%"}
COLUMNS = ("kernel", "heads", "splits", "window", "causal")


@pytest.mark.parametrize(
    ("key", "shown"),
    [
        (("fa2", "", "1", "", "True"), "fa2:splits=1:causal=True"),
        (("fa2", "1", "", "", "True"), "fa2:heads=1:causal=True"),
        (("at::add", "", "", "a:b=c", ""), "at::add:window=a:b=c"),
        (("fa2", "", "", "", ""), "fa2::::"),
        (("fa2", "8", "", "4", "True"), "fa2:8::4:True"),
    ],
)
def test_a_mostly_empty_key_names_its_cells_and_either_name_finds_the_row(key, shown):
    assert readable_name(key, COLUMNS) == shown
    for typed in (shown, ":".join(key)):
        assert full_name(typed, [("name",), COLUMNS]) == ":".join(key)


@pytest.mark.parametrize("name", ["fa2", "fa2:size=1", "fa2:causal=True:heads=1", "gemm:heads=1:heads=2"])
def test_other_names_stay_as_they_are_typed(name):
    assert full_name(name, [("name",), COLUMNS]) == name


def test_the_report_shows_the_readable_name():
    header = ",".join([*COLUMNS, "ms"])
    before, actual = table("fa2,,1,,True,1", header=header), table("fa2,,1,,True,2", header=header)
    judgement = judged(before, actual, settings=config(key=COLUMNS, metrics={"ms": MS}))
    assert rows(render_report(assessed(judgement)))[0][1] == "fa2:splits=1:causal=True"


@pytest.mark.parametrize(
    ("tolerance", "before", "actual", "shown"),
    [
        ("0.1", "90.056", "90.31234", ("90.056 ±0.1", "90.312 (+0.3%)")),
        ("0.1%", "1234.5678", "1240.1234", ("1234.57 ±0.1%", "1240.12 (+0.5%)")),
        ("5%", "90.056", "99.123", ("90.1 ±5%", "99.1 (+10.1%)")),
        ("5%", "1.00", "1.05041", ("1.00 ±5%", "1.0504 (+5.0%)")),
    ],
)
def test_values_have_the_digits_that_their_tolerance_needs(tolerance, before, actual, shown):
    settings = config(metrics={"ms": MS | {"tolerance": tolerance}})
    files = [table(f"a,{value}", header="name,ms") for value in (before, actual)]
    assert rows(render_report(assessed(judged(*files, settings=settings))))[0][-2:] == shown


def test_a_small_report_of_models_and_kernels_folds_only_the_rows_that_its_groups_hide():
    kernels = {"only": "gemm", "key": ["kernel", "size"], "group": ["kernel"], "metrics": {"ms": MS}}
    settings = two_entries({"only": "timm"}, kernels)
    header = "kernel,size,ms"
    files = {
        CUDA: table("vit,pass,1"),
        "expected/cuda/gemm.csv": table("add,1,1", "add,2,1", "gone,1,1", header=header),
    }
    timed = result(table("add,1,2", "add,2,3", header=header), job(suite="gemm"), settings)
    report = render_report(assessed(judged(files, table("vit,OOM,1"), timed, settings=settings)))
    shown, _, folded = report.partition("<details><summary>The 2 findings in these groups")
    assert [row[1] for row in rows(shown)] == ["vit", "gone:1", "add"]
    assert [row[1] for row in rows(folded)] == ["add:2", "add:1"]
    assert "|  | Name | Where |" in shown
