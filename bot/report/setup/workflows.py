"""The workflow files that `init` writes: the templates of deploy/, with their EDIT lines filled in."""

import re
from collections.abc import Sequence

from bot.report.text.yaml_text import scalar

FOLDER = ".github/workflows"
FILES = ("baseline-bot.yml", "baseline-bot-sweep.yml", "baseline-bot-edits.yml")
# The templates hold this until someone names their own copy of the bot.
NO_ACTION = "OWNER/baseline-bot/deploy/action@REF"

_WATCHED = re.compile(r"(?m)^( +- )benchmarks  # EDIT.*\n")


def filled_in(template: str, workflows: Sequence[str], action: str | None) -> str:
    """One workflow file. `action` is OWNER/NAME@REF, and without it that line stays marked."""
    text = re.sub(r"\A# Copy this .*\n", "", template)
    # GitHub reads these names as patterns, so "C++" would never match.
    names = [scalar(re.sub(r"[*?+\[\]!\\]", r"\\\g<0>", name)) for name in workflows]
    text = _WATCHED.sub(lambda line: "".join(f"{line[1]}{name}\n" for name in names), text)
    if action:
        uses = action.replace("@", "/deploy/action@", 1)
        text = re.sub(rf"{NO_ACTION}  # EDIT.*", lambda _: uses, text)
    return text
