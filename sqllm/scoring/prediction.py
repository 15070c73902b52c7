"""The distribution of the next word.

Only the words seen after the history's last word need looking up. All others back off to their
unigram probability, so those that share one are treated as a group.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sqllm.errors import OptionError
from sqllm.index.lexicon import Lexicon
from sqllm.kernels.compiler import Floats, Integers
from sqllm.kernels.scoring import continuations, match
from sqllm.scoring.scorer import Scorer
from sqllm.settings import BOS, UNK


class Prediction(NamedTuple):
    word: str
    probability: float


class Distribution(NamedTuple):
    followers: Integers  # ranks in the lexicon, ascending
    probabilities: Floats  # of each follower, then of one other word of each group


class Predictor:
    def __init__(self, scorer: Scorer, lexicon: Lexicon) -> None:
        self.scorer = scorer
        self.lexicon = lexicon
        keys = lexicon.keys.copy()
        depths = np.zeros(len(keys), np.uint8)
        self._classes = [
            match(keys, depths, part.table, part.overlay, 1, False)[0] for part in scorer.components
        ]
        self.group_of = np.zeros(len(keys), np.int64)
        for part, classes in zip(scorer.components, self._classes, strict=True):
            _, level = np.unique(part.weights[classes, 0], return_inverse=True)
            _, self._examples, self.group_of = np.unique(
                self.group_of * len(keys) + level, return_index=True, return_inverse=True
            )

    def rank(self, word: str) -> int:
        """The rank of a word, or that of `<unk>` for an unknown one."""
        words = self.lexicon.words
        rank = bisect_left(words, word)
        return rank if words[rank : rank + 1] == [word] else bisect_left(words, UNK)

    def start(self, text: str) -> list[int]:
        return [self.rank(word) for word in (BOS, *self.scorer.tokenizer.words(text))]

    def distribution(self, history: Sequence[int]) -> Distribution:
        lexicon = self.lexicon
        context = np.array(history[max(len(history) - self.scorer.order + 1, 0) :], np.int64)
        first, last = lexicon.firsts[context[-1] :][:2] if len(context) else (0, 0)
        followers = lexicon.followers[first:last]
        candidates = np.concatenate([followers, self._examples])
        before, after = lexicon.keys[context], lexicon.keys[followers]
        probabilities = np.zeros(len(candidates))
        for share, part, classes in zip(
            self.scorer.shares, self.scorer.components, self._classes, strict=True
        ):
            unigrams = classes[candidates]
            probabilities += share * continuations(before, after, unigrams, *part.for_kernel)
        return Distribution(followers, probabilities)

    def probabilities(self, history: Sequence[int]) -> Floats:
        """Of every word, by rank. That of `<s>` has no meaning."""
        followers, probabilities = self.distribution(history)
        everything = probabilities[len(followers) :][self.group_of]
        everything[followers] = probabilities[: len(followers)]
        return everything

    def predict(self, text: str, top: int, prefix: str) -> list[Prediction]:
        if top < 0:
            raise OptionError(f"top cannot be {top}: give a number of words, or 0 for all")
        words = self.lexicon.words
        everything = self.probabilities(self.start(text))
        everything[self.rank(BOS)] = -1
        prefix = self.scorer.tokenizer.normalize(prefix)
        first, last = bisect_left(words, prefix), bisect_left(words, prefix + "\U0010ffff")
        matching = everything[first:last]
        cutoff = -np.partition(-matching, top - 1)[top - 1] if 0 < top < len(matching) else 0
        ranks = first + np.flatnonzero(matching >= max(cutoff, 0))
        best = ranks[np.argsort(-everything[ranks], kind="stable")][: top or None]
        return [Prediction(words[rank], float(everything[rank])) for rank in best.tolist()]
