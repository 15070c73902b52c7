"""Derives what prediction lists, and keeps it current through updates."""

import numpy as np

from sqllm.index.lexicon import ID_BITS
from sqllm.index.manifest import StoredLexicon, new_id
from sqllm.index.snapshot import WORD_ARRAYS, Snapshot
from sqllm.indexing.fetching import spelling_of
from sqllm.kernels.keys import word_keys
from sqllm.kernels.splitting import spaced
from sqllm.settings import MAX_ORDER
from sqllm.store.connection import Store
from sqllm.store.update import Delta
from sqllm.support.arrays import to_numpy


def build_lexicon(store: Store, snapshot: Snapshot) -> StoredLexicon:
    stored = StoredLexicon(_save_words(store, snapshot), new_id(), new_id())
    names = {"has_text": not store.is_imported, "MAX_ORDER": MAX_ORDER, "ID_BITS": ID_BITS}
    pairs = np.sort(store.run("indexing/sql/followers", None, **names).fetchnumpy()["pair"])
    snapshot.save(stored.pairs, ["pairs"], [pairs])
    snapshot.save(stored.added_pairs, ["pairs"], [pairs[:0]])
    return stored


def follow_lexicon(store: Store, snapshot: Snapshot, delta: Delta) -> StoredLexicon | None:
    """Pairs are only added: one that no text has any more just costs a look-up."""
    stored, arrays = snapshot.manifest.lexicon, snapshot.lexicon_arrays()
    if not (stored and arrays):
        return None
    if delta.changes_vocabulary:
        stored = stored._replace(words=_save_words(store, snapshot))
    if store.settings.order > 1:
        query = (
            f"select distinct (w1::bigint << {ID_BITS}) + w2 as pair from {delta.windows} "
            "where count > 0 and w2 is not null"
        )
        added = np.union1d(arrays[-1], store.execute(query).fetchnumpy()["pair"])
        stored = stored._replace(added_pairs=new_id())
        snapshot.save(stored.added_pairs, ["pairs"], [added])
    return stored


def _save_words(store: Store, snapshot: Snapshot) -> str:
    query = "select word, word_id::bigint as word_id from _store.vocabulary order by word"
    table = store.query(query).to_arrow_table()
    spelling, offsets = spelling_of(table["word"])
    text = spaced(spelling, offsets).tobytes()
    arrays = (
        np.frombuffer(text + b" " * (-len(text) % 8), np.uint64),
        word_keys(spelling, offsets, snapshot.manifest.seed),
        to_numpy(table["word_id"].combine_chunks()),
    )
    snapshot.save(words := new_id(), WORD_ARRAYS, arrays)
    return words
