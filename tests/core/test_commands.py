"""The grammar of comments."""

import pytest

from bot.core.commands import Mistake, parse_commands


def parse(body):
    return [
        (item.problem, item.suggestion)
        if isinstance(item, Mistake)
        else (item.command.name, *item.arguments, *filter(None, [{**item.options, **item.lists}]))
        for item in parse_commands(body, "my-app")
    ]


@pytest.mark.parametrize(
    "body",
    [
        "@bot update-expected",
        "/bot update-expected",
        "/update-expected",
        "@my-app update-expected",
        "@my-app[bot] update-expected",
        "@Bot: Update-Expected.",
        "  @bot\u00a0update-expected  ",
        "@bot `update-expected`",
        "Looks right.\r\n@bot update-expected\r\nThanks!",
        "> @bot help\n\n@bot update-expected",
        "```\n@bot help\n```\n@bot update-expected",
        "- fixed the guard\n- rebased\n@bot update-expected",
        "@bot update-expected <!-- why -->",
        "@bot update-expected<br>",
        '<img width="600" src="shot.png" />\n@bot update-expected',
        "<details>\n\nLog\n\n</details>\n@bot update-expected",
        "@bot update-expected\n@bot update-expected",
    ],
)
def test_ways_to_give_a_command(body):
    assert parse(body) == [("update-expected",)]


@pytest.mark.parametrize(
    "body",
    [
        "",
        "Try @bot update-expected",
        "> @bot update-expected",
        "> quoted\n@bot update-expected",
        "- > quoted\n  @bot update-expected",
        "`@bot update-expected`",
        "`a\n@bot update-expected\n`",
        "```\n@bot update-expected\n```",
        "~~~\n@bot update-expected",
        "````\n```\n@bot update-expected\n````",
        "- ```\n  @bot update-expected\n  ```",
        "    @bot update-expected",
        "- @bot update-expected\n/",
        "<!--\n@bot update-expected\n-->",
        "<pre>\n\n@bot update-expected\n\n</pre>",
        "@botany update-expected",
        "@bot-two update-expected",
        "@pytorchbot merge",
        "/update-expected-later",
        "/help",
    ],
)
def test_what_is_no_command(body):
    assert parse(body) == []


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("", ("help",)),
        ("update-expected gemm<half> <alexnet>", ("update-expected", "gemm<half>", "<alexnet>")),
        ("update-expected --platform cuda --platform rocm", ("twice", None)),
        ("update expected", ("command", "update-expected")),
        (
            "update-expected a, Qwen/Qwen3-0.6B a __init__",
            ("update-expected", "a", "Qwen/Qwen3-0.6B", "__init__"),
        ),
        ('update-expected `a b` "c,d" “e f”', ("update-expected", "a b", "c,d", "e f")),
        (
            "update-expected --platform rocm a --all",
            ("update-expected", "a", {"platform": "rocm", "all": ""}),
        ),
        ("update-expected --platform=rocm —now", ("update-expected", {"platform": "rocm", "now": ""})),
        ("update-expected --remove a", ("update-expected", "a", {"remove": ""})),
        ("flaky a --issue https://x.test/1?a=b", ("flaky", "a", {"issue": "https://x.test/1?a=b"})),
        ("run inductor-periodic", ("run", "inductor-periodic")),
        ("update-expectd", ("command", "update-expected")),
        ("thanks!", ("command", None)),
        ("update-expected --dryrun", ("option", "--dry-run")),
        ("update-expected --platform", ("value", "P")),
        ("update-expected --platform --all", ("value", "P")),
        ("update-expected --dry-run=no", ("value", "")),
        ("update-expected --remove", ("unnamed", None)),
        (
            "update-expected a --except b, c --now d",
            ("update-expected", "a", "d", {"except": ("b", "c"), "now": ""}),
        ),
        ("update-expected --except=b c --except d", ("update-expected", {"except": ("b", "c", "d")})),
        ("update-expected --metric x a --metric y", ("update-expected", "a", {"metric": ("x", "y")})),
        ("update-expected --except --now", ("value", "MODEL…")),
        ("update-expected --remove a --metric x", ("clash", "--remove")),
        ('update-expected --reason "a, b --now" c', ("update-expected", "c", {"reason": "a, b --now"})),
        ("update-expected —reason ‘a b’ c", ("update-expected", "c", {"reason": "a b"})),
        (
            "update-expected --reason `f` isn't traced, -2 — see #1 —dry-run",
            ("update-expected", {"reason": "`f` isn't traced, -2 — see #1", "dry-run": ""}),
        ),
        ("update-expected --reason it is fine --dryrun", ("option", "--dry-run")),
        ("update-expected --reason --dry-run", ("value", "TEXT")),
        ('update-expected --reason ""', ("value", "TEXT")),
        pytest.param("update-expected --reason " + "so " * 400, ("long", None), id="long"),
        ("flaky", ("arguments", None)),
        ("explain a b", ("arguments", None)),
        ("rerun everything", ("arguments", None)),
    ],
)
def test_arguments_options_and_mistakes(line, wanted):
    assert parse(f"@bot {line}") == [wanted]


@pytest.mark.parametrize(
    ("line", "writes"),
    [
        *((line, True) for line in ("update-expected", "flaky a", "unflaky a", "rerun", "run a")),
        *((line, False) for line in ("update-expected --remove a --dry-run", "explain a", "refresh", "help")),
    ],
)
def test_which_commands_need_write_access(line, writes):
    assert [item.writes for item in parse_commands(f"@bot {line}", "my-app")] == [writes]


def test_a_comment_holds_a_few_commands_at_most():
    assert parse("@bot flaky a\n@bot refresh") == [("flaky", "a"), ("refresh",)]
    assert parse("\n".join(f"@bot explain {n}" for n in range(6))) == [("too_many", None)]
