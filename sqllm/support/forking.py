"""Keeps a fork from catching another thread in work that holds locks, such as an import.

The child would inherit those locks without the thread that releases them.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class ForkGuard:
    """Make it after importing what the guarded work uses: a fork asks the newest guard first."""

    def __init__(self) -> None:
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._wait, after_in_parent=self._resume, after_in_child=self._reset
            )

    @contextmanager
    def no_fork(self) -> Iterator[None]:
        """Any number of threads can be in here at once. A fork waits for them."""
        with self._changed:
            self._working.append(threading.get_ident())
        try:
            yield
        finally:
            with self._changed:
                self._working.remove(threading.get_ident())
                self._changed.notify_all()

    def _wait(self) -> None:
        self._changed.acquire()
        self._changed.wait_for(lambda: set(self._working) <= {threading.get_ident()})

    def _resume(self) -> None:
        self._changed.release()

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._working: list[int] = getattr(self, "_working", [])
