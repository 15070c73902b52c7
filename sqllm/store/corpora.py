"""Finds corpora by name."""

from typing import TYPE_CHECKING, NamedTuple

from sqllm.mix import unknown_corpus

if TYPE_CHECKING:
    from sqllm.store.connection import Store


class Size(NamedTuple):
    sentences: int
    tokens: int


class Corpus(NamedTuple):
    id: int
    size: Size
    has_counts: bool  # in place of some of its sentences


def corpus_names(store: "Store") -> list[str]:
    query = "select list(name order by name) from _store.corpora where arpa_order is null"
    return store.value(query) or []


def find_corpus(store: "Store", name: str) -> Corpus | None:
    query = "select corpus_id, sentences, tokens, has_counts from _store.corpora where name = ?"
    rows = store.execute(query, [name]).fetchall()
    return Corpus(rows[0][0], Size(*rows[0][1:3]), rows[0][3]) if rows else None


def require_corpus(store: "Store", name: str) -> Corpus:
    names = corpus_names(store)
    if name in names and (corpus := find_corpus(store, name)):
        return corpus
    raise unknown_corpus(name, names)
