"""Lays the staged sentences out as sorted windows: each token, with those that follow it.

Equal windows share a row and equal n-grams are neighbours, which makes the table small and quick.
NumPy sorts packed ids in less than half of the time that DuckDB takes.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from sqllm.kernels.compiler import Ids, Integers
from sqllm.kernels.windows import NO_WORD, cut_windows, merge_windows, sort_windows
from sqllm.settings import BOS_ID
from sqllm.store.connection import ROW_GROUP, Store
from sqllm.support.arrays import to_arrow
from sqllm.support.parallel import map_ahead
from sqllm.support.templates import words

_RUN_BYTES_PER_TOKEN = 6
_SAMPLE_STEP = 101
_SENTENCES_PER_READ = 2**14
_MOST_SLICES, _LEAST_SLICE = 24, 2**19
_SOME_SENTENCES = "from staged_sentences where sentence between ? and ?"


def sorted_windows(store: Store, is_plain: bool, corpus_ids: Sequence[int]) -> Iterator[str]:
    """Queries, each good until the next. Text beyond the budget comes in several sorted runs.

    Plain text is one addition whose sentences all count once. A corpus id of 0 leaves one out.
    """
    order = store.settings.order
    query = f"select corpus_id, {words(order)}, count from batch_windows where corpus_id > 0"
    if is_plain:
        query = f"select {corpus_ids[0]:d}, {words(order)}, count from batch_windows"
    for ids, first, last in _runs(store):
        of_sentences = None
        if not is_plain:
            staged = store.execute(f"select addition, count {_SOME_SENTENCES}", [first, last])
            additions, counts = staged.fetchnumpy().values()
            of_sentences = np.array(corpus_ids, np.int32)[additions], counts
        cut = partial(_sorted_slice, ids, order, of_sentences)
        for table in _in_row_groups(map_ahead(cut, _slices(ids), threads=1, ahead=1)):
            store.register("batch_windows", table)
            yield query


def as_table(windows: Ids, counts: Integers) -> pa.Table:
    columns = {f"w{n}": to_arrow(ids, null=NO_WORD) for n, ids in enumerate(windows, 1)}
    return pa.table({**columns, "count": to_arrow(counts)})


def _runs(store: Store) -> Iterator[tuple[Ids, int, int]]:
    """The word ids of whole sentences, end to end, and the numbers of the first and the last."""
    most_tokens = store.index_memory // _RUN_BYTES_PER_TOKEN
    most_windows = store.index_memory // (8 * store.settings.order + 8)
    runs = store.run("store/sql/runs", [most_tokens]).fetchall()
    room = np.empty(max(tokens for *_, tokens in runs), np.int32)  # each run takes it in turn
    for first, last, tokens in runs:
        _fetch_ids(store, first, last, room)
        for ids in _within_budget(room[:tokens], most_windows):
            following = first + int(np.count_nonzero(ids == BOS_ID))
            yield ids, first, following - 1
            first = following


def _fetch_ids(store: Store, first: int, last: int, room: Ids) -> None:
    sentences = store.query(f"select word_ids {_SOME_SENTENCES}", [first, last])
    for batch in sentences.to_arrow_reader(_SENTENCES_PER_READ):
        ids = np.from_dlpack(batch["word_ids"].flatten())
        room[: len(ids)] = ids
        room = room[len(ids) :]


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
    ids: Ids, order: int, of_sentences: tuple[Ids, Integers] | None, first_words: tuple[int, int]
) -> pa.Table:
    """`of_sentences` has each one's corpus and count, unless the text is plain."""
    windows = cut_windows(ids, *first_words, order)
    if of_sentences is None:
        windows, origins = sort_windows(windows)
        return as_table(*merge_windows(windows, np.ones_like(origins)))
    places = np.flatnonzero((ids >= first_words[0]) & (ids < first_words[1]))
    sentences = np.flatnonzero(ids == BOS_ID).searchsorted(places, "right") - 1
    corpus_ids, counts = of_sentences[0][sentences], of_sentences[1][sentences]
    # As a last word, the corpus keeps its windows from being merged with those of another.
    windows, origins = sort_windows(np.vstack([windows, corpus_ids]))
    windows, counts = merge_windows(windows, counts[origins])
    return as_table(windows[:-1], counts).append_column("corpus_id", to_arrow(windows[-1]))


def _in_row_groups(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """The same rows. Each insert that ended within a row group would leave a gap in the file."""
    left_over: list[pa.Table] = []
    for table in tables:
        rows = pa.concat_tables([*left_over, table])
        starts = range(0, len(rows) + 1, ROW_GROUP)
        *whole, rest = (rows.slice(start, ROW_GROUP).combine_chunks() for start in starts)
        left_over = [rest]
        if whole:
            yield pa.concat_tables(whole)
    yield from left_over
