"""Reads CSV and TSV. The header is the first row that names the field."""

import csv
from collections import deque
from collections.abc import Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, NamedTuple

from sqllm.errors import InputError, option
from sqllm.support.paths import display_name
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


class _Lines:
    def __init__(self, batches: Iterator[list[str]]) -> None:
        self._batches, self.arrived = batches, deque[str]()

    def take(self) -> str:
        """The next line, or nothing at the end."""
        if not self.arrived:
            self.arrived.extend(next(self._batches, [""]))
        return self.arrived.popleft()

    def put_back(self, lines: list[str]) -> None:
        self.arrived.extendleft(reversed(lines))


def read_delimited(
    path: Path, decoding: Decoding, reading: Reading, format: str
) -> Iterator[Records]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    lines = _Lines(read_lines(path, decoding))
    top = _top(lines, reading.fields[TEXT], format)
    if not "".join(top).strip():
        return
    header = _find_header(top, reading.fields[TEXT], format, display_name(path))
    lines.put_back(top[header.line :])
    rows = _rows(lines, header, format)
    first = next(filter(None, rows))
    try:
        columns = {
            argument: require_field(first.cells or header.names, field, argument)
            for argument, field in reading.fields.items()
        }
        if first.fault:
            raise InputError(first.fault)
    except InputError as error:
        raise InputError(f"{display_name(path)}, line {first.line}: {error}") from None
    layout = Layout(format, first.cells, first.original, header.dialect)
    for batch in _batched(rows):
        values = {
            argument: ["" if row.fault else row.cells[column] for row in batch]
            for argument, column in columns.items()
        }
        faults = {place: row.fault for place, row in enumerate(batch) if row.fault}
        where = at_lines(path, [row.line for row in batch])
        yield reading.records(values, [row.original for row in batch], layout, where, faults)


def _batched(rows: Iterator[_Row | None]) -> Iterator[list[_Row]]:
    batch, size = [], 0
    for row in chain(rows, [None]):
        if row:
            batch.append(row)
            size += len(row.original)
        if batch and (not row or size >= _BATCH_CHARACTERS):
            yield batch
            batch, size = [], 0


def _top(lines: _Lines, field: str, format: str) -> list[str]:
    """Enough lines to find the header in, and no more, as the rest may not have come yet."""
    top, is_named = [], False
    for line in islice(iter(lines.take, ""), _MOST_TITLE_LINES + 1):
        top.append(line)
        rows = [next(csv.reader([line], **dialect)) for dialect in _dialects(format)]
        if is_named and all(map(_filled, rows)):
            break
        is_named = is_named or any(find_field(row, field) for row in rows)
    return top


def _dialects(format: str) -> list[dict[str, Any]]:
    options = (
        {"quoting": csv.QUOTE_NONE} if format == "unquoted-tsv" else {"skipinitialspace": True}
    )
    return [{"delimiter": sign, **options} for sign in _DELIMITERS[format]]


def _find_header(top: list[str], field: str, format: str, name: str) -> _Header:
    """The first row with the field, in the dialect that makes it widest, or else the first row."""
    rows = [
        _Header(number, next(csv.reader([line], **dialect)), dialect)
        for number, line in enumerate(top)
        for dialect in _dialects(format)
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
    all_are_spaced = not "".join(top[header.line + 1 : header.line + 2] or ["end"]).strip()
    is_set_off = not (above and _filled(above[-1].names)) and not (
        all_are_spaced and _filled(header.names) > 1
    )
    if not is_set_off and any(_is_as_wide(row.names, header.names) for row in above):
        raise InputError(
            f"{name}, line {header.line + 1}: this names the field {field!r}, but the rows above "
            "look like data or a header: delete them if they are a title, or else add a header, "
            f"or choose a column with {option('field')}"
        )
    return header


def _is_as_wide(cells: list[str], header: list[str]) -> bool:
    """A header may leave its first columns unnamed, as pandas does for an index."""
    reach, other_reach = (
        len(list(dropwhile(lambda c: not c.strip(), row[::-1]))) for row in (cells, header)
    )
    return _filled(cells) >= _filled(header) or (_filled(cells) > 1 and reach >= other_reach)


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _rows(lines: _Lines, header: _Header, format: str) -> Iterator[_Row | None]:
    """Each row that is not blank, and None before waiting for more.

    After a stray quote, reading goes on with the next line.
    """
    consumed: list[str] = []

    def remembered() -> Iterator[str]:
        while line := lines.take():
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
                if not lines.arrived:
                    yield None
            return
        except csv.Error as error:
            yield _Row(number, [], consumed[0], _malformed(error, format))
            lines.put_back(consumed[1:])
            number += 1
            consumed.clear()


def _malformed(cause: object, format: str) -> str:
    other = f", or pass {option('input_format', 'unquoted-tsv')}" if format == "tsv" else ""
    return (
        f"malformed row ({cause}): "
        f"fix it, with quotes around any cell that holds a quote or a separator{other}"
    )
