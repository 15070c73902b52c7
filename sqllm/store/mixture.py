"""The stored mixture of corpora."""

import json

from sqllm.mix import Mix, resolve_mix
from sqllm.store.connection import Store
from sqllm.store.corpora import corpus_names, find_corpus
from sqllm.support.progress import notices


def write(store: Store, mix: Mix | None) -> None:
    weights = resolve_mix(mix, corpus_names(store)) if mix else None
    store.change_setting("mix", json.dumps(weights, ensure_ascii=False) if weights else None)


def follow_corpora(store: Store, added: set[str]) -> None:
    """Keep the mixture usable: a removed corpus's weight is shared out among the rest."""
    stored = store.settings.mixture
    left = {name: weight for name, weight in stored.items() if find_corpus(store, name)}
    if left != stored:
        write(store, left)
        outcome = "its weight goes to the others" if left else "all text is now scored as one"
        notices.warning("a corpus of the stored mixture is gone: %s", outcome)
    if left and (outside := sorted(added - left.keys())):
        notices.warning(
            "the stored mixture gives no weight to %s: run `tune --mix` again, "
            "or `config MODEL mix --reset`",
            ", ".join(outside),
        )
