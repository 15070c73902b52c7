"""Makes text ready to be counted, in two steps.

`read_text` tokenizes it into a spool. That may take any time and may even use the model, so it
comes before the write lock. `stage_text` then turns the words into ids, in `staged_sentences`.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqllm.errors import InputError, option
from sqllm.kernels.compiler import Ids, Integers
from sqllm.settings import MAX_VOCABULARY, UNK_ID
from sqllm.store.connection import Store
from sqllm.store.windows import sorted_windows
from sqllm.support import progress
from sqllm.support.arrays import to_arrow, to_numpy
from sqllm.support.parallel import map_ahead
from sqllm.support.spool import Spool
from sqllm.text.sources import Text, batches, no_text
from sqllm.text.tokenizers import Tokenizer, as_arrow

# Each batch costs a join with the vocabulary, so they should be few.
_BATCH_CHARACTERS = 8 * 2**20


class Size(NamedTuple):
    sentences: int
    tokens: int


class Sentences(NamedTuple):
    """Sentence i is tokens[bounds[i]:bounds[i + 1]], from `<s>` to `</s>`."""

    tokens: pa.DictionaryArray
    bounds: Integers


class Staged(NamedTuple):
    """Text or counts that are ready to become a corpus."""

    size: Size
    windows: Callable[[], Iterable[str]]  # queries that make sorted runs, each good until the next
    has_sentences: bool


def read_text(tokenizer: Tokenizer, texts: Iterable[Text], spool: Spool) -> Iterable[Sentences]:
    return spool.keep(batch for text in texts for batch in tokenized(tokenizer, text))


def stage_text(store: Store, text: Iterable[Sentences]) -> Staged:
    store.execute("create or replace temp table staged_sentences (sentence bigint, word_ids int[])")
    sentences = tokens = 0
    for words, bounds in text:
        progress.report("Storing")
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


def tokenized(tokenizer: Tokenizer, text: Text) -> Iterator[Sentences]:
    def split(records: list[str]) -> Sentences:
        tokens = tokenizer.split(tokenizer.encode_all(records))
        bounds = np.append(np.flatnonzero(tokens.depths == 0), len(tokens.depths))
        return Sentences(as_arrow(tokens).dictionary_encode(), bounds)

    empty = True
    for sentences in map_ahead(split, _large_batches(text), threads=2, ahead=2):
        if len(sentences.tokens):
            empty = False
            yield sentences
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
                f"clean the text, or create a model with {option('vocabulary')}"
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
