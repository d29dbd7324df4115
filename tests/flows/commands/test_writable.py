"""The last check before any commit: only baselines and the flaky file may be written."""

import pytest

from bot.core.errors import BadInput
from bot.core.events import Address
from bot.core.update.rewrite import FileUpdate
from tests.support.values import CUDA, FLAKY, config


def test_only_baselines_and_the_flaky_file_may_be_written(world):
    settings = config({"flaky": {"scripts": [{"path": "ci/check.py", "variable": "flaky"}]}})
    project = world.bot.on(Address(name="acme/kernels", default_branch="main", installation=1)).under(
        settings
    )
    allowed = dict.fromkeys((CUDA, FLAKY), FileUpdate("old", "new"))
    assert project.writable(allowed) == {CUDA: "new", FLAKY: "new"}

    for path in (".github/workflows/ci.yml", ".github/baseline-bot.yml", "ci/check.py", "expected/a/b/c.csv"):
        with pytest.raises(BadInput, match=f"{path}: is not a file that the config names"):
            project.writable(allowed | {path: FileUpdate(None, "new")})
