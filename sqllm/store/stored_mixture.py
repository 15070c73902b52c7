"""The mixture that a model scores with by default. Its keys are names and patterns of corpora."""

import json
from collections.abc import Collection

from sqllm.corpus_names import Mix, matching, parse_mix, resolve_mix
from sqllm.errors import worded
from sqllm.store.connection import Store
from sqllm.store.corpora import all_corpora
from sqllm.support.progress import notices


def write(store: Store, mix: Mix | None) -> None:
    _store(store, resolve_mix(mix, all_corpora(store)) if mix else {})


def _store(store: Store, weights: dict[str, float]) -> None:
    store.change_setting("mix", json.dumps(weights, ensure_ascii=False) if weights else None)


def follow_corpora(store: Store, added: set[str], touched: Collection[str]) -> None:
    """A removed corpus's weight is shared out among the rest. A pattern waits for new matches."""
    if not (stored := store.settings.mixture):
        return
    corpora = all_corpora(store)
    left = {key: weight for key, weight in stored.items() if key in corpora or key not in touched}
    if left != stored:
        _store(store, parse_mix(left))
        outcome = "its weight goes to the others" if left else "the mixture is reset"
        notices.warning("a corpus of the stored mixture is gone: %s", outcome)
    weighted = {name for key in left for name in matching(key, corpora)}
    if weighted and (outside := sorted(added.intersection(corpora) - weighted)):
        notices.warning(
            "the stored mixture gives no weight to %s: %s",
            ", ".join(outside),
            worded(
                'call tune(lines, mix="*") again, or configure("mix", None)',
                "run `tune --mix` again, or `config MODEL mix --reset`",
            ),
        )
