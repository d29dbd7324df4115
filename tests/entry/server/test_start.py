from contextlib import closing

import pytest
from sqlalchemy import text

from bot.entry.errors import Problem
from bot.entry.server.serve import service
from bot.entry.settings import Settings
from bot.store.store import Store
from tests.support.server import PATIENCE_SECONDS, Server, reserve_port


def refusal(hub, url):
    values = {
        "GITHUB_TOKEN": "none",
        "GITHUB_API_URL": hub.api_url,
        "webhook_secret": "s",
        "database_url": url,
    }
    with pytest.raises(Problem) as raised, service(Settings.model_validate(values), "127.0.0.1", 0):
        pass
    return str(raised.value)


def test_it_does_not_start_without_a_webhook_secret(hub, tmp_path):
    with closing(
        Server(hub, f"sqlite:///{tmp_path}/bot.sqlite", {"BASELINE_BOT_WEBHOOK_SECRET": ""})
    ) as server:
        server.spawn()
        assert server.process.wait(PATIENCE_SECONDS) == 2
        assert server.output.startswith("error: BASELINE_BOT_WEBHOOK_SECRET is not set")


@pytest.mark.parametrize(
    "url", ["bot.sqlite", "sqlite:///", "sqlite:///:memory:", "postgres", "postgresql://127.0.0.1:port/bot"]
)
def test_it_does_not_start_with_a_bad_database_url(hub, url):
    assert refusal(hub, url).startswith("BASELINE_BOT_DATABASE_URL ")


def test_it_does_not_start_on_a_file_that_it_cannot_use(hub, tmp_path):
    (tmp_path / "notes").write_text("These are not the tables. " * 20)
    with closing(Store(f"sqlite:///{tmp_path}/later")) as store:
        store.database.write(text("UPDATE alembic_version SET version_num = '9999'"))

    assert "unable to open" in refusal(hub, f"sqlite:///{tmp_path}/no/folder")
    assert "not a database" in refusal(hub, f"sqlite:///{tmp_path}/notes")
    assert "a later version" in refusal(hub, f"sqlite:///{tmp_path}/later")


def test_a_database_that_does_not_answer_is_named_without_its_password(hub):
    pytest.importorskip("psycopg")
    with reserve_port() as nobody:
        problem = refusal(hub, f"postgresql://bot:hunter2@127.0.0.1:{nobody.getsockname()[1]}/bot")

    assert problem.startswith("the database cannot be opened")
    assert "hunter2" not in problem
