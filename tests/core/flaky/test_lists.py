"""Flaky lists, read from YAML and from scripts, and edited in place."""

import random
from dataclasses import replace
from functools import reduce

import pytest

from bot.core.config.project import FlakyScript
from bot.core.errors import BadInput
from bot.core.flaky.editor import add_entries, remove_entries
from bot.core.flaky.lists import FlakyEntry, parse_flaky_file, parse_script
from bot.core.update.flaky_lists import entries_covering
from tests.support.values import CUDA, FLAKY, job, judged, result, table

SCRIPT = FlakyScript(path="check.py", variable="flaky_models")


def entries(text):
    return parse_flaky_file(FLAKY, text.encode())


def test_an_entry_is_a_name_or_a_scope():
    text = "all: [007, no]\nxpu:\nrocm:\n  - {model: m, metrics: accuracy, may_be_absent: true, issue: u}\n"
    assert entries(text) == (
        FlakyEntry("all", "007", file=FLAKY),
        FlakyEntry("all", "no", file=FLAKY),
        FlakyEntry("rocm", "m", ("accuracy",), (), True, "u", FLAKY),
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "all: [{model: m, metric: [x]}]",
            "unknown key 'metric' in all[0] (the nearest valid key is 'metrics')",
        ),
        ("all: [{issue: u}]", "the key 'all[0].model' is missing"),
        ("all: yolov3", "should be a list"),
        ("- yolov3", "should hold keys and values"),
        ("all: [a]\nall: [b]", "duplicate key"),
    ],
)
def test_a_bad_flaky_file_says_why(text, words):
    with pytest.raises(BadInput) as caught:
        entries(text)
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("flaky_models = {'a', 'b'}\nother = {'c'}\nraise SystemExit", "all:a all:b"),
        ("\ufeffflaky_models: set[str] = set(['a']) | {'b'}\r\n", "all:a all:b"),
        ("def f(p):\n if 'rocm' in p:\n  flaky_models.update({'a'})", "rocm:a"),
        ("if 'rocm' in p:\n flaky_models |= {'a'}\nelif 'xpu' in p:\n flaky_models.add('b')", "rocm:a xpu:b"),
        ("if 'rocm' not in p:\n flaky_models.add('a')", ""),
        ("if 'rocm' in p:\n pass\nelse:\n flaky_models.add('a')", ""),
        ("if 'rocm' in p:\n if 'timm' in p:\n  flaky_models.add('a')", ""),
        ("flaky_models = load('a')\n# flaky_models = {'b'}", ""),
    ],
)
def test_a_script_is_read_and_never_run(source, wanted):
    assert [f"{e.platform}:{e.model}" for e in parse_script(SCRIPT, source.encode())] == wanted.split()


@pytest.mark.parametrize("source", ["flaky_models = {", "\0", "x = " + "-" * 100_000 + "1"], ids=range(3))
def test_a_script_that_is_not_python_is_bad_input(source):
    with pytest.raises(BadInput, match="Python"):
        parse_script(SCRIPT, source.encode())


NEW = FlakyEntry("rocm", "m", ("accuracy",))
BLOCK = "  - model: m\n    metrics: [accuracy]\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", f"rocm:\n{BLOCK}"),
        ("# only a comment", f"# only a comment\nrocm:\n{BLOCK}"),
        ("all: [a]  # why\n", f"all: [a]  # why\nrocm:\n{BLOCK}"),
        ("rocm:\n  - a  # why\n\n# next\nxpu: [b]\n", f"rocm:\n  - a  # why\n{BLOCK}\n# next\nxpu: [b]\n"),
        ("rocm:\n- a\n", "rocm:\n- a\n- model: m\n  metrics: [accuracy]\n"),
        ("rocm:\n  - model: a\n    issue: u  # why\n", f"rocm:\n  - model: a\n    issue: u  # why\n{BLOCK}"),
        ("rocm: [a]  # why\n", "rocm: [a, {model: m, metrics: [accuracy]}]  # why\n"),
        ("rocm: []  # none\n", f"rocm:  # none\n{BLOCK}"),
        ("rocm:\nxpu: [b]\n", f"rocm:\n{BLOCK}xpu: [b]\n"),
        ("{}\n", "{rocm: [{model: m, metrics: [accuracy]}]}\n"),
        ("\ufeffrocm:\r\n  - a\r\n", "\ufeffrocm:\r\n  - a\r\n" + BLOCK.replace("\n", "\r\n")),
        ("rocm:\n  - m  # wide already\n", "rocm:\n  - m  # wide already\n"),
        (
            "rocm:\n  - model: m\n    metrics: [x]  # why\n",
            "rocm:\n  - model: m\n    metrics: [x, accuracy]  # why\n",
        ),
        ("rocm:\n  - model: m\n    metrics: x\n", "rocm:\n  - model: m\n    metrics: [x, accuracy]\n"),
        (
            "rocm:\n  - model: m\n    metrics:\n      - x  # why\n",
            "rocm:\n  - model: m\n    metrics:\n      - x  # why\n      - accuracy\n",
        ),
    ],
)
def test_adding_an_entry_keeps_comments_and_layout(before, after):
    assert add_entries(FLAKY, before, [NEW]) == after


@pytest.mark.parametrize(
    "before",
    ["rocm: [m]\n", "rocm:\n  - m  # why\n", "rocm:\n  - model: m\n    issue:\n    may_be_absent: false\n"],
)
def test_an_entry_gains_an_issue_and_leave_to_be_absent(before):
    wider = FlakyEntry("rocm", "m", may_be_absent=True, issue="https://x.test/1#c", file=FLAKY)
    assert entries(add_entries(FLAKY, before, [wider])) == (wider,)


@pytest.mark.parametrize(
    "model", ["007", "null", "a: b", "x, y", "#c", "*a", "a\nb", "é", "😀\x85", '"', "- a", "\\"]
)
@pytest.mark.parametrize("before", ["", "rocm: [a]\n"])
def test_any_name_survives_being_listed_and_unlisted(before, model):
    entry = replace(NEW, model=model, file=FLAKY)
    after = add_entries(FLAKY, before, [entry])
    assert entries(after)[-1] == entry
    assert remove_entries(FLAKY, after, [entry]) == before


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("rocm: [m, a]  # why\n", "rocm: [a]  # why\n"),
        ("rocm: [a, m, b, m]\n", "rocm: [a, b]\n"),
        ("rocm: [m]\n", "rocm: []\n"),
        (f"# top\nrocm:\n{BLOCK}  # about a\n  - a\n", "# top\nrocm:\n  # about a\n  - a\n"),
        (f"all: [a]\nrocm:\n{BLOCK}# end\n", "all: [a]\n# end\n"),
        ("rocm:\n  -\n    model: m\n  - a\n", "rocm:\n  - a\n"),
    ],
)
def test_removing_an_entry_keeps_the_rest(before, after):
    assert remove_entries(FLAKY, before, [entry for entry in entries(before) if entry.model == "m"]) == after


LAYOUTS = [
    "",
    "rocm: [a, b,c]\nxpu: []\ncpu:",
    "{rocm: [{model: a, metrics: [x]}, b], xpu: []}",
    "rocm: [\n  a,\n  b\n]\n",
    "rocm:\r\n- a  # why\r\n- model: b\r\n  metrics:\r\n  - x\r\n\r\nxpu:\r\n  - {model: c}",
    "xpu:\n  - model: a\n    metrics: x\n    issue:\n# why\nrocm:\n  - a\n  -\n    model: b\n",
]


@pytest.mark.parametrize("before", LAYOUTS, ids=range(len(LAYOUTS)))
def test_many_edits_at_once_give_the_text_of_one_at_a_time(before):
    rng = random.Random(before)
    added = [
        FlakyEntry(platform, model, (rng.choice("xy"),), (), rng.random() < 0.5, rng.choice([None, "u"]))
        for platform in rng.sample(["rocm", "xpu", "cpu"], 2)
        for model in rng.sample("abc", 2)
    ]
    text = add_entries(FLAKY, before, added)
    assert text == reduce(lambda text, entry: add_entries(FLAKY, text, [entry]), added, before)
    gone = [entry for entry in entries(text) if rng.random() < 0.7]
    one_by_one = reduce(lambda text, entry: remove_entries(FLAKY, text, [entry]), gone, text)
    assert remove_entries(FLAKY, text, gone) == one_by_one


def test_an_edit_that_would_reach_another_platform_through_an_anchor_is_refused():
    with pytest.raises(BadInput, match="edit it by hand"):
        add_entries(FLAKY, "rocm: &shared [a]\nxpu: *shared\n", [NEW])


def test_a_second_command_widens_the_one_entry():
    dynamic = "expected/cuda/dynamic.csv"
    files = {CUDA: table("rexnet_100,pass,7"), dynamic: table("rexnet_100,pass,7"), FLAKY: ""}
    for suite, baselines in (("dynamic", (dynamic,)), ("timm", (dynamic, CUDA))):
        found = result(table("rexnet_100,fail_accuracy,7"), job(suite=suite))
        assert judged(files, found).blocks
        files[FLAKY] = add_entries(
            FLAKY, files[FLAKY], entries_covering(judged(files, found).findings, FLAKY)
        )
        assert entries(files[FLAKY]) == (
            FlakyEntry("cuda", "rexnet_100", ("accuracy",), baselines, file=FLAKY, values=("fail_accuracy",)),
        )
        assert not judged(files, found).blocks
