"""A hash table from n-gram keys to class ids, in one array that can be memory-mapped.

After a header come buckets of eight slots, each bucket one cache line. A key's high bits choose
the bucket. A slot is 0 if it is empty, or else holds the key's low bits, an overflow bit, and the
class id plus one. A key that finds a bucket full sets the overflow bit of one of its slots, chosen
by the key, and goes on to the next. So most searches for a missing key end in the first bucket.
"""

import numpy as np

from sqllm.errors import ModelError
from sqllm.kernels.compiler import (
    Ids,
    Integers,
    Keys,
    at,
    compare8,
    inline,
    kernel,
    prefetch,
    trailing_zeros,
)
from sqllm.kernels.keys import NO_KEY

KEYS_AHEAD = 96  # how far prefetching runs ahead
_BUCKET = _HEADER = 8
_BUCKET_COUNT, _CLASS_BITS, _HAS_GAPS, _FIRST_SLOT = range(4)  # places in the header
PAGE = 4096  # a full bucket overflows into the next one, wrapping within this many slots
_MOST_PROBES = PAGE // _BUCKET
_FULL = -1
_LOAD = 0.7
_ONE = np.uint64(1)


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
def is_empty(table: Keys) -> bool:
    return len(table) == _HEADER


@inline
def has_gaps(table: Keys) -> bool:
    return bool(table[_HAS_GAPS])


@inline
def _first_slot(key: np.uint64, buckets: np.uint64) -> int:
    return int(np.int64((key >> np.uint64(32)) * buckets >> np.uint64(32))) * _BUCKET


@inline
def _home(table: Keys, key: np.uint64) -> int:
    """Where the key's bucket starts."""
    return _HEADER + _first_slot(key, table[_BUCKET_COUNT]) - int(np.int64(table[_FIRST_SLOT]))


@inline
def _next_bucket(start: int) -> int:
    return _HEADER + ((start - _HEADER) & -PAGE | (start - _HEADER + _BUCKET) & (PAGE - 1))


@inline
def expect(table: Keys, key: np.uint64) -> None:
    """Start fetching the memory where a key will be looked for."""
    prefetch(table, _home(table, key))


@inline
def _fingerprint(key: np.uint64, class_bits: np.uint64) -> np.uint64:
    """The key's low bits, where a slot holds them."""
    return key << class_bits << _ONE


@inline
def _overflow_slot(start: int, key: np.uint64) -> np.uint64:
    return at(start) + key % np.uint64(_BUCKET)


@inline
def _probe(table: Keys, start: int, key: np.uint64, class_bits: np.uint64) -> tuple[int, int]:
    """The key's class id in one bucket, or -1; and 1 if the search must go on in the next.

    This is arithmetic, because branches here would often be mispredicted.
    """
    overflow = _ONE << class_bits
    matching = compare8(table, start, _fingerprint(key, class_bits), overflow << _ONE)
    slot = table[at(start + trailing_zeros(matching | 1 << _BUCKET) % _BUCKET)]
    class_id = int(np.int64(slot & overflow - _ONE)) * (matching != 0) - 1
    overflowed = int(np.int64(table[_overflow_slot(start, key)] >> class_bits))
    return class_id, overflowed & (matching == 0)


@inline
def _or_else(class_id: int, default: int) -> int:
    """`default` in place of -1. The compiler would turn anything plainer into a branch."""
    return class_id + ((default + 1) & class_id >> 63)


@inline
def find(table: Keys, key: np.uint64, default: int) -> int:
    """The key's class id."""
    if is_empty(table):
        return default
    start = _home(table, key)
    for _ in range(_MOST_PROBES):
        class_id, goes_on = _probe(table, start, key, table[_CLASS_BITS])
        if not goes_on:
            return _or_else(class_id, default)
        start = _next_bucket(start)
    return default


@inline
def find_all(table: Keys, keys: Keys, places: Integers, class_ids: Ids, scratch: Integers) -> None:
    """Set the class ids at some places, where a whole table has the key at that place.

    `scratch` needs KEYS_AHEAD more items than there are places.
    """
    if is_empty(table):
        return
    buckets, class_bits = table[_BUCKET_COUNT], table[_CLASS_BITS]
    for index in range(len(places)):
        scratch[index] = _HEADER + _first_slot(keys[at(places[index])], buckets)
    for index in range(min(KEYS_AHEAD, len(places))):
        prefetch(table, scratch[index])
    unsettled = 0
    for index in range(len(places)):
        prefetch(table, scratch[index + KEYS_AHEAD])
        place, start = at(places[index]), scratch[index]
        class_id, goes_on = _probe(table, start, keys[place], class_bits)
        class_ids[place] = _or_else(class_id, class_ids[place])
        prefetch(table, start + goes_on * _BUCKET)
        scratch[at(unsettled)] = place
        unsettled += goes_on
    for index in range(unsettled):
        place = at(scratch[index])
        class_ids[place] = find(table, keys[place], class_ids[place])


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


@inline
def _insert_one(table: Keys, key: np.uint64, class_id: int) -> int:
    """1 if the key was added, 0 if it was there already, or _FULL."""
    start, class_bits = _home(table, key), table[_CLASS_BITS]
    for _ in range(_MOST_PROBES):
        earlier_id, _ = _probe(table, start, key, class_bits)
        if earlier_id >= 0:
            return 0
        free = compare8(table, start, 0, 1)
        if free:
            slot = _fingerprint(key, class_bits) | np.uint64(class_id + 1)
            table[at(start + trailing_zeros(free))] = slot
            return 1
        table[_overflow_slot(start, key)] |= _ONE << class_bits
        start = _next_bucket(start)
    return _FULL


def insert(table: Keys, keys: Keys, class_ids: Ids) -> Ids:
    """Add the keys that the table lacks, skipping NO_KEY, and give their places in `keys`."""
    added, all_fit = _insert_all(table, keys, class_ids)
    if not all_fit:
        raise ModelError(
            "too many n-grams have alike hashes: delete the model's .index folder, which draws "
            "another seed, and try again"
        )
    return added


@kernel
def _insert_all(table: Keys, keys: Keys, class_ids: Ids) -> tuple[Ids, bool]:
    rows = _worth_inserting(keys)
    count = len(rows)
    added = 0
    for index in range(count):
        ahead = _home(table, keys[at(rows[at(min(index + KEYS_AHEAD, count - 1))])])
        prefetch(table, ahead)
        prefetch(table, ahead + _BUCKET)  # where a full bucket overflows to
        row = rows[at(index)]
        rows[at(added)] = row
        outcome = _insert_one(table, keys[at(row)], class_ids[at(row)])
        if outcome == _FULL:
            return rows[:added], False
        added += outcome
    return rows[:added], True
