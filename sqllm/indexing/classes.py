"""Sorts n-grams into classes of equal statistics."""

from collections.abc import Iterator

import numpy as np

from sqllm.index.counts import CLASS_COLUMNS
from sqllm.indexing.fetching import columns, entries_of
from sqllm.kernels.compiler import Ids, Integers, Keys
from sqllm.kernels.parts import singleton_class
from sqllm.settings import STATISTICS
from sqllm.store.connection import Store


def fixed_classes(order: int) -> Integers:
    """Those that every table has, and then the singletons' classes."""
    classes = np.zeros((len(CLASS_COLUMNS), singleton_class(order) + 1), np.int64)
    for n in range(2, order + 1):
        zeros = ("n2", "n3", "adjusted_n2", "adjusted_n3")
        classes[:, singleton_class(n)] = [n, *(column not in zeros for column in STATISTICS)]
    return classes


def classify(store: Store, statistics: str, first_id: int) -> int:
    """Put the distinct rows of the tables `<statistics>_<n>` into `new_classes`. Gives how many."""
    made = store.run("indexing/sql/classes", {"first_id": first_id}, statistics=statistics)
    return int(made.fetchall()[0][0])


def entries(store: Store, statistics: str, keys_by_id: Keys) -> Iterator[tuple[Keys, Ids]]:
    """The keys of the n-grams that were just classified, and their class ids."""
    for n in range(1, store.settings.order + 1):
        query = store.render("indexing/sql/entries", n=n, statistics=statistics)
        yield from entries_of(store, query, keys_by_id)


def fetch(store: Store, earlier: Integers, first_id: int) -> Integers:
    """`earlier`, and then a column for each of `new_classes`: its CLASS_COLUMNS, then its size."""
    count = store.value("select count(*) from new_classes")
    classes = np.empty((len(earlier), earlier.shape[1] + count), np.int64)
    classes[:, : earlier.shape[1]] = earlier
    for class_ids, *values in columns(store, "from new_classes"):
        classes[:, class_ids - first_id + earlier.shape[1]] = values[: len(earlier)]
    return classes
