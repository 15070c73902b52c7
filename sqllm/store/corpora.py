"""Reads the table of corpora."""

from typing import TYPE_CHECKING

from sqllm.corpus_names import Corpus

if TYPE_CHECKING:
    from sqllm.store.connection import Store


def all_corpora(store: "Store") -> dict[str, Corpus]:
    """By name, in order."""
    rows = store.records(f"({store.render('store/sql/corpora')})")
    return {row.pop("name"): Corpus(**row) for row in sorted(rows, key=lambda row: row["name"])}
