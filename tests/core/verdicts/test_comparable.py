"""Units and devices: which column holds them, and when a result cannot be compared."""

from dataclasses import replace

import pytest

from bot.core.ci.results import Actual, Cause, Why
from bot.core.config.feeds import feeds_of
from bot.core.verdicts.comparable import describing_cells, in_unit_of, new_row_texts, unit_column, unit_of
from tests.support.values import config, job, judged, result, table

TIME, COUNT = {"better": "lower", "tolerance": "5%"}, {"better": "lower"}
ALONE, TWO = {"x": TIME}, {"x": TIME, "y": TIME}
NAMED = {"x": TIME | {"unit_column": "Scale"}}


def first_metric(metrics, **entry):
    (feed,) = feeds_of(config(metrics=metrics, **entry), job().name)
    return feed, feed.metrics[0]


@pytest.mark.parametrize(
    ("metrics", "columns", "wanted"),
    [
        (ALONE, "x note", None),
        (ALONE, "x unit", "unit"),
        (ALONE, "x time_unit", "time_unit"),
        (ALONE, "size_unit unit", "unit"),
        (ALONE, "unit x_unit", "x_unit"),
        (ALONE, "size_unit time_unit", None),
        (NAMED, "unit scale", "scale"),
        (NAMED | {"y": TIME}, "unit", "scale"),
        (TWO, "unit", None),
        ({"x": TIME | {"unit_column": False}}, "unit", None),
        ({"x": COUNT}, "unit", None),
        ({"x": COUNT | {"unit_column": "unit"}}, "unit", "unit"),
        (ALONE | {"y": COUNT}, "unit", "unit"),
        (ALONE | {"y": COUNT | {"unit_column": "Unit"}}, "unit", None),
        (ALONE | {"per_unit": COUNT | {"column": "y"}}, "per_unit", None),
        (ALONE | {"y": COUNT | {"column": "per_unit"}}, "per_unit", None),
    ],
)
def test_a_metrics_unit_is_in_the_column_that_it_names_or_that_can_only_be_its(metrics, columns, wanted):
    assert unit_column(*first_metric(metrics), columns.split()) == wanted


@pytest.mark.parametrize(
    ("metrics", "row", "unit"),
    [
        (ALONE, {"unit": "ms"}, "ms"),
        (ALONE, {"unit": ""}, ""),
        (ALONE, {}, None),
        (ALONE, {"cost_per_unit": "1.5"}, None),
        (NAMED, {}, ""),
    ],
)
def test_a_rows_unit_may_be_blank_and_is_never_a_number(metrics, row, unit):
    assert unit_of(*first_metric(metrics), row) == unit


@pytest.mark.parametrize(
    ("metrics", "row", "other", "wanted"),
    [
        (ALONE, {"unit": "ms"}, {"unit": "us"}, "2000"),
        (ALONE, {"unit": "MB"}, {"unit": "us"}, None),
        (ALONE, {"unit": ""}, {"unit": "us"}, None),
        (ALONE, {"unit": "ms"}, {"unit": ""}, "2"),
        (ALONE, {}, {"unit": "us"}, "2"),
        (ALONE, {"unit": "ms"}, {}, "2"),
        (ALONE, {"cost_per_unit": "3"}, {"cost_per_unit": "4"}, "2"),
        pytest.param(NAMED, {"scale": "ms"}, {}, "2", id="a new row, with a named unit column"),
        (TWO, {"unit": "ms"}, {"unit": "ms"}, "2"),
        (TWO, {"unit": "ms"}, {"unit": "us"}, None),
    ],
)
def test_a_number_is_converted_kept_or_refused(metrics, row, other, wanted):
    assert in_unit_of(*first_metric(metrics), "2", row, other) == wanted


DESCRIBED = {"hardware": "GPU", "where": {"Mode": "train"}}
ROW = {"x": "2", "status": "OOM", "unit": "ms", "gpu": "H100", "mode": "train", "note": "warm"}


@pytest.mark.parametrize(
    ("columns", "wanted"),
    [
        ("x unit gpu mode note", {"unit": "ms", "gpu": "H100", "mode": "train"}),
        ("x x_unit", {"x_unit": "ms"}),
        ("x", {}),
    ],
)
def test_a_new_row_copies_its_unit_device_and_filtered_cells_where_the_baseline_has_columns(columns, wanted):
    assert describing_cells(*first_metric(ALONE, **DESCRIBED), ROW, columns.split()) == wanted


@pytest.mark.parametrize(
    ("row", "wanted"),
    [(ROW, {"X", "status", "gpu", "OOM", "unit", "ms", "H100", "train"}), ({}, {"X", "status", "gpu", ""})],
)
def test_the_texts_of_a_new_row_are_its_titles_statuses_units_device_and_filtered_cells(row, wanted):
    feed, _ = first_metric({"X": TIME, "status": {"good": ["pass"]}}, **DESCRIBED)
    assert set(new_row_texts(feed, row)) == wanted


def on_devices(devices):
    return table(*(f"m{row},1,{name}" for row, name in enumerate(devices.split(","))), header="name,x,gpu")


@pytest.mark.parametrize(
    ("expected", "actual", "detail"),
    [
        ("A,B", "A,B", None),
        ("A,B", "A,B,A", None),
        ("A,", "A,A", None),
        (",", "A,B", None),
        ("A,B", "B,B", "B, where the baseline has A"),
        ("A,B", "B,A", "A and B, where the baseline has A and B"),
        ("A,B,", "A,B,C", "C, where the baseline has A and B"),
        ("A,B", "A,", "no device, where the baseline has B"),
        ("A", "E,D,C,B", "B and C and D, where the baseline has A"),
    ],
)
def test_a_row_must_come_from_its_own_device_or_else_from_one_in_the_baseline(expected, actual, detail):
    judgement = judged(
        on_devices(expected), on_devices(actual), settings=config(metrics=ALONE, hardware="GPU")
    )
    assert [gap.cause for gap in judgement.gaps] == ([Cause(Why.OTHER_DEVICE, detail)] if detail else [])


@pytest.mark.parametrize(
    ("last_column", "key", "kept", "lost"),
    [
        ("unit", ["name"], ["x"], "unit"),
        ("unit", ["name"], ["x", "unit"], None),
        ("unit", ["name", "Unit"], ["x"], None),
        ("note", ["name"], ["x"], None),
    ],
)
def test_a_result_stored_without_a_unit_column_of_the_baseline_is_a_gap(last_column, key, kept, lost):
    settings, rows = config(metrics=ALONE, key=key), table("m,1,ms", header=f"name,x,{last_column}")
    whole = result(rows, settings=settings)
    stored = tuple(row._replace(cells={c: row.cells[c] for c in kept}) for row in whole.actual.rows)
    gaps = judged(rows, replace(whole, actual=Actual(stored)), settings=settings).gaps
    assert [gap.cause for gap in gaps] == ([Cause(Why.UNITS_NOT_KEPT, lost)] if lost else [])
