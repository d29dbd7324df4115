"""A table of figures beside their targets. A benchmark exits 1 if one is missed."""

import os
import sys
from pathlib import Path


class Targets:
    def __init__(self):
        self.missed = 0

    def note(self, what, figure):
        print(f"{what:68} {figure}", flush=True)

    def hold(self, what, figure, target, is_met):
        self.missed += not is_met
        self.note(what, f"{figure:28} target {target}: {'met' if is_met else 'MISSED'}")

    def exit(self):
        sys.exit(1 if self.missed else 0)


def data_folder():
    folder = os.environ.get("BASELINE_BOT_TEST_DATA")
    if not folder:
        sys.exit("Set BASELINE_BOT_TEST_DATA to the folder with PyTorch's baselines and job list.")
    return Path(folder)
