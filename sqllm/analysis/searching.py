"""Questions about phrases and patterns in the stored text."""

from collections.abc import Sequence

import pyarrow as pa

from sqllm.analysis.asking import call, chosen, limit, notice_missing_sentences, require_sentences
from sqllm.analysis.phrases import Phrases
from sqllm.corpus_names import Patterns, select
from sqllm.errors import OptionError
from sqllm.store.connection import Store
from sqllm.store.corpora import all_corpora
from sqllm.support.progress import notices
from sqllm.support.rows import Rows


def search(
    store: Store,
    pattern: str,
    top: int,
    ignore_case: bool,
    corpus: Patterns | None,
    words_only: bool,
) -> Rows:
    tokens, names = Phrases(store.settings).pattern(pattern), chosen(store, corpus)
    require_sentences(store, names)
    _notice_unstored(store, [tokens])
    query = "from {} order by count desc, match limit $1"
    options = {"ignore_case": ignore_case, "corpus": names, "words_only": words_only}
    return call(store, "search", query, limit(top), pattern=tokens, partial=True, **options)


def concordance(
    store: Store,
    phrase: str,
    width: int,
    top: int,
    pattern: bool,
    ignore_case: bool,
    corpus: Patterns | None,
    words_only: bool,
) -> Rows:
    phrases = Phrases(store.settings)
    tokens = phrases.pattern(phrase) if pattern else phrases.literal(phrase)
    _notice_unstored(store, [tokens])
    if not 0 <= width <= 1000:
        raise OptionError(f"width cannot be {width}: give a number of tokens from 0 to 1000")
    notice_missing_sentences(store, names := chosen(store, corpus))
    options = {"ignore_case": ignore_case, "corpus": names, "words_only": words_only}
    sizes = {"width": width, "max_rows": limit(top)}
    return call(store, "concordance", "from {}", phrase=tokens, pattern=pattern, **sizes, **options)


def trends(
    store: Store, phrases: str | Sequence[str], corpus: Patterns | None, words_only: bool
) -> Rows:
    if not (typed := [phrases] if isinstance(phrases, str) else list(phrases)):
        raise OptionError("there is no phrase to count: give at least one")
    tokens = list(map(Phrases(store.settings).literal, typed))
    _notice_unstored(store, tokens)
    names = None if corpus is None else select(corpus, all_corpora(store))
    rows = call(store, "trends", "from {}", phrases=tokens, corpus=names, words_only=words_only)
    if blank := dict.fromkeys(name for name, _, count, _ in rows if count is None):
        notices.warning(
            "some counts are left empty, as they need sentences that did not come with %s",
            ", ".join(map(repr, blank)),
        )
    as_typed = pa.array(typed * (len(rows) // len(typed)), pa.string())
    return Rows(rows.arrow().set_column(1, "phrase", as_typed))


def _notice_unstored(store: Store, phrases: list[str]) -> None:
    if store.settings.closed_vocabulary:
        asked = [
            token for each in phrases for token in each.split(" ") if not set(token) & set("_*")
        ]
        query = "select min(word) from unnest(?::text[]) t(word) "
        query += "anti join _store.vocabulary using (word)"
        if word := store.value(query, [asked]):
            notices.warning(
                "%r is outside the model's fixed vocabulary, so it was stored as <unk>, and cannot "
                "be found however often the text had it",
                word,
            )
