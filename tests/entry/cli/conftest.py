import gc
import logging

import pytest
import structlog

from tests.support.cli import Shell
from tests.support.world import CONFIG, CONFIG_PATH, CUDA, ROCM, csv


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    # `main` freezes all objects as it ends. To undo that would thaw the imported modules too.
    monkeypatch.setattr(gc, "freeze", lambda: None)
    handlers = logging.root.handlers[:]
    yield Shell(tmp_path, monkeypatch, capsys)
    # `main` sets these for the life of its process.
    gc.enable()
    structlog.reset_defaults()
    logging.root.handlers[:] = handlers


@pytest.fixture
def repo(hub, shell):
    """A repository with the usual config and baselines, checked out, and a maintainer's token."""
    files = {CONFIG_PATH: CONFIG, CUDA: csv(), ROCM: csv()}
    shell.write(files)
    shell.log_in(hub)
    return hub.create_repo("acme/kernels", files)
