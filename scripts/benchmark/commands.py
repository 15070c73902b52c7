"""What the command line adds to a job: printing a row for each word, and compiling on first use."""

import tempfile
from functools import partial

from builds import Models
from measuring import SQLLM, Bench, delete_model, duration, heading, median_of, row, run, versus


def run_all(bench: Bench) -> None:
    word_scores(Models(bench, "big/train.txt", 5))
    first_use(bench)


def word_scores(models: Models) -> None:
    bench, text = models.bench, models.bench.corpora / "big/en_big.txt"
    models.ours(), models.theirs()  # builds those that are missing
    heading("22M words, whole process", "work", "sqllm", "`query -v word`", "KenLM / sqllm")
    theirs = median_of(bench, partial(models.query, text, "word"))
    for format in ("tsv", "jsonl", "table"):
        ours = partial(models.command, "score", text, "--words", "--format", format)
        versus(f"`score --words --format {format}`", median_of(bench, ours), theirs)


def first_use(bench: Bench) -> None:
    heading("A new installation", "command", "first use", "later")
    model = bench.work / "first.duckdb"
    commands = {
        "add": [bench.corpora / "en/ptb.valid.txt"],
        "score": ["--text", "the first score"],
        "predict": ["the"],
    }
    with tempfile.TemporaryDirectory(dir=bench.work) as kernels:

        def each() -> list[float]:
            delete_model(model)
            sqllm = ("env", f"NUMBA_CACHE_DIR={kernels}", *SQLLM)
            times = [run(*sqllm, name, model, *words).seconds for name, words in commands.items()]
            return [*times, sum(times)]

        for name, first, later in zip([*commands, "all three"], each(), each(), strict=True):
            row(name, duration(first), duration(later))
