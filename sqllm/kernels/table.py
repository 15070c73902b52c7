"""A hash table from n-gram keys to class ids, in one array that can be memory-mapped.

After a header come buckets of eight slots, each bucket one cache line. A key's high bits choose
the bucket. A slot holds the key's low bits above the class id plus one, or 0 if it is empty.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from sqllm.kernels.compiler import Ids, Keys, at, compare8, inline, kernel, prefetch
from sqllm.kernels.keys import NO_KEY

_KEYS_AHEAD = 64  # how far prefetching runs ahead
_BUCKET = _HEADER = 8
_BUCKET_COUNT, _CLASS_BITS, _HAS_GAPS = range(3)  # places in the header
_PAGE = 4096  # a full bucket overflows into the next one, wrapping within this many slots
_LOAD = 0.7


def empty_table(entries: int, classes: int, has_gaps: bool = False) -> Keys:
    """With `has_gaps`, it may hold an n-gram without its history or its suffix."""
    pages = -int(-entries // (_LOAD * _PAGE))
    padded = np.zeros(_HEADER + pages * _PAGE + _BUCKET, np.uint64)
    table = padded[-padded.ctypes.data // 8 % _BUCKET :][: len(padded) - _BUCKET]  # aligned
    table[_BUCKET_COUNT] = pages * _PAGE // _BUCKET
    table[_CLASS_BITS] = classes.bit_length()
    table[_HAS_GAPS] = has_gaps
    return table


@inline
def has_gaps(table: Keys) -> bool:
    return bool(table[_HAS_GAPS])


@inline
def _home(table: Keys, key: np.uint64) -> int:
    bucket = (key >> np.uint64(32)) * table[_BUCKET_COUNT] >> np.uint64(32)
    return int(np.int64(bucket)) * _BUCKET


@inline
def _next_bucket(start: int) -> int:
    return start & -_PAGE | (start + _BUCKET) & (_PAGE - 1)


@inline
def expect(table: Keys, key: np.uint64) -> None:
    """Start fetching the memory where a key will be looked for."""
    prefetch(table, _HEADER + _home(table, key))
    prefetch(table, _HEADER + _home(table, key) + _BUCKET)  # where a full bucket overflows to


@inline
def _search(table: Keys, key: np.uint64) -> tuple[int, bool]:
    """The index of the key's slot or else of the first free one, and whether it is the key's."""
    fingerprint, class_limit = key << table[_CLASS_BITS], np.uint64(1) << table[_CLASS_BITS]
    start = _home(table, key)
    while True:
        free = compare8(table, _HEADER + start, 0, 1)
        matching = compare8(table, _HEADER + start, fingerprint, class_limit) & ~free
        if matching | free:
            return _HEADER + start + trailing_zeros(matching | free), matching != 0
        start = _next_bucket(start)


@inline
def find(table: Keys, key: np.uint64, default: int) -> int:
    """The key's class id."""
    if len(table) == _HEADER:
        return default
    slot, present = _search(table, key)
    class_mask = (np.uint64(1) << table[_CLASS_BITS]) - np.uint64(1)
    # Arithmetic, because a branch here would be mispredicted half of the time.
    return default + (int(np.int64(table[at(slot)] & class_mask)) - 1 - default) * present


@inline
def find_all(table: Keys, keys: Keys, count: int, class_ids: Ids) -> None:
    """Set the class ids of those of the first `count` keys that the table has."""
    if len(table) == _HEADER:
        return
    for index in range(min(_KEYS_AHEAD, count)):
        expect(table, keys[at(index)])
    for index in range(count):
        expect(table, keys[at(min(index + _KEYS_AHEAD, count - 1))])
        class_ids[at(index)] = find(table, keys[at(index)], class_ids[at(index)])


@kernel
def insert(table: Keys, keys: Keys, class_ids: Ids) -> Ids:
    """Add the keys that the table lacks, skipping NO_KEY, and give their places in `keys`."""
    rows = np.empty(len(keys), np.int32)
    count, previous = 0, NO_KEY
    for row, key in enumerate(keys):
        rows[at(count)] = row
        count += (key != previous) & (key != NO_KEY)  # sorted input repeats itself
        previous = key
    added = 0
    for index in range(count):
        expect(table, keys[at(rows[at(min(index + _KEYS_AHEAD, count - 1))])])
        row = rows[at(index)]
        slot, present = _search(table, keys[at(row)])
        if not present:
            table[at(slot)] = keys[at(row)] << table[_CLASS_BITS] | np.uint64(
                class_ids[at(row)] + 1
            )
            rows[at(added)] = row
            added += 1
    return rows[:added]
