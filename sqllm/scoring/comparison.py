"""One text under every smoothing method and order."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from sqllm.scoring.options import ScoringOptions
from sqllm.scoring.scorers import Scorers
from sqllm.scoring.sentences import evaluate
from sqllm.smoothing.registry import METHODS


class Comparison(NamedTuple):
    smoothing: str
    order: int
    perplexity: float
    note: str


def compare(
    scorers: Scorers, lines: list[str], top_order: int, options: ScoringOptions
) -> Iterator[Comparison]:
    """A smoothing or an order among the options narrows the comparison to it."""
    smoothing, only_order = options.get("smoothing"), options.get("order")
    for name in METHODS if smoothing is None else [smoothing]:
        for order in range(1, top_order + 1) if only_order is None else [only_order]:
            scorer = scorers.get({**options, "smoothing": name, "order": order})
            result = evaluate(scorer, lines)
            perplexity = result.perplexity
            note = "a token has probability 0" if math.isinf(perplexity) else ""
            if scorer.method.flatters_unknown and result.oov:
                note = "unknown words get all that unigrams give up, which flatters it"
            if not scorer.method.normalized:
                note = "from scores, not probabilities: not comparable"
            yield Comparison(name, order, perplexity, note)
