"""From text to a row of totals for each record."""

import math

import numpy as np

from sqllm.kernels.compiler import TRUE, Bytes, Floats, Integers, Keys, borrowed, inline, kernel
from sqllm.kernels.keys import unknown_key, word_keys
from sqllm.kernels.mixing import mix_text
from sqllm.kernels.parts import Parts
from sqllm.kernels.splitting import split

# The columns of totals.
TOTALS = 5
LOG10_KNOWN, LOG10_UNKNOWN, SENTENCES, TOKENS, OOV = range(TOTALS)

_PIECE_BYTES = 2**15
_NEAR_UNDERFLOW = 1e-100


@kernel
def total(
    parts: Parts, words: Keys, depths: Bytes, firsts: Integers, bos: bool, totals: Floats
) -> None:
    """Fill the totals of records that are already cut up."""
    parts, words, depths = borrowed(parts), borrowed(words), borrowed(depths)
    probabilities = mix_text(parts, words, depths, depths[:0])
    _add_up_inline(probabilities, words, depths, firsts, bos, parts[0].seed, totals)


def _add_up(
    probabilities: Floats,
    words: Keys,
    depths: Bytes,
    firsts: Integers,
    bos: bool,
    seed: int,
    totals: Floats,
) -> None:
    """`total`, for tokens that have their probabilities. `<s>` is given, not predicted."""
    unknown = unknown_key(seed)
    totals.fill(0)
    for record in range(len(totals)):
        product, tokens = 1.0, 0
        for token in range(firsts[record], firsts[record + 1]):
            if bos and depths[token] == 0:
                totals[record, SENTENCES] += 1
                continue
            tokens += 1
            if words[token] == unknown:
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


add_up, _add_up_inline = kernel(_add_up), inline(_add_up)


@kernel
def score_records(
    text: bytes, bounds: Integers, bos: bool, eos: bool, keep_blank: bool, rule: int, parts: Parts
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
        words = word_keys(spelling, offsets, parts[0].seed)
        total(parts, words, depths, firsts, bos, totals[first:last])
        first = last
    return totals


@kernel
def score_one(text: bytes, bos: bool, eos: bool, rule: int, parts: Parts) -> float:
    """One record's log10 probability, with no array for Python to make or to take apart."""
    bounds = np.zeros(2, np.int64)
    bounds[1] = len(text)
    totals = score_records(text, bounds, bos, eos, TRUE, rule, parts)
    return float(totals[0, LOG10_KNOWN] + totals[0, LOG10_UNKNOWN])
