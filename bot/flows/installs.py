"""What differs between running as a server and as one GitHub Actions job."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Install:
    can_wait: bool  # It receives later events, so work can wait for a run to end.
    remembers: bool  # Its store lasts, and so knows what was reported before this event.
    has_rivals: bool  # Another process may write the same report at the same time; see `review/races.py`.
    download_attempts: int  # After this many, the work goes on without a download that keeps failing.
    run_start_seconds: float  # How long a merge group's first run may take to appear.
    batch_seconds: float = 0.0  # The least time between two reports on a run that is still going.


SERVER = Install(can_wait=True, remembers=True, has_rivals=False, download_attempts=12, run_start_seconds=600)
# Also a command at a terminal. A job's minutes cost money, so it waits less.
JOB = Install(can_wait=False, remembers=False, has_rivals=True, download_attempts=4, run_start_seconds=60)
