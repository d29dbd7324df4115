"""One baseline's rare cases: gaps in full, lost rows, unmeasured numbers and repeated rows."""

from dataclasses import replace

import pytest

from bot.core.ci.results import Cause, Gap, Why
from bot.core.verdicts.measurements import Refusal
from tests.support.values import CUDA, changes, config, job, judged, result, results_of, table, two_entries

STATUS, COUNT = {"good": ["pass"]}, {"better": "lower"}
TIME = COUNT | {"tolerance": "5%"}
TWO = table("a,pass,1", "b,pass,2")
UNSTABLE = replace(job(), name="bench (cuda, timm, 2, unstable)")


def test_a_gap_says_which_job_baseline_and_models_it_concerns():
    broken = result(Cause(Why.EXPIRED), UNSTABLE)
    wanted = Gap(UNSTABLE, Cause(Why.EXPIRED), CUDA, "cuda", frozenset({("b",)}), broken.feed.set_name, True)
    assert judged(TWO, table("a,pass,1"), broken).gaps == [wanted]


@pytest.mark.parametrize(
    ("baseline", "rows", "partial", "is_gap"),
    [
        pytest.param(TWO, ["c,pass,1"], True, True, id="no row is in the baseline"),
        pytest.param(TWO, ["c,pass,1", "a,pass,1"], True, False, id="one row is"),
        pytest.param(table("a,,"), ["a,pass,1"], True, False, id="one row is, with blank cells"),
        pytest.param(TWO, ["c,pass,1"], False, False, id="the lost rows block instead"),
    ],
)
def test_results_of_which_every_row_is_ignored_are_a_gap(baseline, rows, partial, is_gap):
    gaps = judged(baseline, table(*rows), settings=config(partial=partial, new_models="ignore")).gaps
    wanted = job(), Cause(Why.NO_MATCHING_ROW, CUDA), frozenset()
    assert [(gap.job, gap.cause, gap.models) for gap in gaps] == ([wanted] if is_gap else [])


def test_no_row_is_lost_while_a_shard_is_going():
    going = result(table("a,pass,1"), job(shard=2, conclusion=None))
    assert changes(judged(TWO, table("a,pass,1"), going)) == []


def test_a_lost_row_may_be_the_unstable_shards():
    judgement = judged(TWO, table("a,pass,1"), result(table("a,pass,1"), UNSTABLE))
    assert [(f.model, f.unstable) for f in judgement.findings if f.changed] == [("b", True)] * 2


@pytest.mark.parametrize(("columns", "unit"), [("unit", "ms"), ("note", "")])
def test_a_lost_row_keeps_its_expected_value_unit_and_own_tolerance(columns, unit):
    settings, header = config(metrics={"x": COUNT | {"tolerance_column": "t"}}), f"name,x,t,{columns}"
    baseline = table("a,1,0.1,ms", "b,2,0.5,ms", "blank,,0.5,ms", header=header)
    judgement = judged(baseline, table("a,1,,ms", header=header), settings=settings)
    lost = [
        (f.model, f.expected, f.actual, f.unit, f.rule.slack("2")) for f in judgement.findings if f.absent
    ]
    assert lost == [("b", "2", None, unit, 1)]
    assert [f.unit for f in judgement.findings] == [unit] * 2


@pytest.mark.parametrize(
    ("metric", "expected", "actual", "label", "refusal"),
    [
        (TIME, "5", "pass,0,1", "NO RESULT", Refusal.ZERO),
        (TIME, "0.5", "pass,-1,1", "NO RESULT", Refusal.ZERO),
        (TIME, "5", "pass,0.5,1", "IMPROVED", None),
        (TIME, "0", "pass,0,1", "PASS", None),
        (TIME, "5", "OOM,0,1", "SKIPPED", Refusal.ZERO),
        (TIME, "5", "PASS,0,1", "NO RESULT", Refusal.ZERO),
        (TIME, "5", ",0,1", "NO RESULT", Refusal.ZERO),
        (TIME | {"ratchet": False}, "5", "pass,0,1", "NO RESULT", Refusal.ZERO),
        (TIME | {"better": "higher"}, "5", "pass,0,1", "FAIL", None),
        (COUNT | {"tolerance": 1}, "5", "pass,0,1", "IMPROVED", None),
        (TIME, "5", "pass,0,0", "NO RESULT", None),
        (TIME, "5", "pass,5,0", "SKIPPED", None),
        (TIME, None, "pass,0,1", "NEW", None),
        (TIME, None, "OOM,0,0", "SKIPPED", None),
        (TIME, None, "pass,0,0", "NO RESULT", None),
        (COUNT, None, "OOM,0,0", "NEW", None),
    ],
)
def test_a_number_that_was_not_measured_is_no_improvement(metric, expected, actual, label, refusal):
    settings = config(metrics={"status": STATUS, "x": metric}, measured="Graphs")
    baseline = table(*([f"m,pass,{expected}"] if expected else []), header="name,status,x")
    *_, found = judged(
        baseline, table(f"m,{actual}", header="name,status,x,graphs"), settings=settings
    ).findings
    assert (found.metric, found.label, found.refusal) == ("x", label, refusal)


@pytest.mark.parametrize(
    ("row", "wanted"),
    [
        ("m,pass,", [("m", "accuracy", "NEW")]),
        ("m,,1", [("m", "graph_breaks", "NEW")]),
        ("m,,", [("m", "accuracy", "NO_RESULT")]),
    ],
)
def test_a_new_models_blank_cell_is_no_loss_unless_all_are_blank(row, wanted):
    assert changes(judged(table(), table(row))) == wanted


@pytest.mark.parametrize(("status", "failed"), [("OOM", [False, True]), ("pass", [False, False])])
def test_only_a_failed_status_marks_the_models_numbers(status, failed):
    assert [f.status_failed for f in judged(table("m,pass,1"), table(f"m,{status},2")).findings] == failed


def verdicts(metric, *sets, header="name,x"):
    """The findings for an expected 100, from job sets that each have these repeats."""
    settings = config(metrics={"x": metric})
    results = [
        result(
            table(*(f"m,{cells}" for cells in rows.split()), header=header), job(prefix=f"{n} / "), settings
        )
        for n, rows in enumerate(sets)
    ]
    findings = judged(table("m,100", header="name,x"), *results, settings=settings).findings
    return [
        (finding.verdict, finding.actual, sum(len(m.values) for m in finding.deciding))
        for finding in findings
    ]


AUTO = COUNT | {"tolerance": "auto"}


@pytest.mark.parametrize(
    ("metric", "sets", "wanted"),
    [
        (TIME, ["50 100 900"], [("PASS", "100", 1)]),
        (TIME, ["49 100 200"], [("PASS", "100", 1)]),
        (TIME, ["49 100 201"], [("CONFLICT", None, 3)]),
        (TIME, ["1 100 100 900"], [("CONFLICT", None, 4)]),
        (COUNT | {"tolerance": 60}, ["40 100 900"], [("PASS", "100", 1)]),
        (COUNT | {"tolerance": 60}, ["39 100 900"], [("CONFLICT", None, 3)]),
        (TIME, ["1e2", "1e2"], [("PASS", "1e2", 2)]),
        (TIME, ["120 140", "130"], [("FAIL", "130", 2)]),
        (COUNT, ["101", "101.0"], [("FAIL", "101", 2)]),
        (COUNT, ["100 100 101"], [("CONFLICT", None, 3)]),
        (COUNT | {"ratchet": False}, ["90", "80"], [("PASS", "90", 2)]),
        (COUNT, ["nan", "inf", "100"], [("NO_RESULT", "nan", 2)]),
        (COUNT, ["nan", "101"], [("NO_RESULT", "nan", 1), ("FAIL", "101", 1)]),
        (AUTO, ["90", "300", "100"], [("FAIL", "300", 3)]),
        (AUTO | {"better": "higher"}, ["110", "30", "100"], [("FAIL", "30", 3)]),
    ],
)
def test_several_rows_of_one_cell(metric, sets, wanted):
    assert verdicts(metric, *sets) == wanted


def test_repeats_in_different_units_conflict():
    assert verdicts(TIME, "100,ms 100,us", header="name,x,unit") == [("CONFLICT", None, 2)]


@pytest.mark.parametrize(
    ("sets", "wanted"),
    [(["100,0", "100,0"], ("SKIPPED", "100", 1)), (["100,0", "101,1"], ("FAIL", "101", 1))],
)
def test_a_cell_is_skipped_only_if_no_job_measured_it(sets, wanted):
    assert verdicts(COUNT, *sets, header="name,x,unique_graphs") == [wanted]


def test_each_job_sets_gap_is_kept():
    jobs = [job(prefix="cu12 / "), job(prefix="cu13 / ")]
    assert [gap.job for gap in judged(TWO, *(result(Cause(Why.EXPIRED), each) for each in jobs)).gaps] == jobs


def test_a_row_in_one_entrys_file_does_not_stand_for_anothers():
    settings = two_entries(
        {"metrics": {"accuracy": STATUS}}, {"actual": "n.csv", "metrics": {"graph_breaks": COUNT}}
    )
    results = results_of(settings, job(), {"timm.csv": TWO, "n.csv": table("a,pass,1")})
    assert changes(judged(TWO, *results, settings=settings)) == [("b", "graph_breaks", "NO_RESULT")]


def test_a_lost_row_has_its_own_override():
    settings = config(metrics={"ms": TIME | {"overrides": [{"model": "b", "tolerance": "9%"}]}})
    judgement = judged("name,ms\na,1\nb,1\n", "name,ms\na,1\n", settings=settings)
    assert [str(finding.rule.tolerance) for finding in judgement.findings if finding.absent] == ["9%"]


def test_a_stable_jobs_finding_comes_before_an_unstable_ones():
    header = "name,accuracy,graph_breaks,unique_graphs"
    crashed = table("a,OOM,0,0", header=header)
    findings = judged(table("a,pass,1"), result(crashed, UNSTABLE), crashed).findings
    counts = [(f.verdict.name, f.unstable) for f in findings if f.metric == "graph_breaks"]
    assert counts == [("SKIPPED", False), ("SKIPPED", True)]
