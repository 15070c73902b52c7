"""Reads files in which a record is a line: plain text, and counts of n-grams."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from sqllm.errors import InputError, option
from sqllm.support import progress
from sqllm.support.paths import display_name
from sqllm.text.fields import DEFAULT_FIELD, find_field
from sqllm.text.lines import Decoding, read_lines
from sqllm.text.reading import COUNT, TEXT, Faults, Reading
from sqllm.text.records import Layout, Records

_SAMPLE_LINES, _SAMPLE_WIDTH = 200, 1000
_COUNTED = re.compile(r"\s*(\S.*)[\t ](\S+)\s*", re.ASCII | re.DOTALL)


def read_plain(path: Path, decoding: Decoding, reading: Reading, unsure: bool) -> Iterator[Records]:
    """With `unsure`, nobody has said that this is plain text."""
    first = 1
    for lines in read_lines(path, decoding):
        if unsure and (sample := [line for line in lines[:_SAMPLE_LINES] if line.strip()]):
            _review(sample, display_name(path))
            unsure = False
        where = at_lines(path, range(first, first := first + len(lines)))
        yield reading.records({TEXT: lines}, lines, Layout(), where, {})


def read_counts(path: Path, decoding: Decoding, reading: Reading) -> Iterator[Records]:
    """The text of each record is an n-gram."""
    for numbers, lines in filled_lines(read_lines(path, decoding)):
        found = list(map(_COUNTED.fullmatch, lines))
        cause = "expected an n-gram, a tab and a count"
        faults: Faults = {place: cause for place, parts in enumerate(found) if not parts}
        values = {
            TEXT: [parts[1] if parts else "" for parts in found],
            COUNT: [parts[2] if parts else 0 for parts in found],
        }
        yield reading.records(values, lines, Layout("counts"), at_lines(path, numbers), faults)


def filled_lines(batches: Iterator[list[str]]) -> Iterator[tuple[Sequence[int], list[str]]]:
    """The lines that are not blank, with their numbers."""
    first = 1
    for lines in batches:
        numbers: Sequence[int] = range(first, first := first + len(lines))
        if any(map(str.isspace, lines)):
            numbers = [n for n, line in zip(numbers, lines, strict=True) if not line.isspace()]
            lines = [line for line in lines if not line.isspace()]
        if lines:
            yield numbers, lines


def at_lines(path: Path, numbers: Sequence[int]) -> Callable[[int], str]:
    return lambda place: f"{display_name(path)}, line {numbers[place]}"


def _review(lines: list[str], name: str) -> None:
    """Object to what is evidently not prose."""
    as_it_is = f"{option('input_format', 'text')} to read it as it is"
    if _is_json_record(lines[0]):
        raise InputError(
            f"{name} starts with a JSON record, but is not named .jsonl: "
            f"pass {option('input_format', 'jsonl')}, or {as_it_is}"
        )
    for pattern, least_share, cause in (
        (
            r"[^\t]*\S *\t *\d+\s*",
            0.9,
            "ends its lines in a tab and a number, which is read as a word: pass "
            f"{option('input_format', 'counts')} for counts of n-grams, or add a header and pass "
            f"{option('input_format', 'tsv')} with {option('count_field')} for those of sentences",
        ),
        (
            r"\d+(\t[^\t]+){9}",
            0.4,
            "looks like CoNLL, whose columns are read as words: extract its sentences",
        ),
        (
            r"[\d:.,]{9,12} --> [\d:.,]{9,12}.*",
            0.15,
            "looks like subtitles, whose times are read as words: extract their text",
        ),
    ):
        like = sum(bool(re.fullmatch(pattern, line[:_SAMPLE_WIDTH], re.DOTALL)) for line in lines)
        if like >= least_share * max(len(lines) - 1, 1):  # the first may be a header
            progress.notices.warning("%s %s; or pass %s", name, cause, as_it_is)


def _is_json_record(line: str) -> bool:
    try:
        record = json.JSONDecoder().raw_decode(line.removeprefix("[").lstrip())[0]
    except (ValueError, RecursionError):
        return False
    return isinstance(record, dict) and find_field(record, DEFAULT_FIELD) is not None
