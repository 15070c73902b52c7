"""Many small updates, a memory budget, and ten times the text."""

from functools import partial
from pathlib import Path

import numpy as np
from builds import Models
from measuring import Bench, delete_model, duration, heading, model_bytes, once, row, warm

from sqllm import Model

UPDATES = 1000
PERTURBED_SHARE = 0.2


def run_all(bench: Bench) -> None:
    small_updates(bench)
    heading(
        "Memory and growth, order 5",
        "text",
        "`--memory`",
        "build",
        "per word",
        "peak",
        "n-grams",
        "on disk",
        "test perplexity",
    )
    test = bench.lines("big/test.txt")
    for text, options in (
        ("big/train.txt", ()),
        ("big/train.txt", ("--memory", "1GB")),
        (tenfold(bench), ("--memory", "1GB")),
    ):
        models = Models(bench, text, 5)
        cost, model = models.build(*options), models.ours()
        facts = model.info()
        words = facts["tokens"] - facts["sentences"]
        row(
            f"{words / 1e6:.0f}M words",
            options[-1] if options else "default",
            duration(cost.seconds),
            f"{cost.seconds / words * 1e6:.2f} µs",
            f"{cost.peak_bytes / 1e6:,.0f} MB",
            f"{sum(order['ngrams'] for order in facts['orders']) / 1e6:.0f}M",
            f"{model_bytes(model.path) / 1e6:,.0f} MB",
            f"{model.perplexity(test):.6f}",
        )
        delete_model(model.path)


def small_updates(bench: Bench) -> None:
    heading(
        f"{UPDATES:,} updates of one sentence, on Penn Treebank at order 3",
        "",
        "updated",
        "fresh",
        "ratio",
    )
    updated, extra = (
        Models(bench, "en/ptb.train.txt", 3).ours(),
        bench.lines("en/ptb.valid.txt")[:UPDATES],
    )
    seconds = once(lambda: [updated.add(line, "extra", append=True) for line in extra])
    fresh = Model.create(bench.work / "fresh.duckdb", 3, "whitespace")
    fresh.add(bench.lines("en/ptb.train.txt") + extra)
    lines = bench.lines("en/ptb.test.txt") * 10
    times = [warm(partial(model.score_many, lines), 15) for model in (updated, fresh)]
    sizes = [model_bytes(model.path) for model in (updated, fresh)]
    row("`score_many`", *map(duration, times), f"{times[0] / times[1]:.2f}x")
    row("on disk", *(f"{size / 1e6:.1f} MB" for size in sizes), f"{sizes[0] / sizes[1]:.2f}x")
    row("one update", duration(seconds / UPDATES), "", "")
    delete_model(updated.path)


def tenfold(bench: Bench) -> Path:
    """The text, then nine copies in which a fifth of the words are swapped for others of it."""
    text = (bench.corpora / "big/train.txt").read_text("utf-8")
    words = np.array(text.replace("\n", " \n ").split(" "), object)
    places, random = np.flatnonzero(words != "\n"), np.random.default_rng(0)
    with (path := bench.work / "tenfold.txt").open("w", encoding="utf-8") as file:
        file.write(text)
        for _ in range(9):
            copy, swapped = words.copy(), places[random.random(len(places)) < PERTURBED_SHARE]
            copy[swapped] = words[random.choice(places, len(swapped))]
            file.write(" ".join(copy).rstrip() + "\n")
    return path
