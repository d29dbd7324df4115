"""CPU time for each input that a stranger controls, at a size and at ten times that size.

`python -m benchmarks.growth [WORD]` runs the cases whose name holds the word.
"""

import argparse
import gc
import logging
import signal
import sys
import time
import warnings
from contextlib import suppress

from benchmarks.growth_cases import CASES, KEPT, Case
from benchmarks.targets import Targets
from bot.core.errors import BadInput
from bot.entry import logs

# Linear work takes 10 times as long and quadratic work 100 times. Sorting and memory caches add a little.
MOST_GROWTH = 25
# Below this the clock's noise is most of the figure.
NEGLIGIBLE_SECONDS = 0.02
LONGEST_SECONDS = 20


class TooLong(BaseException):
    pass


def _end(*_: object) -> None:
    raise TooLong


def clear_caches() -> None:
    for name, module in list(sys.modules.items()):
        is_product = name.startswith("bot.") and not name.startswith("bot.sandbox")
        for value in vars(module).values() if is_product else ():
            if hasattr(value, "cache_clear") and not isinstance(value, type):
                value.cache_clear()


def seconds(case: Case, size: int) -> float:
    """A refusal counts as an answer: input above a limit must be refused quickly too."""
    work = case.prepare(size)
    clear_caches()
    gc.collect(0)
    began = time.thread_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, LONGEST_SECONDS)
    try:
        with suppress(BadInput, TooLong):
            work()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return time.thread_time() - began


def measure(case: Case) -> tuple[float, float]:
    """Both times. A miss is measured again, in case the machine was disturbed."""
    seconds(case, max(1, case.size // 10))  # Imports and compiles what the case needs.
    small, large = seconds(case, case.size), seconds(case, 10 * case.size)
    if not is_linear(small, large) and large < 2:
        small, large = seconds(case, case.size), seconds(case, 10 * case.size)
    return small, large


def is_linear(small: float, large: float) -> bool:
    return large <= max(MOST_GROWTH * small, NEGLIGIBLE_SECONDS) and large < LONGEST_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="")
    word = parser.parse_args().word
    signal.signal(signal.SIGVTALRM, _end)
    gc.freeze()
    logs.configure(as_json=False, level=logging.ERROR)
    warnings.simplefilter("ignore", FutureWarning)  # What `re` thinks of some shapes.
    targets = Targets()
    for name, shapes in CASES.items():
        if word not in name:
            continue
        measured = [(measure(case), case.shape) for case in shapes]
        misses = [each for each in measured if not is_linear(*each[0])]
        # Of an input's many shapes, those that miss are shown, or else the slowest.
        for (small, large), shape in misses or [max(measured, key=lambda each: each[0][1])]:
            what = f"{name}, {len(shapes)} shapes: {shape}" if shape else name
            figure = f"{1000 * small:.1f} → {1000 * large:,.0f} ms, {large / max(small, 1e-6):.0f}×"
            targets.hold(what[:68], figure, f"≤ {MOST_GROWTH}×", is_linear(small, large))
    targets.exit()


if __name__ == "__main__":
    with KEPT:
        main()
