"""The result of a query."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, overload

import pyarrow as pa

from sqllm.errors import QueryError

Row = tuple[Any, ...]
# Arrow has no 128-bit integer, so DuckDB hands over the sum of integers as this.
_HUGEINT = pa.decimal128(38, 0)


class Rows(Sequence[Row]):
    """A sequence of tuples that converts to Arrow or to a data frame."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table

    @classmethod
    def concatenate(cls, parts: Iterable["Rows"]) -> "Rows":
        return cls(pa.concat_tables(part.arrow() for part in parts))

    @property
    def columns(self) -> list[str]:
        return list(self._table.column_names)

    def arrow(self) -> pa.Table:
        return self._table

    def df(self) -> Any:
        """The rows as a pandas data frame; pandas must be installed."""
        return self._table.to_pandas()

    def dicts(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self]

    def fetchall(self) -> list[Row]:
        return list(self)

    @cached_property
    def _rows(self) -> list[Row]:
        return list(zip(*map(_values, self._table.columns), strict=True))

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        return self._rows[index]

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows)

    def __len__(self) -> int:
        return int(self._table.num_rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._rows == list(other)

    def __repr__(self) -> str:
        shown = Rows(self._table.slice(0, 10)).fetchall()
        return f"<{len(self)} rows of {', '.join(self.columns)}: {shown}>"

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.__arrow_c_stream__(requested_schema)


def _values(column: pa.ChunkedArray) -> list[Any]:
    try:
        values: list[Any] = column.to_pylist()
    except (OverflowError, ValueError) as error:
        raise QueryError(f"Python cannot hold a {column.type} ({error}): cast it to text") from None
    if column.type == _HUGEINT:
        return [None if value is None else int(value) for value in values]
    return values
