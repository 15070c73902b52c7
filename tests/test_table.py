"""The index's hash table, against a dictionary."""

import numpy as np
import pytest

from sqllm.index.parts import NO_TABLE, Part
from sqllm.kernels.parts import UNSEEN, singleton_class
from sqllm.kernels.table import BARE, PAGE, empty_table, insert

ORDER = 3


def assert_agrees(keys, entered, class_ids):
    first_wins = dict(zip(entered[::-1].tolist(), class_ids[::-1].tolist(), strict=True))
    table = empty_table(2700, 1024)  # one page
    assert len(insert(table, entered, class_ids)) == len(first_wins)
    expected = np.array([first_wins.get(key, UNSEEN) for key in keys.tolist()])
    expected[expected == BARE] = singleton_class(ORDER)
    assert Part(table, NO_TABLE).classes_of(keys, ORDER).tolist() == expected.tolist()


# The high bits choose the bucket: all of them, the last ones, or one that must wrap around.
@pytest.mark.parametrize("shared_bits", [0, 4, 12])
@pytest.mark.parametrize("with_ids, bare", [(2700, 0), (900, 4500), (0, 6000)])
def test_keys_are_found_however_crowded_their_buckets(shared_bits, with_ids, bare):
    rng = np.random.default_rng(shared_bits)
    keys = rng.integers(1, 2**64, 4 * PAGE, np.uint64) | np.uint64(2**64 - 2 ** (64 - shared_bits))
    class_ids = np.append(rng.integers(10, 1024, with_ids), [BARE] * bare).astype(np.int32)
    assert_agrees(keys, rng.choice(keys, with_ids + bare), class_ids)


@pytest.mark.parametrize("low_bits", [0, 1, 11, 2**32 - 1])
def test_keys_of_one_bucket_with_the_same_low_bits_are_told_apart(low_bits):
    """Those with ids by any of their further bits, and bare ones by the three in their tags."""
    keys = np.array([2**63 | further << 32 | low_bits for further in range(64)], np.uint64)
    assert_agrees(keys, keys[::3], np.arange(10, 32, dtype=np.int32))
    assert_agrees(keys[:8], keys[:8:2], np.array([10, 11, BARE, BARE], np.int32))


def test_a_bare_key_is_matched_by_35_bits_beside_its_bucket():
    key = 0xA5C3_96E1_7B2D_48F6
    table = empty_table(1, 1)
    insert(table, np.array([key], np.uint64), np.array([BARE], np.int32))
    flipped = np.array([key ^ 1 << bit for bit in range(36)], np.uint64)
    found = Part(table, NO_TABLE).classes_of(flipped, ORDER)
    assert found.tolist() == [UNSEEN] * 35 + [singleton_class(ORDER)]
