"""Makes a new model file, which appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from sqllm.errors import ModelError, ModelExistsError
from sqllm.settings import Settings
from sqllm.store.connection import STORAGE_VERSION, Store
from sqllm.store.opening import open_as_is
from sqllm.store.schema import create
from sqllm.support.drafts import draft_of, publish_new
from sqllm.support.paths import log_files
from sqllm.support.resources import Resources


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
            duckdb.connect(draft, config={"storage_compatibility_version": STORAGE_VERSION}).close()
            with open_as_is(draft, resources, write=True, empty=True) as store:
                store.execute("begin")
                create(store, settings)
                yield store
                store.execute("commit; checkpoint")
            publish_new(draft, path)
    except (OSError, duckdb.Error) as error:
        require_absent(path)
        cause = str(error).splitlines()[0]
        raise ModelError(
            f"cannot create {path} ({cause}): choose a folder that exists and can be written to"
        ) from None
