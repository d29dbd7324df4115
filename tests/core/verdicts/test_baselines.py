"""Which file holds a baseline, what makes it unreadable, and what a merge checkout sees of it."""

import pytest

from bot.core.config.feeds import feeds_of, feeds_of_path
from bot.core.errors import BadInput
from bot.core.verdicts.baselines import Baseline, fitting, load_baseline, merged, metrics_in
from tests.support.values import CUDA, HEADER, METRICS, ROCM, as_bytes, config, job, table, two_entries

MS = {"better": "lower", "tolerance": "5%"}
COLUMNS = ("name", "accuracy", "graph_breaks")


def feed(**entry):
    return feeds_of(config(**entry), job().name)[0]


def loaded(files, **entry):
    return load_baseline([feed(**entry)], as_bytes({CUDA: files} if isinstance(files, str) else files))


@pytest.mark.parametrize(("paths", "count", "falls_back"), [([ROCM, CUDA], "1", False), ([ROCM], "0", True)])
def test_the_common_file_is_read_only_where_a_platform_has_none(paths, count, falls_back):
    files = {path: table(f"m,pass,{number}") for number, path in enumerate(paths)}
    baseline = loaded(files, fallback="expected/rocm/{suite}.csv")
    assert (baseline.path, baseline.columns, baseline.falls_back) == (CUDA, COLUMNS, falls_back)
    assert baseline.cell(("m",), "graph_breaks") == count


def test_a_blank_cell_is_like_a_missing_one():
    baseline = loaded(table("m,pass,"))
    assert baseline.cell(("m",), "graph_breaks") is baseline.cell(("x",), "accuracy") is None


def test_without_a_file_a_baseline_is_empty_and_has_only_the_configs_columns():
    assert loaded({}) == Baseline(CUDA, {})
    assert loaded({}, columns=["name", "Speedup"]) == Baseline(CUDA, {}, ("name", "speedup"))
    floors = {"x": {"better": "higher", "floor": 1}}
    assert loaded({"cuda/timm.csv": "name,x\nm,1\n"}, baseline=None, metrics=floors) == Baseline(
        "cuda/timm.csv", {}
    )


@pytest.mark.parametrize(
    ("entry", "text", "cause", "line"),
    [
        (
            {},
            table("a,pass,1", "m,pass,1", "m,pass,2"),
            "lists 'm' again, after line 3; keep one of the rows",
            4,
        ),
        (
            {},
            "name,graph breaks\n",
            "has a column 'graph breaks'; the compared one is spelt 'graph_breaks'",
            None,
        ),
        (
            {},
            "name,notes\n",
            "has none of the compared columns (accuracy, graph_breaks, speedup); "
            "a config's `metrics` sets those",
            None,
        ),
        ({"hardware": "GPU"}, table(), "has no column 'GPU', which `hardware` names; add it", None),
        (
            {"metrics": {"ms": MS | {"unit_column": "U"}}},
            "name,ms\n",
            "has no column 'U', which `unit_column` names; add it",
            None,
        ),
        (
            {},
            table("a,pass,1", f"m,pass,{'x' * 41}"),
            f"'{'x' * 40}' in column 'graph_breaks' is not a number such as 1234.5",
            3,
        ),
        (
            {"metrics": {"ms": MS | {"tolerance_column": "t"}}},
            "name,ms,t\na,1,\nb,1,5%\nm,1,wide\n",
            "'wide' in column 't' is not a number such as 1234.5",
            4,
        ),
        (
            {},
            "name,accuracy\na,pass\nm,fail # why\nz,pass\n",
            "the row ends in what may be a comment; give that a line of its own, or quote the cell",
            3,
        ),
    ],
)
def test_an_unreadable_baseline_is_named_with_its_cause_and_line(entry, text, cause, line):
    with pytest.raises(BadInput) as caught:
        loaded(text, **entry)
    assert (caught.value.file, caught.value.cause, caught.value.line) == (CUDA, cause, line)


@pytest.mark.parametrize(
    ("entry", "text"),
    [
        ({"metrics": {"x": {"better": "higher", "floor": 1}}}, "name,notes\nm,x\n"),
        ({"metrics": METRICS | {"ms": MS | {"unit_column": "u"}}}, "name,accuracy\nm,pass\n"),
        ({"hardware": "GPU"}, "name,accuracy,gpu\nm,pass,H100\n"),
        ({}, "name,accuracy,notes\nm,pass,see # 12\n"),
    ],
)
def test_columns_that_are_not_compared_may_be_missing_or_hold_anything(entry, text):
    assert list(loaded(text, **entry).rows) == [("m",)]


def test_every_entry_that_shares_a_file_checks_its_own_column():
    feeds = [feed(metrics={name: MS}) for name in ("a", "b", "c")]
    with pytest.raises(BadInput, match="'slow' in column 'b'"):
        load_baseline(feeds, as_bytes({CUDA: "name,a,b,c\nm,1,slow,1\n"}))


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ({CUDA: "name,b,c\n"}, "bc"),
        ({CUDA: "name,z\n"}, "a"),
        ({CUDA: "b,c\n1,2\n"}, "a"),
        ({}, "abc"),
    ],
)
def test_of_several_entries_those_fit_whose_metric_is_in_the_file(files, wanted):
    feeds = {name: feed(metrics={name: MS}) for name in "abc"}
    assert fitting(list(feeds.values()), as_bytes(files)) == [feeds[name] for name in wanted]
    assert fitting([feeds["a"], feeds["b"]], as_bytes({CUDA: "name,b\n"})) == [feeds["b"]]


def test_a_column_template_that_no_job_fills_stands_for_each_column_that_it_fits():
    settings = config(key=["N_Name"], metrics={"ms": MS | {"column": "n_{shard}"}, "x": MS})
    (of_file,) = feeds_of_path(settings, CUDA)
    metrics = metrics_in(of_file, ["n_name", "n_1", "notes", "n_2"])
    assert [(m.source, m.column, m.title) for m in metrics] == [
        ("ms", "n_1", "n_1"),
        ("ms", "n_2", "n_2"),
        ("x", "x", "x"),
    ]


@pytest.mark.parametrize(
    "nearest_first",
    [
        ["cuda/timm.csv2", "cuda/timm_b", "cuda/hf", "cpu/timm", "rocm/timm"],
        ["cuda/tim", "cuda/torchbench", "cuda/a", "cuda2/timm", "a/timm"],
    ],
)
def test_a_new_file_copies_the_layout_of_the_one_with_the_most_similar_path(nearest_first):
    paths = [f"expected/{name}.csv" for name in nearest_first]
    for place, path in enumerate(paths):
        baseline = loaded(dict.fromkeys(reversed(paths[place:]), table()))
        assert (baseline.neighbour.path, baseline.columns, baseline.rows) == (path, COLUMNS, {})


@pytest.mark.parametrize("text", ["name,notes\n", "no,key\n1,2\n"])
@pytest.mark.parametrize(("count", "is_found"), [(49, True), (50, False)])
def test_up_to_fifty_files_are_tried_for_a_layout(text, count, is_found):
    files = {f"expected/cuda/{number}.csv": text for number in range(count)}
    files |= {ROCM: table(), "expected/cuda/timm.txt": table()}
    assert loaded(files).columns == (COLUMNS if is_found else ())


def test_a_similar_file_is_found_in_a_folder_that_a_variable_names():
    settings = config({"vars": {"root": "ci/expected"}}, baseline="{root}/{platform}/{suite}.csv")
    files = as_bytes({f"ci/{ROCM}": table(), "ci/expected.old/cuda/timm.csv": table()})
    assert load_baseline(feeds_of(settings, job().name), files).neighbour.path == f"ci/{ROCM}"


@pytest.mark.parametrize(
    ("fork_point", "head", "base", "wanted"),
    [
        ("pass,1", "pass,1", "pass,3", "pass,3"),
        ("pass,1", "pass,2", "pass,3", "pass,2"),
        ("pass,1", "pass,2", "fail,1", "fail,2"),
        ("pass,1", "pass,", "fail,1", "fail,"),
        ("pass,1", None, "pass,3", None),
        ("pass,1", "pass,1", None, None),
        ("pass,1", "pass,2", None, "pass,2"),
        (None, "pass,2", None, "pass,2"),
        (None, None, "pass,3", "pass,3"),
        (None, "pass,2", "fail,3", "pass,2"),
    ],
)
def test_a_merge_has_the_bases_row_with_the_pull_requests_edits(fork_point, head, base, wanted):
    *sides, after = (loaded(table(f"m,{row}" if row else "")) for row in (head, fork_point, base, wanted))
    assert merged(*sides).rows == after.rows


def test_a_merge_has_the_columns_of_the_side_that_changed_them():
    old, wide = loaded(table("m,pass,1")), loaded(table("m,pass,1,2", header=f"{HEADER},speedup"))
    assert merged(wide, old, old).columns == merged(old, old, wide).columns == (*COLUMNS, "speedup")
    assert merged(loaded({}), old, wide).columns == wide.columns

    dropped = merged(old, wide, wide)
    assert (dropped.columns, dropped.cell(("m",), "speedup"), dropped.table) == (COLUMNS, None, old.table)


def test_a_column_template_adds_to_the_other_metrics_and_decides_which_entry_fits():
    templated = {"metrics": {"graph_breaks": {"better": "lower"}, "ms": MS | {"column": "{shard}_ms"}}}
    feeds = feeds_of_path(two_entries({}, templated), CUDA)
    assert [metric.column for metric in metrics_in(feeds[1], ["name", "1_ms"])] == ["graph_breaks", "1_ms"]
    assert fitting(feeds, as_bytes({CUDA: "name,1_ms\nm,1\n"})) == feeds[1:]


@pytest.mark.parametrize(
    ("top", "baseline", "other"),
    [
        pytest.param({}, "{platform}/{suite}.csv", "xpu/timm.csv", id="no letter in common"),
        pytest.param(
            {"vars": {"root": "a/b"}}, "{root}/{platform}.csv", "a/b/xpu.csv", id="a folder in vars"
        ),
    ],
)
def test_a_new_baseline_finds_a_neighbour(top, baseline, other):
    feeds = feeds_of(config(top, baseline=baseline), job().name)
    assert load_baseline(feeds, as_bytes({other: table("m,pass,1")})).neighbour.path == other


def test_a_column_that_the_pull_request_dropped_is_blank_in_the_merge():
    before = loaded(table("m,pass,1"))
    assert merged(loaded("name,accuracy\nm,pass\n"), before, before).rows[("m",)]["graph_breaks"] == ""


def test_a_file_outside_the_folder_in_vars_is_no_neighbour():
    feeds = feeds_of(config({"vars": {"root": "a/b"}}, baseline="{root}/{platform}.csv"), job().name)
    assert load_baseline(feeds, as_bytes({"c/xpu.csv": table("m,pass,1")})).neighbour is None
