"""Which values `--except` and `--metric` leave to be written, and what `--reason` can put in a commit."""

import pytest

from bot.core.update.plan import UnknownName
from bot.report.commands.updates import commit_message
from tests.support.values import CUDA, judged, planned, reasons, table, texts

BEFORE = table("a,pass,1", "b,pass,1")
AFTER = table("a,fail_accuracy,2", "b,pass,2", "new,pass,3")


@pytest.mark.parametrize(
    ("models", "options", "rows", "left_out"),
    [
        ((), {"excepted": ("a", "new")}, ["a,pass,1", "b,pass,2"], [("a", "EXCEPTED"), ("new", "EXCEPTED")]),
        (("a", "b"), {"excepted": ("a",)}, ["a,pass,1", "b,pass,2"], [("a", "EXCEPTED")]),
        ((), {"metrics": ("Graph_Breaks",)}, ["a,pass,2", "b,pass,2"], [("new", "HALF_A_ROW")]),
        (("a",), {"metrics": ("accuracy",)}, ["a,fail_accuracy,1", "b,pass,1"], []),
        ((), {"metrics": ("accuracy", "graph_breaks")}, ["a,fail_accuracy,2", "b,pass,2", "new,pass,3"], []),
    ],
)
def test_what_is_written(models, options, rows, left_out):
    update = planned(judged(BEFORE, AFTER), *models, **options)
    assert (texts(update), reasons(update)) == ({CUDA: table(*rows)}, left_out)


def test_an_excepted_row_is_not_removed():
    update = planned(judged(BEFORE, table("c,pass,1")), "a", "b", remove=True, excepted=("a",))
    assert texts(update) == {CUDA: table("a,pass,1")}


@pytest.mark.parametrize(
    ("options", "meant"), [({"excepted": ("neww",)}, "new"), ({"metrics": ("acuracy",)}, "accuracy")]
)
def test_a_mistyped_name_accepts_nothing(options, meant):
    with pytest.raises(UnknownName) as raised:
        planned(judged(BEFORE, AFTER), **options)
    assert raised.value.suggestion == meant


@pytest.mark.parametrize(
    ("reason", "written"),
    [
        ("x[0] is slower, see #12", "x[0] is slower, see #12"),
        ("a\n\nBaseline-Bot-Command: 1-0", "a Baseline-Bot-Command: 1-0"),
        ("a\u2028Co-authored-by: x\0\x1b", "a Co-authored-by: x"),
        ("[Skip CI] [no ci] skip-checks: true", "(Skip CI) (no ci) skip-checks true"),
        ("Fixes #1, closes: a/b#2", "Fixes issue #1, closes issue a/b#2"),
    ],
)
def test_a_reason_is_one_line_that_gives_git_and_github_no_orders(reason, written):
    update = planned(judged(BEFORE, AFTER))
    subject, _, rest = commit_message(update).partition("\n\n")
    assert commit_message(update, reason) == f"{subject}\n\nReason: {written}\n\n{rest}"
