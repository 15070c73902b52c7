"""Kills updates at random moments, fills the disk, and scores beside updates.

After each fault the model must be readable, and either the old one or the new one.
"""

import argparse
import multiprocessing
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import NamedTuple

from sqllm import Model, SqllmError

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["sqllm.model", "sqllm.lifecycle.transaction"])
ACTIONS = ("add", "add much", "remove", "replace", "compact")


def text(seed: int, lines: int) -> list[str]:
    rng = random.Random(seed)
    return [
        " ".join(f"w{int(rng.paretovariate(0.4)) % 5000}" for _ in range(12)) for _ in range(lines)
    ]


PROBES = text(0, 100) + text(2, 50) + text(3, 50)


class State(NamedTuple):
    """What the store says, and what the index says."""

    corpora: tuple[tuple[object, ...], ...]
    ngrams: int
    score: float


def score_of(model: Model) -> float:
    return round(float(model.score_many(PROBES).sum()), 6)


def state_of(path: Path) -> State:
    model = Model(path)
    score = score_of(model)  # first, so that it meets whatever index the fault left
    [(ngrams,)] = model.sql("select sum(hash(ngram, count, adjusted_count)) from ngrams")
    return State(tuple(model.sql("from corpora order by name")), ngrams, score)


def act(model: Model, action: str) -> object:
    if action == "compact":
        return model.compact()
    if action == "remove":
        return model.remove("small")
    name = "small" if action == "replace" else "new"
    return model.add(text(3, 17_000 if action == "add much" else 200), name, replace=True)


def child(path: Path, action: str, ready: Connection, file_limit: int | None) -> None:
    model = Model(path)
    model.add(
        text(2, 200), "small"
    )  # changes nothing, but loads the kernels before the clock starts
    if file_limit is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    ready.send(None)
    try:
        act(model, action)
    except SqllmError:
        os._exit(3)


class Trials:
    def __init__(self, work: Path, seed: int) -> None:
        self.rng, self.work, self.original = random.Random(seed), work, work / "original"
        self.original.mkdir()
        with Model.create(self.original / "m.duckdb", 4, "whitespace") as model:
            model.add(text(1, 3000), "large")
            model.add(text(2, 200), "small")
        self.before = state_of(model.path)
        self.after: dict[str, State] = {}
        self.seconds: dict[str, float] = {}
        for action in ACTIONS:
            self.run(path := self.copy(), action)  # compiles what the action needs
            self.seconds[action] = self.run(path := self.copy(), action)[1]
            self.after[action] = state_of(path)

    def copy(self, folder: Path | None = None) -> Path:
        folder = (folder or self.work) / "trial"
        shutil.rmtree(folder, ignore_errors=True)
        return Path(shutil.copytree(self.original, folder), "m.duckdb")

    def run(
        self,
        path: Path,
        action: str,
        interfere: Callable[[int], object] = lambda _: None,
        file_limit: int | None = None,
    ) -> tuple[int | None, float]:
        ours, theirs = PROCESSES.Pipe()
        process = PROCESSES.Process(target=child, args=(path, action, theirs, file_limit))
        process.start()
        theirs.close()
        ours.recv()
        start = time.monotonic()
        interfere(process.pid or 0)
        process.join()
        return process.exitcode, time.monotonic() - start

    def judge(self, path: Path, action: str, allowed: tuple[str, ...] = ("old", "new")) -> str:
        outcomes = {"old": self.before, "new": self.after[action]}
        found = state_of(path)
        outcome = next((name for name in allowed if outcomes[name] == found), None)
        model = Model(path)
        if outcome is None or not all(finding.ok for finding in model.check()):
            sys.exit(f"after a fault in {action}, the model is not {' or '.join(allowed)}: {found}")
        model.add(["it still takes updates"], "later")
        if left := [name for name in os.listdir(path.parent) if name.startswith(".")]:  # noqa: PTH208
            sys.exit(f"after a fault in {action}, an update did not clear away {left}")
        return outcome

    def kill(self, number: signal.Signals) -> str:
        action, path = self.rng.choice(ACTIONS), self.copy()

        def interfere(pid: int) -> None:
            time.sleep(self.rng.uniform(0, self.seconds[action]))
            with suppress(ProcessLookupError):
                os.kill(pid, number)

        status, _ = self.run(path, action, interfere)
        if status == 0:
            return f"finished first, {self.judge(path, action, ('new',))}"
        return f"stopped, {self.judge(path, action)}"

    def fill_disk(self, small_disk: Path | None) -> str:
        """On a small disk if there is one, else by a limit on the size of files."""
        action, path = self.rng.choice(ACTIONS), self.copy(small_disk)
        room = int(2 ** self.rng.uniform(12, 25))
        ballast = path.parent / "ballast"
        if small_disk:
            with ballast.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(small_disk).free - room)
        status, _ = self.run(path, action, file_limit=None if small_disk else room)
        ballast.unlink(missing_ok=True)
        if status not in (0, 3):
            sys.exit(f"with {room} bytes of room, {action} ended with status {status}")
        return (
            f"refused, {self.judge(path, action, ('old',))}"
            if status
            else f"fitted, {self.judge(path, action, ('new',))}"
        )


def scorer(path: Path, stop: Event, results: Connection, reopens: bool) -> None:
    model, seen = Model(path), Counter[float]()
    results.send(score_of(model))
    while not stop.is_set():
        if reopens:
            model = Model(path)
        else:
            model.refresh()
        seen[score_of(model)] += 1
        time.sleep(0.005)
    results.send(seen)


def score_beside_updates(path: Path, updates: int) -> str:
    stop, pipes = PROCESSES.Event(), [PROCESSES.Pipe() for _ in range(4)]
    for number, (ours, theirs) in enumerate(pipes):
        PROCESSES.Process(target=scorer, args=(path, stop, theirs, number % 2), daemon=True).start()
        theirs.close()
        ours.recv()
    model = Model(path)
    valid = {score_of(model)}
    for number in range(updates):
        if number % 10 == 9:
            model.compact()
        model.add(text(number, 50), f"c{number % 7}", replace=True)
        valid.add(score_of(model))
    stop.set()
    seen = sum((ours.recv() for ours, _ in pipes), Counter[float]())  # fails if a scorer died
    if blends := seen.keys() - valid:
        sys.exit(f"scores that belong to no revision: {blends}")
    return f"{seen.total()} scorings saw {len(seen)} of {len(valid)} revisions, and no blend"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--interrupts", type=int, default=40)
    parser.add_argument("--full-disks", type=int, default=40)
    parser.add_argument("--updates", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--small-disk", type=Path, help="an empty file system of 100 MB, to fill")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        trials = Trials(Path(work), options.seed)
        print("kill -9:", Counter(trials.kill(signal.SIGKILL) for _ in range(options.kills)))
        print("Ctrl-C:", Counter(trials.kill(signal.SIGINT) for _ in range(options.interrupts)))
        print(
            "full disk:",
            Counter(trials.fill_disk(options.small_disk) for _ in range(options.full_disks)),
        )
        print("four scorers:", score_beside_updates(trials.copy(), options.updates))


if __name__ == "__main__":
    main()
