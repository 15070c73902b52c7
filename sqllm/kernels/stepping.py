"""Scores one word at a time, for decoders. A state holds the keys of a history's suffixes."""

import math

import numpy as np

from sqllm.kernels.compiler import YES, Floats, Keys, kernel
from sqllm.kernels.keys import extend, key_of, unknown_key, word_keys
from sqllm.kernels.scoring import (
    DISCOUNTED_COUNT,
    EMPTY_HISTORY,
    UNSEEN,
    class_of,
    combine,
    match,
    raise_order,
)
from sqllm.kernels.splitting import BOS_BYTES, BOS_SIZE, EOS_BYTES, EOS_SIZE, split
from sqllm.kernels.table import expect
from sqllm.settings import MAX_ORDER

# A state starts with its length and what the last step found. The shortest suffix comes next.
LENGTH, MATCHED_ORDER, IS_UNKNOWN, SUFFIXES = range(4)
STATE_SIZE = SUFFIXES + MAX_ORDER


@kernel
def advance(
    word: bytes,
    before: Keys,
    after: Keys,
    table: Keys,
    overlay: Keys,
    weights: Floats,
    form: int,
    order: int,
    forgets: bool,
) -> float:
    """log10 p(word | before). `after` may be `before` itself.

    With `forgets`, the new state keeps only the suffixes that the model has seen, so that more
    of a decoder's hypotheses share a state.
    """
    key = key_of(word, 0, len(word))
    length = min(int(np.int64(before[LENGTH])), order - 1)
    for level in range(length):
        expect(table, extend(before[SUFFIXES + level], key))
    ngram = class_of(table, overlay, key)
    if ngram == UNSEEN:
        key = unknown_key()
        ngram = class_of(table, overlay, key)
    uniform = weights[EMPTY_HISTORY, DISCOUNTED_COUNT]
    probability = raise_order(weights, form, EMPTY_HISTORY, ngram, uniform)
    if key == extend(np.uint64(BOS_SIZE), np.uint64(BOS_BYTES)) and uniform:
        probability = 1.0  # as lmplz lists it; a listed model has a value of its own
    matched, suffix = 1, key
    for level in range(length):
        history, after[SUFFIXES + level] = before[SUFFIXES + level], suffix
        suffix = extend(history, key)
        ngram = class_of(table, overlay, suffix)
        probability = raise_order(
            weights, form, class_of(table, overlay, history), ngram, probability
        )
        matched = matched if ngram == UNSEEN else level + 2
    after[SUFFIXES + length] = suffix
    ends = key == extend(np.uint64(EOS_SIZE), np.uint64(EOS_BYTES))
    after[LENGTH] = 0 if ends else min(matched if forgets else length + 1, order - 1)
    after[MATCHED_ORDER], after[IS_UNKNOWN] = matched, key == unknown_key()
    return math.log10(probability)


@kernel
def score_words(
    text: bytes,
    bos: bool,
    eos: bool,
    rule: int,
    table: Keys,
    overlay: Keys,
    weights: Floats,
    form: int,
    order: int,
) -> list[tuple[float, int, bool]]:
    """Each token's log10 probability, its matched order and whether it is unknown."""
    bounds = np.zeros(2, np.int64)
    bounds[1] = len(text)
    spelling, offsets, depths, _ = split(text, bounds, rule, bos, eos, YES)
    words = word_keys(spelling, offsets)
    classes = match(words, depths, table, overlay, order, YES)
    probabilities = combine(classes, depths, weights, form)
    scores = []
    for token in range(1 if bos else 0, len(words)):
        matched = 1
        for level in range(1, order):
            matched = matched if classes[level, token] == UNSEEN else level + 1
        scores.append(
            (math.log10(probabilities[token]), matched, bool(words[token] == unknown_key()))
        )
    return scores
