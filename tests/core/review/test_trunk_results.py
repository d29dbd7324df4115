"""Which of trunk's results a finding is compared with, and what the report then says of trunk."""

import pytest

from bot.core.ci.results import Cause, Why
from bot.core.review.on_trunk import blame, has_values, results_needed
from bot.core.verdicts.trunk import Trunk
from tests.support.evidence import repeated, trunk_with
from tests.support.values import CUDA, ROCM, as_bytes, config, job, judged, result, run, table

SAME, DIFFERS, RECOVERED, UNKNOWN = Trunk.SAME, Trunk.DIFFERS, Trunk.RECOVERED, Trunk.UNKNOWN
LOST = ()
SETTINGS = config(
    measured=None,
    metrics={
        "status": {"good": ["pass"]},
        "count": {"better": "lower"},
        "ms": {"better": "lower", "tolerance": "5%"},
        "auto": {"better": "lower", "tolerance": "auto"},
    },
)


def text(metric, values):
    """A steady row, and a row of the model `m` for each value."""
    values = values if isinstance(values, tuple) else (values,)
    steady = "pass" if metric == "status" else 1
    return table(f"a,{steady}", *(f"m,{value}" for value in values), header=f"name,{metric}")


def results(metric, values):
    """A list has the values of several job sets."""
    sets = enumerate(values if isinstance(values, list) else [values])
    return [result(text(metric, each), job(prefix=f"set{n} "), SETTINGS) for n, each in sets]


def compared(metric, expected, here, trunk, *, later=None, around=()):
    """How trunk compares for the model `m`, and the value that is shown as trunk's."""
    files = as_bytes({CUDA: text(metric, expected)})
    commits = [results(metric, each) for each in (trunk, *around)]
    evidence = trunk_with(
        files, *commits, later=later is not None and results(metric, later), behind=later is not None
    )
    blamed = blame(judged(files, *results(metric, here), settings=SETTINGS), evidence, files, files)
    (finding,) = (each for each in blamed.findings if each.model == "m" and each.metric == metric)
    return finding.trunk, finding.trunk_actual


@pytest.mark.parametrize(
    ("metric", "expected", "here", "trunk", "wanted"),
    [
        ("status", "pass", "crash", "crash", (SAME, "crash")),
        ("status", "pass", "crash", "oom", (DIFFERS, "oom")),
        ("count", 7, 8, 7, (DIFFERS, "7")),
        ("count", 7, 8, LOST, (DIFFERS, None)),
        ("count", LOST, 8, LOST, (DIFFERS, None)),
        ("count", 7, LOST, [LOST, LOST], (SAME, None)),
        ("count", 7, "", LOST, (DIFFERS, None)),
        ("count", 7, 8, [8, 9], (SAME, "8")),
        ("count", 7, 8, [9, 8], (DIFFERS, "9")),
        ("count", 7, [8, 9], [8, 9], (SAME, "8")),
        ("count", 7, [8, 9], [9, 8], (DIFFERS, "9")),
        ("count", 7, (8, 9), (9, 8), (SAME, "9 / 8")),
        ("ms", 100, 105.1, 104.9, (SAME, "104.9")),
        ("ms", 100, 110, 105.1, (DIFFERS, "105.1")),
        ("ms", 100, 110, LOST, (DIFFERS, None)),
        ("ms", 100, LOST, 110, (DIFFERS, "110")),
        ("ms", 100, [120, 150], [121, 151], (SAME, "121")),
        ("ms", 100, [120, 180], [121, 151], (DIFFERS, "151")),
        ("ms", 100, 115, 130, (SAME, "130")),
        ("ms", 100, 90, 80, (DIFFERS, "80")),
    ],
)
def test_a_finding_is_compared_with_trunks_nearest_result(metric, expected, here, trunk, wanted):
    assert compared(metric, expected, here, trunk) == wanted


@pytest.mark.parametrize(
    ("metric", "expected", "here", "trunk", "later", "wanted"),
    [
        ("count", 7, 8, 8, 8, (SAME, "8")),
        ("count", 7, 8, 8, 7, (RECOVERED, "7")),
        ("count", 7, 8, 8, 9, (DIFFERS, "9")),
        ("count", 7, 8, 7, 8, (DIFFERS, "7")),
        ("count", 7, 8, 9, 7, (DIFFERS, "9")),
        ("count", 7, 8, 8, LOST, (SAME, "8")),
        ("count", 7, LOST, LOST, 7, (RECOVERED, "7")),
        ("count", LOST, 8, 8, LOST, (RECOVERED, None)),
        ("ms", 100, 120, 120, 102, (RECOVERED, "102")),
        ("status", "oom", "pass", "pass", "oom", (RECOVERED, "oom")),
    ],
)
def test_an_excuse_lapses_when_trunks_next_result_differs(metric, expected, here, trunk, later, wanted):
    assert compared(metric, expected, here, trunk, later=later) == wanted


@pytest.mark.parametrize(
    ("metric", "here", "trunk", "around", "wanted"),
    [
        pytest.param("count", 101, LOST, [LOST, 101, 100], (SAME, "101"), id="the nearest that has it"),
        pytest.param("count", 101, LOST, [100, 101], (DIFFERS, "100"), id="only that one"),
        pytest.param("count", 101, LOST, [LOST], (DIFFERS, None), id="none has it"),
        pytest.param("count", 101, 102, [101], (DIFFERS, "102"), id="a count has no noise"),
        pytest.param("count", "", LOST, [""], (DIFFERS, None), id="no value here"),
        pytest.param("count", 100, LOST, [101], (Trunk.NOT_ASKED, None), id="nothing changed"),
        pytest.param("count", 101, 100, [101], (DIFFERS, "100"), id="a count that passes"),
        pytest.param("ms", 122, 118, [121, 120], (SAME, "120"), id="the nearest was a little fast"),
        pytest.param("ms", 122, 118, [118, 119], (DIFFERS, "118"), id="it was as usual"),
        pytest.param("ms", 122, 118, [140, 140, LOST], (DIFFERS, "118"), id="another level"),
        pytest.param("ms", 122, 121, [117, 117], (SAME, "121"), id="the nearest matches it"),
        pytest.param("ms", 122, 110, [122, 122], (DIFFERS, "110"), id="trunk has come back"),
        pytest.param("ms", 120, LOST, [LOST, 120], (SAME, "120"), id="lost twice"),
        pytest.param("ms", 180, 200, [100, 100], (DIFFERS, "100"), id="one spike"),
        pytest.param("ms", 180, 200, [100], (DIFFERS, "100"), id="one spike of two"),
        pytest.param("ms", 180, 200, [201, 100], (SAME, "200"), id="a step"),
        pytest.param("ms", 180, 200, [100, 100, 200, 200], (DIFFERS, "100"), id="only the newest three"),
        pytest.param("auto", 300, (100, 900), [300], (DIFFERS, "900 / 100"), id="unlike rows"),
        pytest.param("auto", 108, 104, [108, 108], (SAME, "108"), id="the nearest passed by luck"),
        pytest.param("auto", 108, 104, [100, 100], (DIFFERS, "100"), id="the nearest was a little slow"),
        pytest.param("auto", 130, 104, [108, 108], (DIFFERS, "108"), id="far beyond the level"),
    ],
)
def test_trunks_level_comes_from_several_results(metric, here, trunk, around, wanted):
    assert compared(metric, 100, here, trunk, around=around) == wanted


@pytest.mark.parametrize(
    ("metric", "here", "needed"), [("count", 101, 1), ("ms", 120, 3), ("auto", 110, 3), ("auto", 90, 1)]
)
def test_more_of_trunk_is_read_only_for_a_measurement_that_may_block(metric, here, needed):
    findings = judged(text(metric, 100), *results(metric, here), settings=SETTINGS).findings
    assert results_needed(finding for finding in findings if finding.changed) == needed


@pytest.mark.parametrize(("here", "trunk", "wanted"), [(8, 7, True), (8, LOST, False), (LOST, LOST, True)])
def test_a_result_that_lost_the_row_is_not_enough(here, trunk, wanted):
    files = as_bytes({CUDA: text("count", 7)})
    (theirs,) = trunk_with(files, results("count", trunk)).results[CUDA][""]
    assert has_values(theirs, judged(files, *results("count", here), settings=SETTINGS).findings) is wanted


@pytest.mark.parametrize(
    ("metric", "here", "at_base", "blocks"),
    [("count", 101, [101, 100], False), ("count", 101, [100, 100], True), ("ms", 180, [200, 199], False)],
)
def test_every_execution_of_trunks_commit_counts(metric, here, at_base, blocks):
    files = as_bytes({CUDA: text(metric, 100)})
    base = repeated(*(results(metric, value)[0] for value in at_base))
    evidence = trunk_with(files, [base], results(metric, 100))
    assert (
        blame(judged(files, *results(metric, here), settings=SETTINGS), evidence, files, files).blocks
        is blocks
    )


@pytest.mark.parametrize(
    ("here", "trunk", "blocks"), [(0.8, 0.8, False), (0.8, 0.7, False), (0.8, 0.9, True)]
)
def test_under_a_floor_only_a_value_no_worse_than_trunks_is_excused(here, trunk, blocks):
    settings = config(baseline=None, measured=None, metrics={"x": {"better": "higher", "floor": 1}})
    ours, theirs = (result(f"name,x\nm,{value}\n", settings=settings) for value in (here, trunk))
    evidence = trunk_with({}, [theirs])
    assert blame(judged({}, ours, settings=settings), evidence, {}, {}).blocks is blocks


def test_trunk_is_unknown_if_the_fork_points_baseline_cannot_be_read():
    files = as_bytes({CUDA: table("m,pass,7"), ROCM: table("m,pass,7")})
    changed = result(table("m,pass,8"))
    judgement = judged(files, changed, result(table("m,pass,7"), job("rocm")))
    trunk = trunk_with(files, [changed])
    blamed = blame(judgement, trunk, files, {CUDA: b"======="})
    assert sorted((f.baseline, f.metric, f.trunk) for f in blamed.findings) == [
        (CUDA, "accuracy", Trunk.NOT_ASKED),
        (CUDA, "graph_breaks", UNKNOWN),
        (ROCM, "accuracy", Trunk.NOT_ASKED),
        (ROCM, "graph_breaks", Trunk.NOT_ASKED),
    ]


FILES = as_bytes({CUDA: table("m,pass,7")})


def of_set(prefix, number=1, value=7, shard=1):
    return result(table(f"m,pass,{value}"), job(shard=shard, prefix=f"{prefix} ", run=run(number)))


@pytest.mark.parametrize(
    ("here", "blocks"), [(table("m,pass,8"), False), (table("m,pass,7", "n,pass,1"), True)]
)
def test_a_job_set_with_a_gap_is_evidence_only_for_the_rows_that_it_has(here, blocks):
    broken = [result(table("m,pass,8")), result(Cause(Why.EMPTY), job(shard=2))]
    judgement = blame(judged(FILES, here), trunk_with(FILES, broken), FILES, FILES)
    wanted = {Trunk.UNKNOWN if blocks else Trunk.SAME}
    assert (judgement.blocks, {f.trunk for f in judgement.findings if f.changed}) == (blocks, wanted)


def test_a_job_sets_next_result_says_nothing_of_another_set():
    evidence = trunk_with(FILES, [of_set("a", value=8)], later=[of_set("b", 2)], behind=1)
    assert not blame(judged(FILES, of_set("a", 3, 8)), evidence, FILES, FILES).blocks


@pytest.mark.parametrize(
    ("here", "nearest", "older", "blocks"),
    [
        pytest.param({"a": 7, "b": 8}, 7, 8, False, id="the same conflict"),
        pytest.param({"b": 8}, 7, 8, False, id="the older set's side of it"),
        pytest.param({"a": 8}, 8, 8, False, id="both sets agree"),
        pytest.param({"c": 8}, 7, 8, True, id="a set that trunk lacks"),
        pytest.param({"a": 7, "b": 8}, 7, 7, True, id="no conflict on trunk"),
    ],
)
def test_an_earlier_commits_job_set_shows_a_conflict(here, nearest, older, blocks):
    evidence = trunk_with(FILES, [of_set("a", 2, nearest)], [of_set("b", 1, older)])
    judgement = judged(FILES, *(of_set(name, 3, value) for name, value in here.items()))
    assert blame(judgement, evidence, FILES, FILES).blocks is blocks


@pytest.mark.parametrize(
    ("on_trunk", "here", "blocks"),
    [
        pytest.param(
            (120, 130, 130), (190, 130, 130), False, id="within its tolerance of the kernel's level"
        ),
        pytest.param((120, 130, 130), (400, 130, 130), True, id="far beyond that level"),
        pytest.param((120, 130, 130), (130, 160, 160), True, id="the steady rows slowed further"),
    ],
)
def test_a_noisy_row_of_a_kernel_that_trunk_slowed_is_judged_from_the_kernels_level(on_trunk, here, blocks):
    metrics = {"ms": {"better": "lower", "tolerance": "auto"}}
    settings = config(key=["name", "size"], group=["name"], metrics=metrics)

    def kernel(noisy, *steady):
        rows = [f"k,{size},{value},5%" for size, value in enumerate(steady, 1)]
        others = [f"other,{size},100,5%" for size in range(9)]
        return table(f"k,0,{noisy},40%", *rows, *others, header="name,size,ms,ms_tolerance")

    files = as_bytes({CUDA: kernel(*[100] * len(here))})
    evidence = trunk_with(files, [result(kernel(*on_trunk), settings=settings)])
    judgement = judged(files, kernel(*here), settings=settings)
    assert blame(judgement, evidence, files, files).blocks is blocks


def test_a_newer_result_of_a_few_models_does_not_hide_the_whole_one():
    files = as_bytes({CUDA: table("a,pass,0", "m,pass,7")})
    few = result(table("a,pass,0"), job(prefix="smoke ", run=run(2)), config(partial=True))
    whole, ours = (result(table("a,pass,0", "m,pass,8"), job(prefix=prefix)) for prefix in ("x ", "y "))
    assert not blame(judged(files, ours), trunk_with(files, [few], [whole]), files, files).blocks
