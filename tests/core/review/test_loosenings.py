"""Each edit of a baseline, a flaky list or the config, with everything that the report says about it."""

import json
from itertools import pairwise

import pytest

from bot.core.review.loosenings import EVERY_ROW, Edit, Kind, edits_between, worst_edit_first
from tests.support.values import CUDA, FLAKY, ROCM, as_bytes, config, table, two_entries

MS = {"better": "lower", "tolerance": "5%"}
AUTO = MS | {"tolerance": "auto"}
FLOOR = {"better": "higher", "floor": 2}
M = ("m",)


def between(before, after, settings=None):
    return edits_between(settings or config(), as_bytes(before), as_bytes(after))


@pytest.mark.parametrize(
    ("row", "edit"),
    [
        ("", Edit(Kind.DELETED, CUDA, M)),
        ("m,,7", Edit(Kind.BLANKED, CUDA, M, "accuracy", "pass", None, is_status=True)),
        ("m,fail,7", Edit(Kind.WORSENED, CUDA, M, "accuracy", "pass", "fail", is_status=True)),
        ("m,pass,", Edit(Kind.BLANKED, CUDA, M, "graph_breaks", "7", None)),
        ("m,pass,8", Edit(Kind.WORSENED, CUDA, M, "graph_breaks", "7", "8")),
        ("m,pass,6", Edit(Kind.TIGHTENED, CUDA, M, "graph_breaks", "7", "6")),
    ],
)
def test_an_edited_row(row, edit):
    before, after = table("a,pass,1", "b,pass,", "m,pass,7"), table("a,pass,1", "b,pass,9", row)
    assert between({CUDA: before}, {CUDA: after}) == ([edit], [])


@pytest.mark.parametrize(
    ("metric", "old", "new", "edit"),
    [
        (MS, "2,us,A,", "2,GB,A,", Edit(Kind.SETTING, CUDA, M, "ms", "us", "GB", "unit")),
        (MS, "2,us,A,", "2,us,B,", Edit(Kind.SETTING, CUDA, EVERY_ROW, "", "A", "B", "GPU")),
        (MS, "2,us,,", "2,us,B,", None),
        (MS, "2,us,A,", "2.01,us,A,", Edit(Kind.WORSENED, CUDA, M, "ms", "2", "2.01")),
        (AUTO, "2,us,A,6%", "2,us,A,7%", Edit(Kind.WIDENED, CUDA, M, "ms", "6%", "7%")),
        (AUTO, "2,us,A,9%", "2,us,A,", Edit(Kind.WIDENED, CUDA, M, "ms", "9%", "not learnt")),
        (AUTO, "2,us,A,9%", "2,us,A,6%", None),
        (AUTO, "2,us,A,", "2.0,us,A,", None),
        (MS | {"tolerance": 1}, "2,ms,A,", "2000,us,A,", None),
        (
            {"better": "lower", "tolerance_column": "ms_tolerance"},
            "2,us,A,",
            "2,us,A,1%",
            Edit(Kind.WIDENED, CUDA, M, "ms", "0", "1%"),
        ),
    ],
)
def test_an_edited_measurement(metric, old, new, edit):
    files = ({CUDA: f"name,ms,unit,gpu,ms_tolerance\nm,{cells}\n"} for cells in (old, new))
    assert between(*files, config(hardware="GPU", metrics={"ms": metric})) == ([edit] if edit else [], [])


def test_a_column_that_only_fits_a_template_is_compared_where_it_holds_numbers():
    settings = config(metrics={"ms": MS | {"column": "{shard}"}})
    edits, _ = between({CUDA: "name,a,notes\nm,1,slow\n"}, {CUDA: "name,a,notes\nm,gone,\n"}, settings)
    assert edits == [Edit(Kind.BLANKED, CUDA, M, "a", "1", "gone")]


@pytest.mark.parametrize(
    ("path", "before", "after", "is_error"),
    [
        ("README.md", "a", "b", False),
        (CUDA, "broken", table(), False),
        (CUDA, table(), "broken", True),
        (CUDA, "broken", "broken", False),
        (FLAKY, "", "[", True),
        (FLAKY, "[", "[", False),
    ],
)
def test_a_file_that_the_edit_breaks_is_an_error_and_hides_no_other_edit(path, before, after, is_error):
    edits, errors = between({path: before, ROCM: table("m,pass,1")}, {path: after})
    assert (edits, [error.file for error in errors]) == ([Edit(Kind.DELETED, ROCM, M)], [path] * is_error)


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        ({"metrics": ["a"]}, {"metrics": ["a", "b"]}),
        ({"metrics": ["a"]}, {}),
        ({"baselines": ["a"]}, {"baselines": ["a", "b"]}),
        ({"baselines": ["a"]}, {}),
        ({"values": ["a"]}, {"values": ["a", "b"]}),
        ({"values": ["a"]}, {}),
        ({}, {"may_be_absent": True}),
    ],
)
def test_a_flaky_entry_loosens_if_it_gets_wider(narrow, wide):
    narrower, tracked, wider = (
        {FLAKY: json.dumps({"cuda": [{"model": "m", **scope}]})}
        for scope in (narrow, narrow | {"issue": "x"}, wide)
    )
    metrics = ", ".join(wide.get("metrics", ()))
    assert between(narrower, wider) == ([Edit(Kind.LISTED_FLAKY, FLAKY, M, metrics, new="cuda")], [])
    assert between(wider, narrower) == between(narrower, tracked) == ([], [])


@pytest.mark.parametrize(
    ("old", "new", "loosens"), [("all", "cuda", 0), ("cuda", "all", 1), ("cuda", "rocm", 1)]
)
def test_a_flaky_entry_loosens_if_it_reaches_another_platform(old, new, loosens):
    edits, _ = between({FLAKY: f"{old}: [m]"}, {FLAKY: f"{new}: [m]"})
    assert edits == [Edit(Kind.LISTED_FLAKY, FLAKY, M, new=new)] * loosens


def widened(old, new, key=EVERY_ROW):
    return Edit(Kind.WIDENED, "config", key, "ms", old, new)


def test_the_worst_edit_is_shown_first():
    edits = [
        Edit(Kind.WORSENED, CUDA, M, "accuracy", "pass", "fail", is_status=True),
        widened("5%", "6%"),
        Edit(Kind.DELETED, CUDA, M),
        Edit(Kind.BLANKED, CUDA, M, "accuracy", "pass", is_status=True),
        widened("1%", "3%", M),
        widened("0", "1.5", M),
        widened("100", "200", M),
        widened("100", "101", M),
        widened("5%", "auto", M),
        Edit(Kind.WORSENED, CUDA, M, "ms", "1", "100"),
    ]
    assert all(worst_edit_first(first) < worst_edit_first(second) for first, second in pairwise(edits))


def test_an_override_decides_which_way_an_edit_goes():
    settings = config(metrics={"ms": MS | {"overrides": [{"model": "m", "better": "higher"}]}})
    edits, _ = between({CUDA: "name,ms\nm,5\nn,5\n"}, {CUDA: "name,ms\nm,4\nn,4\n"}, settings)
    assert [(edit.model, edit.kind) for edit in edits] == [("m", Kind.WORSENED), ("n", Kind.TIGHTENED)]


def test_a_file_is_read_by_the_entry_whose_metrics_it_has():
    settings = two_entries({"metrics": {"bytes": MS}}, {"metrics": {"ms": MS}})
    edits, errors = between({CUDA: "name,ms\nm,5\n"}, {CUDA: "name,ms\nm,6\n"}, settings)
    assert (edits, errors) == ([Edit(Kind.WORSENED, CUDA, M, "ms", "5", "6")], [])


def test_deleting_the_common_file_deletes_its_rows():
    common = "expected/timm.csv"
    edits = between({common: table("m,pass,1")}, {}, config(fallback="expected/{suite}.csv"))
    assert edits == ([Edit(Kind.DELETED, common, M)], [])
