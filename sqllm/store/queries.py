"""Read-only questions to the store."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

import duckdb
import pyarrow as pa

from sqllm.errors import OptionError, QueryError
from sqllm.settings import DEFAULT_SMOOTHING
from sqllm.smoothing.registry import METHODS
from sqllm.store.connection import Bindings, Store
from sqllm.store.format import FORMAT
from sqllm.store.views import own_view
from sqllm.support.progress import notices
from sqllm.support.rows import Rows

_BATCH_ROWS = 2**14
_READING = ("SELECT", "EXPLAIN", "PRAGMA", "CALL", "MULTI")


def stream(
    store: Store, query: str, parameters: Bindings, frames: Mapping[str, Any]
) -> Iterator[Rows]:
    """A user's query, in batches. There is always one, so that the columns are known."""
    try:
        for name, frame in frames.items():
            store.connection.register(name, _readable(name, frame))
        store.execute("set lock_configuration = true")
        require_read_only(store.connection, query)
        reader = store.query(query, parameters).to_arrow_reader(_BATCH_ROWS)
        empty = True
        for batch in reader:
            empty = False
            yield Rows(pa.Table.from_batches([batch]))
        if empty:
            yield Rows(reader.schema.empty_table())
    except (duckdb.Error, pa.ArrowException, OSError, TypeError, UnicodeError) as error:
        raise QueryError(f"the query failed: {error}") from None


def _readable(name: str, frame: Any) -> Any:
    """DuckDB reads pandas itself. A stream is collected, as a query may read it twice."""
    if isinstance(frame, getattr(sys.modules.get("pandas"), "DataFrame", ())):
        return frame
    if not hasattr(frame, "__arrow_c_stream__"):
        raise OptionError(
            f"{name}= is {type(frame).__name__}, not a table: pass a pandas or Polars frame, "
            "an Arrow table or a DuckDB relation, and give values as parameters"
        )
    return pa.table(frame)


def require_read_only(connection: duckdb.DuckDBPyConnection, query: str) -> None:
    statements = connection.extract_statements(query)
    if not statements:
        raise QueryError("the query is empty: give a SELECT statement")
    for statement in statements:
        if statement.type.name not in _READING:
            raise QueryError(
                f"{statement.type.name} is not allowed, as queries are read-only: "
                "change a model by adding or removing text"
            )


def model_info(store: Store) -> dict[str, Any]:
    settings = store.settings
    orders = (
        "select n, coalesce(sum(ngrams), 0) as ngrams, d1, d2, d3, estimated "
        f"from {_discounts(store)} left join {own_view(store, 'counts_of_counts')} using (n) "
        "group by all order by n"
    )
    vocabulary = own_view(store, "imported/vocabulary" if store.is_imported else "vocabulary")
    if store.is_imported:
        top = store.value("select max(arpa_order) from _store.corpora")
        orders = " union all ".join(
            f"select {n} as n, count(*) as ngrams from _store.listed_{n}" for n in range(1, top + 1)
        )
    return {
        "format": FORMAT,
        "order": settings.order,
        "tokenizer": settings.tokenizer,
        "lowercase": settings.lowercase,
        "fold": settings.fold,
        "closed_vocabulary": settings.closed_vocabulary,
        "smoothing": settings.smoothing,
        "mix": settings.mixture,
        "sentences": store.value("select coalesce(sum(sentences), 0) from _store.corpora"),
        "tokens": store.tokens(),
        "vocabulary": store.value(f"select count(*) from {vocabulary}"),
        "corpora": store.rows(f"from {own_view(store, 'corpora')} order by name").dicts(),
        "orders": store.rows(orders).dicts(),
    }


def _discounts(store: Store) -> str:
    return own_view(store, "discounts", method=METHODS[DEFAULT_SMOOTHING])


def notice_fixed_discounts(store: Store) -> None:
    if store.settings.smoothing != DEFAULT_SMOOTHING:
        return
    orders = store.value(
        f"select string_agg(n, ', ' order by n) from {_discounts(store)} "
        "where not estimated and (d1, d2, d3) = (0.5, 1, 1.5)"
    )
    if orders and store.tokens():
        notices.warning(
            "discounts of order %s cannot be estimated from so small or repetitive a text: "
            "using 0.5, 1 and 1.5",
            orders,
        )
