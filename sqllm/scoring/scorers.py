"""Makes a model's scorers, and keeps them for as long as they describe the same revision."""

import threading
from functools import partial
from typing import TYPE_CHECKING

from sqllm.errors import ModelError
from sqllm.files import ModelFiles
from sqllm.index.snapshot import Snapshot
from sqllm.parallel import available_cores
from sqllm.scoring.options import ScoringOptions, cache_key
from sqllm.scoring.scorer import Scorer
from sqllm.settings import check_order
from sqllm.smoothing.registry import find_method
from sqllm.text.tokenizers import Tokenizer

if TYPE_CHECKING:
    from sqllm.store.connection import Store


class Scorers:
    def __init__(self, files: ModelFiles, snapshot: Snapshot | None) -> None:
        self._files = files
        self._snapshot = snapshot
        self._made: dict[tuple[object, ...], Scorer] = {}
        self._making = threading.Lock()

    def get(self, options: ScoringOptions) -> Scorer:
        key = cache_key(options) if options else ()
        if scorer := self._made.get(key):
            return scorer
        with self._making:
            snapshot, scorer = self._files.derive(self._snapshot, partial(self._make, options))
            if not self._snapshot or snapshot.revision != self._snapshot.revision:
                self._made = {}
            self._snapshot, self._made[key] = snapshot, scorer
        return scorer

    def _make(self, options: ScoringOptions, snapshot: Snapshot, store: "Store | None") -> Scorer:
        settings = snapshot.settings
        if not snapshot.tokens:
            raise ModelError(f"{self._files.path} holds no text, so it cannot score: add some")
        smoothing, order = options.get("smoothing"), options.get("order")
        method = find_method(settings.smoothing if smoothing is None else smoothing)
        order = check_order(settings.order if order is None else order, settings.order)
        weights = snapshot.weights(method, order, store)
        return Scorer(
            Tokenizer(settings), snapshot.index, weights, method, order, available_cores()
        )
