"""Tokenizes text into the temporary table `staged_sentences`, and enters its new words."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqllm.errors import InputError
from sqllm.kernels.compiler import Ids, Integers
from sqllm.settings import MAX_VOCABULARY, UNK_ID
from sqllm.store.connection import Store
from sqllm.store.corpora import Size
from sqllm.store.windows import sorted_windows
from sqllm.support.arrays import to_arrow, to_numpy
from sqllm.support.parallel import map_ahead
from sqllm.text.sources import Text, batches, no_text
from sqllm.text.tokenizers import Tokenizer, as_arrow

# Each batch costs a join with the vocabulary, so they should be few.
_BATCH_CHARACTERS = 8 * 2**20


class Staged(NamedTuple):
    """Text or counts that are ready to become a corpus."""

    size: Size
    windows: Callable[[], Iterable[str]]  # queries that make sorted runs, each good until the next
    has_sentences: bool


def stage_text(store: Store, texts: Iterable[Text]) -> Staged:
    store.execute("create or replace temp table staged_sentences (sentence bigint, word_ids int[])")
    tokenizer = Tokenizer(store.settings)
    sentences = tokens = 0
    for words, bounds in (batch for text in texts for batch in tokenized(tokenizer, text)):
        ids = word_ids(store, words.dictionary)[to_numpy(words.indices)]
        count = len(bounds) - 1
        rows = {
            "sentence": to_arrow(np.arange(count) + sentences + 1),
            "word_ids": pa.LargeListArray.from_arrays(to_arrow(bounds), to_arrow(ids)),
        }
        store.lend("batch_sentences", pa.table(rows))
        store.execute("insert into staged_sentences from batch_sentences")
        sentences += count
        tokens += len(words) - count  # <s> is no token
    return Staged(Size(sentences, tokens), partial(sorted_windows, store), has_sentences=True)


def tokenized(tokenizer: Tokenizer, text: Text) -> Iterator[tuple[pa.DictionaryArray, Integers]]:
    """Batches of tokens, with the places where sentences start and the last one ends."""

    def split(records: list[str]) -> tuple[pa.DictionaryArray, Integers]:
        tokens = tokenizer.split(tokenizer.encode_all(records))
        bounds = np.append(np.flatnonzero(tokens.depths == 0), len(tokens.depths))
        return as_arrow(tokens).dictionary_encode(), bounds

    empty = True
    for words, bounds in map_ahead(split, _large_batches(text), threads=2, ahead=1):
        if len(words):
            empty = False
            yield words, bounds
    if empty:
        raise no_text(text)


def word_ids(store: Store, words: pa.Array, permanent: bool = False) -> Ids:
    """The ids of distinct words. New ones join the vocabulary, unless it is closed."""
    places = to_arrow(np.arange(len(words)))
    store.lend("batch_words", pa.table({"place": places, "word": words}))
    if permanent or not store.settings.closed_vocabulary:
        store.run("store/sql/new_words", {"permanent": permanent})
        if store.value("select count(*) from _store.vocabulary") > MAX_VOCABULARY:
            raise InputError(
                f"the vocabulary has passed the limit of {MAX_VOCABULARY:,} words: "
                "clean the text, or create a model with --vocabulary"
            )
    ids: Ids = store.execute(
        f"select coalesce(word_id, {UNK_ID}) as word_id "
        "from batch_words left join _store.vocabulary using (word) order by place"
    ).fetchnumpy()["word_id"]
    return ids


def _large_batches(text: Text) -> Iterator[list[str]]:
    pending: list[str] = []
    size = 0
    for records in batches(text):
        pending += records
        size += sum(map(len, records)) + len(records)
        if size >= _BATCH_CHARACTERS:
            yield pending
            pending, size = [], 0
    yield pending
