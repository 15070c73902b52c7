"""A part of a mixture as kernels see it, and the classes of n-grams in its tables.

n-grams with the same statistics share a class, and a class has one row of weights.

Numba would compile a kernel anew for each number of arrays. So a mixture reaches kernels as one
array of PART records, which hold the addresses of arrays that Python keeps alive.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sqllm.kernels.compiler import (
    Bytes,
    Floats,
    Ids,
    Integers,
    Keys,
    at,
    floats_at,
    inline,
    kernel,
    keys_at,
    subroutine,
)
from sqllm.kernels.keys import extend, unknown_key
from sqllm.kernels.table import expect, find, find_all, has_gaps, is_empty, scratch_for

# The classes that every table has. UNCOUNTED is for words of the vocabulary that no text has.
UNSEEN, UNCOUNTED, EMPTY_HISTORY = range(3)
FIXED_CLASSES = 3
# The columns of weights. Where SCALE is left out, it is 1.
DISCOUNTED_COUNT, BACKOFF, SCALE = range(3)

_INTEGERS = "table table_length overlay overlay_length weights classes columns form order seed"
_FLOATS = "uniform unknown_share share"
PART = np.dtype([(n, np.int64) for n in _INTEGERS.split()] + [(n, float) for n in _FLOATS.split()])
# The records of a mixture with a gate. As a type of their own, they get kernels of their own.
# The further fields come first, or Numba would take it for a subtype.
_GATING = "word_parts word_classes member_table member_length members member_rows gate gate_columns"
GATED_PART = np.dtype([(name, np.int64) for name in _GATING.split()] + PART.descr)
Parts = NDArray[np.void]

_FEW_TOKENS = 128
_CACHED_LENGTH = 2**22  # a smaller table stays in the processor's cache


class Tables(NamedTuple):
    """From keys to classes. What the overlay says replaces what the base says."""

    base: Keys
    overlay: Keys


class Weights(NamedTuple):
    by_class: Floats
    form: int
    uniform: float  # the probability of a word below the unigrams; 0 where all words are listed


@inline
def tables_of(part: Any) -> Tables:
    return Tables(
        keys_at(part.table, (part.table_length,)),
        keys_at(part.overlay, (part.overlay_length,)),
    )


@inline
def weights_of(part: Any) -> Weights:
    by_class = floats_at(part.weights, (part.classes, part.columns))
    return Weights(by_class, part.form, part.uniform)


def singleton_class(n: int) -> int:
    """That of the n-grams that occur once, at an order above 1. A base holds their keys bare."""
    return FIXED_CLASSES + n - 2


_singleton_class = inline(singleton_class)


@inline
def class_of(tables: Tables, key: np.uint64, n: int) -> int:
    in_base = find(tables.base, key, UNSEEN, _singleton_class(n))
    return find(tables.overlay, key, in_base, in_base)


@subroutine
def find_classes(
    tables: Tables, keys: Keys, places: Integers, n: int, class_ids: Ids, scratch: Integers
) -> None:
    """Set the classes of the n-grams at some places, which start as UNSEEN."""
    singleton = _singleton_class(n)
    if is_empty(tables.overlay):
        find_all(tables.base, keys, places, class_ids, singleton, scratch)
        return
    for index in range(len(places)):
        class_ids[at(places[index])] = -1
    find_all(tables.overlay, keys, places, class_ids, -1, scratch)
    # Updates touch the common n-grams, so few are left for the base.
    rest, left = scratch[-2], 0
    for index in range(len(places)):
        place = at(places[index])
        rest[at(left)] = place
        left += class_ids[place] < 0
        class_ids[place] = max(class_ids[place], UNSEEN)
    find_all(tables.base, keys, rest[:left], class_ids, singleton, scratch)


@inline
def _expect_all_ngrams(table: Keys, words: Keys, order: int) -> None:
    """For so few tokens, one wait for memory is better than one for each order."""
    for first in range(len(words)):
        key = words[first]
        expect(table, key)
        for last in range(first + 1, min(first + order, len(words))):
            key = extend(key, words[at(last)])
            expect(table, key)


@kernel
def match(part: Any, words: Keys, depths: Bytes, mark_unknown: bool) -> Ids:
    """classes[n - 1, i] is the class of the n-gram that ends at token i.

    With `mark_unknown`, the keys of words that the part lacks become that of `<unk>`, in place.
    """
    tables, count = tables_of(part), len(words)
    if count < _FEW_TOKENS and len(tables.base) > _CACHED_LENGTH:
        _expect_all_ngrams(tables.base, words, part.order)
    classes, both_keys = np.zeros((part.order, count), np.int32), np.empty((2, count), np.uint64)
    _fill_classes(part, words, depths, mark_unknown, classes, both_keys, scratch_for(count))
    return classes


@inline
def _fill_classes(
    part: Any,
    words: Keys,
    depths: Bytes,
    mark_unknown: bool,
    classes: Ids,
    both_keys: Keys,
    scratch: Integers,
) -> None:
    """The work of `match`, in a helper so that its slices count no references."""
    tables, count = tables_of(part), len(words)
    places = scratch[-1, :count]
    for token in range(count):
        places[token] = token
    find_classes(tables, words, places, 1, classes[0], scratch)
    for token in range(count):
        if mark_unknown and classes[0, token] == UNSEEN:
            words[token] = unknown_key(part.seed)
            classes[0, token] = class_of(tables, words[token], 1)
    gaps = has_gaps(tables.base)
    # One order at a time, so that many buckets are on their way from memory at once.
    histories = words
    for level in range(1, part.order):
        keys, lower, wanted = both_keys[level % 2], classes[level - 1], 0
        for token in range(count - 1):
            keys[token + 1] = extend(histories[token], words[token + 1])
            # An n-gram can have been seen only if both its history and its suffix were.
            possible = (lower[token] != UNSEEN) & (lower[token + 1] != UNSEEN) | gaps
            scratch[0, token + 1] = possible & (depths[token + 1] >= level)
        for token in range(1, count):  # apart, so that the loop above runs on vectors
            places[at(wanted)] = token
            wanted += scratch[0, at(token)]
        find_classes(tables, keys, places[:wanted], level + 1, classes[level], scratch)
        histories = keys
