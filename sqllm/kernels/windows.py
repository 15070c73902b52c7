"""Cuts word ids into windows, sorts them and merges equal ones.

An array of windows has a row for each place, and a column for each window.
"""

import numpy as np

from sqllm.kernels.compiler import Bytes, Ids, Integers, at, kernel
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


def sort_windows(windows: Ids) -> tuple[Ids, Integers]:
    """The windows in order, and where each was. Plain integers sort far faster than `np.lexsort`.

    From the last words to the first, each pass packs as many as fit above a window's rank so far.
    """
    ranks = origins = np.arange(windows.shape[1])
    rank_bits = len(ranks).bit_length()
    waiting = [(words, int(words.min()), _bits_of(words)) for words in windows]
    while waiting:
        keys, used_bits = ranks.copy(), rank_bits
        while waiting and used_bits + waiting[-1][2] < 64:
            words, lowest, bits = waiting.pop()
            _pack(keys, words, origins, lowest, used_bits)
            used_bits += bits
        keys.sort()
        keys &= (1 << rank_bits) - 1
        origins = origins.take(keys, mode="wrap")
    return windows.take(origins, axis=1, mode="wrap"), origins


def _bits_of(words: Ids) -> int:
    return (int(words.max()) - int(words.min())).bit_length()


@kernel
def _pack(keys: Integers, words: Ids, origins: Integers, lowest: int, shift: int) -> None:
    for rank in range(len(keys)):
        keys[rank] |= words[at(origins[rank])] - lowest << shift


def is_sorted(windows: Ids) -> bool:
    tied = np.ones(windows.shape[1] - 1, np.bool_)
    for words in windows:
        if (tied & (words[1:] < words[:-1])).any():
            return False
        tied &= words[1:] == words[:-1]
    return True


def merge_windows(windows: Ids, counts: Integers, trim: bool = False) -> tuple[Ids, Integers]:
    """Make one of each set of equal windows, which must be sorted.

    With `trim`, each is first cut off after its longest start that occurs more than once.
    """
    shared = np.zeros(len(counts) + 1, np.uint8)  # words in common with the window before
    tied = np.ones(len(counts) - 1, np.bool_)
    for words in windows:
        tied &= words[1:] == words[:-1]
        shared[1:-1] += tied
    lengths = np.full(len(counts), len(windows), np.uint8)
    if trim:
        np.maximum(shared[:-1], shared[1:], out=lengths, where=counts == 1)
    merged, sums = np.empty_like(windows), np.zeros_like(counts)
    size = _merge(windows, counts, shared, lengths, merged, sums)
    return merged[:, :size], sums[:size]


@kernel
def _merge(
    windows: Ids, counts: Integers, shared: Bytes, lengths: Bytes, merged: Ids, sums: Integers
) -> int:
    # For each length, the merged window that equals the present one's start, if there is one.
    size, latest = 0, np.empty(len(windows) + 1, np.int64)
    for window in range(len(counts)):
        for length in range(len(latest)):
            latest[length] = latest[length] if window and length <= shared[window] else -1
        length = lengths[window]
        if latest[at(length)] < 0:
            latest[at(length)] = size
            for place in range(len(windows)):
                merged[place, at(size)] = windows[place, window] if place < length else NO_WORD
            size += 1
        sums[at(latest[at(length)])] += counts[window]
    return size
