"""What the kernel needs to score with one method, on all text or on one corpus.

Each part is derived when first used, and then cached.
"""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from sqllm.index.folder import Pieces
from sqllm.index.segments import NO_CLASSES, Index, Segment
from sqllm.index.snapshot import Snapshot
from sqllm.kernels.compiler import Floats, Keys
from sqllm.kernels.table import empty_table
from sqllm.smoothing.registry import IMPORTED, Method

if TYPE_CHECKING:
    from sqllm.store.connection import Store

_NO_OVERLAY = Segment("", empty_table(0, 0), NO_CLASSES)
_NO_OVERLAY.table.flags.writeable = False  # like a mapped table, so the same machine code serves


class Component(NamedTuple):
    table: Keys
    overlay: Keys
    weights: Floats
    form: int
    counted: Index | None  # the n-grams' counts, which an imported model lacks

    @property
    def for_kernel(self) -> tuple[Keys, Keys, Floats, int]:
        return self.table, self.overlay, self.weights, self.form


class Source:
    """The counts of a whole model, or those of one corpus over the whole vocabulary."""

    def __init__(self, snapshot: Snapshot, store: "Store | None", corpus: str | None = None):
        self._snapshot, self._store, self._corpus = snapshot, store, corpus
        self._name = "all" if corpus is None else hashlib.sha256(corpus.encode()).hexdigest()[:32]

    @cached_property
    def relations(self) -> dict[str, str]:
        """Where templates find the statistics. A corpus is counted when this is first read."""
        from sqllm.store.counting import count_apart

        assert self._store
        if self._corpus is None:
            return {}
        count_apart(self._store, self._corpus)
        untuned = "(from _store.parameters where top_order is null)"  # tuning was for all text
        return {"store": "temp", "stored_parameters": untuned}

    def component(self, method: Method, order: int) -> Component:
        index, form = self._index(), int(method.form)
        cached, name = self._snapshot.cached, f"{self._name}.{method.name}"

        def list_ngrams(store: "Store") -> Iterator[Pieces]:
            from sqllm.indexing.listed import list_method

            return list_method(store, method, **self.relations)

        def weigh_classes(store: "Store") -> tuple[Floats]:
            from sqllm.indexing.weights import class_weights

            classes = index.base.classes, index.overlay.classes
            return (class_weights(store, classes, method, order, **self.relations),)

        if method.per_ngram:  # its lower orders do not depend on the top order
            table, weights = cached(name, ("table", "weights"), self._store, list_ngrams)
            return Component(
                table, _NO_OVERLAY.table, weights, form, None if method is IMPORTED else index
            )
        [weights] = cached(f"{name}.{order}", ("weights",), self._store, weigh_classes)
        return Component(index.base.table, index.overlay.table, weights, form, index)

    def _index(self) -> Index:
        if self._corpus is None:
            return self._snapshot.index

        def build(store: "Store") -> tuple[Pieces, Pieces]:
            from sqllm.indexing.build import build_base

            return build_base(store, self.relations["store"])

        parts = ("table", "classes")
        arrays = self._snapshot.cached(self._name, parts, self._store, build, of_counts=True)
        return Index(Segment(self._name, *arrays), _NO_OVERLAY)
