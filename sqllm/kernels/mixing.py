"""Adds up the parts of a mixture, each by its share. A model alone is a mixture of one part.

The first part knows the whole vocabulary, and says which words are unknown. A part that lacks
words reads them as `<unk>`, and gives each of them `unknown_share` of that probability.
"""

from typing import Any

import numpy as np

from sqllm.kernels.backoff import (
    HISTORY_COLUMNS,
    after_history,
    along_text,
    as_known,
    expect_after,
    longest_match,
    look_up_history,
)
from sqllm.kernels.compiler import Bytes, Floats, Keys, at, inline, kernel
from sqllm.kernels.keys import unknown_key
from sqllm.kernels.parts import Parts, match
from sqllm.settings import MAX_ORDER

_WORDS_AHEAD = 12


@inline
def _share(part: Any, word: np.uint64) -> float:
    """What the part's probability of a word counts for."""
    return float(part.share * (part.unknown_share if word == unknown_key(part.seed) else 1.0))


@kernel
def mix_text(parts: Parts, words: Keys, depths: Bytes, matched: Bytes) -> Floats:
    """Each token's probability. Unknown words get the key of `<unk>`, in place.

    `matched` is empty, or else zeros that become the tokens' matched orders.
    """
    mixed = np.zeros(len(words), np.float64)
    for index in range(len(parts)):
        part = parts[index]
        lacks_words = part.unknown_share < 1
        own_words = words.copy() if lacks_words else words
        classes = match(part, own_words, depths, index == 0 or lacks_words)
        if not part.share:
            continue
        probabilities = along_text(part, classes, depths)
        for token in range(len(words)):
            mixed[token] += _share(part, own_words[token]) * probabilities[token]
        for level in range(len(classes) if len(matched) else 0):
            for token in range(len(matched)):
                matched[token] = longest_match(matched[token], level + 1, classes[level, token])
    return mixed


@kernel
def mix_after(
    parts: Parts, context: Keys, words: Keys, followers: int, mixed: Floats, matched: Keys
) -> None:
    """Set each word's probability after a context, and its matched order.

    All keys are of the vocabulary. Only the first `followers` words can have followed the context.
    """
    mixed[:], matched[:] = 0, 0
    room = np.empty((MAX_ORDER, HISTORY_COLUMNS), np.uint64)
    for index in range(len(parts)):
        part = parts[index]
        if not part.share:
            continue
        history, requested = room[: min(len(context), part.order - 1)], 0
        look_up_history(part, context, history)
        for place in range(len(words)):
            while requested < min(place + _WORDS_AHEAD, len(words)):
                expect_after(part, history, words[requested], requested < followers)
                requested += 1
            word, may_follow = words[at(place)], place < followers
            if part.unknown_share < 1:
                word = as_known(part, word)
                may_follow |= word == unknown_key(part.seed)
            probability, order = after_history(part, history, word, may_follow)
            mixed[at(place)] += _share(part, word) * probability
            matched[at(place)] = max(matched[at(place)], np.uint64(order))
