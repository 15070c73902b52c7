"""Derives what takes class parts from words to classes, and back: see kernels/classing.py."""

from collections.abc import Sequence

import numpy as np

from sqllm.index.array_files import Array
from sqllm.indexing.fetching import keys_of_words
from sqllm.kernels.classing import FACTOR, NO_MEMBER, WORD_CLASS
from sqllm.kernels.table import empty_table, insert
from sqllm.store.connection import Store


def build_membership(
    store: Store, corpus_ids: Sequence[int] | None, sizes: Sequence[int], seed: int
) -> list[Array]:
    """The table of words, the members of each grouping, and how many classes each can predict."""
    found = store.run("indexing/sql/members", corpus_ids=corpus_ids, sizes=sizes).fetchnumpy()
    word_ids, counts, *groupings = found.values()
    # Words with the same count and classes share a row. The commonest stay together in memory.
    _, by_count = np.unique(-counts, return_inverse=True)
    alike = np.ravel_multi_index([by_count, *groupings], [len(counts), *sizes])
    _, examples, rows = np.unique(alike, return_index=True, return_inverse=True)
    first = NO_MEMBER + 1
    members, in_use = np.zeros((len(sizes), first + len(examples), 2)), []
    for of_size, classes in zip(members, groupings, strict=True):
        totals = np.bincount(classes, counts)
        of_size[first:, WORD_CLASS] = classes[examples]
        of_size[first:, FACTOR] = counts[examples] / totals[classes[examples]]
        in_use.append(np.count_nonzero(totals) - 1)  # <s> is never predicted
    table = empty_table(len(word_ids), members.shape[1])
    keys = keys_of_words(store, "_store.vocabulary", seed)[word_ids]
    insert(table, keys, (first + rows).astype(np.int32))
    return [table, members, np.array(in_use, np.int64)]
