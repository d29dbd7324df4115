"""Which cells a pull request edits, and what shows their new values."""

import pytest

from bot.core.ci.results import Cause, Why
from bot.core.config.feeds import is_left_out
from bot.core.review.edited_cells import edited_cells, with_trunks_support
from bot.report.pull.comment import render_pages
from bot.report.text import markdown as md
from bot.report.text.screen import SCREEN_LINES, line_count
from tests.support.values import CUDA, ROCM, as_bytes, assessed, config, job, judged, result, table

OLD = table("a,pass,5", "b,pass,1")
EDITED, DELETED = table("a,pass,0", "b,pass,1"), table("b,pass,1")
LOST = result(Cause(Why.CANCELLED), job(shard=2))


def cells_of(new, *results, old=OLD, settings=None, path=CUDA):
    before, after = as_bytes({path: old}), as_bytes({path: new})
    return edited_cells(settings or config(), before, after, judged(after, *results, settings=settings))


@pytest.mark.parametrize(
    ("new", "results", "wanted"),
    [
        pytest.param(EDITED, [EDITED], [("HERE", "")], id="measured"),
        pytest.param(EDITED, [OLD], [("OTHER_VALUE", "5")], id="another value"),
        pytest.param(EDITED, [], [("NOTHING", "")], id="no job"),
        pytest.param(EDITED, [DELETED], [("NOTHING", "")], id="the job lacks the row"),
        pytest.param(EDITED, [result(EDITED, job("rocm"))], [("NOTHING", "")], id="another platform's job"),
        pytest.param(OLD + "c,pass,2\n", [OLD], [("NOTHING", "")] * 2, id="a new row"),
        pytest.param(DELETED, [DELETED], [("HERE", "")], id="a row is gone"),
        pytest.param(DELETED, [OLD], [("OTHER_VALUE", "")], id="it is still reported"),
        pytest.param(DELETED, [DELETED, LOST], [("NOTHING", "")], id="a lost shard may have it"),
        pytest.param(table("a,pass,", "b,pass,1"), [], [("NOTHING", "")], id="blanked"),
        pytest.param(table("b,pass,1", "a,pass,5"), [], [], id="only sorted"),
    ],
)
def test_what_shows_an_edit(new, results, wanted):
    assert [(cell.support.name, cell.seen) for cell in cells_of(new, *results)] == wanted


def test_a_common_file_is_measured_by_the_jobs_that_fall_back_on_it():
    settings = config(fallback="expected/{suite}.csv")
    (cell,) = cells_of(EDITED, EDITED, settings=settings, path="expected/timm.csv")
    assert cell.is_measured


@pytest.mark.parametrize(
    ("new", "on_trunk", "wanted"),
    [
        (EDITED, EDITED, "TRUNK"),
        (EDITED, OLD, "NOTHING"),
        (DELETED, DELETED, "TRUNK"),
        (DELETED, OLD, "NOTHING"),
    ],
)
def test_trunk_can_match_an_edit_but_does_not_measure_it(new, on_trunk, wanted):
    (cell,) = with_trunks_support(config(), cells_of(new), as_bytes({CUDA: new}), [result(on_trunk)])
    assert (cell.support.name, cell.is_measured) == (wanted, False)


def test_thousands_of_edits_leave_the_first_screen_short():
    old, new = (table(*(f"model_{n},pass,{n + step}" for n in range(3_000))) for step in (1, 0))
    report, _ = render_pages(assessed(judged({}), edited_cells=cells_of(new, old=old)))
    assert "Edited cells: 3,000 not measured" in report
    assert md.size(report) <= md.MAX_BYTES
    assert line_count(report.partition("<details>")[0]) < SCREEN_LINES // 2


@pytest.mark.parametrize(
    ("unless", "jobs", "wanted"),
    [
        (None, [], False),
        ("rocm", [], True),
        ("xpu", [], False),
        ("perf", [job("rocm", prefix="perf ")], True),
        ("perf", [job("cuda", prefix="perf ")], False),
    ],
)
def test_a_baseline_whose_job_the_config_leaves_out(unless, jobs, wanted):
    assert is_left_out(config(unless=unless), ROCM, [each.name for each in jobs]) is wanted
