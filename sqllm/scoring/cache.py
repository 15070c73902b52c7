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

# The gate until one is tuned: for each part, a constant and coefficients for its own features.
# It was fitted to English, Chinese and Spanish text, a quarter of it shuffled. The first part was
# then given its weight in long text from the start, so that a name counts as soon as it is read.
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


class Heard(NamedTuple):
    """Tokens, and what the mixture alone makes of them."""

    tokens: Tokens
    words: Keys  # an unknown word has its own key
    lookup: Lookup
    features: Features  # of the word parts


def hear(mixture: Mixture, tokens: Tokens) -> Heard:
    words = mixture.keys(tokens)
    return Heard(tokens, words, *mixture.look_up_described(words.copy(), tokens.depths))


class Cache:
    """Of a fixed size. It is for one thread at a time."""

    def __init__(self, seed: int) -> None:
        self._seed, self._state = seed, np.empty(1, recent.CACHE)
        recent.clear(self._state)

    def fork(self) -> Self:
        twin, used = copy(self), recent.bytes_in_use(self._state)
        twin._state = np.empty_like(self._state)
        twin._state.view(np.uint8)[:used] = self._state.view(np.uint8)[:used]
        return twin

    def read(self, heard: Heard, runs_on: bool = True, count: int | None = None) -> Evidence:
        """Take in all the tokens, or the first `count`. Gives the evidence for each, as it came.

        Without `runs_on`, each record is a document of its own.
        """
        shape = 1 + recent.CACHE_PARTS, len(heard.words)
        by_part, offers = np.zeros(shape), np.zeros(shape)
        by_part[0], offers[0] = heard.lookup.probabilities, 1
        own = np.zeros((recent.CACHE_FEATURES, shape[1]), np.float32)
        features = np.concatenate([own, heard.features])
        starts = heard.tokens.firsts[: 0 if runs_on else -1]
        given = heard.words[:count], heard.tokens.depths, by_part[0], starts, self._seed
        recent.read(self._state, *given, by_part[1:], features, offers[1:])
        return Evidence(by_part, features, offers)

    def before_last(self, heard: Heard, gate: Floats) -> tuple[float, Integers, Floats]:
        """Take in all tokens but the last. For its place, gives the mixture's weight, the words
        that the cache offers, as how many tokens ago they came, and what it adds for each.
        """
        evidence, depth = self.read(heard, count=-1), int(heard.tokens.depths[-1])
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

    def evidence(self, heard: Heard) -> Evidence:
        return (self._cache or Cache(self.mixture.seed)).read(heard, self._runs_on)

    def look_up(self, tokens: Tokens) -> Lookup:
        return self._look_up(hear(self.mixture, tokens))

    def by_part(self, tokens: Tokens) -> dict[str, Floats]:
        heard = hear(self.mixture, tokens)
        weight, cached = self._weighed(heard)
        parts = {label: weight * each for label, each in self.mixture.by_part(tokens).items()}
        return {**parts, _free_label(parts): cached}

    def score(self, text: str, bos: bool, eos: bool) -> float:
        heard = self._hear(self.tokenizer.encode_all([text]), bos, eos, keep_blank=True)
        return float(self._add_up(heard, bos)[0, [LOG10_KNOWN, LOG10_UNKNOWN]].sum())

    def quick_prob(self, word: str, history: str | Sequence[str]) -> float:
        return -1  # the kernel knows no cache

    def totals(
        self, text: Text, bos: bool = True, eos: bool = True, keep_blank: bool = True
    ) -> Iterator[Floats]:
        """Threads work ahead with the mixture, and this one follows with the cache."""
        reader, listen = self.reader(), partial(self._hear, bos=bos, eos=eos, keep_blank=keep_blank)
        for batch in record_batches(text, whole=False):
            scorer, pieces = reader(batch.layout), _pieces(self.tokenizer.encode_all(batch.texts))
            for heard in map_ahead(listen, pieces, self.threads, ahead=2 * self.threads):
                yield scorer._add_up(heard, bos)

    def totals_of(self, words: Keys, tokens: Tokens) -> Floats:
        return self._add_up(hear(self.mixture, tokens), bos=True)

    def _hear(self, encoded: Encoded, bos: bool, eos: bool, keep_blank: bool) -> Heard:
        return hear(self.mixture, self.tokenizer.split(encoded, bos, eos, keep_blank))

    def _weighed(self, heard: Heard) -> tuple[Floats, Floats]:
        """The mixture's weight at each token, and what the cache adds."""
        evidence = self.evidence(heard)
        weights = evidence.weights(self.gate)
        weight, cached = weights[0], blend(weights[1:], evidence.by_part[1:])
        # A word outside the vocabulary is read as itself or as <unk>, whichever is likelier.
        outside = np.flatnonzero(heard.words != heard.lookup.words)
        as_itself = cached[outside] > weight[outside] * heard.lookup.probabilities[outside]
        weight[outside[as_itself]] = cached[outside[~as_itself]] = 0
        return weight, cached

    def _look_up(self, heard: Heard) -> Lookup:
        weight, cached = self._weighed(heard)
        return heard.lookup._replace(probabilities=weight * heard.lookup.probabilities + cached)

    def _add_up(self, heard: Heard, bos: bool) -> Floats:
        (words, probabilities, _), (*_, depths, firsts) = self._look_up(heard), heard.tokens
        totals = np.empty((len(firsts) - 1, TOTALS))
        add_up(probabilities, words, depths, firsts, bool(bos), self.mixture.seed, totals)
        return totals


def _free_label(parts: dict[str, Floats]) -> str:
    return f"({CACHE})" if CACHE in parts else CACHE


def _pieces(encoded: Encoded) -> list[Encoded]:
    """Runs of whole records, whose features fit a core's cache."""
    text, bounds = encoded
    cuts = bounds.searchsorted(np.arange(bounds[0], bounds[-1], _PIECE_BYTES))
    edges = sorted({0, *cuts.tolist(), len(bounds) - 1})
    return [Encoded(text, bounds[first : last + 1]) for first, last in pairwise(edges)]
