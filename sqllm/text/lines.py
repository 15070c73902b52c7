"""Streams the lines of a file: decoded, and with their line ends."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import webencodings

from sqllm.errors import InputError, OptionError, option
from sqllm.support.paths import display_name
from sqllm.text.compression import read_chunks

MAX_LINE_CHARACTERS = 128 * 2**20
UNDECODED = "\udcff"  # half of a surrogate pair, which no decoded text has
codecs.register_error("sqllm.mark", lambda error: (UNDECODED, getattr(error, "end", 0)))

_MARKED_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
_MARKS = {"\ufeff".encode(encoding): encoding for encoding in _MARKED_ENCODINGS}
# Files that claim these hold the extensions that browsers read, and Python's namesakes lack.
_AS_IN_BROWSERS = {"big5": "big5hkscs", "gbk": "gb18030", "shift_jis": "cp932", "euc-kr": "cp949"}
_ENCODINGS_BY_SCRIPT = (
    "cp1252 for Western European, cp1250 for Central European, cp1251 for Cyrillic, gb18030 for "
    "simplified Chinese, big5 for traditional Chinese, shift_jis for Japanese, euc-kr for Korean"
)
_OTHER_LINE_ENDS = "\v\f\x1c\x1d\x1e\x85\u2028\u2029"  # to str.splitlines
# What UTF-16 in an alphabet looks like when it is read as bytes.
_WIDE_CHARACTERS = re.compile("(?:[^\0][\0-\x06]){8}|(?:\0\0\0[^\0]){4}")


@dataclass
class Decoding:
    """How a file is decoded. A byte order mark overrides the encoding, and is noted here."""

    encoding: str = "utf-8"
    lenient: bool = False  # bad bytes become UNDECODED, so that their record can be left out
    mark: str = ""


def read_lines(path: Path, decoding: Decoding) -> Iterator[list[str]]:
    """Batches of lines, as they arrive."""
    return map(split_lines, read_blocks(path, decoding))


def read_blocks(path: Path, decoding: Decoding) -> Iterator[str]:
    """Runs of whole lines, as they arrive."""
    return whole_lines(read_text(path, decoding), path)


def read_text(path: Path, decoding: Decoding) -> Iterator[str]:
    return decoded(read_chunks(path), path, decoding)


def decoded(chunks: Iterator[bytes], path: Path, decoding: Decoding) -> Iterator[str]:
    """Pieces of text, as they arrive. None ends between the halves of a CRLF."""
    decoding.encoding = _codec(decoding.encoding)
    chunks = _without_mark(chunks, decoding)
    line, held = 1, ""
    try:
        first = next(chunks)  # by now the mark has been seen
        errors = "sqllm.mark" if decoding.lenient else "strict"
        for text in codecs.iterdecode(chain([first], chunks), decoding.encoding, errors):
            if "\0" in text and (wide := _WIDE_CHARACTERS.search(text)):
                raise _unmarked(path, line + count_line_ends(held + text[: wide.start()]))
            text, held = (held + text).removesuffix("\r"), "\r" * text.endswith("\r")
            line += count_line_ends(text)
            yield text
    except UnicodeDecodeError as error:
        if "BOM" in error.reason:
            raise _unmarked(path, line) from None
        before = held + error.object[: error.start].decode(decoding.encoding, "ignore")
        raise _undecodable(path, line + count_line_ends(before), error, decoding) from None
    except UnicodeError:  # before Python 3.13, a missing mark
        raise _unmarked(path, line) from None
    yield held


def whole_lines(pieces: Iterator[str], path: Path) -> Iterator[str]:
    line, unfinished, unfinished_size = 1, list[str](), 0
    for text in pieces:
        if end := max(text.rfind("\n"), text.rfind("\r")) + 1:
            block = "".join([*unfinished, text[:end]])
            unfinished, unfinished_size = [], 0
            line += count_line_ends(block)
            yield block
        unfinished.append(text[end:])
        unfinished_size += len(text) - end
        if unfinished_size > MAX_LINE_CHARACTERS:
            raise InputError(f"{display_name(path)}, line {line}: {too_long()}")
    if unfinished_size:
        yield "".join(unfinished)


def too_long() -> str:
    return f"longer than the limit of {MAX_LINE_CHARACTERS:,} characters: split it up"


def count_line_ends(text: str) -> int:
    lone_returns = text.count("\r") - text.count("\r\n") if "\r" in text else 0
    return text.count("\n") + lone_returns


def split_lines(text: str) -> list[str]:
    """Only LF, CRLF and CR end lines."""
    if any(map(text.__contains__, _OTHER_LINE_ENDS)):
        return io.StringIO(text, newline="").readlines()
    return text.splitlines(keepends=True)  # which is quicker


def _without_mark(chunks: Iterator[bytes], decoding: Decoding) -> Iterator[bytes]:
    start = b""
    for chunk in chunks:
        start += chunk
        if not any(mark.startswith(start) for mark in _MARKS):
            break
    if mark := next(filter(start.startswith, _MARKS), b""):
        decoding.encoding, decoding.mark = _MARKS[mark], "\ufeff"
    yield start[len(mark) :]
    yield from chunks


def _codec(encoding: str) -> str:
    if (label := webencodings.lookup(str(encoding))) and label.name in _AS_IN_BROWSERS:
        return _AS_IN_BROWSERS[label.name]
    try:
        "".encode(encoding)  # also refuses codecs that are not text encodings
    except (LookupError, TypeError, ValueError):
        raise OptionError(
            f"unknown encoding {encoding!r}: use utf-8, or {_ENCODINGS_BY_SCRIPT}"
        ) from None
    return encoding


def _unmarked(path: Path, line: int) -> InputError:
    return InputError(
        f"{display_name(path)}, line {line}: this looks like UTF-16 or UTF-32 without a byte order "
        f"mark: save the file as UTF-8, or pass {option('encoding', 'utf-16-le')}, utf-16-be, "
        "utf-32-le or utf-32-be"
    )


def _undecodable(
    path: Path, line: int, error: UnicodeDecodeError, decoding: Decoding
) -> InputError:
    where, encoding = f"{display_name(path)}, line {line}", decoding.encoding
    remedy = f"name the file's encoding with {option('encoding')} ({_ENCODINGS_BY_SCRIPT})"
    if error.end == len(error.object) and error.reason.startswith(("unexpected end", "truncated")):
        return InputError(
            f"{where}: the text ends inside a {encoding} character, so it was cut off or has "
            f"another encoding: fetch it again, or {remedy}"
        )
    return InputError(
        f"{where}: byte 0x{error.object[error.start]:02x} is not valid {encoding}: {remedy}"
    )
