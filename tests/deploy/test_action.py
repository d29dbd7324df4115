"""The action installs exactly what `handle` needs, and runs only other people's code that is pinned."""

import json
import os
import re
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest
from ruamel.yaml import YAML

ROOT = Path(__file__).parents[2]

# Libraries use some packages if they are there, so all that are not listed must be out of sight.
IMPORT_WITH_SOME_HIDDEN = """
import importlib, json, sys
wanted, hidden = json.load(sys.stdin)
at_start = set(sys.modules)
sys.modules.update(dict.fromkeys(set(hidden) - at_start))
for name in wanted:
    importlib.import_module(name)
print(json.dumps([name for name, module in sys.modules.items() if module and name not in at_start]))
"""


def names_in(path):
    lines = (line for line in (ROOT / path).read_text().splitlines() if not line.startswith("#"))
    return {normal(line.partition("==")[0]) for line in lines}


def normal(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def test_the_list_of_packages_is_what_handle_imports():
    listed = names_in("deploy/action/packages.txt")
    owners = {top: set(map(normal, names)) for top, names in packages_distributions().items() if top != "bot"}
    hidden = [top for top, names in owners.items() if not names & listed]
    # The graph also has the imports inside functions.
    graph = grimp.build_graph("bot", include_external_packages=True, cache_dir=None)
    wanted = ["bot.entry.cli.main", *sorted(graph.find_upstream_modules("bot.entry.action"))]

    command = [sys.executable, "-c", IMPORT_WITH_SOME_HIDDEN]
    done = subprocess.run(
        command, input=json.dumps([wanted, hidden]), cwd=ROOT, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    assert {name for module in json.loads(done.stdout) for name in owners.get(module, ())} == listed
    assert listed <= names_in("constraints.txt")


def test_uv_gets_the_mirror_that_pip_has(tmp_path):
    install = YAML().load(ROOT / "deploy/action/action.yml")["runs"]["steps"][1]["run"]
    before_installing = install.partition("python -m pip install")[0]
    settings = tmp_path / "pip.conf"
    settings.write_text("[global]\nextra-index-url = http://127.0.0.1/b\nindex-url = http://127.0.0.1/a\n")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    command = ["bash", "-eo", "pipefail", "-c", before_installing + "printenv UV_DEFAULT_INDEX"]
    shown = subprocess.check_output(command, env={"PATH": path, "PIP_CONFIG_FILE": str(settings)}, text=True)

    assert shown == "http://127.0.0.1/a\n"


@pytest.mark.parametrize(
    "file",
    ["action/action.yml", "baseline-bot-app.yml", "baseline-bot-app-sweep.yml", "baseline-bot-sweep.yml"],
)
def test_other_peoples_actions_are_pinned_by_commit(file):
    used = re.findall(r"uses: (?!OWNER/)\S+@(\S+)", (ROOT / "deploy" / file).read_text())

    assert used
    assert [ref for ref in used if not re.fullmatch("[0-9a-f]{40}", ref)] == []
