"""Building, updating and scoring on the large English text."""

import sys
from functools import partial

from builds import Models
from measuring import (
    SQLLM,
    Bench,
    Cost,
    duration,
    heading,
    median,
    median_of,
    model_bytes,
    row,
    run,
    together,
    versus,
    versus_bytes,
    warm,
)

BARE_NUMBA = "import numba\n\n@numba.njit(cache=True)\ndef one():\n    return 1\n\none()\n"


def run_all(bench: Bench) -> None:
    for order in (5, 3):
        heading(f"Order {order}", "work", "sqllm", "KenLM", "KenLM / sqllm")
        compare(Models(bench, "big/train.txt", order))
    heading("Small text: the King James Bible", "work", "sqllm", "KenLM", "KenLM / sqllm")
    for order in (5, 3):
        small = Models(bench, "en/kjv.txt", order)
        build, rebuild = builds_of(small)
        versus(f"text to first score, order {order}", build.seconds, rebuild.seconds)
    overheads(Models(bench, "big/train.txt", 5))


def builds_of(models: Models) -> list[Cost]:
    """Ours and KenLM's, taking turns."""
    builds = [(models.build(), models.rebuild()) for _ in range(models.bench.repeats)]
    return [median(list(costs)) for costs in zip(*builds, strict=True)]


def compare_prob(models: Models, n: int) -> None:
    """The `kenlm` module has no such call. It scores the n-gram as a text without markers."""
    ours, theirs = models.ours(), models.theirs()
    ngrams = [line.split()[:n] for line in models.bench.lines("big/test.txt")]
    pairs, texts = [(words[-1], words[:-1]) for words in ngrams], list(map(" ".join, ngrams))
    versus(
        f"`prob` of a {n}-gram, one call",
        warm(lambda: [ours.prob(word, history) for word, history in pairs]) / len(ngrams),
        warm(lambda: [theirs.score(text, False, False) for text in texts]) / len(ngrams),
    )


def compare(models: Models) -> None:
    bench, path = models.bench, models.path("duckdb")
    build, rebuild = builds_of(models)
    versus("text to first score, whole process", build.seconds, rebuild.seconds)
    versus_bytes("peak memory of that", build.peak_bytes, rebuild.peak_bytes)
    versus_bytes("on disk", model_bytes(path), models.path("bin").stat().st_size)
    row("of which the index", f"{(model_bytes(path) - path.stat().st_size) / 1e6:.0f} MB", "", "")

    ours, theirs, lines = models.ours(), models.theirs(), bench.lines("big/test.txt")
    their_loop = warm(lambda: [theirs.score(line) for line in lines])
    versus("`score_many`", warm(lambda: ours.score_many(lines)), their_loop)
    versus("`score`, a sentence per call", warm(lambda: [ours.score(s) for s in lines]), their_loop)
    for n in (2, models.order):
        compare_prob(models, n)
    result = ours.evaluate(lines)
    their_perplexity = 10 ** (-sum(map(theirs.score, lines)) / result.tokens)
    row("test perplexity", f"{result.perplexity:.4f}", f"{their_perplexity:.4f}", "")
    all_text = bench.corpora / "big/en_big.txt"
    versus(
        "perplexity of 22M words, whole process",
        median_of(bench, partial(models.command, "perplexity", all_text)),
        median_of(bench, partial(models.query, all_text)),
    )

    steps = {"add": (bench.corpora / "big/delta.txt",), "remove": ("delta",)}
    updates = [
        [
            together(models.command(name, *words), models.score_one())
            for name, words in steps.items()
        ]
        for _ in range(bench.repeats)
    ]
    for name, costs in zip(steps, zip(*updates, strict=True), strict=True):
        versus(
            f"{name} 1%, then score, whole process", median(list(costs)).seconds, rebuild.seconds
        )

    sentences = iter(lines)

    def add_a_sentence() -> None:
        ours.add(sentence := next(sentences), "single", append=True)
        ours.score(sentence)

    versus("add a sentence and score it, in process", warm(add_a_sentence, 15), rebuild.seconds)
    ours.remove("single")


def overheads(models: Models) -> None:
    bench = models.bench
    heading("Overheads", "work", "time", "baseline", "its time", "ratio")

    def line(work: str, seconds: float, baseline: str, base: float) -> None:
        row(work, duration(seconds), baseline, duration(base), f"{seconds / base:.2f}x")

    (script := bench.work / "bare.py").write_text(BARE_NUMBA)
    typer = warm(partial(run, sys.executable, "-c", "import typer"))
    line("`sqllm --help`", warm(partial(run, *SQLLM, "--help")), "importing typer", typer)
    numba = warm(partial(run, sys.executable, script))
    line("`sqllm score --text`", warm(models.score_one), "a cached Numba call", numba)

    for name, text in {"English": "big/train.txt", "Chinese": "zh/news_pd1998.raw.txt"}.items():
        raw = Models(bench, text, 5, "standard")
        cut = Models(bench, raw.for_kenlm(text), 5)
        line(
            f"`add`, raw {name}",
            median_of(bench, raw.add),
            "pre-tokenized",
            median_of(bench, cut.add),
        )
        times = [
            warm(partial(m.ours().score_many, bench.lines(m.text)[:50_000])) for m in (raw, cut)
        ]
        line(f"`score_many`, raw {name}", times[0], "pre-tokenized", times[1])
