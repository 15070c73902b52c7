"""Makes a new model, which appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import duckdb

from sqllm.errors import ModelError, ModelExistsError, explained
from sqllm.indexing.deriving import empty_snapshot
from sqllm.lifecycle.files import ModelFiles
from sqllm.lifecycle.writing import writing
from sqllm.settings import Settings
from sqllm.store import schema, word_list
from sqllm.store.connection import STORAGE_VERSION
from sqllm.store.opening import open_store
from sqllm.support.drafts import draft_of, publish_new
from sqllm.support.locking import Patience
from sqllm.support.ownership import make_index_folder
from sqllm.support.paths import log_files, stamp


def require_absent(path: Path) -> None:
    if os.path.lexists(path):
        raise ModelExistsError(f"{path} already exists: open it, or choose another name")
    if os.path.lexists(log := log_files(path)[0]):
        raise ModelError(f"{log} is the log of an earlier model: delete it, or choose another name")


@contextmanager
def creating(
    files: ModelFiles, settings: Settings, vocabulary: list[str] | None = None
) -> Iterator[ModelFiles]:
    """An empty model under a hidden name, to fill before it gets its own."""
    path = files.path
    require_absent(path)
    with draft_of(path) as hidden:
        draft = ModelFiles(hidden, files.resources)
        try:
            _create_store(draft, settings, vocabulary)
            yield draft
            publish_new(hidden, path)
            hidden.unlink(missing_ok=True)  # a second name would count in the file's stamp
            make_index_folder(path)
            if manifest := draft.folder.read_manifest():
                files.folder.take_arrays(draft.folder)
                files.folder.publish(replace(manifest, stamp=stamp(path)))
        except (OSError, duckdb.Error) as error:
            require_absent(path)
            cause = explained(error) if isinstance(error, OSError) else str(error).splitlines()[0]
            raise ModelError(
                f"cannot create {path} ({cause}): choose a folder that exists and can be written to"
            ) from None
        finally:
            draft.folder.delete()


def delete_if_empty(files: ModelFiles) -> None:
    with suppress(ModelError), writing(files) as writer:  # it finds the file gone
        if not writer.old.manifest.corpora:
            writer.outcome = None
            files.path.unlink()
            files.folder.delete()


def _create_store(draft: ModelFiles, settings: Settings, vocabulary: list[str] | None) -> None:
    duckdb.connect(draft.path, config={"storage_compatibility_version": STORAGE_VERSION}).close()
    with open_store(draft.path, draft.resources, Patience(draft.path, 0), write=True) as store:
        store.execute("begin")
        schema.create(store, settings)
        if vocabulary:
            word_list.enter(store, vocabulary)
        store.execute("commit; checkpoint")
        empty = empty_snapshot(store, draft.folder)
    draft.publish(empty.revised(stamp=stamp(draft.path)))
