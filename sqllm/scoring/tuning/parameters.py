"""Fits a method's parameters to held-out text, by maximum likelihood.

The text is looked up once. After that only the weights of its classes change, and those come
from the method's own SQL.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.sparse import csr_array, vstack

from sqllm.errors import OptionError, option
from sqllm.indexing.weights import trial_weights
from sqllm.kernels.backoff import along_text
from sqllm.kernels.compiler import Floats
from sqllm.kernels.parts import FIXED_CLASSES
from sqllm.kernels.splitting import Tokens
from sqllm.scoring.mixture import Mixture
from sqllm.smoothing.registry import METHODS, Method, Parameter
from sqllm.store.configuration import Tuned
from sqllm.store.connection import Store
from sqllm.support import progress


def require_tunable(method: Method) -> None:
    if not _tunable(method):
        names = ", ".join(name for name, other in METHODS.items() if _tunable(other))
        raise OptionError(
            f"{method.name} has nothing to tune: use {option('smoothing')} with one of {names}"
        )


def _tunable(method: Method) -> dict[str, Parameter]:
    return {parameter.name: parameter for parameter in method.parameters if parameter.tunable}


class HeldOut:
    """Held-out text as the classes of its n-grams."""

    def __init__(self, store: Store, pooled: Mixture, method: Method, tokens: Tokens) -> None:
        self._store, self._method, self._order = store, method, pooled.order
        [self._part], self._depths = pooled.parts, tokens.depths
        classes = self._part.match(pooled.look_up(tokens).words, tokens.depths)
        used = np.union1d(np.arange(FIXED_CLASSES), classes)
        self._classes = used.searchsorted(classes).astype(np.int32)
        assert self._part.counts
        self._statistics = self._part.counts.statistics(used)
        self._weights_now = self._part.weights[used]

    def fit(self) -> tuple[list[Tuned], float, float]:
        """The values, and the perplexities before and after."""
        parameters = _tunable(self._method)
        first, *_ = parameters.values()
        values = self._fit_per_order(parameters) if first.default is None else self._fit_one(first)
        before, after = (np.exp(self._loss(w)) for w in (self._weights_now, self._weights(values)))
        return values, float(before), float(after)

    def _fit_one(self, parameter: Parameter) -> list[Tuned]:
        def values(logarithm: float) -> list[Tuned]:
            return [Tuned(parameter.name, None, None, float(np.exp(logarithm)))]

        bounds = np.log([parameter.lowest, parameter.highest])
        return values(
            minimize_scalar(lambda x: self._loss(self._weights(values(x))), bounds=bounds).x
        )

    def _fit_per_order(self, parameters: dict[str, Parameter]) -> list[Tuned]:
        current = self._store.run(
            "smoothing/sql/parameter_values", method=self._method, order=self._order
        )
        start = [Tuned(*row) for row in current.fetchall()]

        def values(numbers: Floats) -> list[Tuned]:
            return [
                old._replace(value=new) for old, new in zip(start, numbers.tolist(), strict=True)
            ]

        origin = np.array([value.value for value in start])
        weights = _as_affine(lambda numbers: self._weights(values(numbers)), origin)
        bounds = [(parameters[old.name].lowest, parameters[old.name].highest) for old in start]
        return values(minimize(lambda x: self._loss(weights(x)), origin, bounds=bounds).x)

    def _weights(self, values: list[Tuned]) -> Floats:
        progress.report("Tuning")
        rows = [
            {"smoothing": self._method.name, "top_order": self._order, **v._asdict()}
            for v in values
        ]
        return trial_weights(self._store, self._statistics, self._method, self._order, rows)

    def _loss(self, weights: Floats) -> float:
        trial = replace(self._part, weights=np.ascontiguousarray(weights))
        probabilities = along_text(trial.for_kernel()[0], self._classes, self._depths)
        return float(-np.log(probabilities[self._depths > 0]).mean())


def _as_affine(function: Callable[[Floats], Floats], origin: Floats) -> Callable[[Floats], Floats]:
    """A quick copy of an affine function, from one call for each of its inputs.

    The classes' weights are affine in the parameters, and asking for them costs a query.
    """
    base = function(origin)
    steps = np.eye(len(origin))
    slopes = vstack(
        [csr_array((function(origin + step) - base).reshape(1, -1)) for step in steps]
    ).T
    return lambda numbers: base + (slopes @ (numbers - origin)).reshape(base.shape)
