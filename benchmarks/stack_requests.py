"""The API requests that each pull request of a stack costs, in stacks of several heights.

python -m benchmarks.stack_requests [--heights 3 10 30] [--bottom-up]
"""

import argparse
import logging
import tempfile
from pathlib import Path

from benchmarks.targets import Targets
from bot.entry import logs
from bot.sandbox import Hub
from tests.support.stacks import ByHand, Ghstack
from tests.support.workflow import WorkflowWorld
from tests.support.world import SharedStore, World, bench, job, verdicts

MORE = {"hf_T5": "pass,6"}
MOST_GROWTH = 1.5


def requests(
    install: type[World], kind: type[ByHand] | None, height: int, step: int, store: SharedStore
) -> float:
    """For each pull request, up to the last report. All of them have one finding, from the lowest."""
    store.empty()
    with Hub() as hub:
        world = install(hub, store)
        repo = world.repo()
        bench(repo)
        world.settle()
        before = len(hub.requests)
        pulls = kind(repo, height).pulls if kind else [repo.open_pull() for _ in range(height)]
        runs = [pull.start_run("benchmarks") for pull in pulls]
        world.settle()
        for run in runs[::step]:
            job(run, "cuda", MORE)
            job(run, "rocm")
            run.finish()
            world.settle()
        world.bot.close()
        labels = [label for pull in pulls for label, *_ in verdicts(pull)]
        assert labels == ["FAIL", *["BELOW" if kind else "FAIL"] * (height - 1)], labels
        return sum(request.host == "api" for request in hub.requests[before:]) / height


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--heights", type=int, nargs="+", default=(3, 10, 30))
    parser.add_argument("--bottom-up", action="store_true", help="the lowest run ends first, not last")
    options, targets = parser.parse_args(), Targets()
    step = 1 if options.bottom_up else -1
    logs.configure(as_json=False, level=logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        store = SharedStore(Path(folder) / "bot.sqlite")
        for name, install in (("server", World), ("workflow", WorkflowWorld)):
            targets.note(f"{name}: not stacked", f"{requests(install, None, 3, step, store):.0f}")
            for kind in (Ghstack, ByHand):
                costs = [requests(install, kind, height, step, store) for height in options.heights]
                title = f"{name}: {kind.__name__}, {', '.join(map(str, options.heights))} high"
                figures = ", ".join(f"{cost:.0f}" for cost in costs)
                if options.bottom_up:
                    targets.note(title, figures)
                else:
                    targets.hold(
                        title, figures, f"{MOST_GROWTH}x the first", max(costs) <= MOST_GROWTH * costs[0]
                    )
    targets.exit()


if __name__ == "__main__":
    main()
