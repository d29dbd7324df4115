import pytest

from bot.core.ci.ghstack import neighbours

HEADING = "Stack from [ghstack](https://github.com/ezyang/ghstack) (oldest at bottom):"


@pytest.mark.parametrize(
    ("body", "found"),
    [
        (f"{HEADING}\n* #9\n* __->__ #5\n* #2\n\nFixes #1", (9, 2)),
        (f"Why.\r\n\r\n{HEADING}\r\n* #9\r\n* __->__ #5\r\n\r\n* #2 is unrelated", (9, None)),
        (f"{HEADING}\n* **#5 Fix #7**\n* #2 An earlier step", (None, 2)),
        (f"{HEADING}\n* #9\n* __->__ #6\n* #2", (None, None)),
        (f"{HEADING}\n* #5\n* #{'9' * 30}", (None, None)),
        ("* #9\n* #5\n* #2", (None, None)),
    ],
    ids=["middle", "bottom", "with titles", "copied from another", "no such number", "another list"],
)
def test_the_neighbours_in_a_body(body, found):
    assert neighbours(body, 5) == found
