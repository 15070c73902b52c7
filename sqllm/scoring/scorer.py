"""Scores text against one revision of a model, with one choice of options."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from sqllm.index.components import Component
from sqllm.kernels import scoring
from sqllm.kernels.compiler import Floats, Ids, Integers, Keys, bound
from sqllm.kernels.keys import word_keys
from sqllm.kernels.scoring import score_one
from sqllm.kernels.splitting import Tokens
from sqllm.smoothing.registry import Method
from sqllm.support.parallel import map_ahead
from sqllm.text.sources import Text, batches
from sqllm.text.tokenizers import Tokenizer


class Lookup(NamedTuple):
    """What the index knows of some tokens."""

    words: Keys  # unknown words have the key of <unk>
    classes: list[Ids]  # in each component
    probabilities: Floats


@dataclass(frozen=True)
class Scorer:
    """One component, or a mixture of several. Immutable, so any number of threads can share it."""

    tokenizer: Tokenizer
    method: Method
    order: int
    threads: int
    corpora: Sequence[str | None]  # None is all text
    shares: Sequence[float]
    components: Sequence[Component]

    @cached_property
    def score(self) -> Callable[[str, bool, bool], float]:
        """The log10 probability of one record. A closure, because each attribute read counts."""
        if len(self.components) > 1:
            return self._score_mixed
        encode = self.tokenizer.encode
        rule, table, overlay, weights, form, order = self.for_kernel
        score = bound(score_one, b"", True, True, *self.for_kernel)

        def alone(text: str, bos: bool, eos: bool) -> float:
            return score(encode(text), bos, eos, rule, table, overlay, weights, form, order)

        return alone

    @property
    def for_kernel(self) -> tuple[int, Keys, Keys, Floats, int, int]:
        """The last arguments of the kernels that go from text to scores with one component."""
        return self.tokenizer.rule, *self.components[0].for_kernel, self.order

    def apart(self) -> list["Scorer"]:
        """Each component by itself."""
        return [
            replace(self, corpora=[corpus], shares=[1.0], components=[component])
            for corpus, component in zip(self.corpora, self.components, strict=True)
        ]

    def look_up(self, tokens: Tokens) -> Lookup:
        words, depths = word_keys(tokens.spelling, tokens.offsets), tokens.depths
        classes, probabilities = [], np.zeros(len(words))
        for share, part in zip(self.shares, self.components, strict=True):
            classes.append(scoring.match(words, depths, part.table, part.overlay, self.order, True))
            probabilities += share * scoring.combine(classes[-1], depths, part.weights, part.form)
        return Lookup(words, classes, probabilities)

    def counts(self, tokens: Tokens, lookup: Lookup) -> Integers:
        """counts[n - 1, i] is the count, in the corpora used, of the n-gram ending at token i.

        A model without counts gives 1 for what it lists.
        """
        counts = np.zeros((self.order, len(lookup.words)), np.int64)
        for part, found in zip(self.components, lookup.classes, strict=True):
            if (index := part.counted) is None:
                return np.minimum(found, 1, dtype=np.int64)
            tables = index.base.table, index.overlay.table
            classes = scoring.match(lookup.words, tokens.depths, *tables, self.order, False)
            counts += index.counts[classes]
        return counts

    def totals(
        self, text: Text, bos: bool = True, eos: bool = True, keep_blank: bool = True
    ) -> Iterator[Floats]:
        """Runs of rows, one row per record, with the columns that `scoring.total` gives."""
        score = partial(self._total, bos=bool(bos), eos=bool(eos), keep_blank=keep_blank)
        halves = (half for batch in batches(text) for half in _halves(batch))
        return map_ahead(score, halves, self.threads, ahead=4 * self.threads)

    def _score_mixed(self, text: str, bos: bool, eos: bool) -> float:
        totals = self._total([text], bos, eos, True)
        return float(totals[0, scoring.LOG10_KNOWN] + totals[0, scoring.LOG10_UNKNOWN])

    def _total(self, records: Sequence[str], bos: bool, eos: bool, keep_blank: bool) -> Floats:
        encoded = self.tokenizer.encode_all(records)
        if len(self.components) == 1:
            text, bounds = encoded
            return scoring.score_records(text, bounds, bos, eos, keep_blank, *self.for_kernel)
        tokens = self.tokenizer.split(encoded, bos, eos, keep_blank)
        words, _, probabilities = self.look_up(tokens)
        totals = np.empty((len(records), scoring.TOTALS))
        scoring.total(probabilities, words, tokens.depths, tokens.firsts, bos, totals)
        return totals


def _halves(records: list[str]) -> list[list[str]]:
    """So that even a single batch keeps two threads busy."""
    middle = len(records) // 2
    return [records[:middle], records[middle:]] if middle else [records]
