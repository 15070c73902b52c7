"""Scores running text with a cache. A gate weighs the cache's parts against the whole mixture."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from sqllm.fitted import CACHE, Coefficients
from sqllm.kernels import recent
from sqllm.kernels.compiler import Floats, Integers, Keys
from sqllm.kernels.gating import Features, weigh
from sqllm.kernels.mixing import blend
from sqllm.kernels.splitting import Tokens
from sqllm.kernels.totals import LOG10_KNOWN, LOG10_UNKNOWN, TOTALS, add_up
from sqllm.scoring.mixture import Evidence, Lookup, Mixture
from sqllm.scoring.scorer import Scorer
from sqllm.support.parallel import map_ahead
from sqllm.text.records import Layout
from sqllm.text.sources import Text, record_batches
from sqllm.text.tokenizers import Encoded

# The gate until one is tuned: for each part, a constant and coefficients for its own two features.
# It was fitted to English, Chinese and Spanish text, a quarter of it shuffled. The first part's
# weight was then made not to grow with the text read, so that a name counts from its first use.
_OWN = [
    *([-3.2, 0.0, 0.22], [-21.12, 1.72, 0.03]),
    *([-4.19, 0.8, 2.93], [-3.93, 0.35, 2.04]),
    *([-4.14, 1.08, 2.21], [-2.61, 0.17, 2.94]),
]
BUILT_IN: Coefficients = [
    [constant, *[0.0, 0.0] * part, *own, *[0.0, 0.0] * (len(_OWN) - 1 - part)]
    for part, (constant, *own) in enumerate(_OWN)
]

_PIECE_BYTES = 2**15


class Uncached(NamedTuple):
    """Tokens, and what the mixture alone makes of them."""

    tokens: Tokens
    words: Keys  # an unknown word has its own key
    lookup: Lookup
    features: Features  # of the word parts


def without_cache(mixture: Mixture, tokens: Tokens) -> Uncached:
    words = mixture.keys(tokens)
    return Uncached(tokens, words, *mixture.look_up_described(words.copy(), tokens.depths))


class Cache:
    """The n-grams of the latest tokens, in a fixed space. It is for one thread at a time."""

    def __init__(self, seed: int) -> None:
        self._seed, self._state = seed, np.empty(1, recent.CACHE)
        recent.clear(self._state)

    def fork(self) -> Self:
        twin, used = copy(self), recent.bytes_in_use(self._state)
        twin._state = np.empty_like(self._state)
        twin._state.view(np.uint8)[:used] = self._state.view(np.uint8)[:used]
        return twin

    def read(self, uncached: Uncached, runs_on: bool = True, count: int | None = None) -> Evidence:
        """Take in all the tokens, or the first `count`. Gives the evidence for each, as it came.

        Without `runs_on`, each record is a document of its own.
        """
        shape = 1 + recent.CACHE_PARTS, len(uncached.words)
        by_part, offers = np.zeros(shape), np.zeros(shape)
        by_part[0], offers[0] = uncached.lookup.probabilities, 1
        own = np.zeros((recent.CACHE_FEATURES, shape[1]), np.float32)
        features = np.concatenate([own, uncached.features])
        starts = uncached.tokens.firsts[: 0 if runs_on else -1]
        given = uncached.words[:count], uncached.tokens.depths, by_part[0], starts, self._seed
        recent.read(self._state, *given, by_part[1:], features, offers[1:])
        return Evidence(by_part, features, offers)

    def before_last(self, uncached: Uncached, gate: Floats) -> tuple[float, Integers, Floats]:
        """Take in all tokens but the last, and predict the word in its place.

        Gives the mixture's weight, how many tokens ago each cached word came, and the probability
        that the cache adds for each of those words.
        """
        evidence, depth = self.read(uncached, count=-1), int(uncached.tokens.depths[-1])
        features, weights = evidence.features[:, -1:].copy(), evidence.offers[:, -1:].copy()
        recent.describe_next(self._state, depth, features, weights[1:])
        weigh(gate, features, weights)
        return float(weights[0, 0]), *recent.next_words(self._state, depth, weights[1:, 0].copy())


class CachingScorer(Scorer):
    """Each call starts with an empty cache, except in those that `reader` and `using` give."""

    reads_in_order = True

    def __init__(self, plain: Scorer, gate: Coefficients | None) -> None:
        super().__init__(plain.tokenizer, plain.mixture, plain.method, plain.threads)
        self.gate, self.is_tuned = np.array(gate or BUILT_IN), gate is not None
        self._cache: Cache | None = None
        self.is_mixed = self._runs_on = True

    def using(self, cache: Cache, runs_on: bool = True) -> Self:
        """A scorer that reads into this cache, and so is for one thread."""
        twin = copy(self)
        twin._cache, twin._runs_on = cache, runs_on
        return twin

    def reader(self) -> Callable[[Layout], "CachingScorer"]:
        cache = self._cache or Cache(self.mixture.seed)
        return lambda layout: self.using(cache, self._runs_on and layout.runs_on)

    def evidence(self, uncached: Uncached) -> Evidence:
        return (self._cache or Cache(self.mixture.seed)).read(uncached, self._runs_on)

    def look_up(self, tokens: Tokens) -> Lookup:
        return self._look_up(without_cache(self.mixture, tokens))

    def by_part(self, tokens: Tokens) -> dict[str, Floats]:
        uncached = without_cache(self.mixture, tokens)
        weight, cached = self._weighed(uncached)
        parts = {label: weight * each for label, each in self.mixture.by_part(tokens).items()}
        return {**parts, _free_label(parts): cached}

    def score(self, text: str, bos: bool, eos: bool) -> float:
        uncached = self._uncached(self.tokenizer.encode_all([text]), bos, eos, keep_blank=True)
        return float(self._add_up(uncached, bos)[0, [LOG10_KNOWN, LOG10_UNKNOWN]].sum())

    def quick_prob(self, word: str, history: str | Sequence[str]) -> float:
        return -1  # the kernel knows no cache

    def totals(
        self, text: Text, bos: bool = True, eos: bool = True, keep_blank: bool = True
    ) -> Iterator[Floats]:
        """Threads work ahead with the mixture, and this one follows with the cache."""
        reader = self.reader()
        look_up = partial(self._uncached, bos=bos, eos=eos, keep_blank=keep_blank)
        for batch in record_batches(text, whole=False):
            scorer, pieces = reader(batch.layout), _pieces(self.tokenizer.encode_all(batch.texts))
            for uncached in map_ahead(look_up, pieces, self.threads, ahead=2 * self.threads):
                yield scorer._add_up(uncached, bos)

    def totals_of(self, words: Keys, tokens: Tokens) -> Floats:
        return self._add_up(without_cache(self.mixture, tokens), bos=True)

    def _uncached(self, encoded: Encoded, bos: bool, eos: bool, keep_blank: bool) -> Uncached:
        return without_cache(self.mixture, self.tokenizer.split(encoded, bos, eos, keep_blank))

    def _weighed(self, uncached: Uncached) -> tuple[Floats, Floats]:
        """The mixture's weight at each token, and what the cache adds."""
        evidence = self.evidence(uncached)
        weights = evidence.weights(self.gate)
        weight, cached = weights[0], blend(weights[1:], evidence.by_part[1:])
        # A word outside the vocabulary is read as itself or as <unk>, whichever is likelier.
        outside = np.flatnonzero(uncached.words != uncached.lookup.words)
        as_itself = cached[outside] > weight[outside] * uncached.lookup.probabilities[outside]
        weight[outside[as_itself]] = cached[outside[~as_itself]] = 0
        return weight, cached

    def _look_up(self, uncached: Uncached) -> Lookup:
        (weight, cached), lookup = self._weighed(uncached), uncached.lookup
        return lookup._replace(probabilities=weight * lookup.probabilities + cached)

    def _add_up(self, uncached: Uncached, bos: bool) -> Floats:
        (words, probabilities, _), (*_, depths, firsts) = self._look_up(uncached), uncached.tokens
        totals = np.empty((len(firsts) - 1, TOTALS))
        add_up(probabilities, words, depths, firsts, bool(bos), self.mixture.seed, totals)
        return totals


def _free_label(parts: dict[str, Floats]) -> str:
    """The cache's label, unless a corpus has that name."""
    return f"({CACHE})" if CACHE in parts else CACHE


def _pieces(encoded: Encoded) -> list[Encoded]:
    """Runs of whole records, small enough for their features to stay in the processor's cache."""
    text, bounds = encoded
    cuts = bounds.searchsorted(np.arange(bounds[0], bounds[-1], _PIECE_BYTES))
    edges = sorted({0, *cuts.tolist(), len(bounds) - 1})
    return [Encoded(text, bounds[first : last + 1]) for first, last in pairwise(edges)]
