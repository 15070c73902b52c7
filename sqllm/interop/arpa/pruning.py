"""Prunes a model into the temporary tables `order_<n>`. The store is not touched."""

import math
from collections.abc import Sequence
from typing import Any

from sqllm.errors import OptionError, worded
from sqllm.indexing.listed import tabulate
from sqllm.smoothing.registry import Form, Method
from sqllm.store.connection import Store
from sqllm.support import progress


def count_thresholds(given: Sequence[int], order: int) -> list[int]:
    """One per order. As with lmplz, the last one given holds for the orders above."""
    thresholds = list(given) or [0]
    if len(thresholds) > order or thresholds != sorted(thresholds) or thresholds[0] < 0:
        raise OptionError(
            f"cannot prune by {' '.join(map(str, given))}: give up to {order} counts, "
            f"from 0 up and never decreasing, as in {worded('prune=[0, 1]', '--prune 0 1')}"
        )
    return thresholds + thresholds[-1:] * (order - len(thresholds))


def check_entropy_threshold(threshold: float) -> None:
    if not 0 <= threshold < math.inf:
        raise OptionError(f"cannot prune by entropy {threshold}: give a small number, such as 1e-7")


def prune_by_count(
    store: Store, method: Method, thresholds: list[int], names: dict[str, Any]
) -> dict[str, Any]:
    """Fills the tables. Gives `names` with the vocabulary that is left."""
    is_interpolated = method.form == Form.INTERPOLATED
    if not is_interpolated:
        tabulate(store, method, **names)
    if thresholds[0]:
        store.run("interop/arpa/sql/frequent_words", {"threshold": thresholds[0]}, **names)
        names = {**names, "vocabulary": "frequent_words"}
    for n, threshold in enumerate(thresholds, 1):
        progress.report("Pruning by count", n - 1, len(thresholds))
        values = {"threshold": threshold}
        if is_interpolated:
            store.run("interop/arpa/sql/prune_by_count", values, n=n, method=method, **names)
        elif threshold:
            store.run("interop/arpa/sql/drop_rare", values if n > 1 else None, n=n, **names)
    return names


def prune_by_entropy(store: Store, threshold: float, order: int) -> None:
    for n in range(order, 1, -1) if threshold else ():
        progress.report("Pruning by entropy", order - n, order)
        store.run("interop/arpa/sql/prune_by_entropy", {"threshold": threshold}, n=n, order=order)
