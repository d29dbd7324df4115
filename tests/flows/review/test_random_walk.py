"""The check's rules, on a few random walks. benchmarks/random_walk.py has many, and planted faults."""

import ast
import inspect
import pkgutil

import pytest

from benchmarks.random_walk import FAULTS
from tests.support import walk_oracle
from tests.support.walk import walk


@pytest.mark.usefixtures("world")
@pytest.mark.parametrize("seed", (3, 6))
def test_the_check_keeps_its_rules_whatever_ci_does(hub, shared_store, seed):
    counts = walk(hub, shared_store, seed)
    assert counts["check: success"] and counts["check: failure"]


def test_the_oracle_objects_to_a_better_conclusion_without_a_new_result():
    oracle, code = walk_oracle.Oracle(), walk_oracle.Code(renames_jobs=True)
    skipped = walk_oracle.Attempt([], is_going=False)
    code.started.append(skipped)
    oracle.judge(code, "failure")
    code.started.append(skipped)
    with pytest.raises(walk_oracle.Violation, match="rule 2"):
        oracle.judge(code, "neutral")


def test_the_oracle_shares_no_code_with_the_bot():
    nodes = ast.walk(ast.parse(inspect.getsource(walk_oracle)))
    imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    assert imports == ["from dataclasses import dataclass, field"]


@pytest.mark.parametrize("name", [name for name, *_ in FAULTS.values()])
def test_each_planted_fault_replaces_something_that_exists(name):
    assert pkgutil.resolve_name(name)
