"""Prediction with a cache: a document that grows, and the words that may come next in it."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sqllm.kernels.compiler import Integers
from sqllm.kernels.recent import CAPACITY
from sqllm.kernels.splitting import Tokens
from sqllm.scoring.cache import Cache, CachingScorer, without_cache
from sqllm.scoring.prediction import Distributions, NextWords, Predictor
from sqllm.scoring.words import log10
from sqllm.settings import BOS, EOS, MAX_ORDER
from sqllm.text.tokenizers import spelled, verbatim

_OUTSIDE = -1  # the rank of a word that the vocabulary lacks


class Document(Predictor):
    """Predicts after the text that it has read. Threads can share one while none of them reads."""

    def __init__(self, scorer: CachingScorer, distributions: Distributions) -> None:
        super().__init__(scorer, distributions)
        self._scorer, self._cache = scorer, Cache(scorer.mixture.seed)
        # The latest tokens, markers included: at least those that the cache holds.
        self.words: list[str] = []
        self._ranks = np.zeros(0, np.int64)

    def fork(self) -> Self:
        """A copy, which can read on without changing this one."""
        twin = copy(self)
        twin._cache, twin.words = self._cache.fork(), self.words.copy()
        return twin

    def scorer(self) -> CachingScorer:
        """One that goes on from the end of the document."""
        return self._scorer.using(self._cache.fork())

    def read(self, tokens: Tokens) -> None:
        words, uncached = spelled(tokens)[-CAPACITY:], without_cache(self._scorer.mixture, tokens)
        ranks = self._ranks_with(words)
        self._cache.read(uncached)
        self._ranks = ranks
        self.words += words
        del self.words[:-CAPACITY]

    def read_words(self, words: Sequence[str]) -> None:
        """Whole sentences with their markers, except that the first may lack its start."""
        if words:
            places = np.arange(len(words))
            starts = np.maximum.accumulate(places * (np.array(words, object) == BOS))
            depths = np.minimum(places - starts, MAX_ORDER).astype(np.uint8)
            self.read(verbatim(words)._replace(depths=depths))

    def next_words(self, context: Sequence[str]) -> NextWords:
        """The context's own words count as read, for this call alone."""
        uncached = without_cache(
            self._scorer.mixture, verbatim([*context, EOS])
        )  # any last word will do
        weight, ages, cached = self._cache.fork().before_last(uncached, self._scorer.gate)
        known, ranks = self._plain_probabilities(context, weight), self._ranks_with(context)[-ages]
        is_known = ranks != _OUTSIDE
        known[ranks[is_known]] += cached[is_known]
        others = [
            context[-age] if age <= len(context) else self.words[len(context) - age]
            for age in ages[~is_known].tolist()
        ]
        return NextWords(known, dict(zip(others, cached[~is_known].tolist(), strict=True)))

    def fill_log10_probs(
        self, context: Sequence[str], row: NDArray[np.float32]
    ) -> dict[str, float]:
        known, others = self.next_words(context)
        row[:] = log10(np.delete(known, self.distributions.bos))
        return others

    def _ranks_with(self, words: Sequence[str]) -> Integers:
        """The ranks of the latest tokens, once these have been added."""
        latest, vocabulary = words[-CAPACITY:], self.lexicon.words
        ranks = [
            rank if vocabulary[rank := self.lexicon.rank(word)] == word else _OUTSIDE
            for word in latest
        ]
        return np.concatenate([self._ranks, np.array(ranks, np.int64)])[-CAPACITY:]
