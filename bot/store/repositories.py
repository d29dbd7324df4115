"""The repositories that the bot has met: each one's key, its present address, and its config as last read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Update, bindparam, func, select, update

from bot.core.events import Address, RepoKey
from bot.store.database import Database
from bot.store.schema import repositories

_key = repositories.c.name
_name = func.coalesce(repositories.c.present_name, _key)
_was_read = repositories.c.config.is_not(None) | (repositories.c.config_read_at > 0)
_BY_KEY = select(repositories).where(_key == bindparam("key"))
_READ_BY_KEY = _BY_KEY.where(_was_read)


@dataclass(frozen=True)
class Known:
    address: Address
    config: bytes | None
    config_read_at: float
    swept_at: float


def _known(row: Row[*tuple[Any, ...]]) -> Known:
    address = Address(
        name=row.name if row.present_name is None else row.present_name,
        default_branch=row.default_branch,
        installation=row.installation,
        id=row.id,
        stored_as=row.name,
    )
    return Known(address, row.config, row.config_read_at, row.swept_at)


def _columns(address: Address) -> dict[str, object]:
    return {
        "present_name": address.name,
        "default_branch": address.default_branch,
        "installation": address.installation,
    }


def _change(key: RepoKey, **values: object) -> Update:
    return update(repositories).where(_key == key).values(values)


class Repositories:
    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self._database, self._clock = database, clock
        self._keys: dict[int, str] = {}  # By id. A key never changes.

    def _where(self, *conditions: ColumnElement[bool]) -> list[Known]:
        return list(map(_known, self._database.read(select(repositories).where(*conditions))))

    def get(self, key: RepoKey) -> Known | None:
        """The stored repository, or None if the bot has not yet tried to read its config."""
        return next(map(_known, self._database.read(_READ_BY_KEY, key=key)), None)

    def all(self) -> list[Known]:
        return self._where(_was_read)

    def address(self, key: RepoKey) -> Address | None:
        """The last known address. Its name is empty once another repository has taken that name."""
        return next((_known(row).address for row in self._database.read(_BY_KEY, key=key)), None)

    def identify(self, address: Address) -> Address:
        """Gives an address that came from GitHub the key that belongs to its id."""
        if address.id is None:
            return address
        if address.id not in self._keys:
            found = self._where(repositories.c.id == address.id) or self._register(address)
            self._keys[address.id] = found[0].address.key
        return address.model_copy(update={"stored_as": self._keys[address.id]})

    def _register(self, address: Address) -> list[Known]:
        has_no_id = repositories.c.id.is_(None) & (_key == address.name)
        with self._database.transaction() as connection:
            connection.execute(update(repositories).where(has_no_id).values(id=address.id))
            # Use the name as the key, or name and id if that is taken. Ids are unique, so one insert wins.
            for key in (address.name, f"{address.name} ({address.id})"):
                self._add(connection, key, address)
            self._free_name(connection, address.name, repositories.c.id != address.id)
        return self._where(repositories.c.id == address.id)

    def _add(self, connection: Connection, key: str, address: Address) -> None:
        row = {"name": key, "id": address.id, "config_read_at": 0, "swept_at": self._clock()}
        insert = self._database.insert(repositories).values(row | _columns(address))
        connection.execute(insert.on_conflict_do_nothing())

    def _free_name(self, connection: Connection, name: str, is_another: ColumnElement[bool]) -> None:
        """Takes the name away from any other repository, which must have been renamed or deleted."""
        connection.execute(update(repositories).where(_name == name, is_another).values(present_name=""))

    def move(self, address: Address) -> None:
        """Records a new name, default branch or installation."""
        with self._database.transaction() as connection:
            connection.execute(_change(address.key, config_read_at=0, **_columns(address)))
            self._free_name(connection, address.name, _key != address.key)

    def save(self, address: Address, config: bytes | None) -> None:
        """Keeps the config, unless the default branch has changed since it was read."""
        saved = _change(address.key, config=config, config_read_at=self._clock())
        with self._database.transaction() as connection:
            self._add(connection, address.key, address)
            connection.execute(saved.where(repositories.c.default_branch == address.default_branch))

    def expire_config(self, key: RepoKey) -> None:
        self._database.write(_change(key, config_read_at=0))

    def mark_swept(self, key: RepoKey, time: float) -> None:
        self._database.write(_change(key, swept_at=time))

    def forget(self, key: RepoKey) -> None:
        """Stops serving it. Its key stays, so that it finds its history if it is installed again."""
        self._database.write(_change(key, config=None, config_read_at=0))
