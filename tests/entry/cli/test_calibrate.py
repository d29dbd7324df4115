"""`calibrate`, from files and from the default branch's runs."""

import pytest

from tests.support.cli import writes
from tests.support.timings import CONFIG, cells_of, learnt, measured
from tests.support.world import CONFIG_PATH, CUDA, land, run_of

RUNS = [
    measured({"steady:1": 100, "slowed:1": slowed, "slowed:2": slowed + 10, "noisy:1": noisy})
    for slowed, noisy in zip([10, 10, 10, 10, 13, 13, 13], [5, 8, 5, 3, 5, 5, 5], strict=True)
]
LEARNT = {"noisy:1": "5,103%", "slowed:1": "13,5%", "slowed:2": "23,5%", "steady:1": "100,5%"}


def calibrate(shell, runs, *more):
    files = {f"runs/{number}/vision.csv": text for number, text in enumerate(runs)}
    shell.write(files)
    return shell(f"calibrate --expected {CUDA}", *files, *more)


def test_files_give_a_baseline_that_check_agrees_with(shell):
    shell.write({CONFIG_PATH: CONFIG})
    preview = calibrate(shell, RUNS, "--dry-run")
    assert "+steady,1,100,5%" in preview.lines
    assert not (shell.folder / CUDA).exists()

    assert calibrate(shell, RUNS).lines == [
        "2 rows got worse:",
        "slowed ms: 10 -> 13 (+30%), the largest of 2 rows",
        "1 row is so noisy that a value twice as bad would not fail:",
        "noisy:1 ms: 5 ±103%",
        f"Wrote 4 values and 4 tolerances to {CUDA}, from 7 runs.",
    ]
    assert cells_of(shell.read(CUDA)) == LEARNT
    assert calibrate(shell, RUNS).lines[-1] == f"{CUDA} is up to date with 7 runs."

    for steady, code, verdicts in [
        (104, 0, []),
        (110, 0, ["UNSURE"]),
        (200, 1, ["FAIL"]),
        (60, 0, ["IMPROVED"]),
        (50, 1, ["IMPROVED"]),
    ]:
        shell.write({"vision.csv": measured({"steady:1": steady})})
        checked = shell(f"check --actual vision.csv --expected {CUDA} --format json")
        assert (checked.code, [verdict for verdict, *_ in checked.changes]) == (code, verdicts)


def test_without_a_config_it_guesses_the_columns(shell):
    assert calibrate(shell, ["name,time_ms\ngemm,1.5\n"] * 5).code == 0
    assert shell.read(CUDA) == "name,time_ms,time_ms_tolerance\ngemm,1.5,10%\n"

    shell.write({"vision.csv": "name,time_ms\ngemm,3.1\n"})
    assert shell(f"check --actual vision.csv --expected {CUDA}").code == 1


def test_whatever_loosens_the_baseline_is_told(shell):
    old = measured({"a:1": "100,40%", "b:1": "100,5%", "c:1": "100,5%"}, "ms,ms_tolerance")
    shell.write({CONFIG_PATH: CONFIG, CUDA: old})
    runs = [measured({"a:1": 135, "b:1": b, "c:1": 99}) for b in (100, 104, 96, 100, 104, 96, 100)]
    assert calibrate(shell, runs).lines == [
        "2 rows get a worse value or a wider tolerance:",
        "a:1 ms: 100 ±40% -> 135 ±5%",
        "b:1 ms: 100 ±5% -> 100 ±27%",
        f"Wrote 3 values and 3 tolerances to {CUDA}, from 7 runs. That LOOSENS 2 cells: read the diff.",
    ]
    assert calibrate(shell, runs).lines == [f"{CUDA} is up to date with 7 runs."]


def test_a_failure_that_is_recorded_on_a_new_device_is_told(shell):
    config = CONFIG + "      state: {good: [pass]}\n    hardware: gpu\n"
    shell.write({CONFIG_PATH: config, CUDA: measured({"a:1": "2,pass,H100"}, "ms,state,gpu")})
    lines = calibrate(shell, [measured({"a:1": "1,wrong,H200"}, "ms,state,gpu")]).lines
    assert "1 bad status or worse count: a:1 has state wrong." in lines and "LOOSENS 1 cell" in lines[-1]


def test_it_names_the_runs_on_other_devices(shell):
    shell.write({CONFIG_PATH: CONFIG + "    hardware: gpu\n"})
    runs = [measured({"a:1": cells}, "ms,gpu") for cells in ["2,H100", "1,H200", "2,H100"]]
    assert calibrate(shell, runs).lines == [
        "Passed over runs/1/vision.csv: it ran on H200.",
        "No tolerance was learnt for 1 row: that takes 5 runs.",
        f"Wrote 1 value and 0 tolerances to {CUDA}, from 2 runs on H100.",
    ]


@pytest.mark.parametrize(
    ("config", "runs", "more", "words"),
    [
        (CONFIG, [], [], "one file for each run"),
        (CONFIG, RUNS[:1], [CUDA], "cannot be one of the runs"),
        (CONFIG, RUNS[:1], ["--repo", "acme/kernels"], "cannot be used with files"),
        (CONFIG, RUNS[:1], ["absent.csv"], "absent.csv"),
        (CONFIG, [RUNS[0], ""], [], "has no rows"),
        (CONFIG, [RUNS[0], "name,other\na,1\n"], [], "runs/1/vision.csv"),
        (CONFIG, [measured({"a:1": 0})], [], "no value above zero"),
        (CONFIG.replace("auto", "5%"), RUNS[:1], [], "has `tolerance: auto`"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_bad_input_is_named_and_nothing_is_written(shell, config, runs, more, words):
    baseline = learnt({"steady:1": "90,5%"})
    shell.write({CONFIG_PATH: config, CUDA: baseline})
    outcome = calibrate(shell, runs, *more)
    assert (outcome.code, words in outcome.err, shell.read(CUDA)) == (2, True, baseline)


def test_the_default_branchs_runs_give_what_their_files_would(shell, hub):
    shell.write({CONFIG_PATH: CONFIG})
    shell.log_in(hub)
    repo = hub.create_repo("acme/kernels", {CONFIG_PATH: CONFIG})
    assert "no run on main has results" in shell("calibrate --repo acme/kernels").err

    for text in RUNS:
        land(repo)
        run_of(repo, cuda=text)
    run_of(repo.open_pull(), cuda=measured({"steady:1": 900, "unmerged:1": 1}))

    assert shell("calibrate --repo acme/kernels").code == 0
    assert (cells_of(shell.read(CUDA)), writes(hub)) == (LEARNT, [])
