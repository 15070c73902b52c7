"""Word classes and the cache: what they gain, and what they cost."""

import statistics
from functools import partial
from pathlib import Path

from builds import Models
from measuring import Bench, duration, heading, model_bytes, once, row, warm

from sqllm import TextFile


def by_position(bench: Bench, name: str) -> list[Path]:
    """The first 90% of a text to train on, then 5% to tune on and 5% to test on."""
    lines = bench.lines(name)
    first, second = len(lines) * 90 // 100, len(lines) * 95 // 100
    parts = {"first": lines[:first], "dev": lines[first:second], "last": lines[second:]}
    paths = [bench.work / f"{Path(name).stem}.{part}.txt" for part in parts]
    for path, some in zip(paths, parts.values(), strict=True):
        path.write_text("\n".join(some) + "\n", "utf-8")
    return paths


def run_all(bench: Bench) -> None:
    treebank = [bench.corpora / f"en/ptb.{part}.txt" for part in ("train", "valid", "test")]
    large = [bench.corpora / f"big/{part}.txt" for part in ("train", "delta", "test")]
    texts = {
        "Penn Treebank": (treebank, "whitespace"),
        "People's Daily by character": (by_position(bench, "zh/news_pd1998.raw.txt"), "char"),
        "Spanish Bible": (by_position(bench, "es/bible.raw.txt"), "standard"),
        "large English": (large, "whitespace"),
    }
    warming = Models(bench, treebank[1], 2)
    warming.add()
    warming.command("tune", treebank[1], "--classes", "--cache")  # compiles the kernels
    columns = ("plain", "classes", "untuned cache", "cache", "both", "`tune`", "KenLM builds")
    heading("Test perplexity at order 5", "text", *columns)
    for title, ((train, dev, test), tokenizer) in texts.items():
        row(title, *gains(Models(bench, train, 5, tokenizer), dev, test))
    costs(Models(bench, large[0], 5), bench.lines(large[2]))


def gains(models: Models, dev: Path, test: Path) -> list[str]:
    """The test text is read only to be scored."""

    def perplexity(**options: bool) -> str:
        return f"{models.ours().perplexity(TextFile(test), **options):.1f}"

    models.add()
    plain, untuned = perplexity(), perplexity(cache=True)
    models.command("tune", dev, "--cache")
    cache = perplexity(cache=True)
    models.ours().configure("cache", None)
    seconds = models.command("tune", dev, "--classes", "--cache").seconds
    times = duration(seconds), f"{seconds / models.rebuild().seconds:.2g}"
    return [plain, perplexity(), untuned, cache, perplexity(cache=True), *times]


def costs(models: Models, lines: list[str]) -> None:
    heading("Classes and the cache on the large model", "work", "time", "baseline", "its time")
    model, theirs = models.ours(), models.theirs()
    their_loop = duration(warm(lambda: [theirs.score(line) for line in lines]))
    for name, options in {"classes": {}, "classes and cache": {"cache": True}}.items():
        seconds = warm(partial(model.score_many, lines, **options))
        row(f"`score_many`, {name}", duration(seconds), "the `kenlm` module", their_loop)
    seconds = warm(lambda: [model.score(line) for line in lines], 3)
    row("`score`, a sentence per call, classes", duration(seconds), "the same", their_loop)

    starts = [" ".join(line.split()[: number % 8]) for number, line in enumerate(lines[1000:1300])]
    for name, classes in {"without classes": False, "with classes": True}.items():
        cached = model.with_cache(classes=classes)
        cached.observe(lines[:1000])
        pairs = [
            (
                once(partial(cached.observe, line)) + once(partial(cached.predict, start)),
                once(partial(model.predict, start, classes=classes)),
            )
            for line, start in zip(lines[999:], starts, strict=False)
        ]
        typing, plain = (duration(statistics.median(times)) for times in zip(*pairs, strict=True))
        row(f"`observe` and `predict`, {name}", typing, "`predict`", plain)

    def update_and_size() -> tuple[str, str]:
        size, sentences = model_bytes(model.path), iter(lines)
        seconds = warm(lambda: model.add(next(sentences), "single", append=True), 3)
        model.remove("single")
        return duration(seconds), f"{size / 1e6:,.0f} MB"

    with_classes = update_and_size()
    model.configure("classes", None)
    works = ("add a sentence, classes", "on disk, classes")
    for work, ours, plain in zip(works, with_classes, update_and_size(), strict=True):
        row(work, ours, "without them", plain)
