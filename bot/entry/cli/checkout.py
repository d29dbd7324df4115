"""The local checkout: finding its root, and reading and writing its files."""

import re
import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from bot.core.config.project import CONFIG_PATH, Config, parse_config
from bot.core.errors import MAX_FILE_BYTES, BadInput
from bot.core.tables.samples import may_hold_samples, without_samples
from bot.core.update.rewrite import FileUpdate
from bot.entry.files import write_whole
from bot.presets import DEFAULT_PRESET, PRESETS


def read(path: Path) -> bytes:
    """Reads a file, up to just past the size limit. That is enough for the parser to refuse it."""
    with path.open("rb") as file:
        if may_hold_samples(path.name, path.stat().st_size):
            return without_samples(file)
        return file.read(MAX_FILE_BYTES + 1)


def root_of(folder: Path, *landmarks: str) -> Path | None:
    marks = (CONFIG_PATH, ".git", *landmarks)
    return next((up for up in (folder, *folder.parents) if any((up / mark).exists() for mark in marks)), None)


def own_config(root: Path) -> Config | None:
    return parse_config(read(root / CONFIG_PATH), PRESETS) if (root / CONFIG_PATH).is_file() else None


@cache
def preset_config(name: str = DEFAULT_PRESET) -> Config:
    return parse_config(PRESETS[name].encode(), PRESETS, f"preset {name}")


def _git(root: Path, *arguments: str) -> str:
    """A git command's output, or "" without git or a repository, as in an unpacked archive."""
    try:
        done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=False)
    except FileNotFoundError:
        return ""
    return done.stdout.decode(errors="replace")


def remotes(root: Path) -> list[str]:
    """The git remotes as OWNER/NAME. `upstream` comes first, since a fork's CI rarely has the GPUs."""
    found = re.findall(
        r"(?m)^(\S+)\t\S*[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/? \(fetch\)", _git(root, "remote", "-v")
    )
    return [name for _, name in sorted(found, key=lambda pair: (pair[0] != "upstream", pair[0] != "origin"))]


def csv_paths(root: Path) -> list[str]:
    return tracked_paths(root, (".csv",))


def tracked_paths(root: Path, suffixes: tuple[str, ...]) -> list[str]:
    """The files that git tracks, so that a local run's output is not taken for a baseline.

    Before the first `git add`, or without git, it returns all that are not ignored.
    """
    tracked = _git(root, "ls-files", "-z").split("\0")[:-1] or untracked_paths(root, ("",))
    paths = tracked or (file.relative_to(root).as_posix() for file in root.rglob("*.*"))
    return sorted(path for path in paths if path.endswith(suffixes) and (root / path).is_file())


def untracked_paths(root: Path, suffixes: tuple[str, ...]) -> list[str]:
    """New files that git does not ignore, such as what a benchmark has just written."""
    paths = _git(root, "ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
    return sorted(path for path in paths if path.endswith(suffixes) and (root / path).is_file())


def save(root: Path, edits: Mapping[str, FileUpdate]) -> None:
    for link in filter(Path.is_symlink, (root / path for path in edits)):
        cause = f"is a link to {link.readlink()}; update that file, or replace the link with a copy"
        raise BadInput(str(link), cause)
    write_whole({root / path: edit.new.encode() for path, edit in edits.items()})
