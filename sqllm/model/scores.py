"""The methods of a model that score, select and continue text."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from sqllm.corpus_names import ALL_CORPORA, Mix, Patterns
from sqllm.kernels.compiler import Floats
from sqllm.model.opened import OpenedModel
from sqllm.scoring import comparison, generation, selection, sentences, words
from sqllm.scoring.options import ScoringOptions
from sqllm.scoring.prediction import Prediction
from sqllm.scoring.scorer import Scorer
from sqllm.text.records import Records
from sqllm.text.sources import Text, with_fields

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from sqllm.scoring.tuning import Tuning
    from sqllm.support.rows import Rows


class ScoreMethods(OpenedModel):
    def score(
        self, text: str, bos: bool = True, eos: bool = True, **options: Unpack[ScoringOptions]
    ) -> float:
        """The log10 probability of a sentence."""
        return self._provider.scorer(options).score(text, bool(bos), bool(eos))

    def score_many(
        self, lines: Text, bos: bool = True, eos: bool = True, **options: Unpack[ScoringOptions]
    ) -> Floats:
        """The log10 probability of each line. This is the fast way to score many."""
        totals = sentences.all_totals(self._provider.scorer(options), lines, bos, eos)
        return sentences.log10_probs(totals)

    def scores(
        self, lines: Text, **options: Unpack[ScoringOptions]
    ) -> Iterator[list[sentences.Score]]:
        """A full result for each line, in batches, as the lines are read."""
        return sentences.scores(self._provider.scorer(options), lines)

    def word_scores(
        self, lines: Text, **options: Unpack[ScoringOptions]
    ) -> Iterator[list[words.WordScore]]:
        """A result for each token, in batches, as the lines are read."""
        return words.word_scores(self._provider.scorer(options), lines)

    def score_table(
        self,
        lines: Text,
        words: bool = False,
        field: str | None = None,
        **options: Unpack[ScoringOptions],
    ) -> "Rows":
        """A row for each line or, with `words`, for each token with its place in the text."""
        from sqllm.scoring.frames import score_table

        return score_table(self._provider.scorer(options), with_fields(lines, field=field), words)

    def annotated_scores(
        self, lines: Text, prefix: str = "", **options: Unpack[ScoringOptions]
    ) -> Iterator[Records]:
        """Batches of records, each with its score as further fields."""
        return sentences.annotated_scores(self._provider.scorer(options), lines, prefix)

    def evaluate(self, lines: Text, **options: Unpack[ScoringOptions]) -> sentences.Evaluation:
        """Perplexity, with the totals behind it. Blank lines are skipped."""
        return sentences.evaluate(self._provider.scorer(options), lines)

    def perplexity(self, lines: Text, **options: Unpack[ScoringOptions]) -> float:
        return self.evaluate(lines, **options).perplexity

    def prob(
        self, word: str, history: str | Sequence[str] = (), **options: Unpack[ScoringOptions]
    ) -> float:
        """p(word | history). Start the history with `<s>` for the start of a sentence."""
        scorer = self._provider.scorer(options)
        found = scorer.quick_prob(word, history)
        return found if found >= 0 else words.probability(scorer, word, history)

    def explain(self, text: str, **options: Unpack[ScoringOptions]) -> list[words.Step]:
        """The chain rule, word by word."""
        return words.explain(self._provider.scorer(options), text)

    def scorer(self, **options: Unpack[ScoringOptions]) -> Scorer:
        """The object behind the scoring methods, for adapters. It never changes."""
        return self._provider.scorer(options)

    def register(
        self, connection: "DuckDBPyConnection", prefix: str = "", **options: Unpack[ScoringOptions]
    ) -> None:
        """Give a DuckDB connection the functions `perplexity(text)` and `log10_prob(text)`."""
        from sqllm.scoring import functions

        functions.register(lambda: self._provider.scorer(options), connection, prefix)

    # Selecting text

    def classify(
        self, lines: Text, all: bool = False, **options: Unpack[ScoringOptions]
    ) -> Iterator[list[selection.Classification]]:
        """The likeliest corpus for each line, or `all` by rank, in batches.

        `mix` gives candidates and priors.
        """
        return self._classifier(options).rows(lines, all)

    def annotated_classes(
        self, lines: Text, prefix: str = "", **options: Unpack[ScoringOptions]
    ) -> Iterator[Records]:
        """Batches of records, each with its likeliest corpus as further fields."""
        return self._classifier(options).annotate(lines, prefix)

    def _classifier(self, options: ScoringOptions) -> selection.Classifier:
        if options.get("corpus") is None:
            options["mix"] = options.get("mix") or ALL_CORPORA
        scorer = self._provider.scorer({**options, "classes": False, "cache": False})
        if not (options.get("classes") or options.get("cache")):
            return selection.Classifier(scorer, scorer.apart())
        # Each corpus needs class parts of its own, so here they are used only if asked for.
        alone: ScoringOptions = {**options, "mix": None, "classes": bool(options.get("classes"))}
        labels = scorer.mixture.labels if options.get("mix") else []
        apart = self._provider.scorers([{**alone, "corpus": label} for label in labels])
        return selection.Classifier(scorer, apart)

    def filter(self, lines: Text, **criteria: Any) -> Iterator[Any]:
        """The records that `filter_batches` keeps, as they were given."""
        batches = self.filter_batches(lines, **criteria)
        return (record for batch in batches for record in batch.as_given())

    def filter_batches(
        self,
        lines: Text,
        max_perplexity: float | None = None,
        best: float | None = None,
        against: Patterns | None = None,
        max_difference: float | None = None,
        min_perplexity: float | None = None,
        annotate: bool = False,
        prefix: str = "",
        **options: Unpack[ScoringOptions],
    ) -> Iterator[Records]:
        """Keep records within limits, or the `best` percent.

        They rank by perplexity or, with `against`, by cross-entropy less that under that corpus.
        """
        wanted = [options]
        if against is not None:
            wanted.append({**options, "corpus": against, "mix": None})
        criterion = selection.Criterion(*self._provider.scorers(wanted))
        limits = selection.Limits(min_perplexity, max_perplexity, max_difference, best)
        return criterion.select(lines, limits, prefix if annotate else None)

    # Continuing text

    def predict(
        self,
        text: str = "",
        top: int = 10,
        prefix: str = "",
        ignore_case: bool = False,
        **options: Unpack[ScoringOptions],
    ) -> list[Prediction]:
        """The likeliest words after the start of a sentence. `top=0` gives all."""
        return self._provider.predictor(options).predict(text, top, prefix, ignore_case)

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
        predictor = self._provider.predictor(options)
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
        from sqllm.lifecycle.writing import configuring
        from sqllm.store import configuration

        with configuring(self._files) as store:
            configuration.write(store, key, value)
        self.refresh()

    def tune(self, lines: Text, **options: Unpack[ScoringOptions]) -> "Tuning":
        """Fit and store a method's parameters or else what `mix`, `classes` and `cache` ask for."""
        from sqllm.scoring import tuning

        result = tuning.tune(self._files, lines, options)
        self.refresh()
        return result

    def compare(
        self, lines: Text, **options: Unpack[ScoringOptions]
    ) -> list[comparison.Comparison]:
        """A text's perplexity under each method and order."""
        order = self.scorer(corpus=options.get("corpus"), mix=options.get("mix")).order
        return list(comparison.compare(self._provider, lines, order, options))
