"""A metric that the baseline has no column for, a metric without a direction, and times of zero."""

import pytest
from ruamel.yaml import YAML

from bot.core.ci.results import Cause, Why
from bot.report.pull.comment import render_files
from bot.report.terminal.terminal import closing
from tests.support.values import CUDA, FLAKY, changes, config, job, judged, planned, reasons, result, texts

BREAKS = {"breaks": {"better": "lower"}}
KNOWN_ROW = {"where": {"name": "loss"}, "better": "lower"}
BEFORE = "name,breaks\r\na,1\r\n# Slow.\r\nb,2\r\n"
ACTUAL = "name,breaks,ms\na,1,2.5\nb,2,4.5\n"


def with_ms(**settings):
    return config(metrics=BREAKS | {"ms": {"better": "lower", "tolerance": "5%", **settings}})


@pytest.mark.parametrize("named", [(), ("a",)])
def test_an_added_metric_is_new_and_its_column_is_written_for_every_row(named):
    judgement = judged({CUDA: BEFORE, FLAKY: "all: [b]"}, ACTUAL, settings=with_ms())
    assert (changes(judgement), judgement.blocks) == ([("a", "ms", "NEW"), ("b", "ms", "NEW")], True)
    after = texts(planned(judgement, *named))
    assert after == {CUDA: "name,breaks,ms\r\na,1,2.5\r\n# Slow.\r\nb,2,4.5\r\n"}
    assert changes(judged(after, ACTUAL, settings=with_ms())) == []


def test_a_new_column_brings_its_tolerance_and_its_unit():
    settings = with_ms(tolerance="auto", unit_column="u")
    update = planned(judged("name,breaks\na,1\n", "name,breaks,ms,u\na,1,2.5,ms\n", settings=settings))
    assert texts(update) == {CUDA: "name,breaks,ms,ms_tolerance,u\na,1,2.5,,ms\n"}


def test_a_new_column_waits_for_every_shard():
    first = result("name,breaks,ms\na,1,2.5\n", settings=with_ms())
    second = result(Cause(Why.CANCELLED), job(shard=2), with_ms())
    update = planned(judged(BEFORE, first, second, settings=with_ms()))
    assert (texts(update), reasons(update)) == ({}, [("a", "INCOMPLETE")])


def test_an_optional_metric_and_a_blank_cell_are_not_compared():
    assert changes(judged(BEFORE, ACTUAL, settings=with_ms(optional=True))) == []
    assert changes(judged("name,breaks,ms\na,1,\nb,2,4.5\n", ACTUAL, settings=with_ms())) == []


def test_a_baseline_without_a_header_says_how_to_add_the_metric():
    settings = config(columns=["name", "breaks"], metrics=BREAKS | {"ms": {"better": "lower"}})
    (error,) = judged("a,1\n", ACTUAL, settings=settings).errors
    assert "'ms'; add it to `columns`" in error.cause


@pytest.mark.parametrize("tolerance", ["5%", "auto"])
@pytest.mark.parametrize(("value", "blocks"), [("0", True), ("90", True), ("103", False), ("110", True)])
def test_without_a_direction_a_move_either_way_fails_and_names_the_line(tolerance, value, blocks):
    settings = config(metrics={"zork": {"better": "unknown", "tolerance": tolerance}})
    judgement = judged("name,zork\na,100\n", f"name,zork\na,{value}\n", settings=settings)
    assert (changes(judgement), judgement.blocks) == ([("a", "zork", "FAIL")] * blocks, blocks)
    for text in (render_files(judgement), "\n".join(closing(judgement, "update"))):
        assert ("change `better: unknown` to `better: higher` or `better: lower`" in text) == blocks


def test_where_other_rows_have_a_direction_the_advice_is_a_line_that_settles_this_row():
    def judgement(*overrides):
        metric = {"better": "unknown", "tolerance": "1%", "overrides": [KNOWN_ROW, *overrides]}
        before, now = "name,value\nloss,1\nmap[0],2\n", "name,value\nloss,1\nmap[0],3\n"
        return judged(before, now, settings=config(metrics={"value": metric}))

    text = "\n".join(closing(judgement(), "update"))
    assert "Geometric mean" not in text
    (line,) = YAML(typ="safe").load(text.split(" add ")[1].split(", or the same")[0])
    assert changes(judgement(line)) == [("map[0]", "value", "IMPROVED")]


def test_a_time_that_was_rounded_to_zero_is_recorded_only_by_name():
    settings = config(metrics={"ms": {"better": "lower", "tolerance": "auto"}})
    judgement = judged({}, "name,ms\na,0.0\nb,0.2\n", settings=settings)
    update = planned(judgement)
    assert (texts(update), reasons(update)) == ({CUDA: "name,ms,ms_tolerance\nb,0.2,\n"}, [("a", "ZERO")])
    assert texts(planned(judgement, "a")) == {CUDA: "name,ms,ms_tolerance\na,0,\n"}


def test_a_new_column_is_not_written_with_a_row_left_out():
    update = planned(judged(BEFORE, ACTUAL, settings=with_ms()), excepted=("b",))
    assert (texts(update), reasons(update)) == ({}, [("a", "HALF_A_COLUMN"), ("b", "EXCEPTED")])
