"""Stores the views and macros in the model file, with a comment on everything."""

import re
import tomllib
from pathlib import Path

from sqllm.settings import DEFAULT_SMOOTHING
from sqllm.smoothing.registry import METHODS
from sqllm.store.connection import Store
from sqllm.support.templates import summary


def create_views(store: Store) -> None:
    _comment(store, "table _store.alembic_version", "The file's format, in one row.")
    for name in ("settings", "corpora"):
        _create_view(store, f"main.{name}", f"store/views/{name}")
    if store.is_imported:
        _create_imported_views(store)
    else:
        _create_counted_views(store)
        create_default_views(store)
    _comment_on_columns(store)


def _create_imported_views(store: Store) -> None:
    for name in ("vocabulary", "probabilities", "ngrams"):
        _create_view(store, f"main.{name}", f"store/views/imported/{name}")
    _create_macro(store, "next_words(history)", "store/views/imported/next_words")


def _create_counted_views(store: Store) -> None:
    for n in range(1, store.settings.order + 1):
        _create_view(store, f"_store.ngrams_{n}", "store/views/ngrams_n", n=n)
    for name in ("vocabulary", "ngrams", "corpus_ngrams", "counts_of_counts"):
        _create_view(store, f"main.{name}", f"store/views/{name}")
    for method in METHODS.values():
        name = f"main.probabilities_{method.sql_name}"
        _create_view(store, name, "store/views/probabilities_of_method", method=method)
    _create_view(store, "main.parameters", "store/views/parameters", methods=METHODS.values())
    _create_view(
        store, "main.discounts", "store/views/discounts", method=METHODS[DEFAULT_SMOOTHING]
    )
    _create_macro(store, "keywords(corpus, against := null)", "store/views/keywords")
    _create_macro(
        store, "concordance(phrase, width := 5, max_rows := null)", "store/views/concordance"
    )
    if store.settings.order > 1:
        _create_macro(store, "collocations(min_count := 5)", "store/views/collocations")


def create_default_views(store: Store) -> None:
    """Those that follow the model's default smoothing."""
    method = METHODS[store.settings.smoothing]
    _create_view(store, "main.probabilities", "store/views/probabilities", method=method)
    _create_macro(store, "next_words(history)", "store/views/next_words", method=method)
    _comment_on_columns(store, r"main\.probabilities")


def _create_view(store: Store, name: str, step: str, **variables: object) -> None:
    sql = store.render(step, **variables)
    store.execute(f"create or replace view {name} as {sql}")
    _comment(store, f"view {name}", summary(sql))


def _create_macro(store: Store, signature: str, step: str, **variables: object) -> None:
    sql = store.render(step, **variables)
    store.execute(f"create or replace macro main.{signature} as table {sql}")
    _comment(store, f"macro table main.{signature.partition('(')[0]}", summary(sql))


def _comment_on_columns(store: Store, ours: str = r"\w+\.\w+") -> None:
    """`ours` matches the relations to describe: users may have added their own to the file."""
    glossary = tomllib.loads(Path(__file__).with_name("glossary.toml").read_text("utf-8"))
    columns = store.execute(
        "select schema_name, table_name, column_name from duckdb_columns() "
        "where database_name = current_database() and comment is null "
        "and regexp_full_match(schema_name || '.' || table_name, ?)",
        [ours],
    )
    for schema, table, column in columns.fetchall():
        if meaning := glossary.get(re.sub(r"^w\d+$", "wN", column)):
            _comment(store, f'column {schema}.{table}."{column}"', meaning)


def _comment(store: Store, target: str, text: str) -> None:
    store.execute(f"comment on {target} is $text${text}$text$")
