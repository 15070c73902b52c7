"""Scoring as SQL functions in a user's own DuckDB connection."""

from collections.abc import Callable
from contextlib import suppress

import duckdb
import pyarrow as pa
from duckdb.func import PythonUDFType

from sqllm.kernels.compiler import Floats
from sqllm.scoring.scorer import Scorer
from sqllm.scoring.sentences import all_totals, log10_probs, record_perplexities
from sqllm.text.records import Layout


def register(
    scorer: Callable[[], Scorer], connection: duckdb.DuckDBPyConnection, prefix: str
) -> None:
    """`scorer` is asked for each batch of rows, so that the functions follow their model."""
    scorer()  # so that wrong options are refused now

    def define(name: str, from_totals: Callable[[Floats], Floats]) -> None:
        def function(texts: pa.ChunkedArray) -> pa.Array:
            of_rows = scorer().reader()(Layout("table"))  # a cache must not run from row to row
            return pa.array(from_totals(all_totals(of_rows, texts.to_pylist())))

        with suppress(duckdb.InvalidInputException):  # it was not registered before
            connection.remove_function(prefix + name)
        connection.create_function(
            prefix + name, function, ["VARCHAR"], "DOUBLE", type=PythonUDFType.ARROW
        )

    define("log10_prob", log10_probs)
    define("perplexity", record_perplexities)
