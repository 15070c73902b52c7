"""Copies a model into a new file, which has no trace of what was removed."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from sqllm.errors import ModelError
from sqllm.store.connection import STORAGE_VERSION, Store
from sqllm.support import progress


@contextmanager
def replacing(store: Store, draft: Path) -> Iterator[None]:
    """Write the copy and, after the block, put it in the model's place.

    Both files stay locked until the store is closed, so no update can slip between them.
    """
    copy_store(store, draft)
    yield
    draft.replace(store.path)
    store.execute("use memory; detach model")


def copy_store(store: Store, draft: Path) -> None:
    """Copy all that the file holds. The copy stays attached as `fresh`, and so stays locked."""
    progress.report("Copying")
    store.execute("checkpoint")
    store.execute(f"attach ? as fresh (storage_version '{STORAGE_VERSION}')", [str(draft)])
    shutil.copymode(store.path, draft)  # before it has anything to give away
    try:
        store.execute("copy from database model to fresh")
    except duckdb.ConstraintException as error:
        raise _refusal(store, error) from error
    store.execute("checkpoint fresh")


def _refusal(store: Store, error: duckdb.Error) -> ModelError:
    """sqllm's own tables have no constraints, so the cause is the user's."""
    tables = store.value(
        "select string_agg(distinct schema_name || '.' || table_name, ', ') "
        "from duckdb_constraints() "
        "where database_name = 'model' and lower(referenced_table) = lower(table_name)"
    )
    culprit = f"one of your own tables ({str(error).splitlines()[0]})"
    if tables:
        culprit = f"a table whose foreign key refers to its own rows, as in your {tables}"
    return ModelError(
        f"{store.path} is unharmed, but not compacted, as DuckDB cannot copy {culprit}: "
        "move it to another database, or recreate it without that constraint"
    )
