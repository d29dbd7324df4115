"""Graph breaks and a traceback that PyTorch really gave, under any model's name."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "fixtures/graph-breaks"
TRACEBACK = (FOLDER / "traceback.txt").read_text()


def side_file(side: str, models: Mapping[str, str]) -> str:
    """The file of "trunk" or "pull". `models` says which of the fixture's models each name stands for."""
    header, *rows = csv.reader(io.StringIO((FOLDER / f"{side}.csv").read_text()))
    text = io.StringIO()
    renamed = ([name, *row[1:]] for name, like in models.items() for row in rows if row[0] == like)
    csv.writer(text, lineterminator="\n").writerows([header, *renamed])
    return text.getvalue()
