"""Fits a gate to held-out text, by maximum likelihood with a pull towards a prior gate.

A quarter of the text decides how hard the pull is. With little text, only the constants move.
"""

import math

import numpy as np
from scipy.optimize import minimize

from sqllm.fitted import Coefficients
from sqllm.kernels.compiler import Floats
from sqllm.scoring.mixture import Evidence
from sqllm.support import progress

# A pull is the precision of a normal prior on the coefficient of a feature that has variance 1.
_PULLS, _PULL_ON_CONSTANTS = (1000, 100, 10), 1
_LEAST_TOKENS, _MOST_TOKENS = 1000, 200_000
_RUNS, _HELD_BACK = 40, 4  # the text is cut into runs, and every fourth is held back
_ITERATIONS = 50
_LEAST_SPREAD = 0.2  # or a feature that hardly varies here could get a coefficient of any size


def fit_gate(evidence: Evidence, prior: Coefficients) -> tuple[Coefficients, Coefficients]:
    """Two gates: one fitted over all features, and the prior with only its constants fitted."""
    possible = np.flatnonzero(evidence.by_part.any(axis=0))
    evidence = evidence.only(possible[:: len(possible) // _MOST_TOKENS + 1])
    tokens = evidence.by_part.shape[1]
    whole = _Problem(evidence, prior)
    fixed = best = whole.solve(math.inf)
    if tokens >= _LEAST_TOKENS:
        is_held_back = np.arange(tokens) * _RUNS // tokens % _HELD_BACK == 0
        pull = _best_pull(
            _Problem(evidence.only(~is_held_back), prior), evidence.only(is_held_back)
        )
        best = whole.solve(pull)
    return best.round(6).tolist(), fixed[:, : len(prior[0])].round(6).tolist()


def _best_pull(problem: "_Problem", held_back: Evidence) -> float:
    best, least_loss = math.inf, math.inf
    for pull in (math.inf, *_PULLS):
        loss = -np.log(held_back.probabilities(problem.solve(pull))).sum()
        if loss >= least_loss:
            break
        best, least_loss = pull, loss
    return best


class _Problem:
    """The unknowns are changes to the prior, for features that are centred and scaled."""

    def __init__(self, evidence: Evidence, prior: Coefficients) -> None:
        self._evidence, features = evidence, evidence.features
        self._prior = np.zeros((len(prior), 1 + len(features)))
        self._prior[:, : len(prior[0])] = prior
        self._changes = np.zeros_like(self._prior)  # each solution starts from the last
        means, spreads = features.mean(axis=1, dtype=float), features.std(axis=1, dtype=float)
        scales = 1 / np.maximum(spreads, _LEAST_SPREAD)
        self._to_gate = np.diag([1, *scales])
        self._to_gate[1:, 0] = -means * scales

    def solve(self, pull: float) -> Floats:
        to_gate = self._to_gate[: 1 if math.isinf(pull) else None]
        pulls = np.array([_PULL_ON_CONSTANTS] + [pull] * (len(to_gate) - 1))
        by_part, features, _ = self._evidence

        def loss(flat: Floats) -> tuple[float, Floats]:
            progress.report("Tuning")
            changes = flat.reshape(len(self._prior), -1)
            weights = self._evidence.weights(self._prior + changes @ to_gate)
            shares = weights * by_part
            mixed = shares.sum(axis=0)
            # A part's score should rise by what it gave the token, beyond its weight.
            slopes = (weights[1:] - shares[1:] / mixed).astype(np.float32)
            gradient = np.column_stack([slopes.sum(axis=1), slopes @ features.T]) @ to_gate.T
            value = (pulls * changes**2).sum() / 2 - np.log(mixed).sum()
            return value / len(mixed), (gradient + pulls * changes).ravel() / len(mixed)

        changes = self._changes[:, : len(to_gate)]
        options = {"maxiter": _ITERATIONS, "ftol": 1e-7}
        found = minimize(loss, changes.ravel(), jac=True, method="L-BFGS-B", options=options)
        changes[:] = found.x.reshape(changes.shape)
        gate: Floats = self._prior + changes @ to_gate
        return gate
