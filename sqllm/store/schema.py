"""Gives a new model its tables, and brings an older one up to date.

SQLAlchemy and Alembic are slow to load, so each is imported only once there is work for it.
"""

import io
import threading
import uuid
from pathlib import Path

from sqllm.settings import MARKERS, Settings
from sqllm.store import views
from sqllm.store.connection import Store
from sqllm.store.format import FORMAT, stored_format
from sqllm.support import caches, progress
from sqllm.support.paths import PACKAGE

_ALEMBIC_LOCK = threading.Lock()  # Alembic keeps the running migration in globals


def create(store: Store, settings: Settings) -> None:
    """Fill an empty database, inside the caller's transaction."""
    store.execute(_tables_sql(settings.order))
    store.execute("insert into _store.alembic_version (version_num) values (?)", [FORMAT])
    row = settings.as_row() | {"revision": uuid.uuid4().hex}
    values = ", ".join(f"${column} as {column}" for column in row)
    store.execute(f"insert into _store.settings by name select {values}", row)
    store.execute(
        "insert into _store.orders (n, occurrences) select n, 0 from range(1, ? + 1) t(n)",
        [settings.order],
    )
    store.execute(
        "insert into _store.vocabulary (word_id, word, permanent) "
        "select unnest(range(len($words))), unnest($words), true",
        {"words": list(MARKERS)},
    )
    views.install(store)


def upgrade(store: Store) -> None:
    """Migrate the tables and reinstall the views, in one transaction. The revision stays."""
    found = stored_format(store)
    progress.report("Upgrading")
    store.execute("begin")
    try:
        if found != FORMAT:
            store.execute(migration_sql(found, store.settings.order))
        # Nothing here catches an error of DuckDB's, after which a commit would silently roll back.
        views.install(store)
    except BaseException:
        store.execute("rollback")
        raise
    store.commit()


def migration_sql(start: str, order: int) -> str:
    """What Alembic makes of the migrations that follow a format."""
    import duckdb_sqlalchemy.alembic_impl  # noqa: F401 (teaches Alembic the dialect)
    from alembic import command
    from alembic.config import Config

    script = io.StringIO()
    config = Config(output_buffer=script, attributes={"order": order})
    config.set_main_option("script_location", str(_migrations_folder()).replace("%", "%%"))
    with _ALEMBIC_LOCK:
        command.upgrade(config, f"{start}:{FORMAT}", sql=True)
    return script.getvalue()


def _migrations_folder() -> Path:
    """Inside the package in a wheel; beside it in a checkout."""
    packaged = PACKAGE / "migrations"
    return packaged if packaged.is_dir() else PACKAGE.parent / "migrations"


def _tables_sql(order: int) -> str:
    """Loading SQLAlchemy would be a seventh of a small build, so its result is kept."""
    name, sources = f"tables-{order}.sql", caches.digest("store/*.py", "settings.py")
    if not (sql := caches.load(name, sources)):
        caches.save(name, sources, sql := _compile_tables(order).encode())
    return sql.decode()


def _compile_tables(order: int) -> str:
    from sqlalchemy import URL
    from sqlalchemy.schema import CreateTable

    from sqllm.store.tables import SCHEMA, store_tables

    # DuckDB reads PostgreSQL's definitions of tables, and its own dialect takes longer to load.
    dialect = URL.create("postgresql").get_dialect()()
    statements = [f"create schema {SCHEMA}"]
    for table in store_tables(order).tables.values():
        statements.append(str(CreateTable(table).compile(dialect=dialect)))
        statements.append(views.comment_on(f"table {table.fullname}", str(table.comment)))
    return ";".join(statements)
