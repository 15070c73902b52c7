"""A lock between users of sqllm, beside DuckDB's own.

DuckDB's lock belongs to the process, and is dropped when anything in it closes the model file: a
backup, or another thread's query. This one belongs to one open file, so it holds.
"""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

from sqllm.support.paths import index_folder, make_index_folder

_SLOTS, _SLOT_BYTES = 64, 16  # where holders leave their process ids, for the waiters' message


class StoreLock:
    def __init__(self, model: Path, exclusive: bool) -> None:
        self._model, self._path = model, index_folder(model) / "store.lock"
        self._mode = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
        self._file: int | None = None
        self._held = False

    def acquire(self, create: bool) -> bool:
        """False if another holds it. Where there can be no lock file, DuckDB's lock must do."""
        if create:
            make_index_folder(self._model)
        for access in (os.O_RDWR | os.O_CREAT * create, os.O_RDONLY):
            if self._file is None:
                with suppress(OSError):
                    self._file = os.open(self._path, access, 0o666)
        if self._file is not None and not self._held:
            try:
                fcntl.flock(self._file, self._mode | fcntl.LOCK_NB)
            except OSError as error:
                return not isinstance(error, BlockingIOError)
            self._held = True
            self._sign(str(os.getpid()))
        return True

    def holder(self) -> str:
        assert self._file is not None
        signed = os.pread(self._file, _SLOTS * _SLOT_BYTES, 0).replace(b"\0", b" ").split()
        alive = [pid.decode() for pid in signed if _is_alive(pid)]
        return f"sqllm (PID {', '.join(alive)})" if alive else "sqllm"

    def release(self) -> None:
        if self._file is not None and self._held:
            self._sign("")
            fcntl.flock(self._file, fcntl.LOCK_UN)  # closing is not enough after a fork
            self._held = False

    def close(self) -> None:
        self.release()
        if self._file is not None:
            os.close(self._file)

    def _sign(self, text: str) -> None:
        assert self._file is not None
        with suppress(OSError):
            os.pwrite(
                self._file, text.ljust(_SLOT_BYTES).encode(), os.getpid() % _SLOTS * _SLOT_BYTES
            )


def _is_alive(pid: bytes) -> bool:
    try:
        os.kill(int(pid), 0)
    except (OSError, ValueError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return True
