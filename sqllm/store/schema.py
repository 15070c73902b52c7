"""Creates model files. This is the one place that loads SQLAlchemy and Alembic."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path

import duckdb_sqlalchemy.alembic_impl  # noqa: F401 (teaches Alembic the dialect)
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from sqllm.errors import ModelError, ModelExistsError
from sqllm.settings import MARKERS, Settings
from sqllm.store.connection import STORAGE_VERSION, Store
from sqllm.store.opening import open_store
from sqllm.store.views import create_views
from sqllm.support.drafts import draft_of, publish_new
from sqllm.support.paths import log_files
from sqllm.support.resources import Resources
from sqllm.support.templates import PACKAGE


def migrations_folder() -> Path:
    """Inside the package in a wheel; beside it in a checkout."""
    packaged = PACKAGE / "migrations"
    return packaged if packaged.is_dir() else PACKAGE.parent / "migrations"


def require_absent(path: Path) -> None:
    if os.path.lexists(path):
        raise ModelExistsError(f"{path} already exists: open it, or choose another name")
    if os.path.lexists(log := log_files(path)[0]):
        raise ModelError(f"{log} is the log of an earlier model: delete it, or choose another name")


@contextmanager
def creating(path: Path, settings: Settings, resources: Resources) -> Iterator[Store]:
    """An empty model to fill, in a transaction. It appears whole or not at all."""
    require_absent(path)
    try:
        with draft_of(path) as draft:
            _migrate(draft, settings.order)
            with open_store(draft, resources, write=True) as store:
                store.execute("begin")
                _fill(store, settings)
                create_views(store)
                yield store
                store.execute("commit; checkpoint")
            publish_new(draft, path)
    except (OSError, sa.exc.DBAPIError) as error:
        require_absent(path)
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        raise ModelError(
            f"cannot create {path} ({cause}): choose a folder that exists and can be written to"
        ) from None


def _migrate(path: Path, order: int) -> None:
    engine = sa.create_engine(
        sa.URL.create("duckdb", database=str(path)),
        connect_args={"config": {"storage_compatibility_version": STORAGE_VERSION}},
        poolclass=sa.NullPool,
    )
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection, "order": order})
        config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
        command.upgrade(config, "head")


def _fill(store: Store, settings: Settings) -> None:
    row = [*astuple(settings), "no revision yet"]
    store.execute(f"insert into _store.settings values ({', '.join('?' * len(row))})", row)
    store.new_revision()
    store.execute(
        "insert into _store.orders select n, 0 from range(1, ? + 1) t(n)", [settings.order]
    )
    store.connection.executemany(
        "insert into _store.vocabulary values (?, ?, true)", list(enumerate(MARKERS))
    )
