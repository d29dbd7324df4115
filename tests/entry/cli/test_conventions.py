import re
import shlex
import tomllib
from pathlib import Path

import pytest
from typer.main import get_command

from bot.entry.cli.main import app

ROOT = Path(__file__).parents[3]
COMMANDS = get_command(app).commands


def test_version(shell):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert shell("--version").out == f"baseline-bot {version}\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples_that_use_real_options(shell, name):
    done = shell(f"{name} --help")
    examples = re.findall(rf"(?m)^ +baseline-bot {name}\b(.*)", done.out.partition("Examples:")[2])

    assert (done.code, bool(examples)) == (0, True)
    used = {word for example in examples for word in shlex.split(example) if word.startswith("--")}
    assert used <= {option for parameter in COMMANDS[name].params for option in parameter.opts}
    assert (
        f"`{name}" in (ROOT / "docs/commands.md").read_text(encoding="utf-8").partition("## Command line")[2]
    )


@pytest.mark.parametrize(
    ("typed", "offered"), [("do", ["doctor"]), ("check --ex", ["--expected"]), ("check --format j", ["json"])]
)
def test_completion(shell, typed, offered):
    shell.export(
        _BASELINE_BOT_COMPLETE="complete_bash",
        COMP_WORDS=f"baseline-bot {typed}",
        COMP_CWORD=str(len(typed.split())),
    )
    assert shell("").lines == offered


def test_a_mistyped_option_is_bad_input(shell):
    done = shell("check --actaul a.csv")
    assert (done.code, "--actual" in done.err) == (2, True)
