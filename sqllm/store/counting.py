"""From windows to statistics. Each order is derived from the one above, so they go downwards."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import pyarrow as pa

from sqllm.kernels.compiler import Ids
from sqllm.store.connection import Store
from sqllm.support import progress
from sqllm.support.arrays import to_arrow
from sqllm.support.templates import words

# Few, because windows from many small additions are read again for each range.
_RANGES = {"most_ranges": 12, "least_windows": 10**6}
_RANGES_TRIMMED_AT_ONCE = 4
_SIMILAR_WORDS = 3  # with fewer, most of a text's windows would be similar to some added one
Range = tuple[int, int]  # the first and the last id of the word that a window starts with


class Changed(NamedTuple):
    """The n-grams whose counts have changed in a part. Each order n has a relation `<name>_<n>`."""

    counted: str  # all of them, with their new count
    statistics: str  # the new statistics of those that have a row
    ngrams: int  # how many there are
    words: str | None = None  # for the part that has the vocabulary: those that it may gain or lose


def recount(
    store: Store, windows: str = "_store.windows", schema: str = "_store", may_trim: bool = True
) -> None:
    """Fill a schema's statistics with those of all the given windows."""
    names = {"store": schema, "recount": True}
    ranges = store.run("store/sql/word_ranges", _RANGES, windows=windows).fetchall()
    is_sorted = store.render("store/sql/is_sorted", windows=windows)
    trims = may_trim and ranges and store.value(is_sorted)
    if trims:
        _trim(store, windows, ranges)
    for n in _downwards(store):
        store.execute(f"delete from {schema}.statistics_{n}")
        if trims:
            counted = store.render("store/sql/count", n=n, windows="trimmed_windows")
        else:
            counted = _count_by_range(store, n, windows, ranges)
        statistics = store.render("store/sql/statistics", n=n, **names)
        store.execute(
            f"insert into {schema}.statistics_{n} with counted as ({counted}) from ({statistics})"
        )
    _summarize(store, windows=windows, **names)


def count_apart(store: Store, corpus_ids: Sequence[int] | None, classes: int = 0) -> None:
    """Count some corpora, or all text, afresh into temporary twins of the store's tables.

    With `classes`, what is counted is the words' classes in the grouping of that size.
    """
    windows = in_classes(store, "_store.windows", classes) if classes else "_store.windows"
    names = {"windows": windows, "corpus_ids": corpus_ids, "sorts": bool(classes)}
    store.run("store/sql/temporary_twins", None, store="temp", **names)
    # All text is counted apart only to check the store, which must not rely on its rows' order.
    recount(store, "temp.windows", "temp", may_trim=corpus_ids is not None)


def in_classes(store: Store, windows: str, classes: int) -> str:
    """A relation of the same windows, in the classes of one grouping."""
    return f"({store.render('store/sql/class_windows', windows=windows, classes=classes)})"


def count_changes(store: Store) -> Changed:
    """Apply the signed windows in `changed_windows` to the store's statistics."""
    names = {"store": "_store", "recount": False, "of": ""}
    for n in range(1, store.settings.order + 1):
        store.run("store/sql/take_statistics", n=n)
    if store.settings.order > _SIMILAR_WORDS:
        store.run("store/sql/similar_windows", n=_SIMILAR_WORDS)
    ngrams = 0
    for n in _downwards(store):
        shares_scan = n >= _SIMILAR_WORDS < store.settings.order
        windows = "similar_windows" if shares_scan else "_store.windows"
        ngrams += store.run("store/sql/count_changes", n=n, windows=windows).fetchall()[0][0]
        store.run("store/sql/change_statistics", None, n=n, **names)
        store.execute(f"insert into _store.statistics_{n} from changed_{n}")
    _summarize(store, windows="changed_windows", **names)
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
        store.lend(f"part_known_{n}", known)
        store.run("store/sql/part_counts", n=n)
        store.run("store/sql/change_statistics", n=n, recount=False, of="part_")
    return Changed("part_counted", "part_changed", len(columns["n"]))


def _count_by_range(store: Store, n: int, windows: str, ranges: list[Range]) -> str:
    some = f"(from {windows} where w1 between ? and ?)"
    count = store.render("store/sql/count", n=n, windows=some)
    store.execute(f"create or replace temp table counted_ranges as {count}", (0, -1))
    for first_words in ranges:
        store.execute(f"insert into counted_ranges {count}", first_words)
    return "from counted_ranges"


def _trim(store: Store, windows: str, ranges: list[Range]) -> None:
    store.execute(
        f"create or replace temp table trimmed_windows as select {words(store.settings.order)}, "
        f"count from {windows} limit 0"
    )
    for start in range(0, len(ranges), _RANGES_TRIMMED_AT_ONCE):
        progress.report("Comparing", start, len(ranges))
        some = ranges[start : start + _RANGES_TRIMMED_AT_ONCE]
        trim = store.render("store/sql/trim_windows", windows=windows, ranges=len(some))
        store.execute(f"insert into trimmed_windows {trim}", [*chain(*some)])


def _downwards(store: Store) -> Iterator[int]:
    order = store.settings.order
    # These joins have the smaller side on the right. DuckDB cannot tell, and would swap them.
    store.execute("set disabled_optimizers = 'join_order,build_side_probe_side'")
    for n in range(order, 0, -1):
        progress.report("Counting", order - n, order)
        yield n
    store.execute("reset disabled_optimizers")


def _summarize(store: Store, /, **names: object) -> None:
    store.run("store/sql/occurrences", None, **names)
    store.run("store/sql/counts_of_counts", None, **names)
