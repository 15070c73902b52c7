"""Streams the bytes of a file, decompressed: all of them, or else an error."""

import bz2
import io
import lzma
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import cast

from xopen import xopen

from sqllm.errors import InputError, explained
from sqllm.support import progress
from sqllm.support.paths import COMPRESSION_SUFFIXES, STDIN, display_name

_CHUNK_BYTES = 2**20
_SIGNATURES = {
    ".gz": rb"\x1f\x8b",
    ".bz2": rb"BZh[1-9](1AY&|\x17rE8)",
    ".xz": rb"\xfd7zXZ\0",
    ".zst": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}
Decompressor = bz2.BZ2Decompressor | lzma.LZMADecompressor
# Python's readers of these two end quietly at a later stream that they cannot start.
_STREAM_BY_STREAM: dict[str, Callable[[], Decompressor]] = {
    ".bz2": bz2.BZ2Decompressor,
    ".xz": partial(lzma.LZMADecompressor, lzma.FORMAT_XZ),
}


def read_chunks(path: Path) -> Iterator[bytes]:
    """The decompressed bytes of a file or of standard input."""
    name = display_name(path)
    try:
        with _open(path) as raw:
            size = path.stat().st_size if str(path) != STDIN and raw.seekable() else None
            for chunk in _decompressed(raw, path.suffix.lower(), is_pipe=not size):
                progress.report(f"Reading {name}", raw.tell() if size else 0, size)
                yield chunk
    except MemoryError:
        raise
    except Exception as error:  # each decompressor has an error class of its own
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"cannot read {name}: {explained(error)}") from None
        raise InputError(
            f"{name} is truncated or damaged ({error}): fetch or compress it again"
        ) from None


def _open(path: Path) -> AbstractContextManager[io.BufferedReader]:
    if str(path) != STDIN:
        return path.open("rb")
    stream = cast(io.BufferedReader, sys.stdin.buffer)
    return nullcontext(stream) if hasattr(stream, "peek") else io.BufferedReader(stream)


def _decompressed(raw: io.BufferedReader, suffix: str, is_pipe: bool) -> Iterator[bytes]:
    if suffix not in COMPRESSION_SUFFIXES:
        start = raw.peek()
        suffix = next((kind for kind, sign in _SIGNATURES.items() if re.match(sign, start)), "")
    if suffix in _STREAM_BY_STREAM:
        yield from _all_streams(raw, _STREAM_BY_STREAM[suffix])
        return
    with xopen(raw, "rb", threads=0, format=suffix[1:]) if suffix else nullcontext(raw) as stream:
        # From a pipe, take what has come: the writer may be waiting for its results.
        read = cast(io.BufferedIOBase, stream).read1 if is_pipe else stream.read
        yield from iter(partial(read, _CHUNK_BYTES), b"")


def _all_streams(raw: io.BufferedReader, start: Callable[[], Decompressor]) -> Iterator[bytes]:
    stream: Decompressor | None = None
    for data in iter(partial(raw.read1, 2**16), b""):
        while stream or (data := data.lstrip(b"\0")):  # zeros may pad streams
            stream = stream or start()
            if chunk := stream.decompress(data, _CHUNK_BYTES):
                yield chunk
            if stream.eof:
                data, stream = stream.unused_data, None
            elif stream.needs_input:
                break
            else:
                data = b""
    if stream:
        raise EOFError("it ends inside a stream")
