"""Fair turns for the users of a model, beside DuckDB's own lock.

DuckDB's lock has no queue, and it belongs to the process: closing the model file anywhere in it,
in a backup or in another thread's query, drops the lock. These belong to one open file, so they
hold. Where there can be no lock files, DuckDB's lock must do.

Everyone takes `queue` and then `door`, so whoever waits at the door goes in next. Each then holds
a `holder` file of its own. A reader leaves the door open. A writer keeps it shut, and waits for
the other holders to leave.
"""

import os
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

from sqllm.errors import BusyError, option
from sqllm.support import progress
from sqllm.support.ownership import copy_access
from sqllm.support.paths import index_folder

_RETRY_SECONDS = 0.01
_reading = Counter[tuple[int, int, Path]]()  # by process, thread and model


class Patience:
    """One deadline for all the waits of an operation."""

    def __init__(self, model: Path, seconds: float) -> None:
        self._model, self._seconds = model, seconds
        self._deadline = time.monotonic() + seconds

    def wait(self, attempt: Callable[[], str | None]) -> None:
        """Repeat an attempt, which names who is in its way, until no one is."""
        while holder := attempt():
            if time.monotonic() >= self._deadline:
                raise BusyError(
                    f"{self._model} is held by {holder}, and still was after {self._seconds:g} s: "
                    f"close it there or let it finish, or wait longer with {option('timeout')}"
                )
            progress.report(f"Waiting for {holder}")
            time.sleep(_RETRY_SECONDS)


class _Lock:
    def __init__(self, model: Path, name: str, create: bool = True) -> None:
        self.path = index_folder(model) / f"{name}.lock"
        self._file: int | None = None
        self._is_held = False
        with suppress(OSError):
            flags = os.O_RDONLY | os.O_CREAT * create | getattr(os, "O_NOFOLLOW", 0)
            self._file = os.open(self.path, flags, 0o600)
            copy_access(model, self.path)

    def take(self) -> bool:
        """False if another holds it."""
        if self._file is not None:
            with suppress(OSError):  # the system has no such locks
                self._is_held = lock_descriptor(self._file, blocking=False)
                return self._is_held
        return True

    def __enter__(self) -> "_Lock":
        return self

    def __exit__(self, *_: object) -> None:
        if self._file is not None:
            if self._is_held:
                unlock_descriptor(self._file)  # closing is not enough after a fork
            os.close(self._file)


@contextmanager
def turn(model: Path, write: bool, patience: Patience) -> Iterator[str]:
    """Share the model with other readers, or have it alone. Gives the holder's name."""
    name = f"holder-{os.getpid()}-{uuid.uuid4().hex}"
    thread = os.getpid(), threading.get_ident(), model

    def enter(stack: ExitStack, lock_name: str) -> None:
        lock = stack.enter_context(_Lock(model, lock_name))
        patience.wait(lambda: None if lock.take() else _holders(model) or "sqllm")

    with ExitStack() as held:
        with ExitStack() as passed:
            # A thread that is already reading would wait for a writer that waits for it.
            if write or not _reading[thread]:
                with ExitStack() as queued:
                    enter(queued, "queue")
                    enter(held if write else passed, "door")
            if write:
                patience.wait(lambda: _holders(model, clear=True))
            held.callback(_delete, index_folder(model) / f"{name}.lock")
            enter(held, name)
        _reading[thread] += not write
        try:
            yield name
        finally:
            _reading[thread] -= not write


@contextmanager
def building(model: Path) -> Iterator[None]:
    """Let one reader build an index at a time, so that the others find its work done."""
    with _Lock(model, "build") as lock:
        Patience(model, float("inf")).wait(lambda: None if lock.take() else "an index")
        yield


def is_held(model: Path, name: str) -> bool:
    with _Lock(model, name, create=False) as lock:
        return not lock.take()


def _holders(model: Path, clear: bool = False) -> str | None:
    """Who has the model. With `clear`, the files of those that were killed are deleted."""
    processes = set()
    with suppress(OSError):
        for path in index_folder(model).glob("holder-*.lock"):
            if is_held(model, path.stem):
                processes.add(path.stem.split("-")[1])
            elif clear:
                _delete(path)
    return f"sqllm (PID {', '.join(sorted(processes))})" if processes else None


def _delete(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
