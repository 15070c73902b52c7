"""Tokenizes text into the temporary table `staged_sentences`, and enters its new words."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from sqllm.kernels.compiler import Integers
from sqllm.parallel import map_ahead
from sqllm.settings import UNK_ID
from sqllm.store.connection import Store
from sqllm.store.corpora import Size
from sqllm.text.sources import Text, batches, no_text
from sqllm.text.tokenizers import Encoded, Tokenizer, as_arrow

# Each batch costs a join with the vocabulary, so they should be few.
_BATCH_CHARACTERS = 8 * 2**20


def stage(store: Store, texts: Iterable[Text]) -> Size:
    store.execute("create or replace temp table staged_sentences (sentence bigint, word_ids int[])")
    tokenizer = Tokenizer(store.settings)
    sentences = tokens = 0
    for text in texts:
        before = sentences
        encoded = _encode(tokenizer, text)
        for words, bounds in map_ahead(partial(_split, tokenizer), encoded, threads=1, ahead=1):
            if count := len(bounds) - 1:
                _insert(store, words, bounds, first_sentence=sentences + 1)
                sentences += count
                tokens += len(words) - count  # <s> is no token
        if sentences == before:
            raise no_text(text)
    if not sentences:
        raise no_text([])
    return Size(sentences, tokens)


def _encode(tokenizer: Tokenizer, text: Text) -> Iterator[Encoded]:
    pending: list[str] = []
    size = 0
    for records in batches(text):
        pending += records
        size += sum(map(len, records))
        if size >= _BATCH_CHARACTERS:
            yield tokenizer.encode_all(pending)
            pending, size = [], 0
    yield tokenizer.encode_all(pending)


def _split(tokenizer: Tokenizer, encoded: Encoded) -> tuple[pa.DictionaryArray, Integers]:
    tokens = tokenizer.split(encoded)
    bounds = np.append(np.flatnonzero(tokens.depths == 0), len(tokens.depths))
    return as_arrow(tokens).dictionary_encode(), bounds


def _insert(store: Store, words: pa.DictionaryArray, bounds: Integers, first_sentence: int) -> None:
    distinct = words.dictionary
    store.connection.register(
        "batch_words", pa.table({"place": np.arange(len(distinct)), "word": distinct})
    )
    if not store.settings.closed_vocabulary:
        store.run("store/sql/new_words", {"permanent": False})
    ids = store.execute(
        f"select coalesce(word_id, {UNK_ID}) as word_id "
        "from batch_words left join _store.vocabulary using (word) order by place"
    ).fetchnumpy()["word_id"]
    sentences = {
        "sentence": np.arange(len(bounds) - 1) + first_sentence,
        "word_ids": pa.LargeListArray.from_arrays(bounds, ids[words.indices.to_numpy()]),
    }
    store.connection.register("batch_sentences", pa.table(sentences))
    store.execute("insert into staged_sentences from batch_sentences")
