"""Streams the lines of a file: decompressed, decoded, and with their line ends."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO, cast

import webencodings
from xopen import xopen

from sqllm import progress
from sqllm.errors import InputError, OptionError

STDIN = "-"
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
MAX_LINE_CHARACTERS = 128 * 2**20
_CHUNK_BYTES = 2**20


def describe(path: Path) -> str:
    return "standard input" if str(path) == STDIN else str(path)


def without_compression(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSION_SUFFIXES else path


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[list[str]]:
    """Batches of lines, as they arrive. A byte order mark overrides `encoding`."""
    line_count, unfinished, unfinished_size = 0, [], 0
    try:
        texts, _ = webencodings.iter_decode(read_chunks(path), _codec(encoding), errors="strict")
        for text in texts:
            unfinished.append(text)
            unfinished_size += len(text)
            if "\n" in text or "\r" in text:
                lines = _split("".join(unfinished))
                # Even a line that ends in CR may go on, with an LF.
                unfinished = [] if lines[-1].endswith("\n") else [lines.pop()]
                unfinished_size = sum(map(len, unfinished))
                line_count += len(lines)
                if lines:
                    yield lines
            if unfinished_size > MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{describe(path)}, line {line_count + 1}: longer than the limit of "
                    f"{MAX_LINE_CHARACTERS:,} characters: put one sentence on each line"
                )
    except UnicodeDecodeError as error:
        readable = "".join(unfinished) + error.object[: error.start].decode(
            error.encoding, "ignore"
        )
        raise _undecodable(path, line_count + len(_split(readable + ".")), error) from None
    if unfinished:
        yield _split("".join(unfinished))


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
