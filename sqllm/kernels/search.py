"""Viterbi search through lattices, with a beam and the n best readings.

An arc offers some candidates between two nodes, and a candidate is any number of tokens. Paths that
reach a node with the same useful history have the same future, so only the best few of them go on.
"""

import math
from typing import NamedTuple

import numpy as np

from sqllm.kernels.backoff import as_known, useful_length
from sqllm.kernels.compiler import Floats, Integers, Keys, at, borrowed, inline, kernel
from sqllm.kernels.keys import bos_key, eos_key, extend
from sqllm.kernels.mixing import mix_after
from sqllm.kernels.parts import Parts

MOST_PATHS = 2**22  # that one lattice may hold at a time
# The columns of arcs. An arc's candidates are those from FIRST up to LAST.
START, END, FIRST, LAST = range(4)
# The columns of paths. The first two are floats. The useful history's words come last.
_SCORE, _LOG10_PROB, _PARENT, _ARC, _CANDIDATE, _READING, _LENGTH, _WORDS = range(8)


class Candidates(NamedTuple):
    weights: Floats  # log10
    tokens: Keys
    token_starts: Integers  # candidate c has tokens[token_starts[c]:token_starts[c + 1]]
    spelling: Keys  # paths whose candidates spell the same are one reading
    spelling_starts: Integers


class Search(NamedTuple):
    order: int
    forgets: bool  # whether words that the model has not seen together can leave a history
    top: int
    width: int  # the most paths that leave a node


class _Openers(NamedTuple):
    """Each candidate's first token, and room for what the model says of those on one arc."""

    words: Keys  # any word, for a candidate without tokens
    factors: Floats  # 10 ** weight
    probabilities: Floats
    matched: Keys


class Readings(NamedTuple):
    lattices: list[int]
    log10_probs: list[float]
    scores: list[float]
    ends: list[int]  # of each reading's steps, which go from its last arc to its first
    arcs: list[int]
    candidates: list[int]


@inline
def _append_word(path: Keys, word: np.uint64, matched: np.uint64, search: Search) -> None:
    length = int(np.int64(path[_LENGTH]))
    kept = useful_length(length, int(np.int64(matched)), search.order, search.forgets)
    for place in range(kept - 1):
        path[at(_WORDS + place)] = path[at(_WORDS + length + 1 - kept + place)]
    path[at(_WORDS + max(kept - 1, 0))], path[_LENGTH] = word, kept


@inline
def _tally(keys: Keys, counts: Integers, key: np.uint64) -> int:
    """How often the key has come before, in a small hash table whose size is a power of 2."""
    slot = int(np.int64(key >> np.uint64(1))) & len(keys) - 1
    while counts[slot] and keys[slot] != key:
        slot = (slot + 1) & len(keys) - 1
    keys[slot] = key
    counts[slot] += 1
    return int(counts[slot] - 1)


@inline
def _copy(source: Keys, row: int, target: Keys, target_row: int) -> None:
    for column in range(source.shape[1]):
        target[target_row, column] = source[row, column]


@kernel
def _prune(paths: Keys, first: int, count: int, search: Search) -> int:
    """Of paths[first:count], keep those worth going on with, best first. Gives the new count."""
    offered, size = paths[first:count].copy(), 4
    while size < 4 * len(offered):
        size *= 2
    keys, counts, count = np.empty(size, np.uint64), np.zeros(size, np.int64), first
    for row in np.argsort(-offered.view(np.float64)[:, _SCORE], kind="mergesort"):
        state = offered[row, _LENGTH]
        for place in range(np.int64(state)):
            state = extend(state, offered[row, _WORDS + place])
        is_new = not _tally(keys, counts, extend(~state, offered[row, _READING]))
        if is_new and _tally(keys, counts, state) < search.top:
            _copy(offered, row, paths, count)
            count += 1
            if count - first == search.width:
                break
    return count


@kernel
def _follow(
    parts: Parts, path: Keys, tokens: Keys, probability: float, matched: np.uint64, search: Search
) -> float:
    """Append tokens to a path, and give their log10 probability. The first one's is known."""
    log10_prob, seed = math.log10(probability), parts[0].seed
    for place, token in enumerate(tokens):
        if place:
            one, one_matched = np.empty(1), np.empty(1, np.uint64)
            context = path[_WORDS : _WORDS + np.int64(path[_LENGTH])]
            mix_after(parts, context, tokens[place : place + 1], 1, one, one_matched)
            log10_prob, matched = log10_prob + math.log10(one[0]), one_matched[0]
        if token == eos_key(seed):  # any further token starts another sentence
            path[_LENGTH], token, matched = 0, bos_key(seed), np.uint64(1)
        _append_word(path, token, matched, search)
    return log10_prob


@kernel
def _enlarged(paths: Keys, count: int, rows: int) -> Keys:
    larger = np.empty((rows, paths.shape[1]), np.uint64)
    for row in range(count):
        _copy(paths, row, larger, row)
    return larger


@kernel
def _search(
    parts: Parts, arcs: Integers, candidates: Candidates, openers: _Openers, search: Search
) -> tuple[Keys, int, int]:
    """All paths, and the range of those that are whole. The range is empty past MOST_PATHS."""
    weights, tokens, token_starts, spelling, spelling_starts = candidates
    storage = np.zeros((256, _WORDS + search.order), np.uint64)
    # Counting references to these would take a quarter of the time.
    parts, tokens, paths = borrowed(parts), borrowed(tokens), borrowed(storage)
    _append_word(paths[0], bos_key(parts[0].seed), np.uint64(1), search)
    ranges = np.zeros((arcs[-1, END] + 1, 2), np.int64)  # of the paths that reach each node
    ranges[0, 1] = first = count = 1
    floor = -math.inf  # a path that scores less cannot stay in the beam
    for arc in range(len(arcs)):
        offset, size = arcs[arc, FIRST], arcs[arc, LAST] - arcs[arc, FIRST]
        words = borrowed(openers.words)[offset : offset + size]
        probabilities = borrowed(openers.probabilities)[:size]
        matched = borrowed(openers.matched)[:size]
        factors, most = borrowed(openers.factors)[offset : offset + size], 0.0
        for factor in factors:
            most = max(most, factor)
        for parent in range(ranges[arcs[arc, START], 0], ranges[arcs[arc, START], 1]):
            if count + size > len(paths):
                if count + size > MOST_PATHS:
                    return storage, 0, 0
                storage = _enlarged(storage, count, 2 * (count + size))
                paths = borrowed(storage)
            floats = paths.view(np.float64)
            least = 10.0 ** (floor - floats[parent, _SCORE])  # spares most candidates a logarithm
            if most < least:  # not even a certain word would do, here or for the worse parents
                break
            context = paths[parent, _WORDS : _WORDS + np.int64(paths[parent, _LENGTH])]
            mix_after(parts, context, words, size, probabilities, matched)
            for place in range(size):
                candidate = at(offset + place)
                start, stop = token_starts[candidate], token_starts[at(offset + place + 1)]
                probability = probabilities[place] if start < stop else 1.0
                if probability * factors[place] < least:
                    continue
                _copy(paths, parent, paths, count)
                path = paths[count]
                gain = _follow(parts, path, tokens[start:stop], probability, matched[place], search)
                for unit in range(spelling_starts[candidate], spelling_starts[offset + place + 1]):
                    path[_READING] = extend(path[_READING], spelling[unit])
                path[_PARENT], path[_ARC], path[_CANDIDATE] = parent, arc, candidate
                floats[count, _LOG10_PROB] += gain
                floats[count, _SCORE] += gain + weights[candidate]
                count += not floats[count, _SCORE] < floor
            if count - first >= 2 * search.width:
                count = _prune(paths, first, count, search)
                floor = floats[count - 1, _SCORE] if count - first == search.width else floor
        if arc + 1 == len(arcs) or arcs[arc + 1, END] != arcs[arc, END]:
            count = _prune(paths, first, count, search)
            ranges[arcs[arc, END], 0], ranges[arcs[arc, END], 1] = first, count
            first, floor = count, -math.inf
    return storage, ranges[-1, 0], ranges[-1, 1]


@kernel
def best_readings(
    parts: Parts, arcs: Integers, arc_starts: Integers, candidates: Candidates, search: Search
) -> Readings:
    """Each lattice's arcs come in the order of their ends, and its last one is `</s>`.

    A lattice that needs too many paths gets no reading. Unknown tokens become `<unk>`, in place.
    """
    tokens, count = candidates.tokens, len(candidates.weights)
    words, factors = np.empty(count, np.uint64), np.empty(count)
    openers = _Openers(words, factors, np.empty(count), np.empty_like(words))
    for token in range(len(tokens)):
        tokens[token] = as_known(parts[0], tokens[token])
    for candidate in range(count):
        factors[candidate] = 10.0 ** candidates.weights[candidate]
        words[candidate] = tokens[min(candidates.token_starts[candidate], len(tokens) - 1)]
    found = Readings([0][:0], [0.0][:0], [0.0][:0], [0][:0], [0][:0], [0][:0])
    for lattice in range(len(arc_starts) - 1):
        own_arcs = arcs[arc_starts[lattice] : arc_starts[lattice + 1]]
        paths, first, last = _search(parts, own_arcs, candidates, openers, search)
        for row in range(first, last):
            found.lattices.append(lattice)
            found.log10_probs.append(paths.view(np.float64)[row, _LOG10_PROB])
            found.scores.append(paths.view(np.float64)[row, _SCORE])
            step = row
            while step:
                found.arcs.append(int(np.int64(paths[step, _ARC])))
                found.candidates.append(int(np.int64(paths[step, _CANDIDATE])))
                step = int(np.int64(paths[step, _PARENT]))
            found.ends.append(len(found.arcs))
    return found
