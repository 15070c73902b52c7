"""How long work tells its caller where it is. The library itself never prints."""

import logging
from collections.abc import Callable
from contextvars import ContextVar

Listener = Callable[[str, float, float | None], None]

listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
notices = logging.getLogger("sqllm")
notices.addHandler(logging.NullHandler())


def report(task: str, done: float = 0, total: float | None = None) -> None:
    """Say that `done` out of `total` units of the current task are finished."""
    if listen := listener.get():
        listen(task, done, total)
