import re
from dataclasses import replace
from decimal import Decimal

import pytest

from bot.core.flaky.lists import FlakyList
from bot.core.sweep.history import replay
from bot.core.verdicts.rules import Rule, Verdict
from bot.report.commands.explanation import MAX_CHARTS, RECENT_RUNS, commit_range, explanation, strip
from bot.report.text.markdown import MAX_BYTES, size
from bot.report.text.mermaid import MOST_POINTS
from tests.support.evidence import DIFFERS, SAME, UNKNOWN
from tests.support.trunk import (
    CUDA_JOB,
    HOSTILE,
    REPO_URL,
    ROCM_JOB,
    assert_inert,
    counts,
    files_with,
    history,
    html_of,
    quoted,
    rows_of,
    run_at,
    speedups,
    statuses,
)
from tests.support.values import config, judged, table

PASSING = "m,pass,7 other,pass,0"
SHA = [run_at(index).sha[:7] for index in range(10)]


def stories_of(files, runs, model="m"):
    timelines = replay(history(runs), files, FlakyList()).timelines.values()
    metrics = ("accuracy", "graph_breaks", "speedup")
    return [
        story
        for timeline in timelines
        for metric in metrics
        if (story := timeline.observations(((model,), metric)))
    ]


def explain(files, runs, model="m"):
    stories = stories_of(files, runs, model)
    return explanation(model, [s[-1].finding for s in stories if s[-1].finding], stories, REPO_URL)


def charts_in(text):
    return re.findall(r'<code class="language-mermaid">(.*?)</code>', html_of(text), re.DOTALL)


@pytest.mark.parametrize(
    ("baseline", "row", "said"),
    [
        ("m,pass,7", "m,pass,7", "because it matches: expected `pass`, got **`pass`**"),
        ("m,fail,7", "m,fail,7", "**XFAIL** for accuracy"),
        ("m,pass,7", "m,fail,7", "a status must stay as it is, and `pass` is good. It blocks."),
        ("m,pass,7", "m,pass,6", "got **6**. The rule: it must stay exactly as it is, and lower is better."),
        ("m,pass,7,1.0", "m,pass,7,0.9", "(-10.0%). The rule: it must stay within 5%, and higher is better."),
        ("m,pass,7", "m,fail,0,,0", "because the model never got as far as measuring it"),
        ("a,pass,7", "a,pass,7 m,pass,7", "because the baseline does not have it"),
        (PASSING, "other,pass,0", "**NO RESULT** for accuracy"),
        ("m,pass,7", "m,pass,6 m,pass,5", "because the results disagree with each other"),
    ],
)
def test_each_verdict_has_its_reason(baseline, row, said):
    (timeline,) = replay(history([row]), files_with(baseline), FlakyList()).timelines.values()
    findings = [finding for finding in timeline.findings() if finding.model == "m"]
    assert said in explanation("m", findings, [], REPO_URL)


@pytest.mark.parametrize(
    ("state", "said"),
    [
        ({"flaky": True}, "It is listed as flaky, so it does not block."),
        ({"trunk_view": SAME}, "Trunk has the same change, so it does not block."),
        ({"trunk_view": DIFFERS}, "It blocks: trunk does not share it."),
        ({"trunk_view": UNKNOWN}, "It blocks: trunk is unknown."),
    ],
)
def test_it_says_whether_a_finding_blocks(state, said):
    finding = stories_of(files_with(PASSING), statuses("F"))[0][0].finding
    assert said in explanation("m", [replace(finding, **state)], [], REPO_URL)


@pytest.mark.parametrize(
    ("baseline", "runs", "metric", "squares"),
    [
        (PASSING, statuses("PF-CP"), 0, "🟩🟥⬜🟥🟩"),
        ("m,fail_accuracy,7 other,pass,0", statuses("FP"), 0, "🟥🟩"),
        ("other,pass,0", statuses("-P"), 0, "⬜🟩"),
        ("m,pass,7", [*counts("768"), None, "m,pass,6 m,pass,5"], 1, "🟩🟦🟥🟨"),
        (PASSING, statuses("F" + "P" * RECENT_RUNS), 0, "🟩" * RECENT_RUNS),
    ],
)
def test_strip(baseline, runs, metric, squares):
    assert strip(stories_of(files_with(baseline), runs)[metric]) == squares


def test_history_by_platform_with_the_range_of_the_last_change():
    runs = [{ROCM_JOB: rows, CUDA_JOB: "m,pass,7"} for rows in counts("8776")]
    assert rows_of(explain(files_with("m,pass,7", "m,pass,7"), runs)) == [
        ["cuda · timm", "accuracy", "🟩🟩🟩🟩", "pass", "none in 4 runs"],
        ["cuda · timm", "graph_breaks", "🟩🟩🟩🟩", "7", "none in 4 runs"],
        ["rocm · timm", "accuracy", "🟩🟩🟩🟩", "pass", "none in 4 runs"],
        ["rocm · timm", "graph_breaks", "🟥🟩🟩🟦", "6", f"7 → 6 on 2026-01-01, {SHA[2]}...{SHA[3]}"],
    ]


def test_noise_is_not_a_measurements_last_change():
    text = explain(files_with("m,pass,7,1.00"), speedups("1.00 1.20 1.21 1.19"))
    assert rows_of(text)[2][-1] == f"1.00 → 1.20 on 2026-01-01, {SHA[0]}...{SHA[1]}"


def test_under_a_floor_the_last_change_is_the_crossing():
    rule = Rule(higher_is_better=True, floor=Decimal("1.1"))
    story = stories_of(files_with("m,pass,7,1.2"), speedups("1.2 1.0 0.9"))[-1]
    for seen in story:
        seen.finding.first.rule = rule
    assert [seen.finding.verdict for seen in story] == [Verdict.PASS, Verdict.FAIL, Verdict.FAIL]
    assert (
        rows_of(explanation("m", [], [story], REPO_URL))[0][-1]
        == f"1.2 → 1.0 on 2026-01-01, {SHA[0]}...{SHA[1]}"
    )


@pytest.mark.parametrize(
    ("before", "words", "path"),
    [
        (run_at(0), f"[{SHA[0]}...{SHA[1]}]", f"compare/{run_at(0).sha}...{run_at(1).sha}"),
        (run_at(1), f"between two runs of [{SHA[1]}]", f"commit/{run_at(1).sha}"),
        (None, f"at or before [{SHA[1]}]", f"commit/{run_at(1).sha}"),
    ],
)
def test_commit_range(before, words, path):
    assert commit_range(before, run_at(1), REPO_URL) == f"{words}({REPO_URL}/{path})"


def test_without_history_it_says_so():
    assert explanation("m", [], [[]], REPO_URL) == "### `m`\n\nTrunk has no results for it."


def test_numbers_get_a_mermaid_chart():
    text = explain(files_with(PASSING), [*counts("77"), "other,pass,0", *counts("6")])
    labels = ", ".join(f'"{SHA[index][:4]}"' for index in (0, 1, 3))
    assert text.endswith(
        f"}}%%\nxychart-beta\n  x-axis [{labels}]\n  y-axis 5.9 --> 7.1\n  line [7, 7, 6]\n```"
    )
    assert len(charts_in(text)) == 1


@pytest.mark.parametrize("values", ["0 0", "3 3", "0 10", "-2 -1", "1e-9 2e-9", "5.468e9 4919471398"])
def test_a_chart_has_plain_numbers_and_an_axis_that_holds_them(values):
    text = explain(files_with("m,pass,7"), counts(values.split()))
    low, high, line = re.search(r"y-axis (-?[\d.]+) --> (-?[\d.]+)\n  line \[([-\d., ]+)\]", text).groups()
    points = [Decimal(point) for point in line.split(", ")]
    assert points == [Decimal(value) for value in values.split()]
    assert Decimal(low) <= min(points) <= max(points) < Decimal(high)


def test_commits_that_start_alike_keep_their_own_points():
    story = stories_of(files_with("m,pass,7"), counts("765"))[1]
    shas = ["abcd111", "abcd111", "abcd222"]
    story = [seen._replace(run=replace(seen.run, sha=sha)) for seen, sha in zip(story, shas, strict=True)]
    assert 'x-axis ["abcd", "abcd.2", "abcd.3"]' in explanation("m", [], [story], REPO_URL)


def test_a_long_history_has_its_dates_its_lasting_changes_and_every_spike():
    values = ["1.00"] * 100 + ["0.80"] * 400
    values[300] = "0.20"
    text = explain(files_with("m,pass,7,1.00"), speedups(" ".join(values)))
    commits = f"{run_at(99).sha[:7]}...{run_at(100).sha[:7]}"
    assert "**On trunk**: 500 runs, 2026-01-01 to 2026-01-21." in text
    assert rows_of(text)[-1] == ["2026-01-05", "cuda · timm", "speedup", "1.00 → 0.80", commits]
    low, high, line = re.findall(r"line \[(.*)\]", charts_in(text)[0])
    assert (low, high) == ("0.95, 0.95", "1.05, 1.05")
    assert (len(line.split(", ")), line.count("0.2")) == (MOST_POINTS, 1)


OVERRIDES = [{"model": "other", "tolerance": "1%"}, {"model": "m", "tolerance": "20%"}]


@pytest.mark.parametrize(
    ("metric", "own", "said"),
    [
        ({"tolerance": "5%"}, "", "So 95.0 to 105 passes. That tolerance is the metric's, in the config."),
        ({"tolerance": "5%", "ratchet": False}, "", "So at most 105 passes."),
        (
            {"tolerance": "5%", "overrides": OVERRIDES},
            "",
            "120 passes. That tolerance is set by the metric's override number 2.",
        ),
        ({"tolerance": "5%", "tolerance_column": "ms_tolerance"}, "8%", "own, in the column `ms_tolerance`"),
        ({"tolerance": "auto"}, "", "is learnt. Until then, it fails at once only if it is 2 times as bad."),
        ({"tolerance": "auto"}, "8%", "It is at most 25% beyond its tolerance"),
        ({"better": "higher", "floor": 90}, "", "at least 90. That floor is the metric's, in the config."),
    ],
)
def test_it_says_which_threshold_applied_and_where_that_is_set(metric, own, said):
    settings = config(metrics={"ms": {"better": "lower"} | metric})
    files = table(f"m,100,{own}", header="name,ms,ms_tolerance"), table("m,110", header="name,ms")
    assert said in explanation("m", judged(*files, settings=settings).findings, [], REPO_URL)


def test_one_point_makes_no_chart():
    assert charts_in(explain(files_with("m,pass,7"), counts("7"))) == []


@pytest.mark.parametrize("text", HOSTILE)
def test_a_strangers_text_stays_text(text):
    suite = re.sub(r"[/\\\n]", "", text)
    job = f"bench (cuda, {suite}, 1)"
    rows = [f"{quoted(text)},pass,7", f"{quoted(text)},{quoted(text)},6"]
    said = explain({}, [{job: row} for row in rows], text)
    assert [len(row) for row in rows_of(said)] == [5, 5]
    assert ["evil" in chart for chart in charts_in(said)] == [False]
    assert_inert(said)


def test_a_model_in_very_many_baselines_still_fits():
    huge = [f"{'9' * 99}.{index:0199}" for index in range(RECENT_RUNS)]
    stories = stories_of(files_with("m,pass,7"), counts(huge)) * 150
    text = explanation("m", [story[-1].finding for story in stories], stories, REPO_URL)
    assert size(text) <= MAX_BYTES
    assert (text.count("left out to fit"), len(charts_in(text))) == (2, MAX_CHARTS)
