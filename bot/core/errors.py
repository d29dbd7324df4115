"""The one error for input that a user can mend."""

MAX_FILE_BYTES = 16 * 2**20

# By their first bytes: files that users give in place of a CSV file, and what to do with each.
_NOT_TEXT = {
    b"\x1f\x8b": "is compressed with gzip; unpack it first",
    b"\xfd7zXZ": "is compressed with xz; unpack it first",
    b"\x28\xb5\x2f\xfd": "is compressed with zstd; unpack it first",
    b"PK\x03\x04": "is a zip archive or a spreadsheet; unpack it, or save it as CSV",
}


class BadInput(Exception):
    """A file, and what is wrong with it."""

    def __init__(self, file: str, cause: str, line: int | None = None) -> None:
        super().__init__(f"{file}, line {line}: {cause}" if line else f"{file}: {cause}")
        self.file, self.cause, self.line = file, cause, line


def text_of(file: str, data: bytes, limit: int = MAX_FILE_BYTES) -> str:
    """The file's text. A byte order mark stays in it, so that writing it back changes nothing."""
    if len(data) > limit:
        raise BadInput(file, f"is larger than the limit of {limit:,} bytes")
    for start, cause in _NOT_TEXT.items():
        if data.startswith(start):
            raise BadInput(file, cause)
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(file, "is not UTF-8 text; save it as UTF-8", line) from None
