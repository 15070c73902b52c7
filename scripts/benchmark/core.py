"""Building, updating and scoring."""

import kenlm
from builds import Models
from measuring import (
    SQLLM,
    Bench,
    heading,
    median,
    model_bytes,
    row,
    run,
    together,
    versus,
    versus_bytes,
    warm,
)

from sqllm import Model


def run_all(bench: Bench) -> None:
    Models(bench, "en/ptb.valid.txt", 3).build()  # compiles the kernels, if they are not cached
    for order in (5, 3):
        heading(f"Large English text, order {order}", "work", "sqllm", "KenLM", "ratio")
        compare(Models(bench, "big/train.txt", order), "big/delta.txt", "big/test.txt")


def compare(models: Models, delta: str, test: str) -> None:
    bench, path = models.bench, models.path("duckdb")
    builds = [
        (models.build(), together(models.lmplz(), models.build_binary()))
        for _ in range(bench.repeats)
    ]
    build, rebuild = (median(list(costs)) for costs in zip(*builds, strict=True))
    versus("text to first score, whole process", build.seconds, rebuild.seconds)
    versus_bytes("peak memory of that", build.peak_bytes, rebuild.peak_bytes)
    versus_bytes("on disk", model_bytes(path), models.path("bin").stat().st_size)

    ours, theirs, lines = Model(path), kenlm.Model(str(models.path("bin"))), bench.lines(test)
    their_loop = warm(lambda: [theirs.score(line) for line in lines])
    versus("`score_many`", warm(lambda: ours.score_many(lines)), their_loop)
    versus("`score`, a sentence per call", warm(lambda: [ours.score(s) for s in lines]), their_loop)
    result = ours.evaluate(lines)
    their_perplexity = 10 ** (-sum(map(theirs.score, lines)) / result.tokens)
    row("perplexity", f"{result.perplexity:.4f}", f"{their_perplexity:.4f}", "")

    add = ("add", path, bench.corpora / delta, "--corpus", "delta")
    updates = [
        [
            together(run(*SQLLM, *step), models.score_one())
            for step in (add, ("remove", path, "delta"))
        ]
        for _ in range(bench.repeats)
    ]
    for verb, costs in zip(("add", "remove"), zip(*updates, strict=True), strict=True):
        versus(
            f"{verb} 1%, then score, whole process", median(list(costs)).seconds, rebuild.seconds
        )
