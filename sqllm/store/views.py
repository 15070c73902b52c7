"""Stores the views and macros in the model file, with a comment on everything.

A model follows any change to them when it is next opened, with no migration: see format.py.
"""

import re
import tempfile
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from sqllm.settings import DEFAULT_SMOOTHING, MAX_ORDER
from sqllm.smoothing.registry import IMPORTED, METHODS
from sqllm.store.catalog import MACRO, TABLE, VIEW, Catalog
from sqllm.store.connection import STORAGE_VERSION, Store
from sqllm.store.format import views_digest
from sqllm.support.templates import summary

_FILTERS = "corpus := null, words_only := false"
# The table macros that ask about counts and text, with their parameters.
QUESTIONS = {
    "ngram_counts": f"n, min_count := 1, {_FILTERS}, partial := false",
    "collocations": f"min_count := 5, {_FILTERS}",
    "keywords": "corpus, against := null, n := 1, words_only := false, partial := false",
    "concordance": "phrase, width := 5, max_rows := null, pattern := false, "
    f"ignore_case := false, {_FILTERS}",
    "search": f"pattern, ignore_case := false, {_FILTERS}, partial := false",
    "trends": f"phrases, {_FILTERS}",
    "overlap": f"lines, n := 13, {_FILTERS}, partial := false",
}


class Definition(NamedTuple):
    name: str  # with its schema
    query: str
    parameters: str | None = None  # of a table macro

    @property
    def kind(self) -> str:
        return VIEW if self.parameters is None else MACRO

    @property
    def statement(self) -> str:
        if self.kind == VIEW:
            return f"create or replace view {self.name} as {self.query}"
        return f"create or replace macro {self.name}({self.parameters}) as table {self.query}"


def install(store: Store) -> None:
    """Make the file's views and macros those that this release has for the model's settings."""
    wanted = list(definitions(store))
    catalog = Catalog(store)
    shipped = {(definition.kind, definition.name) for definition in wanted}
    for entry in catalog.entries:
        if entry.is_ours and (entry.kind, entry.name) not in shipped:
            store.execute(f"drop {entry.kind} {entry.name}")
    store.execute(
        "delete from _store.installed where not list_contains(?, kind || ' ' || name)",
        [[f"{kind} {name}" for kind, name in shipped]],
    )
    _create(store, catalog, wanted)
    store.execute("update _store.settings set views_digest = ?", [views_digest()])


def install_default(store: Store) -> None:
    """Those that follow the model's default smoothing."""
    _create(store, Catalog(store), _of_default(store))


def differences(store: Store) -> list[str]:
    """The names of the views and macros that are missing, or are not as `install` makes them."""
    catalog, wanted = Catalog(store), list(definitions(store))
    expected = _as_stored(store, catalog, wanted)
    right = [
        (e.kind, e.name) for e in catalog.entries if (e.kind, e.name, e.definition) in expected
    ]
    users = store.execute(
        "select kind, name from _store.installed where comment is null"
    ).fetchall()
    return [d.name.removeprefix("main.") for d in wanted if (d.kind, d.name) not in right + users]


def own_view(store: Store, name: str, /, **variables: object) -> str:
    """A view as a subquery, for sqllm's own use: in the file, its name may be the user's."""
    return f"({_render(store, name, **variables)})"


def own_macro(store: Store, name: str, /, **variables: object) -> str:
    """The same for one of the `QUESTIONS`, as a name to call. It takes text as tokens."""
    query = _render(store, name, tokenized=True, **variables)
    store.execute(f"create or replace temp macro own_{name}({QUESTIONS[name]}) as table {query}")
    return f"temp.own_{name}"


def definitions(store: Store) -> Iterator[Definition]:
    """Each comes after those that it reads."""
    yield _define(store, "settings")
    yield _define(store, "corpora")
    if store.settings.smoothing != IMPORTED.name:
        yield from _of_counts(store)
    yield from _of_default(store)


def _of_counts(store: Store) -> Iterator[Definition]:
    for n in range(1, store.settings.order + 1):
        yield Definition(f"_store.ngrams_{n}", store.render("store/views/ngrams_n", n=n))
    for name in ("vocabulary", "ngrams", "corpus_ngrams", "counts_of_counts"):
        yield _define(store, name)
    yield _define(store, "sentences")
    yield _define(store, "word_classes")
    for method in METHODS.values():
        query = store.render("store/views/probabilities_of_method", method=method)
        yield Definition(f"main.probabilities_{method.sql_name}", query)
    yield _define(store, "parameters", methods=METHODS.values())
    yield _define(store, "discounts", method=METHODS[DEFAULT_SMOOTHING])
    for name, parameters in QUESTIONS.items():
        if name != "collocations" or store.settings.order > 1:
            yield _define(store, name, parameters)


def _of_default(store: Store) -> Iterator[Definition]:
    if store.settings.smoothing == IMPORTED.name:
        # With every order, these stay right whichever ARPA corpus comes to be the first.
        for name in ("vocabulary", "probabilities", "ngrams"):
            yield _define(store, f"imported/{name}", order=MAX_ORDER)
        yield _define(store, "imported/next_words", "history", order=MAX_ORDER)
    else:
        method = METHODS[store.settings.smoothing]
        yield _define(store, "probabilities", method=method)
        yield _define(store, "next_words", "history", method=method)


def _define(
    store: Store, file: str, parameters: str | None = None, /, **variables: object
) -> Definition:
    query = _render(store, file, tokenized=False, **variables)
    return Definition(f"main.{file.rpartition('/')[2]}", query, parameters)


def _render(store: Store, file: str, /, **variables: object) -> str:
    return store.render(f"store/views/{file}", settings=store.settings, **variables)


def _create(store: Store, catalog: Catalog, wanted: Iterable[Definition]) -> None:
    """Record each with its comment, or with none where the user had the name first and keeps it."""
    rows = store.execute("select kind, name, comment from _store.installed").fetchall()
    installed = {(kind, name): comment for kind, name, comment in rows}
    left_out: list[str] = []
    for definition in wanted:
        kind, name, comment = definition.kind, definition.name, summary(definition.query)
        would_read_users = any(re.search(rf"\b{other}\b", definition.query) for other in left_out)
        if not would_read_users and catalog.make_room(kind, name):
            store.execute(definition.statement)
            store.execute(comment_on(f"{kind} {name}", comment))
            installed[kind, name] = comment
        else:
            left_out.append(name)
            installed.setdefault((kind, name), None)
    store.execute("delete from _store.installed")
    store.execute(
        "insert into _store.installed (kind, name, comment) select unnest(?), unnest(?), unnest(?)",
        [*map(list, zip(*installed, strict=True)), list(installed.values())],
    )
    _comment_on_columns(store)


def _as_stored(store: Store, catalog: Catalog, wanted: list[Definition]) -> set[tuple[str, ...]]:
    """What DuckDB makes of definitions in an empty twin of the model.

    It keeps only a parsed form, which it prints differently once that has been through a file.
    """
    tables = [
        entry.definition
        for entry in catalog.entries
        if entry.kind == TABLE and entry.name.startswith("_store.")
    ]
    statements = ["create schema _store", *tables, *(d.statement for d in wanted)]
    listing = f"select kind, name, definition from ({store.render('store/sql/catalog')})"
    config: dict[str, Any] = {"storage_compatibility_version": STORAGE_VERSION}
    with tempfile.TemporaryDirectory() as folder:
        with duckdb.connect(Path(folder, "twin.duckdb"), config=config) as twin:
            twin.execute("\n;".join(["begin", *statements, "commit"]))
            forms = twin.execute(listing).fetchall()
        with duckdb.connect(Path(folder, "twin.duckdb"), read_only=True) as twin:
            return {*forms, *twin.execute(listing).fetchall()}


def _comment_on_columns(store: Store) -> None:
    glossary = tomllib.loads(Path(__file__).with_name("glossary.toml").read_text("utf-8"))
    columns = store.run("store/sql/bare_columns").fetchall()
    store.execute(
        ";".join(
            comment_on(f'column {relation}."{column}"', meaning)
            for relation, column in columns
            if (meaning := glossary.get(re.sub(r"^w\d+$", "wN", column)))
        )
    )


def comment_on(target: str, text: str) -> str:
    return f"comment on {target} is $text${text}$text$"
