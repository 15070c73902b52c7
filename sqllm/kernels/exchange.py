"""The exchange algorithm (Martin, Liermann and Ney 1998), which groups words into classes.

Each word in turn moves to the class that makes the text likeliest under a model of class bigrams.
With N(c, d) the count of class c before class d, and f(x) = x ln x, that is the highest

    sum of f(N(c, d)) - 2 * sum of f(N(c))
"""

import math
from typing import NamedTuple

import numpy as np

from sqllm.kernels.compiler import Floats, Ids, Integers, at, inline, kernel

_TABULATED = 2**20  # f(x) is looked up below this
_AFTER, _BEFORE = range(2)


class Neighbours(NamedTuple):
    """The words on one side of each word, as a compressed sparse row matrix of counts."""

    starts: Integers
    words: Ids
    counts: Integers


@inline
def _f(table: Floats, x: int) -> float:
    return float(table[at(x)]) if x < _TABULATED else x * math.log(x)


@inline
def _by_class(side: Neighbours, word: int, class_of: Ids, counts: Integers) -> int:
    """Count a word's neighbours by class. Gives how often it is its own neighbour."""
    counts[:] = itself = 0
    for place in range(side.starts[word], side.starts[word + 1]):
        if side.words[place] == word:
            itself = side.counts[place]
        else:
            counts[class_of[side.words[place]]] += side.counts[place]
    return itself


@inline
def _move(pairs: Integers, near: Integers, itself: int, home: int, sign: int) -> None:
    """Count a word's bigrams into a class, or out of it."""
    for side in range(2):
        for other in range(near.shape[1]):
            if near[side, other]:
                pairs[side, other, home] += sign * near[side, other]
                pairs[1 - side, home, other] += sign * near[side, other]
        pairs[side, home, home] += sign * itself


@kernel
def exchange(
    after: Neighbours, before: Neighbours, counts: Integers, fixed: int, passes: int, size: int
) -> Ids:
    """Each word's class. The commonest words come first, after `fixed` that stay alone."""
    table = np.zeros(_TABULATED)
    for x in range(1, _TABULATED):
        table[x] = x * math.log(x)
    class_of, totals = np.empty(len(counts), np.int32), np.zeros(size, np.int64)
    for word in range(len(counts)):
        class_of[word] = word if word < fixed else fixed + (word - fixed) % (size - fixed)
        totals[class_of[word]] += counts[word]
    # pairs[side, d, c] counts class d on that side of class c, so that candidates are a row.
    pairs = np.zeros((2, size, size), np.int64)
    for word in range(len(counts)):
        for place in range(after.starts[word], after.starts[word + 1]):
            first, second = class_of[word], class_of[after.words[place]]
            pairs[_AFTER, second, first] += after.counts[place]
            pairs[_BEFORE, first, second] += after.counts[place]
    near, gains = np.zeros((2, size), np.int64), np.empty(size)
    for _ in range(passes):
        for word in range(fixed, len(counts)):
            itself = _by_class(after, word, class_of, near[_AFTER])
            _by_class(before, word, class_of, near[_BEFORE])
            _move(pairs, near, itself, class_of[word], -1)
            totals[class_of[word]] -= counts[word]
            _weigh_homes(table, pairs, totals, near, itself, counts[word], gains)
            best = class_of[word]
            for home in range(fixed, size):
                best = home if gains[home] > gains[best] else best
            _move(pairs, near, itself, best, 1)
            totals[best] += counts[word]
            class_of[word] = best
    return class_of


@inline
def _weigh_homes(
    table: Floats,
    pairs: Integers,
    totals: Integers,
    near: Integers,
    itself: int,
    count: int,
    gains: Floats,
) -> None:
    """What a word that is in no class would add to the sum in each."""
    for home in range(len(gains)):
        gains[home] = 2 * (_f(table, totals[home]) - _f(table, totals[home] + count))
        # The loops below treat N(home, home) as two cells, one for each side.
        own, left, right = pairs[_AFTER, home, home], near[_BEFORE, home], near[_AFTER, home]
        if itself or (left and right):
            gains[home] += _f(table, own + left + right + itself) + _f(table, own)
            gains[home] -= _f(table, own + left) + _f(table, own + right)
    for side in range(2):
        for other in range(len(gains)):
            added, row = near[side, other], pairs[side, other]
            if added:
                for home in range(len(gains)):
                    gains[home] += _f(table, row[home] + added) - _f(table, row[home])
