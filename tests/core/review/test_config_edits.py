"""An edit of the config: which cells it loosens, and that no changed key goes unshown."""

import pytest

from bot.core.config.project import CONFIG_PATH, parse_config
from bot.core.review import config_loosenings
from bot.core.review.config_loosenings import config_edits
from bot.presets import PRESETS
from bot.report.pull.loosenings import config_section
from tests.support.values import CUDA, ROCM, as_bytes, config, config_text, table

MS = {"better": "lower", "tolerance": "5%"}
HEADER = "name,kind,ms,t"
FILES = as_bytes(
    {
        CUDA: table("a,x,1.5,3", "a,y,1.5,3", "ab,x,1.5,3", "blank,x,,3", header=HEADER),
        ROCM: table("b,y,1.5,3", header=HEADER),
    }
)


def timed(entry=None, **metric):
    return config(**{"key": ["name", "kind"], "metrics": {"ms": MS | metric}} | (entry or {}))


def overridden(*overrides, **metric):
    return timed(overrides=[scope | {"tolerance": f"{percent}%"} for scope, percent in overrides], **metric)


def loosened(old, new):
    edits = config_edits(old, new, FILES)
    return [f"{e.model} {e.setting or e.kind.name} {e.old} {e.new}" for e in edits if e.loosens]


def changed(old, new):
    return [(e.setting, e.old, e.new) for e in config_edits(old, new, FILES) if not e.loosens]


FLOOR = {"better": "higher", "tolerance": None}


@pytest.mark.parametrize(
    ("tight", "loose", "edits"),
    [
        (timed(), timed(tolerance="9%"), ["* WIDENED 5% 9%"]),
        (timed(tolerance=None), timed(tolerance=0.5), ["* WIDENED 0 0.5"]),
        (timed(tolerance=0.2), timed(tolerance=0.3), ["* WIDENED 0.2 0.3"]),
        (timed(), timed(tolerance="auto"), ["* WIDENED 5% auto"]),
        (timed(), timed(tolerance=["5%", 0.01]), ["* WIDENED 5% 5% or 0.01"]),
        (timed(), timed(tolerance={"worse": "9%", "better": "5%"}), ["* WIDENED 5% 9%"]),
        (timed(), timed(tolerance={"worse": "5%", "better": "50%"}), ["* tolerance.better 5% 50%"]),
        (timed(**FLOOR, floor=2), timed(**FLOOR, floor=1), ["* WORSENED 2 1"]),
        (timed(), timed(blocks=False), ["* blocks true false"]),
        (timed(), timed(ratchet=False), ["* ratchet true false"]),
        (timed(), timed(unit_column=False), ["* benchmarks[0].metrics.ms.unit_column None false"]),
        (timed(), timed({"partial": True}), ["* benchmarks[0].partial false true"]),
        (timed(), timed({"new_models": "ignore"}), ["* benchmarks[0].new_models report ignore"]),
        (timed({"hardware": "t"}), timed(), ["* benchmarks[0].hardware t None"]),
        (
            timed(),
            timed({"where": {"kind": "x"}}),
            ["a:y BLANKED compared None", "b:y BLANKED compared None"],
        ),
        (timed({"where": {"name": "!a"}}), timed({"where": {"name": "!a*"}}), ["ab:x BLANKED compared None"]),
        (
            timed({"where": {"name": "b"}}, tolerance_column="t", tolerance_as="percent"),
            timed({"where": {"name": "b"}}, tolerance_column="t"),
            ["b:y WIDENED 3% 300%"],
        ),
        (timed(), overridden(({"platform": "rocm"}, 9)), ["b:y WIDENED 5% 9%"]),
        (overridden(({"model": "ab"}, 1)), timed(), ["ab:x WIDENED 1% 5%"]),
        (config(metrics={"ms": MS, "t": MS}), config(metrics={"t": MS}), ["* BLANKED compared None"]),
    ],
)
def test_an_edit_is_a_loosening_one_way_and_only_a_changed_key_the_other(tight, loose, edits):
    assert loosened(tight, loose) == edits
    assert loosened(loose, tight) == []
    assert changed(loose, tight)


A, X, NOT_X, CUDA_ONLY = (
    {"model": "a"},
    {"where": {"Kind": "x"}},
    {"where": {"kind": "!x"}},
    {"platform": "c*"},
)


@pytest.mark.parametrize(
    ("old", "new", "edits"),
    [
        ([(A, 20)], [(A, 20), (A | X, 20)], []),
        ([(A, 20)], [(A, 20), (A | X, 21)], ["a:x WIDENED 20% 21%"]),
        ([(A | X, 20)], [(A | X, 20), (A, 20)], ["a:y WIDENED 5% 20%"]),
        ([(A | X, 9), (A, 7)], [(A, 7), (A | X, 9)], ["a:x WIDENED 7% 9%"]),
        ([(CUDA_ONLY, 1)], [(CUDA_ONLY, 1), (NOT_X, 4)], ["a:y WIDENED 1% 4%"]),
        ([(CUDA_ONLY, 1)], [(NOT_X, 4), (CUDA_ONLY, 1)], []),
        ([(NOT_X, 20)], [(NOT_X, 20), (A, 9)], ["a:x WIDENED 5% 9%"]),
        ([], [({"model": "nobody"}, 50)], []),
    ],
)
def test_overrides_loosen_exactly_the_rows_that_had_less(old, new, edits):
    assert loosened(overridden(*old), overridden(*new)) == edits
    assert {key for key, *_ in changed(overridden(*old), overridden(*new))} == {
        "benchmarks[0].metrics.ms.overrides"
    }


def test_turning_a_direction_round_is_a_loosening_either_way_but_settling_one_is_not():
    plain, turned = timed(), timed(overrides=[{"model": "b", "better": "higher"}])
    assert loosened(plain, turned) == ["b:y better lower higher"]
    assert loosened(turned, plain) == ["b:y better higher lower"]
    assert loosened(timed(better="unknown"), timed(better="higher")) == []


def test_overrides_are_read_under_the_new_key_columns():
    new = timed({"key": ["kind"]}, overrides=[{"model": "x", "tolerance": "9%"}])
    assert loosened(timed(), new) == ["a:x WIDENED 5% 9%", "ab:x WIDENED 5% 9%"]


def test_a_key_that_a_loosening_shows_is_not_listed_again():
    assert changed(timed(), timed(tolerance="9%", digits=3)) == [
        ("benchmarks[0].metrics.ms.digits", None, "3")
    ]


def test_another_baseline_ends_the_comparison_with_the_old_one():
    assert loosened(timed(), timed({"baseline": "{suite}.csv"})) == ["* BLANKED compared None"]


def top(**keys):
    return parse_config(config_text(keys).encode(), PRESETS)


@pytest.mark.parametrize(
    ("old", "new", "keys"),
    [
        (top(), top(), []),
        (top(), top(comment="always"), []),
        (config(), config(unless="cuda"), [("benchmarks[0].unless", None, "cuda")]),
        (top(workflows=["a", "b"]), top(workflows=["a"]), [("workflows", "b", None)]),
        (top(), top(sweep={"agree": 5}), [("sweep.agree", "3", "5")]),
        (top(), top(run={"x": {"label": "y"}}), [("run.x", None, '{"label": "y"}')]),
        (config(key=["a", "b"]), config(key=["b", "a"]), [("benchmarks[0].key", '["a", "b"]', '["b", "a"]')]),
        (timed(), timed(tolerance="1%"), [("benchmarks[0].metrics.ms.tolerance", "5%", "1%")]),
    ],
)
def test_every_other_changed_key_is_listed(old, new, keys):
    assert (changed(old, new), loosened(old, new)) == (keys, [])


def test_advisory_is_a_loosening():
    assert loosened(top(), top(check="advisory")) == ["* check blocking advisory"]


def entries(*each):
    usual = {"job": "j", "artifact": "r", "actual": "r.csv", "baseline": "e.csv", "metrics": {"ms": MS}}
    return top(benchmarks=[usual | keys for keys in each])


@pytest.mark.parametrize(
    "other", [{"actual": "x.csv"}, {"platform": "x"}, {"where": {"a": "x"}}, {"metrics": {"x": MS}}]
)
def test_an_edited_entry_is_told_from_another_for_the_same_baseline(other):
    old, new = entries(other, {}), entries({"metrics": {"ms": MS | {"tolerance": "9%"}}}, other)
    assert (loosened(old, new), changed(old, new)) == (["* WIDENED 5% 9%"], [])


def test_a_removed_entry_is_named_and_so_are_its_metrics():
    both, one = entries({}, {"job": "k", "baseline": "f.csv"}), entries({})
    assert loosened(both, one) == ["* BLANKED compared None"]
    assert [(key, new) for key, _, new in changed(both, one)] == [("benchmarks[1]", None)]
    assert [(key, old) for key, old, _ in changed(one, both)] == [("benchmarks[1]", None)]


def test_past_the_limit_no_row_is_named_and_the_keys_still_are(monkeypatch):
    monkeypatch.setattr(config_loosenings, "MAX_COMPARISONS", 5)
    (edit,) = config_edits(timed(), overridden((A, 9)), FILES)
    assert (edit.file, edit.new) == (CONFIG_PATH, '{"model": "a", "tolerance": "9%"}')


def test_many_items_of_one_list_are_counted_and_hide_no_other_key():
    many = [({"model": f"m{n}"}, 9) for n in range(300)]
    overrides, digits = config_section(config_edits(timed(), overridden(*many, digits=3), FILES)).items[::-1]
    assert overrides.startswith('- `benchmarks[0].metrics.ms.overrides`: 300 added (`{"model": "m0"')
    assert digits == "- `benchmarks[0].metrics.ms.digits`: `3` added"


def test_many_keys_are_a_short_list_and_a_count():
    edits = config_edits(top(), top(run={f"x{n}": {"label": "y"} for n in range(300)}), FILES)
    *listed, rest = config_section(edits).items
    assert (len(listed), rest) == (50, f"- 250 more changes: see the diff of `{CONFIG_PATH}`")
