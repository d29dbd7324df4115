"""Tells a pull request that its flake has hit others too."""

from collections.abc import Sequence

from bot.core.review.sightings import KnownFlake
from bot.report.findings.names import Names, noun_of, placeholder
from bot.report.text import markdown as md


def known_flakes(flakes: Sequence[KnownFlake], names: Names) -> list[str]:
    """One line for each model. Numbers are in code spans, or GitHub would add a mention to each."""
    pulls: dict[str, set[int]] = {}
    for flake in flakes:
        pulls.setdefault(names.model(flake.finding), set()).update(flake.pulls)
    lines = [
        f"🎲 {md.code(model)} flaked in the same way on {md.codes(f'#{n}' for n in sorted(numbers))}."
        for model, numbers in pulls.items()
    ]
    if lines:
        lines[-1] += f" To list it, comment `@bot flaky {placeholder(noun_of(f.finding for f in flakes))}`."
    return lines
