"""Finds where each token stands in a text as it was given, before any normalizing."""

import unicodedata
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from sqllm.kernels.compiler import Integers
from sqllm.kernels.splitting import Tokens, word_spans
from sqllm.settings import BOS, EOS
from sqllm.text.segmenters import Segmenter, Span
from sqllm.text.tokenizers import Encoded, Tokenizer, spelled


def token_spans(
    tokenizer: Tokenizer, records: Sequence[str], encoded: Encoded, tokens: Tokens
) -> Integers:
    """A row of start and end, in characters, for each token of sentences that have both markers.

    A marker is empty, and stands where the word before it ends.
    """
    is_word = (tokens.depths > 0) & (np.append(tokens.depths[1:], 0) > 0)
    spans = np.zeros((len(is_word), 2), np.int64)
    spans[is_word] = word_spans(*encoded, tokenizer.rule, int(is_word.sum()))
    if tokenizer.segmenter or (tokenizer.normalizes and not all(map(str.isascii, records))):
        for record, first, last in zip(records, tokens.firsts, tokens.firsts[1:], strict=False):
            if last - first > 2 and (tokenizer.segmenter or not record.isascii()):
                rows = first + np.flatnonzero(is_word[first:last])
                spans[rows] = _in_original(tokenizer, record, spans[rows])
    is_placed = is_word.copy()
    is_placed[tokens.firsts[:-1]] = True
    before = np.maximum.accumulate(np.where(is_placed, np.arange(len(spans)), 0))
    spans[~is_word] = spans[before[~is_word], 1:]
    return spans


def placed_words(tokenizer: Tokenizer, lines: Sequence[str]) -> list[list[Span]]:
    """Each line's words, with their places. No line has a line end."""
    encoded = tokenizer.encode_all(lines)
    tokens = tokenizer.split(encoded, keep_blank=True)
    starts, ends = token_spans(tokenizer, lines, encoded, tokens).T.tolist()
    spans = list(zip(spelled(tokens), starts, ends, strict=True))
    return [spans[first + 1 : last - 1] for first, last in pairwise(tokens.firsts.tolist())]


def _in_original(tokenizer: Tokenizer, record: str, spans: Integers) -> Integers:
    normalized = tokenizer.normalize(record)
    if tokenizer.segmenter:
        spans = _unsegmented(tokenizer.segmenter, normalized)
    if len(normalized) == len(record) and unicodedata.is_normalized("NFC", record):
        return spans
    sources = _sources(record, tokenizer.normalize)
    starts = sources[spans[:, 0], 0]
    ends = np.where(spans[:, 0] < spans[:, 1], sources[spans[:, 1] - 1, 1], starts)
    return np.stack([starts, ends], axis=1)


def _unsegmented(segmenter: Segmenter, text: str) -> Integers:
    """The spans of the words that are left once white space and typed markers are dropped."""
    spans = [
        (start, end)
        for piece, start, end in segmenter.spans(text)
        for word in piece.encode().split()
        if word.decode() not in (BOS, EOS)
    ]
    return np.array(spans, np.int64)


def _sources(text: str, normalize: Callable[[str], str]) -> Integers:
    """For each character of the normalized text, and its end, the span that it was made of."""
    spans: list[tuple[int, int]] = []
    start = 0
    for end in range(1, len(text) + 1):
        following = text[end : end + 1]
        if following and unicodedata.combining(following):
            continue
        size = len(normalize(text[start:end]))
        if len(normalize(text[start : end + 1])) == size + len(normalize(following)):
            spans += [(start, end)] * size
            start = end
    return np.array([*spans, (len(text), len(text))])
