"""Runs a smoothing method's SQL on classes of n-grams, to get the numbers the kernel combines."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from sqllm.index.choice import Member
from sqllm.index.counts import CLASS_COLUMNS
from sqllm.index.manifest import POOLED
from sqllm.index.snapshot import Snapshot
from sqllm.kernels.compiler import Floats, Integers
from sqllm.kernels.parts import BACKOFF, DISCOUNTED_COUNT, EMPTY_HISTORY, SCALE
from sqllm.smoothing.registry import Method
from sqllm.store.connection import Database
from sqllm.support.arrays import to_arrow

_COLUMNS = {"discounted_count": DISCOUNTED_COUNT, "scale": SCALE, "backoff": BACKOFF}
_BOUND_PARAMETERS = (
    "(select unnest($parameters::struct(smoothing text, top_order int, name text, n int, "
    "bucket int, value double)[], recursive := true))"
)


def weigh(database: Database, snapshot: Snapshot, member: Member) -> None:
    """Give a part its weights. Any database will do, so no update has to be waited for."""
    manifest, counts = snapshot.manifest, snapshot.counts(member.part)
    assert counts
    # Tuned values are for all text.
    parameters = [p for p in manifest.parameters if member.part == POOLED or not p["top_order"]]
    corpora = manifest.parts[member.part].corpora
    sentences = sum(manifest.corpora[name].sentences for name in corpora)
    _register_classes(database, [counts.base_classes, counts.overlay_classes], counts.sizes)
    database.run("indexing/sql/class_counts", {"sentences": sentences})
    weights = _run(
        database,
        member.method,
        member.order,
        {"parameters": parameters, "words": manifest.vocabulary_size},
        vocabulary="range($words)",
        counts_of_counts="class_counts",
        history_classes="classes",
    )
    snapshot.save(snapshot.weights_prefix(member), ["weights"], [weights])


def trial_weights(
    store: Database, classes: Integers, method: Method, order: int, parameters: list[dict[str, Any]]
) -> Floats:
    """The weights that some classes of all text would have with other parameters."""
    _register_classes(store, [classes], np.zeros(classes.shape[1], np.int64))
    return _run(store, method, order, {"parameters": parameters})


def _register_classes(database: Database, classes: Sequence[Integers], sizes: Integers) -> None:
    batches, count = [], 0
    for some in classes:
        ids = np.arange(count, count := count + some.shape[1])
        wide = (ids, *some, sizes[count - len(ids) : count])
        columns = (to_arrow(column.astype(np.int64, copy=False)) for column in wide)
        batches.append(pa.record_batch([*columns], ["class_id", *CLASS_COLUMNS, "size"]))
    database.register("classes", pa.Table.from_batches(batches))


def _run(
    database: Database, method: Method, order: int, values: Mapping[str, Any], /, **relations: str
) -> Floats:
    names = {"EMPTY_HISTORY": EMPTY_HISTORY, "stored_parameters": _BOUND_PARAMETERS, **relations}
    weights = np.zeros((database.value("select count(*) from classes"), len(_COLUMNS)))
    for step in ("indexing/sql/count_weights", "indexing/sql/history_weights"):
        with database.joining_as_written():
            result = database.run(step, values, method=method, order=order, **names).fetchnumpy()
        class_ids = result.pop("class_id")
        for name, column in result.items():
            weights[:, _COLUMNS[name]][class_ids] = column
    return weights
