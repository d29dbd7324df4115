"""The reasons for which an update leaves a row out, each with the nearest case that is written."""

from dataclasses import replace
from itertools import permutations

import pytest

from bot.core.ci.results import Cause, Why
from bot.core.errors import BadInput
from bot.core.update.plan import LeftOut, Reason, UnknownName, Update
from bot.core.verdicts.findings import Below
from bot.core.verdicts.judge_commit import judge_all
from tests.support.evidence import SAME
from tests.support.values import (
    CUDA,
    FLAKY,
    ROCM,
    as_bytes,
    config,
    job,
    judged,
    merge_checkout,
    minute,
    planned,
    reasons,
    result,
    table,
    texts,
)

MS = {"better": "lower", "tolerance": "5%"}
AUTO = MS | {"tolerance": "auto"}


@pytest.mark.parametrize("status", ["TIMEOUT", "cuda_oom"])
def test_an_infrastructure_failure_is_recognised_in_any_case(status):
    assert reasons(planned(judged(table("m,pass,1"), table(f"m,{status},1")))) == [("m", "MACHINE")]


def changed(judgement, **fields):
    return replace(judgement, findings=[replace(finding, **fields) for finding in judgement.findings])


def timing(metric, old, new, header="name,ms"):
    files = (table(f"m,{cells}", header=header) for cells in (old, new))
    return judged(*files, settings=config(metrics={"ms": metric}))


@pytest.mark.parametrize(
    ("judgement", "reason", "is_written_if_named"),
    [
        (timing(MS, "2", "0"), "ZERO", True),
        (timing(MS | {"blocks": False}, "2", "3"), "INFO", True),
        (timing(AUTO, "2", "2.4"), "UNSURE", True),
        (timing(AUTO, "2,5%", "1.5,", "name,ms,ms_tolerance"), "GAIN", True),
        (changed(timing(MS, "2", "3"), below=Below(1, "url")), "BELOW", True),
        (timing(MS, "2,us", "2,GB", "name,ms,unit"), "UNIT", False),
        (judged(table("m,pass,1"), table("m,=cmd(),1")), "FORMULA", False),
    ],
)
def test_a_row_is_left_out_with_its_reason(judgement, reason, is_written_if_named):
    assert planned(judgement) == Update({}, [], left_out=[LeftOut(CUDA, ("m",), Reason[reason])])
    assert list(planned(judgement, "m").files) == [CUDA] * is_written_if_named


def test_a_new_row_is_written_with_its_metrics_that_never_block():
    settings = config(metrics={"ms": MS | {"blocks": False}})
    assert texts(planned(judged("name,ms\n", "name,ms\nm,2\n", settings=settings))) == {
        CUDA: "name,ms\nm,2\n"
    }


def test_a_count_that_holds_a_machine_status_is_a_count():
    settings = config({"update": {"machine_statuses": ["137"]}})
    assert planned(judged(table("m,pass,1"), table("m,pass,137")), settings=settings).left_out == []


def test_a_value_that_has_drifted_is_written_though_it_passes():
    judgement = timing(MS, "2.00", "2.05")
    assert planned(judgement) == Update({}, [], left_out=[])
    assert texts(planned(changed(judgement, has_drifted=True))) == {CUDA: "name,ms\nm,2.05\n"}


def test_while_a_flaky_list_cannot_be_read_only_named_models_are_written():
    judgement = judged({CUDA: table("m,pass,1"), FLAKY: "["}, table("m,pass,2"))
    with pytest.raises(BadInput, match=FLAKY):
        planned(judgement)
    assert texts(planned(judgement, "m")) == {CUDA: table("m,pass,2")}


def test_a_name_that_may_be_in_an_unreadable_baseline_is_not_called_unknown():
    with pytest.raises(BadInput, match=CUDA):
        planned(judged("broken", table("m,pass,2")), "m")


@pytest.mark.parametrize(("models", "platform"), [(["zzz"], None), ([], "zzz")])
def test_an_unknown_name_is_repeated(models, platform):
    with pytest.raises(UnknownName, match=r"^zzz$") as caught:
        planned(judged(table("m,pass,1"), table("m,pass,1")), *models, platform=platform)
    assert (caught.value.name, caught.value.suggestion) == ("zzz", None)


def test_the_first_baselines_are_written_though_trunk_lacks_them_too():
    judgement = changed(judged({}, table("m,pass,1")), trunk_view=SAME)
    assert texts(planned(judgement)) == {CUDA: table("m,pass,1")}


def test_a_regression_from_a_job_without_an_end_time_counts_as_seen():
    assert planned(judged(table("m,pass,1"), table("m,pass,2")), asked_at=minute(1)).left_out == []


@pytest.mark.parametrize(
    ("baseline", "reason"),
    [("name,ms_1,ms_2\na,1,\n", "HALF_A_ROW"), (None, "HALF_A_ROW"), ("name,ms_1\n", None)],
)
def test_a_new_row_waits_for_a_job_that_owes_one_of_its_columns(baseline, reason):
    settings = config(metrics={"ms": MS | {"column": "ms_{shard}"}})
    done, owing = (
        result("name,ms\nm,2\n", job(), settings),
        result(Cause(Why.CANCELLED), job(shard=2), settings),
    )
    for results in permutations([done, owing]):
        update = planned(judged(baseline or {}, *results, settings=settings))
        assert [each for model, each in reasons(update) if model == "m"] == ([reason] if reason else [])


def test_removal_takes_the_named_row_from_the_named_platform():
    before, actual = table("a,pass,1", "b,pass,1", "m,pass,1"), table("a,pass,1")
    judgement = judged({CUDA: before, ROCM: before}, actual, result(actual, job("rocm")))
    update = planned(judgement, "m", platform="rocm", remove=True)
    assert texts(update) == {ROCM: table("a,pass,1", "b,pass,1")}
    assert (update.removed, update.left_out) == ([(ROCM, ("m",))], [])


def test_a_row_is_not_removed_on_the_word_of_jobs_that_cover_only_some_rows():
    judgement = judged(table("a,pass,1", "m,pass,1"), table("a,pass,1"), settings=config(partial=True))
    assert planned(judgement, "m", remove=True).left_out == [LeftOut(CUDA, ("m",), Reason.INCOMPLETE)]


def test_a_row_that_only_the_base_has_is_not_removed():
    branch = as_bytes({CUDA: table("a,pass,1")})
    checkout = merge_checkout(branch, branch, {1: as_bytes({CUDA: table("a,pass,1", "m,pass,1")})})
    judgement = judge_all(config(), checkout, [result(table("a,pass,1"))])
    assert reasons(planned(judgement, "m", remove=True)) == [("m", "BEHIND_BASE")]


@pytest.mark.parametrize("other", [{}, {ROCM: "broken"}])
def test_a_missing_or_unreadable_baseline_does_not_stop_a_removal_from_another(other):
    actual = table("a,pass,1")
    judgement = judged({CUDA: actual + "m,pass,1\n"} | other, result(actual, job("rocm")), actual)
    assert texts(planned(judgement, "m", remove=True)) == {CUDA: actual}


def test_a_new_row_waits_for_a_column_that_the_base_has_added():
    branch = as_bytes({CUDA: "name,accuracy\n"})
    judgement = judge_all(
        config(), merge_checkout(branch, branch, {1: as_bytes({CUDA: table()})}), [result(table("m,pass,1"))]
    )
    assert planned(judgement) == Update({}, [], left_out=[LeftOut(CUDA, ("m",), Reason.BEHIND_BASE)])
