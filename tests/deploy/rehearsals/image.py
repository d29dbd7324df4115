"""The image's own commands, in a clean environment."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from tests.support.postgres import database_or_skip
from tests.support.server import ROOT, clean_env
from tests.support.world import CONFIG_PATH


def instructions(word):
    text = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", " ")
    return re.findall(rf"^{word} (.*)", text, re.MULTILINE)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The environment of a container. Its sources are gone, so only what the wheel holds can be used."""
    folder = tmp_path_factory.mktemp("image")
    source = folder / "src"
    source.mkdir()
    allowed = (ROOT / ".dockerignore").read_text().splitlines()
    for *names, target in map(shlex.split, instructions("COPY")):
        for name in names:
            assert f"!{name}" in allowed
            (source / target).mkdir(exist_ok=True)
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, source / target, symlinks=True, dirs_exist_ok=True)
            else:
                shutil.copy(ROOT / name, source / target)
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    env = clean_env() | {"PATH": f"{folder}/venv/bin{os.pathsep}{os.environ['PATH']}"}
    (install,) = (command for command in instructions("RUN") if "pip install" in command)
    subprocess.run(install, shell=True, cwd=source, env=env, check=True)
    shutil.rmtree(source)
    return env


def container(stack, env, folder):
    """Starts one on a free loopback port, and returns it with its health check."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    (exposed,) = instructions("EXPOSE")

    def command(word):
        text = instructions(word)[0].replace(exposed, port).replace("0.0.0.0", "127.0.0.1")
        return json.loads(text[text.index("[") :])

    process = stack.enter_context(
        subprocess.Popen(command("ENTRYPOINT") + command("CMD"), cwd=folder, env=env)
    )
    stack.callback(process.kill)
    return (
        process,
        lambda: not subprocess.run(command("HEALTHCHECK"), env=env, capture_output=True).returncode,
    )


@pytest.mark.parametrize("replicas", [1, 2], ids=["sqlite", "postgres"])
def test_the_image_becomes_healthy_and_stops_on_sigterm(image, hub, tmp_path, replicas):
    with ExitStack() as stack:
        env = image | hub.app_env()
        if replicas > 1:
            env["BASELINE_BOT_DATABASE_URL"] = stack.enter_context(database_or_skip())
        containers = [container(stack, env, tmp_path) for _ in range(replicas)]
        deadline = time.monotonic() + 120
        for process, is_healthy in containers:
            while not is_healthy():
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.5)
        for process, is_healthy in containers:
            process.terminate()
            assert process.wait(40) == 0
            assert not is_healthy()


def test_a_plain_install_has_every_command(image, tmp_path):
    """Commands import their code only when they run, so every module is imported here."""
    script = """
import importlib, pkgutil, bot
for module in pkgutil.walk_packages(bot.__path__, "bot."):
    if module.name not in ("bot.__main__", "bot.store.migrations.env"):
        importlib.import_module(module.name)
"""
    subprocess.run(["python", "-c", script], cwd=tmp_path, env=image, check=True)


def test_the_wheel_holds_the_preset(image, tmp_path):
    (tmp_path / CONFIG_PATH).parent.mkdir()
    (tmp_path / CONFIG_PATH).write_text("version: 1\npreset: pytorch\n")
    for name, breaks in (("actual.csv", 29), ("expected.csv", 30)):
        (tmp_path / name).write_text(f"name,accuracy,graph_breaks\nalexnet,pass,{breaks}\n")
    check = ["baseline-bot", "check", "--actual", "actual.csv", "--expected", "expected.csv"]
    done = subprocess.run(check, cwd=tmp_path, env=image, capture_output=True, text=True)
    assert "graph_breaks=29, expected=30" in done.stdout, done.stderr


def test_the_wheel_holds_the_history_page_and_its_library(image, tmp_path):
    script = "from bot.report.history.page import page_html; print(ascii(page_html('', {})))"
    page = subprocess.check_output(["python", "-c", script], cwd=tmp_path, env=image, text=True)
    assert "var uPlot=" in page
    assert "Permission is hereby granted" in page
