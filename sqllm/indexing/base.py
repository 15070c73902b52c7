"""Builds the base of a part's counts from its statistics."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from sqllm.index.array_files import Pieces
from sqllm.index.counts import CLASS_COLUMNS
from sqllm.indexing import classes
from sqllm.indexing.fetching import entries_of, window_starts
from sqllm.indexing.filling import Filler
from sqllm.kernels.compiler import Integers, Keys
from sqllm.kernels.parts import UNCOUNTED, singleton_class
from sqllm.store.connection import STORE, Store


def build_base(store: Store, schema: str, keys_by_id: Keys) -> Iterator[Pieces | Integers]:
    """The table, the classes and their sizes. Each must be saved before the next is asked for.

    The store's own statistics also get entries for the words that no text has.
    """
    order, is_pooled = store.settings.order, schema == STORE
    fixed = classes.fixed_classes(order)
    count = fixed.shape[1] + classes.classify(store, f"{schema}.statistics", fixed.shape[1])
    by_order = store.run("indexing/sql/ngrams_by_order", store=schema).fetchall()
    ngrams = int(np.count_nonzero(keys_by_id)) + sum(every for _, every, _ in by_order)
    words = f"select {UNCOUNTED}, word_id from _store.vocabulary"
    entries = chain(  # a key's first entry wins
        classes.entries(store, f"{schema}.statistics", keys_by_id),
        entries_of(store, words, keys_by_id) if is_pooled else (),
    )
    filler = Filler(store, ngrams, count, bare=sum(singletons for _, _, singletons in by_order))
    yield filler.fill(entries, (keys for _, keys in window_starts(store, schema, keys_by_id)))
    # Fetched only now that the table has given its memory back.
    columns = classes.fetch(store, np.vstack([fixed, np.zeros_like(fixed[0])]), fixed.shape[1])
    for n, _, singletons in by_order:
        columns[len(CLASS_COLUMNS), singleton_class(n)] = singletons
    if columns.max() <= np.iinfo(np.int32).max:
        columns = columns.astype(np.int32)
    yield from (columns[: len(CLASS_COLUMNS)], columns[len(CLASS_COLUMNS)])
