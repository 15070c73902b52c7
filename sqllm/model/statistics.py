"""The methods of a model that ask about its counts and its stored text.

In all of them, `corpus` narrows the question to some corpora, `words_only` leaves out punctuation
and markers, and `top=0` gives all rows. Their modules load DuckDB, so they are imported on use.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec

from sqllm.corpus_names import Patterns
from sqllm.model.opened import OpenedModel
from sqllm.support.drafts import open_output
from sqllm.support.paths import StrPath
from sqllm.text.records import Records
from sqllm.text.sources import Text, all_records, with_fields

if TYPE_CHECKING:
    from sqllm.store.connection import Store
    from sqllm.support.rows import Rows

Asked = ParamSpec("Asked")


class StatisticsMethods(OpenedModel):
    def ngrams(
        self, n: int = 1, corpus: Patterns | None = None, top: int = 20, words_only: bool = False
    ) -> "Rows":
        """The most frequent n-grams of one length, which may be above the model's order."""
        from sqllm.analysis.statistics import ngrams

        return self._ask(ngrams, n, corpus, top, words_only)

    def counts_of_counts(
        self, top: int = 10, corpus: Patterns | None = None, words_only: bool = False
    ) -> "Rows":
        """How many n-grams have each of the lowest counts, per order."""
        from sqllm.analysis.statistics import counts_of_counts

        return self._ask(counts_of_counts, top, corpus, words_only)

    def collocations(
        self,
        by: str = "log-likelihood",
        min_count: int = 5,
        top: int = 20,
        corpus: Patterns | None = None,
        words_only: bool = False,
    ) -> "Rows":
        """The pairs of words that go together most: by `log-likelihood`, `pmi` or `t-score`."""
        from sqllm.analysis.statistics import collocations

        return self._ask(collocations, by, min_count, top, corpus, words_only)

    def keywords(
        self,
        corpus: Patterns,
        against: Patterns | None = None,
        by: str = "log-likelihood",
        min_count: int = 1,
        top: int = 20,
        n: int = 1,
        words_only: bool = False,
    ) -> "Rows":
        """The words or n-grams that are typical of a corpus: by `log-likelihood` or `log-ratio`."""
        from sqllm.analysis.statistics import keywords

        return self._ask(keywords, corpus, against, by, min_count, top, n, words_only)

    def concordance(
        self,
        phrase: str,
        width: int = 5,
        top: int = 100,
        pattern: bool = False,
        ignore_case: bool = False,
        corpus: Patterns | None = None,
        words_only: bool = False,
    ) -> "Rows":
        """A phrase in its contexts. With `pattern`, it is read as `search` reads it."""
        from sqllm.analysis.searching import concordance

        return self._ask(concordance, phrase, width, top, pattern, ignore_case, corpus, words_only)

    def search(
        self,
        pattern: str,
        top: int = 20,
        ignore_case: bool = False,
        corpus: Patterns | None = None,
        words_only: bool = False,
    ) -> "Rows":
        """What fits a pattern, commonest first: `_` is any token, `*` any characters within one."""
        from sqllm.analysis.searching import search

        return self._ask(search, pattern, top, ignore_case, corpus, words_only)

    def trends(
        self, phrases: str | Sequence[str], corpus: Patterns | None = None, words_only: bool = False
    ) -> "Rows":
        """How often each phrase occurs in each corpus, in order of the corpora's names."""
        from sqllm.analysis.searching import trends

        return self._ask(trends, phrases, corpus, words_only)

    def overlap(
        self,
        lines: Text,
        n: int = 13,
        corpus: Patterns | None = None,
        words_only: bool = False,
        field: str | None = None,
    ) -> "Rows":
        """For each line: its n-grams, those in the stored text, and the tokens within those."""
        from sqllm.support.rows import Rows

        text = with_fields(lines, field=field)
        return Rows.concatenate(self.overlap_batches(text, n, corpus, words_only))

    def overlap_batches(
        self, lines: Text, n: int = 13, corpus: Patterns | None = None, words_only: bool = False
    ) -> Iterator["Rows"]:
        """`overlap` for texts too large to hold."""
        from sqllm.analysis.overlap import Overlap

        return Overlap(self._files, n, corpus, words_only).rows(lines)

    def annotated_overlap(
        self,
        lines: Text,
        prefix: str = "",
        n: int = 13,
        corpus: Patterns | None = None,
        words_only: bool = False,
    ) -> Iterator[Records]:
        """Batches of records, each with its overlap as further fields."""
        from sqllm.analysis.overlap import Overlap

        return Overlap(self._files, n, corpus, words_only).annotate(lines, prefix)

    def report(
        self, path: StrPath, test: Text | None = None, corpus: Patterns | None = None
    ) -> None:
        """Write one self-contained HTML page. With a test text, it compares the methods."""
        from sqllm.analysis import report

        report.require_plotting()
        with open_output(Path(path), self.path, ".html", ".htm") as output:
            tested = None
            if test is not None:
                tested = report.evaluate_methods(
                    self._provider, all_records(test), self.order, corpus
                )
            with self._files.reading() as store:
                store.require_counts("a report")
                output.write(report.render(store, corpus, tested).encode())

    def _ask(
        self,
        question: Callable[Concatenate["Store", Asked], "Rows"],
        *arguments: Asked.args,
        **named: Asked.kwargs,
    ) -> "Rows":
        with self._files.reading() as store:
            store.require_counts(question.__name__.replace("_", " "))
            return question(store, *arguments, **named)
