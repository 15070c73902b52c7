"""Reads CSV and TSV. The header is the first row that names the field."""

import csv
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from sqllm.errors import InputError, option
from sqllm.support.paths import describe
from sqllm.text.fields import find_field, require_field
from sqllm.text.lines import MAX_LINE_CHARACTERS, Decoding, read_lines
from sqllm.text.plain import at_lines
from sqllm.text.reading import TEXT, Reading
from sqllm.text.records import Layout, Records

_DELIMITERS = {"csv": ",;\t|", "tsv": "\t", "unquoted-tsv": "\t"}
_MOST_TITLE_LINES = 20
_MOST_RECORD_LINES = 10**6
_BATCH_CHARACTERS = 2**20


class _Header(NamedTuple):
    line: int  # from 0
    names: list[str]
    dialect: dict[str, Any]


class _Row(NamedTuple):
    line: int
    cells: list[str]
    original: str
    fault: str


def read_delimited(
    path: Path, decoding: Decoding, reading: Reading, format: str
) -> Iterator[Records]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    lines = chain.from_iterable(read_lines(path, decoding))
    top = list(islice(lines, _MOST_TITLE_LINES + 1))
    if not "".join(top).strip():
        return
    header = _find_header(top, reading.fields[TEXT], format, describe(path))
    rows = _rows(chain(top[header.line :], lines), header, format)
    first = next(rows)
    try:
        columns = {
            argument: require_field(first.cells or header.names, field, argument)
            for argument, field in reading.fields.items()
        }
        if first.fault:
            raise InputError(first.fault)
    except InputError as error:
        raise InputError(f"{describe(path)}, line {first.line}: {error}") from None
    layout = Layout(format, first.cells, first.original, header.dialect)
    for batch in _batched(rows):
        values = {
            argument: ["" if row.fault else row.cells[column] for row in batch]
            for argument, column in columns.items()
        }
        faults = {place: row.fault for place, row in enumerate(batch) if row.fault}
        where = at_lines(path, [row.line for row in batch])
        yield reading.records(values, [row.original for row in batch], layout, where, faults)


def _batched(rows: Iterator[_Row]) -> Iterator[list[_Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        if (size := size + len(row.original)) >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _find_header(top: list[str], field: str, format: str, name: str) -> _Header:
    """The first row with the field, in the dialect that makes it widest, or else the first row."""
    options = (
        {"quoting": csv.QUOTE_NONE} if format == "unquoted-tsv" else {"skipinitialspace": True}
    )
    dialects = [{"delimiter": sign, **options} for sign in _DELIMITERS[format]]
    rows = [
        _Header(number, next(csv.reader([line], **dialect)), dialect)  # type: ignore[arg-type]
        for number, line in enumerate(top)
        for dialect in dialects
    ]
    first = next((row.line for row in rows if _filled(row.names)), 0)
    named = [row for row in rows if find_field(row.names, field)]
    candidates = [row for row in named if row.line == named[0].line]
    if all(_filled(row.names) == 1 for row in candidates):  # it may be the title of the next row
        below = [
            row.line for row in rows if _filled(row.names) and named and row.line > named[0].line
        ]
        candidates += [row for row in named if row.line in below[:1]]
    header = max(
        candidates or (row for row in rows if row.line == first), key=lambda r: _filled(r.names)
    )
    above = [row for row in rows if row.dialect == header.dialect and row.line < header.line]
    # A title is narrower than the header, or is set off by a blank row.
    is_set_off = not (above and _filled(above[-1].names))
    if not is_set_off and max(_filled(row.names) for row in above) >= _filled(header.names):
        raise InputError(
            f"{name}, line {header.line + 1}: this names the field {field!r}, but the rows above "
            "look like data: delete them if they are a title, or else add a header"
        )
    return header


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _rows(lines: Iterator[str], header: _Header, format: str) -> Iterator[_Row]:
    """Each row that is not blank. After a stray quote, reading goes on with the next line."""
    consumed: list[str] = []
    again: deque[str] = deque()

    def remembered() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            consumed.append(line)
            if len(consumed) > _MOST_RECORD_LINES:
                raise csv.Error(f"a quote is still open after {_MOST_RECORD_LINES:,} lines")
            yield line

    number, width = header.line + 1, 0
    while True:
        try:
            for cells in csv.reader(remembered(), strict=True, **header.dialect):
                if "".join(cells).strip():
                    width = width or max(n for n, name in enumerate(cells, 1) if name.strip())
                    if format == "tsv" and any("\t" in cell and "\n" in cell for cell in cells):
                        raise csv.Error("a quote seems to run on into other rows")
                    fault = ""
                    if len(cells) < width or (width < len(cells) and _filled(cells[width:])):
                        fault = _malformed(
                            f"{len(cells)} cells where the header has {width}", format
                        )
                    yield _Row(number, cells, "".join(consumed), fault)
                number += len(consumed)
                consumed.clear()
            return
        except csv.Error as error:
            yield _Row(number, [], consumed[0], _malformed(error, format))
            again.extendleft(reversed(consumed[1:]))
            number += 1
            consumed.clear()


def _malformed(cause: object, format: str) -> str:
    other = f", or pass {option('input_format', 'unquoted-tsv')}" if format == "tsv" else ""
    return (
        f"malformed row ({cause}): "
        f"fix it, with quotes around any cell that holds a quote or a separator{other}"
    )
