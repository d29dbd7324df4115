"""Runs the chores on a timer that does not follow the wall clock.

DBOS's schedules do follow it: after a jump ahead they run every slot in between, and once the clock is
corrected they sleep until it has caught up.
"""

import threading
from collections.abc import Callable
from contextlib import suppress

import structlog
from dbos import DBOS

from bot.entry.server.replica import Busy, Replica

log = structlog.get_logger()


def repeat(replica: Replica, name: str, seconds: float, chore: Callable[[], None]) -> None:
    """Runs a chore at intervals until the replica stops. It skips a turn while another replica runs it."""

    def loop() -> None:
        while not replica.leaving.wait(seconds):
            try:
                with suppress(Busy), replica.holding(name):
                    chore()
            except Exception as error:
                log.warning("a chore failed", chore=name, error=str(error).partition("\n")[0])

    threading.Thread(target=loop, name=name, daemon=True).start()


def end_old_schedules() -> None:
    """Deletes the DBOS schedules that version 0.1.0 stored for these chores."""
    names = ["tick", "prune"]
    for name in names:
        DBOS.delete_schedule(name)
    for workflow in DBOS.list_workflows(name=names, status=["ENQUEUED", "PENDING"], load_input=False):
        DBOS.cancel_workflow(workflow.workflow_id)
