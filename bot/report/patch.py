"""File edits as a patch that `git apply` takes."""

import re
from collections.abc import Iterator, Mapping
from difflib import unified_diff

from bot.core.rewrite import FileEdit


def render_patch(files: Mapping[str, FileEdit]) -> str:
    return "".join(line for path in sorted(files) for line in _file_patch(path, files[path]))


def _file_patch(path: str, edit: FileEdit) -> Iterator[str]:
    old, new = (_quoted(f"{side}/{path}") for side in "ab")
    yield f"diff --git {old} {new}\n"
    if edit.old is None:
        yield "new file mode 100644\n"
    # Four lines of context reach the next row of a file that has three blank lines between rows.
    for line in unified_diff(
        _lines(edit.old or ""), _lines(edit.new), "/dev/null" if edit.old is None else old, new, n=4
    ):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _lines(text: str) -> list[str]:
    # Git ends lines at LF alone; `str.splitlines` would end them in more places.
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _quoted(path: str) -> str:
    return '"' + path.replace('"', '\\"') + '"' if re.search(r'[" ]', path) else path
