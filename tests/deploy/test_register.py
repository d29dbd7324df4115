import html
import json
import re
import stat
import time
from concurrent.futures import Future
from threading import Thread
from urllib.parse import parse_qs, urlsplit

import pytest
import requests

from bot.entry.assembly import login_for
from bot.entry.cli.register import register
from bot.entry.errors import Problem
from bot.entry.settings import read_settings
from bot.github.manifest import manifest
from bot.github.transport import Transport


@pytest.fixture(autouse=True)
def _stand_in(hub, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", hub.api_url)


class Browser:
    """Starts the flow and reads its first page."""

    def __init__(self, capsys, output, organization=None, name=None):
        self.ended = Future()

        def run():
            try:
                self.ended.set_result(register("https://bot.example.com", organization, name, output, False))
            except Exception as error:
                self.ended.set_exception(error)

        Thread(target=run, daemon=True).start()
        printed = ""
        while not (link := re.search(r"(http://127\S+)\n", printed)):
            assert not self.ended.done(), self.ended.exception()
            time.sleep(0.01)
            printed += capsys.readouterr().out
        self.link = link[1]
        page = requests.get(self.link, timeout=20).text
        self.target = html.unescape(re.search(r'action="([^"]*)"', page)[1])
        self.manifest = json.loads(html.unescape(re.search(r'value="([^"]*)"', page)[1]))
        (self.state,) = parse_qs(urlsplit(self.target).query)["state"]

    def come_back(self, code, state=None):
        query = {"code": code, "state": self.state if state is None else state}
        return requests.get(self.manifest["redirect_url"], query, timeout=20)


def test_the_app_is_created_and_its_private_settings_log_in(hub, capsys, tmp_path):
    output, name, code = tmp_path / "bot.env", 'our "<bot>"', hub.manifest_code()
    browser = Browser(capsys, output, "acme", name)
    assert browser.target.startswith(f"{hub.api_url}/organizations/acme/settings/apps/new?")
    assert (
        browser.manifest.items()
        > json.loads(json.dumps(manifest("https://bot.example.com/webhook", name))).items()
    )

    page = browser.come_back(code).text
    browser.ended.result(20)

    assert stat.S_IMODE(output.stat().st_mode) == 0o600
    assert all(re.match(r"[A-Z_]+=", line) for line in output.read_text().splitlines())
    settings = read_settings(output)
    assert settings.webhook_secret.get_secret_value() == hub.webhook_secret
    assert login_for(settings, Transport(hub.api_url)).user == "baseline-bot[bot]"
    shown = page + "".join(capsys.readouterr())
    assert "/apps/baseline-bot/installations/new" in shown
    assert not [s for s in (code, hub.webhook_secret, hub.private_key.splitlines()[1]) if s in shown]


def test_a_wrong_state_or_a_passing_fault_does_not_end_the_flow(hub, capsys, tmp_path):
    browser, code = Browser(capsys, tmp_path / "bot.env"), hub.manifest_code()
    assert [browser.come_back(code, state).status_code for state in ("", "é")] == [403, 403]
    assert browser.state not in requests.get(browser.link.partition("?")[0], timeout=20).text
    assert hub.requests == []

    hub.fail("POST", "conversions")
    assert "Reload" in browser.come_back(code).text
    assert browser.come_back(code).ok
    browser.ended.result(20)
    assert read_settings(tmp_path / "bot.env").app_id == str(hub.app_id)


def test_a_refused_code_leaves_no_file(capsys, tmp_path):
    browser = Browser(capsys, tmp_path / "bot.env")
    browser.come_back("used-before")
    with pytest.raises(Problem, match="404") as refusal:
        browser.ended.result(20)
    assert "used-before" not in str(refusal.value)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("url", "file", "words"),
    [
        ("https://bot.example.com", "old.env", "exists"),
        ("https://bot.example.com", "absent/new.env", "No such file"),
        ("bot.example.com", "new.env", "GitHub can reach"),
        ("http://localhost:8000", "new.env", "GitHub can reach"),
    ],
)
def test_a_mistake_is_refused_before_the_flow_starts(capsys, tmp_path, url, file, words):
    (tmp_path / "old.env").write_text("kept")
    with pytest.raises(Problem, match=words):
        register(url, None, None, tmp_path / file, False)
    assert capsys.readouterr().out == ""
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]
