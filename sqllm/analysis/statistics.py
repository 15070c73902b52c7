"""Questions about counts: sorted and limited calls to the macros that the model file holds."""

from sqllm.analysis.asking import call, check_length, chosen, limit, require_sentences
from sqllm.corpus_names import Patterns, text_corpora
from sqllm.errors import ModelError, OptionError, option
from sqllm.settings import MAX_NGRAMS
from sqllm.store.connection import Store
from sqllm.store.corpora import all_corpora
from sqllm.store.views import own_view
from sqllm.support.rows import Rows

_NGRAMS_PER_ROW = 50  # how many are read for each row wanted, as `words_only` may leave many out


def ngrams(store: Store, n: int, corpus: Patterns | None, top: int, words_only: bool) -> Rows:
    n, names = check_length(n), chosen(store, corpus)
    if n > store.settings.order:
        require_sentences(store, names)
    query = "from {} order by count desc, ngram limit $1"
    filters = {"corpus": names, "words_only": words_only, "partial": True}
    for least in _least_counts(store, n, limit(top), names is None):
        rows = call(store, "ngram_counts", query, limit(top), n=n, min_count=least, **filters)
        if len(rows) == top:
            break
    return rows


def _least_counts(store: Store, n: int, top: int | None, is_pooled: bool) -> list[int]:
    """Minimum counts to try in turn, until one gives enough rows.

    Spelling n-grams is the slow part, and a high minimum spares most of them.
    """
    if top is None:
        return [1]
    query = (
        f"select count from {own_view(store, 'counts_of_counts')} where n = ? "
        "qualify sum(ngrams) over (order by count desc) >= ? order by count desc limit 1"
    )
    ample = is_pooled and store.value(query, [n, _NGRAMS_PER_ROW * min(top, MAX_NGRAMS)])
    return sorted({ample or 1, 2, 1}, reverse=True)


def counts_of_counts(store: Store, top: int, corpus: Patterns | None, words_only: bool) -> Rows:
    names, most = chosen(store, corpus), limit(top)
    query = "select n, count, ngrams from {} where n = $1 order by count limit $2"
    orders = range(1, store.settings.order + 1)
    if names is None and not words_only:
        stored = query.format(own_view(store, "counts_of_counts"))
        return Rows.concatenate(store.rows(stored, [n, most]) for n in orders)
    query = "select $1::int as n, count, count(*) as ngrams from {} group by count order by count"
    filters = {"corpus": names, "words_only": words_only}
    return Rows.concatenate(
        call(store, "ngram_counts", f"{query} limit $2", n, most, n=n, **filters) for n in orders
    )


def collocations(
    store: Store, by: str, min_count: int, top: int, corpus: Patterns | None, words_only: bool
) -> Rows:
    if store.settings.order < 2:
        raise ModelError(
            "collocations are pairs, but the model's order is 1: "
            f"create one with {option('order', 2)}"
        )
    measure = _measure(by, "log-likelihood", "pmi", "t-score")
    query = f"select * exclude (history, word) from {{}} order by {measure} desc, ngram limit $1"
    filters = {"corpus": chosen(store, corpus), "words_only": words_only}
    return call(store, "collocations", query, limit(top), min_count=min_count, **filters)


def keywords(
    store: Store,
    corpus: Patterns,
    against: Patterns | None,
    by: str,
    min_count: int,
    top: int,
    n: int,
    words_only: bool,
) -> Rows:
    studied = chosen(store, corpus) or []
    others = chosen(store, against) or text_corpora(all_corpora(store))
    if not (others := [name for name in others if name not in studied]):
        raise ModelError(f"there is nothing to compare {corpus!r} with: add or name another corpus")
    if (n := check_length(n)) > store.settings.order:
        require_sentences(store, studied)
        require_sentences(store, others)
    query = (
        "from {} where log_ratio > 0 and count >= $1 "
        f"order by {_measure(by, 'log-likelihood', 'log-ratio')} desc, word limit $2"
    )
    filters = {"corpus": studied, "against": others, "words_only": words_only, "partial": True}
    return call(store, "keywords", query, min_count, limit(top), n=n, **filters)


def _measure(name: str, *valid: str) -> str:
    if name.replace("_", "-") not in valid:
        raise OptionError(f"unknown measure {name!r}: use one of {', '.join(valid)}")
    return name.replace("-", "_")
