"""Writes records in the format that they came in, with columns added or as they were."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Any, BinaryIO

from sqllm.errors import InputError, OptionError, option
from sqllm.text.fields import find_field
from sqllm.text.records import Layout, Records

if TYPE_CHECKING:
    from numpy.typing import NDArray

Columns = Mapping[str, "NDArray[Any]"]  # of numbers, or of strings as objects

# A spreadsheet reads a leading quote as quoting, and these signs as the start of a formula.
ACTS_IN_SPREADSHEET = re.compile(r'"|\s*[=+@-](?![\d.,]*$).*\w')
_ROW_GROUP_BYTES = 2**24


def annotated(batch: Records, columns: Columns, prefix: str = "") -> Records:
    """The records with more fields. Those that they have stay exactly as they were written."""
    layout, columns = batch.layout, {prefix + name: values for name, values in columns.items()}
    if not layout.names:
        raise OptionError(
            f"plain text has no fields to add to: leave out {option('annotate', True)}, "
            "or give JSON Lines, CSV or Parquet"
        )
    if taken := [name for name in columns if find_field(layout.names, name)]:
        raise InputError(
            f"the records already have a field {taken[0]!r}, which would be overwritten: "
            f"give the new ones other names, as with {option('prefix', f'{prefix}lm_')}"
        )
    if layout.format == "table":
        rows = zip(batch.originals, *(values.tolist() for values in columns.values()), strict=True)
        added = [row | dict(zip(columns, values, strict=True)) for row, *values in rows]
        return batch._replace(originals=added)
    if layout.format == "parquet":
        return batch._replace(originals=_annotated_rows(batch.originals, columns))
    if layout.format in ("json", "jsonl"):
        return batch._replace(originals=_annotated_objects(batch.originals, layout, columns))
    return _annotated_cells(batch, columns)


def _annotated_rows(rows: Any, columns: Columns) -> Any:
    from sqllm.support.rows import arrow_column

    for name, values in columns.items():
        rows = rows.append_column(name, arrow_column(values))
    return rows


def _annotated_objects(originals: list[str], layout: Layout, columns: Columns) -> list[str]:
    """Each object loses its closing brace, and an object of the new fields its opening one."""
    import msgspec

    rows = map(_json_object(*columns), *(values.tolist() for values in columns.values()))
    lines = msgspec.json.Encoder().encode_lines(rows).decode()
    ending = "\n" * (layout.format == "jsonl")
    return [
        f"{original.rpartition('}')[0]},{added}{ending}"
        for original, added in zip(originals, lines[1:-1].split("\n{"), strict=True)
    ]


@cache
def _json_object(*keys: str) -> Any:
    """Quicker to make and to write than a dictionary."""
    import msgspec

    names = {f"field{place}": key for place, key in enumerate(keys)}
    return msgspec.defstruct("Added", list(names), rename=names, gc=False)


def _annotated_cells(batch: Records, columns: Columns) -> Records:
    layout, width = batch.layout, len(batch.layout.names)
    delimiter = layout.dialect["delimiter"]

    def row(cells: list[str]) -> str:
        if layout.format == "unquoted-tsv":
            return "\t".join(cells)
        line = io.StringIO()
        csv.writer(line, **layout.dialect).writerow(cells)
        return line.getvalue().removesuffix("\r\n")

    def cell(text: str) -> str:
        return row([f"'{text}" if ACTS_IN_SPREADSHEET.match(text) else text])

    header = layout.header.rstrip("\r\n")
    ending = layout.header.removeprefix(header) or "\n"
    # Rows may differ in how many empty cells they end with.
    opened = [
        original.rstrip("\r\n") if len(cells) == width else row((cells + [""] * width)[:width])
        for original, cells in zip(
            batch.originals, csv.reader(batch.originals, **layout.dialect), strict=True
        )
    ]
    added = (_cells(values, cell) for values in columns.values())
    return batch._replace(
        originals=[delimiter.join(cells) + ending for cells in zip(opened, *added, strict=True)],
        layout=layout._replace(header=delimiter.join([header, *map(cell, columns)]) + ending),
    )


def _cells(values: "NDArray[Any]", quote: Callable[[str], str]) -> Iterable[str]:
    items = values.tolist()
    if values.dtype == object:
        return map({text: quote(text) for text in set(items)}.__getitem__, items)
    return map(repr, items)


def write_records(batches: Iterable[Records], output: BinaryIO) -> None:
    """Write records as one file, in the format and the encoding of the first."""
    batches = _alike(batches)
    if (first := next(batches, None)) is None:
        return
    layout, originals = first.layout, (batch.originals for batch in chain([first], batches))
    if layout.format == "parquet":
        _write_parquet(originals, first.originals, output)
        return
    encode = codecs.getincrementalencoder(layout.encoding)().encode
    pieces = _as_array(originals) if layout.format == "json" else _as_lines(originals)
    for piece in chain([layout.mark + layout.header], pieces):
        try:
            output.write(encode(piece))
        except UnicodeEncodeError as error:
            raise InputError(
                f"the output has the first file's encoding, {layout.encoding}, which cannot hold "
                f"{error.object[error.start]!r}: save the files as UTF-8, or take them one by one"
            ) from None
        output.flush()


def _as_lines(batches: Iterable[list[str]]) -> Iterator[str]:
    separator = ""  # owed to a last line without a line end, if another file follows
    for text in filter(None, map("".join, batches)):
        yield separator + text
        separator = "" if text.endswith(("\n", "\r")) else "\n"


def _as_array(batches: Iterable[list[str]]) -> Iterator[str]:
    yield "["
    for number, elements in enumerate(filter(None, batches)):
        yield (",\n" if number else "\n") + ",\n".join(elements)
    yield "\n]\n"


def _write_parquet(batches: Iterable[Any], like: Any, output: BinaryIO) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    with ParquetWriter(output, like.schema) as writer:
        group, size = [], 0
        for rows in batches:
            group.append(rows)
            if (size := size + rows.get_total_buffer_size()) >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))


def _alike(batches: Iterable[Records]) -> Iterator[Records]:
    first = None
    for batch in batches:
        layout = batch.layout
        kind = layout.format, layout.header.rstrip("\r\n"), getattr(batch.originals, "schema", None)
        if kind != (first := first or kind):
            raise InputError(
                "the files differ in format or columns, so they cannot become one output: "
                "take them one by one"
            )
        yield batch
