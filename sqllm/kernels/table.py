"""A hash table from n-gram keys to class ids, in one array that can be memory-mapped.

Most n-grams occur once, and then their order implies their class. Such a key is stored *bare*,
without an id, in half the space.

After a header come the buckets, each one cache line. A key's high bits choose its bucket, of:
- 14 lanes of 32 bits, 0 if empty. An entry's first lane has the key's low bits. Unless the entry is
  bare, the next lane has further bits of the key, and below them the class id plus one.
- a tag of 4 bits for each lane: 3 more bits of the key, and whether an id follows.
- 8 overflow bits. A key that finds no room sets one of them, and goes on to the next bucket. So
  most searches for a missing key end in the first.
"""

import numpy as np

from sqllm.errors import ModelError
from sqllm.kernels.compiler import (
    Ids,
    Integers,
    Keys,
    at,
    compare16,
    inline,
    kernel,
    prefetch,
    subroutine,
    trailing_zeros,
)
from sqllm.kernels.keys import NO_KEY

BARE = -1  # in place of a class id
KEYS_AHEAD = 96  # how far prefetching runs ahead
PAGE = 4096  # a full bucket overflows into the next one, wrapping within this many array items

_BUCKET = _HEADER = 8
_BUCKET_COUNT, _ID_BITS, _HAS_GAPS, _FIRST_ITEM = range(4)  # places in the header
_TAGS = 7  # the item of a bucket that has its tags, and above them its overflow bits
_LANES, _LANE_BITS, _TAG_BITS = 14, 32, 4
_LANE_MASK, _HAS_ID = 2**_LANE_BITS - 1, 8
_PAGE_BUCKETS = PAGE // _BUCKET
_MEAN_WITH_ID, _MEAN_BARE = 5.3, 11.7  # how many entries of either kind alone would fill a bucket
_KEYS_AT_ONCE = 2**12
_MISSING, _FURTHER = -2, -3


def page_count(entries: int, bare: int = 0) -> int:
    """`bare` says how many of the entries are so."""
    return -int(-((entries - bare) / _MEAN_WITH_ID + bare / _MEAN_BARE) // _PAGE_BUCKETS)


def table_length(pages: int) -> int:
    return _HEADER + pages * PAGE


def empty_table(entries: int, classes: int) -> Keys:
    pages = page_count(entries)
    return start_table(np.zeros(table_length(pages), np.uint64), pages, classes, False, 0)


def start_table(zeros: Keys, all_pages: int, classes: int, has_gaps: bool, first_page: int) -> Keys:
    """Put a header before some empty pages. They work as a table for the keys that belong there.

    With `has_gaps`, the table may hold an n-gram without its history or its suffix.
    """
    zeros[_BUCKET_COUNT], zeros[_FIRST_ITEM] = all_pages * _PAGE_BUCKETS, first_page * PAGE
    zeros[_ID_BITS], zeros[_HAS_GAPS] = classes.bit_length(), has_gaps
    return zeros


@inline
def is_empty(table: Keys) -> bool:
    return len(table) == _HEADER


@inline
def has_gaps(table: Keys) -> bool:
    return bool(table[_HAS_GAPS])


@inline
def _read(table: Keys, item: int) -> int:
    """Signed, as Numba would turn a mix of signed and unsigned integers into floats."""
    return int(np.int64(table[at(item)]))


@inline
def _first_item(key: np.uint64, buckets: np.uint64) -> int:
    return int(np.int64((key >> np.uint64(32)) * buckets >> np.uint64(32))) * _BUCKET


@inline
def _home(table: Keys, key: np.uint64) -> int:
    """Where the key's bucket starts."""
    return _HEADER + _first_item(key, table[_BUCKET_COUNT]) - _read(table, _FIRST_ITEM)


@inline
def _next_bucket(start: int) -> int:
    return _HEADER + ((start - _HEADER) & -PAGE | (start - _HEADER + _BUCKET) & (PAGE - 1))


@inline
def expect(table: Keys, key: np.uint64) -> None:
    """Start fetching the memory where a key will be looked for."""
    prefetch(table, _home(table, key))


@inline
def _cut(key: np.uint64, id_bits: int) -> tuple[int, int, int, int]:
    """A key's bits in its first lane, its tag and its second lane; and its overflow bit's place."""
    bits = int(np.int64(key))
    first, second = max(bits & _LANE_MASK, 1), bits >> _LANE_BITS + 3 << id_bits & _LANE_MASK
    return first, bits >> _LANE_BITS & 7, second, _LANES * _TAG_BITS + (bits & 7)


@inline
def _first_lane(table: Keys, start: int, value: int) -> int:
    """The first in a bucket that holds this value, or _LANES."""
    return int(trailing_zeros(compare16(table, start, value) | 1 << _LANES))


@inline
def _glance(table: Keys, start: int, key: np.uint64) -> tuple[int, int]:
    """What a search reads of a bucket: its tags; and the key's lane, below the next one's bits."""
    lane = _first_lane(table, start, _cut(key, 0)[0])
    following = _read(table, start + (lane + 1 >> 1)) >> (lane + 1) * _LANE_BITS % 64
    return _read(table, start + _TAGS), following << _LANE_BITS | lane


@inline
def _decide(key: np.uint64, tags: int, glanced: int, id_bits: int, bare: int) -> int:
    """From a glance: the key's class id, _MISSING, or _FURTHER if it may be in the next bucket."""
    _, key_tag, second, overflow = _cut(key, id_bits)
    lane, id_plus_one = glanced & _LANE_MASK, glanced >> _LANE_BITS & _LANE_MASK ^ second
    tag = tags >> lane * _TAG_BITS & 15 ^ key_tag
    class_id = _MISSING - (tags >> overflow & 1)
    class_id = bare if (tag == 0) & (lane < _LANES) else class_id
    has_id = (tag == _HAS_ID) & (lane < _LANES) & (id_plus_one >> id_bits == 0)
    return id_plus_one - 1 if has_id else class_id


@inline
def find(table: Keys, key: np.uint64, default: int, bare: int) -> int:
    """The key's class id, which is `bare` for a bare key and `default` for a missing one."""
    if is_empty(table):
        return default
    start = _home(table, key)
    for _ in range(_PAGE_BUCKETS):
        tags, glanced = _glance(table, start, key)
        class_id = _decide(key, tags, glanced, _read(table, _ID_BITS), bare)
        if class_id != _FURTHER:
            return _or_else(class_id, default)
        start = _next_bucket(start)
    return default


@inline
def _or_else(class_id: int, default: int) -> int:
    """`default` in place of a negative id. Anything plainer would be compiled to a branch."""
    return class_id + (default - class_id & class_id >> 63)


@kernel
def scratch_for(keys: int) -> Integers:
    """Room for `find_all` in four rows, and two for its callers."""
    return np.empty((6, keys + KEYS_AHEAD), np.int64)


@subroutine
def find_all(
    table: Keys, keys: Keys, places: Integers, class_ids: Ids, bare: int, scratch: Integers
) -> None:
    """Set the class ids at some places, where a whole table has the key at that place.

    Each step is a loop of its own, so that the arithmetic runs on vectors, without branches.
    """
    if is_empty(table):
        return
    buckets, id_bits, count = table[_BUCKET_COUNT], _read(table, _ID_BITS), len(places)
    wanted, starts, tags, found = scratch[0], scratch[1], scratch[2], scratch[3]
    for index in range(count):
        wanted[index] = keys[at(places[index])]
        starts[index] = _HEADER + _first_item(np.uint64(wanted[index]), buckets)
    for index in range(min(KEYS_AHEAD, count)):
        prefetch(table, starts[index])
    for index in range(count):
        prefetch(table, starts[index + KEYS_AHEAD])
        tags[index], found[index] = _glance(table, starts[index], np.uint64(wanted[index]))
    for index in range(count + 7 & -8):  # whole vectors
        found[index] = _decide(np.uint64(wanted[index]), tags[index], found[index], id_bits, bare)
    unsettled = 0
    for index in range(count):
        place = at(places[index])
        class_ids[place] = _or_else(found[index], class_ids[place])
        tags[at(unsettled)] = index
        unsettled += found[index] == _FURTHER
    for index in range(unsettled):
        prefetch(table, starts[at(tags[index])] + _BUCKET)
    for index in range(unsettled):
        place = at(places[at(tags[index])])
        class_ids[place] = find(table, keys[place], class_ids[place], bare)


@kernel
def find_each(table: Keys, keys: Keys, default: int, bare: int) -> Ids:
    """`find` for each key."""
    ids, scratch = np.empty(len(keys), np.int32), scratch_for(min(len(keys), _KEYS_AT_ONCE))
    for first in range(0, len(keys), _KEYS_AT_ONCE):
        places = scratch[-1, : min(len(keys) - first, _KEYS_AT_ONCE)]
        for index in range(len(places)):
            ids[first + index], places[index] = default, first + index
        find_all(table, keys, places, ids, bare, scratch)
    return ids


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
    rows, buckets = _worth_inserting(keys), np.uint64(all_pages * _PAGE_BUCKETS)
    parts = np.empty(len(rows), np.int64)
    ends = np.zeros((all_pages + part_pages - 1) // part_pages + 1, np.int64)
    for index, row in enumerate(rows):
        parts[index] = _first_item(keys[row], buckets) // (part_pages * PAGE)
        ends[parts[index] + 1] += 1
    for part in range(1, len(ends)):
        ends[part] += ends[part - 1]
    grouped = np.empty_like(rows)
    for index, row in enumerate(rows):
        grouped[ends[parts[index]]] = row
        ends[parts[index]] += 1
    return grouped, ends[:-1]


@inline
def _set_bits(table: Keys, start: int, offset: int, value: int) -> None:
    table[at(start + (offset >> 6))] |= np.uint64(value << (offset & 63))


@inline
def _place(table: Keys, key: np.uint64, class_id: int) -> bool:
    """Store a key that is missing, and say whether there was room."""
    first, tag, second, overflow = _cut(key, _read(table, _ID_BITS))
    start, has_id = _home(table, key), class_id != BARE
    for _ in range(_PAGE_BUCKETS):
        lane = _first_lane(table, start, 0)
        # A search looks only at the first lane that has the key's low bits.
        if lane + has_id < _LANES and _first_lane(table, start, first) == _LANES:
            _set_bits(table, start, lane * _LANE_BITS, first)
            _set_bits(table, start + _TAGS, lane * _TAG_BITS, tag | _HAS_ID * has_id)
            if has_id:
                _set_bits(table, start, (lane + 1) * _LANE_BITS, second | class_id + 1)
            return True
        _set_bits(table, start + _TAGS, overflow, 1)
        start = _next_bucket(start)
    return False


def insert(table: Keys, keys: Keys, class_ids: Ids) -> Ids:
    """Add the keys that the table lacks, skipping NO_KEY, and give their places in `keys`.

    Bare keys must come last: fewer of their bits are kept, so they could pass for a later key.
    """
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
        row = at(rows[at(index)])
        if find(table, keys[row], _MISSING, 0) == _MISSING:
            if not _place(table, keys[row], class_ids[row]):
                return rows[:added], False
            rows[at(added)] = row
            added += 1
    return rows[:added], True
