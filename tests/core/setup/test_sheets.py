"""What `init` makes of a file that no known tool wrote."""

import json

import pytest

from bot.core.setup.entries import contents_of
from bot.core.setup.sheets import read_sheet

# The file, its key, and which way each compared column is better.
FILES = {
    "a commit and a date come first": (
        "commit,when,op,ms\nab12cd3,2026-03-01,add,1.5\nab12cd4,2026-03-02,add,1.6\nab12cd4,2026-03-02,mul,2.5\n",
        ["op"],
        {"ms": "lower"},
    ),
    "a commit under another name": (
        "rev,routine,ms\nab12cd3,add,1.5\nff12cd4,add,1.6\n",
        ["routine"],
        {"ms": "lower"},
    ),
    "spreads": (
        "name,min_ms,mean_ms,median_ms,p99_ms,std_ms,runs\na,1.1,1.3,1.2,1.9,0.1,7\n",
        ["name"],
        {"median_ms": "lower", "p99_ms": "lower"},
    ),
    "a plain value and its extremes": (
        "name,time,time_max,time_cv\na,1.1,1.3,0.1\n",
        ["name"],
        {"time": "lower"},
    ),
    "a peak alone": ("name,max_memory\na,10.5\n", ["name"], {"max_memory": "lower"}),
    "rates": (
        "name,ops/s,GB/s,ns/op\na,10.5,3.5,2.5\n",
        ["name"],
        {"ops/s": "higher", "GB/s": "higher", "ns/op": "lower"},
    ),
    "sizes under any name": (
        "name,cols,dropout,us\na,10,0.1,1.5\na,10,0.5,1.6\na,200,0.1,2.5\na,200,0.5,2.6\n",
        ["name", "cols", "dropout"],
        {"us": "lower"},
    ),
    "nothing but sizes": ("tokens,latency\n128,1.5\n256,2.5\n", ["tokens"], {"latency": "lower"}),
    "repeats whose results differ": (
        "name,cycles,graph_breaks,ms\na,100,1,1.5\na,104,2,1.6\n",
        ["name"],
        {"cycles": "lower", "graph_breaks": "lower", "ms": "lower"},
    ),
    "one pair of rows differs in a size": (
        "name,ms,page\na,1.51,16\na,1.52,16\na,1.53,16\na,1.54,32\n",
        ["name", "page"],
        {"ms": "lower"},
    ),
    "a fraction as an input": (
        "name,sparsity,ms\na,0.1,1.51\na,0.5,1.42\na,0.9,1.33\n",
        ["name", "sparsity"],
        {"ms": "lower"},
    ),
    "a size with a unit": ("op,size_mb,us\na,1,1.51\na,4,1.62\n", ["op", "size_mb"], {"us": "lower"}),
    "a rank that is a size": ("op,rank,us\na,8,1.51\na,16,1.62\n", ["op", "rank"], {"us": "lower"}),
    "the ranks of processes": ("op,rank,us\na,0,1.51\na,1,1.62\n", ["op"], {"us": "lower"}),
    "names that look like commits": ("name,us\nadd1234,1.51\n", ["name"], {"us": "lower"}),
    "branches": ("op,branch,us\na,left,1.51\na,right,1.62\n", ["op", "branch"], {"us": "lower"}),
    "versions": ("op,version,us\na,v1,1.51\na,v2,1.62\n", ["op", "version"], {"us": "lower"}),
    "shapes": ('op,shape,us\na,"[8, 16]",1.51\na,"[8, 32]",1.62\n', ["op", "shape"], {"us": "lower"}),
    "lists, spreads, clocks and slots": (
        "op,samples_us,us_cv,range,started,at,gpu_id,device,us\n"
        'a,"[1.5, 2e-05]",0.1,± 1,1767229261,Thu Jan 1 01:01:01 2026,0,cuda:0,1.51\n'
        'a,"[1.6, 1.7]",0.2,± 2,1767229262,Thu Jan 1 01:01:02 2026,4,cuda:4,1.62\n',
        ["op"],
        {"us": "lower"},
    ),
    "numbers in names are no percentiles": (
        "name,resnet18_ms,resnet50_ms,recall@10\na,1.5,2.5,0.9\n",
        ["name"],
        {"resnet18_ms": "lower", "resnet50_ms": "lower", "recall@10": "higher"},
    ),
    "a peak of memory beside its mean": (
        "name,avg_memory,max_memory\na,1.5,2.5\n",
        ["name"],
        {"avg_memory": "lower", "max_memory": "lower"},
    ),
    "iterations that number the repeats": ("op,iter,us\na,1,1.51\na,2,1.62\n", ["op"], {"us": "lower"}),
    "iterations of each row": (
        "op,iter,us\na,1,1.51\nb,2,1.62\n",
        ["op"],
        {"iter": "unknown", "us": "lower"},
    ),
    "iterations as an input": ("op,iters,us\na,10,1.51\na,99,1.62\n", ["op", "iters"], {"us": "lower"}),
    "settings that look like times": (
        "op,net,us\na,125m,1.51\nb,350m,1.62\n",
        ["op", "net"],
        {"us": "lower"},
    ),
    "two devices": ("name,gpu,ms\na,A100,1.5\na,H100,0.9\n", ["name", "gpu"], {"ms": "lower"}),
    "the unit shows the direction": ("name,value,unit\na,15,TFLOPS\n", ["name"], {"value": "higher"}),
    "a title and a row of units": ("Results\n\nop,time\n,ms\nadd,1.5\n", ["op"], {"time": "lower"}),
}


def contents(path, text):
    sheet = read_sheet(path, text.encode())
    return contents_of(sheet, None)


@pytest.mark.parametrize("case", FILES)
def test_the_key_names_each_row_and_one_value_of_each_quantity_is_compared(case):
    text, key, directions = FILES[case]
    found = contents("r.csv", text)
    assert list(found.key) == key
    assert {name: guess.metric.better for name, guess in found.metrics.items()} == directions


def test_times_and_rates_in_one_column_each_get_their_direction():
    rows = [{"name": "a", "unit": "ms", "value": 1.5}, {"name": "b", "unit": "ops/sec", "value": 900}]
    found = contents("r.json", json.dumps(rows))
    assert found.key == ("name", "unit")
    assert found.metrics["value"].metric.model_dump(exclude_defaults=True) == {
        "better": "unknown",
        "tolerance": "auto",
        "overrides": (
            {"where": {"unit": ("ms",)}, "better": "lower"},
            {"where": {"unit": ("ops/sec",)}, "better": "higher"},
        ),
    }
