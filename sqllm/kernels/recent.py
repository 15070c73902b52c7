"""The cache: counts of the n-grams just read, which fade. It has a part for each order and pace.

Nothing is ever made to fade. Each token counts for a little more than the one before it instead,
which gives the same ratios. When the cache is full, it starts again from the newer half.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sqllm.kernels.compiler import Bytes, Floats, Integers, Keys, at, inline, kernel
from sqllm.kernels.gating import Features, rough_log2
from sqllm.kernels.keys import bos_key, eos_key, extend

# In tokens, markers included. A row for each order, and a column for each pace.
HALF_LIVES = np.array([[30, 500], [60, 1000], [100, 1500]])
_ORDERS, _PACES = HALF_LIVES.shape
CACHE_PARTS = HALF_LIVES.size
# For each part: how much has followed the history, and how well the part foresaw that.
CACHE_FEATURES = 2 * CACHE_PARTS
CAPACITY = 2**13  # tokens

_GROWTH = 2 ** (1 / HALF_LIVES)
_LEAST_PROBABILITY = 1e-10  # bounds a word's surprise
_EMPTY_HISTORY = _NO_ENTRY = 0
_ENTRIES, _SLOTS = _ORDERS * CAPACITY + 1, 2**16
# What an entry has for each pace: the n-gram's count and, as a history, the sums behind features.
_COUNT, _TOTAL, _FORESEEN = range(3)

CACHE = np.dtype(
    [
        ("length", np.int64),
        ("entries", np.int64),
        ("worth", float, HALF_LIVES.shape),  # of the next token
        ("latest", np.int64, _ORDERS + 1),  # the entries of the n-grams that end here, by order
        # The tokens held.
        ("words", np.uint64, CAPACITY),
        ("surprises", float, CAPACITY),
        ("depths", np.uint8, CAPACITY),
        # Their n-grams, and a hash table of those.
        ("slots", np.uint16, _SLOTS),
        ("keys", np.uint64, _ENTRIES),
        ("sums", float, (_ENTRIES, 3, _PACES)),  # last, for `bytes_in_use`
    ],
    align=True,
)
Caches = NDArray[np.void]  # of one record


def bytes_in_use(caches: Caches) -> int:
    """The rest of the record is room for entries to come."""
    unused_entries = _ENTRIES - int(caches["entries"][0])
    return int(CACHE.itemsize - unused_entries * (CACHE["sums"].itemsize // _ENTRIES))


@inline
def _slot(cache: Any, key: np.uint64) -> np.uint64:
    """Where the key is, or would go."""
    slot = key % np.uint64(_SLOTS)
    while cache.slots[slot] != _NO_ENTRY and cache.keys[cache.slots[slot]] != key:
        slot = (slot + np.uint64(1)) % np.uint64(_SLOTS)
    return slot


@inline
def _key(cache: Any, history: int, word: np.uint64) -> np.uint64:
    return word if history == _EMPTY_HISTORY else extend(cache.keys[at(history)], word)


@inline
def _new_entry(cache: Any, key: np.uint64) -> int:
    entry: int = cache.entries
    cache.keys[entry], cache.entries = key, entry + 1
    for pace in range(_PACES):
        for kind in (_COUNT, _TOTAL, _FORESEEN):
            cache.sums[at(entry), kind, pace] = 0
    return entry


@inline
def _clear(cache: Any) -> None:
    cache.length = cache.entries = 0
    cache.slots.fill(_NO_ENTRY)
    cache.worth.fill(1)
    cache.latest.fill(_new_entry(cache, np.uint64(0)))


@inline
def _orders(cache: Any, depth: int) -> int:
    """How many have a whole history."""
    return int(min(min(depth, cache.length) + 1, _ORDERS))


@inline
def _take(
    cache: Any, word: np.uint64, depth: int, surprise: float, seed: int, by_part: Any
) -> None:
    """Count a token in, after setting each part's probability of it.

    Markers are histories only, or any text would make `</s>` likelier. A unigram counts by its
    surprise, so that the cache is spent on the words which the model would miss.
    """
    is_word, place = word != bos_key(seed) and word != eos_key(seed), cache.length
    for n in range(_orders(cache, depth), 0, -1):
        history = cache.latest[n - 1]
        key = _key(cache, history, word)
        slot = _slot(cache, key)
        if cache.slots[slot] == _NO_ENTRY:
            cache.slots[slot] = _new_entry(cache, key)
        entry = cache.latest[n] = cache.slots[slot]
        for pace in range(_PACES * is_word):
            total = cache.sums[at(history), _TOTAL, pace]
            foreseen = cache.sums[entry, _COUNT, pace] / total if total else 0.0
            by_part[(n - 1) * _PACES + pace] = foreseen
            worth = cache.worth[n - 1, pace] * (surprise if n == 1 else 1.0)
            cache.sums[entry, _COUNT, pace] += worth
            cache.sums[at(history), _TOTAL, pace] += worth
            cache.sums[at(history), _FORESEEN, pace] += worth * foreseen
    cache.words[place], cache.depths[place], cache.surprises[place] = word, depth, surprise
    cache.length = place + 1
    for n in range(_ORDERS):
        for pace in range(_PACES):
            cache.worth[n, pace] *= _GROWTH[n, pace]


@inline
def _describe(cache: Any, depth: int, features: Any, offers: Any) -> None:
    """Set the features of the next token's history, and 1 for the parts that have seen it."""
    for n in range(_orders(cache, depth)):
        for pace in range(_PACES):
            total, part = cache.sums[at(cache.latest[n]), _TOTAL, pace], n * _PACES + pace
            if total:
                offers[part] = 1
                features[2 * part] = rough_log2(1 + total / cache.worth[n, pace])
                features[2 * part + 1] = cache.sums[at(cache.latest[n]), _FORESEEN, pace] / total


@kernel
def _keep_newer_half(cache: Any, seed: int) -> None:
    _clear(cache)
    unused = np.empty(CACHE_PARTS)
    for place in range(CAPACITY // 2, CAPACITY):
        word, depth, surprise = cache.words[place], cache.depths[place], cache.surprises[place]
        _take(cache, word, depth, surprise, seed, unused)


@kernel
def clear(caches: Caches) -> None:
    _clear(caches[0])


@kernel
def read(
    caches: Caches,
    words: Keys,
    depths: Bytes,
    probabilities: Floats,
    starts: Integers,
    seed: int,
    by_part: Floats,
    features: Features,
    offers: Floats,
) -> None:
    """Take in tokens, which have these probabilities without a cache. Documents begin at `starts`.

    The last three are zeros with a column for each token, for what the cache made of it before.
    """
    cache, documents = caches[0], 0
    for token in range(len(words)):
        while documents < len(starts) and starts[documents] <= token:
            _clear(cache)
            documents += 1
        _describe(cache, depths[token], features[:, token], offers[:, token])
        surprise = -math.log10(min(max(probabilities[token], _LEAST_PROBABILITY), 1.0))
        _take(cache, words[token], depths[token], surprise, seed, by_part[:, token])
        if cache.length == CAPACITY:
            _keep_newer_half(cache, seed)


@kernel
def describe_next(caches: Caches, depth: int, features: Features, offers: Floats) -> None:
    """What `read` would say of the next token's history."""
    _describe(caches[0], depth, features[:, 0], offers[:, 0])


@kernel
def next_words(caches: Caches, depth: int, weights: Floats) -> tuple[Integers, Floats]:
    """Each word held, as how many tokens ago it came, and its probability by the parts' weights."""
    cache, count = caches[0], 0
    ages, probabilities = np.empty(cache.length, np.int64), np.zeros(cache.length)
    is_listed = np.zeros(cache.entries, np.bool_)
    for place in range(cache.length):
        word = cache.words[place]
        unigram = cache.slots[_slot(cache, word)]
        if is_listed[unigram]:
            continue
        for n in range(_orders(cache, depth)):
            history = cache.latest[n]
            entry = cache.slots[_slot(cache, _key(cache, history, word))]
            if entry == _NO_ENTRY:
                break
            for pace in range(_PACES):
                total = cache.sums[history, _TOTAL, pace]
                if total:
                    share = cache.sums[entry, _COUNT, pace] / total
                    probabilities[count] += weights[n * _PACES + pace] * share
        is_listed[unigram], ages[count] = True, cache.length - place
        count += probabilities[count] > 0
    return ages[:count], probabilities[:count]
