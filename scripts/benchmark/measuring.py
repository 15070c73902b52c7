"""Clocks, commands and the printing of results."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

SQLLM = (sys.executable, "-m", "sqllm")
Word = str | int | Path


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def run(*command: Word, stdin: Path | None = None, stdout: Path | None = None) -> Cost:
    """One whole process."""
    # GNU time starts the command, as a child of this large process would inherit its peak.
    words = ["/usr/bin/time", "--format", "%M", *map(str, command)]
    with (
        (stdin or Path(os.devnull)).open() as source,
        (stdout or Path(os.devnull)).open("w") as sink,
    ):
        start = time.perf_counter()
        done = subprocess.run(words, stdin=source, stdout=sink, stderr=subprocess.PIPE, text=True)
        seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{' '.join(words[3:])} failed:\n{done.stderr}")
    return Cost(seconds, int(done.stderr.split()[-1]) * 1024)


def together(*costs: Cost) -> Cost:
    return Cost(sum(cost.seconds for cost in costs), max(cost.peak_bytes for cost in costs))


def median(costs: list[Cost]) -> Cost:
    return Cost(statistics.median(c.seconds for c in costs), max(c.peak_bytes for c in costs))


def warm(call: Callable[[], object], repeats: int = 7) -> float:
    """Median seconds of a call in this process, after one call that is not counted."""
    call()
    return statistics.median(once(call) for _ in range(repeats))


def once(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def delete_model(model: Path) -> None:
    model.unlink(missing_ok=True)
    shutil.rmtree(f"{model}.index", ignore_errors=True)


def model_bytes(model: Path) -> int:
    return sum(file.stat().st_size for file in (model, *Path(f"{model}.index").iterdir()))


@dataclass
class Bench:
    corpora: Path
    work: Path
    repeats: int

    def lines(self, name: str | Path) -> list[str]:
        return (self.corpora / name).read_text("utf-8").splitlines()


def median_of(bench: Bench, command: Callable[[], Cost]) -> float:
    return median([command() for _ in range(bench.repeats)]).seconds


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def duration(seconds: float) -> str:
    for unit, size in (("µs", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s" if seconds < 999.5 else f"{seconds:,.0f} s"


def versus(work: str, ours: float, theirs: float) -> None:
    row(work, duration(ours), duration(theirs), f"{theirs / ours:.3g}x")


def versus_bytes(work: str, ours: int, theirs: int) -> None:
    row(work, f"{ours / 1e6:,.0f} MB", f"{theirs / 1e6:,.0f} MB", f"{theirs / ours:.2g}x")


def describe_machine() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("duckdb", "numba", "kenlm"))
    return f"{os.cpu_count()} cores, Python {sys.version.split()[0]}, {libraries}"
