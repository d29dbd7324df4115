"""An update leaves a row alone if trunk has changed it, unless both sides would end up the same."""

import pytest

from bot.core.update.conflicts import find_conflicts
from bot.core.update.plan import Selection, plan_update
from tests.support.values import CUDA, ROCM, as_bytes, config, job, judged, reasons, result, table, texts

ROW = frozenset({(CUDA, ("m",))})


def with_row(cells):
    return table("a,pass,1", *([f"m,{cells}"] if cells else []))


def test_trunk_deleting_the_file_conflicts_with_each_row():
    files = as_bytes({CUDA: table("m,pass,1")})
    assert find_conflicts(judged(files, table("m,pass,2")), files, files, {}) == ROW


@pytest.mark.parametrize(
    ("fork_point", "head", "actual", "trunk", "conflicts"),
    [
        pytest.param("pass,1", "pass,1", "pass,2", "pass,1", False, id="trunk is as it was"),
        pytest.param("pass,1", "pass,1", "pass,2", "pass,3", True, id="trunk has another value"),
        pytest.param("pass,1", "pass,1", "pass,2", "pass,2", False, id="trunk has the same edit"),
        pytest.param("pass,1", "pass,1", "pass,2", "fail,1", True, id="trunk changed another cell"),
        pytest.param("pass,1", "pass,1", "fail,2", "pass,2", True, id="trunk has half of the edit"),
        pytest.param("pass,1", "pass,3", "pass,2", "pass,3", False, id="the branch has trunk's edit"),
        pytest.param("pass,1", "pass,1", "pass,1", "pass,3", True, id="only trunk changed"),
        pytest.param("pass,1", "pass,1", "pass,1", None, True, id="only trunk removed it"),
        pytest.param("pass,1", "pass,1", "pass,2", None, True, id="trunk removed a changed row"),
        pytest.param("pass,1", "pass,1", None, None, False, id="both remove it"),
        pytest.param("pass,1", "pass,1", None, "pass,3", True, id="trunk changed a row that is gone"),
        pytest.param("pass,1", "pass,1", "pass,", "pass,", False, id="both blank a cell"),
        pytest.param(None, None, "pass,2", "pass,2", True, id="both add the row, perhaps in two places"),
        pytest.param(None, None, "pass,2", "pass,3", True, id="both add different rows"),
    ],
)
def test_which_rows_conflict(fork_point, head, actual, trunk, conflicts):
    files = (as_bytes({CUDA: with_row(cells)}) for cells in (head, fork_point, trunk))
    assert find_conflicts(judged(with_row(head), with_row(actual)), *files) == (ROW if conflicts else set())


def test_trunks_edit_of_another_row_does_not_hold_this_one():
    head, trunk = as_bytes({CUDA: with_row("pass,1")}), as_bytes({CUDA: table("a,pass,5", "m,pass,1")})
    assert find_conflicts(judged(head, with_row("pass,2")), head, head, trunk) == {(CUDA, ("a",))}


@pytest.mark.parametrize("on_trunk", [with_row("pass,1"), "not a baseline\n"])
def test_a_file_that_is_unchanged_or_broken_on_trunk_hides_no_conflict_in_another(on_trunk):
    head = as_bytes({ROCM: with_row("pass,1"), CUDA: with_row("pass,1")})
    judgement = judged(head, result(with_row("pass,2"), job("rocm")), with_row("pass,2"))
    trunk = as_bytes({ROCM: on_trunk, CUDA: with_row("pass,3")})
    assert find_conflicts(judgement, head, head, trunk) == ROW


def test_a_file_that_trunk_has_added_is_not_compared_with_the_common_one():
    settings, head = config(fallback="common/{suite}.csv"), as_bytes({"common/timm.csv": table("m,pass,3")})
    judgement = judged(head, table("m,pass,2"), settings=settings)
    assert find_conflicts(judgement, head, head, head | as_bytes({CUDA: table("m,pass,3")})) == ROW


@pytest.mark.parametrize(
    ("actual", "selection", "written"),
    [
        (table("a,pass,2", "m,pass,2"), Selection(("a", "m")), table("a,pass,2", "m,pass,1")),
        (table(), Selection(("a", "m"), remove=True), table("m,pass,1")),
    ],
)
def test_a_conflicting_row_is_neither_written_nor_removed_even_if_named(actual, selection, written):
    judgement = judged(with_row("pass,1"), actual + "z,pass,1\n")
    update = plan_update(judgement, config().update, selection, ROW)
    assert (texts(update), reasons(update)) == ({CUDA: written}, [("m", "BEHIND_BASE")])
