"""Prints millions of rows just as `print_rows` would, but formats each distinct value only once."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from sqllm.cli import output
from sqllm.cli.output import Format
from sqllm.kernels.compiler import Floats
from sqllm.kernels.splitting import joined
from sqllm.support.columns import Coded, Column

ColumnBatches = Iterable[Sequence[Column]]
_END = b"\0"  # of a cell, as no format leaves it unescaped


class _Cells(NamedTuple):
    """Row i has cell codes[i] of a text that has `_END` between its cells."""

    text: bytes
    codes: NDArray[np.integer[Any]]


def print_columns(names: Sequence[str], batches: ColumnBatches, format: Format | None) -> None:
    remaining = iter(batches)
    first = next(remaining, None)
    batches = chain([first] if first else [], remaining)
    if not first or sys.stdout.isatty():  # where a table must fit the window
        rows = (list(zip(*(c.tolist() for c in columns), strict=True)) for columns in batches)
        output.print_rows(names, rows, format)
        return
    render = {Format.TABLE: _table, Format.TSV: _tsv, Format.JSONL: _jsonl}[output.resolve(format)]
    for text in render(names, batches):
        sys.stdout.buffer.write(text)
        sys.stdout.flush()


def _tsv(names: Sequence[str], batches: ColumnBatches) -> Iterator[bytes | memoryview]:
    yield "\t".join(names).encode() + b"\n"
    for columns in batches:
        yield _lines([_cells(column, output.tsv_cell) for column in columns], "\t")


def _jsonl(names: Sequence[str], batches: ColumnBatches) -> Iterator[bytes | memoryview]:
    for columns in batches:
        cells = [_cells(column, output.as_json) for column in columns]
        yield _lines(cells, ", ", [f'"{name}": ' for name in names], brackets=("{", "}"))


def _table(names: Sequence[str], batches: ColumnBatches) -> Iterator[bytes | memoryview]:
    from sqllm.cli.table import GAP, Kind, Table

    table = None
    for batch in batches:
        columns = [column if isinstance(column, Coded) else _rounded(column) for column in batch]
        kinds = [Kind.NUMBER if output.is_number(c.values[0]) else Kind.TEXT for c in columns]
        table = table or Table(names, kinds, window=None)
        header, padded = table.padded([list(map(output.table_cell, c.values)) for c in columns])
        yield "".join(f"{line}\n" for line in header).encode()
        cells = [_Cells(_text(each), c.codes) for each, c in zip(padded, columns, strict=True)]
        yield _lines(cells, GAP)


def _rounded(numbers: Floats) -> Coded:
    """Numbers that a table certainly shows alike become one value."""
    with np.errstate(invalid="ignore"):
        rounded = numbers.round(output.DECIMALS)
        is_far_from_tie = abs(rounded - numbers) < 0.499 / 10**output.DECIMALS
    is_certain = is_far_from_tie & (abs(numbers) >= output.LEAST_WITHOUT_EXPONENT)
    values, codes = np.unique(np.where(is_certain, rounded, numbers), return_inverse=True)
    return Coded(values.tolist(), codes)


def _cells(column: Column, cell: Callable[[Any], str]) -> _Cells:
    if isinstance(column, Coded):
        return _Cells(_text(map(cell, column.values)), column.codes)
    # msgspec is far quicker than `repr`, and agrees with it wherever that uses no exponent.
    text = msgspec.json.encode(column.tolist())[1:-1].replace(b",", _END)
    others = np.flatnonzero(~((abs(column) >= 1e-4) & (abs(column) < 1e16)))
    codes = np.arange(len(column))
    codes[others] = len(column) + np.arange(len(others))
    return _Cells(_END.join([text, *(cell(x).encode() for x in column[others].tolist())]), codes)


def _text(cells: Iterable[str]) -> bytes:
    return _END.decode().join(cells).encode(errors="backslashreplace")


def _lines(
    columns: list[_Cells], gap: str, keys: Sequence[str] = (), brackets: tuple[str, str] = ("", "")
) -> memoryview:
    """Each cell gets what stands around it in a line, and a kernel copies those of each row."""
    texts, first = [], 0
    picks = np.empty((len(columns[0].codes), len(columns)), np.int64)
    for place, (text, codes) in enumerate(columns):
        before = ((gap if place else brackets[0]) + (keys[place] if keys else "")).encode()
        after = f"{brackets[1]}\n".encode() if place == len(columns) - 1 else b""
        texts.append(before + text.replace(_END, after + _END + before) + after + _END)
        np.add(codes, first, out=picks[:, place], dtype=np.int64)
        first += text.count(_END) + 1
    spelling = np.frombuffer(bytearray().join(texts), np.uint8)
    ends = np.flatnonzero(spelling == 0)
    offsets = np.append(0, np.column_stack([ends, ends + 1]))  # cells and their ends take turns
    return joined(spelling, offsets, 2 * picks.ravel(), b"").data
