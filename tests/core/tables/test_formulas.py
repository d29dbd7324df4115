import pytest

from bot.core.errors import BadInput
from bot.core.noise.calibration import calibrate
from bot.core.tables.formulas import is_formula
from bot.report.terminal.calibration import calibration_lines
from bot.report.trunk.sweep import issue_body
from tests.support import trunk
from tests.support.values import CUDA, config, judged, planned, reasons, result, table, texts

FORMULAS = ['=HYPERLINK("https://a.test")', "+cmd|'/c calc'!A0", "@SUM(1+1)", "-2+3+cmd", "=1", "＝A1", "-A1"]
HIDDEN = [" =A1", "\t=A1", "\ufeff=A1", '"=A1', "a;=A1", "a,+A1", "a\t@A1", "a\n-A1", "a\r=A1"]
TEXTS = ["-3", "+1.5e-3", "-0,25", "-10%", "-", "--", "a=b", "c++", "a@b", "sum(1, -1)", "gcc -O3", ""]
REASON = "which a spreadsheet would run"
TIMED = "name,ms,unit,gpu"
AUTO = config(measured=None, hardware="gpu", metrics={"ms": {"better": "lower", "tolerance": "auto"}})


def test_what_is_a_formula():
    assert list(filter(is_formula, FORMULAS + HIDDEN + TEXTS)) == FORMULAS + HIDDEN


@pytest.mark.parametrize("text", FORMULAS[:3])
@pytest.mark.parametrize("row", ["{},pass,1", "new,{},1", "old,{},1"])
def test_an_update_leaves_out_a_formula_even_if_named_and_records_the_rest(text, row):
    name = row.partition(",")[0].format(text)
    judgement = judged(table("a,pass,1", "old,pass,1"), table("a,pass,-2", row.format(trunk.quoted(text))))
    update = planned(judgement, "a", name)
    assert texts(update) == {CUDA: table("a,pass,-2", "old,pass,1")}
    assert reasons(update) == [(name, "FORMULA")]


@pytest.mark.parametrize(
    "actual",
    [
        table("m,1,=A1,H100", header=TIMED),
        table("m,1,ms,=A1", header=TIMED),
        table("m,1,ms,H100", header="name,ms,=a1_unit,gpu"),
    ],
    ids=["unit", "device", "title"],
)
def test_a_new_file_takes_no_formula_from_beside_the_value(actual):
    update = planned(judged({}, actual, settings=AUTO), settings=AUTO)
    assert (texts(update), reasons(update)) == ({}, [("m", "FORMULA")])


def test_a_row_that_a_person_has_added_is_kept_up_to_date():
    assert texts(planned(judged(table("-O3,pass,2"), table("-O3,pass,1")))) == {CUDA: table("-O3,pass,1")}


def test_the_sweep_proposes_no_formula_and_its_issue_says_why():
    settings = trunk.config_with("sweep: {regressions: propose}")
    runs = ["a,pass,1 b,@A1,2 =A1,pass,1 c,pass,2"] * 3
    found, proposal = trunk.sweep(trunk.files_with("a,pass,2 b,pass,2 c,pass,2"), runs, config=settings)
    assert proposal.files[trunk.CUDA].new == trunk.csv("a,pass,1 b,pass,2 c,pass,2")
    (line,) = (line for line in issue_body(found, proposal, trunk.REPO_URL).splitlines() if REASON in line)
    assert "`=A1`" in line and "`b`" in line


def calibrated(*rows):
    baseline = judged(table("a,5,ms,A100", header=TIMED), table(header=TIMED), settings=AUTO).baselines[CUDA]
    run = [result(table(*rows, header=TIMED), settings=AUTO)]
    return calibrate(baseline, {f"run{number}": run for number in range(3)})


def test_calibrate_leaves_out_a_formula_and_says_why():
    done = calibrated("a,4,ms,A100", "=A1,1,ms,A100", "b,1,=A1,A100")
    assert "=" not in done.files[CUDA].new and "a,4," in done.files[CUDA].new
    (line,) = (line for line in calibration_lines(done, dry_run=False) if REASON in line)
    assert line.startswith("Left out =A1 and 1 more: ")
    assert not calibrated("=A1,1,ms,A100").files
    with pytest.raises(BadInput, match="a device that a spreadsheet would run"):
        calibrated("a,4,ms,=A1")
