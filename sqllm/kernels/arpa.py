"""The rows of an ARPA file, from text and to text."""

import math

import numpy as np

from sqllm.kernels.characters import byte_at
from sqllm.kernels.compiler import Bytes, Floats, Ids, Integers, Keys, at, inline, kernel, load8
from sqllm.kernels.keys import key_of
from sqllm.kernels.splitting import PADDING, copy_bytes, is_ascii_space, next_ascii_space
from sqllm.kernels.table import find_each

FINE, WRONG_FIELDS, NOT_A_NUMBER, POSITIVE, UNKNOWN_WORD = range(5)
LOG10_ZERO = -99.0  # how ARPA files write the logarithm of 0

_LF, _TAB, _SPACE, _BACKSLASH, _PLUS, _MINUS, _POINT, _ZERO, _E = b"\n\t \\+-.0e"
_VERTICAL_TAB, _FORM_FEED = b"\v\f"
_INF = int.from_bytes(b"inf", "little")
_LOWER_CASE = 0x20
_DECIMALS = 8
_UNIT: int = 10**_DECIMALS
_POWERS_OF_TEN = 10.0 ** np.arange(23)  # those that a double holds exactly
_NUMBER_BYTES = 24


@inline
def _digits(text: bytes, start: int, stop: int, value: float) -> tuple[float, int]:
    while start < stop and 0 <= byte_at(text, start) - _ZERO <= 9:
        value = value * 10 + (byte_at(text, start) - _ZERO)
        start += 1
    return value, start


@inline
def _sign(text: bytes, start: int) -> tuple[int, int]:
    byte = byte_at(text, start)
    return -1 if byte == _MINUS else 1, start + (byte in (_MINUS, _PLUS))


@inline
def _letters(text: bytes, start: int) -> int:
    """The next three, in lower case, as one number."""
    return int(np.int64(load8(text, start))) & 0xFFFFFF | _LOWER_CASE * 0x010101


@inline
def _number(text: bytes, start: int, stop: int) -> float:
    """A decimal number, or NaN."""
    sign, first = _sign(text, start)
    if sign < 0 and stop - first in (3, 8) and _letters(text, first) == _INF:
        return LOG10_ZERO  # -inf or -Infinity
    value, start = _digits(text, first, stop, 0.0)
    exponent, has_digits = 0, start > first
    if byte_at(text, start) == _POINT:
        value, end = _digits(text, start + 1, stop, value)
        exponent, has_digits, start = start + 1 - end, has_digits or end > start + 1, end
    if byte_at(text, start) | _LOWER_CASE == _E:
        direction, first = _sign(text, start + 1)
        shift, start = _digits(text, first, stop, 0.0)
        exponent, has_digits = (
            exponent + direction * int(min(shift, 999)),
            has_digits and start > first,
        )
    if start != stop or not has_digits:
        return math.nan
    if -len(_POWERS_OF_TEN) < exponent <= 0:
        return float(sign * value / _POWERS_OF_TEN[-exponent])
    return sign * value * 10.0**exponent


@inline
def _separates(byte: int) -> bool:
    """As in KenLM, where a form feed or a vertical tab is part of a word."""
    return is_ascii_space(byte) and byte != _VERTICAL_TAB and byte != _FORM_FEED


@inline
def _fields(text: bytes, start: int, spans: Integers) -> tuple[int, int]:
    """Note where a line's fields start and stop; give their number, and the next line's start."""
    count = 0
    while byte_at(text, start) != _LF:
        if _separates(byte_at(text, start)):
            start += 1
            continue
        stop = next_ascii_space(text, start, len(text))
        while not _separates(byte_at(text, stop)):
            stop = next_ascii_space(text, stop + 1, len(text))
        spans[at(min(count, len(spans) - 1)), 0] = start
        spans[at(min(count, len(spans) - 1)), 1] = stop
        count, start = count + 1, stop
    return count, start + 1


@kernel
def parse_rows(
    text: bytes, start: int, lines: int, n: int, word_ids: Keys, seed: int
) -> tuple[Ids, Floats, Integers, int, int]:
    """Read n-grams up to the next line with a backslash. The text ends in LF and PADDING.

    Gives word ids, log10 probabilities and backoffs, where each row's last word is spelled, and
    then where the reading stopped and why. `word_ids` is a table, which unigrams do not need.
    """
    keys, values = np.empty(lines * n, np.uint64), np.zeros((2, lines))
    last_words, spans = np.empty((lines, 2), np.int64), np.empty((n + 3, 2), np.int64)
    rows, fault = 0, FINE
    while start < len(text) - PADDING:
        count, following = _fields(text, start, spans)
        if count and byte_at(text, spans[0, 0]) == _BACKSLASH:
            break
        if count:
            if count not in (n + 1, n + 2):
                fault = WRONG_FIELDS
                break
            log10_prob = _number(text, spans[0, 0], spans[0, 1])
            backoff = _number(text, spans[n + 1, 0], spans[n + 1, 1]) if count == n + 2 else 0.0
            if not (log10_prob <= 0 and backoff < 300):
                fault = POSITIVE if log10_prob > 0 else NOT_A_NUMBER
                break
            for place in range(n):
                keys[at(rows * n + place)] = key_of(
                    text, spans[place + 1, 0], spans[place + 1, 1], seed
                )
            values[0, rows], values[1, rows] = max(log10_prob, -300), max(backoff, -300)
            last_words[rows, 0], last_words[rows, 1] = spans[n, 0], spans[n, 1]
            rows += 1
        start = following
    ids = find_each(word_ids, keys[: rows * n], -1, -1)
    for index in range(len(ids) if n > 1 else 0):
        if ids[index] < 0:
            start, fault = last_words[index // n, 0], UNKNOWN_WORD
            break
    return ids, values, last_words[:rows], start, fault


@inline
def _write_number(out: Bytes, end: int, value: float) -> int:
    scaled = int(abs(value) * _UNIT + 0.5)
    out[at(end)] = _MINUS
    end += value < 0 and scaled > 0
    whole, decimals = scaled // _UNIT, _DECIMALS if scaled else 0
    digits = 1 + (whole >= 10) + (whole >= 100)
    rest = np.uint64(scaled)
    for place in range(digits + decimals, digits, -1):
        out[at(end + place)], rest = _ZERO + rest % np.uint64(10), rest // np.uint64(10)
    out[at(end + digits)] = _POINT
    for place in range(digits - 1, -1, -1):
        out[at(end + place)], rest = _ZERO + rest % np.uint64(10), rest // np.uint64(10)
    return end + digits + (decimals + 1 if decimals else 0)


@kernel
def format_rows(
    word_ids: Ids, probabilities: Floats, backoffs: Floats, spelling: Bytes, offsets: Integers
) -> Bytes:
    """One line per row of `word_ids`. Without backoffs, that column is left out."""
    size = 2 * _NUMBER_BYTES * len(word_ids) + PADDING
    for word_id in word_ids.ravel():
        size += offsets[at(word_id + 1)] - offsets[at(word_id)] + 1
    out, end = np.empty(size, np.uint8), 0
    for row in range(len(word_ids)):
        end = _write_number(out, end, min(max(math.log10(probabilities[row]), -300), 0))
        for place in range(word_ids.shape[1]):
            out[at(end)] = _SPACE if place else _TAB
            word_id = word_ids[row, place]
            start, stop = offsets[at(word_id)], offsets[at(word_id + 1)]
            copy_bytes(spelling, start, stop, out, end + 1)
            end += 1 + stop - start
        if len(backoffs):
            out[at(end)] = _TAB
            end = _write_number(out, end + 1, max(math.log10(backoffs[row]), -300))
        out[at(end)] = _LF
        end += 1
    return out[:end]
