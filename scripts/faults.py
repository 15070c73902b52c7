"""Fails or kills updates at each step and at random, fills the disk, and scores beside updates.

After each fault the model must be the old one or the new one, and score as a fresh index does.
"""

import argparse
import errno
import gzip
import multiprocessing
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import NamedTuple

import duckdb

from sqllm import Model, SqllmError
from sqllm.store.connection import Database

PROCESSES = multiprocessing.get_context("fork")  # so that each child has the kernels loaded
FIRST_FORMAT = Path(__file__).parent.parent / "tests/formats/0001.duckdb.gz"
REFUSED = 3  # a child's exit status after an error of sqllm's


def text(seed: int, lines: int) -> list[str]:
    rng = random.Random(seed)
    return [
        " ".join(f"w{int(rng.paretovariate(0.4)) % 5000}" for _ in range(12)) for _ in range(lines)
    ]


PROBES = [*text(0, 100), *text(2, 50), *text(3, 50), "red fox"]
ACTIONS: dict[str, Callable[[Path], object]] = {
    "add": lambda path: Model(path).add(text(3, 200), "small", append=True),
    "add much": lambda path: Model(path).add(text(3, 17_000), "new"),
    "remove": lambda path: Model(path).remove("small"),
    "remove lines": lambda path: Model(path).remove("small", lines=text(2, 20)),
    "replace": lambda path: Model(path).add(text(3, 200), "small", replace=True),
    "config": lambda path: Model(path).configure("smoothing", "witten-bell"),
    "compact": lambda path: Model(path).compact(),
    "import": lambda path: Model.import_arpa(path, path.with_name("in.arpa")),
    "import anew": lambda path: Model.import_arpa(path, path.with_name("in.arpa")),
    "migrate": lambda path: Model(path).info(),
}


class State(NamedTuple):
    """What the store says, and what the index says."""

    rows: list[object]
    score: float
    prediction: str


def score_of(model: Model) -> float:
    return round(float(model.score_many(PROBES).sum()), 6)


def state_of(path: Path) -> State | None:
    if not path.exists():
        return None
    model = Model(path)
    score = score_of(model)  # first, so that it meets whatever index the fault left
    rows = model.sql(
        "select (select list(corpora order by name)::text from corpora), smoothing, mix, "
        "(select sum(hash(t)) from (select ngram, count, adjusted_count from ngrams) as t) "
        "from settings"
    )
    return State(list(rows), score, " ".join(word for word, _ in model.predict("w1")))


def at_each_step(visit: Callable[[str], None]) -> None:
    """Call `visit` before each SQL statement and each change to a file, in this process.

    A step's name says which lines of sqllm led to it.
    """

    def step(kind: str) -> None:
        frames = [frame for frame, _ in traceback.walk_stack(sys._getframe(2))]
        places = [
            f"{Path(frame.f_code.co_filename).stem}:{frame.f_lineno}"
            for frame in frames
            if frame.f_globals.get("__name__", "").startswith("sqllm.")
        ]
        if places and all(frame.f_code.co_name != "_find_and_load" for frame in frames):
            visit(" ".join([kind, *places[:4]]))

    def execute(self: Database, *arguments: object) -> object:
        step("SQL")
        return usual(self, *arguments)

    def audit(event: str, arguments: tuple[object, ...]) -> None:
        is_written = event == "open" and int(arguments[2]) & (os.O_RDWR | os.O_WRONLY | os.O_CREAT)
        if is_written or event in ("os.rename", "os.link", "os.remove"):
            step(event)

    usual, Database.execute = Database.execute, execute
    sys.addaudithook(audit)


def strike_at(wanted: str, how: str) -> None:
    def visit(step: str) -> None:
        nonlocal wanted
        if step == wanted:
            wanted = ""
            if how == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if step.startswith("SQL"):
                raise duckdb.IOException("No space left on device")
            raise OSError(errno.ENOSPC, "No space left on device")

    at_each_step(visit)


def child(path: Path, action: str, prepare: Callable[[], object], ready: Connection) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    prepare()
    try:
        ready.send(None)
        ACTIONS[action](path)
    except SqllmError:
        os._exit(REFUSED)
    except KeyboardInterrupt:
        os._exit(1)
    os._exit(0)


class Trials:
    def __init__(self, work: Path, seed: int, order: int, lines: int) -> None:
        self.rng, self.work, self.original = random.Random(seed), work, work / "original"
        self.original.mkdir()
        with Model.create(self.original / "m.duckdb", order, "whitespace") as model:
            model.add(text(1, lines), "large")
            model.add(text(2, 200), "small")
            model.export_arpa(self.original / "in.arpa", corpus="small")
            model.configure("mix", "*=3,small=1")  # so that a second part follows each update
        self.states: dict[str, dict[str, State | None]] = {}
        self.seconds: dict[str, float] = {}
        self.judged = 0

    def learn(self, action: str) -> None:
        """Note the states before and after it, as a fresh index has them."""
        if action in self.states:
            return
        self.states[action] = {}
        for name in ("old", "new"):
            path = self.copy(action)
            if name == "new":
                ACTIONS[action](path)
            shutil.rmtree(f"{path}.index", ignore_errors=True)
            self.states[action][name] = state_of(path)
        self.seconds[action] = self.run(self.copy(action), action)[1]

    def copy(self, action: str, folder: Path | None = None) -> Path:
        folder = (folder or self.work) / "trial"
        shutil.rmtree(folder, ignore_errors=True)
        path = Path(shutil.copytree(self.original, folder), "m.duckdb")
        if action == "import anew":
            path.unlink()
        if action == "migrate":
            path.write_bytes(gzip.decompress(FIRST_FORMAT.read_bytes()))
        return path

    def run(
        self,
        path: Path,
        action: str,
        prepare: Callable[[], object] = lambda: None,
        interfere: Callable[[int], object] = lambda _: None,
    ) -> tuple[int | None, float]:
        ours, theirs = PROCESSES.Pipe()
        process = PROCESSES.Process(target=child, args=(path, action, prepare, theirs))
        process.start()
        theirs.close()
        ours.recv()
        start = time.monotonic()
        interfere(process.pid or 0)
        process.join()
        return process.exitcode, time.monotonic() - start

    def judge(self, path: Path, action: str, allowed: tuple[str, ...] = ("old", "new")) -> str:
        """Every tenth model is also checked in full, and then updated."""
        found = state_of(path)
        outcome = next((name for name in allowed if self.states[action][name] == found), None)
        if outcome is None:
            sys.exit(f"after a fault in {action}, the model is not {' or '.join(allowed)}: {found}")
        self.judged += 1
        if found and self.judged % 10 == 0:
            if not all(finding.ok for finding in Model(path).check()):
                sys.exit(f"after a fault in {action}, the model fails its check")
            Model(path).add(["it still takes updates"], "later")
            if left := list(path.parent.glob(".*")):
                sys.exit(f"after a fault in {action}, an update did not clear away {left}")
        return outcome

    def each_step(self, action: str, how: str) -> Counter[str]:
        self.learn(action)
        with (self.work / "steps").open("w+", buffering=1) as steps:
            self.run(self.copy(action), action, lambda: at_each_step(partial(print, file=steps)))
            steps.seek(0)
            names = dict.fromkeys(steps.read().splitlines())
        outcomes = Counter[str]()
        for name in names:
            status, _ = self.run(path := self.copy(action), action, partial(strike_at, name, how))
            if status not in ((-signal.SIGKILL,) if how == "kill" else (0, REFUSED)):
                sys.exit(f"{action} ended with status {status} after a fault at {name}")
            outcomes[self.judge(path, action, ("old", "new") if status else ("new",))] += 1
        return outcomes

    def any_action(self) -> str:
        self.learn(action := self.rng.choice(list(ACTIONS)))
        return action

    def kill(self, number: signal.Signals) -> str:
        path = self.copy(action := self.any_action())

        def interfere(pid: int) -> None:
            time.sleep(self.rng.uniform(0, self.seconds[action]))
            with suppress(ProcessLookupError):
                os.kill(pid, number)

        status, _ = self.run(path, action, interfere=interfere)
        if status == 0:
            return f"finished first, {self.judge(path, action, ('new',))}"
        return f"stopped, {self.judge(path, action)}"

    def kills(self, number: signal.Signals, count: int) -> Counter[str]:
        """Goes on until that many have come in time."""
        outcomes = Counter[str]()
        while outcomes["stopped, old"] + outcomes["stopped, new"] < count:
            outcomes[self.kill(number)] += 1
        return outcomes

    def fill_disk(self, small_disk: Path | None) -> str:
        """On a small disk if there is one, else by a limit on the size of files."""
        path = self.copy(action := self.any_action(), small_disk)
        room = int(2 ** self.rng.uniform(12, 25))
        ballast = path.parent / "ballast"
        if small_disk:
            with ballast.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(small_disk).free - room)
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
        status, _ = self.run(path, action, (lambda: None) if small_disk else limit)
        ballast.unlink(missing_ok=True)
        if status not in (0, REFUSED):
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
    parser.add_argument("--each-step", nargs="*", choices=ACTIONS, default=list(ACTIONS))
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--interrupts", type=int, default=40)
    parser.add_argument("--full-disks", type=int, default=40)
    parser.add_argument("--updates", type=int, default=50)
    parser.add_argument("--order", type=int, default=4)
    parser.add_argument("--lines", type=int, default=3000, help="the size of the model")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--small-disk", type=Path, help="an empty file system of 100 MB, to fill")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        trials = Trials(Path(work), options.seed, options.order, options.lines)
        for action in options.each_step:
            for how in ("fail", "kill"):
                print(f"{how} at each step of {action}:", trials.each_step(action, how))
        print("kill -9:", trials.kills(signal.SIGKILL, options.kills))
        print("Ctrl-C:", trials.kills(signal.SIGINT, options.interrupts))
        print(
            "full disk:",
            Counter(trials.fill_disk(options.small_disk) for _ in range(options.full_disks)),
        )
        if options.updates:
            print("four scorers:", score_beside_updates(trials.copy("add"), options.updates))


if __name__ == "__main__":
    main()
