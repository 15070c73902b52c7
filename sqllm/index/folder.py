"""The folder beside a model that holds its index: sealed arrays, and a manifest that names them."""

import json
import os
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from sqllm.paths import draft_of
from sqllm.progress import notices

Array = NDArray[Any]
_MANIFEST, _LOCK = "manifest.json", "lock"
_NANOSECONDS = 10**9


class Folder:
    """Nothing here is needed: what cannot be read is missing, and what cannot be saved is not."""

    def __init__(self, model: Path) -> None:
        self.model = model
        self.path = model.with_name(f"{model.name}.index")

    def load(self, name: str) -> Array | None:
        """Map a saved array, unless it is missing or damaged."""
        file = self.path / f"{name}.npy"
        try:
            whole = np.memmap(file, np.uint64, "r")
            sealed_at, checksum = whole[-2:].tolist()
            # Any later write moves the file's time off its seal. Only then is it read in full.
            if file.stat().st_mtime_ns != sealed_at and _checksum(whole[:-2]) != checksum:
                return None
            return np.asarray(np.load(file, mmap_mode="r"))
        except (OSError, ValueError, EOFError):
            return None

    def save(self, name: str, array: Array) -> Array:
        """Store an array of 8-byte items, and give it back read-only."""

        def write(file: BinaryIO) -> None:
            np.save(file, array)
            file.flush()
            sealed_at = (int(time.time()) // 2 - 1) * 2 * _NANOSECONDS  # FAT counts in twos
            seal = [sealed_at, _checksum(np.memmap(file.name, np.uint64, "r"))]
            file.write(np.array(seal, np.uint64).tobytes())
            file.flush()
            os.fsync(file.fileno())
            os.utime(file.name, ns=(sealed_at, sealed_at))

        self._write(f"{name}.npy", write)
        saved = self.load(name)
        array.flags.writeable = False
        return array if saved is None else saved

    def read_manifest(self) -> Any:
        try:
            return json.loads((self.path / _MANIFEST).read_bytes())
        except (OSError, ValueError):
            return None

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        self._write(_MANIFEST, lambda file: file.write(json.dumps(manifest).encode()))

    def withdraw_manifest(self) -> None:
        with suppress(OSError):
            (self.path / _MANIFEST).unlink()

    def keep_only(self, ids: Collection[str]) -> None:
        """Delete the arrays whose names start with none of these ids. Mapped ones live on."""
        with suppress(OSError):
            for file in self.path.glob("*.npy"):
                if file.name.partition(".")[0] not in ids:
                    file.unlink()

    def size(self) -> int:
        return sum(file.stat().st_size for file in self.path.glob("[!.]*.npy"))

    def delete(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def replace_with(self, other: "Folder") -> None:
        if other.path.exists():
            self.delete()
            with suppress(OSError):
                other.path.rename(self.path)

    @contextmanager
    def building(self) -> Iterator[None]:
        """Let one process build at a time, so that the others find its work done."""
        from filelock import FileLock

        with ExitStack() as stack:
            with suppress(OSError):
                self._create()
                stack.enter_context(FileLock(self.path / _LOCK))
            yield

    def _create(self) -> None:
        # Whoever may not read the model may not read its index either.
        mode = self.model.stat().st_mode & 0o666
        self.path.mkdir(mode | (mode & 0o444) >> 2 | 0o700, exist_ok=True)

    def _write(self, name: str, write: Callable[[BinaryIO], object]) -> None:
        try:
            self._create()
            with draft_of(self.path / name) as draft:
                with draft.open("wb") as file:
                    write(file)
                draft.replace(self.path / name)
        except OSError as error:
            notices.debug("%s stays in memory: %s", name, error)


def _checksum(words: Array) -> int:
    return int(np.asarray(words).sum(dtype=np.uint64))
