"""Fits the shares of a mixture's parts to held-out text."""

import numpy as np

from sqllm.errors import InputError, option
from sqllm.kernels.compiler import Floats
from sqllm.kernels.splitting import Tokens
from sqllm.scoring.mixture import Mixture

_TOLERANCE = 1e-9
_MOST_ROUNDS = 5000
_LEAST_SHARE = 1e-12


def fit_shares(mixture: Mixture, tokens: Tokens) -> tuple[dict[str, float], float]:
    """Expectation-maximization: a part's next share is its mean share of each token.

    Also gives the perplexity with those shares.
    """
    predicted = tokens.depths > 0
    probabilities = np.array([m.look_up(tokens).probabilities[predicted] for m in mixture.apart()])
    if not probabilities.any(axis=0).all():
        raise InputError(
            "the held-out text has a token that every corpus finds impossible: "
            f"use a {option('smoothing')} other than mle"
        )
    shares = np.full(len(probabilities), 1 / len(probabilities))
    for _ in range(_MOST_ROUNDS):
        previous = shares
        shares = shares * (probabilities @ (1 / (shares @ probabilities))) / predicted.sum()
        if np.abs(shares - previous).max() < _TOLERANCE:
            break
    shares = np.maximum(shares, _LEAST_SHARE)  # so that a corpus stays in the mixture
    fitted = dict(zip(mixture.labels, shares.tolist(), strict=True))
    return fitted, perplexity(shares @ probabilities)


def is_worse(after: float, before: float) -> bool:
    """Of two perplexities, beyond rounding."""
    return after > before * (1 + 1e-9)


def perplexity(probabilities: Floats) -> float:
    with np.errstate(divide="ignore"):
        return float(np.exp(-np.log(probabilities).mean()))
