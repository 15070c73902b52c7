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
from sqllm.paths import StrPath
from sqllm.scoring import sentences, words
from sqllm.scoring.options import ScoringOptions
from sqllm.scoring.scorers import Scorers
from sqllm.settings import DEFAULT_ORDER, DEFAULT_TOKENIZER, Settings, check_order
from sqllm.text.sources import Text, TextFile, group_files
from sqllm.text.tokenizers import Tokenizer

# Scoring from a current index needs neither DuckDB nor Arrow, so they are imported on use.
if TYPE_CHECKING:
    from sqllm.rows import Rows
    from sqllm.store.connection import Parameters
    from sqllm.store.update import Change, Update


class Model:
    """An n-gram model in a DuckDB file. It holds no lock on the file between calls.

    `timeout` is how many seconds a call waits for another connection to release the file.
    """

    def __init__(self, path: StrPath, *, timeout: float = 30) -> None:
        self.path = Path(os.path.realpath(path))
        self._files = ModelFiles(self.path, timeout)
        self._reopen = partial(type(self), self.path, timeout=timeout)
        self.refresh()

    @classmethod
    def create(
        cls,
        path: StrPath,
        order: int = DEFAULT_ORDER,
        tokenizer: str = DEFAULT_TOKENIZER,
        lowercase: bool = False,
        **opening: Any,
    ) -> Self:
        """Make an empty model. An existing file is never overwritten."""
        from sqllm.store import schema

        settings = Settings(check_order(order), tokenizer, bool(lowercase))
        Tokenizer(settings)  # refuses an unknown one
        schema.create(Path(os.path.realpath(path)), settings)
        return cls(path, **opening)

    @classmethod
    @contextmanager
    def open_or_create(
        cls,
        path: StrPath,
        order: int | None = None,
        tokenizer: str | None = None,
        lowercase: bool | None = None,
        **opening: Any,
    ) -> Iterator[Self]:
        """Open a model that has these settings. One made here is removed if it stays empty."""
        asked: dict[str, Any] = {"order": order, "tokenizer": tokenizer, "lowercase": lowercase}
        asked = {name: value for name, value in asked.items() if value is not None}
        created = None
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises for an unreadable folder)
            with suppress(ModelExistsError):  # another process was quicker
                created = cls.create(path, **asked, **opening)
        model = created or cls(path, **opening)
        model.settings.require(asked)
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
        encoding: str = "utf-8",
    ) -> list["Change"]:
        """Count files in, all or none. Without `corpus`, each is a corpus named after its stem."""
        groups = group_files((TextFile(path, encoding) for path in paths), corpus)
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
        return self._scorers.get(options).score(text, bos, eos)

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

    def tokenize(self, text: str) -> list[str]:
        return Tokenizer(self.settings).words(text)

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
