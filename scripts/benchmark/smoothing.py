"""The other smoothing methods, tuning, prediction and generation."""

import statistics
from functools import partial

from builds import Models
from inputs import split
from measuring import Bench, duration, heading, once, row, warm

from sqllm.smoothing.registry import METHODS


def run_all(bench: Bench) -> None:
    big, lines = Models(bench, "big/train.txt", 5), bench.lines("big/test.txt")
    build = big.build().seconds
    model = big.ours()
    title = f"Methods on the large model (a build took {duration(build)})"
    heading(title, "method", "first use", "share of a build", "`score_many`", "against the default")
    for name in METHODS:
        first_use = once(partial(model.score, "the first score", smoothing=name))
        default = warm(lambda: model.score_many(lines))
        scoring = warm(partial(model.score_many, lines, smoothing=name))
        share = f"1/{build / first_use:,.0f}" if first_use < build else f"{first_use / build:.2g}"
        row(name, duration(first_use), share, duration(scoring), f"{scoring / default:.2f}x")

    heading("Tuning, prediction and generation", "work", "result")
    switch = once(lambda: (model.configure("smoothing", "witten-bell"), model.score("the")))
    model.configure("smoothing", None)
    row("store another default method and score", duration(switch))
    row("`predict`, first use", duration(once(lambda: model.predict("the"))))
    starts = [" ".join(line.split()[:length]) for length in range(8) for line in lines[::2000]]
    times = [warm(partial(model.predict, start), 3) for start in starts]
    row(
        "`predict`, top 10: median, slowest",
        f"{duration(statistics.median(times))}, {duration(max(times))}",
    )
    for temperature in (1, 0.7):
        sample = partial(model.generate, count=100, seed=0, temperature=temperature)
        words = sum(len(sentence.split()) for sentence in sample())
        row(f"`generate`, temperature {temperature}", f"{words / warm(sample, 1):,.0f} words/s")

    small, test = Models(bench, "en/ptb.train.txt", 5), bench.lines("en/ptb.test.txt")
    small.add()
    before = small.ours().perplexity(test)
    tuning = small.command("tune", bench.corpora / "en/ptb.valid.txt").seconds
    after = small.ours().perplexity(test)
    row(
        "`tune` on Penn Treebank, whole process", f"{duration(tuning)}: {before:.2f} to {after:.2f}"
    )

    compare_methods(Models(bench, "en/ptb.train.txt", 5), test, "Penn Treebank test")
    news = split(bench, "zh/news_pd1998.raw.txt")
    compare_methods(Models(bench, news.train, 5, "char"), bench.lines(news.test), "Chinese news")


def compare_methods(models: Models, test: list[str], title: str) -> None:
    models.add()
    results = models.ours().compare(test)
    heading(f"Perplexity by order: {title}", "method", *map(str, range(1, models.order + 1)))
    for name in METHODS:
        row(name, *(f"{result.perplexity:.1f}" for result in results if result.smoothing == name))
