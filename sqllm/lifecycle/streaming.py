"""Commits a stream that may never end, at intervals.

The caller's thread reads and another commits, so Ctrl-C ends the reading and never a commit.
"""

import math
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

from sqllm.errors import BusyError, EmptyTextError, OptionError, option
from sqllm.support.progress import notices
from sqllm.text.records import Records

_MOST_WAITING = 10**6  # records; then reading pauses until they are committed


def commit_every(
    seconds: float, batches: Iterable[Records], commit: Callable[[list[Records]], None]
) -> None:
    """However the reading ends, what has arrived is committed first."""
    if not 0 < seconds < math.inf:
        raise OptionError(
            f"{option('every')} cannot be {seconds}: give a number of seconds above 0"
        )
    waiting: list[Records] = []
    has_ended = threading.Event()

    def commit_waiting() -> None:
        if arrived := waiting.copy():
            with suppress(EmptyTextError):  # only blank lines
                commit(arrived)
            del waiting[: len(arrived)]

    def keep_committing() -> None:
        started = time.monotonic()
        while not has_ended.wait(started + seconds - time.monotonic()):
            started = time.monotonic()
            try:
                commit_waiting()
            except BusyError as error:
                notices.warning("%s; the text that has arrived is kept for the next try", error)
            except Exception as error:  # the reader may not notice until more text arrives
                notices.warning("no more text can be added: %s", error)
                raise
        commit_waiting()

    with ThreadPoolExecutor(1) as pool:
        committing, arrivals = pool.submit(keep_committing), 0
        try:
            for batch in batches:
                arrivals = arrivals * bool(waiting) + len(batch.numbers)
                waiting.append(batch)
                while waiting and arrivals > _MOST_WAITING and not committing.done():
                    wait([committing], 0.1)
                if committing.done():
                    break
        finally:
            has_ended.set()
            committing.result()
