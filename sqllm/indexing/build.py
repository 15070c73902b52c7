"""Builds index segments from the store's statistics."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from sqllm.index.folder import Folder, Pieces
from sqllm.index.segments import CLASS_COLUMNS, NO_CLASSES, Index, Segment
from sqllm.indexing.fetching import columns, keys_of_ngrams, keys_of_words
from sqllm.indexing.filling import Filler
from sqllm.kernels.compiler import Ids, Integers, Keys
from sqllm.kernels.keys import extend_all
from sqllm.kernels.scoring import EMPTY_HISTORY, UNSEEN
from sqllm.kernels.table import empty_table, insert
from sqllm.settings import STATISTICS
from sqllm.store.connection import Store

# An overlay slows scoring and updates as it grows. Past these sizes a new base is made.
_OVERLAY_SHARE = 1 / 16
_OVERLAY_ENTRIES = 20_000


def build_index(store: Store, folder: Folder) -> Index:
    table, classes = build_base(store, "_store")
    no_overlay = Segment.save(folder, empty_table(0, 0), NO_CLASSES)
    return Index(Segment.save(folder, table, classes), no_overlay)


def build_base(store: Store, schema: str) -> tuple[Pieces, Pieces]:
    """The table and the classes of a schema's statistics, over the whole vocabulary."""
    keys_by_id = keys_of_words(store, "_store.vocabulary")
    sources = _sources(store, f"{schema}.statistics", "_store.vocabulary")
    fixed = _fixed_classes(store.settings.order)
    count = fixed.shape[1] + _classify(store, sources, first_id=fixed.shape[1])

    def classes() -> Iterator[Integers]:  # fetched once the table has given its memory back
        yield _new_classes(store, fixed, first_id=fixed.shape[1])

    ngrams = len(keys_by_id) + store.value(
        f"select coalesce(sum(ngrams), 0) from {schema}.counts_of_counts "
        "where n > 1 and not adjusted"
    )
    entries = chain(_entries(store, sources, keys_by_id), window_starts(store, schema, keys_by_id))
    table = Filler(store, ngrams, count).fill(entries)
    return table, Pieces(fixed.dtype, (len(fixed), count), classes())


def update_index(store: Store, folder: Folder, index: Index) -> Index:
    """Cover the n-grams that an update has counted with a new overlay."""
    orders = range(1, store.settings.order + 1)
    changed = sum(store.value(f"select count(*) from counted_{n}") for n in orders)
    old_keys, old_ids = index.overlay.entries
    limit = max(len(index.base.table) * _OVERLAY_SHARE, _OVERLAY_ENTRIES)
    if changed + len(old_keys) > limit:
        return build_index(store, folder)

    keys_by_id = keys_of_words(store, "changed_words")
    sources = _sources(
        store, "changed", "(from _store.vocabulary semi join changed_words using (word_id))"
    )
    _classify(store, sources, index.class_count)
    classes = _new_classes(store, index.overlay.classes, index.class_count)
    entries = list(_entries(store, sources, keys_by_id))
    for n in orders:
        fixed = {"UNSEEN": UNSEEN, "singleton_class": _singleton_class(n)}
        entries += _fetch(
            store, store.render("indexing/sql/rare_entries", n=n, **fixed), keys_by_id
        )
    entries.append((old_keys, old_ids.astype(np.int32)))  # last, as a key's first entry wins
    keys, class_ids = map(np.concatenate, zip(*entries, strict=True))
    class_ids, classes = _drop_unused(class_ids, classes, first_id=index.base.classes.shape[1])
    table = empty_table(len(keys), index.base.classes.shape[1] + classes.shape[1])
    kept = insert(table, keys, class_ids)
    live = np.stack([keys[kept], class_ids[kept].astype(np.uint64)])
    return Index(index.base, Segment.save(folder, table, classes, live))


def _sources(store: Store, tables: str, vocabulary: str) -> list[str]:
    """Each order's statistics. A word needs an entry even if no text has it."""
    unigrams = store.render(
        "indexing/sql/unigrams", vocabulary=vocabulary, statistics=f"{tables}_1"
    )
    return [f"({unigrams})", *(f"{tables}_{n}" for n in range(2, store.settings.order + 1))]


def _singleton_class(n: int) -> int:
    return EMPTY_HISTORY + n - 1


def _fixed_classes(order: int) -> Integers:
    """UNSEEN, EMPTY_HISTORY, and for each order above 1 the n-grams that occur once."""
    classes = np.zeros((len(CLASS_COLUMNS), _singleton_class(order) + 1), np.int64)
    for n in range(2, order + 1):
        zeros = ("n2", "n3", "adjusted_n2", "adjusted_n3")
        classes[:, _singleton_class(n)] = [n, *(column not in zeros for column in STATISTICS)]
    return classes


def _classify(store: Store, sources: Sequence[str], first_id: int) -> int:
    """Put the distinct statistics of each order into `new_classes`, and give their number."""
    made = store.run("indexing/sql/classes", {"first_id": first_id}, sources=sources)
    return int(made.fetchall()[0][0])


def _new_classes(store: Store, earlier: Integers, first_id: int) -> Integers:
    """`earlier`, and then the rows of `new_classes`."""
    count = store.value("select count(*) from new_classes")
    classes = np.empty((len(CLASS_COLUMNS), earlier.shape[1] + count), np.int64)
    classes[:, : earlier.shape[1]] = earlier
    for class_ids, *values in columns(store, "from new_classes"):
        classes[:, class_ids - first_id + earlier.shape[1]] = values
    return classes


def _entries(store: Store, sources: Sequence[str], keys_by_id: Keys) -> Iterator[tuple[Keys, Ids]]:
    for n, source in enumerate(sources, 1):
        yield from _fetch(
            store, store.render("indexing/sql/entries", n=n, source=source), keys_by_id
        )


def _fetch(store: Store, query: str, keys_by_id: Keys) -> Iterator[tuple[Keys, Ids]]:
    for class_ids, *word_ids in columns(store, query):
        yield keys_of_ngrams(word_ids, keys_by_id), class_ids


def window_starts(store: Store, schema: str, keys_by_id: Keys) -> Iterator[tuple[Keys, Ids]]:
    """Every n-gram above order 1, as if it occurred once. Those that do not are in already."""
    places = range(1, store.settings.order + 1)
    query = f"select {', '.join(f'coalesce(w{n}, -1)' for n in places)} from {schema}.windows"
    for first_words, *other_words in columns(store, query):
        keys = keys_by_id[first_words]
        for n, word_ids in enumerate(other_words, 2):
            keys = extend_all(keys, word_ids, keys_by_id)
            yield keys, np.full(len(keys), _singleton_class(n), np.int32)


def _drop_unused(class_ids: Ids, classes: Integers, first_id: int) -> tuple[Ids, Integers]:
    """Renumber an overlay's classes without those that no entry has."""
    used = np.zeros(first_id + classes.shape[1], np.bool_)
    used[:first_id] = used[class_ids] = True
    renumbered = np.cumsum(used, dtype=np.int32) - np.int32(1)
    return renumbered[class_ids], np.ascontiguousarray(classes[:, used[first_id:]])
