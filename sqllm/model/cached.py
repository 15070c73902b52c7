"""A model with a cache of the text that it is shown."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Unpack

from sqllm.model.opened import OpenedModel
from sqllm.scoring.document import Document
from sqllm.scoring.matrices import Matrix, next_log10_probs
from sqllm.scoring.options import ScoringOptions
from sqllm.scoring.prediction import Prediction, Predictor
from sqllm.text.sources import Text, batches


class CacheMethods(OpenedModel):
    def with_cache(self, **options: Unpack[ScoringOptions]) -> "CachedModel":
        """A view of the model in which the words of the text that it observes become likelier."""
        options["cache"] = True
        return CachedModel(lambda: self._provider.predictor(options))


class CachedModel:
    """Only `observe` and `clear` change the cache. It stays when its model is updated."""

    def __init__(self, empty: Callable[[], Predictor]) -> None:
        self._empty, self._lock = empty, threading.RLock()
        self.clear()

    def clear(self) -> None:
        with self._lock:
            empty = self._empty()
            assert isinstance(empty, Document)
            self._start, self._document = empty, empty.fork()

    def observe(self, text: Text) -> None:
        """Read a sentence, or several."""
        for records in batches(text):
            with self._current() as document:
                document.read(document.tokenizer.split(document.tokenizer.encode_all(records)))

    def score(self, text: str, bos: bool = True, eos: bool = True) -> float:
        """The log10 probability of a sentence that would come next."""
        with self._current() as document:
            scorer = document.scorer()
        return scorer.score(text, bool(bos), bool(eos))

    def predict(
        self, text: str = "", top: int = 10, prefix: str = "", ignore_case: bool = False
    ) -> list[Prediction]:
        """The likeliest words after the start of a sentence, observed unknown ones included."""
        with self._current() as document:
            return document.predict(text, top, prefix, ignore_case)

    def next_log10_probs(
        self, histories: Iterable[str | Sequence[str]], words: Sequence[str] | None = None
    ) -> Matrix:
        """A row for each history, and a column for each of `words` or else of the vocabulary."""
        with self._current() as document:
            return next_log10_probs(document, histories, words)

    @contextmanager
    def _current(self) -> Iterator[Document]:
        """For one thread at a time. After an update of the model, its text is read again."""
        with self._lock:
            if self._empty() is not self._start:
                words = self._document.words
                self.clear()
                self._document.read_words(words)
            yield self._document
