import io
import json

from bot.core.errors import MAX_FILE_BYTES
from bot.core.tables.samples import without_samples


def test_only_long_lists_of_fractions_are_shortened_wherever_a_chunk_ends():
    results = [{"times": [0.123456] * 40_000, "shape": [0.5, 2], "exit_codes": [0] * 900 + [3]}] * 9
    read = json.loads(without_samples(io.BytesIO(json.dumps(results, indent=1).encode())))
    assert [each | {"times": []} for each in read] == [each | {"times": []} for each in results]
    assert all(each["times"][0] is None and len(each["times"]) < 100 for each in read)


def test_reading_stops_soon_after_the_limit():
    file = io.BytesIO(b"x" * 2 * MAX_FILE_BYTES)
    assert MAX_FILE_BYTES < len(without_samples(file)) == file.tell() < 1.1 * MAX_FILE_BYTES
