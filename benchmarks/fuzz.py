"""Coverage-guided fuzzing of the CSV editor and the command parser. Needs `pip install atheris`.

python benchmarks/fuzz.py editor|commands -max_total_time=180
"""

import sys

import atheris

with atheris.instrument_imports(include=["bot", "markdown_it"]):
    from bot.core.commands import MAX_COMMANDS_PER_COMMENT, ParsedCommand, parse_commands
    from bot.core.errors import BadInput
    from bot.core.tables.editor import edit_table
    from bot.core.tables.reader import DELIMITERS, Layout, cell_spans, read_table

# The fuzzer cannot see into regexes or the CSV parser, so bytes above 127 stand for the words that matter.
CSV_WORDS = [
    *',;\t"# \n\r\ufeff\x0c\xa0',
    "\r\n",
    '""',
    "\n\n",
    "=======",
    "name",
    "a",
    "b",
    "1",
    "1,5",
    "2.5",
]
CSV_WORDS += ["name,x,y\n", "name;x;y\r\n", "x\tname\n", "a,1,2\n", "b;1;2\n"]
COMMENT_WORDS = [*'\n\r `"“”—>,=', "@bot ", "/update-expected", "flaky ", "run ", "--platform", "--remove"]
COMMENT_WORDS += ["--dry-run", "help", "```", "<!--", "-->", "<b>", "- ", "1. ", "\n\n", "    "]


def text_of(data: bytes, words: list[str]) -> str:
    return "".join(chr(byte) if byte < 128 else words[byte % len(words)] for byte in data)


def editor(data: bytes) -> None:
    """Setting a cell, adding a row or removing one reads back as exactly that."""
    name, value, text = (text_of(part, CSV_WORDS) for part in (data[1:4], data[4:7], data[7:]))
    name, value = name.strip(), value.strip()
    layout = Layout(("name",), ("name", "x", "y") if data[:1] > b"\x7f" else ())
    try:
        table = read_table("f.csv", text.encode(), layout)
    except BadInput:
        return
    rows = dict(table.rows)
    if (
        len(rows) < len(table.rows)
        or "x" not in table.columns
        or not (name and value)
        or "\0" in name + value
    ):
        return  # The judge lets none of these reach the editor.
    cells = [name, value, *(cell for row in rows.values() for cell in row.values())]
    if "name" in map(str.casefold, cells):
        return  # A row that holds the key column's title cannot be told from a header.
    records = [text[slice(*span)] for span in table.spans]
    lone_name = any(len(list(cell_spans(record, table.delimiter))) == 1 for record in records)
    mixed = {*"".join(records)} & {*DELIMITERS} - {table.delimiter}
    if not table.header and (lone_name or mixed):
        return  # Without a header, such a row is ambiguous once it comes first.

    def read_back(changes: dict, removals: tuple = ()) -> dict:
        edited = read_table("f.csv", edit_table(table, changes, removals).encode(), layout)
        assert len(edited.rows) == len(dict(edited.rows)), (text, edited.text)
        # Beside semicolons, a decimal comma reads as a point.
        return {key: cells["x"].replace(",", ".") for key, cells in edited.rows}

    before = read_back({})
    assert edit_table(table, {}) == text
    for key in [(name,), *rows][:3]:
        assert read_back({key: {"x": value}}) == before | {key: value.replace(",", ".")}, (text, key, value)
        if not table.header and len(rows) == 1:
            continue  # A title with neither header nor rows is refused as unreadable.
        assert read_back({}, (key,)) == {k: v for k, v in before.items() if k != key}, (text, key)


def commands(data: bytes) -> None:
    """Any comment parses, and gives no command once it is quoted or fenced."""
    body = text_of(data, COMMENT_WORDS)
    found = parse_commands(body, "my-app")
    assert len(found) <= MAX_COMMANDS_PER_COMMENT
    for item in found:
        if isinstance(item, ParsedCommand):
            assert item.command.least <= len(item.arguments) <= item.command.most, body
            assert all(word and "\n" not in word for word in item.arguments), body
    quoted = "> " + body.replace("\n", "\n> ").replace("\r", "\r> ")
    fence = "`" * (body.count("`") + 3)
    assert parse_commands(quoted, "my-app") == parse_commands(f"{fence}\n{body}\n{fence}", "my-app") == [], (
        body
    )


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], *sys.argv[2:]], {"editor": editor, "commands": commands}[sys.argv[1]])
    atheris.Fuzz()
