"""How far measurements moved: each one, in order of size, and as a baseline's mean."""

import pytest
from pytest import approx

from bot.core.verdicts.changes import largest_first, mean_changes, relative_change
from tests.support.values import CUDA, ROCM, config, job, judged, result, table

TIME = {"better": "lower", "tolerance": "5%"}
RATE = {"better": "higher", "tolerance": "5%"}


def findings(metric, **moves):
    """The findings for rows that went from one value to another."""
    files = (table(*(f"{m},{move[side]}" for m, move in moves.items()), header="name,x") for side in (0, 1))
    return judged(*files, settings=config(metrics={"x": metric})).findings


@pytest.mark.parametrize(
    ("metric", "before", "now", "change"),
    [
        (TIME, 200, 220, 0.1),
        (TIME, 200, 200, 0),
        (RATE, 200, 50, -0.75),
        (RATE, 200, 0, -1),
        (RATE, -2, -1, 0.5),
        ({"better": "higher", "floor": 4}, 9, 3, -0.25),
        pytest.param(RATE, 0, 1, None, id="from zero"),
        pytest.param(TIME, 200, 0, None, id="a time of zero"),
        pytest.param(TIME, 200, "", None, id="no value"),
        pytest.param({"better": "lower"}, 2, 3, None, id="a count"),
    ],
)
def test_a_measurements_change_is_a_share_of_its_expected_value(metric, before, now, change):
    assert [relative_change(finding) for finding in findings(metric, a=(before, now))] == [change]


def test_a_new_or_skipped_measurement_has_no_change():
    header = "name,accuracy,speedup"
    actual = table("crashed,OOM,1,0", "new,pass,1,1", header=f"{header},unique_graphs")
    found = [
        f for f in judged(table("crashed,pass,2", header=header), actual).findings if f.metric == "speedup"
    ]
    assert [(f.label, relative_change(f)) for f in found] == [("SKIPPED", None), ("NEW", None)]


def test_the_largest_change_is_by_ratio_and_a_fall_to_zero_is_the_largest_of_all():
    found = findings(RATE, a=(0, -1), b=(10, 9), c=(10, 4), d=(10, 0), e=(10, -1), f=(-10, -13), g=(10, 1))
    assert [finding.model for finding in largest_first(found)] == list("degcfba")


def test_half_is_a_larger_change_than_nine_tenths_more():
    either_way = TIME | {"overrides": [{"model": "rate", "better": "higher"}]}
    found = findings(either_way, less=(10, 19), rate=(10, 5), more=(10, 21))
    assert [finding.model for finding in largest_first(found)] == ["more", "rate", "less"]


def test_findings_are_ordered_by_verdict_and_then_as_statuses_counts_and_measurements():
    header = "name,accuracy,graph_breaks,speedup"
    baseline = table("a,pass,1,2", "b,pass,1,2", "c,pass,1,2", header=header)
    actual = table("c,OOM,2,9", "b,pass,2,2", "a,pass,1,-1", header=header)
    assert [(f.model, f.metric) for f in largest_first(judged(baseline, actual).findings) if f.changed] == [
        ("c", "accuracy"),
        ("b", "graph_breaks"),
        ("c", "graph_breaks"),
        ("a", "speedup"),
        ("c", "speedup"),
    ]


MIXED = TIME | {"overrides": [{"model": "b", "better": "higher"}]}


@pytest.mark.parametrize(
    ("metric", "a", "b", "wanted"),
    [
        pytest.param(TIME, (1, 4), (0.5, 0.5), (1, True), id="a passing row counts"),
        pytest.param(TIME, (4, 1), (1, 1), (-0.5, False), id="less time"),
        pytest.param(RATE, (4, 1), (1, 1), (-0.5, True), id="less throughput"),
        pytest.param(RATE, (1, 2), (1, 8), (3, False), id="more throughput"),
        pytest.param(TIME, (1, 1), (2, 2), (0, False), id="no change"),
        pytest.param(MIXED, (1, 2), (2, 1), (1, True), id="with both directions positive is worse"),
        pytest.param(RATE, (1, 2), (1, 0), None, id="a fall to zero leaves one row"),
        pytest.param(RATE, (1, 2), (-1, -0.5), None, id="so does a negative value"),
        pytest.param(RATE, (1, 2), (1, ""), None, id="and a blank"),
        pytest.param({"better": "lower"}, (1, 2), (1, 2), None, id="counts"),
        pytest.param({"better": "higher", "floor": 1}, (1, 2), (1, 2), None, id="floors"),
    ],
)
def test_the_mean_is_geometric_and_needs_two_rows_with_positive_values(metric, a, b, wanted):
    means = [
        (m.example.model, m.rows, m.change, m.is_worse) for m in mean_changes(findings(metric, a=a, b=b))
    ]
    assert means == ([("a", 2, approx(wanted[0]), wanted[1])] if wanted else [])


def test_each_baseline_and_metric_has_its_own_mean_and_the_largest_comes_first():
    def rows(cells):
        return table(f"a,{cells}", f"b,{cells}", header="name,ms,mb")

    settings = config(metrics={"ms": TIME, "mb": TIME})
    results = rows("11,5"), result(rows("13,30"), job("rocm"), settings)
    means = mean_changes(
        judged(dict.fromkeys([CUDA, ROCM], rows("10,10")), *results, settings=settings).findings
    )
    assert [(mean.example.baseline, mean.example.metric, mean.change) for mean in means] == [
        (ROCM, "mb", approx(2)),
        (CUDA, "mb", approx(-0.5)),
        (ROCM, "ms", approx(0.3)),
        (CUDA, "ms", approx(0.1)),
    ]
