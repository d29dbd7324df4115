from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text

from bot.store.database import Database, TooNew
from bot.store.locks import locks_on
from bot.store.schema import metadata
from bot.store.store import Store
from tests.support.postgres import Relay, database_or_skip
from tests.support.server import until


def test_replicas_that_start_together_migrate_to_exactly_the_schema(database_url):
    with ThreadPoolExecutor(3) as pool:
        stores = list(pool.map(Store, [database_url] * 3))

    with stores[0].database.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, metadata) == []
        # Alembic does not compare primary keys.
        for name, table in metadata.tables.items():
            found = inspect(connection).get_pk_constraint(name)["constrained_columns"]
            assert found == [column.name for column in table.primary_key]
    for store in stores:
        store.close()


def test_a_later_versions_database_is_refused(store, database_url):
    store.database.write(text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(TooNew):
        Store(database_url)


def test_a_lock_has_one_holder_among_processes_and_threads(store):
    with closing(locks_on(store.database)) as ours, closing(locks_on(store.database)) as theirs:
        lock = ours.take("acme/kernels#1")
        assert lock.is_held()
        assert (ours.take("acme/kernels#1"), theirs.take("acme/kernels#1")) == (None, None)
        assert theirs.take("acme/kernels#2").is_held()

        lock.release()
        assert theirs.take("acme/kernels#1").is_held()


def test_a_lock_that_went_with_its_connection_never_comes_back():
    with (
        database_or_skip() as url,
        Relay(url) as relay,
        closing(locks_on(Database(relay.url))) as ours,
        closing(locks_on(Database(url))) as theirs,
    ):
        lost = ours.take("key")
        relay.cut()
        until(lambda: theirs.take("key"), "the lock to be free").release()
        assert not lost.is_held()

        relay.mend()
        anew = ours.take("key")
        assert (lost.is_held(), anew.is_held()) == (False, True)
        lost.release()
        assert theirs.take("key") is None
