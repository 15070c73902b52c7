"""Lists every n-gram with its count."""

from collections.abc import Iterator

from sqllm.corpus_names import Patterns, select, text_corpora
from sqllm.errors import no_counts
from sqllm.settings import check_order
from sqllm.store.connection import Store
from sqllm.store.corpora import all_corpora

_BATCH_LINES = 2**16


def count_lines(store: Store, n: int | None, corpus: Patterns | None) -> Iterator[list[str]]:
    store.require_counts("a file of counts")
    order = check_order(store.settings.order if n is None else n, store.settings.order)
    corpora = all_corpora(store)
    names = text_corpora(corpora) if corpus is None else select(corpus, corpora)
    if imported := [name for name in names if corpora[name].arpa_order]:
        raise no_counts(repr(imported[0]), "a file of counts")
    store.execute("set variable counted = ?::int[]", [[corpora[name].id for name in names]])
    for length in range(1, order + 1):
        lines = store.query(store.render("interop/counts/sql/lines", n=length))
        for batch in lines.to_arrow_reader(_BATCH_LINES):
            yield batch[0].to_pylist()
