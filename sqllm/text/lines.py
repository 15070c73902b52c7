"""Streams the lines of a file: decompressed, decoded, and with their line ends."""

import codecs
import io
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast

import webencodings
from xopen import xopen

from sqllm.errors import InputError, OptionError
from sqllm.support import progress
from sqllm.support.paths import STDIN, describe

MAX_LINE_CHARACTERS = 128 * 2**20
_CHUNK_BYTES = 2**20
# What UTF-16 in an alphabet looks like when it is read as bytes.
_WIDE_CHARACTERS = re.compile("(?:[^\0][\0-\x06]){8}|(?:\0\0\0[^\0]){4}")


@dataclass
class Decoding:
    """How a file is decoded. A byte order mark overrides the encoding, and is noted here."""

    encoding: str = "utf-8"
    mark: str = ""


def read_lines(path: Path, decoding: Decoding) -> Iterator[list[str]]:
    """Batches of lines, as they arrive."""
    return map(_split, read_blocks(path, decoding))


def read_blocks(path: Path, decoding: Decoding) -> Iterator[str]:
    """Runs of whole lines, as they arrive."""
    line, unfinished, unfinished_size = 1, list[str](), 0
    try:
        declared = _codec(decoding.encoding)
        texts, found = webencodings.iter_decode(read_chunks(path), declared, errors="strict")
        if found is not declared:
            decoding.encoding, decoding.mark = found.name, "\ufeff"
        for text in texts:
            if "\0" in text and (wide := _WIDE_CHARACTERS.search(text)):
                raise InputError(
                    f"{describe(path)}, line {line + count_line_ends(text[: wide.start()])}: this "
                    "looks like UTF-32, or UTF-16 without a byte order mark: save the file as "
                    "UTF-8, or pass --encoding utf-16-le"
                )
            # A CR at the very end may be the first half of a CRLF.
            if end := max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1:
                block = "".join([*unfinished, text[:end]])
                unfinished, unfinished_size = [], 0
                line += count_line_ends(block)
                yield block
            unfinished.append(text[end:])
            unfinished_size += len(text) - end
            if unfinished_size > MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{describe(path)}, line {line}: longer than the limit of "
                    f"{MAX_LINE_CHARACTERS:,} characters: put one sentence on each line"
                )
    except UnicodeDecodeError as error:
        unfinished.append(error.object[: error.start].decode(error.encoding, "ignore"))
        raise _undecodable(path, line + count_line_ends("".join(unfinished)), error) from None
    except UnicodeError as error:
        raise InputError(f"{describe(path)}: {error}: pass --encoding utf-16-le or -be") from None
    if unfinished_size:
        yield "".join(unfinished)


def count_line_ends(text: str) -> int:
    lone_returns = text.count("\r") - text.count("\r\n") if "\r" in text else 0
    return text.count("\n") + lone_returns


def read_chunks(path: Path) -> Iterator[bytes]:
    """The decompressed bytes of a file or of standard input."""
    name = describe(path)
    try:
        with _open(path) as raw, xopen(raw, "rb", threads=0) as stream:
            size = path.stat().st_size if str(path) != STDIN and raw.seekable() else None
            # From a pipe, take what has come: the writer may be waiting for its results.
            read = stream.read if size else cast(io.BufferedIOBase, stream).read1
            while chunk := read(_CHUNK_BYTES):
                progress.report(f"Reading {name}", raw.tell() if size else 0, size)
                yield chunk
    except Exception as error:  # each decompressor has an error class of its own
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"cannot read {name}: {error.strerror}; check the path") from None
        raise InputError(
            f"{name} is truncated or damaged ({error}): fetch or compress it again"
        ) from None


def _open(path: Path) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdin.buffer) if str(path) == STDIN else path.open("rb")


def _split(text: str) -> list[str]:
    # Unlike str.splitlines, this ends lines at LF, CRLF and CR only.
    return io.StringIO(text, newline="").readlines()


def _codec(encoding: str) -> webencodings.Encoding:
    try:
        "".encode(encoding)  # also refuses codecs that are not text encodings
    except LookupError:
        raise OptionError(
            f"unknown encoding {encoding!r}: use a name such as utf-8, gb18030 or cp1252"
        ) from None
    return webencodings.Encoding(encoding, codecs.lookup(encoding))


def _undecodable(path: Path, line: int, error: UnicodeDecodeError) -> InputError:
    where = f"{describe(path)}, line {line}"
    if error.end == len(error.object) and error.reason.startswith(("unexpected end", "truncated")):
        return InputError(
            f"{where}: the text ends inside a {error.encoding} character, so it was cut off or "
            "has another encoding: fetch it again, or pass --encoding"
        )
    return InputError(
        f"{where}: byte 0x{error.object[error.start]:02x} is not valid {error.encoding}: name the "
        "file's encoding, such as --encoding gb18030 for Chinese or --encoding cp1252 for English"
    )
