"""One installation's long computation holds up no other installation."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

from bot.flows.shares import Shares


def test_a_large_parse_that_waits_for_its_own_installation_keeps_no_other_waiting():
    shares, begun, may_end = Shares(), threading.Event(), threading.Event()
    busy, other = shares.of(1), shares.of(2)
    with ThreadPoolExecutor(3) as threads:
        try:
            threads.submit(busy.compute, lambda: (begun.set(), may_end.wait()))
            begun.wait()
            queued = threads.submit(busy.compute, lambda: "queued", parses_large_input=True)
            assert wait([queued], 0.05).not_done
            parsed = threads.submit(other.compute, lambda: "parsed", parses_large_input=True)
            assert parsed.result(20) == "parsed"
        finally:
            may_end.set()
    assert queued.result() == "queued"
