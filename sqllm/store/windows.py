"""Lays the staged sentences out as sorted windows: each token, with those that follow it.

Sorting brings equal n-grams together, which makes the table small and quick to count and search.
NumPy sorts packed ids in less than half of the time that DuckDB takes.
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from sqllm.kernels.compiler import Ids
from sqllm.kernels.windows import NO_WORD, cut_windows, sort_windows
from sqllm.settings import BOS_ID
from sqllm.store.connection import Store
from sqllm.support.arrays import to_arrow
from sqllm.support.parallel import map_ahead

_RUN_BYTES_PER_TOKEN = 6
_SAMPLE_STEP = 101
_MOST_SLICES, _LEAST_SLICE = 24, 2**19


def sorted_windows(store: Store) -> Iterator[str]:
    """Queries, each good until the next. Text beyond the budget comes in several sorted runs."""
    order = store.settings.order
    columns = ", ".join(f"nullif(w{n}, {NO_WORD}) as w{n}" for n in range(1, order + 1))
    for ids in _runs(store):
        cut = partial(_sorted_slice, ids, order)
        for table in map_ahead(cut, _slices(ids), threads=1, ahead=1):
            store.lend("batch_windows", table)
            yield f"select {columns}, 1::bigint as count from batch_windows"


def _runs(store: Store) -> Iterator[Ids]:
    """The word ids of whole sentences, end to end."""
    most_tokens = store.index_memory // _RUN_BYTES_PER_TOKEN
    query = "select unnest(word_ids) as ids from staged_sentences where sentence between ? and ?"
    for sentences in store.run("store/sql/runs", [most_tokens]).fetchall():
        ids = store.execute(query, sentences).fetchnumpy()["ids"]
        yield from _within_budget(ids, store.index_memory // (8 * store.settings.order + 8))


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


def _sorted_slice(ids: Ids, order: int, first_words: tuple[int, int]) -> pa.Table:
    columns = sort_windows(cut_windows(ids, *first_words, order))
    return pa.table({f"w{n}": to_arrow(column) for n, column in enumerate(columns, 1)})
