"""The API requests that a stack costs: three pull requests with one finding, stacked and apart."""

import logging
import tempfile
from pathlib import Path

from benchmarks.targets import Targets, data_folder
from bot.entry import logs
from bot.sandbox import Hub
from tests.support.pytorch_ci import TorchCI
from tests.support.stacks import ByHand, Ghstack
from tests.support.workflow import WorkflowWorld
from tests.support.world import SharedStore, World, verdicts

PLANTED = {"inductor_timm_training.csv": {"cspdarknet53": {"accuracy": "fail_accuracy"}}}


def requests(install: type[World], kind: type[ByHand] | None, store: SharedStore) -> int:
    """Up to the last report. The runs end from the top down, so each end has those above judged again."""
    store.empty()
    with Hub() as hub:
        world, ci = install(hub, store), TorchCI.real(hub, data_folder())
        ci.play(None, workflows=["inductor"])
        world.settle()
        before = len(hub.requests)
        pulls = kind(ci.repo, 3).pulls if kind else [ci.repo.open_pull() for _ in range(3)]
        runs = [run for pull in pulls for run in ci.start(pull, ["inductor"])]
        world.settle()
        for run in reversed(runs):
            ci.finish(run, PLANTED)
            world.settle()
        world.bot.close()
        assert [label for pull in pulls for label, *_ in verdicts(pull)].count("BELOW") == (2 if kind else 0)
        return sum(request.host == "api" for request in hub.requests[before:])


def main() -> None:
    logs.configure(as_json=False, level=logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        store = SharedStore(Path(folder) / "bot.sqlite")
        for name, install in (("server", World), ("workflow", WorkflowWorld)):
            apart, ghstack, by_hand = (requests(install, kind, store) for kind in (None, Ghstack, ByHand))
            Targets().note(f"{name}: apart, as a ghstack, stacked by hand", f"{apart}, {ghstack}, {by_hand}")


if __name__ == "__main__":
    main()
