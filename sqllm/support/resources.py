"""How much memory, how many threads and how much patience a model's work may use."""

import os
import re
from dataclasses import dataclass
from typing import TypedDict

from sqllm.errors import OptionError

_SIZE = re.compile(r"\s*(\d+\.?\d*)\s*([kmgt])(i?)b?\s*", re.IGNORECASE)
LEAST_MEMORY = 256 * 10**6


class LimitOptions(TypedDict, total=False):
    memory: str | int | None  # bytes, or a size such as "4GB". Default: about half of what there is
    threads: int | None  # default: all that this process may use


class ResourceOptions(LimitOptions, total=False):
    timeout: float  # seconds to wait for another connection to release the file


@dataclass(frozen=True)
class Resources:
    memory: int | None
    threads: int
    timeout: float

    @classmethod
    def of(
        cls, memory: str | int | None = None, threads: int | None = None, timeout: float = 30
    ) -> "Resources":
        if threads is not None and threads not in range(1, 1025):
            raise OptionError(f"threads cannot be {threads}: give a number from 1 to 1024")
        if not timeout >= 0:
            raise OptionError(f"timeout cannot be {timeout}: give a number of seconds from 0 up")
        return cls(None if memory is None else parse_size(memory), threads or _cores(), timeout)


def parse_size(size: str | int) -> int:
    number = size if isinstance(size, int) else 0
    if found := _SIZE.fullmatch(str(size)):
        number = int(
            float(found[1]) * (1024 if found[3] else 1000) ** ("kmgt".index(found[2].lower()) + 1)
        )
    if not LEAST_MEMORY <= number < 2**60:
        raise OptionError(f"memory cannot be {size}: give a size of 256MB or more, such as 4GB")
    return number


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
