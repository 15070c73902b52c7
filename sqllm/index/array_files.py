"""An array on disk: a .npy file, followed by a seal and a checksum.

A small file is verified whenever it is loaded. A large one is given a modification time, which
is its seal. Any later write moves that time, so until then the file need not be read in full.
"""

import io
import mmap
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_NANOSECONDS = 10**9
_UNSEALED_BYTES = 2**24  # quicker to verify each time than to force onto the disk
_UNMAPPED_BYTES = 2**22  # a mapped file stays open, and a model may have thousands of small ones


class Pieces(NamedTuple):
    """An array that comes piece by piece, in the order of its bytes."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    pieces: Iterable[Array]


def write_array(path: Path, array: Array | Pieces) -> Array:
    """Store an array, and give it back as `read_array` would. Pieces must have 8-byte items."""
    if not isinstance(array, Pieces):
        spare = np.zeros(-array.nbytes % 8 // array.itemsize, array.dtype)
        padded = np.append(array, spare) if len(spare) else array
        array = Pieces(array.dtype, array.shape, [padded])
    header = io.BytesIO()
    description = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
    np.lib.format.write_array_header_1_0(header, description)
    checksum = 0
    with path.open("r+b") as file:
        for piece in chain([np.frombuffer(header.getvalue(), np.uint64)], array.pieces):
            words = piece.reshape(-1).view(np.uint64)
            checksum += _checksum(words)
            file.write(words.data)
        seal = (int(time.time()) // 2 - 1) * 2 * _NANOSECONDS  # FAT counts in twos
        seal *= file.tell() > _UNSEALED_BYTES
        file.write(np.array([seal, checksum % 2**64], np.uint64).tobytes())
        file.flush()
        _seal(path, file, seal)
        return _as_array(file, _content(file))


def read_array(path: Path, trust_seal: bool = True) -> Array | None:
    """None if it is missing, damaged or not for this user's eyes."""
    try:
        with path.open("rb") as file:
            content = _content(file)
            words = np.frombuffer(content, np.uint64)
            seal, checksum = words[-2:].tolist()
            if not (trust_seal and os.fstat(file.fileno()).st_mtime_ns == seal > 0):
                if _checksum(words[:-2]) != checksum:
                    return None
                with suppress(OSError):  # a copy has a new time, and is verified only this once
                    _seal(path, file, seal)
            return _as_array(file, content)
    except (FileNotFoundError, NotADirectoryError, PermissionError, ValueError):
        return None


def in_large_pages(memory: mmap.mmap) -> mmap.mmap:
    """They make random reads quicker. Only Linux has them to ask for."""
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memory


def _seal(path: Path, file: BinaryIO, seal: int) -> None:
    if 0 < seal < 2**63:
        os.fsync(file.fileno())
        os.utime(path, ns=(seal, seal))


def _content(file: BinaryIO) -> mmap.mmap:
    size = file.seek(0, os.SEEK_END)
    if size > _UNMAPPED_BYTES or not size:
        return in_large_pages(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    content = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)  # aligned, as a mapped file is
    file.seek(0)
    file.readinto(content)  # type: ignore[attr-defined]
    return content


def _as_array(file: BinaryIO, content: mmap.mmap) -> Array:
    file.seek(0)
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    array = np.frombuffer(content, dtype, np.prod(shape), file.tell()).reshape(shape)
    array.flags.writeable = False
    return array


def _checksum(words: Array) -> int:
    return int(words.sum(dtype=np.uint64))
