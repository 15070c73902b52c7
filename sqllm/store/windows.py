"""Lays the staged sentences out as sorted windows: each token, with those that follow it.

Sorting brings equal n-grams together, which makes the table small and quick to count and search.
NumPy sorts packed ids in less than half of the time that DuckDB takes.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sqllm.kernels.compiler import Ids
from sqllm.kernels.windows import NO_WORD, cut_windows, sort_windows
from sqllm.settings import BOS_ID
from sqllm.store.connection import Store
from sqllm.support.arrays import to_arrow
from sqllm.support.parallel import map_ahead

_RUN_BYTES_PER_TOKEN = 6
_SAMPLE_STEP = 101
_MOST_SLICES, _LEAST_SLICE = 24, 2**19
_SOME_SENTENCES = "from staged_sentences where sentence between ? and ?"


def sorted_windows(store: Store, is_plain: bool, corpus_ids: Sequence[int]) -> Iterator[str]:
    """Queries, each good until the next. Text beyond the budget comes in several sorted runs.

    Plain text is one addition whose sentences all count once. A corpus id of 0 leaves one out.
    """
    order = store.settings.order
    columns = ", ".join(f"nullif(w{n}, {NO_WORD}) as w{n}" for n in range(1, order + 1))
    query = f"select corpus_id, {columns}, count from batch_windows where corpus_id > 0"
    if is_plain:
        query = f"select {corpus_ids[0]:d}, {columns}, 1::bigint from batch_windows"
    for ids, first, last in _runs(store):
        of_sentences = {}
        if not is_plain:
            staged = store.execute(f"select addition, count {_SOME_SENTENCES}", [first, last])
            additions, counts = staged.fetchnumpy().values()
            of_sentences = {"corpus_id": np.array(corpus_ids, np.int32)[additions], "count": counts}
        cut = partial(_sorted_slice, ids, order, of_sentences)
        for table in map_ahead(cut, _slices(ids), threads=1, ahead=1):
            store.lend("batch_windows", table)
            yield query


def _runs(store: Store) -> Iterator[tuple[Ids, int, int]]:
    """The word ids of whole sentences, end to end, and the numbers of the first and the last."""
    most_tokens = store.index_memory // _RUN_BYTES_PER_TOKEN
    most_windows = store.index_memory // (8 * store.settings.order + 8)
    for first, last in store.run("store/sql/runs", [most_tokens]).fetchall():
        staged = store.execute(f"select unnest(word_ids) as ids {_SOME_SENTENCES}", [first, last])
        for ids in _within_budget(staged.fetchnumpy()["ids"], most_windows):
            following = first + int(np.count_nonzero(ids == BOS_ID))
            yield ids, first, following - 1
            first = following


def _within_budget(ids: Ids, most_windows: int) -> list[Ids]:
    """Shorter runs, if one word starts more windows than can be sorted at once."""
    commonest = int(np.bincount(ids[::_SAMPLE_STEP]).max()) * _SAMPLE_STEP
    runs = -(-commonest // most_windows)
    if runs == 1:
        return [ids]
    starts = np.flatnonzero(ids == BOS_ID)
    return np.split(ids, np.unique(starts[np.arange(runs) * len(starts) // runs])[1:])


def _slices(ids: Ids) -> list[tuple[int, int]]:
    """Ranges of word ids that start about as many windows each."""
    count = min(-(-len(ids) // _LEAST_SLICE), _MOST_SLICES)
    sample = np.sort(ids[::_SAMPLE_STEP])
    inner = sample[np.arange(1, count) * len(sample) // count].tolist()
    return list(pairwise(sorted({int(ids.min()), *inner, int(ids.max()) + 1})))


def _sorted_slice(
    ids: Ids, order: int, of_sentences: dict[str, NDArray[Any]], first_words: tuple[int, int]
) -> pa.Table:
    """Each window also gets the values that `of_sentences` has for its sentence."""
    rows = cut_windows(ids, *first_words, order)
    if of_sentences:
        places = np.flatnonzero((ids >= first_words[0]) & (ids < first_words[1]))
        sentences = np.flatnonzero(ids == BOS_ID).searchsorted(places, "right") - 1
        rows = np.vstack([rows, sentences.astype(np.int32)])
    rows = sort_windows(rows, order)
    columns = {f"w{n}": column for n, column in enumerate(rows[:order], 1)}
    columns |= {name: values[rows[-1]] for name, values in of_sentences.items()}
    return pa.table({name: to_arrow(column) for name, column in columns.items()})
