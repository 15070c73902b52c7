"""Sorted and limited calls to the analysis views and macros that the model file holds."""

from typing import TYPE_CHECKING

from sqllm.corpus_names import Patterns, select, text_corpora
from sqllm.errors import ModelError, OptionError, no_counts, option
from sqllm.settings import check_order
from sqllm.store.corpora import all_corpora
from sqllm.text.tokenizers import Tokenizer

if TYPE_CHECKING:
    from sqllm.store.connection import Store
    from sqllm.support.rows import Rows


def ngrams(store: "Store", n: int, corpus: Patterns | None, top: int) -> "Rows":
    values: dict[str, object] = {"n": check_order(n, store.settings.order), "top": _limit(top)}
    source = "ngrams where n = $n"
    if corpus is not None:
        values["corpora"] = _with_counts(store, corpus)
        source = (
            "(select ngram, sum(count)::bigint as count from corpus_ngrams "
            "where n = $n and list_contains($corpora, corpus) group by ngram)"
        )
    return store.rows(
        f"select ngram, count from {source} order by count desc, ngram limit $top", values
    )


def counts_of_counts(store: "Store", top: int) -> "Rows":
    query = (
        "from counts_of_counts qualify "
        "coalesce(row_number() over (partition by n order by count) <= ?, true) order by all"
    )
    return store.rows(query, [_limit(top)])


def collocations(store: "Store", by: str, min_count: int, top: int) -> "Rows":
    if store.settings.order < 2:
        raise ModelError(
            "collocations are pairs, but the model's order is 1: "
            f"create one with {option('order', 2)}"
        )
    measure = _measure(by, "log-likelihood", "pmi", "t-score")
    query = (
        "select * exclude (history, word) from collocations(min_count := ?) "
        f"order by {measure} desc, ngram limit ?"
    )
    return store.rows(query, [min_count, _limit(top)])


def keywords(
    store: "Store", corpus: Patterns, against: Patterns | None, by: str, min_count: int, top: int
) -> "Rows":
    studied = _with_counts(store, corpus)
    others = text_corpora(all_corpora(store)) if against is None else _with_counts(store, against)
    if not (others := [name for name in others if name not in studied]):
        raise ModelError(f"there is nothing to compare {corpus!r} with: add or name another corpus")
    query = (
        "from keywords(?, against := ?) where log_ratio > 0 and count >= ? "
        f"order by {_measure(by, 'log-likelihood', 'log-ratio')} desc, word limit ?"
    )
    return store.rows(query, [studied, others, min_count, _limit(top)])


def concordance(store: "Store", phrase: str, width: int, top: int) -> "Rows":
    tokens = Tokenizer(store.settings).words(phrase)
    if not tokens:
        raise OptionError(f"the phrase {phrase!r} has no word: give at least one")
    if not 0 <= width <= 1000:
        raise OptionError(f"width cannot be {width}: give a number of tokens from 0 to 1000")
    query = "from concordance(?, width := ?, max_rows := ?)"
    return store.rows(query, [" ".join(tokens), width, _limit(top)])


def _with_counts(store: "Store", patterns: Patterns) -> list[str]:
    corpora = all_corpora(store)
    for name in (names := select(patterns, corpora)):
        if corpora[name].arpa_order:
            raise no_counts(f"the corpus {name!r}", "a statistic")
    return names


def _measure(name: str, *valid: str) -> str:
    if name.replace("_", "-") not in valid:
        raise OptionError(f"unknown measure {name!r}: use one of {', '.join(valid)}")
    return name.replace("-", "_")


def _limit(top: int) -> int | None:
    if top < 0:
        raise OptionError(f"top cannot be {top}: give a number of rows, or 0 for all")
    return top or None
