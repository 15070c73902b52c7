"""The result of a query."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from html import escape
from typing import Any, overload

import numpy as np
import pyarrow as pa

from sqllm.errors import QueryError
from sqllm.support.arrays import to_arrow

Row = tuple[Any, ...]
# Arrow has no 128-bit integer, so DuckDB hands over the sum of integers as this.
_HUGEINT = pa.decimal128(38, 0)
_ROWS_SHOWN, _CHARACTERS_SHOWN = 30, 200


class Rows(Sequence[Row]):
    """A sequence of tuples that converts to Arrow or to a data frame."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table

    @classmethod
    def concatenate(cls, parts: Iterable["Rows"]) -> "Rows":
        return cls(pa.concat_tables(part.arrow() for part in parts))

    @classmethod
    def of(cls, columns: Mapping[str, Any]) -> "Rows":
        """From NumPy or Arrow arrays, by name."""
        return cls(pa.table({name: arrow_column(values) for name, values in columns.items()}))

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

    def _repr_html_(self) -> str:
        """How a notebook shows it."""
        shown = Rows(self._table.slice(0, _ROWS_SHOWN))
        body = "".join(_html_row("td", row) for row in shown)
        size = f"{len(shown)} of " * (len(shown) < len(self)) + f"{len(self):,} row(s)"
        # The classes keep a notebook from typesetting what stands between dollar signs.
        return (
            '<table class="tex2jax_ignore mathjax_ignore">'
            f"<thead>{_html_row('th', self.columns)}</thead><tbody>{body}</tbody></table>"
            f"<p>{size}</p>"
        )

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.__arrow_c_stream__(requested_schema)


def arrow_column(values: Any) -> pa.Array:
    """An Arrow array of a NumPy array of numbers, booleans or strings."""
    if not isinstance(values, np.ndarray):
        return values
    if values.dtype == object:
        return pa.array(values, pa.string())
    if values.dtype == np.bool_:
        return to_arrow(values.view(np.uint8)).cast(pa.bool_())
    return to_arrow(values)


def _html_row(tag: str, values: Iterable[Any]) -> str:
    texts = (f"{value:.6g}" if isinstance(value, float) else str(value) for value in values)
    cells = (text[:_CHARACTERS_SHOWN] + "…" * (len(text) > _CHARACTERS_SHOWN) for text in texts)
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"


def _values(column: pa.ChunkedArray) -> list[Any]:
    try:
        values: list[Any] = column.to_pylist()
    except (OverflowError, ValueError) as error:
        raise QueryError(f"Python cannot hold a {column.type} ({error}): cast it to text") from None
    if column.type == _HUGEINT:
        return [None if value is None else int(value) for value in values]
    return values
