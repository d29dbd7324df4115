from dataclasses import replace

import pytest

from bot.core.flaky.lists import FlakyList
from bot.core.noise.series import AS_EXPECTED
from bot.core.noise.trend import CLEAN_RUNS
from bot.core.sweep.health import IDLE_RUNS, trunk_health, usable_runs, without_outdated
from bot.core.sweep.history import TrunkRun, replay
from bot.core.sweep.items import Flake, Noisy, WrongBaseline
from bot.core.verdicts.rules import Verdict
from tests.support.trunk import (
    CONFIG,
    CUDA,
    CUDA_JOB,
    FLAKY,
    ROCM,
    ROCM_JOB,
    config_with,
    counts,
    files_with,
    history,
    run_at,
    speedups,
    statuses,
    sweep,
)

PASSING, FAILING = "m,pass,7 other,pass,0", "m,fail_accuracy,7 other,pass,0"
TIMED = "m,pass,7,1.00"
SECOND_SHARD = "bench (cuda, timm, 2)"


def changes_of(found):
    return [(s.finding.model, s.finding.metric, s.finding.verdict, s.finding.actual) for s in found.changes]


def breaks(verdict, value):
    return [("m", "graph_breaks", Verdict[verdict], value)]


def speedup(verdict, value):
    return [("m", "speedup", Verdict[verdict], value)]


STEPS = {
    "nothing moved": ("m,pass,7", counts("7777"), []),
    "two runs agree": ("m,pass,7", counts("7766"), []),
    "three runs agree": ("m,pass,7", counts("7666"), breaks("IMPROVED", "6")),
    "three runs are better, and disagree": ("m,pass,7", counts("7656"), []),
    "the newest run is back": ("m,pass,7", counts("766667"), []),
    "a regression": ("m,pass,7", counts("7888"), breaks("FAIL", "8")),
    "already recorded": ("m,pass,6", counts("77666"), []),
    "one number in several spellings": ("m,pass,7", counts(["6.0", "06", "6"]), breaks("IMPROVED", "6")),
    "a lost job does not count": ("m,pass,7", [*counts("766"), None], []),
    "nor break a streak": ("m,pass,7", [*counts("66"), None, *counts("6")], breaks("IMPROVED", "6")),
    "a mended status": (FAILING, statuses("FPPP"), [("m", "accuracy", Verdict.IMPROVED, "pass")]),
    "a crash's zeros are no gain": (
        PASSING,
        statuses("PCCC"),
        [("m", "accuracy", Verdict.FAIL, "fail_to_run")],
    ),
    "noise within tolerance": (TIMED, speedups("1.04 0.96 1.05 0.95 1.03"), []),
    "a measurement takes its median": (TIMED, speedups("1.00 1.22 1.20 1.19"), speedup("IMPROVED", "1.20")),
    "a slower measurement": (TIMED, speedups("1.00 0.80 0.81 0.82"), speedup("FAIL", "0.81")),
    "measurements that are better, and far apart": (TIMED, speedups("1.2 1.5 1.9"), []),
    "the second of two gains": (
        TIMED,
        speedups("1.2 1.2 1.2 1.5 1.51 1.52 1.53"),
        speedup("IMPROVED", "1.51"),
    ),
    "a gain at the edge of the tolerance": (
        TIMED,
        speedups("1.00 1.06 1.04 1.07 1.04 1.06 1.06"),
        speedup("IMPROVED", "1.06"),
    ),
}


@pytest.mark.parametrize(("baseline", "runs", "steps"), STEPS.values(), ids=STEPS)
def test_steps(baseline, runs, steps):
    found, _ = sweep(files_with(baseline), runs)
    assert changes_of(found) == steps
    assert not found.of(Flake)


@pytest.mark.parametrize(("agree", "steps"), [(1, 1), (4, 1), (5, 0)])
def test_the_config_says_how_many_runs_must_agree(agree, steps):
    found, _ = sweep(files_with("m,pass,7"), counts("76666"), config_with(f"sweep: {{agree: {agree}}}"))
    assert len(found.changes) == steps


def test_a_step_knows_its_last_good_and_first_bad_run():
    (step,) = sweep(files_with("m,pass,7"), [*counts("77"), None, *counts("88888")])[0].changes
    assert (step.before, step.runs) == (run_at(1), [run_at(3), run_at(4), run_at(5)])


def test_a_step_older_than_the_history_has_no_last_good_run():
    (step,) = sweep(files_with("m,pass,7"), counts("888"))[0].changes
    assert step.before is None


def test_runs_are_counted_for_each_baseline():
    runs = [{CUDA_JOB: "m,pass,6", ROCM_JOB: "m,pass,6"}] * 2 + [{CUDA_JOB: "m,pass,6"}]
    found, _ = sweep(files_with("m,pass,7", "m,pass,7"), runs)
    assert [step.finding.baseline for step in found.changes] == [CUDA]


def test_a_lost_shard_says_nothing_of_its_models_and_the_other_still_counts():
    runs = [{CUDA_JOB: "m,pass,6", SECOND_SHARD: None}] * 3
    assert changes_of(sweep(files_with(PASSING), runs)[0]) == breaks("IMPROVED", "6")


def test_an_unstable_job_teaches_nothing():
    found, _ = sweep(files_with("m,pass,7"), [{"bench (cuda, timm, 1, unstable)": "m,pass,6"}] * 3)
    assert not found.changes


FLAPS = {
    "fails one night and passes the next": (PASSING, statuses("PFPFPF"), [1, 3, 5]),
    "passes by luck, three times running": (FAILING, statuses("FPFFPFPPP"), [1, 4, 6, 7, 8]),
    "crashes": (PASSING, statuses("PPCPPPCP"), [2, 6]),
    "a count": ("m,pass,7", counts("7677767"), [1, 5]),
    "what it held before is no evidence": ("m,pass,7", counts("999978787"), [5, 7]),
    "nor is the time before it had a row": (PASSING, statuses("----PFPFP"), [5, 7]),
}


@pytest.mark.parametrize(("baseline", "runs", "strays"), FLAPS.values(), ids=FLAPS)
def test_back_and_forth_is_a_flake_and_never_a_step(baseline, runs, strays):
    found, _ = sweep(files_with(baseline), runs)
    (flake,) = found.of(Flake)
    assert [seen.run.id for seen in flake.record if seen.value != AS_EXPECTED] == strays
    assert not found.changes


@pytest.mark.parametrize(("flaky", "noisy"), [(None, 1), ("cuda: [m]", 0)])
def test_a_measurement_that_goes_back_and_forth_is_noisy_and_never_gets_a_flaky_entry(flaky, noisy):
    found, proposal = sweep(files_with(TIMED, flaky=flaky), speedups("1 1.3 1 1.01 1.2 1"))
    assert (len(found.of(Noisy)), found.changes, proposal.files) == (noisy, [], {})


@pytest.mark.parametrize("letters", ["PPFPP", "PPFFFFPPP", "PPPFPF"])
def test_one_change_and_its_revert_is_nothing(letters):
    found, _ = sweep(files_with(PASSING), statuses(letters))
    assert (found.changes, found.of(Flake), found.of(WrongBaseline)) == ([], [], [])


@pytest.mark.parametrize(
    ("flaky", "flakes"),
    [
        ("cuda: [m]", 0),
        ("all: [m]", 0),
        ("rocm: [m]", 1),
        ("cuda: [{model: m, metrics: [graph_breaks]}]", 1),
        ("cuda: [{model: m, baselines: [torchbench]}]", 1),
    ],
)
def test_a_flake_is_news_unless_an_entry_covers_it(flaky, flakes):
    assert len(sweep(files_with(PASSING, flaky=flaky), statuses("PFPFP"))[0].of(Flake)) == flakes


@pytest.mark.parametrize(("passes", "steps"), [(3, 0), (CLEAN_RUNS - 1, 0), (CLEAN_RUNS, 1)])
def test_a_listed_model_with_no_record_of_its_baseline_must_hold_a_new_value_for_long(passes, steps):
    found, _ = sweep(files_with(FAILING, flaky="cuda: [m]"), statuses("F" + "P" * passes))
    assert (len(found.changes), len(found.of(WrongBaseline))) == (steps, 1 - steps)


def test_a_row_that_comes_and_goes_still_has_a_value():
    found, _ = sweep(files_with(FAILING), statuses("F-F-FPP-P"))
    assert changes_of(found) == [("m", "accuracy", Verdict.IMPROVED, "pass")]
    assert found.of(Flake)


@pytest.mark.parametrize(
    ("baseline", "runs", "usual"),
    [
        ("m,pass,7", counts("5565565"), ["5"]),
        ("m,pass,7", counts("7767767"), []),
        ("m,pass,7", counts("767676"), []),
        ("other,pass,0", statuses("P-P-P"), ["pass", "7"]),
    ],
)
def test_a_flake_whose_usual_value_is_not_the_baseline_has_a_wrong_baseline(baseline, runs, usual):
    found, proposal = sweep(files_with(baseline), runs)
    assert [item.finding.actual for item in found.of(WrongBaseline)] == usual
    assert not proposal.changes


FALLS = counts("87777" * 8 + "55556" * 4)
GAINS = {
    "a count": ("m,pass,7", FALLS, breaks("IMPROVED", "5")),
    "not the better flake": ("m,pass,7", counts("67777" * 8 + "55554" * 4), breaks("IMPROVED", "5")),
    "a status that now fails as rarely as it passed": (
        FAILING,
        statuses("PFFFF" * 8 + "PPPPF" * 9),
        [("m", "accuracy", Verdict.IMPROVED, "pass")],
    ),
    "a status that goes on crashing": (
        FAILING,
        statuses("CFFFF" * 8 + "PPPPC" * 4),
        [("m", "accuracy", Verdict.IMPROVED, "pass")],
    ),
    "a measurement, not its better flake": (
        TIMED,
        speedups("1.2 1 1 1 1 " * 8 + "1.5 1.19 1.20 1.20 1.21 " * 4),
        speedup("IMPROVED", "1.20"),
    ),
    "measurements that are better, and far apart": (TIMED, speedups("1 1.2 1 " * 9 + "1.2 1.5 1.9 " * 9), []),
    "a regression is for a person": ("m,pass,7", counts("67777" * 8 + "99998" * 4), []),
    "passes every other night": (FAILING, statuses("F" * 40 + "PF" * 30), []),
    "better in two runs of five": ("m,pass,7", counts("7" * 40 + "77766" * 12), []),
}


@pytest.mark.parametrize("flaky", [None, "cuda: [m]"], ids=["unlisted", "listed"])
@pytest.mark.parametrize(("baseline", "runs", "steps"), GAINS.values(), ids=GAINS)
def test_a_cell_that_goes_on_flaking_can_still_improve(baseline, runs, steps, flaky):
    found, proposal = sweep(files_with(baseline, flaky=flaky), runs)
    assert changes_of(found) == steps
    assert len(proposal.changes) == len(steps)
    assert not (steps and found.of(WrongBaseline))


@pytest.mark.parametrize(("edited_at", "steps"), [(41, 1), (55, 0)])
def test_a_flaking_cells_gain_rests_on_runs_newer_than_its_last_edit(edited_at, steps):
    found, _ = sweep(files_with("m,pass,7", flaky="cuda: [m]"), FALLS)
    then = {run_at(i).sha: files_with("m,pass,7" if i >= edited_at else "m,pass,5") for i in range(60)}
    assert len(without_outdated(found, CONFIG, then).changes) == steps


CLEAN = "P" * CLEAN_RUNS
RECORDS = {
    "long enough": ("cuda: [m]", statuses("F" + CLEAN), True),
    "one run short": ("cuda: [m]", statuses("F" + CLEAN[1:]), False),
    "too young": ("cuda: [m]", statuses(CLEAN[1:]), False),
    "a lost job is not a clean run": ("cuda: [m]", [*statuses(CLEAN[1:]), None], False),
    "a lost row is not either": ("cuda: [m]", statuses(CLEAN + "-P"), False),
    "a platform without runs": ("rocm: [m]", statuses(CLEAN), False),
    "a model without runs": ("cuda: [gone]", statuses(CLEAN), False),
    "only its metrics count": ("cuda: [{model: m, metrics: [graph_breaks]}]", statuses(CLEAN + "F"), True),
    "clean on one platform of two": (
        "all: [m]",
        [{CUDA_JOB: PASSING, ROCM_JOB: rows} for rows in statuses(CLEAN + "FP")],
        False,
    ),
    "never measured on one of two": ("all: [m]", [{CUDA_JOB: PASSING, ROCM_JOB: None}] * CLEAN_RUNS, False),
}


@pytest.mark.parametrize(("flaky", "runs", "cleared"), RECORDS.values(), ids=RECORDS)
def test_clean_record(flaky, runs, cleared):
    assert bool(sweep(files_with(PASSING, PASSING, flaky), runs)[0].clean_entries) is cleared


def test_an_unreadable_baseline_is_an_error_and_the_others_are_still_read():
    files = files_with("m,pass,7 other,pass,0", "m,pass,seven", "all: [other]")
    found, _ = sweep(files, [{CUDA_JOB: "m,pass,6 other,pass,0", ROCM_JOB: PASSING}] * CLEAN_RUNS)
    assert [(error.file, error.line) for error in found.errors] == [(ROCM, 2)]
    assert changes_of(found) == breaks("IMPROVED", "6")
    assert not found.clean_entries


def test_a_baseline_without_a_job():
    files = files_with(PASSING, PASSING) | {"README.md": b""}
    assert sweep(files, statuses("PPP"))[0].without_job == [ROCM]


@pytest.mark.parametrize(("idle", "without_job"), [(IDLE_RUNS - 1, []), (IDLE_RUNS, [ROCM])])
def test_a_job_that_was_taken_away_leaves_no_stale_step(idle, without_job):
    found, _ = sweep(files_with(PASSING, FAILING), [{ROCM_JOB: PASSING}] * 3 + statuses("P" * idle))
    assert found.without_job == without_job
    assert len(found.changes) == 1 - len(without_job)


def test_a_rare_workflow_is_not_crowded_out_by_a_busy_one():
    runs = history([{ROCM_JOB: PASSING}], "nightly") + history(statuses("P" * 50), start=1)
    assert trunk_health(CONFIG, files_with(PASSING, PASSING), runs).without_job == []


def test_a_job_without_a_baseline():
    found, _ = sweep(files_with(PASSING), [{CUDA_JOB: PASSING, ROCM_JOB: PASSING}])
    assert found.without_baseline == [ROCM]


def test_a_row_that_never_reports():
    found, proposal = sweep(files_with(PASSING), statuses("---"))
    assert {(step.finding.model, step.finding.verdict) for step in found.changes} == {
        ("m", Verdict.NO_RESULT)
    }
    assert not proposal.files


@pytest.mark.parametrize(("lost", "listed"), [(2, []), (3, [ROCM])])
def test_a_baseline_whose_jobs_keep_leaving_nothing(lost, listed):
    runs = [{CUDA_JOB: PASSING, ROCM_JOB: rows} for rows in [PASSING] + [None] * lost]
    assert sweep(files_with(PASSING, PASSING), runs)[0].without_results == listed


@pytest.mark.parametrize(
    ("runs", "no_results"),
    [
        ([], True),
        ([{}, {}], True),
        ([None], True),
        ([PASSING, None, None, None], True),
        ([PASSING, None, None], False),
        ([PASSING], False),
    ],
)
def test_no_results(runs, no_results):
    assert sweep(files_with(PASSING), runs)[0].no_results is no_results


def ten_models(crashed=0, first="pass,7", crash="fail_to_run,0,,0"):
    rows = [f"m{index},{crash if index <= crashed else 'pass,7'}" for index in range(1, 10)]
    return " ".join([f"m0,{first}", *rows])


@pytest.mark.parametrize(("crashed", "outages", "steps"), [(2, [], 3), (3, [1, 2, 3], 0)])
def test_runs_in_which_many_models_crash_teach_nothing(crashed, outages, steps):
    found, _ = sweep(files_with(ten_models()), [ten_models()] + [ten_models(crashed, "pass,6")] * 3)
    assert ([outage.run.id for outage in found.outages], len(found.changes)) == (outages, steps)


@pytest.mark.parametrize("outage", [ten_models(9), "m0,pass,7"], ids=["crashes", "lost rows"])
def test_repeated_outages_make_no_model_flaky(outage):
    found, _ = sweep(files_with(ten_models()), [ten_models(), outage] * 4)
    assert (len(found.history.timelines[CUDA].runs), found.of(Flake)) == (4, [])


def six_others(first):
    """A run in which six of the models m1 to m9 crash, starting with this one."""
    crashed = {(first + offset) % 9 + 1 for offset in range(6)}
    return " ".join(f"m{i},{'fail_to_run,0,,0' if i in crashed else 'pass,7'}" for i in range(10))


# The runs after a good one, and then how many models have regressed and how many recent runs are passed over.
LONG_OUTAGES = {
    "five runs": ([ten_models(4)] * 5, 0, 3),
    "six runs": ([ten_models(4)] * 6, 4, 0),
    "every model": ([ten_models(9, "fail_to_run,0,,0")] * 6, 10, 0),
    "a lost job does not count": ([ten_models(4)] * 5 + [None], 0, 2),
    "nor start the count again": ([ten_models(4)] * 3 + [None] + [ten_models(4)] * 3, 4, 0),
    "another model fails now and then": ([ten_models(4), ten_models(5), ten_models(4)] * 2, 4, 0),
    "other models each time": ([six_others(first) for first in range(12)], 0, 3),
    "it has ended": ([ten_models(4)] * 12 + [ten_models()] * 3, 0, 0),
    "an outage on top of it": ([ten_models(4)] * 6 + [ten_models(9)], 4, 1),
}


@pytest.mark.parametrize(("runs", "regressed", "outages"), LONG_OUTAGES.values(), ids=LONG_OUTAGES)
def test_an_outage_that_keeps_hitting_the_same_models_is_a_regression(runs, regressed, outages):
    found, proposal = sweep(files_with(ten_models()), [ten_models(), *runs])
    assert [(change.before, change.runs[0]) for change in found.changes] == [
        (run_at(0), run_at(1))
    ] * regressed
    assert (len(found.outages), proposal.changes) == (outages, [])


def test_a_rare_workflows_outage_is_not_hidden_by_a_busy_one():
    nightly = history([{ROCM_JOB: ten_models()}, {ROCM_JOB: ten_models(4)}], "nightly")
    runs = nightly + history(statuses("P" * 9), start=2)
    (outage,) = trunk_health(CONFIG, files_with(PASSING, ten_models()), runs).outages
    assert outage.failed == {ROCM: {("m1",), ("m2",), ("m3",), ("m4",)}}


def test_an_outage_on_one_platform_leaves_the_other_its_runs():
    runs = [{CUDA_JOB: ten_models(first="pass,6"), ROCM_JOB: ten_models(4)}] * 3
    found, _ = sweep(files_with(ten_models(), ten_models()), runs)
    assert [step.finding.baseline for step in found.changes] == [CUDA]


def test_an_outage_is_seen_across_baselines_that_are_too_small_to_show_it():
    down = "m,fail_to_run,0,,0 other,fail_to_run,0,,0"
    found, _ = sweep(files_with(PASSING, PASSING), [{CUDA_JOB: down, ROCM_JOB: down}] * 3)
    assert (len(found.outages), found.changes) == (3, [])


@pytest.mark.parametrize(
    ("baseline", "rows"),
    [(ten_models(9, crash="fail_to_run,0"), ten_models(9, "pass,6")), (ten_models(), "m0,pass,6")],
    ids=["known failures", "stale rows"],
)
def test_what_is_always_so_is_no_outage(baseline, rows):
    found, _ = sweep(files_with(baseline), [rows] * 3)
    assert not found.outages
    assert ("m0", "graph_breaks", Verdict.IMPROVED, "6") in changes_of(found)


def test_a_jobs_name_cannot_steer_a_proposal_out_of_the_baselines():
    found, proposal = sweep(files_with(PASSING), [{"bench (../.github, timm, 1)": PASSING}] * 3)
    assert (found.changes, found.without_baseline, proposal.files) == ([], [], {})


def current(now, then, runs):
    found, _ = sweep(now, runs)
    assert found.since_commits
    return without_outdated(found, CONFIG, dict.fromkeys(found.since_commits, then))


EDITS = {
    "nothing was edited": ("m,pass,7", "m,pass,7", counts("666"), 1),
    "another row was": ("m,pass,7", "m,pass,7 gone,pass,1", counts("666"), 1),
    "the cell was raised": ("m,pass,9", "m,pass,6", counts("666"), 0),
    "the cell was lowered": ("m,pass,2", "m,pass,6", counts("666"), 0),
    "the row was deleted": ("other,pass,0", PASSING, statuses("PPP"), 0),
    "the row was added": (PASSING, "other,pass,0", statuses("---"), 0),
    "the file was deleted": (None, "m,pass,7", counts("777"), 0),
    "the file was unreadable": ("m,pass,7", "m,pass,seven", counts("666"), 0),
}


@pytest.mark.parametrize(("now", "then", "runs", "steps"), EDITS.values(), ids=EDITS)
def test_an_edit_newer_than_the_evidence_is_never_undone(now, then, runs, steps):
    assert len(current(files_with(now), files_with(then), runs).changes) == steps


def test_an_edit_older_than_the_newest_runs_is_no_obstacle():
    assert sweep(files_with("m,pass,9"), counts("666666"))[0].since_commits == {run_at(3).sha}


@pytest.mark.parametrize(("then", "flakes"), [(None, 1), ("cuda: [m]", 0)])
def test_a_model_just_taken_off_the_list_is_not_put_back(then, flakes):
    found = current(files_with(PASSING), files_with(PASSING, flaky=then), statuses("PFPFP"))
    assert len(found.of(Flake)) == flakes


def test_values_from_before_the_baseline_moved_are_not_listed():
    found, _ = sweep(files_with("m,pass,5"), counts("7878755655"))
    then = {run_at(i).sha: files_with("m,pass,5" if i >= 5 else "m,pass,7") for i in range(10)}
    (flake,) = without_outdated(found, CONFIG, then).of(Flake)
    assert flake.finding.actual == "6"


@pytest.mark.parametrize(("then", "cleared"), [(None, 0), ("cuda: [m]", 1)])
def test_a_model_just_put_on_the_list_is_not_taken_off(then, cleared):
    found = current(files_with(PASSING, flaky="cuda: [m]"), files_with(PASSING, flaky=then), statuses(CLEAN))
    assert len(found.clean_entries) == cleared


@pytest.mark.parametrize(("then", "wrong_baselines"), [("m,pass,5", 1), ("m,pass,7", 0)])
def test_a_flaky_cell_that_was_just_edited_has_no_wrong_baseline(then, wrong_baselines):
    now = files_with("m,pass,5", flaky="cuda: [m]")
    assert len(current(now, files_with(then), counts("7787755")).of(WrongBaseline)) == wrong_baselines


def test_an_unreadable_flaky_file_is_an_error():
    assert [error.file for error in sweep(files_with(PASSING, flaky="cuda: ["), [PASSING])[0].errors] == [
        FLAKY
    ]


def test_the_latest_results_are_the_newest_without_a_gap():
    latest = sweep(files_with("m,pass,7"), [*counts("76"), None])[0].latest
    assert [finding.actual for finding in latest.findings] == ["pass", "6"]


def test_equal_results_are_judged_once():
    (first,) = history([PASSING])
    runs = [TrunkRun(run_at(index), {CUDA: list(first.results[CUDA])}) for index in range(5)]
    timeline = replay(
        [*runs, replace(first, results={CUDA: []})], files_with(PASSING), FlakyList()
    ).timelines[CUDA]
    assert (len(timeline.runs), len({outcome for _, outcome in timeline.runs})) == (5, 1)


def test_a_former_level_on_the_edge_of_the_tolerance_is_no_flake():
    runs = speedups("1.004 0.996 1.009 0.998 1.008 0.995 1.007 0.999 1.059 1.056 1.057 1.055")
    found, proposal = sweep(files_with("m,pass,7,1.057"), runs)
    assert (found.of(Flake), proposal.files) == ([], {})


def test_a_conflict_is_no_improvement_while_one_job_set_is_down():
    second = f"12.4 / {CUDA_JOB}"
    runs = [{CUDA_JOB: "m,pass,6", second: rows} for rows in ["m,pass,7"] * 3 + [None] * 3]
    found, proposal = sweep(files_with("m,pass,7"), runs)
    assert (changes_of(found), proposal.files) == (breaks("CONFLICT", None), {})


def test_a_regression_that_gets_worse_stays_listed_and_is_not_proposed():
    config = config_with("sweep: {regressions: propose}")
    found, proposal = sweep(files_with("m,pass,7"), counts("78889"), config)
    assert (changes_of(found), found.changes[0].before, proposal.files) == (
        breaks("FAIL", "9"),
        run_at(0),
        {},
    )


def test_the_runs_before_models_were_added_are_no_outage():
    more = "m,pass,7 a,pass,0 b,pass,0 c,pass,0"
    assert sweep(files_with(more), [*counts("777"), more])[0].outages == []


@pytest.mark.parametrize(("idle", "no_results"), [(IDLE_RUNS - 1, False), (IDLE_RUNS, True)])
def test_runs_without_benchmarks_are_passed_over_until_there_are_too_many(idle, no_results):
    runs = history([*counts("777"), *[{}] * idle])
    runs = [replace(each, run=replace(each.run, conclusion="success")) for each in runs]
    telling = usable_runs(runs, runs[-1].run.created_at)
    assert trunk_health(CONFIG, files_with("m,pass,7"), telling).no_results is no_results


@pytest.mark.parametrize(
    ("letters", "commits", "flakes"),
    [
        ("PFP", "abb", 1),
        ("PFFP", "abbb", 1),
        ("PFP", "aab", 1),
        ("PFP", "abc", 0),
        pytest.param("PPF", "abb", 0, id="the newest value may last"),
        pytest.param("PFFFP", "aaaaa", 0, id="a machine that was broken for days"),
    ],
)
def test_two_values_on_one_commit_prove_a_flake(letters, commits, flakes):
    made = zip(history(statuses(letters)), commits, strict=True)
    runs = [replace(each, run=replace(each.run, sha=sha)) for each, sha in made]
    assert len(trunk_health(CONFIG, files_with(PASSING), runs).of(Flake)) == flakes


def test_a_model_that_keeps_failing_gains_nothing_by_getting_quicker():
    runs = ["m,pass,7,1", *["m,fail_to_run,7,1"] * 3, *["m,fail_to_run,7,1.5"] * 3]
    assert sweep(files_with(TIMED), runs)[1].changes == []


@pytest.mark.parametrize(("then", "changes"), [("8888", []), ("8889", breaks("FAIL", "9"))])
def test_a_flake_explains_a_row_of_failures_only_if_they_have_its_value(then, changes):
    assert changes_of(sweep(files_with("m,pass,7"), counts("7" * 9 + "8787" + then))[0]) == changes
