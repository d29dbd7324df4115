"""A status means the same in any case."""

import pytest

from tests.support.values import CUDA, FLAKY, judged, planned, table, texts


@pytest.mark.parametrize(
    ("expected", "actuals", "verdict", "recorded"),
    [
        ("pass", ["PASS"], "PASS", None),
        ("PASS", ["pass"], "PASS", None),
        ("fail_accuracy", ["FAIL_ACCURACY"], "XFAIL", None),
        ("fail_accuracy", ["Pass"], "IMPROVED", "pass"),
        ("fail_accuracy", ["Pass", "PASS"], "IMPROVED", "pass"),
        ("PASS", ["Crash", "CRASH"], "FAIL", "Crash"),
    ],
)
def test_case_changes_no_verdict(expected, actuals, verdict, recorded):
    judgement = judged(table(f"a,{expected},1"), table(*(f"a,{actual},1" for actual in actuals)))
    assert [f.verdict for f in judgement.findings if f.metric == "accuracy"] == [verdict]
    assert texts(planned(judgement)) == ({CUDA: table(f"a,{recorded},1")} if recorded else {})


@pytest.mark.parametrize(("listed", "actual"), [("crash", "CRASH"), ("OOM", "oom")])
def test_a_flaky_entry_excuses_its_status_in_any_case(listed, actual):
    files = {CUDA: table("a,pass,1"), FLAKY: f"all: [{{model: a, values: [{listed}]}}]"}
    assert [f.label for f in judged(files, table(f"a,{actual},1")).findings] == ["FLAKY", "PASS"]
