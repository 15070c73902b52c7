"""One text under every smoothing method and order, and with word classes and the cache."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from sqllm.fitted import CACHE, CLASSES
from sqllm.scoring.cache import CachingScorer
from sqllm.scoring.options import ScoringOptions
from sqllm.scoring.provider import ScorerProvider
from sqllm.scoring.sentences import evaluate
from sqllm.smoothing.registry import METHODS
from sqllm.text.sources import Arrived, Text, record_batches


class Comparison(NamedTuple):
    smoothing: str
    order: int
    perplexity: float
    note: str


def compare(
    provider: ScorerProvider, lines: Text, top_order: int, options: ScoringOptions
) -> Iterator[Comparison]:
    """A smoothing or an order among the options narrows the comparison to it."""
    text = Arrived(list(record_batches(lines, whole=False)))
    smoothing, only_order = options.get("smoothing"), options.get("order")
    names = METHODS if smoothing is None else [smoothing]
    orders = range(1, top_order + 1) if only_order is None else [only_order]
    plain: list[ScoringOptions] = [
        {**options, "smoothing": name, "order": order, "classes": False, "cache": False}
        for name, order in product(names, orders)
    ]
    rows = plain + _with_additions(provider, options)
    for row, scorer in zip(rows, provider.scorers(rows), strict=True):
        result = evaluate(scorer, text)
        note = "the cache reads the text in order" if row["cache"] else ""
        if math.isinf(result.perplexity):
            note = "a token has probability 0"
        if not scorer.method.normalized:
            note = "from scores, not probabilities: not comparable"
        name = " + ".join([scorer.method.name, *(key for key in (CLASSES, CACHE) if row.get(key))])
        yield Comparison(name, row.get("order") or scorer.order, result.perplexity, note)


def _with_additions(provider: ScorerProvider, options: ScoringOptions) -> list[ScoringOptions]:
    """Options for rows with classes, the cache and both, where those are tuned or asked for."""
    scorer = provider.scorer({**options, "cache": True})
    assert isinstance(scorer, CachingScorer)
    has_cache = scorer.is_tuned if options.get("cache") is None else options["cache"]
    both = product({False, bool(has_cache)}, {False, bool(scorer.mixture.class_parts)})
    return [{**options, "classes": classes, "cache": cache} for cache, classes in sorted(both)[1:]]
