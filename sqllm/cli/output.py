"""Prints rows as an aligned table, as TSV or as JSON Lines."""

import json
import math
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from enum import StrEnum
from itertools import chain
from typing import TYPE_CHECKING, Any

from sqllm.cli.terminal import UNPRINTABLE, bar, printable
from sqllm.text.records import Records
from sqllm.text.writing import ACTS_IN_SPREADSHEET, write_records

if TYPE_CHECKING:
    from sqllm.support.rows import Rows

Batches = Iterable[Sequence[Sequence[Any]]]

DECIMALS, LEAST_WITHOUT_EXPONENT = 4, 0.01  # of the numbers in a table
_FIXED = f".{DECIMALS}f"
_RAW_IN_JSON = re.compile(f"[{UNPRINTABLE}]")
_encode_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


class Format(StrEnum):
    TABLE = "table"
    TSV = "tsv"
    JSONL = "jsonl"


class NgramFormat(StrEnum):
    TABLE = "table"
    TSV = "tsv"
    JSONL = "jsonl"
    COUNTS = "counts"


def resolve(format: Format | None) -> Format:
    return format or (Format.TABLE if sys.stdout.isatty() else Format.TSV)


def print_rows(columns: Sequence[str], batches: Batches, format: Format | None) -> None:
    """Nothing is printed before the first batch is there, so a failure leaves no stray header."""
    render = {Format.TABLE: _table, Format.TSV: _tsv, Format.JSONL: _jsonl}[resolve(format)]
    for lines in render(columns, _at_least_one(batches)):
        if lines:
            write("\n".join(lines) + "\n")


def print_result(rows: "Rows", format: Format | None) -> None:
    print_rows(rows.columns, [rows], format)


def print_batches(batches: Iterator["Rows"], format: Format | None) -> None:
    first = next(batches)
    print_rows(first.columns, chain([first], batches), format)


def print_lines(batches: Iterable[list[str]]) -> None:
    """For other programs to read, so without escapes, unless a terminal shows them."""
    for lines in batches:
        if sys.stdout.isatty():
            lines = ["\t".join(map(printable, line.split("\t"))) for line in lines]
        write("".join(f"{line}\n" for line in lines))


def print_records(batches: Iterable[Records]) -> None:
    """In their own format, or on a terminal as printable lines."""
    if not sys.stdout.isatty():
        write_records(batches, sys.stdout.buffer)
        return
    for number, batch in enumerate(batches):
        header = [batch.layout.header] if batch.layout.header and not number else []
        lines = (r if isinstance(r, str) else as_json(r) for r in [*header, *batch.as_given()])
        write("".join(printable(line.rstrip("\r\n")) + "\n" for line in lines))


def write(text: str) -> None:
    if sys.stdout.isatty():
        bar.hide()
    sys.stdout.write(text)
    sys.stdout.flush()


def _at_least_one(batches: Batches) -> Batches:
    remaining = iter(batches)
    yield next(remaining, [])
    yield from remaining


def _tsv(columns: Sequence[str], batches: Batches) -> Iterator[list[str]]:
    header = ["\t".join(map(tsv_cell, columns))]
    for rows in batches:
        cells = [map(_tsv_converter(column), column) for column in zip(*rows, strict=True)]
        yield header + list(map("\t".join, zip(*cells, strict=True)))
        header = []


def _tsv_converter(column: Sequence[Any]) -> Callable[[Any], str]:
    types = set(map(type, column))
    if types <= {int, float}:
        return repr
    if types in ({str}, {bool}):  # words repeat
        return {value: tsv_cell(value) for value in set(column)}.__getitem__
    return tsv_cell


def tsv_cell(value: Any) -> str:
    if _is_plain_word(value) or is_number(value):
        return str(value)
    text = _text(value).replace("\\", "\\\\")
    if not text.isprintable():
        text = printable(text)
    return "\\" + text if ACTS_IN_SPREADSHEET.match(text) else text


def _jsonl(columns: Sequence[str], batches: Batches) -> Iterator[list[str]]:
    keys = _distinct(columns)
    for rows in batches:
        yield [as_json(dict(zip(keys, row, strict=True))) for row in rows]


def _distinct(columns: Sequence[str]) -> list[str]:
    keys: list[str] = []
    for key in columns:
        while key in keys:
            key += "_"
        keys.append(key)
    return keys


def as_json(value: Any) -> str:
    if _is_plain_word(value):
        return f'"{value}"'
    if type(value) is int:
        return str(value)
    return _RAW_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", _encode_json(_strict(value)))


def _strict(value: Any) -> Any:
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    return list(map(_strict, value)) if isinstance(value, list | tuple) else value


def _table(columns: Sequence[str], batches: Batches) -> Iterator[list[str]]:
    from sqllm.cli.table import Kind, Table

    window = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    contexts = {"before": Kind.BEFORE, "after": Kind.AFTER} if "match" in columns else {}
    table = None
    for rows in batches:
        if not table:
            kinds = [
                Kind.NUMBER
                if any(is_number(row[place]) for row in rows)
                else contexts.get(name, Kind.TEXT)
                for place, name in enumerate(columns)
            ]
            table = Table(list(map(printable, columns)), kinds, window)
        yield table.lines([list(map(table_cell, row)) for row in rows])


def table_cell(value: Any) -> str:
    if isinstance(value, float):
        return format(value, ".3e" if 0 < abs(value) < LEAST_WITHOUT_EXPONENT else _FIXED)
    if _is_plain_word(value) or type(value) is int:
        return str(value)
    if isinstance(value, dict) and all(isinstance(item, float) for item in value.values()):
        return printable(", ".join(f"{key} {item:.3g}" for key, item in value.items()))
    return printable(_text(value))


def _text(value: Any) -> str:
    if isinstance(value, bool | list | dict):
        return as_json(value)
    return "" if value is None else str(value)


def _is_plain_word(value: Any) -> bool:
    """A quick test for the many texts that need no escape in any format."""
    return type(value) is str and value.isalnum()


def is_number(value: Any) -> bool:
    return isinstance(value, (int, float, Decimal)) and not isinstance(value, bool)
