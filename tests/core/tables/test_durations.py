import pytest

from bot.core.tables.durations import seconds_in

SPELLINGS = {
    "65": ["1m5s", "1min 5s", "1 minute, 5 seconds", "0:01:05", "01:05", "PT1M5S", "0 days 00:01:05"],
    "65.123": ["1m5.123s", "1m 5s 123ms", "1:05.123", "0:01:05.123000"],
    "3720": ["1h 2m", "1h2m0s", "62 min"],
    "86465": ["1 day, 0:01:05", "1-00:01:05", "24:01:05"],
    None: ["", "65", "125M", "2:4", "1:75", "1m5", "1,5s", "3 dogs", "2026-03-01 14:03:22", "1m" * 1000],
}


@pytest.mark.parametrize("seconds", SPELLINGS)
def test_each_spelling_gives_its_seconds(seconds):
    assert {cell: seconds_in(cell) for cell in SPELLINGS[seconds]} == dict.fromkeys(
        SPELLINGS[seconds], seconds
    )
