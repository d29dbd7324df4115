"""Which of trunk's results a finding is compared with, and what the report then says of trunk."""

from dataclasses import replace

import pytest

from bot.core.ci.results import Cause, Why
from bot.core.review.on_trunk import BaselineEvidence, TrunkEvidence, blame, needs_neighbours, whole_sets
from bot.core.verdicts.findings import Trunk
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
    evidence = BaselineEvidence(
        "t",
        files,
        results(metric, trunk),
        later=() if later is None else results(metric, later),
        neighbours=[BaselineEvidence("n", files, results(metric, each)) for each in around],
    )
    judgement = judged(files, *results(metric, here), settings=SETTINGS)
    blamed = blame(judgement, TrunkEvidence({CUDA: evidence}), files, files)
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
        ("count", 7, 8, [8, 9], (SAME, "8 / 9")),
        ("count", 7, 8, [9, 8], (DIFFERS, "9 / 8")),
        ("count", 7, [8, 9], [9, 8], (SAME, "9 / 8")),
        ("ms", 100, 105.1, 104.9, (SAME, "104.9")),
        ("ms", 100, 110, 105.1, (DIFFERS, "105.1")),
        ("ms", 100, 110, LOST, (DIFFERS, None)),
        ("ms", 100, LOST, 110, (DIFFERS, "110")),
        ("ms", 100, [120, 150], [121, 151], (SAME, "121 / 151")),
        ("ms", 100, [120, 180], [121, 151], (DIFFERS, "121 / 151")),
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
        ("count", 7, 8, 8, LOST, (DIFFERS, None)),
        ("count", 7, LOST, LOST, 7, (RECOVERED, "7")),
        ("count", LOST, 8, 8, LOST, (RECOVERED, None)),
        ("ms", 100, 120, 120, 102, (RECOVERED, "102")),
        ("status", "oom", "pass", "pass", "oom", (RECOVERED, "oom")),
    ],
)
def test_an_excuse_lapses_when_trunks_next_result_differs(metric, expected, here, trunk, later, wanted):
    assert compared(metric, expected, here, trunk, later=later) == wanted


@pytest.mark.parametrize(
    ("metric", "here", "trunk", "around", "reads_them", "wanted"),
    [
        pytest.param("count", 101, LOST, [LOST, 101, 100], True, (SAME, "101"), id="the next that has it"),
        pytest.param("count", 101, LOST, [100, 101], True, (DIFFERS, "100"), id="only the next"),
        pytest.param("count", 101, LOST, [LOST], True, (DIFFERS, None), id="none has it"),
        pytest.param("count", 101, 102, [101], False, (DIFFERS, "102"), id="a count has no noise"),
        pytest.param("count", "", LOST, [""], False, (DIFFERS, None), id="no value here"),
        pytest.param("count", 100, LOST, [101], False, (Trunk.NOT_ASKED, None), id="nothing blocks"),
        pytest.param("ms", 122, 118, [121, 120], True, (SAME, "120"), id="the nearest was a little fast"),
        pytest.param("ms", 122, 118, [118, 119], True, (DIFFERS, "118"), id="it was as usual"),
        pytest.param("ms", 122, 118, [140, 140, LOST], True, (DIFFERS, "118"), id="another level"),
        pytest.param("ms", 122, 121, [117, 117], False, (SAME, "121"), id="the nearest excuses it"),
        pytest.param("ms", 122, 110, [122, 122], False, (DIFFERS, "110"), id="too far for noise"),
        pytest.param("ms", 122, [118, 160], [122], False, (DIFFERS, "118 / 160"), id="a conflict"),
        pytest.param("auto", 300, (100, 900), [300], False, (DIFFERS, "100 / 900"), id="unlike repeats"),
        pytest.param("count", 101, 100, [101], False, (DIFFERS, "100"), id="a count that passes"),
        pytest.param("ms", 108, 104, [107, 107], False, (DIFFERS, "104"), id="trunk passes"),
    ],
)
def test_the_results_around_the_nearest_settle_what_it_cannot(
    metric, here, trunk, around, reads_them, wanted
):
    files = as_bytes({CUDA: text(metric, 100)})
    findings = judged(files, *results(metric, here), settings=SETTINGS).findings
    assert needs_neighbours(findings, BaselineEvidence("t", files, results(metric, trunk))) is reads_them
    assert compared(metric, 100, here, trunk, around=around) == wanted


@pytest.mark.parametrize(
    ("here", "trunk", "blocks"), [(0.8, 0.8, False), (0.8, 0.7, False), (0.8, 0.9, True)]
)
def test_under_a_floor_only_a_value_no_worse_than_trunks_is_excused(here, trunk, blocks):
    settings = config(baseline=None, measured=None, metrics={"x": {"better": "higher", "floor": 1}})
    ours, theirs = (result(f"name,x\nm,{value}\n", settings=settings) for value in (here, trunk))
    evidence = TrunkEvidence({ours.feed.baseline: BaselineEvidence("t", {}, [theirs])})
    assert blame(judged({}, ours, settings=settings), evidence, {}, {}).blocks is blocks


def test_trunk_is_unknown_if_the_fork_points_baseline_cannot_be_read():
    files = as_bytes({CUDA: table("m,pass,7"), ROCM: table("m,pass,7")})
    changed = result(table("m,pass,8"))
    judgement = judged(files, changed, result(table("m,pass,7"), job("rocm")))
    trunk = TrunkEvidence({CUDA: BaselineEvidence("t", files, [changed])})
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


def test_a_job_set_with_a_gap_is_no_evidence():
    whole, broken = [of_set("a"), of_set("a", shard=2)], result(Cause(Why.EMPTY), job(shard=2, prefix="b "))
    assert whole_sets([whole[0], of_set("b"), whole[1], broken]) == [whole]


def test_job_sets_of_one_commit_are_joined_and_each_counts_once():
    one, other, again = (BaselineEvidence("t", FILES, [of_set(name)]) for name in "aba")
    assert one.joined(other) == replace(one, results=[of_set("a"), of_set("b")])
    assert one.joined(again) == one


@pytest.mark.parametrize(("changed", "is_kept"), [(ROCM, True), (CUDA, False), ("expected/timm.csv", False)])
def test_an_earlier_commits_job_set_is_kept_if_it_had_the_same_baseline(changed, is_kept):
    settings = config(fallback="expected/{suite}.csv")
    new, old = (result(table("m,pass,7"), job(prefix=f"set{n} ", run=run(n)), settings) for n in (2, 1))
    near, far = BaselineEvidence("z", FILES, [new]), BaselineEvidence("a", FILES | {changed: b""}, [old])
    assert near.joined(far) == far.joined(near) == (replace(near, older=[old]) if is_kept else near)


def test_each_job_sets_next_result_takes_the_place_of_its_own():
    later = [of_set("a", 2), of_set("c", 2), of_set("e", 2)]
    before = BaselineEvidence("t", FILES, [of_set("a"), of_set("b")], [of_set("c"), of_set("d")], later)
    assert before.updated == BaselineEvidence("t", FILES, [of_set("b"), later[0]], [of_set("d"), later[1]])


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
    evidence = BaselineEvidence("t", FILES, [of_set("a", 2, nearest)], [of_set("b", 1, older)])
    judgement = judged(FILES, *(of_set(name, 3, value) for name, value in here.items()))
    assert blame(judgement, TrunkEvidence({CUDA: evidence}), FILES, FILES).blocks is blocks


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
    evidence = BaselineEvidence("t", files, [result(kernel(*on_trunk), settings=settings)])
    judgement = judged(files, kernel(*here), settings=settings)
    assert blame(judgement, TrunkEvidence({CUDA: evidence}), files, files).blocks is blocks


def test_a_whole_result_is_preferred_to_a_newer_one_of_a_few_models():
    few = result(table("m,pass,7"), job(prefix="smoke ", run=run(2)), config(partial=True))
    whole, newer = BaselineEvidence("a", FILES, [of_set("a")]), BaselineEvidence("z", FILES, [few])
    assert whole.joined(newer) == replace(whole, older=[few])


def test_a_result_without_a_run_is_the_oldest():
    undated = result(table("m,pass,7"), job(run=None))
    dated = BaselineEvidence("z", FILES, [of_set("a")])
    assert dated.joined(BaselineEvidence("a", FILES, [undated])) == replace(dated, older=[undated])
