"""Each edit of a baseline, a flaky list or the config, with everything that the report says about it."""

import json
from itertools import pairwise

import pytest

from bot.core.review.config_loosenings import config_edits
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


def timed(metric=MS, **entry):
    return config(key=["name", "kind"], metrics={"ms": metric}, **entry)


def setting(name, old, new, metric=""):
    return Edit(Kind.SETTING, "config", EVERY_ROW, metric, old, new, name)


def widened(old, new, key=EVERY_ROW):
    return Edit(Kind.WIDENED, "config", key, "ms", old, new)


@pytest.mark.parametrize(
    ("old", "new", "edit"),
    [
        ({}, {"new_models": "ignore"}, setting("new_models", "report", "ignore")),
        ({"hardware": "a"}, {"hardware": "b"}, setting("hardware", "a", "b")),
        ({"group": ["name", "kind"]}, {}, setting("group", "name, kind", None)),
        ({"group": "name"}, {"group": ["name", "kind"]}, setting("group", "name", "name, kind")),
        ({"group": ["kind", "name"]}, {"group": ["name", "kind"]}, None),
        ({}, {"group": "name"}, None),
        ({}, {"where": {"a": "x", "b": "y"}}, setting("where", None, "a=x; b=y")),
        ({"where": {"a": "x"}}, {"where": {"a": "*"}}, None),
        ({}, {"where": {"a": "*"}}, None),
        ({"where": {"a": ["x", "!y"]}}, {"where": {"a": "!y"}}, None),
        ({"where": {"a": "!y"}}, {"where": {"a": ["x", "!y"]}}, setting("where", "a=!y", "a=x,!y")),
        ({"where": {"a": "x"}, "hardware": "a"}, {"where": {"a": "x"}, "hardware": "a", "ignore": "x"}, None),
        ({}, {"baseline": "{suite}.csv"}, Edit(Kind.BLANKED, "config", EVERY_ROW, "ms", "compared")),
    ],
)
def test_an_edited_entry(old, new, edit):
    assert config_edits("config", timed(AUTO, **old), timed(AUTO, **new)) == ([edit] if edit else [])


def test_groups_matter_only_to_learnt_tolerances():
    assert config_edits("config", timed(group="name"), timed()) == []


@pytest.mark.parametrize(
    ("old", "new", "edit"),
    [
        (MS, MS | {"blocks": False}, setting("blocks", "true", "false", "ms")),
        (MS | {"unit_column": "u"}, MS, setting("unit_column", "u", None, "ms")),
        (MS | {"unit_column": "u"}, MS | {"unit_column": "v"}, None),
        (MS, AUTO, widened("5%", "auto")),
        (AUTO, AUTO | {"digits": 3}, None),
        ({"better": "lower"}, AUTO, widened("0", "auto")),
        ({"better": "lower"}, MS | {"tolerance": 0.5}, widened("0", "0.5")),
        (MS | {"tolerance": 0.2}, MS | {"tolerance": 0.3}, widened("0.2", "0.3")),
        (MS | {"tolerance": 9}, MS, widened("9", "5%")),
        (
            {"better": "lower"},
            MS | {"tolerance": {"worse": 0, "better": 1}},
            setting("tolerance.better", "0", "1", "ms"),
        ),
        (FLOOR, FLOOR | {"floor": 1}, Edit(Kind.WORSENED, "config", EVERY_ROW, "ms", "2", "1")),
        (FLOOR, FLOOR | {"floor": 3}, None),
        (FLOOR, FLOOR | {"digits": 3}, None),
    ],
)
def test_an_edited_metric(old, new, edit):
    assert config_edits("config", timed(old), timed(new)) == ([edit] if edit else [])


def overridden(*overrides):
    return timed(MS | {"overrides": [scope | {"tolerance": f"{percent}%"} for scope, percent in overrides]})


@pytest.mark.parametrize(
    ("outer", "inner", "key"),
    [
        ({"model": "a*"}, {"model": "ab"}, ("ab",)),
        ({"model": "a"}, {"model": "a", "where": {"kind": "x"}}, ("a", "kind=x")),
        ({"platform": "c*"}, {"platform": "cuda"}, EVERY_ROW),
        ({"where": {"Kind": "x*"}}, {"where": {"Kind": ["xa", "xb"]}}, ("Kind=xa,xb",)),
        ({"where": {"kind": "!x"}}, {"where": {"kind": "!x"}, "model": "a"}, ("a", "kind=!x")),
        ({"model": "[ab]"}, {"model": "[ab]", "platform": "cuda"}, ("[ab]",)),
    ],
)
def test_a_new_override_is_compared_with_what_applied_to_its_rows(outer, inner, key):
    old = overridden((outer, 20))
    assert config_edits("config", old, overridden((outer, 20), (inner, 20))) == []
    assert config_edits("config", old, overridden((outer, 20), (inner, 21))) == [widened("20%", "21%", key)]
    # The narrower one says nothing about the other rows of the wider one.
    (edit,) = config_edits("config", overridden((inner, 20)), overridden((inner, 20), (outer, 20)))
    assert (edit.old, edit.new) == ("5%", "20%")


def test_of_two_overrides_the_later_one_counts():
    name, glob = ({"model": "a"}, 9), ({"model": "a*"}, 7)
    assert config_edits("config", overridden(name, glob), overridden(glob, name)) == [
        widened("7%", "9%", ("a",))
    ]


@pytest.mark.parametrize("excluded", ["!x", "!x*"])
def test_an_override_that_excludes_some_rows_does_not_hide_what_happens_to_them(excluded):
    metric = MS | {"overrides": [{"where": {"kind": excluded}, "tolerance": "20%"}]}
    assert config_edits("config", timed(metric), timed(metric | {"tolerance": "9%"})) == [widened("5%", "9%")]


@pytest.mark.parametrize(
    ("strict", "added", "key"),
    [
        ({"platform": "cuda"}, {"model": "a"}, ("a",)),
        ({"model": "a"}, {"platform": "cuda"}, EVERY_ROW),
        ({"where": {"kind": "!x"}}, {"model": "a"}, ("a",)),
        ({"where": {"kind": ["x", "y"]}}, {"where": {"kind": ["y", "z"]}}, ("kind=y,z",)),
        ({"model": "a*"}, {"model": "b*"}, None),
        ({"platform": "cuda"}, {"platform": "rocm"}, None),
        ({"where": {"kind": "!x"}}, {"where": {"kind": "x"}}, None),
    ],
)
def test_a_new_override_loosens_the_rows_that_it_takes_from_a_stricter_one(strict, added, key):
    old, last, first = overridden((strict, 1)), [(strict, 1), (added, 4)], [(added, 4), (strict, 1)]
    assert config_edits("config", old, overridden(*last)) == ([widened("1%", "4%", key)] if key else [])
    assert config_edits("config", old, overridden(*first)) == []


def with_entries(*entries):
    return two_entries(*({"metrics": {"ms": MS}} | entry for entry in entries))


@pytest.mark.parametrize(
    "other", [{"actual": "x.csv"}, {"platform": "x"}, {"where": {"a": "x"}}, {"metrics": {"x": MS}}]
)
def test_an_edited_entry_is_told_from_another_for_the_same_baseline(other):
    old, new = with_entries(other, {}), with_entries(other, {"metrics": {"ms": MS | {"tolerance": "9%"}}})
    assert config_edits("config", old, new) == [widened("5%", "9%")]


def test_reordering_entries_loosens_nothing():
    smoke = {"partial": True}
    assert config_edits("config", with_entries({}, smoke), with_entries(smoke, {})) == []


def test_a_dropped_metric_is_named():
    old, new = config(metrics={"ms": MS, "x": MS}), config(metrics={"x": MS})
    assert config_edits("config", old, new) == [Edit(Kind.BLANKED, "config", EVERY_ROW, "ms", "compared")]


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


def test_each_loosened_metric_is_listed():
    old, new = (config(metrics=dict.fromkeys("ab", MS | {"tolerance": each})) for each in ("5%", "9%"))
    assert [edit.metric for edit in config_edits("config", old, new)] == ["a", "b"]


def test_a_status_that_becomes_a_number_has_no_tolerance_to_compare():
    assert config_edits("config", timed({"good": ["pass"]}), timed(MS)) == []


def test_an_override_decides_which_way_an_edit_goes():
    settings = config(metrics={"ms": MS | {"overrides": [{"model": "m", "better": "higher"}]}})
    edits, _ = between({CUDA: "name,ms\nm,5\nn,5\n"}, {CUDA: "name,ms\nm,4\nn,4\n"}, settings)
    assert [(edit.model, edit.kind) for edit in edits] == [("m", Kind.WORSENED), ("n", Kind.TIGHTENED)]


def test_a_file_is_read_by_the_entry_whose_metrics_it_has():
    settings = two_entries({"metrics": {"bytes": MS}}, {"metrics": {"ms": MS}})
    edits, errors = between({CUDA: "name,ms\nm,5\n"}, {CUDA: "name,ms\nm,6\n"}, settings)
    assert (edits, errors) == ([Edit(Kind.WORSENED, CUDA, M, "ms", "5", "6")], [])


@pytest.mark.parametrize(
    ("old", "added", "widths"),
    [
        pytest.param({"where": {"kind": "!x"}}, {"where": {"kind": "x"}}, ["5%"], id="the excluded rows"),
        pytest.param({"where": {"kind": "!xa"}}, {"where": {"kind": "x*"}}, ["5%"], id="some of them"),
        pytest.param({"where": {"kind": "!x"}}, {"where": {"kind": "y"}}, [], id="rows that it covered"),
        pytest.param({"model": "m"}, {"model": "m", "where": {"kind": "x"}}, [], id="a part of one model"),
    ],
)
def test_an_added_override_loosens_only_the_rows_that_had_less(old, added, widths):
    wide = [old | {"tolerance": "20%"}]
    before, after = (timed(MS | {"overrides": each}) for each in (wide, [*wide, added | {"tolerance": "9%"}]))
    assert [edit.old for edit in config_edits("config", before, after)] == widths


def test_an_added_override_takes_over_rows_of_a_tighter_one_for_the_same_model():
    tight = [{"model": "m", "platform": "cuda", "tolerance": "1%"}]
    added = {"model": "m", "where": {"kind": "x"}, "tolerance": "3%"}
    before, after = (timed(MS | {"overrides": each}) for each in (tight, [*tight, added]))
    assert config_edits("config", before, after) == [widened("1%", "3%", ("m", "kind=x"))]


def test_rows_of_an_override_that_a_wider_one_takes_over_are_listed_once():
    tight = [{"model": "m", "where": {"kind": "x"}, "tolerance": "1%"}]
    wider = [*tight, {"model": "m", "tolerance": "3%"}]
    before, after = (timed(MS | {"overrides": each}) for each in (tight, wider))
    assert config_edits("config", before, after) == [widened("1%", "3%", ("m", "kind=x"))]


def test_deleting_the_common_file_deletes_its_rows():
    common = "expected/timm.csv"
    edits = between({common: table("m,pass,1")}, {}, config(fallback="expected/{suite}.csv"))
    assert edits == ([Edit(Kind.DELETED, common, M)], [])
