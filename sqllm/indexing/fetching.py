"""Fetches the store's words and n-grams as the arrays that kernels take."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from sqllm.index.folder import Array
from sqllm.kernels.compiler import Bytes, Ids, Integers, Keys
from sqllm.kernels.keys import extend_all, word_keys
from sqllm.store.connection import Store
from sqllm.support.arrays import to_numpy

_BATCH_ROWS = 2**17


def columns(store: Store, query: str) -> Iterator[list[Array]]:
    for batch in store.query(query).to_arrow_reader(_BATCH_ROWS):
        yield list(map(to_numpy, batch.columns))


def keys_of_words(store: Store, vocabulary: str) -> Keys:
    """An array that has each word's key at its id."""
    words = store.query(f"select word_id, word from {vocabulary}").to_arrow_table()
    ids = to_numpy(words["word_id"].combine_chunks())
    keys = np.zeros(ids.max() + 1, np.uint64)
    keys[ids] = word_keys(*_spelling(words["word"]))
    return keys


def spelling_of_words(store: Store) -> tuple[Bytes, Integers]:
    """The words' bytes, and their offsets by id."""
    query = (
        "select coalesce(word, '') as word "
        "from (select unnest(range(max(word_id) + 1)) as word_id from _store.vocabulary) "
        "left join _store.vocabulary using (word_id) order by word_id"
    )
    return _spelling(store.query(query).to_arrow_table()["word"])


def _spelling(words: pa.ChunkedArray) -> tuple[Bytes, Integers]:
    _, offsets, spelling = words.cast(pa.large_string()).combine_chunks().buffers()
    ends = np.frombuffer(offsets, np.int64, len(words) + 1)
    return np.frombuffer(spelling, np.uint8).copy(), ends.copy()


def keys_of_ngrams(word_ids: Sequence[Ids], keys_by_id: Keys) -> Keys:
    keys = keys_by_id[word_ids[0]]
    for column in word_ids[1:]:
        keys = extend_all(keys, column, keys_by_id)
    return keys
