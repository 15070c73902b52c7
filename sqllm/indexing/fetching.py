"""Fetches the store's words and n-grams as the arrays that kernels take."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from sqllm.index.array_files import Array
from sqllm.kernels.compiler import Bytes, Ids, Integers, Keys
from sqllm.kernels.keys import extend_all, word_keys
from sqllm.store.connection import Store
from sqllm.support.arrays import to_numpy

_BATCH_ROWS = 2**17


def columns(store: Store, query: str) -> Iterator[list[Array]]:
    for batch in store.query(query).to_arrow_reader(_BATCH_ROWS):
        yield list(map(to_numpy, batch.columns))


def keys_of_words(store: Store, vocabulary: str, seed: int) -> Keys:
    """An array that has each word's key at its id."""
    words = store.query(f"select word_id, word from {vocabulary}").to_arrow_table()
    if not len(words):
        return np.zeros(0, np.uint64)
    ids = to_numpy(words["word_id"].combine_chunks())
    keys = np.zeros(ids.max() + 1, np.uint64)
    keys[ids] = word_keys(*spelling_of(words["word"]), seed)
    return keys


def spelling_by_id(store: Store) -> tuple[Bytes, Integers]:
    """The words' bytes, and their offsets by id."""
    query = (
        "select coalesce(word, '') as word "
        "from (select unnest(range(max(word_id) + 1)) as word_id from _store.vocabulary) "
        "left join _store.vocabulary using (word_id) order by word_id"
    )
    return spelling_of(store.query(query).to_arrow_table()["word"])


def spelling_of(words: pa.ChunkedArray) -> tuple[Bytes, Integers]:
    _, offsets, spelling = words.cast(pa.large_string()).combine_chunks().buffers()
    ends = np.frombuffer(offsets, np.int64, len(words) + 1)
    return np.frombuffer(spelling, np.uint8).copy(), ends.copy()


def keys_of_ngrams(word_ids: Sequence[Ids], keys_by_id: Keys) -> Keys:
    keys = keys_by_id[word_ids[0]]
    for column in word_ids[1:]:
        keys = extend_all(keys, column, keys_by_id)
    return keys


def entries_of(store: Store, query: str, keys_by_id: Keys) -> Iterator[tuple[Keys, Ids]]:
    """Keys and class ids, from a query for a class id and then the ids of an n-gram's words."""
    for class_ids, *word_ids in columns(store, query):
        yield keys_of_ngrams(word_ids, keys_by_id), class_ids


def window_starts(store: Store, schema: str, keys_by_id: Keys) -> Iterator[tuple[int, Keys]]:
    """The keys of every occurrence of an n-gram above order 1, in batches with their order."""
    places = range(1, store.settings.order + 1)
    query = f"select {', '.join(f'coalesce(w{n}, -1)' for n in places)} from {schema}.windows"
    for first_words, *other_words in columns(store, query):
        keys = keys_by_id[first_words]
        for n, word_ids in enumerate(other_words, 2):
            yield n, (keys := extend_all(keys, word_ids, keys_by_id))
