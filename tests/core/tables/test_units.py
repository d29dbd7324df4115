import pytest

from bot.core.tables.units import convert


@pytest.mark.parametrize(
    ("value", "unit", "wanted", "converted"),
    [
        ("1.8", "ms", "us", "1800"),
        ("1800", "µs", "ms", "1.8"),
        ("1800", "μs", "US", "1800"),
        ("2", "min", "seconds", "120"),
        ("1", "GiB", "MiB", "1024"),
        ("1", "MiB", "kB", "1048.576"),
        ("2", "TB/s", "GB/s", "2000"),
        ("2", "tok/ms", "tokens/s", "2000"),
        ("2", "TFLOP/s", "GFLOPS", "2000"),
        ("2", "us/iter", "ns/iter", "2000"),
        ("1.50", "images", "Images", "1.50"),
        ("1", "Gb/s", "GB/s", None),
        ("1", "ms", "MB", None),
        ("1", "s/it", "it/s", None),
        ("1", "images", "batches", None),
        ("1", "", "ms", None),
    ],
)
def test_a_value_is_converted_only_between_units_of_one_kind(value, unit, wanted, converted):
    assert convert(value, unit, wanted) == converted
