"""Keeps a fork from catching another thread in work that holds locks, such as an import.

The child would inherit those locks without the thread that releases them.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# A fork runs the newest hooks first. These have some, which guarded work must not wait for.
import concurrent.futures.thread  # isort: skip  # noqa: F401
import filelock  # isort: skip  # noqa: F401

_changed = threading.Condition()
_working: list[int] = []
_locks: list[Any] = []


@contextmanager
def no_fork() -> Iterator[None]:
    """Any number of threads can be in here at once. A fork waits for them."""
    with _changed:
        _working.append(threading.get_ident())
    try:
        yield
    finally:
        with _changed:
            _working.remove(threading.get_ident())
            _changed.notify_all()


def hold_during_fork(lock: Any) -> None:
    """For a library's own lock. A fork takes these in the order in which they were given."""
    _locks.append(lock)


def _before() -> None:
    _changed.acquire()
    _changed.wait_for(lambda: set(_working) <= {threading.get_ident()})
    for lock in _locks:
        lock.acquire()


def _after() -> None:
    for lock in reversed(_locks):
        lock.release()
    _changed.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_after, after_in_child=_after)
