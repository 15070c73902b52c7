"""Notices and progress bars on standard error, and keeping text from acting on a terminal."""

import logging
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from sqllm.support import progress

if TYPE_CHECKING:
    from rich.progress import Progress

# Control characters, line separators, and the controls that reorder text.
UNPRINTABLE = "\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069"
_UNPRINTABLE = re.compile(f"[{UNPRINTABLE}]")
_QUIET_SECONDS = 0.3  # quick work gets no bar


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], text)


def in_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def by_surprisal(word: str, log10_prob: float) -> str:
    """Green above one in ten, then plain, yellow below one in a hundred, red below a thousandth."""
    colour = ("green", "reset", "yellow", "red")[int(min(max(-log10_prob, 0), 3))]
    return typer.style(printable(word), fg=colour)


class ProgressBar:
    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._task = ""
        self._quiet_since = time.monotonic()

    def show(self, task: str, done: float, total: float | None) -> None:
        if time.monotonic() - self._quiet_since < _QUIET_SECONDS:
            return
        if self._bar is None or task != self._task:
            self._start(task, total)
        assert self._bar
        self._bar.update(self._bar.task_ids[0], completed=done)

    def hide(self) -> None:
        """Clear the line for other output."""
        self._stop()
        self._quiet_since = time.monotonic()

    def _stop(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None

    def _start(self, task: str, total: float | None) -> None:
        from rich import progress as bars
        from rich.console import Console

        self._stop()
        self._task = task
        self._bar = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._bar.add_task(printable(task), total=total)
        self._bar.start()


bar = ProgressBar()


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:
            self._said.add(message)
            bar.hide()
            print("notice:", printable(message), file=sys.stderr)


@contextmanager
def reporting() -> Iterator[None]:
    handler = _Notices()
    progress.notices.addHandler(handler)
    progress.notices.setLevel(logging.INFO if sys.stderr.isatty() else logging.WARNING)
    progress.listener.set(bar.show if sys.stderr.isatty() else None)
    try:
        yield
    finally:
        bar.hide()
        progress.notices.removeHandler(handler)
