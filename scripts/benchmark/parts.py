"""Updates under a mixture, classifying among many corpora, and a stream, on the large text."""

import statistics
import subprocess
import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from builds import Models
from measuring import SQLLM, Bench, delete_model, duration, heading, median_of, row, run, warm

from sqllm import Model

STREAM_SECONDS, SENTENCES_A_SECOND, TICKS_A_SECOND = 120, 2000, 10


def run_all(bench: Bench) -> None:
    heading("Parts and streams", "work", "time", "beside", "ratio")
    for measure in (mixture, hundred_corpora, thousand_corpora, stream):
        measure(bench)


def against(work: str, seconds: float, baseline: str, base: float) -> None:
    row(work, duration(seconds), f"{baseline}: {duration(base)}", f"{seconds / base:.2f}x")


def mixture(bench: Bench) -> None:
    models, sentences = Models(bench, "big/train.txt", 5), iter(bench.lines("big/test.txt"))
    model = models.ours()
    model.add(bench.lines("en/ptb.valid.txt")[:1000], "small")

    def add_and(use: Callable[[str], object], corpus: str) -> None:
        model.add(sentence := next(sentences), corpus, append=True)
        use(sentence)

    pooled = warm(partial(add_and, model.score, "train"), 11)
    model.configure("mix", "train=0.8,small=0.2")
    for corpus, size in {"train": "large", "small": "small"}.items():
        seconds = warm(partial(add_and, model.predict, corpus), 11)
        work = f"stored mixture: add a sentence to its {size} corpus, then predict"
        against(work, seconds, "a pooled add and score", pooled)
    delete_model(model.path)


def dealt(bench: Bench, lines: list[str], corpora: int) -> Model:
    model = Model.create(bench.work / "dealt.duckdb", 5, "whitespace")
    size = len(lines) // corpora
    with model.transaction():
        for number in range(corpora):
            model.add(lines[number * size : (number + 1) * size], f"c{number}")
    return model


def some_test_lines(bench: Bench, count: int) -> Path:
    (path := bench.work / "some.txt").write_text("\n".join(bench.lines("big/test.txt")[:count]))
    return path


def hundred_corpora(bench: Bench) -> None:
    model = dealt(bench, bench.lines("big/train.txt"), 100)
    classify = partial(run, *SQLLM, "classify", model.path, some_test_lines(bench, 1000))
    row("classify 1,000 lines over 100 corpora, first use", duration(classify().seconds), "", "")
    cached, after = median_of(bench, classify), []
    for number in range(bench.repeats):
        model.add(f"a line with the new word w{number}x", "c7", append=True)
        after.append(classify().seconds)
    against("the same, after a line is added to one", statistics.median(after), "cached", cached)
    delete_model(model.path)


def thousand_corpora(bench: Bench) -> None:
    model = dealt(bench, bench.lines("big/train.txt")[:20_000], 1000)
    limited = ("bash", "-c", 'ulimit -n 256 && exec "$@"', "-")
    classify = partial(
        run, *limited, *SQLLM, "classify", model.path, some_test_lines(bench, 10_000)
    )
    for use in ("first use", "again"):
        work = f"classify 10,000 lines over 1,000 small corpora with 256 open files, {use}"
        row(work, duration(classify().seconds), "", "")
    delete_model(model.path)


def stream(bench: Bench) -> None:
    """Each tick's sentences end with a new word, and are scoreable once the model knows that."""
    model, sentences = Models(bench, "big/train.txt", 5).ours(), cycle(bench.lines("big/test.txt"))
    marks = [f"tick{tick}mark" for tick in range(STREAM_SECONDS * TICKS_A_SECOND)]
    command = [*SQLLM, "add", model.path, "-", "--append", "--every", "1"]
    adding = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    start, delays = time.monotonic(), list[float]()

    def feed() -> None:
        assert adding.stdin
        with adding.stdin as pipe:
            for tick, mark in enumerate(marks):
                time.sleep(max(start + tick / TICKS_A_SECOND - time.monotonic(), 0))
                lines = islice(sentences, SENTENCES_A_SECOND // TICKS_A_SECOND)
                pipe.write("\n".join([*lines, mark, ""]).encode())
                pipe.flush()

    threading.Thread(target=feed).start()
    while len(delays) < len(marks) and not adding.poll():
        time.sleep(0.1)
        model.refresh()
        known = len(marks) - model.evaluate(marks).oov
        now = time.monotonic() - start
        delays += [now - tick / TICKS_A_SECOND for tick in range(len(delays), known)]
    assert adding.wait() == 0
    work = f"`add --every 1`, {SENTENCES_A_SECOND:,} sentences a second: median until scoreable"
    others = f"the longest: {duration(max(delays))}; the last: {duration(delays[-1])}"
    row(work, duration(statistics.median(delays)), others, "")
    delete_model(model.path)
