"""Deletes rows within the memory budget.

Until a commit, DuckDB holds 8 bytes in memory for each row of a vector that has lost some of its
rows. Deletions all over a large table would not fit, so then the table is copied without them.
"""

from sqllm.store.connection import Bindings, Store
from sqllm.store.views import comment_on

_VECTOR = 2048  # rows
_BYTES_PER_ROW = 8


def delete_rows(store: Store, table: str, condition: str = "true", values: Bindings = None) -> None:
    """From one of the store's tables. The rows that stay may get other row ids."""
    if _fits(store, table, condition, values) or _has_index(store, table):
        store.execute(f"delete from _store.{table} where {condition}", values)
        return
    names = {"table": table}
    definition = store.value(
        "select sql from duckdb_tables() "
        "where (database_name, schema_name, table_name) = (current_database(), '_store', $table)",
        names,
    )
    comments = store.run("store/sql/comments", names).fetchall()
    store.execute(f"alter table _store.{table} rename to replaced")
    store.execute(";".join([definition, *(comment_on(*comment) for comment in comments)]))
    store.execute(
        f"insert into _store.{table} from _store.replaced where ({condition}) is not true", values
    )
    store.execute("drop table _store.replaced")


def _has_index(store: Store, table: str) -> bool:
    """A user may have made one, and then the table cannot be replaced."""
    query = "select count(*) from duckdb_indexes() where (schema_name, table_name) = ('_store', ?)"
    return bool(store.value(query, [table]))


def _fits(store: Store, table: str, condition: str, values: Bindings) -> bool:
    # An update deletes from a table for each order.
    most_rows = store.index_memory // store.settings.order // _BYTES_PER_ROW
    if store.value(f"select count(*) from _store.{table}") <= most_rows:
        return True
    thinned_vectors = store.value(
        f"select count(*) from (select 1 from _store.{table} where {condition} "
        f"group by rowid // {_VECTOR} having count(*) < {_VECTOR})",
        values,
    )
    return bool(thinned_vectors * _VECTOR <= most_rows)
