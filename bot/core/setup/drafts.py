"""A first config as `init` drafts it, and the run that it is drafted from."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from bot.core.ci.runs import Job, Run
from bot.core.config.project import Config
from bot.core.errors import BadInput
from bot.core.setup.entries import Contents
from bot.core.setup.sheets import Sheet

UNKNOWN = "TODO"
NEW_FOLDER = "benchmarks/expected"
BASELINE_WORD = re.compile(r"expected|baseline|golden|reference", re.IGNORECASE)


@dataclass(frozen=True)
class Files:
    """What one download holds."""

    sheets: Sequence[Sheet] = ()
    paths: Sequence[str] = ()  # Of its CSV and JSON files, results or not.
    names: Sequence[str] = ()  # Of its first few files of any kind.
    errors: Sequence[BadInput] = ()  # Why a CSV or JSON file is not among the sheets.


@dataclass(frozen=True)
class SampleArtifact:
    name: str
    created_at: datetime
    files: Files


@dataclass(frozen=True)
class SampleRun:
    run: Run
    jobs: Sequence[Job]
    uploads: Sequence[SampleArtifact]


@dataclass(frozen=True)
class Entry:
    job: str
    artifact: str
    actual: str
    baseline: str
    contents: Contents
    baseline_exists: bool
    example: str = ""  # A job's name; empty if no run was seen.
    only: str = ""
    unless: str = ""
    ignore: tuple[str, ...] = ()


@dataclass(frozen=True)
class Draft:
    preset: str = ""
    workflows: Sequence[str] = ()
    entries: Sequence[Entry] = field(default_factory=list)
    left_out: Sequence[str] = ()  # Uploaded files that have numbers, and look like logs or settings.


def fitting_preset(presets: Mapping[str, Config], paths: Sequence[str]) -> str | None:
    """The name of the first preset whose baseline templates match one of these paths."""
    return next((name for name, preset in presets.items() if any(map(preset.owner_of, paths))), None)
