"""Cuts word ids into windows, and sorts them. An array of windows has a row for each place."""

import numpy as np

from sqllm.kernels.compiler import Ids, Integers, at, kernel
from sqllm.settings import EOS_ID

NO_WORD = -1  # what follows the end of a sentence
_BLOCK = 2**14


@kernel
def cut_windows(ids: Ids, first_word: int, stop_word: int, order: int) -> Ids:
    """The windows of whole sentences that start with a word in a range."""
    first, width = np.int32(first_word), np.uint32(stop_word - first_word)
    count = 0
    for word in ids:
        count += bool(np.uint32(word - first) < width)
    windows, places, done = np.empty((order, count), np.int32), np.empty(_BLOCK + 1, np.int64), 0
    for start in range(0, len(ids), _BLOCK):
        found = 0
        for place in range(start, min(start + _BLOCK, len(ids))):
            places[at(found)] = place
            found += bool(np.uint32(ids[at(place)] - first) < width)
        for index in range(found):
            ended = False
            for shift in range(order):
                word = ids[at(min(places[index] + shift, len(ids) - 1))]
                windows[shift, at(done + index)] = NO_WORD if ended else word
                ended |= word == EOS_ID
        done += found
    return windows


def sort_windows(windows: Ids, order: int | None = None) -> Ids:
    """Like `np.lexsort`, but plain integers sort much faster. Rows past `order` go along.

    From the last words to the first, each pass packs as many as fit above a window's rank so far.
    """
    rank_bits = windows.shape[1].bit_length()
    word_bits = (int(windows[:order].max()) - NO_WORD).bit_length()
    per_pass = (63 - rank_bits) // word_bits
    for stop in range(order or len(windows), 0, -per_pass):
        keys = _pack(windows[max(stop - per_pass, 0) : stop], word_bits, rank_bits)
        keys.sort()
        windows = _reorder(windows, keys, rank_bits)
    return windows


@kernel
def _pack(words: Ids, word_bits: int, rank_bits: int) -> Integers:
    keys = np.zeros(words.shape[1], np.int64)
    for place in range(len(words)):
        for rank in range(len(keys)):
            keys[rank] = keys[rank] << word_bits | words[place, rank] - NO_WORD
    for rank in range(len(keys)):
        keys[rank] = keys[rank] << rank_bits | rank
    return keys


@kernel
def _reorder(windows: Ids, keys: Integers, rank_bits: int) -> Ids:
    ordered = np.empty_like(windows)
    for place in range(len(windows)):
        for rank in range(len(keys)):
            ordered[place, rank] = windows[place, at(keys[rank] & (1 << rank_bits) - 1)]
    return ordered
