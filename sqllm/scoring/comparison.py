"""One text under every smoothing method and order."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from sqllm.scoring.options import ScoringOptions
from sqllm.scoring.provider import ScorerProvider
from sqllm.scoring.sentences import evaluate
from sqllm.smoothing.registry import METHODS


class Comparison(NamedTuple):
    smoothing: str
    order: int
    perplexity: float
    note: str


def compare(
    provider: ScorerProvider, lines: list[str], top_order: int, options: ScoringOptions
) -> Iterator[Comparison]:
    """A smoothing or an order among the options narrows the comparison to it."""
    smoothing, only_order = options.get("smoothing"), options.get("order")
    names = METHODS if smoothing is None else [smoothing]
    orders = range(1, top_order + 1) if only_order is None else [only_order]
    pairs = list(product(names, orders))
    scorers = provider.scorers([{**options, "smoothing": name, "order": n} for name, n in pairs])
    for (name, order), scorer in zip(pairs, scorers, strict=True):
        result = evaluate(scorer, lines)
        note = "a token has probability 0" if math.isinf(result.perplexity) else ""
        if not scorer.method.normalized:
            note = "from scores, not probabilities: not comparable"
        yield Comparison(name, order, result.perplexity, note)
