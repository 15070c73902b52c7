"""Fits a method's parameters to held-out text, by maximum likelihood.

The text is looked up once. After that only the weights of its classes change, and those come
from the method's own SQL.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.optimize import minimize, minimize_scalar
from scipy.sparse import csr_array, vstack

from sqllm.errors import OptionError
from sqllm.indexing.weights import class_weights
from sqllm.kernels.compiler import Floats
from sqllm.kernels.scoring import EMPTY_HISTORY, UNSEEN, combine
from sqllm.kernels.splitting import Tokens
from sqllm.lifecycle.files import ModelFiles
from sqllm.scoring.mixing import fit_weights
from sqllm.scoring.options import ScoringOptions
from sqllm.scoring.scorer import Scorer
from sqllm.scoring.scorers import Scorers
from sqllm.smoothing.registry import METHODS, Method, Parameter, find_method
from sqllm.store import mixture
from sqllm.store.configuration import Tuned, write_tuned
from sqllm.store.connection import Store
from sqllm.support import progress
from sqllm.text.sources import no_text


class Tuning(NamedTuple):
    smoothing: str
    order: int
    perplexity_before: float
    perplexity_after: float
    mix: dict[str, float] | None = None


def tune(files: ModelFiles, scorers: Scorers, lines: list[str], options: ScoringOptions) -> Tuning:
    if options.get("corpus") is not None:
        raise OptionError("parameters are tuned for all text, not for one corpus: drop --corpus")
    if options.get("mix"):
        scorer = scorers.get(options)
        return _tune_mixture(files, scorer, _tokens(scorer, lines))
    with files.reading() as store:
        store.require_counts("tuning")
        _require_tunable(find_method(options.get("smoothing") or store.settings.smoothing))
        scorer = scorers.make({**options, "mix": ""}, files.current(store), store)
        values, result = _HeldOut(store, scorer, _tokens(scorer, lines)).fit()
    with files.configuring() as store:
        write_tuned(store, scorer.method, scorer.order, values)
        if store.settings.mixture:
            progress.notices.warning('the stored mixture does not use tuned values; --mix "" does')
    return result


def _tokens(scorer: Scorer, lines: list[str]) -> Tokens:
    tokens = scorer.tokenizer.split(scorer.tokenizer.encode_all(lines))
    if not len(tokens.depths):
        raise no_text(lines)
    return tokens


def _tune_mixture(files: ModelFiles, scorer: Scorer, tokens: Tokens) -> Tuning:
    weights, before, after = fit_weights(scorer, tokens)
    with files.configuring() as store:
        mixture.write(store, weights)
    return Tuning(scorer.method.name, scorer.order, before, after, weights)


def _require_tunable(method: Method) -> None:
    if not _tunable(method):
        names = ", ".join(name for name, other in METHODS.items() if _tunable(other))
        raise OptionError(f"{method.name} has nothing to tune: use --smoothing with one of {names}")


def _tunable(method: Method) -> dict[str, Parameter]:
    return {parameter.name: parameter for parameter in method.parameters if parameter.tunable}


class _HeldOut:
    """Held-out text as the classes of its n-grams."""

    def __init__(self, store: Store, scorer: Scorer, tokens: Tokens) -> None:
        self._store, self._method, self._order = store, scorer.method, scorer.order
        [part] = scorer.components
        self._depths = tokens.depths
        [classes] = scorer.look_up(tokens).classes
        used = np.union1d([UNSEEN, EMPTY_HISTORY], classes)
        self._classes = used.searchsorted(classes).astype(np.int32)
        assert part.counted
        self._statistics = np.ascontiguousarray(part.counted.classes()[:, used])
        self._weights_now = part.weights[used]

    def fit(self) -> tuple[list[Tuned], Tuning]:
        parameters = _tunable(self._method)
        first, *_ = parameters.values()
        values = self._fit_per_order(parameters) if first.default is None else self._fit_one(first)
        before, after = (np.exp(self._loss(w)) for w in (self._weights_now, self._weights(values)))
        return values, Tuning(self._method.name, self._order, float(before), float(after))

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
        self._store.lend("trial", pa.Table.from_pylist(rows))
        return class_weights(
            self._store, [self._statistics], self._method, self._order, stored_parameters="trial"
        )

    def _loss(self, weights: Floats) -> float:
        weights.flags.writeable = False  # like mapped weights, so that the same machine code serves
        probabilities = combine(self._classes, self._depths, weights, int(self._method.form))
        return float(-np.log(probabilities[self._depths > 0]).mean())


def _as_affine(function: Callable[[Floats], Floats], origin: Floats) -> Callable[[Floats], Floats]:
    """Weights are affine in discounts and in interpolation weights, so a query for each will do."""
    base = function(origin)
    steps = np.eye(len(origin))
    slopes = vstack(
        [csr_array((function(origin + step) - base).reshape(1, -1)) for step in steps]
    ).T
    return lambda numbers: base + (slopes @ (numbers - origin)).reshape(base.shape)
