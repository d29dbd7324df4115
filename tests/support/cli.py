"""The command line, run in this process as its console script runs it."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pytest

from bot.entry.cli.main import main
from bot.sandbox import Hub, Repo
from tests.support.schemas import DATA_VARIABLE

# Never the default: a test that forgets the stand-in must fail here, and not reach GitHub.
NO_API = "not-a-url"


@dataclass(frozen=True)
class Outcome:
    code: int
    out: str
    err: str

    @property
    def lines(self) -> list[str]:
        """With each run of spaces as one."""
        return [" ".join(line.split()) for line in self.out.splitlines() if line.strip()]

    @property
    def changes(self) -> list[tuple[str, str, str]]:
        """From `--format json`: the verdict, model and metric of what did not pass."""
        findings = json.loads(self.out)["findings"]
        return sorted((f["verdict"], f["model"], f["metric"]) for f in findings if f["verdict"] != "PASS")


class Shell:
    """A working directory and an environment."""

    def __init__(self, folder: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture) -> None:
        self.folder, self._monkeypatch, self._capsys = folder / "checkout", monkeypatch, capsys
        self._event, self._summary = folder / "event.json", folder / "summary.md"
        (self.folder / ".git").mkdir(parents=True)
        monkeypatch.chdir(self.folder)
        for name in set(os.environ) - {DATA_VARIABLE}:
            if name.startswith(("GITHUB_", "GIT_", "BASELINE_BOT_", "FORCE_COLOR", "NO_COLOR", "TTY_")):
                monkeypatch.delenv(name)
        self.export(GITHUB_API_URL=NO_API, BASELINE_BOT_RESULT_HOSTS="127.0.0.1")

    def export(self, **variables: str) -> None:
        for name, value in variables.items():
            self._monkeypatch.setenv(name, value)

    def log_in(self, hub: Hub, token: str | None = None) -> None:
        self.export(GITHUB_API_URL=hub.api_url, GITHUB_TOKEN=token or hub.user_token("maintainer"))

    def write(self, files: Mapping[str, str | bytes]) -> None:
        for path, content in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, path: str) -> str:
        return (self.folder / path).read_bytes().decode()

    def git(self, *arguments: str) -> None:
        subprocess.run(["git", *arguments], check=True, capture_output=True)

    def __call__(self, line: str, *more: str) -> Outcome:
        self._capsys.readouterr()
        self._monkeypatch.setattr(sys, "argv", ["baseline-bot", *line.split(), *more])
        with pytest.raises(SystemExit) as ended:
            main()
        return Outcome(ended.value.code or 0, *self._capsys.readouterr())

    def handle(self, repo: Repo, event: str, payload: object = None, **permissions: str) -> Outcome:
        """One Actions job. By default its payload is that of the newest event of that name."""
        if payload is None:
            sent = [delivery.payload for delivery in repo.hub.deliveries if delivery.event == event][-1]
            payload = {key: value for key, value in sent.items() if key != "installation"}
        self._event.write_text(json.dumps(payload))
        self._summary.write_text("")
        self.log_in(repo.hub, repo.hub.actions_token(repo, **permissions))
        self.export(
            GITHUB_EVENT_NAME=event,
            GITHUB_EVENT_PATH=str(self._event),
            GITHUB_REPOSITORY=repo.full_name,
            GITHUB_STEP_SUMMARY=str(self._summary),
        )
        return self("handle")

    @property
    def summary(self) -> str:
        return self._summary.read_text(encoding="utf-8")


def writes(hub: Hub) -> list[str]:
    """The requests that could have changed something. Minting an App's token does not."""
    return [
        f"{request.method} {request.path}"
        for request in hub.requests
        if request.method != "GET"
        and not request.path.endswith("/access_tokens")
        and (request.path != "/graphql" or b"mutation" in request.body)
    ]
