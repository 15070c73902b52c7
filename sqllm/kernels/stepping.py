"""Scores one word at a time, for decoders. A state holds the keys of a history's last words."""

import math

import numpy as np

from sqllm.kernels.backoff import as_known
from sqllm.kernels.compiler import TRUE, Keys, at, kernel
from sqllm.kernels.keys import eos_key, key_of, unknown_key, word_keys
from sqllm.kernels.mixing import mix_after, mix_text
from sqllm.kernels.parts import Parts
from sqllm.kernels.splitting import split
from sqllm.settings import MAX_ORDER

# A state starts with its length and what the last step found. The words come next, in order.
LENGTH, MATCHED_ORDER, IS_UNKNOWN, _WORD, _PROBABILITY, WORDS = range(6)
STATE_SIZE = WORDS + MAX_ORDER


@kernel
def advance(
    word: bytes, before: Keys, after: Keys, parts: Parts, order: int, forgets: bool
) -> float:
    """log10 p(word | before). `after` may be `before` itself.

    With `forgets`, the new state keeps only the words that the model has seen together, so that
    more of a decoder's hypotheses share a state.
    """
    seed, length = parts[0].seed, min(int(np.int64(before[LENGTH])), order - 1)
    after[_WORD] = key = as_known(parts[0], key_of(word, 0, len(word), seed))
    probability = after[_PROBABILITY:WORDS].view(np.float64)
    context = before[WORDS : WORDS + length]
    mix_after(
        parts,
        context,
        after[_WORD:_PROBABILITY],
        length,
        probability,
        after[MATCHED_ORDER:IS_UNKNOWN],
    )
    matched = max(int(np.int64(after[MATCHED_ORDER])), 1)
    kept = 0 if key == eos_key(seed) else min(matched if forgets else length + 1, order - 1)
    for place in range(kept):
        after[at(WORDS + place)] = (
            context[at(length + 1 - kept + place)] if place + 1 < kept else key
        )
    after[LENGTH], after[MATCHED_ORDER], after[IS_UNKNOWN] = kept, matched, key == unknown_key(seed)
    return math.log10(probability[0])


@kernel
def score_words(
    text: bytes, bos: bool, eos: bool, rule: int, parts: Parts
) -> list[tuple[float, int, bool]]:
    """Each token's log10 probability, its matched order and whether it is unknown."""
    bounds, seed = np.zeros(2, np.int64), parts[0].seed
    bounds[1] = len(text)
    spelling, offsets, depths, _ = split(text, bounds, rule, bos, eos, TRUE)
    words, matched = word_keys(spelling, offsets, seed), np.ones_like(depths)
    probabilities = mix_text(parts, words, depths, matched)
    return [
        (math.log10(probabilities[token]), int(matched[token]), words[token] == unknown_key(seed))
        for token in range(1 if bos else 0, len(words))
    ]
