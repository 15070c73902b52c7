"""Groups words into classes, and keeps the groupings in step with the vocabulary.

Each marker is a class, under its own id. That of `<unk>` also has the rare words, and the new ones.
"""

from functools import partial

import numpy as np
import pyarrow as pa

from sqllm.kernels.exchange import Neighbours, exchange
from sqllm.settings import MARKERS
from sqllm.store.connection import Store
from sqllm.support import progress
from sqllm.support.arrays import to_arrow
from sqllm.support.parallel import map_ahead

_SIZES = (50, 150, 500)
_PASSES = 5
# A rarer word would go wherever its few neighbours happen to fit, which predicts nothing.
_GROUPED = {"least_count": 2, "most_words": 100_000}


def regroup(store: Store) -> list[int]:
    """Replace the groupings by those that the text gives now. Gives their sizes."""
    from scipy.sparse import csr_array

    progress.report("Grouping words")
    store.run("store/sql/grouped_words", _GROUPED)
    words = store.value("select count(*) from grouped_words")
    pairs = store.run("store/sql/grouped_bigrams").fetchnumpy()
    bigrams = csr_array((pairs["count"], (pairs["first"], pairs["second"])), (words, words))
    after, before = (
        Neighbours(side.indptr.astype(np.int64), side.indices.astype(np.int32), side.data)
        for side in (bigrams, bigrams.T.tocsr())
    )
    counts = np.maximum(bigrams.sum(axis=0), bigrams.sum(axis=1))  # markers have only one side
    most = len(MARKERS) + (words - len(MARKERS) + 1) // 2  # so that classes have words to share
    sizes = sorted({min(size, most) for size in _SIZES}, reverse=True)  # the slowest starts first
    group = partial(exchange, after, before, counts, len(MARKERS), _PASSES)
    store.execute("delete from _store.word_classes")
    found = map_ahead(group, sizes, store.resources.threads, len(sizes))
    for size, classes in zip(sizes, found, strict=True):
        store.register(
            "grouping", pa.table([*map(to_arrow, (np.arange(words), classes))], ["rank", "class"])
        )
        store.run("store/sql/keep_grouping", [size])
    return sizes[::-1]


def follow_vocabulary(store: Store) -> None:
    """A word that has gone must not leave its class to the next word that gets its id."""
    store.run("store/sql/follow_vocabulary")
