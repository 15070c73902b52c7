"""From windows to statistics. Each order is derived from the one above, so they go downwards."""

from collections.abc import Iterator

from sqllm import progress
from sqllm.store.connection import Store
from sqllm.store.corpora import require_corpus

# Few, because windows from many small additions are read again for each range.
_RANGES = {"most_ranges": 12, "least_windows": 10**6}


def recount(store: Store, windows: str = "_store.windows", schema: str = "_store") -> None:
    """Fill a schema's statistics with those of all the given windows."""
    names = {"windows": windows, "store": schema, "recount": True}
    ranges = store.run("store/sql/word_ranges", _RANGES, windows=windows).fetchall()
    for n in _downwards(store):
        store.execute(f"delete from {schema}.statistics_{n}")
        count = store.render("store/sql/count", n=n, **names)
        store.execute(f"create or replace temp table counted as {count}", _range(0, -1))
        for first, last in ranges:
            store.execute(f"insert into counted {count}", _range(first, last))
        statistics = store.render("store/sql/statistics", n=n, **names)
        store.execute(f"insert into {schema}.statistics_{n} {statistics}")
    _summarize(store, **names)


def count_apart(store: Store, corpus: str | None) -> None:
    """Count one corpus, or all text, afresh into temporary twins of the store's tables."""
    if corpus is not None:
        store.execute("set variable corpus_id = ?", [require_corpus(store, corpus).id])
    store.run("store/sql/temporary_twins", store="temp", one_corpus=corpus is not None)
    recount(store, "temp.windows", "temp")


def count_changes(store: Store) -> None:
    """Apply the signed windows in `changed_windows`, leaving the new rows in `changed_<n>`."""
    names = {"windows": "changed_windows", "store": "_store", "recount": False}
    for n in _downwards(store):
        count = store.render("store/sql/count_changes", n=n, **names)
        store.execute(f"create or replace temp table counted as {count}")
        statistics = store.render("store/sql/statistics", n=n, **names)
        store.execute(f"create or replace temp table changed_{n} as {statistics}")
        store.run("store/sql/replace_statistics", n=n)
    _summarize(store, **names)


def _downwards(store: Store) -> Iterator[int]:
    order = store.settings.order
    for n in range(order, 0, -1):
        progress.report("Counting", order - n, order)
        yield n


def _range(first: int, last: int) -> dict[str, int]:
    return {"first_word": first, "last_word": last}


def _summarize(store: Store, /, **names: object) -> None:
    store.run("store/sql/occurrences", None, **names)
    table = f"{names['store']}.counts_of_counts"
    store.execute(f"delete from {table}")
    store.execute(f"insert into {table} {store.render('store/sql/counts_of_counts', **names)}")
