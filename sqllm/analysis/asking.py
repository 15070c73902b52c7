"""What all questions share: the choice of corpora, checks of arguments, and calling a macro."""

from collections.abc import Sequence
from typing import Any

from sqllm.corpus_names import Patterns, select
from sqllm.errors import ModelError, OptionError, check_whole, no_counts
from sqllm.settings import MAX_LENGTH
from sqllm.store.connection import Store
from sqllm.store.corpora import all_corpora
from sqllm.store.views import own_macro
from sqllm.support.progress import notices
from sqllm.support.rows import Rows


def call(store: Store, macro: str, query: str, /, *values: object, **arguments: Any) -> Rows:
    """Run a query in which `{}` stands for a call of a macro, and $1, $2, ... for the values."""
    places = {name: f"${place}" for place, name in enumerate(arguments, len(values) + 1)}
    listed = ", ".join(f"{name} := {place}" for name, place in places.items())
    known = {"length": arguments["n"]} if "n" in arguments else {}
    called = f"{own_macro(store, macro, **known)}({listed})"
    return store.rows(query.format(called), [*values, *arguments.values()])


def chosen(store: Store, patterns: Patterns | None) -> list[str] | None:
    """The names of the corpora to count in. None stands for all that have counts."""
    corpora = all_corpora(store)
    names = list(corpora) if patterns is None else select(patterns, corpora)
    imported = [name for name in names if corpora[name].arpa_order]
    if imported and patterns is not None:
        raise no_counts(f"the corpus {imported[0]!r}", "a statistic")
    if imported:
        notices.warning("left out, as an ARPA file has no counts or text: %s", _listed(imported))
    return None if patterns is None else names


def notice_missing_sentences(store: Store, names: Sequence[str] | None) -> None:
    corpora = all_corpora(store)
    if counted := [name for name in names or corpora if corpora[name].has_counts]:
        notices.warning(
            "what came as counts has no sentences to look in, and is left out: all or part of %s",
            _listed(counted),
        )


def require_sentences(store: Store, names: Sequence[str] | None) -> None:
    """Without any sentence, an empty result would be mistaken for an answer."""
    corpora = all_corpora(store)
    ids = [corpora[name].id for name in names or corpora]
    if not store.value("from _store.sentences where list_contains(?, corpus_id) limit 1", [ids]):
        raise ModelError(
            f"there are no sentences to look in, as only counts came for "
            f"{_listed(names or list(corpora))}: add the text itself"
        )
    notice_missing_sentences(store, names)


def check_length(n: int) -> int:
    if n not in range(1, MAX_LENGTH + 1):
        raise OptionError(f"n cannot be {n!r}: give a number of tokens from 1 to {MAX_LENGTH}")
    return int(n)


def limit(top: int) -> int | None:
    return check_whole("top", top, "a number of rows, or 0 for all") or None


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names))
