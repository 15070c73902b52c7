"""Holds input between reading it and using it: in memory while it is small, and then on disk."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Generic, Self, TypeVar

from sqllm.errors import ModelError, explained

Item = TypeVar("Item")
_IN_MEMORY_BYTES = 2**24


class Spool:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(folder))  # noqa: SIM115

    def keep(self, items: Iterable[Item]) -> "Kept[Item]":
        """Take all the items now. The result gives them again, as often as it is asked."""
        return Kept(self, [self._write(item) for item in items])

    def _write(self, item: object) -> int:
        try:
            start = self._file.seek(0, 2)
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        except OSError as error:
            raise ModelError(
                f"cannot hold the input in {self._folder}: {explained(error)}"
            ) from None
        return start

    def read(self, start: int) -> object:
        self._file.seek(start)
        return pickle.load(self._file)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            self._file.close()
        except OSError:  # it could not flush what nobody needs any more
            return


class Kept(Generic[Item]):
    def __init__(self, spool: Spool, starts: list[int]) -> None:
        self._spool, self._starts = spool, starts

    def __iter__(self) -> Iterator[Item]:
        return map(self._spool.read, self._starts)  # type: ignore[arg-type]
