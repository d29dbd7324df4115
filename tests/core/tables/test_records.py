import pytest

from bot.core.errors import BadInput
from bot.core.tables.records import refuse_large_table


def test_records_that_share_few_fields_are_refused_before_their_table_is_made():
    records = [{"name": "a", f"field{index}": "1"} for index in range(300)]
    refuse_large_table("r.json", records[:150])
    with pytest.raises(BadInput, match="the limit of 100 cells for each value"):
        refuse_large_table("r.json", records)
