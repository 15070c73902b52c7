"""Follows an update with a new overlay, at a cost that depends on the change."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sqllm.index.array_files import Array
from sqllm.index.counts import CLASS_COLUMNS, Counts
from sqllm.index.parts import NO_TABLE
from sqllm.indexing import classes
from sqllm.indexing.fetching import entries_of, keys_of_ngrams
from sqllm.indexing.filling import Entries
from sqllm.kernels.compiler import Ids, Integers, Keys
from sqllm.kernels.parts import UNCOUNTED, UNSEEN, singleton_class
from sqllm.kernels.table import empty_table, find_each, insert
from sqllm.store.connection import DUCKDB_SHARE, Store
from sqllm.store.counting import Changed
from sqllm.support.arrays import to_arrow

# An overlay slows scoring and updates as it grows. Past these sizes a new base is made.
_OVERLAY_SHARE = 1 / 16
_OVERLAY_ENTRIES = 20_000
_BYTES_PER_ENTRY = 44  # while an overlay is built

_Changes = Iterator[tuple[int, Keys, Ids]]  # an order, and keys of its n-grams with their classes


def old_statistics(counts: Counts, keys_by_id: Keys, word_ids: list[Array]) -> pa.Table:
    """Those of some n-grams in a part. The store has them only for all text pooled."""
    keys = keys_of_ngrams(word_ids, keys_by_id)
    statistics = counts.statistics(counts.classes_of(keys, len(word_ids)))
    return pa.table(list(map(to_arrow, statistics)), names=CLASS_COLUMNS)


def build_overlay(
    store: Store, old: Counts, changed: Changed, keys_by_id: Keys
) -> list[Array] | None:
    """Its table, its classes, the sizes of all classes, and its entries. None if too large."""
    most_entries = _most_entries(store, old)
    if max(changed.ngrams, old.entries.shape[1]) > most_entries:
        return None
    first_id, in_base = len(old.sizes), old.base_classes.shape[1]
    added_classes = classes.classify(store, changed.statistics, first_id)
    new = replace(old, overlay_classes=classes.fetch(store, old.overlay_classes, first_id))
    sizes = np.concatenate([old.sizes, np.zeros(added_classes, np.int64)])
    batches = list(_next_entries(old, new, _changed_entries(store, changed, keys_by_id), sizes))
    if (count := sum(len(keys) for keys, _ in batches)) > most_entries:
        return None

    is_kept = sizes > 0  # a class of an earlier overlay goes with its last n-gram
    is_kept[:in_base] = True
    renumbered = np.cumsum(is_kept, dtype=np.int32) - np.int32(1)
    table = empty_table(count, int(renumbered[-1]) + 1)
    for place, (keys, class_ids) in enumerate(batches):
        live = insert(table, keys, renumbered[class_ids])
        batches[place] = keys[live], renumbered[class_ids[live]]
    entries = np.empty((2, sum(len(keys) for keys, _ in batches)), np.uint64)
    for row, pieces in zip(entries, zip(*batches, strict=True), strict=True):
        np.concatenate(pieces, out=row, casting="unsafe")
    overlay_classes = new.overlay_classes.compress(is_kept[in_base:], axis=1)
    return [table, overlay_classes, sizes[is_kept], entries]


def _most_entries(store: Store, counts: Counts) -> float:
    """An overlay is built whole, in the memory that DuckDB leaves. A base can be built in parts."""
    affordable = store.budget * (1 - DUCKDB_SHARE) / _BYTES_PER_ENTRY
    return min(max(len(counts.base) * _OVERLAY_SHARE, _OVERLAY_ENTRIES), affordable)


def _changed_entries(store: Store, changed: Changed, keys_by_id: Keys) -> _Changes:
    fixed = {"UNSEEN": UNSEEN, "UNCOUNTED": UNCOUNTED, "changed": changed}
    for n in range(1, store.settings.order + 1):
        common = store.render("indexing/sql/entries", n=n, statistics=changed.statistics)
        rare = store.render("indexing/sql/rare_entries", n=n, singleton=singleton_class(n), **fixed)
        for keys, class_ids in entries_of(store, f"({common}) union all ({rare})", keys_by_id):
            yield n, keys, class_ids


def _next_entries(old: Counts, new: Counts, changed: _Changes, sizes: Integers) -> Entries:
    """The changed entries and then the old ones, as a key's first entry wins. Updates `sizes`."""
    base, dropped = replace(old, overlay=NO_TABLE), [old.entries[0, :0]]
    for n, keys, class_ids in changed:
        old_ids, base_ids = old.classes_of(keys, n), base.classes_of(keys, n)
        # What an addition changed and a removal has restored needs no entry any more.
        restored = old_ids != base_ids
        restored[restored] = new.are_alike(class_ids[restored], base_ids[restored])
        np.add.at(sizes, np.where(restored, base_ids, class_ids), 1)
        np.subtract.at(sizes, old_ids, 1)
        dropped.append(keys[restored])
        yield keys[~restored], class_ids[~restored]
    stays = ~_among(np.concatenate(dropped), old.entries[0])
    yield old.entries[0][stays], old.entries[1][stays].astype(np.int32)


def _among(some: Keys, keys: Keys) -> NDArray[np.bool_]:
    """`np.isin(keys, some)`, without its sorting."""
    table = empty_table(len(some), 2)
    insert(table, some, np.ones(len(some), np.int32))
    return find_each(table, keys, 0, 0) > 0
