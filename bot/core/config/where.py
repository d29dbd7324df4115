"""The `where` of an entry or an override: globs that choose rows by their cells."""

from collections.abc import Collection, Mapping, Sequence

from bot.core.config.globs import matches_glob

Where = Mapping[str, Sequence[str]]


def selects(where: Where, cells: Mapping[str, str]) -> bool:
    """Whether a row fits the globs of every column. A column that the row lacks is ignored."""
    return all(
        fits(cells[column.casefold()], globs) for column, globs in where.items() if column.casefold() in cells
    )


def fits(cell: str, globs: Collection[str]) -> bool:
    """Whether a cell fits one column's globs. `!GLOB` excludes."""
    wanted = [glob for glob in globs if not glob.startswith("!")] or ["*"]
    excluded = [glob[1:] for glob in globs if glob.startswith("!")]
    return _matches_any(cell, wanted) and not _matches_any(cell, excluded)


def _matches_any(cell: str, globs: Sequence[str]) -> bool:
    # A name such as `test_sort[1000]` must match itself, although brackets are special in a glob.
    return any(cell == glob or matches_glob(cell, glob) for glob in globs)
