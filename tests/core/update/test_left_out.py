"""The reasons for which an update leaves a row out, each with the nearest case that is written."""

import pytest

from tests.support.values import judged, planned, reasons, table


@pytest.mark.parametrize("status", ["TIMEOUT", "cuda_oom"])
def test_an_infrastructure_failure_is_recognised_in_any_case(status):
    assert reasons(planned(judged(table("m,pass,1"), table(f"m,{status},1")))) == [("m", "MACHINE")]
