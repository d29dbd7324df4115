"""Which lines of a side file are new or gone, and which exception in a log is a model's."""

import pytest

from bot.core.reasons.crashes import exceptions_in
from bot.core.reasons.details import Detail, only_in, read_details
from tests.support.graph_breaks import TRACEBACK, side_file
from tests.support.values import config

(ENTRY,) = config(details={"file": "why.csv", "key": "model", "place": "user_stack"}).benchmarks


def breaks(side, model):
    return [detail for _, detail in read_details(ENTRY, "why.csv", side_file(side, {"m": model}).encode())]


def told(details):
    return [(detail.text.partition(" · ")[0], detail.place) for detail in details]


@pytest.mark.parametrize(
    ("model", "new", "gone"),
    [
        (
            "encoder",
            [
                (
                    "Unsupported Tensor.item() call with capture_scalar_outputs=False",
                    "zoo/models.py:10 in attention",
                )
            ],
            [],
        ),
        ("chatty", [], [("Failed to trace builtin operator", "zoo/models.py:21 in chatty")]),
    ],
)
def test_pytorchs_own_graph_breaks(model, new, gone):
    here, trunk = breaks("pull", model), breaks("trunk", model)
    assert (told(only_in(here, trunk)), told(only_in(trunk, here))) == (new, gone)


def test_other_line_numbers_and_memory_addresses_are_no_change():
    here, trunk = breaks("pull", "detector"), breaks("trunk", "detector")
    assert (len(here), set(here) & set(trunk)) == (3, set())
    assert [*only_in(here, trunk), *only_in(trunk, here)] == []


@pytest.mark.parametrize(
    ("here", "trunk", "new"),
    [
        (["a.cu:5", "a.cu:9"], ["a.cu:5"], ["a.cu:9"]),
        (["a.cu:6", "a.cu:9"], ["a.cu:5"], ["a.cu"]),
        (["a.cu:5", "a.cu:5"], ["a.cu:5"], ["a.cu"]),
        (["conv2.cu:5"], ["conv1.cu:5"], ["conv2.cu:5"]),
    ],
)
def test_a_line_number_is_given_only_if_it_is_the_new_lines(here, trunk, new):
    ours, theirs = ([Detail("spill", place) for place in places] for places in (here, trunk))
    assert [detail.place for detail in only_in(ours, theirs)] == new


def raised(text, prefix=""):
    lines = ["Traceback (most recent call last):", '  File "a.py", line 3, in f', "    run('b')", text]
    return "\n".join(prefix + line for line in lines)


@pytest.mark.parametrize(
    ("log", "found"),
    [
        (
            f"eval a\n{TRACEBACK}fail_to_run\neval b\npass",
            {
                "a": "torch._dynamo.exc.BackendCompilerFailed: backend='backend' raised: "
                "NotImplementedError: no kernel for aten.softmax"
            },
        ),
        (
            f"eval a\n{raised('KeyError: 1')}\n\nDuring handling:\n\n{raised('OSError: b')}",
            {"a": "OSError: b"},
        ),
        (f"eval a\nfail_accuracy\neval b\n{raised('OSError', '[rank0]: ')}", {"b": "OSError"}),
        (f"eval a\neval b\ntrain a\n{raised('OSError')}", {}),
        (f"eval a\ntrain a\n{raised('OSError')}", {"a": "OSError"}),
        (f"eval a b\n{raised('OSError')}", {}),
        (f"{raised('OSError')}\neval a", {}),
        (
            "eval a\nFatal Python error: Aborted\nRun failed with return code:  -6",
            {"a": "Fatal Python error: Aborted"},
        ),
    ],
    ids=["real", "chained", "prefixed", "other mode", "one model", "two names", "before", "died"],
)
def test_whose_exception_it_is(log, found):
    stamped = [f"2026-01-05T10:00:00.0000000Z {line}" for line in log.splitlines()]
    exceptions = exceptions_in(stamped, {"a", "b"}, lambda line: line.startswith("eval"))
    assert {model: detail.text for model, detail in exceptions.items()} == found
