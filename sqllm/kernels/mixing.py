"""Adds up the parts of a mixture, each by its share. A model alone is a mixture of one part.

The first part knows the whole vocabulary, and says which words are unknown. A part that lacks
words reads them as `<unk>`, and gives each of them `unknown_share` of that probability.

In GATED_PART records, class parts follow the word parts. A gate then weighs each of them against
the sum of the word parts. `mix_text` and `mix_after` take both kinds of record, in Python and in
kernels, and the code for a gate is compiled only if a mixture has one.
"""

from typing import Any

import numpy as np
from numba.extending import overload

from sqllm.kernels.backoff import (
    HISTORY_COLUMNS,
    after_history,
    all_after_history,
    along_text,
    as_known,
    expect_after,
    longest_match,
    look_up_history,
    suffix_class,
)
from sqllm.kernels.classing import (
    class_key,
    factor_of,
    member_rows,
    translate,
    word_class_of,
)
from sqllm.kernels.compiler import FALSE, TRUE, Bytes, Floats, Keys, floats_at, inline, kernel
from sqllm.kernels.gating import PER_LENGTH, Features, describe, describe_text, weigh
from sqllm.kernels.keys import unknown_key
from sqllm.kernels.parts import Parts, match
from sqllm.settings import MAX_ORDER

_FEW_WORDS = 4


def mix_text(parts: Parts, words: Keys, depths: Bytes, matched: Bytes) -> Floats:
    """Each token's probability. Unknown words get the key of `<unk>`, in place.

    `matched` is empty, or else zeros that become the tokens' matched orders.
    """
    return (_gated_text if _is_gated(parts) else _words_text)(parts, words, depths, matched, None)


def mix_after(
    parts: Parts, context: Keys, words: Keys, followers: int, mixed: Floats, matched: Keys
) -> None:
    """Set each word's probability after a context, and its matched order.

    All keys are of the vocabulary. Only the first `followers` words can have followed the context.
    """
    mix = _gated_after if _is_gated(parts) else _words_after
    mix(parts, context, words, followers, mixed, matched, None)


def _is_gated(parts: Any) -> bool:
    return "gate" in parts.dtype.fields


@overload(mix_text, inline="always", strict=False)  # type: ignore[untyped-decorator]
def _mix_text_in_kernels(parts: Any, *_: Any) -> Any:
    mix = _gated_text if _is_gated(parts) else _words_text
    return lambda parts, words, depths, matched: mix(parts, words, depths, matched, None)


@overload(mix_after, inline="always", strict=False)  # type: ignore[untyped-decorator]
def _mix_after_in_kernels(parts: Any, *_: Any) -> Any:
    mix = _gated_after if _is_gated(parts) else _words_after
    return lambda parts, context, words, followers, mixed, matched: mix(
        parts, context, words, followers, mixed, matched, None
    )


# Word parts, by fixed shares. With `features`, these two also describe the histories.


@inline
def _share(part: Any, word: np.uint64) -> float:
    """What the part's probability of a word counts for."""
    return float(part.share * (part.unknown_share if word == unknown_key(part.seed) else 1.0))


@kernel
def _words_text(
    parts: Parts, words: Keys, depths: Bytes, matched: Bytes, features: Features | None
) -> Floats:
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
        if features is not None:
            describe_text(part, classes, depths, features)
    return mixed


@kernel
def _words_after(
    parts: Parts,
    context: Keys,
    words: Keys,
    followers: int,
    mixed: Floats,
    matched: Keys,
    features: Features | None,
) -> None:
    mixed[:], matched[:] = 0, 0
    room = np.empty((MAX_ORDER, HISTORY_COLUMNS), np.uint64)
    for index in range(len(parts)):
        part = parts[index]
        if not part.share:
            continue
        history = room[: min(len(context), part.order - 1)]
        look_up_history(part, context, history)
        if len(words) > _FEW_WORDS and part.unknown_share == 1:
            probabilities = all_after_history(part, history, words, followers, matched)
            for place in range(len(words)):
                mixed[place] += part.share * probabilities[place]
        else:
            for place in range(min(len(words), _FEW_WORDS)):
                expect_after(part, history, words[place], place < followers)
            for place in range(len(words)):
                word, may_follow = words[place], place < followers
                if part.unknown_share < 1:
                    word = as_known(part, word)
                    may_follow |= word == unknown_key(part.seed)
                probability, order = after_history(part, history, word, may_follow)
                mixed[place] += _share(part, word) * probability
                matched[place] = max(matched[place], np.uint64(order))
        if features is not None:
            _describe_history(part, history, features)


@inline
def _describe_history(part: Any, history: Keys, features: Features) -> None:
    for row in range(len(history)):
        describe(part, suffix_class(history, row), features, row + 1, 0)


# With a gate. Its parts are the word parts together, and then each class part.


@kernel
def _no_features(parts: Parts, tokens: int) -> Features:
    """Zeros, with a block of rows for each of the gate's parts."""
    order = 1
    for index in range(len(parts)):
        order = max(order, parts[index].order)
    blocks = 1 + len(parts) - parts[0].word_parts
    return np.zeros((blocks, PER_LENGTH * (order - 1), tokens), np.float32)


@kernel
def class_weights(parts: Parts, features: Features) -> Floats:
    blocks, rows, tokens = features.shape
    weights, gate = np.ones((blocks, tokens)), (blocks - 1, parts[0].gate_columns)
    weigh(floats_at(parts[0].gate, gate), features.reshape((blocks * rows, tokens)), weights)
    return weights


@kernel
def consult(parts: Parts, words: Keys, depths: Bytes, matched: Bytes) -> tuple[Floats, Features]:
    """What the gate's parts make of each token, and of its history. The rest is as `mix_text`."""
    first, features = parts[0].word_parts, _no_features(parts, len(words))
    by_part = np.empty((len(features), len(words)))
    mixed = _words_text(parts[:first], words, depths, matched, features[0])
    for token in range(len(words)):
        by_part[0, token] = mixed[token]
    rows, keys = member_rows(parts[-1], words), np.empty_like(words)
    for block in range(1, len(features)):
        part = parts[first + block - 1]
        translate(part, rows, keys)
        classes = match(part, keys, depths, FALSE)
        of_class = along_text(part, classes, depths)
        for token in range(len(words)):
            by_part[block, token] = of_class[token] * factor_of(part, rows[token])
        describe_text(part, classes, depths, features[block])
    return by_part, features


@kernel
def blend(weights: Floats, by_part: Floats) -> Floats:
    mixed = np.zeros(weights.shape[1])
    for part in range(len(weights)):
        for token in range(len(mixed)):
            mixed[token] += weights[part, token] * by_part[part, token]
    return mixed


@kernel
def _gated_text(parts: Parts, words: Keys, depths: Bytes, matched: Bytes, _: None) -> Floats:
    by_part, features = consult(parts, words, depths, matched)
    return blend(class_weights(parts, features), by_part)


@kernel
def _gated_after(
    parts: Parts, context: Keys, words: Keys, followers: int, mixed: Floats, matched: Keys, _: None
) -> None:
    first, features = parts[0].word_parts, _no_features(parts, 1)
    _words_after(parts[:first], context, words, followers, mixed, matched, features[0])
    length = min(len(context), parts[-1].order - 1)
    histories = np.empty((len(features), length, HISTORY_COLUMNS), np.uint64)
    rows, keys = member_rows(parts[-1], context), np.empty_like(context)
    for block in range(1, len(features)):
        part = parts[first + block - 1]
        translate(part, rows, keys)
        look_up_history(part, keys, histories[block])
        _describe_history(part, histories[block], features[block])
    weights, rows = class_weights(parts, features), member_rows(parts[-1], words)
    for place in range(len(words)):
        mixed[place] *= weights[0, 0]
    for block in range(1, len(features)):
        part = parts[first + block - 1]
        of_class = np.zeros(part.word_classes)
        for place in range(len(words)):
            word_class = word_class_of(part, rows[place])
            if not of_class[word_class]:  # each class is looked up once
                key = class_key(word_class, part.seed)
                of_class[word_class] = after_history(part, histories[block], key, TRUE)[0]
            probability = of_class[word_class] * factor_of(part, rows[place])
            mixed[place] += weights[block, 0] * probability
