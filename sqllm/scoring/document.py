"""Prediction with a cache: a document that grows, and the words that may come next in it."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sqllm.kernels.recent import CAPACITY
from sqllm.kernels.splitting import Tokens
from sqllm.scoring.cache import Cache, CachingScorer, hear
from sqllm.scoring.prediction import Distributions, NextWords, Predictor
from sqllm.scoring.words import log10
from sqllm.settings import BOS, EOS, MAX_ORDER, UNK
from sqllm.text.tokenizers import spelled, verbatim

_OUTSIDE = -1  # the rank of a word that the vocabulary lacks


class Document(Predictor):
    """Predicts after the text that it has read. Immutable, so threads can share it."""

    def __init__(self, scorer: CachingScorer, distributions: Distributions) -> None:
        super().__init__(scorer, distributions)
        self._scorer, self._cache = scorer, Cache(scorer.mixture.seed)
        # The latest tokens, markers included: at least those that the cache holds.
        self.words, self._ranks = np.zeros(0, object), np.zeros(0, np.int64)

    def scorer(self) -> CachingScorer:
        """One that goes on from the end of the document."""
        return self._scorer.using(self._cache.fork())

    def followed_by(self, tokens: Tokens) -> Self:
        longer = self._with_words(spelled(tokens))
        longer._cache.read(hear(self._scorer.mixture, tokens))
        return longer

    def followed_by_words(self, words: Sequence[str]) -> Self:
        """Whole sentences with their markers, except that the first may lack its start."""
        if not words:
            return self
        tokens, places = verbatim(words), np.arange(len(words))
        starts = np.maximum.accumulate(places * (np.array(words, object) == BOS))
        depths = np.minimum(places - starts, MAX_ORDER).astype(np.uint8)
        return self.followed_by(tokens._replace(depths=depths))

    def next_words(self, context: Sequence[str]) -> NextWords:
        """The context's own words count as read."""
        longer = self._with_words(context)
        heard = hear(self._scorer.mixture, verbatim([*context, EOS]))  # any last word will do
        weight, ages, cached = longer._cache.before_last(heard, self._scorer.gate)
        known, ranks = super().next_words(context).known, longer._ranks[-ages]
        is_known = ranks != _OUTSIDE
        known *= weight
        known[ranks[is_known]] += cached[is_known]
        others = longer.words[-ages[~is_known]].tolist()
        return NextWords(known, dict(zip(others, cached[~is_known].tolist(), strict=True)))

    def fill_log10_probs(
        self, context: Sequence[str], row: NDArray[np.float32]
    ) -> dict[str, float]:
        known, others = self.next_words(context)
        row[:] = log10(np.delete(known, self.distributions.bos))
        return others

    def _with_words(self, words: Sequence[str]) -> Self:
        """A copy, whose cache has yet to read them."""
        latest, unknown = np.array(words[-CAPACITY:], object), self.lexicon.rank(UNK)
        ranks = np.array([self.lexicon.rank(word) for word in latest], np.int64)
        ranks[(ranks == unknown) & (latest != UNK)] = _OUTSIDE
        twin = copy(self)
        twin._cache = self._cache.fork()
        twin.words = np.concatenate([self.words, latest])[-CAPACITY:]
        twin._ranks = np.concatenate([self._ranks, ranks])[-CAPACITY:]
        return twin
