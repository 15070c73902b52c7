"""Every other command, from a cold process, and its Python call, warm."""

import compileall
import shutil
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import nltk
import pyarrow as pa
from builds import Models
from inputs import split
from measuring import SQLLM, Bench, Cost, Word, delete_model, duration, heading, once, row, run
from nltk.lm.preprocessing import padded_everygram_pipeline

import sqllm
from sqllm import Model

# NLTK is timed on texts up to this size. The large one would take it too long.
NLTK_BYTES = 10**7


class Call(NamedTuple):
    name: str
    command: list[Word] | Callable[[], Cost] | None
    python: Callable[[], object]
    peer: Callable[[], object] | None = None


def compile_kernels(models: Models) -> None:
    """So that no timing includes compiling, which happens once per installation."""
    compileall.compile_dir(Path(sqllm.__file__).parent, quiet=1)  # as pip does
    models.build()
    copy = models.path("copy.duckdb")
    for words in ("predict the", f"export {models.path('arpa')}", "explain the", "check"):
        models.command(*words.split())
    models.ours().add("one more sentence")
    Model.import_arpa(copy, models.path("arpa")).score_many(["the"])


def run_all(bench: Bench) -> None:
    news = split(bench, "zh/news_pd1998.raw.txt")
    texts = {
        "Penn Treebank": ("en/ptb.train.txt", "en/ptb.test.txt", "whitespace"),
        "raw Chinese news": (news.train, news.test, "standard"),
        "the large text": ("big/train.txt", "big/test.txt", "whitespace"),
    }
    for title, (train, test, tokenizer) in texts.items():
        timed = [dict(Subject(Models(bench, train, n, tokenizer), test).timings()) for n in (3, 5)]
        heading(f"Order 3 / order 5 on {title}", "call", "command", "Python", "peer")
        for name in timed[0]:
            pairs = zip(timed[0][name], timed[1][name], strict=True)
            row(name, *(" / ".join(map(duration, pair)) if pair[0] else "" for pair in pairs))


class Subject:
    """A model with a second corpus, and what its calls need."""

    def __init__(self, models: Models, test: Any) -> None:
        self.models, self.test = models, models.bench.corpora / test
        self.lines = models.bench.lines(test)
        self.model = models.ours()
        self.model.add(self.lines[::10], "other")
        self.kenlm = models.theirs()
        self.cut = models.bench.lines(models.for_kenlm(test))

    @cached_property
    def sentences(self) -> list[list[str]]:
        return [
            line.split()
            for line in self.models.bench.lines(self.models.for_kenlm(self.models.text))
        ]

    def timings(self) -> Iterator[tuple[str, tuple[float, float, float]]]:
        for name, command, python, peer in self.calls():
            first = once(python)  # derives what the call needs, for the command too
            seconds = once(python) if first < 5 else first
            process = (
                partial(self.models.command, *command) if isinstance(command, list) else command
            )
            cold = process().seconds if process else 0
            yield name, (cold, seconds, once(peer) if peer else 0)
        delete_model(self.model.path)

    def calls(self) -> Iterator[Call]:
        model, models, test, lines, kenlm = (
            self.model,
            self.models,
            self.test,
            self.lines,
            self.kenlm,
        )
        line, cut = lines[1], self.cut
        words = cut[1].split()[:2]
        start, arpa, page = " ".join(words), models.path("ours.arpa"), models.path("html")
        small = (models.bench.corpora / models.text).stat().st_size < NLTK_BYTES
        if small:
            reference = nltk.lm.WittenBellInterpolated(models.order)
            reference.fit(*padded_everygram_pipeline(models.order, self.sentences))
            tokens = [word for sentence in self.sentences for word in sentence]

        def if_small(peer: Callable[[], object]) -> Callable[[], object] | None:
            return peer if small else None

        def collocations() -> object:
            finder = nltk.BigramCollocationFinder.from_words(tokens)
            finder.apply_freq_filter(5)
            return finder.nbest(nltk.BigramAssocMeasures.likelihood_ratio, 20)

        text, shards, copy = (
            models.bench.corpora / models.text,
            models.path("counts"),
            models.path("copy"),
        )
        settings = ("--order", models.order, "--tokenizer", models.tokenizer)

        def afresh(work: Callable[..., Any], *arguments: object) -> Callable[[], Any]:
            def repeatable() -> Any:
                shutil.rmtree(shards, ignore_errors=True)
                delete_model(copy)
                return work(*arguments)

            return repeatable

        def registered() -> object:
            model.register(client := duckdb.connect())
            client.register("docs", pa.table({"text": lines}))
            return client.execute("select min(perplexity(text)) from docs").fetchall()

        def their_loop() -> object:
            return [kenlm.score(line) for line in cut]

        top = "select ngram, count from ngrams where n = 2 order by count desc limit 20"
        yield from (
            Call(
                "`Model`, `score` (KenLM)",
                ["score", "--text", line],
                lambda: Model(model.path).score(line),
                lambda: models.theirs().score(cut[1]),
            ),
            Call(
                "`scores` (`query`)",
                ["score", test],
                lambda: list(model.scores(lines)),
                lambda: models.query(test, "sentence"),
            ),
            Call(
                "`word_scores` (`query`)",
                ["score", test, "--words"],
                lambda: list(model.word_scores(lines)),
                lambda: models.query(test, "word"),
            ),
            Call(
                "`perplexity` (`query`)",
                ["perplexity", test],
                lambda: model.perplexity(lines),
                lambda: models.query(test),
            ),
            Call(
                "`explain` (KenLM)",
                ["explain", line],
                lambda: model.explain(line),
                lambda: list(kenlm.full_scores(cut[1])),
            ),
            Call(
                "`prob` (KenLM)",
                None,
                lambda: model.prob(words[1], words[:1]),
                lambda: kenlm.score(start, False, False),
            ),
            Call("`tokenize`", None, lambda: model.tokenize(line)),
            Call("`register` (KenLM)", None, registered, their_loop),
            Call(
                "`filter` (KenLM)",
                ["filter", test, "--best", 30],
                lambda: list(model.filter(lines, best=30)),
                their_loop,
            ),
            Call("`classify`", ["classify", test], lambda: list(model.classify(lines))),
            Call(
                "`predict` (NLTK)",
                ["predict", start],
                lambda: model.predict(start),
                if_small(lambda: sorted(reference.score(word, words) for word in reference.vocab)),
            ),
            Call(
                "`generate`, 20 words (NLTK)",
                ["generate", "--max-words", 20],
                lambda: model.generate(count=4, seed=0, max_words=5),
                if_small(lambda: reference.generate(20, ["<s>"], random_seed=0)),
            ),
            Call("`info`", ["info"], model.info),
            Call("`config`", ["config"], model.config),
            Call("`sql`", ["sql", top], lambda: model.sql(top)),
            Call(
                "`ngrams` (NLTK)",
                ["ngrams", "-n", 2],
                lambda: model.ngrams(2),
                if_small(lambda: nltk.FreqDist(nltk.bigrams(tokens)).most_common(20)),
            ),
            Call("`counts_of_counts`", ["counts-of-counts"], model.counts_of_counts),
            Call(
                "`collocations` (NLTK)",
                ["collocations"],
                model.collocations,
                if_small(collocations),
            ),
            Call("`keywords`", ["keywords", "other"], lambda: model.keywords("other")),
            Call(
                "`concordance` (NLTK)",
                ["concordance", start],
                lambda: model.concordance(start),
                if_small(lambda: nltk.Text(tokens).concordance_list(words)),
            ),
            Call("`report`", ["report", page], lambda: model.report(page)),
            Call(
                "`export_arpa` (`lmplz`)",
                ["export", arpa],
                lambda: model.export_arpa(arpa),
                models.lmplz,
            ),
            Call(
                "pruned `export_arpa` (`lmplz`)",
                ["export", arpa, "--prune", 0, 1],
                lambda: model.export_arpa(arpa, [0, 1]),
                lambda: models.lmplz("--prune", 0, 1, output="ours.arpa"),
            ),
            Call(
                "`import_arpa` (`build_binary`)",
                afresh(run, *SQLLM, "import", copy, models.path("arpa")),
                afresh(Model.import_arpa, copy, models.path("arpa")),
                lambda: run("build_binary", models.path("arpa"), arpa),
            ),
            Call(
                "`count`",
                afresh(run, *SQLLM, "count", text, shards, *settings),
                afresh(sqllm.count, text, shards, models.order, models.tokenizer),
            ),
            Call("`compare`", ["compare", test], lambda: model.compare(lines)),
            Call("`tune`", ["tune", test], lambda: model.tune(lines)),
            Call(
                "`configure`", ["config", "additive.k", 2], lambda: model.configure("additive.k", 3)
            ),
            Call("`check`", ["check"], model.check),
            Call("`compact`", ["compact"], model.compact),
        )
