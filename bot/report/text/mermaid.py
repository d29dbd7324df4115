"""Small line charts, which GitHub draws in a comment. No stranger's text goes into one."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import pairwise
from statistics import median

from bot.core.tables.numbers import plain, truncated
from bot.report.text import markdown as md

MOST_LABELS = 16  # More would overlap, since Mermaid draws every one.
MOST_POINTS = 200
_DIGITS = 12
# These can be seen on a light and on a dark page.
_GREEN, _RED, _BLUE = "#2da44e", "#e5534b", "#4184e4"
_SIZE = {"width": 720, "height": 220, "xAxis": {"labelFontSize": 11}, "yAxis": {"labelFontSize": 10}}


def commit_axis(shas: Iterable[str], proposed: int = 0) -> str:
    """An x-axis with a label for each commit, and then for each of a pull request's values."""
    repeats: Counter[str] = Counter()
    labels = []
    for short in [*(sha[:4] for sha in shas), *["PR"] * proposed]:
        # Mermaid merges points that have the same label.
        repeats[short] += 1
        labels.append(f"{short}.{repeats[short]}" if repeats[short] > 1 else short)
    return json.dumps(labels)


def thinned(values: Sequence[Decimal]) -> list[Decimal]:
    """At most `MOST_POINTS`. Of neighbours it keeps the most unusual, so that a spike stays in sight."""
    if len(values) <= MOST_POINTS:
        return list(values)
    middle, ends = median(values), [len(values) * part // MOST_POINTS for part in range(MOST_POINTS + 1)]
    parts = (values[start:end] for start, end in pairwise(ends))
    return [max(part, key=lambda value: abs(value - middle)) for part in parts]


def chart(
    x_axis: str, trunk: Sequence[Decimal], limits: Sequence[Decimal], proposed: Sequence[Decimal] = ()
) -> str:
    """Trunk's values in blue, going on in red with a pull request's; and a green line at each limit."""
    every = [truncated(value, _DIGITS) for value in (*trunk, *proposed, *limits)]
    low, high = min(every), max(every)
    room = (high - low) / 10 or abs(high) / 10 or 1
    # On an axis of labels, a line needs a value for each. On one of numbers it is stretched to fit.
    width = len(trunk) + len(proposed) if x_axis.startswith("[") else 2
    lines = [(_GREEN, [limit] * width) for limit in limits]
    # A line can end early but not start late, so the blue one covers the start of the red one.
    lines += [(_RED, [*trunk, *proposed])] * bool(proposed) + [(_BLUE, list(trunk))] * bool(trunk)
    palette = {"plotColorPalette": ",".join(colour for colour, _ in lines)}
    settings = json.dumps({"xyChart": _SIZE, "themeVariables": {"xyChart": palette}}, separators=(",", ":"))
    source = [
        f"%%{{init:{settings}}}%%",
        "xychart-beta",
        f"  x-axis {x_axis}",
        f"  y-axis {plain(low - room if low < 0 or low >= room else low * 0)} --> {plain(high + room)}",
        *(f"  line [{', '.join(plain(truncated(each, _DIGITS)) for each in line)}]" for _, line in lines),
    ]
    return md.block("\n".join(source), "mermaid")
