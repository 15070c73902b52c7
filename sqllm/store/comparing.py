"""Compares what is staged with what a corpus holds."""

from collections.abc import Sequence
from itertools import compress

from sqllm.corpus_names import Corpus
from sqllm.errors import InputError
from sqllm.store.connection import Store
from sqllm.store.staging import Staged


def already_held(store: Store, corpora: Sequence[Corpus], staged: Staged) -> list[bool]:
    """For each addition, whether its corpus holds exactly that."""
    ids = [
        corpus.id if corpus.sentences and (corpus.sentences, corpus.tokens) == size else 0
        for corpus, size in zip(corpora, staged.sizes, strict=True)
    ]
    differing = {0}
    if any(ids):
        step = "store/sql/other_sentences"
        if not staged.has_sentences or any(it.has_counts for it in compress(corpora, ids)):
            step = "store/sql/other_windows"
            offer_windows(store, staged, ids)
        differing.update(id for (id,) in store.run(step, {"corpus_ids": ids}).fetchall())
    return [id not in differing for id in ids]


def require_sentences(store: Store, name: str, corpus: Corpus) -> None:
    """Refuse to remove the staged sentences unless the corpus has them all."""
    if missing := store.run("store/sql/missing_sentence", {"corpus_id": corpus.id}).fetchall():
        number, text = missing[0]
        lacks_sentences = corpus.has_counts or corpus.arpa_order
        came_as_counts = ", or it did not come as text" if lacks_sentences else ""
        raise InputError(
            f"sentence {number}, {text!r:.80}, is not in the corpus {name!r} "
            f"that often{came_as_counts}, so nothing was removed: leave it out"
        )


def offer_windows(store: Store, staged: Staged, corpus_ids: list[int]) -> None:
    """Put the staged windows into `offered_windows`, without adding them to the model."""
    store.execute("create or replace temp table offered_windows as from _store.windows limit 0")
    for windows in staged.windows(corpus_ids):
        store.execute(f"insert into offered_windows {windows}")
