"""The ways to loosen a timing, and the order in which loosenings are shown."""

import pytest

from bot.core.review.loosenings import edits_between, worst_edit_first
from tests.support.values import CUDA, as_bytes, config, table

MS = {"better": "lower", "tolerance": "5%"}
ENTRY_KEYS = {"where", "hardware", "partial", "new_models"}


def timed(keys):
    entry = {key: value for key, value in keys.items() if key in ENTRY_KEYS}
    metric = {key: value for key, value in keys.items() if key not in ENTRY_KEYS}
    return config(key=["name", "kind"], metrics={"ms": MS | metric}, **entry)


def words(edits):
    return [f"{e.model} {e.setting or e.kind.name} {e.old} {e.new}" for e in edits if e.loosens]


@pytest.mark.parametrize(
    ("keys", "row", "edits"),
    [
        ({}, "2,ms,H100,0.1,on", ["k:a WORSENED 2 2000"]),
        ({}, "0.002,ms,H100,0.1,on", []),
        ({}, "2,GB/s,H100,0.1,on", ["k:a unit us GB/s"]),
        ({}, "2,,H100,0.1,on", ["k:a unit us "]),
        ({"tolerance": 1}, "0.002,ms,H100,0.1,on", ["k:a WIDENED 1 us 1 ms"]),
        ({"hardware": "gpu"}, "2,us,T4,0.1,on", ["* gpu H100 T4"]),
        ({"tolerance_column": "t"}, "2,us,H100,-0.1,on", []),
        ({"tolerance_column": "t", "tolerance_as": "percent"}, "2,us,H100,-3,on", ["k:a WIDENED 0.1% 3%"]),
        ({"where": {"gate": "on"}}, "2,us,H100,0.1,off", ["k:a DELETED None None"]),
        ({"where": {"gate": "off"}}, "9,us,H100,0.1,on", []),
    ],
)
def test_an_edit_of_a_row_is_read_with_its_unit_device_and_tolerance(keys, row, edits):
    header = "name,kind,ms,unit,gpu,t,gate"
    files = (as_bytes({CUDA: table(f"k,a,{cells}", header=header)}) for cells in ("2,us,H100,0.1,on", row))
    assert words(edits_between(timed(keys), *files)[0]) == edits


def test_a_status_comes_before_a_lost_row_and_larger_counts_before_smaller():
    before = table("a,pass,10", "b,pass,10", "c,pass,1", "z,pass,1")
    after = table("a,pass,11", "b,pass,30", "z,fail_accuracy,1")
    edits, _ = edits_between(config(), as_bytes({CUDA: before}), as_bytes({CUDA: after}))
    assert [edit.model for edit in sorted(edits, key=worst_edit_first)] == ["z", "c", "b", "a"]
