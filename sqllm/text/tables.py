"""Reads Arrow data: the batches of a Parquet file, and the streams of frames and relations."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqllm.errors import InputError, OptionError, option, worded
from sqllm.support.arrays import to_numpy
from sqllm.text import lines
from sqllm.text.fields import Members, find_field, nested_field, require_field
from sqllm.text.packed import Packed
from sqllm.text.reading import TEXT, Faults, Reading
from sqllm.text.records import Layout, Records

BATCH_BYTES = 2**20
_BATCH_ROWS = 2**13
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view(), pa.null())


def read_table(data: Any, reading: Reading) -> Iterator[Records]:
    """The rows of a frame, a table or a relation, or the values of one column."""
    name, done = f"the {type(data).__name__}", 0
    try:
        for rows, are_values in _stream(data, reading):
            names = map(str, data.columns) if _is_pandas(data, "DataFrame") else rows.schema.names
            layout = Layout("table", () if are_values else list(names))
            for batch in read_rows(rows, reading, layout, name, done):
                originals = []
                if reading.whole and are_values:
                    originals = list(batch.texts)
                elif reading.whole and _is_pandas(data, "DataFrame"):
                    originals = data.iloc[np.subtract(batch.numbers, 1)].to_dict("records")
                elif reading.whole:
                    originals = list(batch.as_given())
                yield batch._replace(originals=originals)
            done += len(rows)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{name} cannot be read as text ({error}): pass strings") from None


def read_rows(
    rows: pa.RecordBatch, reading: Reading, layout: Layout, name: str, done: int
) -> Iterator[Records]:
    """The records of rows that come after `done` others, in batches of bounded size."""
    try:
        members = rows.schema.names, rows.columns
        columns = {
            argument: nested_field(members, field, argument, _members_of)
            for argument, field in reading.fields.items()
        }
        texts = _as_text(columns.pop(TEXT), reading.fields[TEXT])
    except InputError as error:
        alone = worded(", or pass that column alone", "") * (layout.format == "table")
        raise InputError(f"{name}: {error}{alone}") from None
    for start, stop in _cuts(texts):
        packed, faults = _packed(texts[start:stop])
        values = {argument: column[start:stop].to_pylist() for argument, column in columns.items()}

        def where(place: int, first: int = done + start + 1) -> str:
            return f"{name}, row {first + place}"

        yield reading.records({TEXT: packed, **values}, rows[start:stop], layout, where, faults)


def needed_columns(names: list[str], reading: Reading) -> list[int]:
    """The columns that are fields or may hold them. All, for an error to list, if one is not."""
    needed: set[int] = set()
    for field in reading.fields.values():
        starts = [field[:dot] for dot, sign in enumerate(f"{field}.") if sign == "."]
        places = [place for start in starts for place in find_field(names, start) or ()]
        if not places:
            return list(range(len(names)))
        needed.update(places)
    return sorted(needed)


def _stream(data: Any, reading: Reading) -> Iterator[tuple[pa.RecordBatch, bool]]:
    """Rows, and whether they stand for the values of a bare column."""
    if _is_pandas(data, "DataFrame"):
        batches, are_values = _from_pandas(data, reading), False
    else:
        batches, are_values = _from_arrow(data, reading)
    for batch in batches:
        for start in range(0, len(batch), _BATCH_ROWS):
            yield batch.slice(start, _BATCH_ROWS), are_values


def _from_arrow(data: Any, reading: Reading) -> tuple[Iterator[pa.RecordBatch], bool]:
    if hasattr(type(data), "__arrow_c_stream__") and not _is_pandas(data, "Series"):
        try:
            return pa.RecordBatchReader.from_stream(data), False
        except pa.ArrowInvalid:  # a stream of values, not of rows
            column = pa.chunked_array(data)
    else:
        column = pa.array(data)
    if pa.types.is_struct(column.type):
        return iter(pa.Table.from_struct_array(column).to_batches()), False
    if reading.named:
        raise OptionError(f"one column has no fields: leave out {option(min(reading.named))}")
    return iter(pa.table({reading.fields[TEXT]: column}).to_batches()), True


def _from_pandas(frame: Any, reading: Reading) -> Iterator[pa.RecordBatch]:
    """Its own stream would convert all columns at once, and fail on any of mixed types."""
    names = list(map(str, frame.columns))
    for argument, field in reading.fields.items():
        if "." not in field:
            try:
                require_field(names, field, argument)
            except InputError as error:
                raise InputError(f"the DataFrame: {error}, or pass that column alone") from None
    needed = needed_columns(names, reading)
    for start in range(0, len(frame), _BATCH_ROWS):
        some = frame.iloc[start : start + _BATCH_ROWS]
        columns = [pa.array(some.iloc[:, place]) for place in needed]
        yield from pa.table(columns, [names[place] for place in needed]).to_batches()


def _is_pandas(data: object, kind: str) -> bool:
    return isinstance(data, getattr(sys.modules.get("pandas"), kind, ()))


def _members_of(column: pa.Array) -> Members | None:
    if not pa.types.is_struct(column.type):
        return None
    return [field.name for field in column.type], column.flatten()


def _as_text(column: pa.Array, field: str) -> pa.Array:
    """Large strings, or a dictionary of them."""
    if isinstance(column, pa.DictionaryArray):
        return pa.DictionaryArray.from_arrays(column.indices, _as_text(column.dictionary, field))
    if column.null_count == len(column):  # pandas takes a column of nothing for one of numbers
        return pa.nulls(len(column), pa.large_string())
    column = getattr(column, "storage", column)
    if column.type not in _TEXT_TYPES:
        raise InputError(f"{field!r} holds {column.type}, not text: choose with {option(TEXT)}")
    return column.cast(pa.large_string())


def _cuts(texts: pa.Array) -> Iterator[tuple[int, int]]:
    """Ranges of rows with about a batch of text each, however little room a dictionary needs."""
    if isinstance(texts, pa.DictionaryArray):
        sizes = pc.binary_length(texts.dictionary).take(texts.indices)
    else:
        sizes = pc.binary_length(texts)
    ends = np.cumsum(to_numpy(sizes.fill_null(0) if sizes.null_count else sizes))
    inner = np.flatnonzero(np.diff(ends // BATCH_BYTES)) + 1
    return pairwise([0, *inner.tolist(), len(texts)] if len(texts) else [])


def _packed(texts: pa.Array) -> tuple[Packed | list[str], Faults]:
    texts = texts.cast(pa.large_string())
    texts = texts.fill_null("") if texts.null_count else texts
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1]
    packed = Packed(data[bounds[0] : bounds[-1]].to_pybytes() if data else b"", bounds - bounds[0])
    if len(packed.data) <= lines.MAX_LINE_CHARACTERS:
        with suppress(pa.ArrowInvalid):
            texts.validate(full=True)  # kernels rely on valid UTF-8, and Parquet does not check
            return packed, {}
    checked: list[str] = [""] * len(packed)
    faults: Faults = {}
    for place in range(len(packed)):
        try:
            checked[place] = packed[place]
        except UnicodeError:
            faults[place] = "the text is not valid UTF-8: write it again"
        if len(checked[place]) > lines.MAX_LINE_CHARACTERS:
            faults[place] = lines.too_long()
    return checked, faults
