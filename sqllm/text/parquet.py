"""Streams a Parquet file, a little at a time however far its pages expand."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from sqllm.errors import InputError, explained
from sqllm.support import progress
from sqllm.support.paths import display_name, without_compression
from sqllm.text.compression import read_chunks
from sqllm.text.reading import Reading
from sqllm.text.records import Layout, Records
from sqllm.text.tables import BATCH_BYTES, needed_columns, read_rows

_MOST_ROWS_AT_ONCE = 2**10  # long rows may follow short ones without warning


def read_parquet(path: Path, reading: Reading) -> Iterator[Records]:
    name, done = display_name(path), 0
    with open_parquet(path) as file:
        names = file.schema_arrow.names
        columns = None if reading.whole else [names[n] for n in needed_columns(names, reading)]
        for column in file.schema if reading.whole else ():
            if column.converted_type == "INTERVAL":
                raise InputError(
                    f"{name}: the column {column.path!r} holds intervals, which would be written "
                    "back as bytes: cast it to a number or to text first"
                )
        for rows in _batches(file, columns):
            yield from read_rows(rows, reading, Layout("parquet", names), name, done)
            done += len(rows)
            progress.report(f"Reading {name}", done, file.metadata.num_rows)


@contextmanager
def open_parquet(path: Path) -> Iterator[ParquetFile]:
    is_seekable = path.is_file() and path == without_compression(path)
    try:
        with path.open("rb") if is_seekable else tempfile.TemporaryFile() as source:
            if not is_seekable:  # Parquet is read from its end, which a stream does not allow
                source.writelines(read_chunks(path))
            yield ParquetFile(
                source,
                buffer_size=2**16,
                pre_buffer=False,
                page_checksum_verification=True,
                coerce_int96_timestamp_unit="us",  # in nanoseconds, far dates would wrap around
            )
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"cannot read {display_name(path)}: {explained(error)}") from None
        raise InputError(
            f"{display_name(path)} cannot be read as Parquet ({error}): fetch or write it again"
        ) from None


def _batches(file: ParquetFile, columns: list[str] | None) -> Iterator[pa.RecordBatch]:
    """A file's sizes say little about those of decoded rows, so each read measures for the next."""
    pending, size = [], 0
    for rows in file.iter_batches(1, columns=columns, use_threads=False):
        # A dictionary is no larger for more rows.
        growing = (getattr(column, "indices", column) for column in rows.columns)
        added = sum(column.get_total_buffer_size() for column in growing) + 1
        fitting = BATCH_BYTES * len(rows) // added + 1
        file.reader.set_batch_size(min(fitting, 8 * len(rows), _MOST_ROWS_AT_ONCE))
        pending.append(rows)
        if (size := size + rows.get_total_buffer_size()) >= BATCH_BYTES:
            yield pa.concat_batches(pending)
            pending, size = [], 0
    if pending:
        yield pa.concat_batches(pending)
