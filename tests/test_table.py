"""The index's hash table, against a dictionary."""

import numpy as np
import pytest

from sqllm.index.parts import NO_TABLE, Part
from sqllm.kernels.parts import UNSEEN
from sqllm.kernels.table import PAGE, empty_table, insert


def look_up(table, keys):
    return Part(table, NO_TABLE).classes_of(keys)


# The high bits choose the bucket: all of them, the last ones, or one that must wrap around.
@pytest.mark.parametrize("shared_bits", [0, 4, 12])
def test_keys_are_found_however_crowded_their_buckets(shared_bits):
    rng = np.random.default_rng(shared_bits)
    keys = rng.integers(1, 2**64, PAGE, np.uint64) | np.uint64(2**64 - 2 ** (64 - shared_bits))
    entered = rng.choice(keys, PAGE * 2 // 3)
    class_ids = rng.integers(1, 1024, len(entered), np.int32)
    first_wins = dict(zip(entered[::-1].tolist(), class_ids[::-1].tolist(), strict=True))
    table = empty_table(len(entered), 1024)
    assert len(insert(table, entered, class_ids)) == len(first_wins)
    assert look_up(table, keys).tolist() == [first_wins.get(key, UNSEEN) for key in keys.tolist()]
