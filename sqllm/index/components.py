"""What the kernel needs to score with one method. Each is derived when first used, then cached."""

from typing import TYPE_CHECKING, NamedTuple

from sqllm.index.segments import Index
from sqllm.index.snapshot import Snapshot
from sqllm.kernels.compiler import Floats, Keys
from sqllm.kernels.table import empty_table
from sqllm.smoothing.registry import Method

if TYPE_CHECKING:
    from sqllm.store.connection import Store

_NO_OVERLAY = empty_table(0, 0)
_NO_OVERLAY.flags.writeable = False  # like a mapped table, so that the same machine code serves


class Component(NamedTuple):
    table: Keys
    overlay: Keys
    weights: Floats
    form: int
    counted: Index  # the n-grams' counts

    @property
    def for_kernel(self) -> tuple[Keys, Keys, Floats, int]:
        return self.table, self.overlay, self.weights, self.form


def component(snapshot: Snapshot, store: "Store | None", method: Method, order: int) -> Component:
    index, form = snapshot.index, int(method.form)
    if method.per_ngram:  # its lower orders do not depend on the top order

        def list_it(store: "Store") -> tuple[Keys, Floats]:
            from sqllm.index.listed import list_method

            return list_method(store, method)

        table, weights = snapshot.cached(method.name, ("table", "weights"), store, list_it)
        return Component(table, _NO_OVERLAY, weights, form, index)

    def weigh(store: "Store") -> tuple[Floats]:
        from sqllm.index.weights import class_weights

        return (class_weights(store, index.classes(), method, order),)

    [weights] = snapshot.cached(f"{method.name}.{order}", ("weights",), store, weigh)
    return Component(index.base.table, index.overlay.table, weights, form, index)
