"""`--remove` deletes a row only when every job that could have reported it has ended with results."""

from dataclasses import replace

from bot.core.ci.results import Cause, Gap, Why
from bot.core.ci.runs import Job
from tests.support.values import judged, planned, reasons, run, table


def test_nothing_is_removed_while_a_whole_run_is_broken():
    judgement = judged(table("a,pass,1", "b,pass,2"), table("a,pass,1"))
    assert planned(judgement, "b", remove=True).removed

    broken = Gap(Job("build", run(2, "failure", workflow="bench-periodic")), Cause(Why.RUN_BROKE))
    update = planned(replace(judgement, gaps=[broken]), "b", remove=True)
    assert (update.files, reasons(update)) == ({}, [("b", "INCOMPLETE")])
