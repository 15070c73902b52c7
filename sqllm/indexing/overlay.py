"""Follows an update with a new overlay, at a cost that depends on the change."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sqllm.index.array_files import Array
from sqllm.index.counts import CLASS_COLUMNS, Counts
from sqllm.index.parts import NO_TABLE
from sqllm.indexing import classes
from sqllm.indexing.fetching import entries_of, keys_of_ngrams
from sqllm.kernels.compiler import Keys
from sqllm.kernels.parts import UNCOUNTED, UNSEEN, singleton_class
from sqllm.kernels.table import empty_table, find_each, insert
from sqllm.store.connection import Store
from sqllm.store.counting import Changed
from sqllm.support.arrays import to_arrow

# An overlay slows scoring and updates as it grows. Past these sizes a new base is made.
_OVERLAY_SHARE = 1 / 16
_OVERLAY_ENTRIES = 20_000
_NO_IDS = np.zeros(0, np.int32)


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
    new = replace(old, overlay_classes=classes.fetch(store, old.overlay_classes, first_id))
    keys, class_ids, old_ids, base_ids = _changed_entries(store, old, changed, keys_by_id)
    # What an addition changed and a removal has restored needs no entry any more.
    restored = old_ids != base_ids
    restored[restored] = new.are_alike(class_ids[restored], base_ids[restored])
    class_ids[restored] = base_ids[restored]

    sizes = np.bincount(class_ids, minlength=in_base + new.overlay_classes.shape[1])
    sizes[:first_id] += old.sizes - np.bincount(old_ids, minlength=first_id)
    is_kept = sizes > 0  # a class of an earlier overlay goes with its last n-gram
    is_kept[:in_base] = True
    renumbered = np.cumsum(is_kept, dtype=np.int32) - np.int32(1)

    old_keys, old_class_ids = old.entries.compress(~_among(keys[restored], old.entries[0]), axis=1)
    keys = np.concatenate([keys[~restored], old_keys])  # a key's first entry wins
    class_ids = renumbered[np.concatenate([class_ids[~restored], old_class_ids.astype(np.int32)])]
    table = empty_table(len(keys), int(renumbered[-1]) + 1)
    live = insert(table, keys, class_ids)
    return [
        table,
        new.overlay_classes.compress(is_kept[in_base:], axis=1),
        sizes[is_kept],
        np.stack([keys[live], class_ids[live].astype(np.uint64)]),
    ]


def _changed_entries(store: Store, old: Counts, changed: Changed, keys_by_id: Keys) -> list[Array]:
    """The changed n-grams' keys, and their classes: now, before the update, and in the base."""
    fixed = {"UNSEEN": UNSEEN, "UNCOUNTED": UNCOUNTED, "changed": changed}
    base, batches = replace(old, overlay=NO_TABLE), [(np.zeros(0, np.uint64), *[_NO_IDS] * 3)]
    for n in range(1, store.settings.order + 1):
        common = store.render("indexing/sql/entries", n=n, statistics=changed.statistics)
        rare = store.render("indexing/sql/rare_entries", n=n, singleton=singleton_class(n), **fixed)
        for keys, class_ids in entries_of(store, f"({common}) union all ({rare})", keys_by_id):
            batches.append((keys, class_ids, old.classes_of(keys, n), base.classes_of(keys, n)))
    return list(map(np.concatenate, zip(*batches, strict=True)))


def _among(some: Keys, keys: Keys) -> NDArray[np.bool_]:
    """`np.isin(keys, some)`, without its sorting."""
    table = empty_table(len(some), 2)
    insert(table, some, np.ones(len(some), np.int32))
    return find_each(table, keys, 0, 0) > 0
