"""Copies a model into a new file, which has no trace of what was removed."""

import shutil
from pathlib import Path

import duckdb

from sqllm.errors import ModelError, explained
from sqllm.indexing.deriving import default_members, derive, empty_snapshot
from sqllm.lifecycle.files import ModelFiles
from sqllm.lifecycle.writing import writing
from sqllm.store.connection import STORAGE_VERSION, Store
from sqllm.support import progress
from sqllm.support.drafts import draft_of, sync
from sqllm.support.ownership import copy_owner


def compact(files: ModelFiles) -> None:
    """Both files stay locked until the end, so no update can slip between them."""
    try:
        with draft_of(files.path) as draft, writing(files, second_database=draft) as writer:
            store, old_ids = writer.store, files.folder.ids()
            copy_store(store, draft)
            new = empty_snapshot(store, files.folder)
            lexicon = writer.old.manifest.lexicon is not None
            new = derive(store, new, default_members(new.manifest), lexicon)
            with writer.changing_to(new):
                writer.inode = draft.stat().st_ino
                draft.replace(files.path)  # its checkpoint has forced it onto the disk
                sync(files.path.parent)
            store.execute("use memory; detach model")
    except OSError as error:
        raise ModelError(f"cannot compact {files.path}: {explained(error)}") from None
    if old_ids & files.folder.ids():
        raise ModelError(
            f"the model is compacted, but old files in {files.folder.path} could not be "
            "deleted, and may hold removed words: delete that folder"
        )


def copy_store(store: Store, draft: Path) -> None:
    """Copy all that the file holds. The copy stays attached as `fresh`, and so stays locked."""
    progress.report("Copying")
    store.execute("checkpoint")
    store.execute(f"attach ? as fresh (storage_version '{STORAGE_VERSION}')", [str(draft)])
    copy_owner(store.path, draft)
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
