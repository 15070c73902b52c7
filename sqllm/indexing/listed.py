"""An index with weights for each n-gram, for models in backoff form that classes cannot hold."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from sqllm.errors import InputError, ModelError
from sqllm.index.folder import Pieces
from sqllm.indexing.fetching import columns, keys_of_ngrams, keys_of_words
from sqllm.indexing.filling import Filler
from sqllm.kernels.compiler import Ids, Keys
from sqllm.kernels.scoring import EMPTY_HISTORY, UNSEEN
from sqllm.settings import MAX_NGRAMS
from sqllm.smoothing.registry import IMPORTED, Method
from sqllm.store.connection import Store
from sqllm.support import progress

_FIXED_CLASSES = max(UNSEEN, EMPTY_HISTORY) + 1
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


def imported_form(store: Store) -> Listing:
    return [
        (_rows(store, f"_store.listed_{n}"), store.render("indexing/sql/imported", n=n))
        for n in range(1, store.settings.order + 1)
    ]


def list_method(store: Store, method: Method, /, **names: Any) -> Iterator[Pieces]:
    """A table and, once that is saved, weights in which each n-gram is a class of its own."""
    if method is IMPORTED:
        listing = imported_form(store)
    else:
        tabulate(store, method, **names)
        listing = backoff_form(store, **names)
    count = sum(count for count, _ in listing)
    total = _FIXED_CLASSES + count
    if total > MAX_NGRAMS:
        raise ModelError(f"{method.name} is limited to {MAX_NGRAMS:,} n-grams: use another method")
    keys_by_id = keys_of_words(store, "_store.vocabulary")
    filler = Filler(store, count, total, has_gaps=method is IMPORTED)
    with store.spill_file(in_memory=store.index_memory) as weights:

        def entries() -> Iterator[tuple[Keys, Ids]]:
            weights.write(np.array([[0.0, 1.0]] * _FIXED_CLASSES).tobytes())
            done = _FIXED_CLASSES
            for _, query in listing:
                for *word_ids, probabilities, backoffs in columns(store, query):
                    weights.write(np.column_stack([probabilities, backoffs]).data)
                    class_ids = np.arange(done, done + len(backoffs), dtype=np.int32)
                    yield keys_of_ngrams(word_ids, keys_by_id), class_ids
                    done += len(backoffs)

        yield filler.fill(entries())
        if filler.added < count and method is IMPORTED:
            _refuse_repeats(store)
        weights.seek(0)
        pieces = map(np.frombuffer, iter(partial(weights.read, 2**24), b""))
        yield Pieces(np.dtype(np.float64), (total, 2), pieces)


def _rows(store: Store, table: str) -> int:
    return int(store.value(f"select count(*) from {table}"))


def _refuse_repeats(store: Store) -> None:
    query = "select ngram from ngrams group by ngram having count(*) > 1 limit 1"
    if ngram := store.value(query):  # else two fingerprints happen to be equal
        raise InputError(f"the n-gram {ngram!r} is listed twice: keep one of the rows")
