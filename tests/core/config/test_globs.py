"""Globs and templates capture what a regex would, however long the name."""

import random
import re
from fnmatch import fnmatchcase

import pytest

from bot.core.config.globs import MAX_GLOB_CHARACTERS, matches_glob
from bot.core.config.templates import match_end, match_whole
from bot.core.errors import BadInput
from bot.core.flaky.lists import parse_flaky_file
from tests.support.values import config

TOKENS = ["a", "b", "_", "a_", "/", "*", "**", "?", "{x}", "{y}", "{z}", "{known}"]


def as_regex(tokens, values, field):
    """The plain way to match a template, which is right but can take hours."""
    pattern, seen = "", set()
    for token in re.findall(r"\{\w+\}|\*+|.", "".join(tokens)):
        name = token[1:-1] if token.startswith("{") else None
        if name in values:
            pattern += re.escape(values[name])
        elif name:
            pattern += f"(?P={name})" if name in seen else f"(?P<{name}>{field})"
            seen.add(name)
        else:
            pattern += ".*" if token.startswith("**") else {"*": "[^/]*", "?": "[^/]"}.get(token, token)
    return pattern


def test_templates_capture_what_a_regex_captures():
    rng, matched = random.Random(1), 0
    for _ in range(600):
        tokens = rng.choices(TOKENS, k=rng.randint(0, 6))
        template, values = "".join(tokens), {"known": rng.choice(["", "*", "a/"])}
        ending = re.compile(rf"(?:^|/){as_regex(tokens, values, '[^/]+')}\Z")
        whole = re.compile(as_regex(tokens, {}, "[^/]*"))
        for _ in range(10):
            path = "".join(rng.choices("aaab__/*\n", k=rng.randint(0, 8)))
            at_end, in_full = ending.search(path), whole.fullmatch(path)
            assert match_end(template, path, values) == (at_end and at_end.groupdict()), (template, path)
            assert match_whole(template, path) == (in_full and in_full.groupdict()), (template, path)
            matched += bool(at_end)
    assert matched > 500


def test_shell_globs_match_what_fnmatch_matches():
    rng, matched = random.Random(2), 0
    for _ in range(1_000):
        glob = "".join(rng.choices([*"abc**?[[]]!-/", "[a-c]", "[!a]", "[:alpha:]"], k=rng.randint(0, 5)))
        for _ in range(8):
            name = "".join(rng.choices("aabc[]!-:/\n", k=rng.randint(0, 3)))
            assert matches_glob(name, glob) == fnmatchcase(name, glob), (glob, name)
            matched += fnmatchcase(name, glob)
    assert matched > 300


SMOKE = "inductor_inference_*_{backend}_{data_type}_{shape}_cpu_smoketest.csv"
LONG = "_" * 3_000


@pytest.mark.parametrize(
    ("template", "path", "fields"),
    [
        (SMOKE, f"inductor_inference_{LONG}.txt", None),
        (SMOKE, f"inductor_inference_{LONG}/_cpu_smoketest.csv", None),
        (
            SMOKE,
            f"inductor_inference_{LONG}_cpp_bf16_static_cpu_smoketest.csv",
            {"backend": "cpp", "data_type": "bf16", "shape": "static"},
        ),
        ("**/**/**/**/{a}.csv", "x/" * 3_000 + "y.csv", {"a": "y"}),
        ("{a}_{b}_{c}/{a}_{b}_{c}.csv", f"{LONG}/{LONG}x.csv", None),
        ("{a}_{b}/{a}-{b}.csv", "x_y_z_w/x-y_z_w.csv", {"a": "x", "b": "y_z_w"}),
    ],
    ids=range(6),
)
def test_long_names_and_repeated_fields(template, path, fields):
    assert match_end(template, path, {}) == fields


def test_the_longest_glob_of_open_brackets_is_plain_text():
    assert matches_glob("[" * MAX_GLOB_CHARACTERS, "[" * MAX_GLOB_CHARACTERS)


def overridden(**scope):
    return config(metrics={"ms": {"better": "lower", "overrides": [scope | {"tolerance": 1}]}})


@pytest.mark.parametrize(
    "read",
    [
        lambda glob: config(where={"name": glob}),
        lambda glob: overridden(model=glob),
        lambda glob: overridden(platform=glob),
        lambda glob: parse_flaky_file("flaky", f"all: [{{model: m, baselines: '{glob}'}}]".encode()),
    ],
)
def test_a_longer_glob_is_refused_where_it_is_read(read):
    assert read("[" * MAX_GLOB_CHARACTERS)
    with pytest.raises(BadInput, match="longer than the limit of 500 characters"):
        read("[" * (MAX_GLOB_CHARACTERS + 1))
