"""The public face of a model. Each method hands its work to the layer that owns it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from sqllm.errors import ModelExistsError, SqllmError
from sqllm.files import ModelFiles
from sqllm.kernels.compiler import Floats
from sqllm.mix import ALL_CORPORA, Mix
from sqllm.paths import StrPath, output_file
from sqllm.resources import ResourceOptions, Resources
from sqllm.scoring import comparison, generation, selection, sentences, words
from sqllm.scoring.choice import choose
from sqllm.scoring.options import ScoringOptions
from sqllm.scoring.prediction import Prediction
from sqllm.scoring.scorer import Scorer
from sqllm.scoring.scorers import Scorers
from sqllm.settings import DEFAULT_ORDER, DEFAULT_TOKENIZER, Settings, check_order
from sqllm.text.records import Records
from sqllm.text.sources import ReadingOptions, Text, TextFile, all_records, group_files
from sqllm.text.tokenizers import Tokenizer, tokenizer_settings

# Scoring from a current index needs neither DuckDB nor Arrow, so they are imported on use.
if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from sqllm.rows import Rows
    from sqllm.scoring.tuning import Tuning
    from sqllm.store.connection import Parameters
    from sqllm.store.update import Change, Update
    from sqllm.store.word_list import WordList


class Model:
    """An n-gram model in a DuckDB file. It holds no lock on the file between calls.

    `memory` and `threads` bound its work, and `timeout` its wait for another connection.
    """

    def __init__(self, path: StrPath, **resources: Unpack[ResourceOptions]) -> None:
        self.path = Path(os.path.realpath(path))
        self._files = ModelFiles(self.path, Resources.of(**resources))
        self._reopen = partial(type(self), self.path, **resources)
        self.refresh()

    @classmethod
    def create(
        cls,
        path: StrPath,
        order: int = DEFAULT_ORDER,
        tokenizer: str = DEFAULT_TOKENIZER,
        lowercase: bool = False,
        vocabulary: "WordList | None" = None,
        **resources: Unpack[ResourceOptions],
    ) -> Self:
        """Make an empty model. An existing file is never overwritten.

        With a `vocabulary`, which is words or a file of them, other words count as `<unk>`.
        """
        from sqllm.store import word_list

        settings = Settings(
            check_order(order),
            lowercase=bool(lowercase),
            closed_vocabulary=vocabulary is not None,
            **tokenizer_settings(tokenizer),
        )
        files = ModelFiles(Path(os.path.realpath(path)), Resources.of(**resources))
        with files.creating(settings) as store:
            if vocabulary is not None:
                word_list.enter(store, word_list.read(vocabulary, settings))
        return cls(path, **resources)

    @classmethod
    def import_arpa(
        cls,
        path: StrPath,
        arpa: StrPath,
        tokenizer: str = "whitespace",
        lowercase: bool = False,
        encoding: str = "utf-8",
        **resources: Unpack[ResourceOptions],
    ) -> Self:
        """Make a model of an ARPA file. It scores, predicts and answers SQL, but has no counts."""
        from sqllm.arpa.importing import import_arpa

        settings = Settings(lowercase=bool(lowercase), **tokenizer_settings(tokenizer))
        files = ModelFiles(Path(os.path.realpath(path)), Resources.of(**resources))
        import_arpa(Path(arpa), encoding, files, settings)
        return cls(path, **resources)

    @classmethod
    @contextmanager
    def open_or_create(
        cls,
        path: StrPath,
        order: int | None = None,
        tokenizer: str | None = None,
        lowercase: bool | None = None,
        vocabulary: "WordList | None" = None,
        **resources: Unpack[ResourceOptions],
    ) -> Iterator[Self]:
        """Open a model that has these settings. One made here is removed if it stays empty."""
        asked: dict[str, Any] = {"order": order, "tokenizer": tokenizer, "lowercase": lowercase}
        asked = {name: value for name, value in asked.items() if value is not None}
        created = None
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises for an unreadable folder)
            with suppress(ModelExistsError):  # another process was quicker
                created = cls.create(path, **asked, vocabulary=vocabulary, **resources)
        model = created or cls(path, **resources)
        model.settings.require(asked | (tokenizer_settings(tokenizer) if tokenizer else {}))
        if vocabulary is not None and not created:
            from sqllm.store import word_list

            with model._files.reading() as store:
                word_list.require(store, vocabulary)
        try:
            yield model
        except BaseException:
            if created:
                with suppress(SqllmError):
                    created._files.delete_if_empty()
            raise

    @property
    def order(self) -> int:
        return self.settings.order

    def refresh(self) -> None:
        """Pick up what other processes or other Model objects have changed."""
        snapshot = self._files.published()
        if snapshot:
            self.settings = snapshot.settings
        else:
            with self._files.reading() as store:
                self.settings = store.settings
        self._scorers = Scorers(self._files, snapshot)

    def close(self) -> None:
        """Release the memory-mapped index. It is mapped again if the model is used again."""
        self._scorers = Scorers(self._files, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen, ()

    def __repr__(self) -> str:
        return f"Model({str(self.path)!r})"

    # Updating

    def add(
        self, lines: Text, corpus: str = "default", *, append: bool = False, replace: bool = False
    ) -> "Change":
        """Count lines in. Other text under a taken name needs `append` or `replace`."""
        with self._updating() as update:
            return update.add(corpus, [lines], append, replace)

    def add_file(self, path: StrPath, corpus: str | None = None, **options: Any) -> "Change":
        """`add_files` for one file."""
        return self.add_files([path], corpus, **options)[0]

    def add_files(
        self,
        paths: Iterable[StrPath],
        corpus: str | None = None,
        *,
        append: bool = False,
        replace: bool = False,
        **reading: Unpack[ReadingOptions],
    ) -> list["Change"]:
        """Count files in, all or none. Without `corpus`, each is a corpus named after its stem."""
        groups = group_files((TextFile(path, **reading) for path in paths), corpus)
        with self._updating() as update:
            return [update.add(name, files, append, replace) for name, files in groups]

    def remove(self, corpus: str) -> "Change":
        """Take a corpus out, as if it had never been added."""
        with self._updating() as update:
            return update.remove(corpus)

    @contextmanager
    def _updating(self) -> Iterator["Update"]:
        with self._files.updating() as update:
            yield update
        self.refresh()

    # Scoring

    def score(
        self, text: str, bos: bool = True, eos: bool = True, **options: Unpack[ScoringOptions]
    ) -> float:
        """The log10 probability of a sentence."""
        return self._scorers.get(options).score(text, bool(bos), bool(eos))

    def score_many(
        self, lines: Text, bos: bool = True, eos: bool = True, **options: Unpack[ScoringOptions]
    ) -> Floats:
        """The log10 probability of each line. This is the fast way to score many."""
        totals = sentences.all_totals(self._scorers.get(options), lines, bos, eos)
        return sentences.log10_probs(totals)

    def scores(
        self, lines: Text, **options: Unpack[ScoringOptions]
    ) -> Iterator[list[sentences.Score]]:
        """A full result for each line, in batches, as the lines are read."""
        return sentences.scores(self._scorers.get(options), lines)

    def word_scores(
        self, lines: Text, **options: Unpack[ScoringOptions]
    ) -> Iterator[list[words.WordScore]]:
        """A result for each token, in batches, as the lines are read."""
        return words.word_scores(self._scorers.get(options), lines)

    def evaluate(self, lines: Text, **options: Unpack[ScoringOptions]) -> sentences.Evaluation:
        """Perplexity, with the totals behind it. Blank lines are skipped."""
        return sentences.evaluate(self._scorers.get(options), lines)

    def perplexity(self, lines: Text, **options: Unpack[ScoringOptions]) -> float:
        return self.evaluate(lines, **options).perplexity

    def prob(
        self, word: str, history: str | Sequence[str] = (), **options: Unpack[ScoringOptions]
    ) -> float:
        """p(word | history). Start the history with `<s>` for the start of a sentence."""
        return words.probability(self._scorers.get(options), word, history)

    def explain(self, text: str, **options: Unpack[ScoringOptions]) -> list[words.Step]:
        """The chain rule, word by word."""
        return words.explain(self._scorers.get(options), text)

    def scorer(self, **options: Unpack[ScoringOptions]) -> Scorer:
        """The object behind the scoring methods, for adapters. It never changes."""
        return self._scorers.get(options)

    def tokenize(self, text: str) -> list[str]:
        return Tokenizer(self.settings).words(text)

    def register(
        self, connection: "DuckDBPyConnection", prefix: str = "", **options: Unpack[ScoringOptions]
    ) -> None:
        """Give a DuckDB connection the functions `perplexity(text)` and `log10_prob(text)`."""
        from sqllm.scoring import functions

        functions.register(self._scorers.get(options), connection, prefix)

    # Selecting text

    def classify(
        self, lines: Text, **options: Unpack[ScoringOptions]
    ) -> Iterator[list[selection.Classification]]:
        """The likeliest corpus for each line, in batches. `mix` gives candidates and priors."""
        if options.get("corpus") is None:
            options["mix"] = options.get("mix") or ALL_CORPORA
        return selection.classify(self._scorers.get(options), lines)

    def filter(self, lines: Text, **criteria: Any) -> Iterator[Any]:
        """The records that `filter_batches` keeps, as they were given."""
        batches = self.filter_batches(lines, **criteria)
        return (record for batch in batches for record in batch.as_given())

    def filter_batches(
        self,
        lines: Text,
        max_perplexity: float | None = None,
        best: float | None = None,
        against: str | None = None,
        max_difference: float | None = None,
        **options: Unpack[ScoringOptions],
    ) -> Iterator[Records]:
        """Keep records up to a limit, or the `best` percent.

        They rank by perplexity or, with `against`, by cross-entropy less that under that corpus.
        """
        other = None
        if against is not None:
            other = self._scorers.get({**options, "corpus": against, "mix": None})
        criterion = selection.Criterion(self._scorers.get(options), other)
        return criterion.select(lines, max_perplexity, max_difference, best)

    # Continuing text

    def predict(
        self, text: str = "", top: int = 10, prefix: str = "", **options: Unpack[ScoringOptions]
    ) -> list[Prediction]:
        """The likeliest words after the start of a sentence. `top=0` gives all."""
        return self._scorers.predictor(options).predict(text, top, prefix)

    def generate(
        self,
        text: str = "",
        count: int = 1,
        seed: int | None = None,
        temperature: float = 1,
        max_words: int = 100,
        **options: Unpack[ScoringOptions],
    ) -> list[str]:
        """Sample sentences that start with `text`."""
        predictor = self._scorers.predictor(options)
        return list(generation.generate(predictor, text, count, seed, temperature, max_words))

    # Choosing a method

    def config(self, key: str | None = None) -> dict[str, str | float]:
        """The stored scoring defaults, or one of them."""
        from sqllm.store import configuration

        with self._files.reading() as store:
            values = configuration.read(store)
        return values if key is None else {key: values[configuration.check_key(key)]}

    def configure(self, key: str, value: float | Mix | None) -> None:
        """Store a scoring default. None resets it."""
        from sqllm.store import configuration

        with self._files.configuring() as store:
            configuration.write(store, key, value)
        self.refresh()

    def tune(self, lines: Text, **options: Unpack[ScoringOptions]) -> "Tuning":
        """Fit a method's parameters to held-out text, and store them."""
        from sqllm.scoring import tuning

        result = tuning.tune(self._files, self._scorers, all_records(lines), options)
        self.refresh()
        return result

    def compare(
        self, lines: Text, **options: Unpack[ScoringOptions]
    ) -> list[comparison.Comparison]:
        """A text's perplexity under each method and order."""
        return list(comparison.compare(self._scorers, all_records(lines), self.order, options))

    # Statistics

    def sql(self, query: str, parameters: "Parameters" = None) -> "Rows":
        """Run a read-only query."""
        from sqllm.rows import Rows

        return Rows.concatenate(self.sql_batches(query, parameters))

    def sql_batches(self, query: str, parameters: "Parameters" = None) -> Iterator["Rows"]:
        """`sql` for results too large to hold. Updates wait until the iterator is done with."""
        from sqllm.store import queries

        with self._files.reading() as store:
            yield from queries.stream(store, query, parameters)

    def info(self) -> dict[str, Any]:
        """Settings, sizes, corpora, and n-grams and discounts per order."""
        from sqllm.store import queries

        with self._files.reading() as store:
            return queries.describe(store) | self._files.sizes()

    def ngrams(self, n: int = 1, corpus: str | None = None, top: int = 20) -> "Rows":
        """The most frequent n-grams of one order. Here and below, `top=0` gives all."""
        return self._statistic("ngrams", n, corpus, top)

    def counts_of_counts(self, top: int = 10) -> "Rows":
        """How many n-grams have each of the lowest counts, per order."""
        return self._statistic("counts_of_counts", top)

    def collocations(self, by: str = "log-likelihood", min_count: int = 5, top: int = 20) -> "Rows":
        """The pairs of words that go together most: by `log-likelihood`, `pmi` or `t-score`."""
        return self._statistic("collocations", by, min_count, top)

    def keywords(
        self,
        corpus: str,
        against: str | None = None,
        by: str = "log-likelihood",
        min_count: int = 1,
        top: int = 20,
    ) -> "Rows":
        """The words that are typical of a corpus: by `log-likelihood` or `log-ratio`."""
        return self._statistic("keywords", corpus, against, by, min_count, top)

    def concordance(self, phrase: str, width: int = 5, top: int = 100) -> "Rows":
        """A phrase in its contexts."""
        return self._statistic("concordance", phrase, width, top)

    def _statistic(self, name: str, *arguments: object) -> "Rows":
        from sqllm.analysis import statistics

        with self._files.reading() as store:
            store.require_counts(name.replace("_", " "))
            rows: Rows = getattr(statistics, name)(store, *arguments)
        return rows

    def report(self, path: StrPath, test: Text | None = None) -> None:
        """Write one self-contained HTML page. With a test text, it compares the methods."""
        from sqllm.analysis import report

        report.require_plotting()
        with output_file(Path(path), self.path) as draft:
            comparisons = [] if test is None else self.compare(test)
            with self._files.reading() as store:
                store.require_counts("a report")
                draft.write_text(report.render(store, comparisons), "utf-8")

    def export_arpa(
        self,
        path: StrPath,
        prune: Sequence[int] = (),
        prune_entropy: float = 0,
        **options: Unpack[ScoringOptions],
    ) -> list[int]:
        """Write an ARPA file, compressed if its name says so. Gives the n-grams per order."""
        from sqllm.arpa import exporting

        with self._files.reading() as store, exporting.open_output(Path(path), self.path) as output:
            snapshot = self._files.current(store)
            choice = choose(options, snapshot)
            return exporting.export(store, snapshot, choice, output, prune, prune_entropy)
