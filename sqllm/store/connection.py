"""An open database that runs the package's SQL, and the one that is a model's file."""

import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import duckdb
import pyarrow as pa

from sqllm.errors import ModelError, no_counts
from sqllm.settings import MAX_ORDER, Settings
from sqllm.smoothing.registry import IMPORTED
from sqllm.support import progress
from sqllm.support.paths import Stamp, log_files
from sqllm.support.resources import Resources
from sqllm.support.rows import Rows
from sqllm.support.templates import render

Bindings = Sequence[Any] | Mapping[str, Any] | None

STORE = "_store"  # the schema of a model's tables
# Where templates read from, unless they are told otherwise.
_RELATIONS = {
    "store": STORE,
    "vocabulary": "_store.vocabulary",
    "stored_parameters": "_store.parameters",
}
# Clients from DuckDB 1.4 on can open files of this version.
STORAGE_VERSION = "v1.4.0"
# A budget is shared between DuckDB, the part of the index being filled, and Python.
DUCKDB_SHARE, _INDEX_SHARE = 0.5, 0.15
ROW_GROUP = 122_880  # how many rows one of DuckDB's threads takes at a time


class _Handle:
    table: pa.Table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)


class Database:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        self._handles: dict[str, _Handle] = {}

    def execute(self, sql: str, parameters: Bindings = None) -> duckdb.DuckDBPyConnection:
        return self.connection.execute(sql, parameters)

    def query(self, sql: str, parameters: Bindings = None) -> duckdb.DuckDBPyRelation:
        """For results that are to be fetched as Arrow."""
        return self.connection.sql(sql, params=parameters)

    def register(self, name: str, table: pa.Table) -> None:
        """Let SQL read an Arrow table under a name, in place of the last one."""
        # A transaction keeps all that was registered in it alive, so it gets only a handle.
        handle = self._handles.setdefault(name, _Handle())
        handle.table = pa.Table.from_batches(table.to_batches(ROW_GROUP), table.schema)
        self.connection.register(name, handle)

    @contextmanager
    def joining_as_written(self) -> Iterator[None]:
        """For joins that have the smaller side on the right, where DuckDB would guess otherwise."""
        self.execute("set disabled_optimizers = 'join_order,build_side_probe_side'")
        yield
        self.execute("reset disabled_optimizers")  # after an error, nothing more is run

    def rows(self, sql: str, parameters: Bindings = None) -> Rows:
        return Rows(self.query(sql, parameters).to_arrow_table())

    def records(self, relation: str, parameters: Bindings = None) -> list[dict[str, Any]]:
        """The rows of a small relation, by the names of their columns."""
        rows = self.execute(f"select record from {relation} as record", parameters).fetchall()
        return [record for (record,) in rows]

    def value(self, sql: str, parameters: Bindings = None) -> Any:
        """The first column of the first row, or None."""
        rows = self.execute(sql, parameters).fetchall()
        return rows[0][0] if rows else None

    def render(self, step: str, /, **variables: object) -> str:
        return render(step, **{**_RELATIONS, **variables})

    def run(
        self, step: str, parameters: Bindings = None, /, **variables: object
    ) -> duckdb.DuckDBPyConnection:
        """Execute one of the package's .sql files."""
        try:
            return self.execute(self.render(step, **variables), parameters)
        except duckdb.Error as error:
            error.add_note(f" in {step}.sql")
            raise


class Store(Database):
    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        path: Path,
        stamp: Stamp,
        resources: Resources,
        spill: Path,
    ) -> None:
        super().__init__(connection)
        self.path, self.resources = path, resources
        self.stamp = stamp  # of the file, when it was opened
        self.spill_folder = spill.parent
        self._settings: Settings | None = None

    def render(self, step: str, /, **variables: object) -> str:
        return super().render(step, **{"order": self.settings.order, **variables})

    @property
    def settings(self) -> Settings:
        if self._settings is None:
            rows = self.records("_store.settings")
            if len(rows) != 1 or rows[0]["ngram_order"] not in range(1, MAX_ORDER + 1):
                raise ModelError(f"the settings in {self.path} are damaged: restore it from a copy")
            self._settings = Settings.from_row(rows[0])
        return self._settings

    @property
    def budget(self) -> int:
        """In bytes. Without one from the user, it follows from DuckDB's share of the machine."""
        limit = self.value("select parse_formatted_bytes(current_setting('memory_limit'))")
        return int(limit / DUCKDB_SHARE)

    @property
    def index_memory(self) -> int:
        return int(self.budget * _INDEX_SHARE)

    def spill_file(self, in_memory: int = 1) -> IO[bytes]:
        """A nameless file, which stays in memory up to a size."""
        return tempfile.SpooledTemporaryFile(in_memory, dir=str(self.spill_folder))

    def change_setting(self, name: str, value: object) -> None:
        self.execute(f"update _store.settings set {name} = ?", [value])
        self._settings = None

    def commit(self) -> None:
        """Once this returns, the change is kept."""
        self.execute("set checkpoint_threshold = '1TB'; commit")
        try:
            self.execute("checkpoint")  # empties the log, so that the one file holds everything
        except duckdb.Error as error:
            progress.notices.warning(
                "the change is saved, but only in %s (%s): keep that file beside the model",
                log_files(self.path)[0],
                str(error).splitlines()[0],
            )

    def revision(self) -> str:
        return str(self.value("select revision from _store.settings"))

    def new_revision(self) -> None:
        self.change_setting("revision", uuid.uuid4().hex)

    @property
    def is_imported(self) -> bool:
        """Whether it holds ARPA corpora, and no text."""
        return self.settings.smoothing == IMPORTED.name

    def require_counts(self, purpose: str) -> None:
        if self.is_imported:
            raise no_counts(self.path, purpose)
        if not self.tokens():
            raise ModelError(f"{self.path} holds no text, which {purpose} needs: add some")

    def tokens(self) -> int:
        return int(self.value("select coalesce(sum(tokens), 0) from _store.corpora"))
