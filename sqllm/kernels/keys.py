"""64-bit keys of words and n-grams. A key depends on spelling, never on a word's id.

It also depends on a random seed, so that nobody can choose words whose keys collide.
"""

import os

import numpy as np

from sqllm.kernels.characters import byte_at
from sqllm.kernels.compiler import Bytes, Ids, Integers, Keys, at, inline, kernel, load8
from sqllm.kernels.splitting import BOS_BYTES, BOS_SIZE, EOS_BYTES, EOS_SIZE, UNK_BYTES, UNK_SIZE

NO_KEY = np.uint64(0)
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_ALL_ONES = np.uint64(2**64 - 1)


def new_seed() -> int:
    return int.from_bytes(os.urandom(8)) >> 1 | 1


@inline
def _mix(key: np.uint64) -> np.uint64:
    """A bijection in which each bit affects all others, with SplitMix64's constants."""
    key = (key ^ key >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ key >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return key ^ key >> np.uint64(31)


@inline
def extend(history: np.uint64, word: np.uint64) -> np.uint64:
    """The key of a history followed by one more word."""
    return _mix(history * _GOLDEN_RATIO + word)


@inline
def _start(size: int, seed: int) -> np.uint64:
    return np.uint64(size) * np.uint64(seed)


@inline
def unknown_key(seed: int) -> np.uint64:
    return extend(_start(UNK_SIZE, seed), np.uint64(UNK_BYTES))


@inline
def bos_key(seed: int) -> np.uint64:
    return extend(_start(BOS_SIZE, seed), np.uint64(BOS_BYTES))


@inline
def eos_key(seed: int) -> np.uint64:
    return extend(_start(EOS_SIZE, seed), np.uint64(EOS_BYTES))


@inline
def key_of(text: bytes | Bytes, start: int, stop: int, seed: int) -> np.uint64:
    """The key of the word text[start:stop]."""
    key = _start(stop - start, seed)
    while stop - start > 8:
        key = extend(key, load8(text, start))
        start += 8
    if start + 8 <= len(text) and start < stop:
        return extend(key, load8(text, start) & _ALL_ONES >> np.uint64(64 - 8 * (stop - start)))
    rest = np.uint64(0)
    for index in range(start, stop):
        rest |= np.uint64(byte_at(text, index) << 8 * (index - start))
    return extend(key, rest)


@kernel
def word_keys(spelling: Bytes, offsets: Integers, seed: int) -> Keys:
    keys = np.empty(len(offsets) - 1, np.uint64)
    for token in range(len(keys)):
        keys[token] = key_of(spelling, offsets[token], offsets[token + 1], seed)
    return keys


@kernel
def extend_all(histories: Keys, word_ids: Ids, keys_by_id: Keys) -> Keys:
    """Extend each history by a word. A negative id, meaning no word, gives NO_KEY."""
    keys = np.empty_like(histories)
    for row, word_id in enumerate(word_ids):
        known = 0 <= word_id < len(keys_by_id)
        keys[row] = extend(histories[row], keys_by_id[at(word_id)]) if known else NO_KEY
    return keys
