"""A hash table from n-gram keys to class ids, in one array that can be memory-mapped.

After a header come buckets of eight slots, each bucket one cache line. A key's high bits choose
the bucket. A slot holds the key's low bits above the class id plus one, or 0 if it is empty.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from sqllm.kernels.compiler import Ids, Integers, Keys, at, compare8, inline, kernel, prefetch
from sqllm.kernels.keys import NO_KEY

_KEYS_AHEAD = 96  # how far prefetching runs ahead
_BUCKET = _HEADER = 8
_BUCKET_COUNT, _CLASS_BITS, _HAS_GAPS, _FIRST_SLOT = range(4)  # places in the header
PAGE = 4096  # a full bucket overflows into the next one, wrapping within this many slots
_LOAD = 0.7


def page_count(entries: int) -> int:
    return -int(-entries // (_LOAD * PAGE))


def slots(pages: int) -> int:
    return _HEADER + pages * PAGE


def empty_table(entries: int, classes: int) -> Keys:
    pages = page_count(entries)
    return start_table(np.zeros(slots(pages), np.uint64), pages, classes, False, 0)


def start_table(zeros: Keys, all_pages: int, classes: int, has_gaps: bool, first_page: int) -> Keys:
    """Put a header before some empty pages. They work as a table for the keys that belong there.

    With `has_gaps`, the table may hold an n-gram without its history or its suffix.
    """
    zeros[_BUCKET_COUNT], zeros[_FIRST_SLOT] = all_pages * PAGE // _BUCKET, first_page * PAGE
    zeros[_CLASS_BITS], zeros[_HAS_GAPS] = classes.bit_length(), has_gaps
    return zeros


@inline
def has_gaps(table: Keys) -> bool:
    return bool(table[_HAS_GAPS])


@inline
def _first_slot(key: np.uint64, buckets: np.uint64) -> int:
    return int(np.int64((key >> np.uint64(32)) * buckets >> np.uint64(32))) * _BUCKET


@inline
def _home(table: Keys, key: np.uint64) -> int:
    return _first_slot(key, table[_BUCKET_COUNT]) - int(np.int64(table[_FIRST_SLOT]))


@inline
def _next_bucket(start: int) -> int:
    return start & -PAGE | (start + _BUCKET) & (PAGE - 1)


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
def _worth_inserting(keys: Keys) -> Ids:
    """The places of the keys, without NO_KEY and without the repeats that sorted input has."""
    rows = np.empty(len(keys), np.int32)
    count, previous = 0, NO_KEY
    for row, key in enumerate(keys):
        rows[at(count)] = row
        count += (key != previous) & (key != NO_KEY)
        previous = key
    return rows[:count]


@kernel
def distribute(keys: Keys, all_pages: int, part_pages: int) -> tuple[Ids, Integers]:
    """The places of the keys, grouped by their part of a table, and where each group ends."""
    rows, buckets = _worth_inserting(keys), np.uint64(all_pages * PAGE // _BUCKET)
    parts = np.empty(len(rows), np.int64)
    ends = np.zeros((all_pages + part_pages - 1) // part_pages + 1, np.int64)
    for index, row in enumerate(rows):
        parts[index] = _first_slot(keys[row], buckets) // (part_pages * PAGE)
        ends[parts[index] + 1] += 1
    for part in range(1, len(ends)):
        ends[part] += ends[part - 1]
    grouped = np.empty_like(rows)
    for index, row in enumerate(rows):
        grouped[ends[parts[index]]] = row
        ends[parts[index]] += 1
    return grouped, ends[:-1]


@kernel
def insert(table: Keys, keys: Keys, class_ids: Ids) -> Ids:
    """Add the keys that the table lacks, skipping NO_KEY, and give their places in `keys`."""
    rows = _worth_inserting(keys)
    count = len(rows)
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
