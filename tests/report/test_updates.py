"""The reply to an update, and its commit message."""

import shlex

from bot.core.ci.results import Cause, Why
from bot.core.update.plan import Reason, Selection
from bot.report.commands.updates import (
    REASONS,
    Obstacle,
    as_patch,
    commit_message,
    committed,
    local_command,
    unchanged,
)
from tests.support.values import CUDA, FLAKY, job, judged, planned, result, table


def test_the_reply_says_what_changed_what_was_left_out_and_what_comes_next():
    files = {CUDA: table("a,pass,7", "f,pass,1", "z,pass,7"), FLAKY: "all: [f]"}
    unreached = result(Cause(Why.NOT_REACHED, CUDA), job(suite="training"))
    judgement = judged(files, table("a,pass,6", "f,pass,2", "z,pass,8"), unreached)
    reply = committed(planned(judgement), judgement, "abc1234")
    assert reply.startswith("Updated 1 baseline (2 values, 1 regression among them) in abc1234.")
    assert reply.index("FAIL | `z`") < reply.index("IMPROVED | `a`") < reply.index("- `f`: flaky")
    assert "a second round may be needed" in reply


def test_nothing_to_update_claims_a_match_only_when_there_is_one():
    clean, empty = (judged(table("a,pass,1"), actual) for actual in (table("a,pass,1"), table()))
    assert unchanged(planned(clean), clean) == "Nothing to update. The baselines already match the results."
    assert "already match" not in unchanged(planned(empty), empty)


def test_every_reason_has_words():
    assert set(REASONS) == set(Reason)


def test_regressions_lead_the_commit_message_and_names_do_nothing_in_it():
    names = ["fixes #1", "[skip ci]", "@octocat", "fixes GH-2", "https://x.test"]
    judgement = judged(table("z,pass,1"), table("z,pass,2", *(f"{name},pass,1" for name in names)))
    message = commit_message(planned(judgement))
    assert message.startswith(
        f"Update 1 benchmark baseline\n\nRegressions:\n- z graph_breaks: 1 -> 2 ({CUDA})\n"
    )
    assert [word for word in ("#1", "[skip", "@", "GH-2", "://") if word in message] == []


def test_the_local_command_does_the_same_and_is_safe_to_paste():
    command = local_command("o/r", 7, Selection(("a b", "$(x)"), "rocm", with_trunk=True))
    assert command == "baseline-bot update --repo o/r --pr 7 --platform rocm --all 'a b' '$(x)'"
    assert shlex.split(command)[-2:] == ["a b", "$(x)"]


def test_a_long_reply_with_a_patch_fits_in_a_comment():
    before, after = (table(*(f"{'é' * 12}{n},pass,{count}" for n in range(380))) for count in (1, 2))
    judgement = judged(before, after)
    reply = as_patch(planned(judgement), judgement, Obstacle.STACKED, "", "baseline-bot update")
    assert "```diff\n" in reply
    assert reply.count("❌ FAIL") == 380
    assert len(reply.encode()) <= 65_535
