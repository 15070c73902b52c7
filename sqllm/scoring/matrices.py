"""Whole distributions of the next word, as a matrix."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sqllm.errors import InputError, ModelError, option
from sqllm.kernels.compiler import Integers
from sqllm.scoring.prediction import Predictor
from sqllm.scoring.words import as_context, as_tokens, log10, probability
from sqllm.settings import BOS, UNK
from sqllm.support.parallel import map_ahead

Matrix = NDArray[np.float32]


class _Columns(NamedTuple):
    """The words that a caller wants, in place of the whole vocabulary."""

    words: list[str]
    places: Integers  # of each word, in a row of the whole vocabulary
    unknown: dict[str, list[int]]  # the columns of words outside it, by their tokens
    apart: list[int]  # the columns of `<s>` and of phrases, which are scored one by one


def column_words(predictor: Predictor, by_id: bool) -> list[str]:
    if not by_id:
        return [word for word in predictor.lexicon.words if word != BOS]
    if not (segmenter := predictor.tokenizer.segmenter) or not segmenter.pieces:
        raise ModelError(f"only subword tokenizers have ids: leave out {option('by_id', True)}")
    return list(segmenter.pieces)


def next_log10_probs(
    predictor: Predictor, histories: Iterable[str | Sequence[str]], words: Sequence[str] | None
) -> Matrix:
    if isinstance(words, str):
        raise InputError(f"{option('words')} is the string {words!r:.40}: give a list of words")
    scorer, size = predictor.scorer(), len(predictor.lexicon.words) - 1
    contexts = [
        as_context(scorer, history, predictor.lexicon)
        for history in ([histories] if isinstance(histories, str) else histories)
    ]
    columns = None if words is None else _columns(predictor, list(words))
    matrix = np.empty((len(contexts), len(columns.words) if columns else size), np.float32)

    def fill(number: int) -> None:
        row, context = matrix[number], contexts[number]
        whole = np.empty(size, np.float32) if columns else row
        others = predictor.fill_log10_probs(context, whole)
        if not columns:
            if others:  # the column of <unk> is for all words outside the vocabulary
                place = _place(predictor, predictor.lexicon.rank(UNK))
                row[place] = np.log10(10.0 ** row[place] + sum(others.values()))
            return
        row[:] = whole[columns.places]
        for word in others.keys() & columns.unknown.keys():
            row[columns.unknown[word]] = np.maximum(
                row[columns.unknown[word]], np.log10(others[word])
            )
        for column in columns.apart:
            row[column] = log10(
                np.array(probability(predictor.scorer(), columns.words[column], context))
            )

    threads = min(scorer.threads, len(contexts))
    numbers = range(len(contexts))
    list(map_ahead(fill, numbers, threads, len(contexts)) if threads > 1 else map(fill, numbers))
    return matrix


def _columns(predictor: Predictor, words: list[str]) -> _Columns:
    """The last ones are kept, as a decoder asks for the same words at each step."""
    last: _Columns | None = predictor.kept.get("columns")
    if last and last.words == words:
        return last
    scorer, lexicon = predictor.scorer(), predictor.lexicon
    columns = _Columns(words, np.zeros(len(words), np.int64), {}, [])
    for column, word in enumerate(words):
        tokens = as_tokens(scorer, word, lexicon)
        if len(tokens) != 1 or tokens == [BOS]:
            columns.apart.append(column)
            continue
        columns.places[column] = _place(predictor, rank := lexicon.rank(tokens[0]))
        if lexicon.words[rank] != tokens[0]:
            columns.unknown.setdefault(tokens[0], []).append(column)
    predictor.kept["columns"] = columns
    return columns


def _place(predictor: Predictor, rank: int) -> int:
    """A word's column in a row of the whole vocabulary, which leaves out `<s>`."""
    return rank - (rank > predictor.distributions.bos)
