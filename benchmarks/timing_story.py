"""From an empty repository to a red check, on Liger-Kernel's whole files. It is too slow for the tests.

python -m benchmarks.timing_story
"""

import sys

import pytest

from benchmarks.targets import data_folder
from tests.support.world import report

pytest_plugins = ["tests.conftest", "tests.entry.cli.conftest"]


def test_whole_files(shell, hub, capsys):
    from tests.entry.cli.test_liger_story import story_runs, tell_story

    harmless, harmful = tell_story(shell, hub, story_runs())
    with capsys.disabled():
        for name, pull in [("harmless", harmless), ("one kernel 15% slower", harmful)]:
            print(f"\n{name}: {pull.check.conclusion}, {pull.check.title}")
        print(report(harmful))


if __name__ == "__main__":
    data_folder()
    sys.exit(pytest.main(["-q", __file__]))
