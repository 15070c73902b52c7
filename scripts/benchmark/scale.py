"""Many small updates, a memory budget, and a billion words."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from builds import Models
from measuring import Bench, delete_model, duration, heading, model_bytes, once, row, warm

from sqllm import Model

UPDATES = 1000
PERTURBED_SHARE = 0.2


def run_all(bench: Bench) -> None:
    small_updates(bench)
    columns = "build", "peak memory", "on disk", "words", "n-grams", "test perplexity"
    heading("A memory budget, order 5", "`--memory`", *columns)
    for options in ((), ("--memory", "1GB")):
        models = Models(bench, "big/train.txt", 5)
        cost = models.build(*options)
        sizes = (
            f"{n / 1e6:,.0f} MB" for n in (cost.peak_bytes, model_bytes(models.path("duckdb")))
        )
        row(options[-1] if options else "default", duration(cost.seconds), *sizes, *facts(models))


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


def perturbed(bench: Bench) -> Iterator[str]:
    """Endless copies of the large text, each with a fifth of the words swapped at random."""
    text = (bench.corpora / "big/train.txt").read_text("utf-8")
    words = np.array(text.replace("\n", " \n ").split(" "), object)
    places, random = np.flatnonzero(words != "\n"), np.random.default_rng(0)
    while True:
        copy, swapped = words.copy(), places[random.random(len(places)) < PERTURBED_SHARE]
        copy[swapped] = words[random.choice(places, len(swapped))]
        yield " ".join(copy).rstrip() + "\n"


def billion(bench: Bench) -> None:
    """It takes half an hour, and 60 GB of disk."""
    text, delta, copies = bench.work / "billion.txt", bench.work / "percent.txt", perturbed(bench)
    with text.open("w", encoding="utf-8") as file:
        file.write((bench.corpora / "big/train.txt").read_text("utf-8"))
        file.writelines(islice(copies, 47))
    lines = next(copies).splitlines(keepends=True)
    delta.write_text("".join(lines[: len(lines) * 41 // 100]), "utf-8")
    del copies, lines
    build_and_update(Models(bench, text, 5), delta)


def build_and_update(models: Models, delta: Path) -> None:
    sizes = "peak memory", "with mapped files", "peak disk", "on disk"
    columns = "time", *sizes, "words", "n-grams", "test perplexity"
    heading("A billion words, order 5, `--memory 4GB`", "work", *columns)
    memory, test = ("--memory", "4GB"), models.bench.corpora / "big/test.txt"
    steps = {
        "build": partial(models.add, *memory),
        "score one sentence": models.score_one,
        "`perplexity` of 1.1M words": partial(models.command, "perplexity", test),
        "add 1%": partial(models.command, "add", delta, *memory),
        "remove it": partial(models.command, "remove", delta.stem, *memory),
    }
    free = shutil.disk_usage(delta).free
    for work, step in steps.items():
        with ThreadPoolExecutor(1) as pool:
            idle = most_memory = anonymous_memory()
            running, least_free = pool.submit(step), free
            while wait([running], timeout=0.05).not_done:
                least_free = min(least_free, shutil.disk_usage(delta).free)
                most_memory = max(most_memory, anonymous_memory())
        cost, least_free = running.result(), min(least_free, shutil.disk_usage(delta).free)
        peaks = most_memory - idle, cost.peak_bytes, free - least_free
        cells = (f"{n / 1e9:.2f} GB" for n in (*peaks, model_bytes(models.path("duckdb"))))
        row(work, duration(cost.seconds), *cells, *facts(models))


def anonymous_memory() -> int:
    """Of the whole machine. A process's own peak includes mapped files, which Linux can evict."""
    return int(Path("/proc/meminfo").read_text().partition("AnonPages:")[2].split()[0]) * 1024


def facts(models: Models) -> tuple[str, str, str]:
    """Its words, its n-grams, and the test perplexity."""
    model = models.ours()
    info = model.info()
    return (
        f"{(info['tokens'] - info['sentences']) / 1e6:,.0f}M",
        f"{sum(order['ngrams'] for order in info['orders']) / 1e6:,.0f}M",
        f"{model.perplexity(models.bench.lines('big/test.txt')):.6f}",
    )
