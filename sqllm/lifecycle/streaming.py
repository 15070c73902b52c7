"""Commits a stream that may never end, at intervals.

The caller's thread reads and another commits, so Ctrl-C ends the reading and never a commit.
"""

import math
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait

from sqllm.errors import BusyError, EmptyTextError, OptionError, option
from sqllm.store.update import Change
from sqllm.support.progress import notices
from sqllm.text.records import Records

_PAUSE_SECONDS = 0.1
_MOST_WAITING = 10**6  # records; then reading pauses until they are committed


def commit_every(
    seconds: float,
    batches: Iterable[Records],
    commit: Callable[[list[Records]], list[Change]],
    on_commit: Callable[[Change], object],
) -> None:
    """However the reading ends, what has arrived is committed first."""
    if not 0 < seconds < math.inf:
        raise OptionError(
            f"{option('every')} cannot be {seconds}: give a number of seconds above 0"
        )
    waiting: list[Records] = []
    has_ended, is_abandoned = threading.Event(), threading.Event()

    def commit_waiting() -> None:
        arrived, changes = waiting.copy(), []
        try:
            changes = commit(arrived)
        except EmptyTextError:  # only blank lines
            pass
        except BusyError as error:
            notices.warning("%s. What has arrived waits for the next try", error)
            is_abandoned.wait(_PAUSE_SECONDS)
            return
        del waiting[: len(arrived)]
        for change in changes:
            on_commit(change)

    def keep_committing() -> None:
        started = time.monotonic()
        try:
            while not is_abandoned.is_set() and (not has_ended.is_set() or waiting):
                has_ended.wait(started + seconds - time.monotonic())
                started = time.monotonic()
                if waiting:
                    commit_waiting()
        except Exception as error:  # the reader may not notice until more text arrives
            notices.warning("no more text can be added: %s", error)
            raise

    with ThreadPoolExecutor(1) as pool:
        committing, arrivals = pool.submit(keep_committing), 0
        try:
            for batch in batches:
                arrivals = len(batch.numbers) + (arrivals if waiting else 0)
                waiting.append(batch)
                while waiting and arrivals > _MOST_WAITING and not committing.done():
                    wait([committing], _PAUSE_SECONDS)
                if committing.done():
                    break
        finally:
            has_ended.set()
            try:
                committing.result()
            finally:
                is_abandoned.set()  # by a second Ctrl-C
                wait([committing])
                if lost := sum(len(batch.numbers) for batch in waiting):
                    notices.warning("the last %s record(s) were not added", f"{lost:,}")
