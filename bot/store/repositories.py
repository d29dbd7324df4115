"""The repositories that the bot serves, each with its config as last read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, delete, select, update

from bot.core.events import Address
from bot.store.database import Database
from bot.store.schema import repositories


@dataclass(frozen=True)
class Known:
    address: Address
    config: bytes | None
    config_read_at: float
    swept_at: float


def _known(row: Row[*tuple[Any, ...]]) -> Known:
    address = Address(name=row.name, default_branch=row.default_branch, installation=row.installation)
    return Known(address, row.config, row.config_read_at, row.swept_at)


class Repositories:
    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self._database, self._clock = database, clock

    def get(self, name: str) -> Known | None:
        return next(
            map(_known, self._database.read(select(repositories).where(repositories.c.name == name))), None
        )

    def all(self) -> list[Known]:
        return list(map(_known, self._database.read(select(repositories))))

    def save(self, address: Address, config: bytes | None) -> None:
        now = self._clock()
        row = {**address.model_dump(), "config": config, "config_read_at": now, "swept_at": now}
        self._database.write(self._database.upsert(repositories, keep=["swept_at"]), [row])

    def expire_config(self, name: str) -> None:
        self._database.write(update(repositories).where(repositories.c.name == name).values(config_read_at=0))

    def mark_swept(self, name: str, time: float) -> None:
        self._database.write(update(repositories).where(repositories.c.name == name).values(swept_at=time))

    def forget(self, name: str) -> None:
        self._database.write(delete(repositories).where(repositories.c.name == name))
