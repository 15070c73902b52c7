"""A read-only SQLAlchemy engine, whose every connection is a store that sqllm opened."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any

import sqlalchemy as sa
from duckdb_sqlalchemy import ConnectionWrapper

from sqllm.store.connection import Store
from sqllm.store.queries import require_read_only

OpenStore = Callable[[], AbstractContextManager[Store]]


class _StoreConnection(ConnectionWrapper):
    """Holds the store, and so its locks, until it is closed."""

    def __init__(self, reading: OpenStore) -> None:
        with ExitStack() as opened:
            self.store = opened.enter_context(reading())
            self.store.execute("set lock_configuration = true")
            super().__init__(self.store.connection)
            self._opened = opened.pop_all()

    def close(self) -> None:
        self._opened.close()
        self.closed = True


def make_engine(reading: OpenStore) -> sa.Engine:
    # With no pool, a connection that is given back is closed.
    engine = sa.create_engine(
        "duckdb://", creator=lambda: _StoreConnection(reading), poolclass=sa.NullPool
    )
    for event in ("do_execute", "do_executemany", "do_execute_no_params"):
        sa.event.listen(engine, event, _refuse_writing)
    return engine


def _refuse_writing(cursor: Any, statement: str, *_: object) -> None:
    require_read_only(cursor.connection.store.connection, statement)
