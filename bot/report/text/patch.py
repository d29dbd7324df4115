"""File edits as a patch that `git apply` takes."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from difflib import Match, SequenceMatcher

from bot.core.update.rewrite import FileUpdate

# Enough to reach the next row of a file that has three blank lines between rows.
CONTEXT_LINES = 4
MAX_SEARCHED_LINES = 200


class _RowMatcher(SequenceMatcher[str]):
    """A fast diff that anchors on unique lines, as CSV rows are. The standard one takes quadratic time."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new)
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[Match] = []
        for a, b, size in self._matches():
            if blocks and (a, b) == (blocks[-1].a + blocks[-1].size, blocks[-1].b + blocks[-1].size):
                blocks[-1] = blocks[-1]._replace(size=blocks[-1].size + size)
            elif size:
                blocks.append(Match(a, b, size))
        return [*blocks, Match(len(self._old), len(self._new), 0)]

    def _matches(self) -> Iterator[tuple[int, int, int]]:
        old, new = self._old, self._new
        counts, places = Counter([*old, *new]), {line: index for index, line in enumerate(new)}
        anchors = [(a, places[line], 1) for a, line in enumerate(old) if counts[line] == 2 and line in places]
        start_a = start_b = 0
        for a, b, size in [*anchors, (len(old), len(new), 0)]:
            if b < start_b:
                continue
            before, after = old[start_a:a], new[start_b:b]
            if before == after:
                yield start_a, start_b, len(before)
            elif len(before) + len(after) <= MAX_SEARCHED_LINES:
                blocks = SequenceMatcher(None, before, after).get_matching_blocks()
                yield from ((start_a + block.a, start_b + block.b, block.size) for block in blocks)
            yield a, b, size
            start_a, start_b = a + size, b + size


def render_patch(files: Mapping[str, FileUpdate]) -> str:
    return "".join(line for path in sorted(files) for line in _file_patch(path, files[path]))


def _file_patch(path: str, edit: FileUpdate) -> Iterator[str]:
    old, new = (_quoted(f"{side}/{path}") for side in "ab")
    yield f"diff --git {old} {new}\n"
    yield "new file mode 100644\n--- /dev/null\n" if edit.old is None else f"--- {old}\n"
    yield f"+++ {new}\n"
    for line in _hunks(_lines(edit.old or ""), _lines(edit.new)):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    for group in _RowMatcher(old, new).get_grouped_opcodes(CONTEXT_LINES):
        first, last = group[0], group[-1]
        yield f"@@ -{_range(first[1], last[2])} +{_range(first[3], last[4])} @@\n"
        for tag, old_start, old_end, new_start, new_end in group:
            yield from ((" " if tag == "equal" else "-") + line for line in old[old_start:old_end])
            if tag != "equal":
                yield from ("+" + line for line in new[new_start:new_end])


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _lines(text: str) -> list[str]:
    # Git ends lines at LF alone; `str.splitlines` would end them in more places.
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _quoted(path: str) -> str:
    return '"' + path.replace('"', '\\"') + '"' if re.search(r'[" ]', path) else path
