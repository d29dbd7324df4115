import json
import re

import pytest

from bot.entry.output import as_text
from tests.support.world import CUDA, csv

STOP, OLD = "::stop-commands::x", "a##[error]x"
FILES = f"--actual a.csv --expected {CUDA}"


def commands(done):
    """The lines that the runner would obey."""
    return [line for line in (done.out + done.err).splitlines() if re.search(r"^\s*::|##\[", line)]


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("::a\n  ::b\r\t::c", "\\::a\n  \\::b\r\t\\::c"),
        ("\u200b:\u200b:a", "\u200b\\:\u200b:a"),
        ("a ###[b] #\u200b#[c]", "a ### [b] #\u200b# [c]"),
        ("test.py::sum\n## [a](b)\n: :", "test.py::sum\n## [a](b)\n: :"),
    ],
)
def test_only_what_the_runner_would_obey_is_changed(printed, shown):
    assert as_text(printed) == shown


@pytest.mark.parametrize("line", ["check", "check --format markdown", "update --dry-run", "update"])
def test_a_models_name_is_no_workflow_command(shell, line):
    shell.write({CUDA: csv({STOP: "pass,1"}), "a.csv": csv({STOP: "pass,1", OLD: "pass,1", "::b": "pass,1"})})
    shell.export(GITHUB_ACTIONS="true")
    done = shell(f"{line} {FILES}")
    assert "::b" in done.out
    assert [each.partition(",title=")[0] for each in commands(done)] == (
        [f"::error file={CUDA}"] * 4 if line == "check" else []
    )


def test_json_keeps_such_names_exactly(shell):
    shell.write({CUDA: csv(), "a.csv": csv({STOP: "pass,1", OLD: "pass,1"})})
    done = shell(f"check {FILES} --format json")
    assert not commands(done)
    assert {STOP, OLD} <= {finding["model"] for finding in json.loads(done.out)["findings"]}


def test_outside_actions_a_patch_is_exact(shell):
    shell.write({CUDA: csv(), "a.csv": csv({OLD: "pass,1"})})
    assert f"+{OLD},pass,1" in shell(f"update {FILES} --dry-run").lines
