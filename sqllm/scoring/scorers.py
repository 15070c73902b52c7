"""Makes a model's scorers, and keeps them for as long as they describe the same revision."""

import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from sqllm.index.components import Source
from sqllm.index.lexicon import Lexicon
from sqllm.index.snapshot import Snapshot
from sqllm.lifecycle.files import Derived, ModelFiles
from sqllm.scoring.choice import choose
from sqllm.scoring.options import Key, ScoringOptions, cache_key
from sqllm.scoring.prediction import Predictor
from sqllm.scoring.scorer import Scorer
from sqllm.support.progress import notices
from sqllm.text.tokenizers import Tokenizer

if TYPE_CHECKING:
    from sqllm.store.connection import Store


class Scorers:
    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        self._revision = ""
        self._scorers: dict[Key, Scorer] = {}
        self._predictors: dict[Key, Predictor] = {}
        self._making = threading.Lock()

    def get(self, options: ScoringOptions) -> Scorer:
        key = cache_key(options) if options else ()
        return self._scorers.get(key) or self._keep(self._scorers, key, partial(self.make, options))

    def predictor(self, options: ScoringOptions) -> Predictor:
        def make(snapshot: Snapshot, store: "Store | None") -> Predictor:
            return Predictor(self.make(options, snapshot, store), Lexicon.of(snapshot, store))

        key = cache_key(options)
        return self._predictors.get(key) or self._keep(self._predictors, key, make)

    def _keep(
        self,
        kept: dict[Key, Derived],
        key: Key,
        make: Callable[[Snapshot, "Store | None"], Derived],
    ) -> Derived:
        with self._making:
            snapshot, made = self._files.derive(make)
            if snapshot.revision != self._revision:
                self._scorers.clear()
                self._predictors.clear()
            self._revision, kept[key] = snapshot.revision, made
        return made

    def make(self, options: ScoringOptions, snapshot: Snapshot, store: "Store | None") -> Scorer:
        method, order, shares = choose(options, snapshot)
        parts = [Source(snapshot, store, corpus).component(method, order) for corpus in shares]
        if not method.normalized:
            notices.warning("%s gives scores, not probabilities: they do not sum to 1", method.name)
        tokenizer, threads = Tokenizer(snapshot.settings), self._files.resources.threads
        return Scorer(tokenizer, method, order, threads, [*shares], [*shares.values()], parts)
