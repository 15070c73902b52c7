"""Counts the n-grams that need a row of statistics, from a batch of windows at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from sqllm.kernels.compiler import Ids, Integers
from sqllm.kernels.windows import NO_WORD, is_sorted, merge_windows, sort_windows
from sqllm.store.connection import Store
from sqllm.store.windows import as_table
from sqllm.support import progress
from sqllm.support.arrays import end_to_end
from sqllm.support.parallel import map_ahead
from sqllm.support.templates import words

# Not many more, because windows from many small additions are read again for each range.
_RANGES = {"most_ranges": 200, "least_windows": 10**6}
_COPIES = 5  # of a batch that are in memory at once


class Range(NamedTuple):
    """The ids of some words, and how many rows of windows start with one of them."""

    first: int
    last: int
    windows: int


def count_ngrams(store: Store, windows: str, may_trim: bool) -> list[Range]:
    """Fill `counted_<n>` for each order. Gives the ranges that the words were split into."""
    store.run("store/sql/count_words", windows=windows)
    ranges = [Range(*row) for row in store.run("store/sql/word_ranges", _RANGES).fetchall()]
    if store.settings.order == 1:
        return ranges
    batches = _batches(store, windows, ranges)
    if may_trim:
        batches = _trimmed(store, batches)
    for batch in batches:
        store.run("store/sql/count", windows=batch)
    return ranges


def _batches(store: Store, windows: str, ranges: list[Range]) -> Iterator[str]:
    """Relations that fit the budget. Windows that start with the same two words stay together."""
    most_windows = store.index_memory // (_COPIES * (4 * store.settings.order + 8))
    for done, (first, last, size) in enumerate(ranges):
        progress.report("Counting", done, len(ranges))
        batches = -(-size // most_windows)
        for batch in range(batches):
            share = f" and w2 % {batches} = {batch}" if batches > 1 else ""
            yield f"(from {windows} where w1 between {first} and {last}{share})"


def _trimmed(store: Store, batches: Iterator[str]) -> Iterator[str]:
    """The same repeated n-grams in far fewer rows. Each relation is good until the next."""
    ids = ", ".join(f"coalesce({w}, {NO_WORD})" for w in words(store.settings.order).split(", "))
    tables = (
        store.query(f"select {ids}, count from {batch}").to_arrow_table() for batch in batches
    )
    for table in map_ahead(_trim, filter(len, tables), threads=1, ahead=1):
        store.register("trimmed_windows", table)
        yield "trimmed_windows"


def _trim(table: pa.Table) -> pa.Table:
    windows: Ids = end_to_end(table.columns[:-1]).reshape(-1, len(table))
    counts: Integers = end_to_end(table.columns[-1:])
    if not is_sorted(windows):
        windows, origins = sort_windows(windows)
        counts = counts[origins]
    return as_table(*merge_windows(windows, counts, trim=True))
