"""What a report does with many findings, many gaps, many loosenings and measurements."""

import gzip
from dataclasses import replace

import pytest

from bot.core.ci.results import Cause, Gap, Why
from bot.core.errors import BadInput
from bot.core.review.loosenings import Edit, Kind
from bot.core.review.siblings import Siblings
from bot.core.verdicts.changes import mean_changes
from bot.report.commands.updates import committed
from bot.report.findings.gaps import gap_lines
from bot.report.pull.comment import render_report
from bot.report.terminal.terminal import check_lines
from bot.report.text.figures import mean_text, percent, rounded
from bot.report.text.short_names import shorten
from tests.support.schemas import data_dir
from tests.support.values import CUDA, assessed, config, job, judged, planned, result, table
from tests.support.world import rows

MS = {"better": "lower", "tolerance": "5%"}
KERNELS = config(key=["kernel", "size"], group=["kernel"], metrics={"ms": MS})


def first_screen(text):
    return text.partition("<details>")[0].strip()


def counts(*values):
    return table(*(f"m{number:03},pass,{value}" for number, value in enumerate(values)))


def kernels(*lines):
    return table(*(f"{line},us" for line in lines), header="kernel,size,ms,unit")


@pytest.mark.parametrize(("number", "shown"), [(20, 20), (21, 0)])
def test_up_to_twenty_findings_keep_a_row_each(number, shown):
    report = render_report(assessed(judged(counts(*[1] * number), counts(*[2] * number))))
    assert len(rows(first_screen(report))) == shown
    assert len(rows(report)) == number


def test_counts_that_moved_by_many_amounts_share_a_line_with_their_range():
    report = render_report(assessed(judged(counts(*[0] * 30), counts(*[1] * 20, 2, 2, *range(3, 11)))))
    lines = [line.partition(" in ")[0] for line in first_screen(report).splitlines() if line.startswith("- ")]
    assert lines == [
        "- ❌ **FAIL** graph_breaks +1: 20 models",
        "- ❌ **FAIL** graph_breaks +2: 2 models",
        "- ❌ **FAIL** graph_breaks +3 to +10: 8 models",
    ]


def test_with_much_of_everything_each_part_starts_on_the_first_screen():
    actual = table(*(f"m{n:03},status_{n},{n}" for n in range(60)))
    gaps = [Gap(job(shard=n), Cause(Why.NO_FILE, "f", f"cause {n}"), CUDA) for n in range(30)]
    errors = [BadInput(f"bad{n}.csv", "is empty") for n in range(30)]
    edits = [Edit(Kind.SETTING, CUDA, ("*",), "ms", "a", "b", f"key{n}") for n in range(30)]
    siblings = [Siblings((f"m{n}",), "accuracy", "pass", (CUDA,)) for n in range(30)]
    judgement = replace(judged(counts(*[30] * 60), actual), gaps=gaps, errors=errors)
    report = render_report(assessed(judgement, edits=edits, siblings=siblings))
    screen = "\n".join(report.splitlines()[:40])
    for words in ("@bot update-expected", "@bot rerun", "status_0", "bad0.csv", "cause 0", "key0", "🔎"):
        assert words in screen
    for words in ("status_59", "bad29.csv", "cause 29", "key29", "`m28`, `m29`"):
        assert words in report


def test_jobs_with_the_same_cause_share_a_line_and_an_excuse_sets_a_job_apart():
    gaps = [Gap(job(shard=n), Cause(Why.TIMED_OUT), CUDA, models=frozenset({(f"m{n}",)})) for n in range(9)]
    many, unstable = gap_lines([replace(gaps[0], unstable=True), *gaps[1:]])
    assert many.endswith("timed out. **7 more jobs** have the same cause, for 8 models in all.")
    assert unstable.endswith("does not block.")


def test_a_status_leads_hundreds_of_loosened_counts():
    edits = [Edit(Kind.WORSENED, CUDA, (f"m{n}",), "graph_breaks", "1", str(n + 2)) for n in range(424)]
    edits.append(Edit(Kind.WORSENED, CUDA, ("z",), "accuracy", "pass", "fail_accuracy", is_status=True))
    report = render_report(assessed(judged({}), edits=edits))
    assert first_screen(report).splitlines()[-2:] == [
        f"- `z`: accuracy `pass` → `fail_accuracy` in `{CUDA}`",
        f"- graph_breaks worse, at most 1 → 425: 424 models in `{CUDA}` (`m423`, `m422`, `m421`, …)",
    ]
    assert report.count(": graph_breaks 1 → ") == 424


def test_baselines_with_one_file_name_get_labels_that_differ():
    settings = config(
        job=r"bench \((?P<platform>xpu), (?P<suite>\w+), (?P<driver>\w+)",
        artifact="a",
        baseline="ref/{driver}/{suite}.csv",
    )
    drivers = ("lts", "rolling")
    files = {f"ref/{driver}/suite.csv": counts(1) for driver in drivers}
    results = [result(counts(2), job("xpu", driver, suite="suite"), settings) for driver in drivers]
    judgement = judged(files, *results, settings=settings)
    for text in (render_report(assessed(judgement)), committed(planned(judgement), judgement, "abc")):
        assert [row[2] for row in rows(text)] == ["xpu · lts/suite", "xpu · rolling/suite"]


def test_the_place_goes_under_the_name_where_a_row_would_hide_its_values():
    name, suite = (
        "detectron2_fasterrcnn_r_101_dc5",
        "dynamic_cpu_max_autotune_inductor_amp_freezing_torchbench",
    )
    found = result(table(f"{name},fail_accuracy,1"), job(suite=suite))
    report = render_report(assessed(judged({f"expected/cuda/{suite}.csv": table(f"{name},pass,1")}, found)))
    assert f"`{name}`<br>[cuda · dynamic_\u200bcpu_" in report
    assert rows(report) == [("FAIL", name, f"cuda · {suite}", "accuracy", "pass", "fail_accuracy")]


@pytest.mark.parametrize(
    ("text", "beside", "shown"),
    [
        ("12.146672248840332", None, "12.1"),
        ("0.000145678", None, "0.000146"),
        ("1234.5", None, "1230"),
        ("28531234567", None, "28,500,000,000"),
        ("1.23456e-9", None, "1.23e-9"),
        ("0e-20", None, "0"),
        ("1.00449", "1.00012", "1.004"),
        ("fast", None, None),
    ],
)
def test_a_measurement_has_three_digits_unless_it_needs_more_to_differ(text, beside, shown):
    assert rounded(text, (text, beside)) == shown


def test_a_small_change_is_not_shown_as_none():
    assert list(map(percent, (0.053, -0.5, 9, 0.0002, 0))) == ["+5.3%", "-50.0%", "+900%", "+0.02%", "+0.0%"]


@pytest.mark.parametrize(
    ("metric", "actual", "words"),
    [
        ({}, (2, 8), "300% worse"),
        ({}, (2, 0.5), "unchanged"),
        ({"better": "higher"}, (0.5, 0.5), "50.0% worse"),
        ({"overrides": [{"model": "b", "better": "higher"}]}, (9, 0.25), "500% worse"),
    ],
)
def test_the_geometric_mean_follows_each_rows_direction(metric, actual, words):
    before, now = (table(f"a,{a}", f"b,{b}", header="name,ms") for a, b in ((1, 1), actual))
    (mean,) = mean_changes(judged(before, now, settings=config(metrics={"ms": MS | metric})).findings)
    assert mean_text(mean) == words


@pytest.mark.parametrize(
    "names",
    [
        [f"BM_sort<std::vector<std::pair<int, std::string>>>/{n}/real_time/threads:8" for n in (64, 640, 8)],
        [f"test_{'very_' * 40}long_{dtype}_{'tail_' * 9}" for dtype in ("float16", "float32")],
        ["x" * 60, "x" * 61],
    ],
)
def test_long_names_stay_distinct_and_get_short(names):
    short = {shorten(name, sorted(names)) for name in names}
    assert len(short) == len(names)
    assert max(map(len, short)) <= 64


def test_a_group_is_one_line_with_its_range_and_the_largest_change_comes_first():
    before = kernels("add,1,10.0", "add,2,20.0", "add,4,40.0", "mul,1,1.23456")
    judgement = judged(
        before, kernels("add,1,11", "add,2,26.04", "add,4,40", "mul,1,3.70368"), settings=KERNELS
    )
    report, terminal = render_report(assessed(judgement)), list(check_lines(judgement, "update"))
    assert rows(first_screen(report)) == [
        ("FAIL", "mul:1", "+200%", "", "1.23 → 3.70 us"),
        ("FAIL", "add", "+10.0% to +30.2%", "2 of 3", "20.0 → 26.0 us"),
    ]
    assert "ms **44.0% worse** over 4 rows" in first_screen(report)
    assert terminal[0].endswith("ms=3.70 us, expected=1.23 us (+200%)")
    assert [" ".join(line.split()) for line in terminal[5:9]] == [
        f"Geometric mean of ms over 4 rows of {CUDA}: 44.0% worse",
        "3 benchmarks failed:",
        "mul:1 ms +200%",
        "add ms +10.0% to +30.2% in 2 of 3 rows",
    ]


def test_a_kernel_is_not_called_a_model():
    lost = result(Cause(Why.TIMED_OUT), job("rocm"), KERNELS)
    files = dict.fromkeys([CUDA, CUDA.replace("cuda", "rocm")], kernels("add,1,1", "gone,1,1"))
    judgement = judged(files, kernels("add,1,2", "new,1,1"), lost, settings=KERNELS)
    texts = [render_report(assessed(judgement)), *check_lines(judgement, "")]
    assert "model" not in "".join(texts).lower()
    assert "model" not in committed(planned(judgement), judgement, "abc")


def test_two_real_runs_of_liger_fit_one_screen_with_the_largest_change_first():
    names = ["2025-11-21_0a62700-v0.6.4.csv.gz", "2025-11-28_0a62700.csv.gz"]
    runs = [gzip.decompress((data_dir() / "timings/liger" / name).read_bytes()) for name in names]
    group = ["kernel_name", "kernel_provider"]
    key = [*group, "kernel_operation_mode", "metric_name", "x_name", "x_value", "extra_benchmark_config_str"]
    judgement = judged(*runs, settings=config(key=key, group=group, metrics={"y_value_50": MS}))
    screen = first_screen(render_report(assessed(judgement)))
    worst = max(judgement.findings, key=lambda f: float(f.actual or 0) / float(f.expected or 1))
    assert len(screen.splitlines()) <= 40
    assert rows(screen)[0][1].startswith(":".join(worst.group))
    assert percent(float(worst.actual) / float(worst.expected) - 1) in rows(screen)[0][2]


def test_a_status_keeps_its_row_beside_a_group():
    settings = config(key=["kernel", "size"], group=["kernel"], metrics={"ms": MS, "ok": {"good": "yes"}})
    before = table("add,1,1,yes", "add,2,1,yes", header="kernel,size,ms,ok")
    actual = table("add,1,2,yes", "add,2,3,no", header="kernel,size,ms,ok")
    assert rows(first_screen(render_report(assessed(judged(before, actual, settings=settings))))) == [
        ("FAIL", "add:2", "cuda · timm", "ok", "yes", "no"),
        ("FAIL", "add", "+100% to +200%", "2 of 2", "1 → 3"),
    ]
