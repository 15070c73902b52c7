"""The distribution of the next word.

Only the words seen after the history's last word need looking up. All others back off to their
unigram probability, so those that share one are treated as a group. With word classes, the words of
a group also have the same count and classes.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sqllm.errors import OptionError
from sqllm.index.lexicon import Lexicon
from sqllm.index.parts import Part
from sqllm.index.snapshot import Snapshot
from sqllm.kernels.classing import member_rows
from sqllm.kernels.compiler import Floats, Integers
from sqllm.kernels.parts import DISCOUNTED_COUNT, UNSEEN
from sqllm.scoring.mixture import Mixture
from sqllm.settings import BOS, UNK
from sqllm.text.tokenizers import Tokenizer


class Prediction(NamedTuple):
    word: str
    probability: float


class Distribution(NamedTuple):
    followers: Integers  # ranks in the lexicon, ascending
    probabilities: Floats  # of each follower, then of one other word of each group


class NextWords(NamedTuple):
    known: Floats  # by rank
    others: dict[str, float]  # words outside the vocabulary, which only a cache offers


class Distributions:
    """Histories and words are ranks in the lexicon."""

    def __init__(self, mixture: Mixture, lexicon: Lexicon) -> None:
        self.mixture, self.lexicon = mixture, lexicon
        first, *others = map(self._levels, mixture.parts)
        if mixture.class_parts:
            others.append(member_rows(mixture.for_kernel[-1], lexicon.keys).astype(np.int64))
        self.group_of = first
        for levels in others:
            _, self.group_of = np.unique(
                self.group_of * (levels.max() + 1) + levels, return_inverse=True
            )
        examples = np.zeros(self.group_of.max() + 1, np.int64)
        examples[self.group_of] = np.arange(len(self.group_of))
        self._example_keys = lexicon.keys[examples]
        # In a part that lacks a history's last word, the followers are those of <unk>.
        lacks_words = any(part.unknown_share < 1 for part in mixture.parts)
        self._also_after = [lexicon.rank(UNK)] * lacks_words

    @classmethod
    def of(cls, snapshot: Snapshot, mixture: Mixture) -> Self:
        """The snapshot must have a lexicon."""
        return cls(mixture, Lexicon(*snapshot.lexicon_arrays() or ()))

    def after(self, history: Sequence[int]) -> Distribution:
        keys = self.lexicon.keys
        context = list(history[max(len(history) - self.mixture.order + 1, 0) :])
        candidates = np.zeros(0, np.int64)
        if context:
            candidates = self.lexicon.followers(context[-1], *self._also_after)
        words = np.concatenate([keys[candidates], self._example_keys])
        probabilities, matched = self.mixture.after(keys[context], words, len(candidates))
        is_seen = matched > 1  # so that the result does not depend on what the lexicon once held
        is_seen[len(candidates) :] = True
        return Distribution(candidates[is_seen[: len(candidates)]], probabilities[is_seen])

    def of_all_words(self, history: Sequence[int]) -> Floats:
        """By rank. That of `<s>` has no meaning."""
        followers, probabilities = self.after(history)
        everything = probabilities[len(followers) :][self.group_of]
        everything[followers] = probabilities[: len(followers)]
        return everything

    def _levels(self, part: Part) -> Integers:
        """A number for each word, which is the same for those with the same unigram probability."""
        classes = part.classes_of(self.lexicon.keys).astype(np.int64)
        if part.unknown_share < 1:
            classes[self.lexicon.rank(UNK)] = UNSEEN  # like all words that it stands for
        in_use = np.flatnonzero(np.bincount(classes))
        values = part.weights[in_use, DISCOUNTED_COUNT]
        if part.unknown_share < 1:
            values[in_use == UNSEEN] = -1
        level_of = np.zeros(in_use[-1] + 1, np.int64)
        level_of[in_use] = np.unique(values, return_inverse=True)[1]
        levels = level_of[classes]
        levels[self.lexicon.rank(BOS)] = levels.max() + 1  # it is no example of any other
        return levels


class Predictor:
    def __init__(self, tokenizer: Tokenizer, distributions: Distributions) -> None:
        self.tokenizer, self.distributions = tokenizer, distributions
        self.lexicon = distributions.lexicon

    def start(self, text: str) -> list[int]:
        return [self.lexicon.rank(word) for word in (BOS, *self.tokenizer.words(text))]

    def next_words(self, context: Sequence[str]) -> NextWords:
        known = self.distributions.of_all_words([self.lexicon.rank(word) for word in context])
        known[self.lexicon.rank(BOS)] = 0
        return NextWords(known, {})

    def matrix(self, contexts: Sequence[Sequence[str]], words: Sequence[str] | None) -> Floats:
        """A row of probabilities for each context, with a column for each of some words.

        Without them, the columns are the lexicon's, and that of `<unk>` is for all other words.
        """
        asked = [self.tokenizer.normalize(word) for word in words or ()]
        ranks, unknown = [self.lexicon.rank(word) for word in asked], self.lexicon.rank(UNK)
        rows = np.empty((len(contexts), len(self.lexicon.words if words is None else words)))
        for row, (known, others) in zip(rows, map(self.next_words, contexts), strict=True):
            if words is None:
                row[:] = known
                row[unknown] += sum(others.values())
            else:
                row[:] = np.maximum(known[ranks], [others.get(word, 0) for word in asked])
        return rows

    def predict(self, text: str, top: int, prefix: str) -> list[Prediction]:
        if top < 0:
            raise OptionError(f"top cannot be {top}: give a number of words, or 0 for all")
        words = self.lexicon.words
        everything, others = self.next_words([BOS, *self.tokenizer.words(text)])
        everything[self.lexicon.rank(BOS)] = -1
        prefix = self.tokenizer.normalize(prefix)
        first, last = bisect_left(words, prefix), bisect_left(words, prefix + "\U0010ffff")
        matching = everything[first:last]
        cutoff = -np.partition(-matching, top - 1)[top - 1] if 0 < top < len(matching) else 0
        ranks = first + np.flatnonzero(matching >= max(cutoff, 0))
        best = ranks[np.argsort(-everything[ranks], kind="stable")][: top or None]
        found = [Prediction(words[rank], float(everything[rank])) for rank in best.tolist()]
        if others:
            found += [Prediction(*other) for other in others.items() if other[0].startswith(prefix)]
            found = sorted(found, key=lambda each: (-each.probability, each.word))[: top or None]
        return found
