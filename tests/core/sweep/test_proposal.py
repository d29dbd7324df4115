import pytest

from bot.core.flaky.lists import FlakyEntry, parse_flaky_file
from bot.core.noise.trend import CLEAN_RUNS
from bot.core.sweep.proposal import propose
from tests.support.trunk import (
    CONFIG,
    CUDA,
    CUDA_JOB,
    FLAKY,
    ROCM,
    ROCM_JOB,
    config_with,
    counts,
    csv,
    files_with,
    speedups,
    statuses,
    sweep,
)

PASSING, FAILING = "m,pass,7 other,pass,0", "m,fail_accuracy,7 other,pass,0"
PROPOSING = config_with("sweep: {regressions: propose}")
CLEAN = statuses("P" * CLEAN_RUNS)


def texts(proposal):
    return {path: edit.new for path, edit in proposal.files.items()}


def merged(files, proposal):
    return files | {path: text.encode() for path, text in texts(proposal).items()}


def entries(proposal):
    return list(parse_flaky_file(FLAKY, proposal.files[FLAKY].new.encode()))


# The baseline, the runs, and the new baseline by default and with `regressions: propose`.
CASES = {
    "an improvement": ("m,pass,7", counts("7666"), "m,pass,6", "m,pass,6"),
    "a mended status": (FAILING, statuses("FPPP"), PASSING, PASSING),
    "a regression": ("m,pass,6", counts("6777"), None, "m,pass,7"),
    "a measurement, in the file's style": (
        "m,pass,7,1.00",
        speedups("1.2012 1.1987 1.2101"),
        "m,pass,7,1.20",
        "m,pass,7,1.20",
    ),
    "a new model": (
        "a,pass,1 z,pass,1",
        ["a,pass,1 m,pass,7 z,pass,1"] * 3,
        *["a,pass,1 m,pass,7, z,pass,1"] * 2,
    ),
    "a new model, two runs old": ("other,pass,0", statuses("-PP"), None, None),
    "half of a new row": ("a,pass,1", [f"a,pass,1 {row}" for row in counts("776")], None, None),
    "a crash's zeros": (PASSING, statuses("PCCC"), None, "m,fail_to_run,7 other,pass,0"),
    "fewer breaks because it fails": ("m,pass,7", ["m,pass,7"] + ["m,fail,2"] * 3, None, "m,fail,2"),
    "fewer breaks, for all that is known because it fails": ("m,pass,7", ["m,fail,2"] * 3, None, "m,fail,2"),
    "fewer breaks while it fails": ("m,pass,7", ["m,fail,7"] + ["m,fail,6"] * 3, "m,pass,6", "m,fail,6"),
    "a status from an infrastructure failure": ("m,pass,7", ["m,OOM,3"] * 3, None, None),
    "a new model that times out": ("a,pass,1", ["a,pass,1 m,timeout,3"] * 3, None, None),
    "a row that never reports": (PASSING, statuses("---"), None, None),
    "jobs that disagree": (
        "m,pass,7",
        [{CUDA_JOB: "m,pass,6", "bench (cuda, timm, 2)": "m,pass,5"}] * 3,
        None,
        None,
    ),
}


@pytest.mark.parametrize(("baseline", "runs", "by_default", "proposing"), CASES.values(), ids=CASES)
def test_what_is_written(baseline, runs, by_default, proposing):
    for config, rows in ((CONFIG, by_default), (PROPOSING, proposing)):
        assert texts(sweep(files_with(baseline), runs, config)[1]) == ({CUDA: csv(rows)} if rows else {})


@pytest.mark.parametrize(("baseline", "runs"), [case[:2] for case in CASES.values()], ids=CASES)
def test_once_merged_nothing_is_left(baseline, runs):
    files = merged(files_with(baseline), sweep(files_with(baseline), runs, PROPOSING)[1])
    assert not sweep(files, runs, PROPOSING)[1].files


def test_every_other_byte_stays():
    text = "# expected\r\nname,accuracy,graph_breaks,note\r\n\r\nz,pass,1,keep\r\n\r\n\r\nm, pass, 7,007"
    _, proposal = sweep({CUDA: text.encode()}, ["m,pass,6 z,pass,1"] * 3)
    assert texts(proposal) == {CUDA: text.replace(" 7,", " 6,")}


def test_a_job_without_a_baseline_gets_one():
    _, proposal = sweep(files_with("m,pass,7"), [{CUDA_JOB: "m,pass,7", ROCM_JOB: "m,pass,9"}] * 3)
    assert texts(proposal) == {ROCM: csv("m,pass,9,")}


def test_regressions_come_first_and_each_change_keeps_its_evidence():
    _, proposal = sweep(files_with("a,pass,7 z,pass,7"), ["a,pass,6 z,pass,8"] * 3, PROPOSING)
    assert [(step.finding.model, change.value) for step, change in proposal.changes] == [
        ("z", "8"),
        ("a", "6"),
    ]


@pytest.mark.parametrize("config", [CONFIG, PROPOSING], ids=["default", "proposing"])
def test_a_rocm_flake_is_listed_for_rocm_alone_and_no_baseline_changes(config):
    files = files_with(PASSING, PASSING)
    runs = [{CUDA_JOB: PASSING, ROCM_JOB: rows} for rows in statuses("PFPFPFFF")]
    _, proposal = sweep(files, runs, config)
    assert list(proposal.files) == [FLAKY]
    assert entries(proposal) == [
        FlakyEntry("rocm", "m", ("accuracy",), (ROCM,), file=FLAKY, values=("fail_accuracy",))
    ]
    assert not sweep(merged(files, proposal), runs, config)[1].files


@pytest.mark.parametrize(("letters", "may_be_absent"), [("P-P-P", True), ("----PFPFP", False)])
def test_only_a_row_that_comes_and_goes_may_be_absent(letters, may_be_absent):
    (entry,) = entries(sweep(files_with(PASSING), statuses(letters))[1])
    assert entry.may_be_absent is may_be_absent


@pytest.mark.parametrize(
    ("flaky", "runs", "values"),
    [
        (None, "7877677", ("6", "8")),
        (None, "7878799", ("8",)),  # The newest value may be a regression.
        ("cuda: [{model: m, values: [8]}]", "78787977", ("8", "9")),
    ],
)
def test_an_entry_lists_the_values_that_came_and_went(flaky, runs, values):
    (entry,) = entries(sweep(files_with("m,pass,7", flaky=flaky), counts(runs))[1])
    assert entry.values == values


def test_a_listed_cells_lasting_move_to_another_value_is_a_regression():
    found, proposal = sweep(
        files_with("m,pass,7", flaky="cuda: [{model: m, values: [8]}]"), counts("78787999")
    )
    assert ([change.finding.actual for change in found.changes], proposal.files) == (["9"], {})


def test_of_a_measurement_only_a_lost_row_is_listed():
    runs = [f"other,pass,0 {row}" for row in ["m,pass,7,1", "", "m,pass,7,1", "m,pass,7,0.5"] * 3]
    (entry,) = entries(sweep(files_with("m,pass,7,1.00 other,pass,0"), runs)[1])
    assert (entry.may_be_absent, entry.values) == (True, ())


def test_a_flake_that_spreads_widens_its_one_entry():
    flaky = "# Ask before editing.\ncuda:\n  - model: m\n    baselines: [dynamic_timm]\n"
    _, proposal = sweep(files_with(PASSING, flaky=flaky), statuses("PFPFP"))
    assert texts(proposal) == {FLAKY: flaky.replace("timm]", f"timm, {CUDA}]")}


def test_a_clean_entry_goes_and_the_rest_of_the_file_stays():
    flaky = "# Ask before editing.\ncuda:\n  - m\n  - elsewhere  # Still bad.\n"
    _, proposal = sweep(files_with(PASSING, flaky=flaky), CLEAN)
    assert texts(proposal) == {FLAKY: flaky.replace("  - m\n", "")}


def test_a_flake_that_is_over_is_not_listed_again_once_its_entry_has_gone():
    files, runs = files_with(PASSING, flaky="cuda: [m]"), statuses("PFPFPF") + CLEAN
    _, proposal = sweep(files, runs)
    assert entries(proposal) == []
    assert not sweep(merged(files, proposal), runs)[1].files


def test_a_python_list_is_never_edited():
    config = config_with("flaky: {scripts: [{path: check.py, variable: flaky_models}]}")
    found, proposal = sweep(files_with(PASSING) | {"check.py": b"flaky_models = {'m'}"}, CLEAN, config)
    assert (len(found.clean_entries), proposal.files) == (1, {})


def test_a_flaky_file_that_cannot_be_edited_does_not_hold_up_the_baselines():
    runs = [rows.replace("other,pass,0", "other,pass,1") for rows in statuses("PFPFP")]
    _, proposal = sweep(files_with("m,pass,7 other,pass,2", flaky="cuda: ["), runs)
    assert (list(proposal.files), proposal.flakes) == ([CUDA], ())
    assert [error.file for error in proposal.errors] == [FLAKY]


# The files, the runs so far, and what later nights add.
PROPOSALS = {
    "a count": (files_with("m,pass,7"), counts("7666"), [*counts("66"), None, *counts("6")]),
    "a measurement": (
        files_with("m,pass,7,1.00"),
        speedups("1.00 1.20 1.21 1.19"),
        speedups("1.22 1.23 1.22 1.18"),
    ),
    "a count that goes on flaking": (
        files_with("m,pass,7", flaky="cuda: [m]"),
        counts("87777" * 8 + "55556" * 5),
        counts("5665565"),
    ),
    "a measurement that goes on flaking": (
        files_with("m,pass,7,1.00", flaky="cuda: [m]"),
        speedups("1.2 1 1 1 1 " * 8 + "1.19 1.20 1.20 1.21 1.5 " * 5),
        speedups("1.22 1.5 1.23 1.22 1.22"),
    ),
    "a new model": (files_with("other,pass,0"), statuses("-PPP"), statuses("PP")),
    "a flake": (files_with(PASSING), statuses("PFPFP"), statuses("PFFPFP")),
    "a clean entry": (files_with(PASSING, flaky="cuda: [m]"), CLEAN, statuses("PP")),
}


@pytest.mark.parametrize(("files", "runs", "later"), PROPOSALS.values(), ids=PROPOSALS)
def test_a_proposal_is_the_same_from_night_to_night(files, runs, later):
    _, first = sweep(files, runs)
    assert first.files
    for night in range(len(later)):
        _, again = sweep(files, runs + later[: night + 1])
        assert (again.digest, again.ids) == (first.digest, first.ids)


@pytest.mark.parametrize(("files", "runs", "later"), PROPOSALS.values(), ids=PROPOSALS)
def test_what_a_person_declined_is_not_proposed_again(files, runs, later):
    declined = frozenset(sweep(files, runs)[1].ids)
    assert declined
    assert not propose(sweep(files, runs + later)[0], CONFIG, files, declined).files


def test_declining_one_change_leaves_room_for_others():
    files = files_with("a,pass,7 m,pass,7 z,pass,7")
    declined = frozenset(sweep(files, ["a,pass,6 m,pass,6 z,pass,7"] * 3)[1].ids)
    found, _ = sweep(files, ["a,pass,6 m,pass,5 z,pass,6"] * 3)
    assert texts(propose(found, CONFIG, files, declined)) == {CUDA: csv("a,pass,7 m,pass,5 z,pass,6")}


def test_the_digest_changes_with_the_value_and_with_the_file_beneath():
    cases = [("m,pass,7", "666"), ("m,pass,7", "555"), ("m,pass,7 z,,", "666")]
    assert len({sweep(files_with(rows), counts(runs))[1].digest for rows, runs in cases}) == 3
