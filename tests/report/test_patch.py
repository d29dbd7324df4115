"""Patches, as git itself takes them."""

import subprocess

import pytest

from bot.core.update.rewrite import FileUpdate
from bot.report.commands.updates import patch_block
from bot.report.text.patch import render_patch

SPACED = "".join(f"m{number},1\n\n\n\n" for number in range(300))
EDITS = {
    "plain": FileUpdate("h\na,1\nb,2\n", "h\na,1\nb,3\n"),
    "crlf": FileUpdate("h\r\na,1\r\nb,2\r\n", "h\r\na,2\r\nb,2\r\nc,3\r\n"),
    "cr": FileUpdate("h\ra,1\r", "h\ra,2\r"),
    "no final newline": FileUpdate("h\na,1", "h\na,2"),
    "no final newline in the context": FileUpdate("h\na,1\nb,1", "h\na,2\nb,1"),
    "appended without a newline": FileUpdate("h\na,1", "h\na,1\nb,2"),
    "new/file": FileUpdate(None, "h\na,1\n"),
    "emptied": FileUpdate("a,1\n", ""),
    "filled": FileUpdate("", "a,1\n"),
    "bom": FileUpdate("\ufeffh\na,1\n", "\ufeffh\na,2\n"),
    'é "quoted"': FileUpdate("h\n-- a\x0c\u2028,1\n", "h\n++ a\x0c\u2028,2\n"),
    "far apart": FileUpdate(SPACED, SPACED.replace("m7,1", "m7,2").replace("m200,1\n\n\n\n", "")),
    "every row": FileUpdate(SPACED, SPACED.replace(",1", ",2")),
    "reordered": FileUpdate("a\nb\nc\n", "c\na\nb\n"),
}


def test_git_applies_every_kind_of_edit(tmp_path):
    for path, edit in EDITS.items():
        if edit.old is not None:
            (tmp_path / path).write_bytes(edit.old.encode())
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    apply = ["git", "-c", "core.autocrlf=false", "apply", "--whitespace=nowarn"]
    subprocess.run(apply, input=render_patch(EDITS).encode(), cwd=tmp_path, check=True)
    assert {path: (tmp_path / path).read_bytes().decode() for path in EDITS} == {
        path: edit.new for path, edit in EDITS.items()
    }


def test_a_patch_shows_only_the_rows_that_changed():
    new = SPACED.replace("m7,1", "m7,2").replace("m8,1", "m8,2")
    lines = render_patch({"f": FileUpdate(SPACED, new)}).splitlines()[3:]
    assert [line for line in lines if line[0] != " "] == [
        "@@ -25,13 +25,13 @@",
        "-m7,1",
        "+m7,2",
        "-m8,1",
        "+m8,2",
    ]


@pytest.mark.parametrize("context", ["x" * 40_000, "`" * 300], ids=["large", "unfenceable"])
def test_a_patch_that_a_comment_cannot_hold_is_not_cut_short(context):
    assert (
        patch_block({"f": FileUpdate(f"{context}\n1\n", f"{context}\n2\n")})
        == "The patch is too large for a comment."
    )
