"""An index with weights for each n-gram, for models in backoff form that classes cannot hold."""

from collections.abc import Sequence

import numpy as np

from sqllm import progress
from sqllm.index.build import columns, keys_of_ngrams, keys_of_words
from sqllm.kernels.compiler import Floats, Keys
from sqllm.kernels.scoring import BACKOFF, DISCOUNTED_COUNT, EMPTY_HISTORY, SCALE, UNSEEN
from sqllm.kernels.table import empty_table, insert
from sqllm.smoothing.registry import Method
from sqllm.store.connection import Store


def tabulate(store: Store, method: Method, /, **names: object) -> None:
    """Fill the temporary tables `order_<n>` with a method's probabilities."""
    order = names.get("order", store.settings.order)
    assert isinstance(order, int)
    for n in range(1, order + 1):
        progress.report(f"Computing {method.name}", n - 1, order)
        store.run("smoothing/sql/tabulate", n=n, method=method, **names)


def list_method(store: Store, method: Method, /, **names: object) -> tuple[Keys, Floats]:
    tabulate(store, method, **names)
    orders = range(1, store.settings.order + 1)
    tables = ["_store.vocabulary", *(f"order_{n}" for n in orders[1:])]
    count = sum(store.value(f"select count(*) from {table}") for table in tables)
    return list_ngrams(
        store, [store.render("smoothing/sql/backoff_form", n=n) for n in orders], count
    )


def list_ngrams(store: Store, queries: Sequence[str], count: int) -> tuple[Keys, Floats]:
    """A table and weights from one query per order, each giving words, probability and backoff."""
    keys_by_id = keys_of_words(store, "_store.vocabulary")
    done = EMPTY_HISTORY + 1
    table, weights = empty_table(count, done + count), np.empty((done + count, 3))
    weights[[UNSEEN, EMPTY_HISTORY]] = 0, 1, 1
    for query in queries:
        for *word_ids, probabilities, backoffs in columns(store, query):
            rows = weights[done : done + len(backoffs)]
            rows[:, DISCOUNTED_COUNT], rows[:, SCALE], rows[:, BACKOFF] = probabilities, 1, backoffs
            class_ids = np.arange(done, done + len(rows), dtype=np.int32)
            insert(table, keys_of_ngrams(word_ids, keys_by_id), class_ids)
            done += len(rows)
            progress.report("Indexing", done, len(weights))
    return table, weights
