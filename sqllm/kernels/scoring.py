"""Looks n-grams up and combines their weights. The weights come from SQL; no method is named here.

n-grams with the same statistics share a class, and a class has one row of weights.
"""

import math

import numpy as np

from sqllm.kernels.compiler import (
    YES,
    Bytes,
    Floats,
    Ids,
    Integers,
    Keys,
    at,
    inline,
    kernel,
    prefetch,
)
from sqllm.kernels.keys import extend, unknown_key, word_keys
from sqllm.kernels.splitting import split
from sqllm.kernels.table import KEYS_AHEAD, expect, find, find_all, has_gaps, is_empty
from sqllm.smoothing.registry import Form

UNSEEN, EMPTY_HISTORY = 0, 1  # the two classes that every index has
# The columns of weights. The empty history ends in no word, so its first column holds 1/V.
# Where SCALE is left out, it is 1.
DISCOUNTED_COUNT, BACKOFF, SCALE = range(3)
# The columns of totals.
TOTALS = 5
LOG10_KNOWN, LOG10_UNKNOWN, SENTENCES, TOKENS, OOV = range(TOTALS)

_BACKS_OFF, _SINGLE_ORDER = int(Form.BACKOFF), int(Form.SINGLE_ORDER)
_PIECE_BYTES = 2**15
_FEW_TOKENS = 128
_CACHED_SLOTS = 2**22  # a smaller table stays in the processor's cache
_WEIGHTS_AHEAD = 96
_NEAR_UNDERFLOW = 1e-100


@inline
def class_of(table: Keys, overlay: Keys, key: np.uint64) -> int:
    """What the overlay says replaces what the table says."""
    return find(overlay, key, find(table, key, UNSEEN))


@kernel
def _scratch(places: int) -> Integers:
    return np.zeros(2 * places + KEYS_AHEAD, np.int64)


@inline
def _find_classes(
    table: Keys, overlay: Keys, keys: Keys, places: Integers, class_ids: Ids, scratch: Integers
) -> None:
    """Set the classes at some places, which start as UNSEEN. `scratch` is from `_scratch`."""
    if is_empty(overlay):
        find_all(table, keys, places, class_ids, scratch)
        return
    for index in range(len(places)):
        class_ids[at(places[index])] = -1
    find_all(overlay, keys, places, class_ids, scratch)
    # Updates touch the common n-grams, so few are left for the table.
    rest, left = scratch[len(scratch) - len(places) :], 0
    for index in range(len(places)):
        place = at(places[index])
        rest[at(left)] = place
        left += class_ids[place] < 0
        class_ids[place] = max(class_ids[place], UNSEEN)
    find_all(table, keys, rest[:left], class_ids, scratch)


@inline
def _expect_all_ngrams(table: Keys, words: Keys, order: int) -> None:
    """For so few tokens, one wait for memory is better than one for each order."""
    for first in range(len(words)):
        key = words[first]
        expect(table, key)
        for last in range(first + 1, min(first + order, len(words))):
            key = extend(key, words[at(last)])
            expect(table, key)


@kernel
def match(
    words: Keys, depths: Bytes, table: Keys, overlay: Keys, order: int, mark_unknown: bool
) -> Ids:
    """classes[n - 1, i] is the class of the n-gram that ends at token i.

    With `mark_unknown`, the keys of words that the table lacks become that of `<unk>`, in place.
    """
    count = len(words)
    if count < _FEW_TOKENS and len(table) > _CACHED_SLOTS:
        _expect_all_ngrams(table, words, order)
    classes = np.zeros((order, count), np.int32)
    places, scratch = np.arange(count), _scratch(count)
    _find_classes(table, overlay, words, places, classes[0], scratch)
    for token in range(count):
        if mark_unknown and classes[0, token] == UNSEEN:
            words[token] = unknown_key()
            classes[0, token] = class_of(table, overlay, words[token])
    gaps, both_keys = has_gaps(table), np.empty((2, count), np.uint64)
    # One order at a time, so that many slots are on their way from memory at once.
    histories = words
    for level in range(1, order):
        keys, lower, wanted = both_keys[level % 2], classes[level - 1], 0
        for token in range(count - 1):
            keys[token + 1] = extend(histories[token], words[token + 1])
            # An n-gram can have been seen only if both its history and its suffix were.
            possible = (lower[token] != UNSEEN) & (lower[token + 1] != UNSEEN) | gaps
            scratch[token + 1] = possible & (depths[token + 1] >= level)
        for token in range(1, count):  # apart, so that the loop above runs on vectors
            places[at(wanted)] = token
            wanted += scratch[at(token)]
        _find_classes(table, overlay, keys, places[:wanted], classes[level], scratch)
        histories = keys
    return classes


@inline
def raise_order(weights: Floats, form: int, history: int, ngram: int, lower: float) -> float:
    """p(w|h) from the classes of h and hw, and p(w|h') for h without its first word."""
    own: float = weights[at(ngram), DISCOUNTED_COUNT]
    if weights.shape[1] > SCALE:
        own *= weights[at(history), SCALE]
    if form == _SINGLE_ORDER:
        lower = weights[EMPTY_HISTORY, DISCOUNTED_COUNT]
    backed_off: float = weights[at(history), BACKOFF] * lower
    return own if form == _BACKS_OFF and own > 0 else own + backed_off


@inline
def _expect_weights(weights: Floats, class_ids: Ids, token: int) -> None:
    row = class_ids[at(min(token + _WEIGHTS_AHEAD, len(class_ids) - 1))] * weights.shape[1]
    prefetch(weights, row + DISCOUNTED_COUNT)
    prefetch(weights, row + weights.shape[1] - 1)


@kernel
def combine(classes: Ids, depths: Bytes, weights: Floats, form: int) -> Floats:
    """The probability of each token, given those before it in its sentence."""
    order, count = classes.shape
    probabilities = np.empty(count, np.float64)
    for token in range(count):
        _expect_weights(weights, classes[0], token)
        uniform = weights[EMPTY_HISTORY, DISCOUNTED_COUNT]
        probabilities[token] = raise_order(weights, form, EMPTY_HISTORY, classes[0, token], uniform)
    for level in range(1, order):
        histories, ngrams = classes[level - 1], classes[level]
        for token in range(1, count):
            _expect_weights(weights, ngrams, token)
            lower = probabilities[at(token)]
            higher = raise_order(weights, form, histories[at(token - 1)], ngrams[at(token)], lower)
            probabilities[at(token)] = higher if depths[at(token)] >= level else lower
    return probabilities


@kernel
def continuations(
    context: Keys,
    words: Keys,
    unigrams: Ids,
    table: Keys,
    overlay: Keys,
    weights: Floats,
    form: int,
) -> Floats:
    """p(w|context) for words with the given unigram classes.

    `words` has the keys of the first of them; the rest are known not to follow the context.
    """
    uniform = weights[EMPTY_HISTORY, DISCOUNTED_COUNT]
    probabilities = np.empty(len(unigrams), np.float64)
    for index in range(len(unigrams)):
        _expect_weights(weights, unigrams, index)
        probabilities[index] = raise_order(weights, form, EMPTY_HISTORY, unigrams[index], uniform)
    count = len(words)
    places, lower, scratch = np.arange(count), np.empty(count), _scratch(count)
    keys, found = np.empty(count, np.uint64), np.empty(count, np.int32)
    for start in range(len(context) - 1, -1, -1):
        history_key = context[start]
        for word in context[start + 1 :]:
            history_key = extend(history_key, word)
        history = class_of(table, overlay, history_key)
        count *= (history != UNSEEN) | has_gaps(table)
        for place in places[:count]:
            keys[at(place)], found[at(place)] = extend(history_key, words[at(place)]), UNSEEN
        _find_classes(table, overlay, keys, places[:count], found, scratch)
        seen = 0
        for index in range(count):
            place = at(places[index])
            ngram = found[place]
            places[at(seen)], found[at(seen)], lower[at(seen)] = place, ngram, probabilities[place]
            seen += (ngram != UNSEEN) | has_gaps(table)
        count = seen
        # For all other words the step is the same straight line.
        base = raise_order(weights, form, history, UNSEEN, 0.0)
        slope = raise_order(weights, form, history, UNSEEN, 1.0) - base
        for index in range(len(probabilities)):
            probabilities[index] = base + slope * probabilities[index]
        for index in range(count):
            _expect_weights(weights, found[:count], index)
            probability = raise_order(weights, form, history, found[index], lower[index])
            probabilities[at(places[index])] = probability
    return probabilities


@kernel
def total(
    probabilities: Floats, words: Keys, depths: Bytes, firsts: Integers, bos: bool, totals: Floats
) -> None:
    """Fill one row of totals per record. `<s>` is given, not predicted."""
    totals.fill(0)
    for record in range(len(totals)):
        product, tokens = 1.0, 0
        for token in range(firsts[record], firsts[record + 1]):
            if bos and depths[token] == 0:
                totals[record, SENTENCES] += 1
                continue
            tokens += 1
            if words[token] == unknown_key():
                totals[record, OOV] += 1
                totals[record, LOG10_UNKNOWN] += math.log10(probabilities[token])
                continue
            # Multiplying is much cheaper than a logarithm per token.
            product *= probabilities[token]
            if product < _NEAR_UNDERFLOW:
                totals[record, LOG10_KNOWN] += math.log10(product)
                product = 1.0
        totals[record, LOG10_KNOWN] += math.log10(product)
        totals[record, TOKENS] = tokens


@kernel
def score_records(
    text: bytes,
    bounds: Integers,
    bos: bool,
    eos: bool,
    keep_blank: bool,
    rule: int,
    table: Keys,
    overlay: Keys,
    weights: Floats,
    form: int,
    order: int,
) -> Floats:
    """All the steps from text to totals, in pieces that fit a core's cache."""
    totals, first = np.empty((len(bounds) - 1, TOTALS)), 0
    while first < len(totals):
        last = first + 1
        while last < len(totals) and bounds[last] - bounds[first] < _PIECE_BYTES:
            last += 1
        spelling, offsets, depths, firsts = split(
            text, bounds[first : last + 1], rule, bos, eos, keep_blank
        )
        words = word_keys(spelling, offsets)
        classes = match(words, depths, table, overlay, order, YES)
        total(
            combine(classes, depths, weights, form), words, depths, firsts, bos, totals[first:last]
        )
        first = last
    return totals


@kernel
def score_one(
    text: bytes,
    bos: bool,
    eos: bool,
    rule: int,
    table: Keys,
    overlay: Keys,
    weights: Floats,
    form: int,
    order: int,
) -> float:
    """One record's log10 probability, with no array for Python to make or to take apart."""
    bounds = np.zeros(2, np.int64)
    bounds[1] = len(text)
    totals = score_records(text, bounds, bos, eos, YES, rule, table, overlay, weights, form, order)
    return float(totals[0, LOG10_KNOWN] + totals[0, LOG10_UNKNOWN])
