"""Runs a smoothing method's SQL on classes of n-grams, to get the numbers the kernel combines."""

import numpy as np
import pyarrow as pa

from sqllm.index.segments import CLASS_COLUMNS
from sqllm.kernels.compiler import Floats, Integers
from sqllm.kernels.scoring import BACKOFF, DISCOUNTED_COUNT, EMPTY_HISTORY, SCALE, UNSEEN
from sqllm.smoothing.registry import Method
from sqllm.store.connection import Store

_COLUMNS = {"discounted_count": DISCOUNTED_COUNT, "scale": SCALE, "backoff": BACKOFF}


def class_weights(
    store: Store, classes: Integers, method: Method, order: int, /, **names: object
) -> Floats:
    count = classes.shape[1]
    columns = {"class_id": np.arange(count), **dict(zip(CLASS_COLUMNS, classes, strict=True))}
    store.connection.register("classes", pa.table(columns))
    weights = np.zeros((count, len(_COLUMNS)))
    for as_history in (False, True):
        result = store.run(
            "index/sql/class_weights",
            as_history=as_history,
            method=method,
            order=order,
            UNSEEN=UNSEEN,
            EMPTY_HISTORY=EMPTY_HISTORY,
            **names,
        ).fetchnumpy()
        class_ids = result.pop("class_id")
        for name, values in result.items():
            weights[class_ids, _COLUMNS[name]] = values
    return weights
