"""The methods of a model that open it to SQL."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sqllm.model.opened import OpenedModel

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from sqllm.store.connection import Bindings
    from sqllm.support.rows import Rows


class QueryMethods(OpenedModel):
    def sql(self, query: str, parameters: "Bindings" = None, **frames: Any) -> "Rows":
        """Run a read-only query. It can read frames or Arrow tables under their keywords."""
        from sqllm.support.rows import Rows

        return Rows.concatenate(self.sql_batches(query, parameters, **frames))

    def sql_batches(
        self, query: str, parameters: "Bindings" = None, **frames: Any
    ) -> Iterator["Rows"]:
        """`sql` for results too large to hold. Updates wait until the iterator is done with."""
        from sqllm.store import queries

        with self._files.reading() as store:
            yield from queries.stream(store, query, parameters, frames)

    def engine(self) -> "Engine":
        """A read-only SQLAlchemy engine. Updates wait only while a connection is checked out."""
        from sqllm.store.engine import make_engine

        return make_engine(self._files.reading)

    def info(self) -> dict[str, Any]:
        """Settings, sizes, corpora, and n-grams and discounts per order."""
        from sqllm.store import queries

        with self._files.reading() as store:
            return queries.model_info(store) | self._files.sizes()
