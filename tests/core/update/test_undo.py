"""What `undo` writes when the files have been edited since the bot's commit."""

import pytest

from bot.core.update.undo import plan_undo
from tests.support.values import CUDA, FLAKY, HEADER, as_bytes, config, table


def undone(before, after, now, path=CUDA):
    files = (as_bytes({} if text is None else {path: text}) for text in (before, after, now))
    undo = plan_undo(config(), [path, "setup.py"], *files)
    text = undo.files[path].new if undo.files else None if undo.deleted else now
    return text, [" ".join([*kept.key, kept.column]).strip() for kept in undo.kept]


@pytest.mark.parametrize(
    ("before", "after", "now", "wanted", "kept"),
    [
        ("a,pass,1", "a,pass,2", "a,OOM,2", "a,OOM,1", []),
        ("a,pass,1", "a,OOM,2", "a,OOM,3", "a,pass,3", ["a graph_breaks"]),
        ("a,pass,1", "a,pass,2", "a,pass,1 b,pass,0", "a,pass,1 b,pass,0", []),
        ("a,pass,1 b,pass,0", "a,pass,2 b,pass,0", "b,pass,0", "b,pass,0", ["a"]),
        ("a,pass,1", "a,pass,1 b,pass,0", "#why a,pass,1 b,pass,0", "#why a,pass,1", []),
        ("a,pass,1", "a,pass,1 b,pass,0", "a,pass,1 b,pass,4", "a,pass,1 b,pass,4", ["b"]),
        ("a,pass,1 b,pass,0", "b,pass,0", "b,pass,4", "a,pass,1 b,pass,4", []),
        ("a,pass,1 b,pass,0", "b,pass,0", "a,pass,3 b,pass,0", "a,pass,3 b,pass,0", ["a"]),
    ],
)
def test_only_what_the_bot_wrote_and_nobody_has_touched_goes_back(before, after, now, wanted, kept):
    assert undone(*(table(*rows.split()) for rows in (before, after, now))) == (table(*wanted.split()), kept)


def test_an_untouched_file_gets_its_bytes_back():
    before = f"\ufeff{HEADER}\r\nz,pass,1\r\n\r\na,pass, 1\r\nk,pass,1"
    assert undone(before, table("k,pass,2"), table("k,pass,2")) == (before, [])


def test_an_added_column_of_an_edited_file_is_not_left_blank():
    after, now = (table(f"a,pass,2,{ms}", header=f"{HEADER},ms") for ms in (5, 6))
    assert undone(table("a,pass,1"), after, now) == (now.replace(",2,", ",1,"), ["ms"])


@pytest.mark.parametrize(
    ("path", "before", "after", "now"),
    [
        (CUDA, None, table("a,pass,1"), table("a,pass,1", "b,pass,1")),
        (CUDA, table("a,pass,1"), table("a,pass,2"), None),
        (FLAKY, "all: [a]", "all: [a, b]", "all: [a, b, c]"),
    ],
)
def test_files_that_stay_whole_once_edited(path, before, after, now):
    assert undone(before, after, now, path) == (now, [""])
