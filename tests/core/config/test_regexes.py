"""A config's regexes mean what they mean to Python, and cannot run for long."""

import re
import warnings

import pytest

from bot.core.config.regexes import Searcher, SlowRegex, shape_of

SAME = [
    (r"(?<=bench )\((?P<platform>\w+)(?!x)", "bench (cuda, 1)"),
    (r"(?<!no-)(?P<a>\w+)-(?P=a)(?=,)", "x gpu-gpu, 2"),
    (r"(?i)(?P<a>CUDA)?(?(a)-12|rocm)\Z", "cuda-12"),
    (r"(?>\w+)\s*+\d{2,}", "shard 12"),
    ("(?x) bench \\s (?P<n> \\d{1,2} )  # the {shard}", "bench 12"),
    (r"job{e}", "jab job{e}"),
    (r"\${matrix.id}{d<=1}", "${matrix.id}{d<=1}"),
    (r"[[:alpha:]]", "x a]"),
    (r"\[:x\N{DIGIT ONE}{,2}{}", "[:x11{}"),
]


@pytest.mark.parametrize(("pattern", "text"), SAME)
def test_a_pattern_matches_as_in_python(pattern, text):
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        expected, found = re.search(pattern, text), Searcher("bot.yml").search("job", pattern, text)
    assert (found.span(), found.groupdict()) == (expected.span(), expected.groupdict())


def test_a_slow_search_names_its_key():
    with pytest.raises(SlowRegex, match=r"bot.yml: benchmarks\[2\].job: .* time limit of 0.02 s on 'aaa"):
        Searcher("bot.yml", 0.02).search("benchmarks[2].job", r"^(a|a|aa)+\1$", "a" * 60 + "!")


def test_searches_share_the_limit():
    searcher = Searcher("bot.yml", 0.02)
    with pytest.raises(SlowRegex):
        for _ in range(100_000):
            searcher.search("causes[0].pattern", r"\w+\d", "quick enough, once")


@pytest.mark.parametrize(
    ("pattern", "problem"),
    [
        ("(?R)", "not a valid regular expression"),
        ("((a?){1000}){1000}", "with its repeats written out"),
        ("(" * 30 + "a" + "b)+" * 30, "with its repeats written out"),
        ("a" * 2_000, "no text within the limit of 500"),
    ],
    ids=range(4),
)
def test_a_pattern_that_is_too_costly_to_prepare_is_refused(pattern, problem):
    with pytest.raises(ValueError, match=problem):
        shape_of(pattern)
