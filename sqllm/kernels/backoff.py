"""The backoff walk, from unigrams up, in one part. Its weights come from SQL: no method is named.

Its step is written once, in `_raise_order`. Three loops take it, as speed needs:
`along_text` for all tokens of a text, `all_after_history` for many words after one history, and
`after_history` for a single word. That one alone makes prediction more than twice as slow.
"""

from typing import Any

import numpy as np

from sqllm.kernels.compiler import Bytes, Floats, Ids, Keys, at, inline, kernel, prefetch
from sqllm.kernels.keys import bos_key, extend, unknown_key
from sqllm.kernels.parts import (
    BACKOFF,
    DISCOUNTED_COUNT,
    EMPTY_HISTORY,
    SCALE,
    UNCOUNTED,
    UNSEEN,
    Weights,
    class_of,
    find_classes,
    tables_of,
    weights_of,
)
from sqllm.kernels.table import expect, has_gaps, scratch_for
from sqllm.smoothing.registry import Form

# A history has a row for each suffix of a context, shortest first, with these columns.
HISTORY_COLUMNS = 2
_KEY, _CLASS = range(HISTORY_COLUMNS)

_BACKS_OFF, _SINGLE_ORDER = int(Form.BACKOFF), int(Form.SINGLE_ORDER)
_WEIGHTS_AHEAD = 96


@inline
def _raise_order(weights: Weights, history: int, ngram: int, lower: float) -> float:
    """p(w|h) from the classes of h and hw, and p(w|h') for h without its first word."""
    by_class = weights.by_class
    own: float = by_class[at(ngram), DISCOUNTED_COUNT]
    if by_class.shape[1] > SCALE:
        own *= by_class[at(history), SCALE]
    if weights.form == _SINGLE_ORDER:
        lower = weights.uniform
    backed_off: float = by_class[at(history), BACKOFF] * lower
    return own if weights.form == _BACKS_OFF and own > 0 else own + backed_off


@inline
def longest_match(so_far: int, n: int, ngram: int) -> int:
    """The matched order, once an n-gram of this class has been looked at."""
    return max(so_far, n) if ngram > UNCOUNTED else so_far


@inline
def _expect_weights(by_class: Floats, class_ids: Ids, token: int) -> None:
    row = class_ids[at(min(token + _WEIGHTS_AHEAD, len(class_ids) - 1))] * by_class.shape[1]
    prefetch(by_class, row + DISCOUNTED_COUNT)
    prefetch(by_class, row + by_class.shape[1] - 1)


@kernel
def along_text(part: Any, classes: Ids, depths: Bytes) -> Floats:
    """The probability of each token, given those before it in its sentence."""
    weights, (order, count) = weights_of(part), classes.shape
    probabilities = np.empty(count, np.float64)
    for token in range(count):
        _expect_weights(weights.by_class, classes[0], token)
        unigram = classes[0, token]
        probabilities[token] = _raise_order(weights, EMPTY_HISTORY, unigram, weights.uniform)
    for level in range(1, order):
        histories, ngrams = classes[level - 1], classes[level]
        for token in range(1, count):
            _expect_weights(weights.by_class, ngrams, token)
            lower = probabilities[at(token)]
            higher = _raise_order(weights, histories[at(token - 1)], ngrams[at(token)], lower)
            probabilities[at(token)] = higher if depths[at(token)] >= level else lower
    return probabilities


@inline
def as_known(part: Any, word: np.uint64) -> np.uint64:
    """The word's key, or that of `<unk>` if the part lacks it."""
    return unknown_key(part.seed) if class_of(tables_of(part), word, 1) == UNSEEN else word


@inline
def look_up_history(part: Any, context: Keys, history: Keys) -> None:
    """Fill in what `after_history` needs to know of the context's last words, one for each row."""
    for place in range(len(history)):
        word = context[at(len(context) - len(history) + place)]
        word = as_known(part, word) if part.unknown_share < 1 else word
        for row in range(place, 0, -1):
            history[row, _KEY] = extend(history[row - 1, _KEY], word)
        history[0, _KEY] = word
    for row in range(len(history)):
        history[row, _CLASS] = class_of(tables_of(part), history[row, _KEY], row + 1)


@inline
def suffix_class(history: Keys, row: int) -> int:
    return int(np.int64(history[row, _CLASS]))


@inline
def expect_after(part: Any, history: Keys, word: np.uint64, may_follow: bool) -> None:
    """Start fetching what `after_history` will read."""
    table = tables_of(part).base
    expect(table, word)
    for row in range(len(history)):
        if may_follow and history[row, _CLASS] != UNSEEN:
            expect(table, extend(history[row, _KEY], word))


@inline
def after_history(part: Any, history: Keys, word: np.uint64, may_follow: bool) -> tuple[float, int]:
    """p(word | history), and the matched order. Without `may_follow`, only unigrams can match."""
    tables, weights = tables_of(part), weights_of(part)
    ngram = class_of(tables, word, 1)
    probability = _raise_order(weights, EMPTY_HISTORY, ngram, weights.uniform)
    if weights.uniform and word == bos_key(part.seed):
        probability = 1.0  # as lmplz lists it; a listed part has a value of its own
    matched = longest_match(0, 1, ngram)
    for row in range(len(history)):
        suffix = suffix_class(history, row)
        possible = may_follow and ((ngram != UNSEEN and suffix != UNSEEN) or has_gaps(tables.base))
        key = extend(history[row, _KEY], word)
        ngram = class_of(tables, key, row + 2) if possible else UNSEEN
        probability = _raise_order(weights, suffix, ngram, probability)
        matched = longest_match(matched, row + 2, ngram)
    return probability, matched


@kernel
def all_after_history(
    part: Any, history: Keys, words: Keys, followers: int, matched: Keys
) -> Floats:
    """`after_history` for each word, one order at a time. It raises `matched` in place."""
    tables, weights, count = tables_of(part), weights_of(part), len(words)
    scratch, keys, ngrams = scratch_for(count), np.empty_like(words), np.zeros(count, np.int32)
    places, probabilities = scratch[-1], np.empty(count, np.float64)
    for word in range(count):
        places[word], keys[word], probabilities[word] = word, words[word], part.uniform
    suffix, live = EMPTY_HISTORY, count
    for row in range(-1, len(history)):
        if row >= 0:
            suffix, earlier, live = suffix_class(history, row), min(live, followers), 0
            for index in range(earlier):
                place = at(places[index])
                places[at(live)], keys[place] = place, extend(history[row, _KEY], words[place])
                live += (ngrams[place] != UNSEEN) & (suffix != UNSEEN) | has_gaps(tables.base)
            ngrams[:] = UNSEEN
        find_classes(tables, keys, places[:live], row + 2, ngrams, scratch)
        for word in range(count):
            _expect_weights(weights.by_class, ngrams, word)
            probabilities[word] = _raise_order(weights, suffix, ngrams[word], probabilities[word])
        for index in range(live):
            place = at(places[index])
            matched[place] = longest_match(int(np.int64(matched[place])), row + 2, ngrams[place])
    return probabilities


@inline
def useful_length(length: int, matched: int, order: int, forgets: bool) -> int:
    """How many of a history's words can matter, after one more with this matched order."""
    return min(max(matched, 1) if forgets else length + 1, order - 1)
