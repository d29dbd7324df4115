"""The local checkout: where it starts, and its files."""

from collections.abc import Mapping
from pathlib import Path

from bot.core.config import CONFIG_PATH, Config, parse_config
from bot.core.errors import MAX_FILE_BYTES
from bot.core.rewrite import FileEdit
from bot.presets import DEFAULT_PRESET, PRESETS


def read(path: Path) -> bytes:
    """One byte past the limit is enough for the reader to refuse the file."""
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES + 1)


def root_of(folder: Path, *landmarks: str) -> Path | None:
    marks = (CONFIG_PATH, ".git", *landmarks)
    return next((up for up in (folder, *folder.parents) if any((up / mark).exists() for mark in marks)), None)


def own_config(root: Path) -> Config | None:
    return parse_config(read(root / CONFIG_PATH), PRESETS) if (root / CONFIG_PATH).is_file() else None


def preset_config() -> Config:
    return parse_config(PRESETS[DEFAULT_PRESET].encode(), PRESETS, f"preset {DEFAULT_PRESET}")


def save(root: Path, edits: Mapping[str, FileEdit]) -> None:
    for path, edit in edits.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(edit.new.encode())
