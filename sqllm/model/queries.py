"""The methods of a model that read its statistics."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec

from sqllm.analysis import statistics
from sqllm.corpus_names import Patterns
from sqllm.model.opened import OpenedModel
from sqllm.scoring import comparison
from sqllm.support.drafts import open_output
from sqllm.support.paths import StrPath
from sqllm.text.sources import Text, all_records

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from sqllm.store.connection import Bindings, Store
    from sqllm.support.rows import Rows

Asked = ParamSpec("Asked")


class QueryMethods(OpenedModel):
    def sql(self, query: str, parameters: "Bindings" = None) -> "Rows":
        """Run a read-only query."""
        from sqllm.support.rows import Rows

        return Rows.concatenate(self.sql_batches(query, parameters))

    def sql_batches(self, query: str, parameters: "Bindings" = None) -> Iterator["Rows"]:
        """`sql` for results too large to hold. Updates wait until the iterator is done with."""
        from sqllm.store import queries

        with self._files.reading() as store:
            yield from queries.stream(store, query, parameters)

    def engine(self) -> "Engine":
        """A read-only SQLAlchemy engine. Updates wait only while a connection is checked out."""
        from sqllm.store.engine import make_engine

        return make_engine(self._files.reading)

    def info(self) -> dict[str, Any]:
        """Settings, sizes, corpora, and n-grams and discounts per order."""
        from sqllm.store import queries

        with self._files.reading() as store:
            return queries.describe(store) | self._files.sizes()

    def ngrams(self, n: int = 1, corpus: Patterns | None = None, top: int = 20) -> "Rows":
        """The most frequent n-grams of one order. Here and below, `top=0` gives all."""
        return self._ask(statistics.ngrams, n, corpus, top)

    def counts_of_counts(self, top: int = 10) -> "Rows":
        """How many n-grams have each of the lowest counts, per order."""
        return self._ask(statistics.counts_of_counts, top)

    def collocations(self, by: str = "log-likelihood", min_count: int = 5, top: int = 20) -> "Rows":
        """The pairs of words that go together most: by `log-likelihood`, `pmi` or `t-score`."""
        return self._ask(statistics.collocations, by, min_count, top)

    def keywords(
        self,
        corpus: Patterns,
        against: Patterns | None = None,
        by: str = "log-likelihood",
        min_count: int = 1,
        top: int = 20,
    ) -> "Rows":
        """The words that are typical of a corpus: by `log-likelihood` or `log-ratio`."""
        return self._ask(statistics.keywords, corpus, against, by, min_count, top)

    def concordance(self, phrase: str, width: int = 5, top: int = 100) -> "Rows":
        """A phrase in its contexts."""
        return self._ask(statistics.concordance, phrase, width, top)

    def _ask(
        self,
        question: Callable[Concatenate["Store", Asked], "Rows"],
        *arguments: Asked.args,
        **named: Asked.kwargs,
    ) -> "Rows":
        with self._files.reading() as store:
            store.require_counts(question.__name__.replace("_", " "))
            return question(store, *arguments, **named)

    def report(self, path: StrPath, test: Text | None = None) -> None:
        """Write one self-contained HTML page. With a test text, it compares the methods."""
        from sqllm.analysis import report

        report.require_plotting()
        with open_output(Path(path), self.path, ".html", ".htm") as output:
            comparisons: list[comparison.Comparison] = []
            if test is not None:
                comparisons += comparison.compare(self._provider, all_records(test), self.order, {})
            with self._files.reading() as store:
                store.require_counts("a report")
                output.write(report.render(store, comparisons).encode())
