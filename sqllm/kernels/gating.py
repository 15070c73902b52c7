"""Weights that depend on the history: a softmax of scores that are linear in its features.

Arrays have a column for each token, so that the loops over tokens run on vectors.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sqllm.kernels.compiler import Bytes, Floats, Ids, at, inline, kernel
from sqllm.kernels.parts import BACKOFF, SCALE, weights_of

Features = NDArray[np.float32]
# A part has these features for each length of history: the logarithms of its backoff and its scale.
PER_LENGTH = 2

_ONE_AS_BITS = int(np.float32(1).view(np.int32))
_BITS_PER_DOUBLING = 2**23
_LEAST_WEIGHT = 1e-12  # without smoothing, a backoff is 0
_MOST_SCORE = 30  # so that no weight overflows or vanishes


@inline
def rough_log2(x: float) -> np.float32:
    """Exact at powers of 2, and linear in between. A true logarithm would double scoring time."""
    bits = np.int32(np.float32(x).view(np.int32) - _ONE_AS_BITS)
    return np.float32(bits) * np.float32(1 / _BITS_PER_DOUBLING)


@inline
def describe(part: Any, history: int, features: Features, length: int, token: int) -> None:
    """Add the features of a history of this class and length, by the part's share.

    An unseen history has none. Those of a seen one say how often, and how diversely, it went on.
    """
    by_class, row, share = weights_of(part).by_class, PER_LENGTH * (length - 1), part.share
    backoff = max(by_class[at(history), BACKOFF], _LEAST_WEIGHT)
    scale = by_class[at(history), SCALE] if by_class.shape[1] > SCALE else 1.0
    features[at(row), at(token)] += np.float32(share) * rough_log2(backoff)
    features[at(row + 1), at(token)] += np.float32(share) * rough_log2(scale + (scale == 0))


@inline
def describe_text(part: Any, classes: Ids, depths: Bytes, features: Features) -> None:
    for length in range(1, len(classes)):
        for token in range(1, len(depths)):
            history = classes[length - 1, at(token - 1)] * (depths[at(token)] >= length)
            describe(part, history, features, length, token)


@kernel
def weigh(gate: Floats, features: Features, weights: Floats) -> None:
    """Turn `weights` from 1, or 0 for a part with nothing to offer, into shares that sum to 1.

    The first part scores 0. For each other, the gate has a row: a constant, then coefficients for
    as many features as it uses.
    """
    count = weights.shape[1]
    scores, sums = np.empty(count, np.float32), np.empty(count)
    for token in range(count):
        sums[token] = weights[0, token]
    for part in range(1, len(weights)):
        scores.fill(gate[part - 1, 0])
        for feature in range(gate.shape[1] - 1):
            coefficient, values = np.float32(gate[part - 1, feature + 1]), features[feature]
            for token in range(count):
                scores[token] += coefficient * values[token]
        for token in range(count):
            score = np.float32(min(max(scores[token], -_MOST_SCORE), _MOST_SCORE))
            weights[part, token] *= math.exp(score)
            sums[token] += weights[part, token]
    for part in range(len(weights)):
        for token in range(count):
            weights[part, token] /= sums[token]
