"""Files as people save them, and files that cannot be read."""

import pytest

from bot.core.errors import MAX_FILE_BYTES, BadInput
from bot.core.tables.reader import MAX_ROWS, Layout, read_table
from tests.support.values import CUDA, changes, judged, planned, table, texts

# Each is `a,pass,5` and `b,fail,@`, with the count of b left to fill in.
SAVED = {
    "clean": "name,accuracy,graph_breaks\na,pass,5\nb,fail,@\n",
    "bom": "\ufeffname,accuracy,graph_breaks\na,pass,5\nb,fail,@\n",
    "crlf": "name,accuracy,graph_breaks\r\na,pass,5\r\nb,fail,@\r\n",
    "cr": "name,accuracy,graph_breaks\ra,pass,5\rb,fail,@\r",
    "mixed ends": "name,accuracy,graph_breaks\r\na,pass,5\nb,fail,@",
    "semicolons": "name;accuracy;graph_breaks\na;pass;5\nb;fail;@\n",
    "decimal commas": "name;accuracy;graph_breaks\na;pass;5,0\nb;fail;@,0\n",
    "tabs": "name\taccuracy\tgraph_breaks\na\tpass\t5\nb\tfail\t@\n",
    "padded": "name , accuracy , graph_breaks\n a   , pass , 5\n b   , fail ,  @  \n",
    "padded with tabs": "name,\taccuracy,\tgraph_breaks\na,\tpass,\t5\nb,\tfail,\t@\t\n",
    "header case": "Name,ACCURACY,Graph_Breaks\na,pass,5\nb,fail,@\n",
    "title": "Results of March\n\nname,accuracy,graph_breaks\na,pass,5\nb,fail,@\n",
    "spreadsheet title": '"Results, March",,\n,,\nname,accuracy,graph_breaks\na,pass,5\nb,fail,@\n',
    "separator hint": "sep=;\nname;accuracy;graph_breaks\na;pass;5\nb;fail;@\n",
    "comments": "# name,x\nname,accuracy,graph_breaks\n# it's \"odd\na,pass,5\n  # b,x\nb,fail,@\n#end",
    "empty rows": 'name,accuracy,graph_breaks\n\n,,\na,pass,5\n  \n"","",""\nb,fail,@\n,,\n\n',
    "floats": "name,accuracy,graph_breaks\na,pass,5.0\nb,fail,@.0\n",
    "quoted": '"name","accuracy","graph_breaks"\n"a","pass","5"\n"b", "fail", "@"\n',
    "trailing commas": "name,accuracy,graph_breaks,\na,pass,5,,\nb,fail,@,\n",
    "index column": ",name,accuracy,graph_breaks\n0,a,pass,5\n1,b,fail,@\n",
    "other columns": 'graph_breaks,note,name,accuracy\n5,"x, ""y""\n\n#z",a,pass\n@,5" disk,b,fail\n',
    "units": "name,accuracy,graph_breaks\n,,count\na,pass,5\nb,fail,@\n",
    "no units": "name,accuracy,graph_breaks\n,,-\na,pass,5\nb,fail,@\n",
    "concatenated": "name,accuracy,graph_breaks\na,pass,5\n\ufeffname,accuracy,graph_breaks\nb,fail,@\n",
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_file_gives_the_result_of_the_clean_one_and_keeps_its_form(text):
    clean, wanted = SAVED["clean"], [("b", "graph_breaks", "FAIL")]
    as_actual = judged(clean.replace("@", "2"), text.replace("@", "3"))
    as_baseline = judged(text.replace("@", "2"), clean.replace("@", "3"))
    assert changes(as_actual) == changes(as_baseline) == wanted
    assert texts(planned(as_actual)) == {CUDA: clean.replace("@", "3")}
    assert texts(planned(as_baseline)) == {CUDA: text.replace("@", "3")}


@pytest.mark.parametrize(
    ("data", "words", "line"),
    [
        ("", "is empty", None),
        ("model,accuracy\na,pass\n", "no header with the key column 'name'", None),
        ("name|accuracy\na|pass\n", "its first line is 'name|accuracy'", None),
        ("name,colour\na,red\n", "none of the compared columns", None),
        ("name,accuracy,Accuracy\n", "two columns named 'accuracy'", 1),
        (table("a,pass,1").encode("utf-16"), "save it as UTF-8", 1),
        (table("a,pass,1").encode("utf-16-le"), "save it as UTF-8", 1),
        (table("a,pass,1", "é,pass,1").encode("latin-1"), "save it as UTF-8", 3),
        ("<<<<<<< HEAD\n" + table(), "merge conflict marker", 1),
        (table("a,pass,1", "======="), "merge conflict marker", 3),
        (table("a,pass,1", '"b,pass,1'), "quote is opened and never closed", 3),
        (table("a,pass,1,234"), "more cells than the 3 columns", 2),
        (table('a,pass,"1,234"'), "'1,234' in column 'graph_breaks' is not a number", 2),
        (table("a,pass,1", "", "a,pass,1"), "lists 'a' again, after line 2", 4),
        (table(",pass,1"), "the row has no 'name'", 2),
    ],
)
def test_a_bad_baseline_is_an_error_that_names_file_line_and_cause(data, words, line):
    judgement = judged(data, table("a,pass,1"))
    (error,) = judgement.errors
    assert (error.file, error.line, judgement.blocks) == (CUDA, line, True)
    assert words in error.cause


@pytest.mark.parametrize(
    ("head", "row", "times"),
    [
        ("name,x\n", "a,1\n", MAX_ROWS + 1),
        ("name,x\n", " ", MAX_FILE_BYTES),
        ("name," + ",".join(map(str, range(900))) + "\n", "a\n", 6_000),
        ("name," + ",".join(map(str, range(900))) + "\n", "a\n", 100),
    ],
    ids=["rows", "bytes", "cells", "short rows"],
)
def test_a_file_past_a_limit_is_refused(head, row, times):
    with pytest.raises(BadInput, match="the limit of"):
        read_table("big.csv", (head + row * times).encode(), Layout(("name",)))


@pytest.mark.parametrize("key", ["c0", "c999"])
def test_a_file_may_have_1000_columns_and_no_more(key):
    def read(columns, ending=""):
        line = ",".join(f"c{number}" for number in range(columns)) + ending
        return read_table("wide.csv", f"{line}\n{line.upper()}\n".encode(), Layout((key,)))

    assert read(1_000, ",,").rows[0].cells["c999"] == "C999"
    with pytest.raises(BadInput, match="line 1: has more than the limit of 1,000 columns"):
        read(1_001)


@pytest.mark.parametrize(
    "text", ["a,x,\nb,y,2\n", "#name,metric,value\na,x,\nb,y,2\n", "Title\nname,metric,value\na,x,\nb,y,2\n"]
)
def test_the_config_names_the_columns_of_a_file_without_a_header(text):
    rows = read_table("f.csv", text.encode(), Layout(("name", "metric"), ("name", "metric", "value"))).rows
    assert [(row.key, row.cells["value"]) for row in rows] == [(("a", "x"), ""), (("b", "y"), "2")]


@pytest.mark.parametrize(
    ("cells", "read"),
    [
        (['"1,500.5"', "2"], ["1500.5", "2"]),
        (['"1,500"', "2.5"], ["1500", "2.5"]),
        (['"1,500"', '"2,000,000"'], ["1500", "2000000"]),
        (['"1,500"', "2"], ["1,500", "2"]),  # It may be one and a half, so it is no number.
        (['"1,50.5"', "2"], ["1,50.5", "2"]),
    ],
)
def test_thousands_separators_are_read_where_the_column_shows_what_they_are(cells, read):
    text = "name,ms\n" + "".join(f"row{index},{cell}\n" for index, cell in enumerate(cells))
    assert [row.cells["ms"] for row in read_table("f.csv", text.encode(), Layout(("name",))).rows] == read


def test_two_columns_may_share_a_name_if_neither_is_read():
    data, layout = b"name,cpu,Noise,gpu,Noise\na,1,0.1,2,0.2\n", Layout(("name",))
    assert read_table("f.csv", data, layout, frozenset({"gpu"})).rows[0].cells == {"name": "a", "gpu": "2"}
    with pytest.raises(BadInput, match="two columns named 'noise'"):
        read_table("f.csv", data, layout, frozenset({"noise"}))


def test_a_cell_may_hold_a_long_traceback():
    traceback = "File model.py, line 1\n" * 10_000 + "RuntimeError"
    (row,) = read_table("f.csv", f'name,error\na,"{traceback}"\n'.encode(), Layout(("name",))).rows
    assert row.cells["error"] == traceback
