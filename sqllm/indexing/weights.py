"""Runs a smoothing method's SQL on classes of n-grams, to get the numbers the kernel combines."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sqllm.index.segments import CLASS_COLUMNS
from sqllm.kernels.compiler import Floats, Integers
from sqllm.kernels.scoring import BACKOFF, DISCOUNTED_COUNT, EMPTY_HISTORY, SCALE
from sqllm.smoothing.registry import Method
from sqllm.store.connection import Store
from sqllm.support.arrays import to_arrow

_COLUMNS = {"discounted_count": DISCOUNTED_COUNT, "scale": SCALE, "backoff": BACKOFF}


def class_weights(
    store: Store, classes: Sequence[Integers], method: Method, order: int, /, **names: object
) -> Floats:
    """`classes` has one array per segment, in the order of their ids."""
    batches, count = [], 0
    for part in classes:
        ids = np.arange(count, count := count + part.shape[1])
        batches.append(
            pa.record_batch([*map(to_arrow, (ids, *part))], ["class_id", *CLASS_COLUMNS])
        )
    store.lend("classes", pa.Table.from_batches(batches))
    weights = np.zeros((count, len(_COLUMNS)))
    for step in ("indexing/sql/count_weights", "indexing/sql/history_weights"):
        result = store.run(
            step, method=method, order=order, EMPTY_HISTORY=EMPTY_HISTORY, **names
        ).fetchnumpy()
        class_ids = result.pop("class_id")
        for name, values in result.items():
            weights[:, _COLUMNS[name]][class_ids] = values
    return weights
