"""Reads JSON objects: one on each line, or all in one array."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec

from sqllm.errors import InputError, option
from sqllm.support.paths import display_name
from sqllm.text.fields import members_of, nested_field
from sqllm.text.lines import (
    MAX_LINE_CHARACTERS,
    Decoding,
    count_line_ends,
    read_text,
    split_lines,
    whole_lines,
)
from sqllm.text.plain import at_lines, filled_lines
from sqllm.text.reading import TEXT, Faults, Reading
from sqllm.text.records import Layout, Records

_OBJECTS_AT_ONCE = 128  # few enough to stay in the processor's cache
_decode_quickly = msgspec.json.Decoder(dict).decode
_decode_next = json.JSONDecoder().raw_decode
_ARRAY_OF_OBJECTS = re.compile(r"\s*\[\s*[{\]]")
_OPENING, _COMMA = re.compile(r"\s*\[\s*"), re.compile(r"\s*,\s*")


def read_json(path: Path, decoding: Decoding, reading: Reading) -> Iterator[Records]:
    pieces, start = read_text(path, decoding), ""
    for piece in pieces:
        start += piece
        if start.strip() not in ("", "[") or len(start) > 2**20:
            break
    pieces = chain([start], pieces)
    if _ARRAY_OF_OBJECTS.match(start):
        format, batches = "json", _elements(pieces, path)
    else:
        format, batches = "jsonl", filled_lines(map(split_lines, whole_lines(pieces, path)))
    for numbers, originals in batches:
        faults: Faults = {}
        values, names = _regular(originals, reading) or _one_by_one(originals, reading, faults)
        where = at_lines(path, numbers)
        yield reading.records(values, originals, Layout(format, names), where, faults)


Parsed = tuple[dict[str, list[Any]], set[str]]  # the values of each field, and all keys


def _regular(originals: list[str], reading: Reading) -> Parsed | None:
    """The quick way, for a batch of strict JSON in which each record has the exact keys."""
    with suppress(ValueError, msgspec.DecodeError, RecursionError, LookupError, TypeError):
        names, values = set[str](), {argument: list[Any]() for argument in reading.fields}
        for start in range(0, len(originals), _OBJECTS_AT_ONCE):
            objects = list(map(_decode_quickly, originals[start : start + _OBJECTS_AT_ONCE]))
            names.update(*objects)
            for argument, field in reading.fields.items():
                found: Iterable[Any] = objects
                for key in [field] if field in names else field.split("."):
                    found = map(itemgetter(key), found)
                values[argument] += found
        if set(map(type, values[TEXT])) == {str}:
            return values, names
    return None


def _one_by_one(originals: list[str], reading: Reading, faults: Faults) -> Parsed:
    names, rows = set[str](), []
    for place, original in enumerate(originals):
        try:
            record = _parsed(original)
            row = {argument: _value(record, argument, reading) for argument in reading.fields}
            names.update(record)
        except InputError as error:
            row, faults[place] = dict.fromkeys(reading.fields, ""), str(error)
        rows.append(row)
    return {argument: [row[argument] for row in rows] for argument in reading.fields}, names


def _parsed(original: str) -> dict[str, Any]:
    with suppress(ValueError, msgspec.DecodeError, RecursionError):
        return _decode_quickly(original)
    try:
        record = json.loads(original.lstrip("\ufeff"))  # which also reads the NaN that it writes
    except (ValueError, RecursionError) as error:
        raise InputError(_not_a_record(getattr(error, "msg", error))) from None
    if not isinstance(record, dict):
        raise InputError(_not_a_record("it holds no object"))
    return record


def _value(record: dict[str, Any], argument: str, reading: Reading) -> Any:
    field = reading.fields[argument]
    if field in record:
        value = record[field]
    else:
        value = nested_field((list(record), list(record.values())), field, argument, members_of)
    if value != value:  # NaN is how pandas writes what is missing
        value = None
    if isinstance(value, str):
        try:
            value.encode()  # half of a surrogate pair is valid JSON, but no character
        except UnicodeEncodeError as error:
            raise InputError(_not_a_record(error.reason)) from None
    elif argument == TEXT and value is not None:
        raise InputError(f"{field!r} is {value!r:.40}, not text: choose with {option(TEXT)}")
    return "" if value is None and argument == TEXT else value


def _not_a_record(cause: object) -> str:
    return (
        f"not a JSON record ({cause}): put one whole object on each line or all in one array, "
        f"or give {option('input_format')}"
    )


def _elements(pieces: Iterator[str], path: Path) -> Iterator[tuple[Sequence[int], list[str]]]:
    """The elements of an array as they were written, with the lines that they start on."""
    text, line, separator = "", 1, _OPENING
    while True:
        # Reading at least as much again keeps the work on a long element linear.
        left_over, has_more = len(text), True
        while has_more and len(text) <= 2 * left_over:
            piece = next(pieces, None)
            text, has_more = text + (piece or ""), piece is not None
        numbers, elements, end, cause = [], [], 0, "expected a comma or the array's end"
        while found := separator.match(text, end):
            start = found.end()
            try:
                stop = _decode_next(text, start)[1]
            except (ValueError, RecursionError) as error:  # or the rest of it is still to come
                cause = getattr(error, "msg", str(error))
                break
            numbers.append(line := line + count_line_ends(found[0]))
            elements.append(text[start:stop])
            line, end, separator = line + count_line_ends(elements[-1]), stop, _COMMA
        if elements:
            yield numbers, elements
        text = text[end:]
        if not has_more and "".join(text.split()) == ("]" if separator is _COMMA else "[]"):
            return
        if not has_more or len(text) > MAX_LINE_CHARACTERS:
            line += count_line_ends(text.removesuffix(text.lstrip("[, \t\r\n")))
            raise InputError(f"{display_name(path)}, line {line}: {_not_a_record(cause)}")
