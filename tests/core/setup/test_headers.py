import pytest

from bot.core.setup.headers import has_two_row_header

TWO_ROWS = {
    "merged cells": ",latency,,memory\nkernel,mean,std,peak\ngemm,1.5,0.1,200\n",
    "a pandas MultiIndex": ",latency,latency\n,mean,std\nkernel,,\ngemm,1.5,0.1\n",
    "the name above": "kernel,latency,memory\n,mean,peak\ngemm,1.5,200\n",
    "units that tell columns apart": "kernel,forward,,backward,\n,ms,GB/s,ms,GB/s\ngemm,1.5,9,2.5,8\n",
    "repeated names": "Nightly run\nkernel;forward;backward\nname;time;time\ngemm;1,5;2,5\n",
}
ONE_ROW = {
    "a padded title": "Device,H100,,\nname,ms,calls,bytes\ngemm,1.5,3,200\n",
    "units": "name,time,rate\n,ms,GB/s\ngemm,1.5,200\n",
    "a first row that crashed": "name,forward,backward\ngemm,OOM,OOM\nnorm,1.5,2.5\n",
    "an index": ",name,ms\n0,gemm,1.5\n1,norm,2.5\n",
    "a blank first column": ",name,ms\n,gemm,OOM\n,norm,2.5\n",
    "only statuses": "name,accuracy\ngemm,pass\nnorm,pass\n",
    "nothing": "",
}


@pytest.mark.parametrize("case", [*TWO_ROWS, *ONE_ROW])
def test_a_header_of_two_rows_is_told_from_titles_units_and_statuses(case):
    assert has_two_row_header((TWO_ROWS | ONE_ROW)[case].encode()) == (case in TWO_ROWS)
