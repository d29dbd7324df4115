"""What `flaky` and `unflaky` change, and what they say about the models that they leave."""

from dataclasses import replace

import pytest

from bot.core.config.project import FlakyScript, FlakySettings
from bot.core.errors import BadInput
from bot.core.flaky.lists import FlakyEntry, parse_flaky_file
from bot.core.update.flaky_lists import Listing, ScriptChange, entries_covering, plan_listing, plan_unlisting
from bot.core.update.plan import Selection
from bot.core.update.rewrite import FileUpdate
from tests.support.values import CUDA, FLAKY, as_bytes, config, job, judged, result, table

SCRIPT = FlakyScript(path="check.py", variable="flaky", metrics=["Accuracy"])
YAML_ONLY, WITH_SCRIPT = FlakySettings(), FlakySettings(scripts=[SCRIPT])
BEFORE, FAILING = table("a,pass,1", "m,pass,7"), table("a,pass,1", "m,fail,7")
FAILS = FlakyEntry("cuda", "m", ("accuracy",), (CUDA,), file=FLAKY, values=("fail",))
ISSUE = "https://ci.test/issues/1"


def listing(files, *models, actual=FAILING, settings=YAML_ONLY, platform=None, issue=None):
    findings = judged({CUDA: BEFORE} | files, actual).findings
    return plan_listing(settings, as_bytes(files), findings, Selection(models, platform), issue)


def unlisting(files, *models, settings=YAML_ONLY, platform=None):
    return plan_unlisting(settings, as_bytes(files), Selection(models, platform))


def listed_after(plan):
    return list(parse_flaky_file(FLAKY, plan.files[FLAKY].new.encode()))


def on_a_shared_baseline(cuda, rocm):
    settings = config(baseline="expected/cuda/{suite}.csv")
    found = (result(table("a,pass,1", row), job(p), settings) for p, row in (("cuda", cuda), ("rocm", rocm)))
    return judged(BEFORE, *found, settings=settings).findings


@pytest.mark.parametrize(
    ("rows", "scope"),
    [
        (["m,fail,7"], {}),
        (["m,fail,9"], {"metrics": ("accuracy", "graph_breaks"), "values": ("9", "fail")}),
        (["m,pass,7", "m,pass,8"], {"metrics": ("graph_breaks",), "values": ("8",)}),
        ([], {"metrics": (), "values": (), "may_be_absent": True}),
        (["m,pass,"], {"metrics": ("graph_breaks",), "values": (), "may_be_absent": True}),
        (["m,pass,n/a"], {"metrics": ("graph_breaks",), "values": (), "may_be_absent": True}),
    ],
)
def test_an_entry_excuses_what_was_seen_and_no_more(rows, scope):
    findings = judged(BEFORE, table("a,pass,1", "new,pass,1", *rows)).findings
    assert entries_covering(findings, FLAKY, ISSUE) == [replace(FAILS, issue=ISSUE, **scope)]


def test_each_platform_is_listed_with_its_own_values():
    entries = entries_covering(on_a_shared_baseline("m,fail,7", "m,crash,7"), FLAKY)
    assert entries == [FAILS, replace(FAILS, platform="rocm", values=("crash",))]


def test_a_project_without_platforms_lists_for_all_and_a_path_is_not_read_as_a_glob():
    settings = config(
        platform="", job=r"bench \(\w+, (?P<suite>\w+)", artifact="r", baseline="[a]/{suite}.csv"
    )
    findings = judged({"[a]/timm.csv": BEFORE}, FAILING, settings=settings).findings
    assert entries_covering(findings, FLAKY) == [
        replace(FAILS, platform="all", baselines=("[[]a]/timm.csv",))
    ]


@pytest.mark.parametrize("files", [{}, {FLAKY: "# Why\nrocm:\n  - z\n"}])
def test_flaky_adds_the_named_models_entry_to_the_file_or_starts_one(files):
    plan = listing(files, "m", actual=table("a,fail,1", "m,fail,7"))
    assert replace(plan, files={}) == Listing(adds=True, entries=[FAILS], **nothing_to_say())
    assert plan.files[FLAKY].old == files.get(FLAKY)
    assert plan.files[FLAKY].new.startswith(files.get(FLAKY, "cuda:"))
    assert listed_after(plan)[-1] == FAILS


def nothing_to_say(**but):
    return {"scripts": [], "covered": [], "unlisted_by_base": [], "unaffected": []} | but


def test_a_model_that_passes_or_is_new_has_nothing_to_list():
    plan = listing({}, "a", "new", actual=FAILING + "new,fail,1\n")
    assert plan == Listing(adds=True, entries=[], **nothing_to_say(unaffected=["a", "new"]))


def test_a_model_that_is_covered_is_listed_again_only_to_name_an_issue():
    files = {FLAKY: listing({}, "m").files[FLAKY].new}
    covered = Listing(adds=True, entries=[], **nothing_to_say(covered=["m"]))
    assert listing(files, "m") == listing({FLAKY: "all: [m]\n"}, "m") == covered

    tracked = listing(files, "m", issue=ISSUE)
    assert listed_after(tracked) == [replace(FAILS, issue=ISSUE)]
    assert listing({FLAKY: tracked.files[FLAKY].new}, "m", issue=ISSUE) == covered


def test_a_model_that_only_the_branch_still_lists_is_told_apart():
    files = as_bytes({FLAKY: listing({}, "m").files[FLAKY].new})
    plan = plan_listing(YAML_ONLY, files, judged(BEFORE, FAILING).findings, Selection(("m",)), None)
    assert plan == Listing(adds=True, entries=[], **nothing_to_say(unlisted_by_base=["m"]))


@pytest.mark.parametrize(("platform", "listed"), [(None, ["cuda", "rocm"]), ("rocm", ["rocm"]), ("xpu", [])])
def test_a_platform_narrows_the_file_and_the_script_alike(platform, listed):
    findings = on_a_shared_baseline("m,fail,7", "m,fail,7")
    plan = plan_listing(WITH_SCRIPT, {}, findings, Selection(("m",), platform), None)
    wanted = [replace(FAILS, platform=name) for name in listed]
    assert plan.entries == [entry for change in plan.scripts for entry in change.entries] == wanted
    assert plan.unaffected == ([] if listed else ["m"])


def script(everywhere="", **platforms):
    lists = (f'if "{name}" in path:\n    flaky.update(["z"{more}])\n' for name, more in platforms.items())
    return f'flaky = ["z"{everywhere}]\n' + "".join(lists)


M = ', "m"'


@pytest.mark.parametrize(
    ("before", "after", "widened"),
    [
        (script(cuda=""), script(cuda=M), []),
        (script(rocm=M), script(M, rocm=M), ["m"]),
    ],
)
@pytest.mark.parametrize("yaml", [{}, {FLAKY: "all: [{model: m, metrics: Accuracy}]"}])
def test_a_script_gets_a_patch_for_the_platforms_list_or_else_the_common_one(before, after, widened, yaml):
    plan = listing({"check.py": before} | yaml, "m", settings=WITH_SCRIPT)
    assert plan.scripts == [ScriptChange(SCRIPT, [FAILS], FileUpdate(before, after), widened)]
    assert plan.script_files == {"check.py": FileUpdate(before, after)}
    assert "check.py" not in plan.files


@pytest.mark.parametrize(
    ("text", "actual"),
    [(script(M), FAILING), (script(cuda=M), FAILING), (script(), table("a,pass,1", "m,pass,8"))],
)
def test_a_script_that_lists_the_model_or_is_for_another_metric_is_left(text, actual):
    assert listing({"check.py": text}, "m", actual=actual, settings=WITH_SCRIPT).scripts == []


@pytest.mark.parametrize("files", [{}, {"check.py": "flaky = ["}, {"check.py": "flaky = load()"}])
def test_a_script_that_is_missing_broken_or_unusual_is_named_without_a_patch(files):
    plan = listing(files, "m", settings=WITH_SCRIPT)
    assert (plan.scripts, plan.script_files) == ([ScriptChange(SCRIPT, [FAILS], None)], {})
    assert listed_after(plan) == [FAILS]


def test_of_two_lists_in_one_script_the_first_is_patched():
    settings = FlakySettings(scripts=[SCRIPT, FlakyScript(path="check.py", variable="other")])
    plan = listing({"check.py": "flaky = []\nother = []\n"}, "m", settings=settings)
    assert len(plan.scripts) == 2
    assert plan.script_files["check.py"].new == 'flaky = ["m"]\nother = []\n'


@pytest.mark.parametrize("command", [listing, unlisting])
@pytest.mark.parametrize("text", ["cuda: [", b"\xff\x00\x00"])
def test_a_flaky_file_that_cannot_be_read_is_not_edited(command, text):
    with pytest.raises(BadInput) as caught:
        command({FLAKY: text}, "m")
    assert caught.value.file == FLAKY


LISTS = "all:\n  - a\ncuda:\n  - a\n  - k:x:1\n  - m\nrocm:\n  - m\n"


@pytest.mark.parametrize(
    ("model", "platform", "removed", "everywhere", "unaffected"),
    [
        ("m", None, ["cuda m", "rocm m"], [], []),
        ("m", "rocm", ["rocm m"], [], []),
        ("m", "xpu", [], [], ["m"]),
        ("a", None, ["all a", "cuda a"], [], []),
        ("a", "cuda", ["cuda a"], ["a"], []),
        ("a", "rocm", [], ["a"], []),
        ("k", None, ["cuda k:x:1"], [], []),
        ("k:x:1", None, ["cuda k:x:1"], [], []),
        ("x", None, [], [], ["x"]),
    ],
)
def test_unflaky_takes_off_the_named_entries(model, platform, removed, everywhere, unaffected):
    plan = unlisting({FLAKY: LISTS}, model, platform=platform)
    entries = [FlakyEntry(*each.split(), file=FLAKY) for each in removed]
    assert replace(plan, files={}) == Listing(
        adds=False,
        entries=entries,
        scripts=[],
        everywhere=everywhere,
        unaffected=unaffected,
        listed=["a", "a", "k:x:1", "m", "m"],
    )
    assert [edit.old for edit in plan.files.values()] == ([LISTS] if removed else [])
    if removed:
        assert listed_after(plan) == [e for e in parse_flaky_file(FLAKY, LISTS.encode()) if e not in entries]


def test_unflaky_patches_a_script_and_commits_nothing_to_it():
    before = script(cuda=M, rocm=M)
    plan = unlisting({"check.py": before}, "m", settings=WITH_SCRIPT, platform="rocm")
    entry = FlakyEntry("rocm", "m", ("Accuracy",), file="check.py")
    assert plan.scripts == [ScriptChange(SCRIPT, [entry], FileUpdate(before, script(cuda=M, rocm="")), [])]
    assert (plan.files, plan.entries, plan.unaffected) == ({}, [], [])


@pytest.mark.parametrize("files", [{}, {"check.py": "flaky = ["}, {"check.py": script()}])
def test_unflaky_leaves_a_script_that_is_not_known_to_list_the_model(files):
    plan = unlisting({FLAKY: LISTS} | files, "m", settings=WITH_SCRIPT)
    assert (plan.scripts, list(plan.files)) == ([], [FLAKY])


@pytest.mark.parametrize("text", [b"cuda: [\xff]", "cuda: ["], ids=["not UTF-8", "not YAML"])
@pytest.mark.parametrize("command", [listing, unlisting])
def test_an_unreadable_list_is_refused_by_name(command, text):
    with pytest.raises(BadInput) as refusal:
        command({FLAKY: text}, "m")
    assert refusal.value.file == FLAKY
