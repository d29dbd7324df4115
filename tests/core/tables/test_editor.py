"""Edits that fuzzing once made read back as something else."""

import pytest

from bot.core.errors import BadInput
from bot.core.tables.editor import edit_table
from bot.core.tables.reader import Layout, read_table

HEADLESS = Layout(("name",), ("name", "x", "y"))


def values(text):
    return {row.key[0]: row.cells["x"] for row in read_table("f.csv", text.encode(), HEADLESS).rows}


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [
        ("", "a\nb,c", "1"),
        ("a,1,2\n", "a", "b;1;2\nc,"),
        ("a,\n", "a", 'b"x\tname'),
        ("name,x,y\n", ",,,", ",,,"),
        ("4\t", "4", "451,5"),
        ("z,1\n", '"""', '"""'),
        ('"A stray quote\nname,x,y\n', "a", "b,c"),
    ],
)
def test_an_edit_reads_back_as_itself(text, name, value):
    layout = Layout(("name",)) if "name" in text else HEADLESS
    edited = edit_table(read_table("f.csv", text.encode(), layout), {(name,): {"x": value}})
    assert dict(read_table("f.csv", edited.encode(), layout).rows)[name,]["x"] == value


def test_a_byte_order_mark_between_concatenated_shards_is_no_part_of_a_name():
    assert values("\ufeffa,1,2\n\ufeffb,3,4\n") == {"a": "1", "b": "3"}


def test_an_open_quote_in_what_may_be_the_first_row_is_not_passed_over_as_a_title():
    with pytest.raises(BadInput, match="line 1: a quote is opened"):
        values('"a,1,2\nb,3,4\n')


@pytest.mark.parametrize(
    ("before", "added", "after"),
    [
        ([], ["n16384", "n2048", "n0.5", "n0.25"], ["n0.25", "n0.5", "n2048", "n16384"]),
        (["512", "16384"], ["2048"], ["512", "2048", "16384"]),
        (["resnet152", "resnet18"], ["resnet101"], ["resnet101", "resnet152", "resnet18"]),
    ],
)
def test_new_rows_are_in_numeric_order_unless_the_file_has_another(before, added, after):
    text = "name,x\n" + "".join(f"{name},1\n" for name in before)
    table = read_table("f.csv", text.encode(), Layout(("name",)))
    edited = edit_table(table, {(name,): {"x": "1"} for name in added})
    assert edited.splitlines()[1:] == [f"{name},1" for name in after]


def test_a_new_first_row_goes_under_the_row_of_units():
    table = read_table("f.csv", b"name,x\n,ms\nb,1\n", Layout(("name",)))
    assert edit_table(table, {("a",): {"x": "2"}}) == "name,x\n,ms\na,2\nb,1\n"
