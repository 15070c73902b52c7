"""Opens a model file, hardened and for one operation at a time, and explains what goes wrong."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from sqllm.errors import BusyError, ModelError, NotADatabaseError, kenlm_binary
from sqllm.store import schema
from sqllm.store.connection import DUCKDB_SHARE, Store
from sqllm.store.format import is_current, not_a_model, stored_format
from sqllm.support import progress
from sqllm.support.drafts import draft_of
from sqllm.support.locking import StoreLock
from sqllm.support.paths import log_files, require_file
from sqllm.support.resources import Resources

_DEFAULT_LIMIT = "35%"  # of the machine's memory, or of a container's limit
_RETRY_SECONDS = 0.02
_LOCK_HOLDER = re.compile(r"held in (.*?\(PID \d+\))")
_HARDENED: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}


@contextmanager
def connect(beside: Path, resources: Resources) -> Iterator[tuple[duckdb.DuckDBPyConnection, Path]]:
    """A private, empty instance within the budget, and the folder that it spills to."""
    # The system's temporary folder may be small, or in memory.
    writable = os.access(beside.parent, os.W_OK)
    with draft_of(beside if writable else Path(tempfile.gettempdir(), "sqllm")) as spill:
        limit = f"{int(resources.memory * DUCKDB_SHARE)}B" if resources.memory else _DEFAULT_LIMIT
        budget: dict[str, Any] = {
            "memory_limit": limit,
            "threads": resources.threads,
            "temp_directory": str(spill),
        }
        connection = duckdb.connect(config={**_HARDENED, **budget})
        try:
            connection.execute("set enable_progress_bar = false")
            yield connection, spill
        except RuntimeError as error:
            if str(error) == "Query interrupted":
                raise KeyboardInterrupt from None
            raise
        finally:
            connection.close()  # rolls back whatever was not committed


@contextmanager
def open_store(
    path: Path, resources: Resources, write: bool = False, also: Path | None = None
) -> Iterator[Store]:
    """`open_as_is`, after upgrading a model that needs it."""
    with open_as_is(path, resources, write, also) as store:
        if is_current(store):
            yield store
            return
    with open_as_is(path, resources, write=True) as store:
        schema.upgrade(store)
    with open_as_is(path, resources, write, also) as store:
        yield store


@contextmanager
def open_as_is(
    path: Path, resources: Resources, write: bool, also: Path | None = None, empty: bool = False
) -> Iterator[Store]:
    """Hold DuckDB's lock on the file: shared for reading, exclusive for writing.

    SQL can reach no other file, except for the database `also`.
    """
    try:
        with (
            closing(StoreLock(path, write)) as lock,
            connect(path, resources) as (connection, spill),
        ):
            # Attaching gives the catalog a fixed name, whatever the file's is.
            _wait(partial(_attach, connection, path, write, lock), path, resources)
            others = [str(also), *log_files(also)] if also else []
            connection.execute("set allowed_paths = ?", [log_files(path) + others])
            connection.execute("set enable_external_access = false; use model")
            store = Store(connection, path, resources, spill)
            if not empty:
                stored_format(store)  # so that no lock file appears beside what is no model
            _wait(lambda: None if lock.acquire(create=True) else lock.holder(), path, resources)
            yield store
    except duckdb.Error as error:
        raise _explain(path, error) from error


def _wait(attempt: Callable[[], str | None], path: Path, resources: Resources) -> None:
    """Repeat an attempt, which names who is in its way, until no one is."""
    deadline = time.monotonic() + resources.timeout
    while holder := attempt():
        if time.monotonic() >= deadline:
            raise BusyError(
                f"{path} is held by {holder}, and still was after {resources.timeout:g} s: "
                "close it there or let it finish, or wait longer with --timeout"
            )
        progress.report(f"Waiting for {holder}")
        time.sleep(_RETRY_SECONDS)


def _attach(
    connection: duckdb.DuckDBPyConnection, path: Path, write: bool, lock: StoreLock
) -> str | None:
    inode = _inode(path)
    if not lock.acquire(create=False):
        return lock.holder()
    try:
        connection.execute(f"attach ? as model (type duckdb, read_only {not write})", [str(path)])
    except duckdb.Error as error:
        if holder := _lock_holder(error):
            lock.release()  # others may still read beside whoever holds the file
            return holder
        raise
    if _inode(path) == inode:
        return None
    connection.execute("detach model")  # it was compacted meanwhile
    return _attach(connection, path, write, lock)


def _inode(path: Path) -> int:
    require_file(path)  # attaching would create it
    return path.stat().st_ino


def _lock_holder(error: duckdb.Error) -> str | None:
    message = str(error)
    if "already attached" in message:
        return "another connection in this process"
    if "Could not set lock" in message or "used by another process" in message:
        named = _LOCK_HOLDER.search(message)
        return named[1] if named else "another process"
    return None


def _explain(path: Path, error: duckdb.Error) -> ModelError:
    cause = str(error).splitlines()[0] + "".join(getattr(error, "__notes__", []))
    if "not a valid DuckDB database" in cause:
        with path.open("rb") as file:
            return NotADatabaseError(kenlm_binary(path, file.read(64)) or not_a_model(path))
    if isinstance(error, duckdb.OutOfMemoryException):
        remedy = "raise --memory, lower --threads, or free disk space beside the model"
    elif "No space left" in cause or "quota" in cause or "too large" in cause:
        remedy = "free some disk space and try again"
    elif "Permission denied" in cause or "Read-only" in cause:
        remedy = "check the permissions of the file and its folder"
    elif "?" in str(path.parent):
        remedy = "move it to a folder without a `?` in its path, which DuckDB cannot write to"
    elif "newer version" in cause:
        remedy = "upgrade sqllm and DuckDB"
    elif isinstance(error, duckdb.DataError | duckdb.InvalidInputException):
        remedy = "check the values that you gave"
    else:
        remedy = "if the file was cut off or damaged, restore it from a copy"
    return ModelError(f"cannot use {path} ({cause}): {remedy}")
