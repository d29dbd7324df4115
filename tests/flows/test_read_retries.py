"""Reads are retried from many threads at once."""

import sys
from concurrent.futures import ThreadPoolExecutor

from bot.github.errors import Unavailable, retry_read


def test_one_threads_read_does_not_break_anothers_retry():
    @retry_read
    def read(failures):
        if failures:
            raise failures.pop()
        return "read"

    def work(number):
        return {read([Unavailable("502")] if each == number % 20 else []) for each in range(20)}

    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(100) as threads:
            assert list(threads.map(work, range(500))) == [{"read"}] * 500
    finally:
        sys.setswitchinterval(usual)
