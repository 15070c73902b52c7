"""From windows to statistics. Each order is derived from the one above, so they go downwards."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from sqllm.kernels.compiler import Ids
from sqllm.store.connection import STORE, Store
from sqllm.store.deleting import delete_rows
from sqllm.store.ngram_counts import Range, count_ngrams
from sqllm.support import progress
from sqllm.support.arrays import to_arrow
from sqllm.support.templates import words

_JOIN_BYTES_PER_ROW = 100
_SIMILAR_WORDS = 3  # with fewer, most of a text's windows would be similar to some added one


class Changed(NamedTuple):
    """The n-grams whose counts have changed in a part. Each order n has a relation `<name>_<n>`."""

    counted: str  # all of them, with their new count
    statistics: str  # the new statistics of those that have a row
    ngrams: int  # how many there are
    words: str | None = None  # for the part that has the vocabulary: those that it may gain or lose


def recount(
    store: Store, windows: str = "_store.windows", schema: str = STORE, may_trim: bool = True
) -> None:
    """Fill a schema's statistics with those of all the given windows."""
    names = {"store": schema, "recount": True}
    ranges = count_ngrams(store, windows, may_trim)
    for n in _downwards(store):
        if schema == STORE:
            delete_rows(store, f"statistics_{n}")
        for first, last in _within_memory(store, ranges, n):
            store.run("store/sql/fill_statistics", {"first": first, "last": last}, n=n, **names)
        store.execute(f"drop table counted_{n}")
    _update_totals(store, windows=windows, **names)


def count_into_temp(store: Store, corpus_ids: Sequence[int] | None, classes: int = 0) -> None:
    """Count some corpora, or all text, afresh into temporary twins of the store's tables.

    With `classes`, what is counted is the words' classes in the grouping of that size.
    """
    windows = in_classes(store, "_store.windows", classes) if classes else "_store.windows"
    names = {"windows": windows, "corpus_ids": corpus_ids, "sorts": bool(classes)}
    store.run("store/sql/temporary_twins", None, store="temp", **names)
    # All text is counted here only to check the store, so by SQL alone.
    recount(store, "temp.windows", "temp", may_trim=corpus_ids is not None)


def in_classes(store: Store, windows: str, classes: int) -> str:
    """A relation of the same windows, in the classes of one grouping."""
    return f"({store.render('store/sql/class_windows', windows=windows, classes=classes)})"


def count_changes(store: Store) -> Changed:
    """Apply the signed windows in `changed_windows` to the store's statistics."""
    names = {"store": STORE, "recount": False, "of": ""}
    with store.joining_as_written():
        for n in range(1, store.settings.order + 1):
            store.run("store/sql/find_statistics", n=n)
            # An UPDATE would make DuckDB rewrite every row group that it touched.
            delete_rows(store, f"statistics_{n}", f"rowid in (select row_id from known_{n})")
        if store.settings.order > _SIMILAR_WORDS:
            store.run("store/sql/similar_windows", n=_SIMILAR_WORDS)
    ngrams = 0
    for n in _downwards(store):
        shares_scan = n >= _SIMILAR_WORDS < store.settings.order
        windows = "similar_windows" if shares_scan else "_store.windows"
        ngrams += store.run("store/sql/count_changes", n=n, windows=windows).fetchall()[0][0]
        store.run("store/sql/change_statistics", None, n=n, **names)
        store.execute(f"insert into _store.statistics_{n} from changed_{n}")
    _update_totals(store, windows="changed_windows", **names)
    return Changed("counted", "changed", ngrams)


def count_part_changes(
    store: Store,
    windows: str,
    corpus_ids: Sequence[int],
    old_statistics: Callable[[list[Ids]], pa.Table],
) -> Changed:
    """`count_changes` for some corpora, whose statistics the store does not hold.

    `old_statistics` gives them for n-grams that come as a column of word ids for each place.
    """
    changes = store.run("store/sql/part_changes", windows=windows, corpus_ids=corpus_ids)
    columns = changes.fetchnumpy()
    for n in _downwards(store):
        of_order, places = columns["n"] == n, words(n).split(", ")
        known = old_statistics([columns[place][of_order] for place in places])
        for name in (*places, "change"):
            known = known.append_column(name, to_arrow(columns[name][of_order]))
        store.register(f"part_known_{n}", known)
        store.run("store/sql/part_counts", n=n)
        store.run("store/sql/change_statistics", n=n, recount=False, of="part_")
    return Changed("part_counted", "part_changed", len(columns["n"]))


def _within_memory(store: Store, ranges: list[Range], n: int) -> Iterator[tuple[int, int]]:
    """As few ranges of first words as will keep one order's joins from spilling to disk."""
    rows = store.value(f"select count(*) from counted_{n}")
    step = max(len(ranges) * store.index_memory // (rows * _JOIN_BYTES_PER_ROW + 1), 1)
    for start in range(0, len(ranges), step):
        yield ranges[start].first, ranges[start : start + step][-1].last


def _downwards(store: Store) -> Iterator[int]:
    order = store.settings.order
    with store.joining_as_written():
        for n in range(order, 0, -1):
            progress.report("Counting", order - n, order)
            yield n


def _update_totals(store: Store, /, **names: object) -> None:
    store.run("store/sql/occurrences", None, **names)
    store.run("store/sql/counts_of_counts", None, **names)
