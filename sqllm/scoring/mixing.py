"""Fits the weights of a mixture of corpora to held-out text."""

from typing import NamedTuple

import numpy as np

from sqllm.errors import InputError
from sqllm.kernels.splitting import Tokens
from sqllm.scoring.scorer import Scorer

_TOLERANCE = 1e-9
_MOST_ROUNDS = 5000
_LEAST_WEIGHT = 1e-12


class Fitted(NamedTuple):
    weights: dict[str, float]
    perplexity_before: float
    perplexity_after: float


def fit_weights(mixture: Scorer, tokens: Tokens) -> Fitted:
    """Expectation-maximization: a corpus's next weight is its mean share of each token."""
    predicted = tokens.depths > 0
    probabilities = np.array([s.look_up(tokens).probabilities[predicted] for s in mixture.apart()])
    if not probabilities.any(axis=0).all():
        raise InputError(
            "the held-out text has a token that every corpus finds impossible: "
            "use a --smoothing other than mle"
        )
    start = np.array(mixture.shares)
    weights = np.full(len(start), 1 / len(start))
    for _ in range(_MOST_ROUNDS):
        previous = weights
        weights = weights * (probabilities @ (1 / (weights @ probabilities))) / predicted.sum()
        if np.abs(weights - previous).max() < _TOLERANCE:
            break
    weights = np.maximum(weights, _LEAST_WEIGHT)  # so that a corpus stays in the mixture
    before, after = (float(np.exp(-np.log(w @ probabilities).mean())) for w in (start, weights))
    return Fitted(
        dict(zip(map(str, mixture.corpora), weights.tolist(), strict=True)), before, after
    )
