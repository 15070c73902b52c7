"""The main operations on small English, raw Chinese and Spanish text, with each tokenizer."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import rjieba
import sentencepiece
from builds import Models
from measuring import Bench, duration, heading, row, together, versus, warm


class Split(NamedTuple):
    train: Path
    delta: Path
    test: Path


def split(bench: Bench, name: str) -> Split:
    """A twentieth of a text to test on, and a hundredth to add later."""
    parts: dict[str, list[str]] = {"train": [], "delta": [], "test": []}
    for number, line in enumerate(bench.lines(name)):
        parts["test" if number % 20 == 0 else "delta" if number % 100 == 1 else "train"].append(
            line
        )
    paths = [bench.work / f"{Path(name).stem}.{part}.txt" for part in parts]
    for path, lines in zip(paths, parts.values(), strict=True):
        path.write_text("\n".join(lines) + "\n", "utf-8")
    return Split(*paths)


def pieces(bench: Bench, text: Path) -> str:
    prefix = bench.work / f"{text.stem}.pieces"
    sentencepiece.SentencePieceTrainer.train(
        input=text, model_prefix=prefix, vocab_size=8000, model_type="bpe", minloglevel=2
    )
    return f"sentencepiece:{prefix}.model"


def run_all(bench: Bench) -> None:
    operations = ("build", "add 1%", "`score_many`", "`score`", "`perplexity` command")
    heading("Time, and KenLM's time over it", "text", "tokenizer", "order", *operations)
    texts = {
        "Penn Treebank": ("en/ptb.train.txt", ["whitespace", "standard"]),
        "Chinese news": ("zh/news_pd1998.raw.txt", ["standard", "char", "jieba", "pieces"]),
        "Spanish Bible": ("es/bible.raw.txt", ["standard", "pieces"]),
    }
    segmented = []
    for title, (name, tokenizers) in texts.items():
        parts = split(bench, name)
        for tokenizer in tokenizers:
            choice = pieces(bench, parts.train) if tokenizer == "pieces" else tokenizer
            for order in (3, 5):
                models, kind = Models(bench, parts.train, order, choice), choice.partition(":")[0]
                row(title, kind, order, *measure(models, parts))
                if order == 5 and kind in ("jieba", "sentencepiece"):
                    for way, times in with_tokenizing(models, bench.lines(parts.test)).items():
                        segmented.append((f"{title}, {kind}, {way}", *times))
    heading("`score_many` on new raw text", "work", "sqllm", "the tokenizer and KenLM", "ratio")
    for result in segmented:
        versus(*result)


def with_tokenizing(models: Models, lines: list[str]) -> dict[str, tuple[float, float]]:
    """Our time and theirs, for each way in which a user would join the tokenizer to KenLM."""
    if models.tokenizer == "jieba":
        ways = {"in a loop": partial(map, rjieba.cut)}
    else:
        processor = sentencepiece.SentencePieceProcessor(models.tokenizer.partition(":")[2])
        cut = partial(processor.encode, out_type=str)
        ways = {"in a loop": partial(map, cut), "as a batch on all cores": cut}
    ours, score = warm(partial(models.ours().score_many, lines)), models.theirs().score
    return {
        way: (ours, warm(lambda cut=cut: [score(" ".join(words)) for words in cut(lines)]))
        for way, cut in ways.items()
    }


def measure(models: Models, parts: Split) -> list[str]:
    bench = models.bench
    build, rebuild = models.build().seconds, models.rebuild().seconds
    ours, theirs = models.ours(), models.theirs()
    lines, cut = bench.lines(parts.test), bench.lines(models.for_kenlm(parts.test))
    their_loop = warm(lambda: [theirs.score(line) for line in cut])
    scoring = [
        (warm(partial(ours.score_many, lines)), their_loop),
        (warm(lambda: [ours.score(line) for line in lines]), their_loop),
        (models.command("perplexity", parts.test).seconds, models.query(parts.test).seconds),
    ]
    update = together(models.command("add", parts.delta), models.score_one()).seconds
    pairs = [(build, rebuild), (update, rebuild), *scoring]
    return [f"{duration(mine)} ({peer / mine:.2g}x)" for mine, peer in pairs]
