"""Scores text against one revision of a model, with one choice of options."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sqllm.index.components import Component
from sqllm.kernels import scoring
from sqllm.kernels.compiler import Floats, Ids, Integers, Keys
from sqllm.kernels.keys import word_keys
from sqllm.kernels.splitting import Tokens
from sqllm.parallel import map_ahead
from sqllm.smoothing.registry import Method
from sqllm.text.sources import Text, batches
from sqllm.text.tokenizers import Encoded, Tokenizer

# A thread takes a share of a batch, and works through it in pieces that fit its core's cache.
_SHARE_BYTES = 2**18
_PIECE_BYTES = 2**15


class Lookup(NamedTuple):
    """What the index knows of some tokens."""

    words: Keys  # unknown words have the key of <unk>
    classes: Ids
    probabilities: Floats


class Scorer:
    """Immutable, so any number of threads can share it."""

    def __init__(
        self, tokenizer: Tokenizer, component: Component, method: Method, order: int, threads: int
    ) -> None:
        self.tokenizer = tokenizer
        self.components = [component]
        self.shares = [1.0]
        self.method = method
        self.order = order
        self._threads = threads
        self._model = tokenizer.rule, order, *component.for_kernel

    def score(self, text: str, bos: bool, eos: bool) -> float:
        return scoring.score_one(self.tokenizer.encode(text), bool(bos), bool(eos), *self._model)

    def look_up(self, tokens: Tokens) -> Lookup:
        [part] = self.components
        words = word_keys(tokens.spelling, tokens.offsets)
        classes = scoring.match(words, tokens.depths, part.table, part.overlay, self.order, True)
        return Lookup(
            words, classes, scoring.combine(classes, tokens.depths, part.weights, part.form)
        )

    def counts(self, tokens: Tokens, lookup: Lookup) -> Integers:
        """counts[n - 1, i] is the raw count of the n-gram that ends at token i."""
        index = self.components[0].counted
        tables = index.base.table, index.overlay.table
        return index.statistic("count")[
            scoring.match(lookup.words, tokens.depths, *tables, self.order, False)
        ]

    def totals(
        self, text: Text, bos: bool = True, eos: bool = True, keep_blank: bool = True
    ) -> Iterator[Floats]:
        """Runs of rows, one row per record, with the columns that `scoring.total` gives."""
        score = partial(self._total_share, bos=bool(bos), eos=bool(eos), keep_blank=keep_blank)
        encoded = map(self.tokenizer.encode_all, batches(text))
        shares = (share for batch in encoded for share in _cut(batch, _SHARE_BYTES))
        return map_ahead(score, shares, self._threads, ahead=4 * self._threads)

    def _total_share(self, share: Encoded, bos: bool, eos: bool, keep_blank: bool) -> Floats:
        totals = []
        for piece in _cut(share, _PIECE_BYTES):
            tokens = self.tokenizer.split(piece, bos, eos, keep_blank)
            words, _, probabilities = self.look_up(tokens)
            totals.append(scoring.total(probabilities, words, tokens.depths, tokens.firsts, bos))
        return np.concatenate(totals)


def _cut(encoded: Encoded, size: int) -> list[Encoded]:
    """Runs of whole records, of about `size` bytes each."""
    text, bounds = encoded
    inner = np.searchsorted(bounds, np.arange(bounds[0] + size, bounds[-1], size)).tolist()
    cuts = sorted({0, *inner, len(bounds) - 1})
    return [Encoded(text, bounds[first : last + 1]) for first, last in pairwise(cuts)]
