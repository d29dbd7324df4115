"""What a finding says of itself: its excuse, its label, and whether an update can record it."""

from dataclasses import replace

import pytest

from bot.core.verdicts.findings import Below, Excuse, worst_first
from bot.core.verdicts.rules import Verdict
from tests.support.evidence import DIFFERS, RECOVERED, SAME
from tests.support.values import CUDA, ROCM, config, job, judged, result, table

STATUS, COUNT = {"good": ["pass"]}, {"better": "lower"}
AUTO, FLOOR = COUNT | {"tolerance": "auto"}, {"better": "higher", "floor": 5}


def cell(*values, name="m"):
    return table(*(f"{name},{value}" for value in values), header="name,x")


def finding(metric, expected, actual, *, prefix="", name="m", **fields):
    settings = config(metrics={"x": metric})
    baseline = cell() if expected is None else cell(expected, name=name)
    ran = result(cell(actual, name=name), job(prefix=prefix), settings)
    (found,) = judged(baseline, ran, settings=settings).findings
    return replace(found, **fields)


INFO = AUTO | {"blocks": False}
UNSTABLE = {"prefix": "unstable / "}
BELOW = UNSTABLE | {"below": Below(7, "https://ci.test/pull/7")}
ON_TRUNK = BELOW | {"trunk_view": SAME}
FLAKY = ON_TRUNK | {"flaky": True}


@pytest.mark.parametrize(
    ("metric", "actual", "fields", "excuse", "label", "blocks"),
    [
        (INFO, 110, FLAKY, Excuse.FLAKY, "FLAKY", False),
        (INFO, 110, ON_TRUNK, Excuse.ON_TRUNK, "ON TRUNK", False),
        (INFO, 110, BELOW, Excuse.BELOW, "BELOW", False),
        (INFO, 110, UNSTABLE, Excuse.UNSTABLE, "UNSURE", False),
        (INFO, 110, {}, Excuse.INFO, "INFO", False),
        (AUTO, 110, {}, Excuse.UNSURE, "UNSURE", False),
        (AUTO, 90, {}, Excuse.IMPROVED, "IMPROVED", False),
        (AUTO, 900, {}, None, "FAIL", True),
        (INFO, 100, FLAKY, None, "PASS", False),
        (AUTO, 104, {"has_drifted": True}, None, "DRIFT", False),
        (COUNT, 90, {}, None, "IMPROVED", True),
        (COUNT, 90, {"status_failed": True}, None, "FAIL", True),
        (COUNT, 100, {"status_failed": True}, None, "PASS", False),
        (COUNT, "", {}, None, "NO RESULT", True),
        (COUNT, 110, {"trunk_view": DIFFERS}, None, "FAIL", True),
        (COUNT, 110, {"trunk_view": RECOVERED}, None, "FAIL", True),
    ],
)
def test_the_first_excuse_that_applies_wins(metric, actual, fields, excuse, label, blocks):
    found = finding(metric, 100, actual, **fields)
    assert (found.excuse, found.label, found.blocks) == (excuse, label, blocks)


@pytest.mark.parametrize(
    ("metric", "expected", "actual", "fields", "wanted"),
    [
        (STATUS, "pass", "pass", {}, ""),
        (STATUS, "OOM", "OOM", {}, ""),
        (STATUS, "pass", "OOM", {}, "can_be_recorded is_regression is_worse"),
        (STATUS, "OOM", "pass", {}, "can_be_recorded"),
        (STATUS, None, "PASS", {}, "can_be_recorded"),
        (STATUS, None, "OOM", {}, "can_be_recorded is_regression is_worse"),
        (STATUS, "pass", "=A1", {}, "has_formula is_regression is_worse"),
        (STATUS, "=A1", "=A1", {}, ""),
        (STATUS, None, "=A1", {}, "has_formula is_regression is_worse"),
        (COUNT, None, 1, {}, "can_be_recorded"),
        (COUNT, None, 1, {"name": "=A1"}, "has_formula"),
        (COUNT, 2, 1, {"name": "=A1"}, "can_be_recorded"),
        (COUNT, 2, 1, {"status_failed": True}, "can_be_recorded is_worse"),
        (COUNT, 2, "", {}, ""),
        (AUTO, 100, 110, {}, "can_be_recorded is_worse"),
        (AUTO, 100, 104, {"has_drifted": True}, "can_be_recorded is_worse"),
        (FLOOR, 9, 4, {}, "is_regression is_worse"),
    ],
)
def test_what_recording_a_finding_would_do(metric, expected, actual, fields, wanted):
    found = finding(metric, expected, actual, **fields)
    facts = "can_be_recorded", "has_formula", "is_regression", "is_worse"
    assert [fact for fact in facts if getattr(found, fact)] == wanted.split()


@pytest.mark.parametrize(
    ("values", "platforms"),
    [((1, 1), ["cuda", "rocm"]), ((2, 2), ["cuda", "rocm"]), ((1, 2), ["rocm"]), ((2, 1), ["cuda"])],
)
def test_a_shared_baselines_finding_names_the_platforms_that_differ(values, platforms):
    settings = config(baseline="expected/{suite}.csv", metrics={"x": COUNT})
    results = [result(cell(v, v), job(p), settings) for p, v in zip(("cuda", "rocm"), values, strict=True)]
    (found,) = judged({"expected/timm.csv": cell(1)}, *results, settings=settings).findings
    assert (found.platform, found.platforms) == (platforms[0], platforms)


@pytest.mark.parametrize(("columns", "group"), [([], ("gemm", "8")), (["size"], ("8",))])
def test_a_row_belongs_to_the_group_of_its_group_columns_or_to_its_own(columns, group):
    rows = table("gemm,8,1", header="kernel,size,x")
    settings = config(key=["kernel", "size"], group=columns, metrics={"x": COUNT})
    (found,) = judged(rows, rows, settings=settings).findings
    assert (found.model, found.cell, found.group) == ("gemm:8", (CUDA, ("gemm", "8"), "x"), group)


def test_the_worst_verdict_comes_first_then_statuses_then_the_order_of_names():
    ordered = [
        finding(STATUS, "pass", "OOM", baseline=ROCM),
        finding(COUNT, 1, 2, name="b"),
        replace(finding(COUNT, 1, 2, name="b"), metric="y"),
        finding(COUNT, 1, 2, name="c"),
        finding(COUNT, 1, 2, name="a", baseline=ROCM),
        finding(STATUS, "pass", "OOM", verdict=Verdict.CONFLICT),
        finding(STATUS, "pass", "pass"),
    ]
    backwards = ordered[::-1]
    assert sorted(backwards, key=worst_first) == ordered
