"""Writes files so that a full disk, or any other failure, leaves each of them whole."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Puts the path into an `OSError`. A failed write has none, and a draft's would tell the user nothing."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def write_whole(contents: Mapping[Path, bytes]) -> None:
    """Creates or replaces the files. None changes until the new contents of all are on the disk.

    A file keeps its mode and, where allowed, its owner. A symbolic link stays, and its target is written.
    """
    with ExitStack() as cleanup:
        drafts = []
        for path, data in contents.items():
            target = Path(os.path.realpath(path))
            draft = target.with_name(f".baseline-bot-{secrets.token_hex(8)}")
            with naming(path):
                target.parent.mkdir(parents=True, exist_ok=True)
                with draft.open("xb") as file:
                    cleanup.callback(draft.unlink, missing_ok=True)
                    if target.exists():
                        _copy_access(target, draft)
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())  # Some file systems report a full disk only here.
            drafts.append((path, draft, target))
        for path, draft, target in drafts:
            with naming(path):
                draft.replace(target)


def _copy_access(target: Path, draft: Path) -> None:
    # A rename would replace even a read-only file.
    if not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    # In a container the command often runs as root, on a checkout that a user owns.
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(draft, target.stat().st_uid, target.stat().st_gid)
    shutil.copymode(target, draft)
