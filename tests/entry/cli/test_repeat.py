"""`--repeat`: a CI job measures again by itself."""

import pytest

from tests.support.timings import CONFIG, learnt, measured
from tests.support.world import CONFIG_PATH, CUDA, csv

FILES = f"--actual a.csv --expected {CUDA}"
STEADY = {f"steady:{size}": 100 for size in range(4)}
BUG = {"resnet50": "fail_accuracy,7"}
LACKING = csv({"hf_T5": None})


@pytest.fixture
def timed(shell):
    def write(**values):
        runs = {f"{name}.csv": measured(STEADY | {"gemm:1": value}) for name, value in values.items()}
        shell.write({CONFIG_PATH: CONFIG, CUDA: learnt(dict.fromkeys([*STEADY, "gemm:1"], "100,5%")), **runs})

    return write


@pytest.mark.parametrize(
    ("again", "code", "words"), [(101, 0, "PASS_AFTER_NOISE:"), (112, 1, "failed 2 of 2")]
)
def test_the_printed_line_settles_what_is_unsure(shell, timed, again, code, words):
    timed(a=110, b=again)
    first = shell(f"check {FILES}")
    line = next(line for line in first.lines if line.startswith("To settle what is unsure"))
    assert (first.code, first.lines[-1]) == (0, "Nothing blocks: 5 results checked, 1 of them unsure.")

    second = shell(line.partition("baseline-bot ")[2].replace("FILE", "b.csv"))
    assert (second.code, words in second.out, "--repeat FILE" in second.out) == (code, True, False)


def test_what_is_unsure_is_seen_in_json_and_in_a_green_step(shell, timed):
    timed(a=110)
    assert "--repeat FILE" in shell(f"check {FILES} --format json").err
    shell.export(GITHUB_ACTIONS="true")
    assert shell(f"check {FILES}").lines[-1].startswith(f"::warning file={CUDA},line=6,title=UNSURE::gemm:1")


@pytest.mark.parametrize(("values", "cell"), [((300, 101, 99), "100"), ((300, 130, 132), "132")])
def test_an_update_writes_the_level_of_all_measurements(shell, timed, values, cell):
    timed(**dict(zip("abc", values, strict=True)))

    assert shell(f"update {FILES} --repeat b.csv --repeat c.csv").code == 0
    assert f"gemm,1,{cell},5%" in shell.read(CUDA)


@pytest.mark.parametrize("repeat", [csv(), csv(base={"resnet50": "pass,7"})], ids=["both shards", "one row"])
def test_a_repeat_may_hold_any_of_the_rows(shell, repeat):
    first, second = csv({"resnet50": None}), csv(base=BUG)
    shell.write({CUDA: csv(), "a.csv": first, "b.csv": second, "again.csv": repeat})

    done = shell(f"check {FILES} --actual b.csv --complete --repeat again.csv")
    assert (done.code, "1 model flaked: resnet50" in done.lines) == (0, True)


@pytest.mark.parametrize(
    ("repeats", "code"),
    [([LACKING], 1), ([csv()], 0), ([csv(base={"hf_T5": "pass,5"})], 0), ([LACKING, csv()], 1)],
    ids=["twice", "once", "once, and repeated alone", "twice, and then it is there"],
)
def test_a_row_that_is_missing_is_weighed_like_any_change(shell, repeats, code):
    files = {f"again{number}.csv": text for number, text in enumerate(repeats)}
    shell.write({CUDA: csv(), "a.csv": LACKING, **files})

    assert shell(f"check {FILES} --complete --repeat {' --repeat '.join(files)}").code == code


@pytest.mark.parametrize(
    ("repeat", "words"), [("a.csv", "is given twice"), ("other.csv", "has no row of any")]
)
def test_what_is_no_repeat_is_refused(shell, repeat, words):
    shell.write({CUDA: csv(), "a.csv": csv(BUG), "other.csv": csv(base={"dinov2": "pass,0"})})

    done = shell(f"check {FILES} --repeat {repeat}")
    assert (done.code, words in done.err) == (2, True)
