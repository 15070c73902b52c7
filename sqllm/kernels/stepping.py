"""Scores one word at a time, for `prob` and decoders. A state is the keys of the last words."""

import math

import numpy as np

from sqllm.kernels.backoff import as_known, useful_length
from sqllm.kernels.characters import byte_at
from sqllm.kernels.compiler import TRUE, at, kernel, load8
from sqllm.kernels.keys import bos_key, eos_key, key_of, unknown_key, word_keys
from sqllm.kernels.mixing import mix_after, mix_text
from sqllm.kernels.parts import Parts
from sqllm.kernels.splitting import next_piece, split
from sqllm.settings import MAX_ORDER

_MATCHED, _WORDS = 1, 2  # places in a step's room, after the probability
_LINE_FEED = 10


@kernel
def advance(
    word: bytes, before: bytes, parts: Parts, order: int, forgets: bool
) -> tuple[float, bytes, int, bool]:
    """log10 p(word | before), the next state, the matched order, and whether the word is unknown.

    With `forgets`, a state keeps only the words that the model has seen together, so that more of
    a decoder's hypotheses share one.
    """
    seed, length = parts[0].seed, min(len(before) // 8, order - 1)
    room, last = np.empty(_WORDS + MAX_ORDER, np.uint64), _WORDS + length
    for place in range(length):
        room[at(_WORDS + place)] = load8(before, len(before) - 8 * (length - place))
    room[last] = key = as_known(parts[0], key_of(word, 0, len(word), seed))
    probability, found = room[:_MATCHED].view(np.float64), room[_MATCHED:_WORDS]
    mix_after(parts, room[_WORDS:last], room[last : last + 1], 1, probability, found)
    matched = max(int(np.int64(found[0])), 1)
    kept = 0 if key == eos_key(seed) else useful_length(length, matched, order, forgets)
    after = room[last + 1 - kept : last + 1].tobytes()
    return math.log10(probability[0]), after, matched, bool(key == unknown_key(seed))


@kernel
def token_probability(
    word: bytes, history: bytes, is_list: bool, bos: bool, rule: int, parts: Parts
) -> float:
    """p(word | history), or -1 unless the word, and each line of a list, is one plain token."""
    seed, start = parts[0].seed, 0
    stop, is_token = next_piece(word, 0, len(word), rule) if len(word) else (0, False)
    key = key_of(word, 0, len(word), seed)
    if not is_token or stop < len(word) or key == bos_key(seed):
        return -1.0
    room, last = np.empty(_WORDS + len(history) + 2, np.uint64), _WORDS + bos
    room[_WORDS] = bos_key(seed)
    while start < len(history):
        stop, is_token = next_piece(history, start, len(history), rule)
        is_separator = byte_at(history, start) == _LINE_FEED
        is_line = is_token and (stop == len(history) or byte_at(history, stop) == _LINE_FEED)
        if is_list and not (is_separator or is_line):
            return -1.0
        if is_token:
            token = key_of(history, start, stop, seed)
            if is_list and token == bos_key(seed):
                room[_WORDS], last = token, _WORDS + 1
            elif token != bos_key(seed) and token != eos_key(seed):
                room[last] = as_known(parts[0], token)
                last += 1
        start = stop
    room[last] = as_known(parts[0], key)
    probability, found = room[:_MATCHED].view(np.float64), room[_MATCHED:_WORDS]
    mix_after(parts, room[_WORDS:last], room[last : last + 1], 1, probability, found)
    return float(probability[0])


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
