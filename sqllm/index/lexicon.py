"""The vocabulary in alphabetical order, and the words seen after each: what prediction lists."""

from bisect import bisect_left

import numpy as np

from sqllm.kernels.compiler import Integers, Keys
from sqllm.settings import UNK

ID_BITS = 32  # a pair is a word's id, and below it the id of a word that follows


class Lexicon:
    """A word's rank is its place in the order of UTF-8 bytes, which no update history affects."""

    def __init__(self, spelling: Keys, keys: Keys, word_ids: Integers, *pairs: Integers) -> None:
        """`spelling` has the words' bytes, joined by spaces. Each array of pairs is sorted."""
        self.words = spelling.tobytes().rstrip(b" ").decode().split(" ")
        self.keys = keys.copy()
        self._word_ids, self._pairs = word_ids, pairs
        self._ranks = np.full(word_ids.max() + 2, -1)  # the last is for ids beyond all in use
        self._ranks[word_ids] = np.arange(len(word_ids))

    def rank(self, word: str) -> int:
        """The rank of a word, or that of `<unk>` for an unknown one."""
        rank = bisect_left(self.words, word)
        return rank if self.words[rank : rank + 1] == [word] else bisect_left(self.words, UNK)

    def followers(self, *ranks: int) -> Integers:
        """The ranks of all words that follow these, and of some that once did. Some come twice."""
        runs = [
            pairs[slice(*pairs.searchsorted([first << ID_BITS, first + 1 << ID_BITS]))]
            for first in self._word_ids[list(ranks)].tolist()
            for pairs in self._pairs
        ]
        found: Integers = self._ranks.take(np.concatenate(runs) & 2**ID_BITS - 1, mode="clip")
        return found[found >= 0]
