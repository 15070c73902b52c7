"""Makes tokenized text or counts ready to become corpora, by turning their words into ids.

Text goes into `staged_sentences`, and counts into `staged_windows`. What is staged is one or more
additions, each of which is meant for one corpus.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqllm.errors import InputError, option
from sqllm.kernels.compiler import Ids, Integers
from sqllm.settings import BOS_ID, MAX_VOCABULARY, UNK_ID
from sqllm.store.connection import Store
from sqllm.store.windows import sorted_windows
from sqllm.support import progress
from sqllm.support.arrays import to_arrow, to_numpy
from sqllm.support.templates import words
from sqllm.text.tokenizing import Sentences

MAX_TOKENS = 2**53  # up to which a double counts exactly


class Size(NamedTuple):
    sentences: int
    tokens: int


class Staged(NamedTuple):
    sizes: list[Size]  # of each addition
    # Given each addition's corpus id, queries that make sorted runs, each good until the next.
    windows: Callable[[Sequence[int]], Iterable[str]]
    has_sentences: bool


def stage_text(store: Store, text: Iterable[Sentences], additions: int = 1) -> Staged:
    store.execute(
        "create or replace temp table staged_sentences "
        "(sentence bigint, word_ids int[], count bigint, addition int, number bigint)"
    )
    rows_so_far, sizes = np.zeros(additions, np.int64), np.zeros((2, additions))
    for tokens, bounds, places, counts in text:
        progress.report("Storing")
        ids = word_ids(store, tokens.dictionary)[to_numpy(tokens.indices)]
        rows = {
            "sentence": to_arrow(np.arange(len(counts)) + rows_so_far.sum() + 1),
            "word_ids": pa.LargeListArray.from_arrays(to_arrow(bounds), to_arrow(ids)),
            "count": to_arrow(counts),
            "addition": to_arrow(places),
            "number": to_arrow(rows_so_far[places] + _ranks_among_equals(places)),
        }
        store.register("batch_sentences", pa.table(rows))
        store.execute("insert into staged_sentences from batch_sentences")
        rows_so_far += np.bincount(places, minlength=additions)
        sizes[0] += np.bincount(places, counts, additions)
        sizes[1] += np.bincount(places, counts * (np.diff(bounds) - 1.0), additions)  # but <s>
    _require_countable(sizes[1].sum())
    is_plain = additions == 1 and sizes[0, 0] == rows_so_far[0]
    windows = partial(sorted_windows, store, is_plain)
    return Staged([Size(*map(int, size)) for size in sizes.T], windows, has_sentences=True)


def stage_windows(store: Store, batches: Iterable[pa.RecordBatch]) -> Staged:
    """One addition, from rows of a window's words and its count."""
    columns = words(store.settings.order).split(", ")
    store.execute(
        f"create or replace temp table staged_windows as select {', '.join(columns)}, count "
        "from _store.windows limit 0"
    )
    for batch in batches:
        spelled = pa.concat_arrays([batch[name].cast(pa.large_string()) for name in columns])
        coded = spelled.dictionary_encode()
        ids = to_arrow(word_ids(store, coded.dictionary)).take(coded.indices)
        windows = {name: ids.slice(n * len(batch), len(batch)) for n, name in enumerate(columns)}
        store.register("batch_windows", pa.table({**windows, "count": batch["count"]}))
        store.execute("insert into staged_windows from batch_windows")
    size = store.execute(
        f"select sum(count) filter (w1 = {BOS_ID}), sum(count) filter (w1 <> {BOS_ID}) "
        "from staged_windows"
    ).fetchall()[0]
    _require_countable(size[1] or 0)
    query = "select {:d} as corpus_id, * from staged_windows order by all"
    return Staged([Size(*size)], lambda ids: [query.format(*ids)], has_sentences=False)


def word_ids(store: Store, words: pa.Array, permanent: bool = False) -> Ids:
    """The ids of distinct words. New ones join the vocabulary, unless it is closed."""
    store.register(
        "batch_words", pa.table({"place": to_arrow(np.arange(len(words))), "word": words})
    )
    with store.joining_as_written():
        known = store.execute(
            "select place, word_id from _store.vocabulary join batch_words using (word)"
        ).fetchnumpy()
    ids, is_new = np.full(len(words), UNK_ID, np.int32), np.ones(len(words), np.bool_)
    ids[known["place"]], is_new[known["place"]] = known["word_id"], False
    if is_new.any() and (permanent or not store.settings.closed_vocabulary):
        ids[is_new] = _enter_words(store, words.take(to_arrow(np.flatnonzero(is_new))), permanent)
    return ids


def _enter_words(store: Store, words: pa.Array, permanent: bool) -> Integers:
    size, last_id = store.execute(
        "select count(*), max(word_id) from _store.vocabulary"
    ).fetchall()[0]
    if size + len(words) > MAX_VOCABULARY:
        raise InputError(
            f"the vocabulary has passed the limit of {MAX_VOCABULARY:,} words: "
            f"clean the text, or create a model with {option('vocabulary')}"
        )
    ids = np.arange(last_id + 1, last_id + 1 + len(words))
    store.register("new_words", pa.table({"word_id": to_arrow(ids), "word": words}))
    store.execute(
        "insert into _store.vocabulary select word_id, word, ? from new_words", [permanent]
    )
    return ids


def _ranks_among_equals(values: Ids) -> Integers:
    """1 at each value's first occurrence, 2 at its second, and so on."""
    order, ranks = values.argsort(kind="stable"), np.empty(len(values), np.int64)
    ranks[order] = np.arange(1, len(values) + 1) - values[order].searchsorted(values[order])
    return ranks


def _require_countable(tokens: float) -> None:
    if tokens >= MAX_TOKENS:
        raise InputError(
            f"the counts add up to {tokens:.3g} tokens, past the limit of {MAX_TOKENS:.3g}: "
            "scale them down"
        )
