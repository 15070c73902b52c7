"""The folder beside a model that holds its index: arrays, and a manifest that names them."""

import io
import json
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sqllm.errors import ModelError
from sqllm.support.drafts import draft_of
from sqllm.support.paths import index_folder, make_index_folder

Array = NDArray[Any]
_MANIFEST, _LOCK = "manifest.json", "build.lock"
_NANOSECONDS = 10**9
_UNSEALED_BYTES = 2**24


class Pieces(NamedTuple):
    """An array that comes piece by piece, in the order of its bytes."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    pieces: Iterable[Array]


class Folder:
    """Nothing here is needed: what cannot be read is missing, and is made again."""

    def __init__(self, model: Path) -> None:
        self.model = model
        self.path = index_folder(model)

    def load(self, name: str) -> Array | None:
        """Map a saved array, unless it is missing or damaged."""
        return _map(self.path / f"{name}.npy", trust_seal=True)

    def save(self, name: str, array: Array | Pieces) -> Array:
        """Store an array of 8-byte items, and give it back mapped."""
        if not isinstance(array, Pieces):
            array = Pieces(array.dtype, array.shape, [array])
        try:
            with ExitStack() as stack:
                folder = self.path
                if not make_index_folder(self.model):  # then it lasts only as long as it is mapped
                    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                file = folder / f"{name}.npy"
                with draft_of(file) as draft:
                    _write_sealed(draft, array)
                    mapped = np.asarray(np.load(draft, mmap_mode="r"))
                    draft.replace(file)
                return mapped
        except OSError as error:
            raise ModelError(
                f"cannot write the index in {self.path} ({error.strerror}): free some disk space"
            ) from None

    def damaged_files(self) -> list[str]:
        return [file.name for file in self._arrays() if _map(file, trust_seal=False) is None]

    def read_manifest(self) -> Any:
        try:
            return json.loads((self.path / _MANIFEST).read_bytes())
        except (OSError, ValueError):
            return None

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        if make_index_folder(self.model):
            with suppress(OSError), draft_of(self.path / _MANIFEST) as draft:
                draft.write_text(json.dumps(manifest))
                draft.replace(self.path / _MANIFEST)

    def withdraw_manifest(self) -> None:
        with suppress(OSError):
            (self.path / _MANIFEST).unlink()

    def keep_only(self, ids: Collection[str]) -> bool:
        """Delete the arrays whose names start with none of these ids, and say if that worked.

        Those that are mapped live on in memory.
        """
        try:
            for file in self.path.glob("*.npy"):  # drafts too
                if file.name.partition(".")[0] not in ids:
                    file.unlink(missing_ok=True)
        except OSError:
            return False
        return True

    def size(self) -> int:
        return sum(file.stat().st_size for file in self._arrays())

    def delete(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def take_over(self, other: "Folder") -> None:
        with suppress(OSError):
            make_index_folder(self.model)
            for file in (*other._arrays(), other.path / _MANIFEST):
                file.replace(self.path / file.name)

    @contextmanager
    def building(self) -> Iterator[None]:
        """Let one process build at a time, so that the others find its work done."""
        from filelock import FileLock

        with ExitStack() as stack:
            with suppress(OSError):
                make_index_folder(self.model)
                stack.enter_context(FileLock(self.path / _LOCK))
            yield

    def _arrays(self) -> Iterable[Path]:
        return self.path.glob("[!.]*.npy")


def _write_sealed(path: Path, array: Pieces) -> None:
    """A .npy file, followed by a seal (its modification time, if it is large) and a checksum."""
    header = io.BytesIO()
    description = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
    np.lib.format.write_array_header_1_0(header, description)
    checksum = 0
    with path.open("wb") as file:
        for piece in chain([np.frombuffer(header.getvalue(), np.uint64)], array.pieces):
            words = piece.reshape(-1).view(np.uint64)
            checksum += _checksum(words)
            file.write(words.data)
        sealed_at = (int(time.time()) // 2 - 1) * 2 * _NANOSECONDS  # FAT counts in twos
        # A small file is quicker to verify whenever it is loaded than to force onto the disk.
        is_large = file.tell() > _UNSEALED_BYTES
        file.write(np.array([sealed_at * is_large, checksum % 2**64], np.uint64).tobytes())
        if is_large:
            file.flush()
            os.fsync(file.fileno())
            os.utime(path, ns=(sealed_at, sealed_at))


def _map(path: Path, trust_seal: bool) -> Array | None:
    try:
        whole = np.memmap(path, np.uint64, "r")
        sealed_at, checksum = whole[-2:].tolist()
        # Any later write moves a file's time off its seal. Until then it need not be read in full.
        untouched = trust_seal and path.stat().st_mtime_ns == sealed_at > 0
        if untouched or _checksum(whole[:-2]) == checksum:
            return np.asarray(np.load(path, mmap_mode="r"))
    except (OSError, ValueError, EOFError):
        pass
    return None


def _checksum(words: Array) -> int:
    return int(np.asarray(words).sum(dtype=np.uint64))
