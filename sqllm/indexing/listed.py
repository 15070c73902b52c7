"""A table with weights for each n-gram, for parts in backoff form that classes cannot hold."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from sqllm.corpus_names import Corpus
from sqllm.errors import InputError, ModelError
from sqllm.index.array_files import Pieces
from sqllm.indexing.fetching import columns, entries_of, keys_of_ngrams, keys_of_words
from sqllm.indexing.filling import Filler
from sqllm.kernels.compiler import Ids, Keys
from sqllm.kernels.parts import DISCOUNTED_COUNT, FIXED_CLASSES, UNCOUNTED
from sqllm.settings import MAX_NGRAMS
from sqllm.smoothing.registry import Method
from sqllm.store.connection import STORE, Store
from sqllm.support import progress

# For each order: how many n-grams, and a query for their words, probabilities and backoffs.
Listing = list[tuple[int, str]]


def tabulate(store: Store, method: Method, /, **names: Any) -> None:
    """Fill the temporary tables `order_<n>` with a method's probabilities."""
    order = names.get("order", store.settings.order)
    for n in range(1, order + 1):
        progress.report(f"Computing {method.name}", n - 1, order)
        store.run("smoothing/sql/tabulate", n=n, method=method, **names)


def backoff_form(store: Store, /, **names: Any) -> Listing:
    """What the tables `order_<n>` hold, with the backoffs that make each history sum to 1."""
    orders = range(1, names.get("order", store.settings.order) + 1)
    tables = [names.get("vocabulary", "_store.vocabulary"), *(f"order_{n}" for n in orders[1:])]
    return [
        (_rows(store, table), store.render("smoothing/sql/backoff_form", n=n, **names))
        for n, table in zip(orders, tables, strict=True)
    ]


def imported_form(store: Store, corpus: Corpus) -> Listing:
    orders = range(1, (corpus.arpa_order or 0) + 1)
    queries = (store.render("indexing/sql/imported", n=n, corpus_id=corpus.id) for n in orders)
    return [(_rows(store, f"({query})"), query) for query in queries]


def list_imported(store: Store, corpus: Corpus, seed: int) -> Iterator[Pieces]:
    """A table and, once that is saved, weights in which each n-gram is a class of its own."""
    listing = imported_form(store, corpus)
    count = sum(count for count, _ in listing)
    filler = Filler(store, count, FIXED_CLASSES + count, has_gaps=True)
    yield from _list(store, filler, [query for _, query in listing], seed)
    for n in range(1, len(listing) + 1) if filler.added < count else ():
        query = store.run("indexing/sql/listed_twice", {"corpus_id": corpus.id}, n=n)
        if ngram := query.fetchall()[0][0]:  # else two fingerprints happen to be equal
            raise InputError(f"the n-gram {ngram!r} is listed twice: keep one of the rows")


def list_method(store: Store, method: Method, seed: int, /, **names: Any) -> Iterator[Pieces]:
    """`list_imported`, for a method that needs weights for each n-gram."""
    tabulate(store, method, **names)
    listing = backoff_form(store, **names)
    if (count := sum(count for count, _ in listing)) > MAX_NGRAMS:
        raise ModelError(f"{method.name} is limited to {MAX_NGRAMS:,} n-grams: use another method")
    unigrams, *longer = (query for _, query in listing)
    counted = f"join {names.get('store', STORE)}.statistics_1 using (w1)"
    queries = [f"from ({unigrams}) semi {counted}", *longer]
    filler = Filler(store, count, FIXED_CLASSES + count)
    yield from _list(store, filler, queries, seed, f"({unigrams}) anti {counted}")


def _list(
    store: Store, filler: Filler, queries: list[str], seed: int, uncounted: str | None = None
) -> Iterator[Pieces]:
    """`uncounted` has the words without a count, which share one probability and one class."""
    keys_by_id = keys_of_words(store, "_store.vocabulary", seed)
    fixed, done = np.array([[0.0, 1.0]] * FIXED_CLASSES), FIXED_CLASSES
    spare: Iterator[tuple[Keys, Ids]] = iter(())
    if uncounted:
        fixed[UNCOUNTED, DISCOUNTED_COUNT] = (
            store.value(f"select min(probability) from {uncounted}") or 0
        )
        spare = entries_of(store, f"select {UNCOUNTED}, w1 from {uncounted}", keys_by_id)
    with store.spill_file(in_memory=store.index_memory) as weights:
        weights.write(fixed.tobytes())

        def entries() -> Iterator[tuple[Keys, Ids]]:
            nonlocal done
            for query in queries:
                for *word_ids, probabilities, backoffs in columns(store, query):
                    weights.write(np.column_stack([probabilities, backoffs]).data)
                    class_ids = np.arange(done, done := done + len(backoffs), dtype=np.int32)
                    yield keys_of_ngrams(word_ids, keys_by_id), class_ids

        yield filler.fill(chain(spare, entries()))
        weights.seek(0)
        pieces = map(np.frombuffer, iter(partial(weights.read, 2**24), b""))
        yield Pieces(np.dtype(np.float64), (done, 2), pieces)


def _rows(store: Store, table: str) -> int:
    return int(store.value(f"select count(*) from {table}"))
