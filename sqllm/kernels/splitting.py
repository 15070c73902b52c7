"""Cuts UTF-8 text into sentences and tokens."""

from typing import NamedTuple

import numpy as np

from sqllm.kernels.characters import ALONE, DIGIT, LETTER, MARK, SPACE, byte_at, character_at, role
from sqllm.kernels.compiler import (
    Bytes,
    Integers,
    at,
    inline,
    kernel,
    load8,
    store8,
    trailing_zeros,
)
from sqllm.settings import BOS, EOS, MAX_ORDER, UNK

# VERBATIM is for lists of tokens: it splits like WHITESPACE, but keeps markers, on one line.
STANDARD, CHARACTERS, WHITESPACE, VERBATIM = range(4)

UNK_BYTES, BOS_BYTES, EOS_BYTES = (int.from_bytes(m.encode(), "little") for m in (UNK, BOS, EOS))
UNK_SIZE, BOS_SIZE, EOS_SIZE = len(UNK), len(BOS), len(EOS)
PADDING = 8  # spare bytes after the last token, so that tokens can be read eight bytes at a time

_LF, _CR, _LESS_THAN, _APOSTROPHE, _CURLY_APOSTROPHE, _POINT, _COMMA = map(ord, "\n\r<'’.,")
_A, _Z = b"az"
_EACH_BYTE = 0x0101010101010101
_HIGH_BITS = np.uint64(0x80 * _EACH_BYTE)
_ASCII_SPACES = sum(1 << byte for byte in b"\0\t\n\v\f\r ")


class Tokens(NamedTuple):
    """The tokens of several records, markers included, laid out like an Arrow string array."""

    spelling: Bytes
    offsets: Integers  # token i is spelling[offsets[i]:offsets[i + 1]]
    depths: Bytes  # how many tokens of its sentence precede a token, up to MAX_ORDER
    firsts: Integers  # record r is tokens firsts[r] to firsts[r + 1]


@inline
def is_ascii_space(byte: int) -> bool:
    return byte <= 32 and _ASCII_SPACES >> byte & 1 == 1


@inline
def next_ascii_space(text: bytes, start: int, end: int) -> int:
    while start < end:
        if start + 8 <= end:
            # Eight bytes at once: the lowest bit set is in the first byte that is at most 32.
            chunk = load8(text, start)
            low = (chunk - np.uint64(33 * _EACH_BYTE)) & ~chunk & _HIGH_BITS
            start += trailing_zeros(np.int64(low)) >> 3
            if not low:
                continue
        if is_ascii_space(byte_at(text, start)):
            break
        start += 1
    return start


@inline
def _marker_size(text: bytes, start: int, end: int) -> int:
    """The size of the `<s>`, `</s>` or `<unk>` that text[start:end] begins with, or 0."""
    packed = 0
    for size in range(1, min(end - start, UNK_SIZE) + 1):
        packed |= byte_at(text, start + size - 1) << 8 * (size - 1)
        if packed in (BOS_BYTES, EOS_BYTES, UNK_BYTES):
            return size
    return 0


@inline
def _joins(code: int, before: int, after: int) -> bool:
    """Whether punctuation is inside a token, as in `don't`, `3.14` and `1,000`."""
    if code in (_APOSTROPHE, _CURLY_APOSTROPHE):
        return before == LETTER and after == LETTER
    return code in (_POINT, _COMMA) and before == DIGIT and after == DIGIT


@inline
def _small_letters(chunk: np.uint64) -> int:
    """How many of eight bytes are from a to z, before the first that is not."""
    from_a = chunk + np.uint64((0x80 - _A) * _EACH_BYTE)
    past_z = chunk + np.uint64((0x7F - _Z) * _EACH_BYTE)
    return int(trailing_zeros(np.int64((~from_a | past_z | chunk) & _HIGH_BITS))) >> 3


@inline
def _end_of_standard_token(text: bytes, stop: int, end: int, before: int) -> int:
    """Extend a token whose first character has the role `before` and ends at `stop`."""
    while stop < end:
        if before == LETTER and stop + 8 <= end:
            stop += _small_letters(load8(text, stop))
            if stop == end or byte_at(text, stop) == 32:
                break
        code, following = character_at(text, stop)
        current = role(code)
        if current in (LETTER, DIGIT) and before != ALONE:
            before = current
        elif current != MARK and not (
            current == ALONE
            and following < end
            and _joins(code, before, role(character_at(text, following)[0]))
        ):
            break
        stop = following
    return stop


@inline
def next_piece(text: bytes, start: int, end: int, rule: int) -> tuple[int, bool]:
    """Where the token or the white space at `start` ends, and whether it is a token."""
    if rule >= WHITESPACE:
        stop = next_ascii_space(text, start, end)
        return max(stop, start + 1), stop > start
    code, stop = character_at(text, start)
    size = _marker_size(text, start, end) if code == _LESS_THAN else 0
    if size:
        return start + size, True
    first = role(code)
    if first == SPACE or rule == CHARACTERS:
        return stop, first != SPACE
    return _end_of_standard_token(text, stop, end, first), True


@inline
def _is_sentence_marker(text: bytes, start: int, stop: int) -> bool:
    size = stop - start
    return (
        byte_at(text, start) == _LESS_THAN
        and size < UNK_SIZE
        and _marker_size(text, start, stop) == size
    )


@inline
def copy_bytes(text: bytes | Bytes, start: int, stop: int, spelling: Bytes, offset: int) -> None:
    if stop + PADDING <= len(text):
        for index in range(0, stop - start, 8):
            store8(spelling, offset + index, load8(text, start + index))
    else:
        for index in range(stop - start):
            spelling[offset + index] = byte_at(text, start + index)


@inline
def _split_line(
    text: bytes, start: int, end: int, rule: int, spelling: Bytes, offsets: Integers, count: int
) -> tuple[int, int]:
    """Append one line's words to the first `count` tokens; give the new count and next line."""
    while start < end:
        byte = byte_at(text, start)
        if byte in (_LF, _CR) and rule != VERBATIM:
            return count, start + 1
        stop, is_token = next_piece(text, start, end, rule)
        if is_token and (rule == VERBATIM or not _is_sentence_marker(text, start, stop)):
            copy_bytes(text, start, stop, spelling, offsets[at(count)])
            offsets[at(count + 1)] = offsets[at(count)] + stop - start
            count += 1
        start = stop + (stop < end and byte_at(text, stop) == 32)
    return count, end


@inline
def _append_marker(spelling: Bytes, offsets: Integers, count: int, packed: int, size: int) -> int:
    store8(spelling, offsets[at(count)], packed)
    offsets[at(count + 1)] = offsets[at(count)] + size
    return count + 1


@kernel
def split(
    text: bytes, bounds: Integers, rule: int, bos: bool, eos: bool, keep_blank: bool
) -> Tokens:
    """Split the records text[bounds[r]:bounds[r + 1]]. Each line with a word is a sentence.

    With `keep_blank`, a record without any word becomes one empty sentence.
    """
    records, size = len(bounds) - 1, bounds[-1] - bounds[0]
    most_lines = records + size // 2 + 1
    spelling = np.empty(size + (BOS_SIZE + EOS_SIZE) * most_lines + PADDING, np.uint8)
    offsets = np.empty(size + 2 * most_lines + 1, np.int64)
    depths = np.empty(len(offsets), np.uint8)
    firsts = np.empty(records + 1, np.int64)
    offsets[0] = count = 0
    for record in range(records):
        firsts[record] = count
        start, end = bounds[record], bounds[record + 1]
        while True:
            first = count
            if bos:
                count = _append_marker(spelling, offsets, count, BOS_BYTES, BOS_SIZE)
            count, start = _split_line(text, start, end, rule, spelling, offsets, count)
            if count == first + bos and not (
                keep_blank and start == end and first == firsts[record]
            ):
                count = first
            elif eos:
                count = _append_marker(spelling, offsets, count, EOS_BYTES, EOS_SIZE)
            for token in range(first, count):
                depths[at(token)] = min(token - first, MAX_ORDER)
            if start == end:
                break
    firsts[records] = count
    return Tokens(spelling, offsets[: count + 1], depths[:count], firsts)


@kernel
def word_spans(text: bytes, bounds: Integers, rule: int, words: int) -> Integers:
    """Where each word that `split` finds starts and ends, in characters of its record."""
    spans, count = np.empty((words, 2), np.int64), 0
    for record in range(len(bounds) - 1):
        start, end, place = bounds[record], bounds[record + 1], 0
        while start < end:
            stop, is_token = next_piece(text, start, end, rule)
            first = place
            for index in range(start, stop):
                place += byte_at(text, index) & 0xC0 != 0x80  # all but continuation bytes
            if is_token and not _is_sentence_marker(text, start, stop):
                spans[count, 0], spans[count, 1] = first, place
                count += 1
            start = stop
    return spans


@kernel
def joined(spelling: Bytes, offsets: Integers, picks: Integers, ending: bytes) -> Bytes:
    """The pieces spelling[offsets[i]:offsets[i + 1]] for each i of `picks`, each with an ending."""
    size = len(picks) * len(ending)
    for pick in picks:
        size += offsets[at(pick + 1)] - offsets[at(pick)]
    text, end = np.empty(size + PADDING, np.uint8), 0
    for pick in picks:
        start, stop = offsets[at(pick)], offsets[at(pick + 1)]
        copy_bytes(spelling, start, stop, text, end)
        end += stop - start
        for index in range(len(ending)):
            text[at(end)] = ending[index]
            end += 1
    return text[:size]


def spaced(spelling: Bytes, offsets: Integers, picks: Integers | None = None) -> Bytes:
    """The tokens, or some of them, as text with a space after each."""
    return joined(spelling, offsets, np.arange(len(offsets) - 1) if picks is None else picks, b" ")
