"""Follows an update with a new overlay, at a cost that depends on the change."""

import numpy as np
import pyarrow as pa

from sqllm.index.array_files import Array
from sqllm.index.counts import CLASS_COLUMNS, Counts
from sqllm.indexing import classes
from sqllm.indexing.fetching import entries_of, keys_of_ngrams
from sqllm.kernels.compiler import Keys
from sqllm.kernels.parts import UNCOUNTED, UNSEEN, singleton_class
from sqllm.kernels.table import empty_table, insert
from sqllm.store.connection import Store
from sqllm.store.counting import Changed
from sqllm.support.arrays import to_arrow

# An overlay slows scoring and updates as it grows. Past these sizes a new base is made.
_OVERLAY_SHARE = 1 / 16
_OVERLAY_ENTRIES = 20_000


def has_room(counts: Counts, entries: int) -> bool:
    limit = max(len(counts.base) * _OVERLAY_SHARE, _OVERLAY_ENTRIES)
    return bool(counts.entries.shape[1] + entries <= limit)


def old_statistics(counts: Counts, keys_by_id: Keys, word_ids: list[Array]) -> pa.Table:
    """Those of some n-grams in a part. The store has them only for all text pooled."""
    keys = keys_of_ngrams(word_ids, keys_by_id)
    statistics = counts.statistics(counts.classes_of(keys, len(word_ids)))
    return pa.table(list(map(to_arrow, statistics)), names=CLASS_COLUMNS)


def build_overlay(store: Store, old: Counts, changed: Changed, keys_by_id: Keys) -> list[Array]:
    """The overlay's table, its classes, the sizes of all classes, and its entries."""
    first_id, in_base = len(old.sizes), old.base_classes.shape[1]
    classes.classify(store, changed.statistics, first_id)
    added_classes = classes.fetch(store, old.overlay_classes, first_id)
    fixed = {"UNSEEN": UNSEEN, "UNCOUNTED": UNCOUNTED, "changed": changed}
    entries = [(np.zeros(0, np.uint64), np.zeros(0, np.int32), np.zeros(0, np.int32))]
    for n in range(1, store.settings.order + 1):
        query = store.render("indexing/sql/entries", n=n, statistics=changed.statistics)
        rare = store.render("indexing/sql/rare_entries", n=n, singleton=singleton_class(n), **fixed)
        for keys, class_ids in entries_of(store, f"({query}) union all ({rare})", keys_by_id):
            entries.append((keys, class_ids, old.classes_of(keys, n)))
    keys, class_ids, old_ids = map(np.concatenate, zip(*entries, strict=True))

    sizes = np.bincount(class_ids, minlength=in_base + added_classes.shape[1])
    sizes[:first_id] += old.sizes - np.bincount(old_ids, minlength=first_id)
    is_kept = sizes > 0  # a class of an earlier overlay goes with its last n-gram
    is_kept[:in_base] = True
    renumbered = np.cumsum(is_kept, dtype=np.int32) - np.int32(1)

    keys = np.concatenate([keys, old.entries[0]])  # a key's first entry wins
    class_ids = renumbered[np.concatenate([class_ids, old.entries[1].astype(np.int32)])]
    table = empty_table(len(keys), int(renumbered[-1]) + 1)
    live = insert(table, keys, class_ids)
    return [
        table,
        np.ascontiguousarray(added_classes[:, is_kept[in_base:]]),
        sizes[is_kept],
        np.stack([keys[live], class_ids[live].astype(np.uint64)]),
    ]
