"""Reads and writes the table of corpora."""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

from sqllm.corpus_names import Corpus

if TYPE_CHECKING:
    from sqllm.store.connection import Store


def all_corpora(store: "Store") -> dict[str, Corpus]:
    """By name, in order."""
    rows = store.records(f"({store.render('store/sql/corpora')})")
    return {row.pop("name"): Corpus(**row) for row in sorted(rows, key=lambda row: row["name"])}


def save_sizes(store: "Store", corpora: Mapping[str, Corpus]) -> None:
    """Write the rows of some corpora of text, new or not."""
    fields = ("id", "sentences", "tokens", "has_counts")
    columns = {field: [getattr(corpus, field) for corpus in corpora.values()] for field in fields}
    store.run("store/sql/save_sizes", {"name": list(corpora), **columns})


def last_sentences(store: "Store", corpora: Mapping[str, Corpus]) -> Counter[str]:
    """What sentence numbers go on from: a corpus's highest, as some may be gone."""
    if not corpora:
        return Counter()
    condition, ids = among([corpus.id for corpus in corpora.values()])
    query = f"select corpus_id, max(sentence) from _store.sentences where {condition} group by 1"
    highest = dict(store.execute(query, ids).fetchall())
    return Counter({name: max(it.sentences, highest.get(it.id, 0)) for name, it in corpora.items()})


def among(corpus_ids: list[int]) -> tuple[str, list[object]]:
    """A condition and its values. The range lets DuckDB skip other corpora's row groups."""
    condition = "corpus_id between ? and ? and corpus_id in (select unnest(?::int[]))"
    return condition, [min(corpus_ids), max(corpus_ids), corpus_ids]
