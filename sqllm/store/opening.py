"""Opens a model file, hardened and for one operation at a time, and explains what goes wrong."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from sqllm.errors import ModelError, NotADatabaseError, kenlm_binary, option
from sqllm.store.connection import DUCKDB_SHARE, Database, Store
from sqllm.store.format import not_a_model
from sqllm.support.drafts import draft_of
from sqllm.support.locking import Patience
from sqllm.support.paths import Stamp, log_files, may, stamp
from sqllm.support.resources import Resources

_DEFAULT_LIMIT = "35%"  # of the machine's memory, or of a container's limit
_LOCK_HOLDER = re.compile(r"held in (.*?\(PID \d+\))")
_HARDENED: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}


def spill_folder(beside: Path) -> Path:
    """The system's temporary folder is the second choice, as it may be small, or in memory."""
    return beside.parent if may(beside.parent, os.W_OK) else Path(tempfile.gettempdir())


@contextmanager
def connect(beside: Path, resources: Resources) -> Iterator[tuple[duckdb.DuckDBPyConnection, Path]]:
    """A private, empty instance within the budget, and the folder that it spills to."""
    folder = spill_folder(beside)
    with draft_of(beside if folder == beside.parent else folder / "sqllm") as spill:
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
def scratch_database(beside: Path, resources: Resources) -> Iterator[Database]:
    """For SQL that reads nothing but the tables registered with it."""
    try:
        with connect(beside, resources) as (connection, _):
            yield Database(connection)
    except duckdb.Error as error:
        raise _explain(beside, error) from error


@contextmanager
def open_store(
    path: Path,
    resources: Resources,
    patience: Patience,
    write: bool = False,
    second_database: Path | None = None,
) -> Iterator[Store]:
    """Hold DuckDB's lock on the file: shared for reading, exclusive for writing.

    SQL can reach no other file, except for a `second_database`.
    """
    try:
        with connect(path, resources) as (connection, spill):
            stamps: list[Stamp] = []
            patience.wait(partial(_attach, connection, path, write, stamps))
            others = [str(second_database), *log_files(second_database)] if second_database else []
            connection.execute("set allowed_paths = ?", [log_files(path) + others])
            connection.execute("set enable_external_access = false; use model")
            yield Store(connection, path, stamps[-1], resources, spill)
    except duckdb.Error as error:
        raise _explain(path, error) from error


def _attach(
    connection: duckdb.DuckDBPyConnection, path: Path, write: bool, stamps: list[Stamp]
) -> str | None:
    """Gives who is in the way, if anyone is. The last of `stamps` is that of the attached file."""
    stamps.append(stamp(path))  # refuses a missing file, which attaching would create
    try:
        # Attaching gives the catalog a fixed name, whatever the file's is.
        connection.execute(f"attach ? as model (type duckdb, read_only {not write})", [str(path)])
    except duckdb.Error as error:
        if holder := _lock_holder(error):
            return holder
        raise
    if stamp(path).inode == stamps[-1].inode:
        return None
    connection.execute("detach model")  # it was replaced meanwhile
    return _attach(connection, path, write, stamps)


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
        remedy = f"raise {option('memory')}, lower {option('threads')}, or free disk space"
    elif "Too many open files" in cause:
        remedy = "close some, or raise the limit (`ulimit -n`)"
    elif "No space left" in cause or "quota" in cause or "too large" in cause:
        remedy = "free some disk space and try again"
    elif "Permission denied" in cause or "Read-only" in cause:
        remedy = "check the permissions of the file and its folder"
    elif "?" in str(path.parent):
        remedy = "move it to a folder without a `?` in its path, which DuckDB cannot write to"
    elif "WAL does not match" in cause:
        remedy = "that log is another model's, so move it beside that model, or delete it"
    elif "newer version" in cause:
        remedy = "upgrade sqllm and DuckDB"
    elif isinstance(error, duckdb.DataError | duckdb.InvalidInputException):
        remedy = "check the values that you gave"
    else:
        remedy = "if the file was cut off or damaged, restore it from a copy"
    return ModelError(f"cannot use {path} ({cause}): {remedy}")
